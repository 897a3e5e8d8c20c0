/* Reading a task's log and its rollouts' steps from the server, and counting what that took. */
#pragma once

#include "client/lib/api.h"
#include "schema/spec.h"

/* Everything is borrowed. */
struct puller {
    dirk_client *client;
    const char *task, *epoch;
    const struct spec *spec;
    size_t entries, steps, rollout_requests, rollout_bytes;
};

/* One page of the entries with `after` < version <= `until`, never empty. The caller owns `*entries`. */
dirk_status pull_log(struct puller *puller, int64_t after, int64_t until, json_t **entries, dirk_error *error);

/* `values` holds the policy's inputs and then, if an expert drove the step, the action that they meant. */
typedef void step_visitor(void *context, size_t step, bool driven, const float *values);

/* Visits the steps from `from` to before `to`, in order. Frames are left on the server. */
dirk_status pull_steps(struct puller *puller, const char *rollout, size_t from, size_t to, step_visitor *visit,
                       void *context, dirk_error *error);

/* The most that one step adds to a reply. */
size_t pull_step_bytes(const struct spec *spec);
