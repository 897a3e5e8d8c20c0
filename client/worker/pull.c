#include "client/worker/pull.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/policy/inputs.h"
#include "schema/rollout.h"
#include "schema/safetensors.h"

enum { RANGE_BYTES = 16 << 20 }; /* a quarter of what the server sends at once */

dirk_status pull_log(struct puller *puller, int64_t after, int64_t until, json_t **entries, dirk_error *error)
{
    json_auto_t *page = NULL;
    TRY(api_get(puller->client, &page, error, "/tasks/%s/log?after=%" PRId64 "&until=%" PRId64, puller->task, after,
                until));
    const char *epoch = api_text(page, "epoch");
    if (!epoch || strcmp(epoch, puller->epoch) != 0)
        return FAIL(error, DIRK_CONFLICT, "the task was restored or created anew while the job ran");
    json_t *list = json_object_get(page, "entries");
    if (json_array_size(list) == 0)
        return FAIL(error, DIRK_INVALID, "the task's log ends at version %" PRId64 ", before %" PRId64, after, until);
    puller->entries += json_array_size(list);
    *entries = json_incref(list);
    return DIRK_OK;
}

size_t pull_step_bytes(const struct spec *spec)
{
    size_t values = 2 * (size_t)spec->action.size + 3; /* with expert_action, expert, time and reward */
    for (size_t i = 0; i < spec->field_count; i++)
        values += spec->fields[i].type == FIELD_VECTOR ? (size_t)spec->fields[i].size : 0;
    return values * sizeof(double);
}

static dirk_status find_tensor(const struct rollout *rollout, const char *name, size_t width,
                               const struct tensor **tensor, dirk_error *error)
{
    *tensor = tensors_find(&rollout->tensors, name);
    if (*tensor && tensor_count(*tensor) != rollout->steps * width)
        return FAIL(error, DIRK_INVALID, "%s: does not have %zu steps of %zu values", name, rollout->steps, width);
    return DIRK_OK;
}

/* Not rollout_bind: the frames are missing, and the task may have gained fields since the job's spec. */
static dirk_status bind_needed(const struct spec *spec, struct rollout *rollout, dirk_error *error)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        char name[TENSOR_MAX_NAME_BYTES + 1];
        rollout_tensor_name(spec->fields[i].name, false, name);
        if (inputs_of_field(&spec->fields[i]))
            TRY(find_tensor(rollout, name, inputs_of_field(&spec->fields[i]), &rollout->observation[i], error));
    }
    TRY(find_tensor(rollout, "expert", 1, &rollout->expert, error));
    TRY(find_tensor(rollout, "expert_action", (size_t)spec->action.size, &rollout->expert_action, error));
    TRY(find_tensor(rollout, "action", (size_t)spec->action.size, &rollout->action, error));
    return rollout->action ? DIRK_OK : FAIL(error, DIRK_INVALID, "action: is missing");
}

static void read_step(const struct spec *spec, const struct rollout *rollout, size_t step, float *values)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        size_t size = inputs_of_field(&spec->fields[i]);
        if (rollout->observation[i])
            tensor_get_floats(rollout->observation[i], step * size, size, values);
        else
            inputs_mark_absent(values, size);
        values += size;
    }
    size_t size = (size_t)spec->action.size;
    tensor_get_floats(rollout_expert_actions(rollout), step * size, size, values);
}

/* The rollout borrows from the client's reply. */
static dirk_status fetch(struct puller *puller, const char *id, size_t from, struct rollout *range, dirk_error *error)
{
    char path[512];
    snprintf(path, sizeof path, "/tasks/%s/rollouts/%s?format=safetensors&frames=false&from=%zu&to=%zu", puller->task,
             id, from, from + range->steps);
    dirk_reply reply;
    TRY(dirk_client_request(puller->client, &(dirk_request){"GET", path}, &reply, error));
    puller->rollout_requests++;
    puller->steps += range->steps;
    puller->rollout_bytes += reply.size;
    TRY(safetensors_decode(reply.body, reply.size, &range->tensors, error));
    return bind_needed(puller->spec, range, error);
}

dirk_status pull_steps(struct puller *puller, const char *rollout, size_t from, size_t to, step_visitor *visit,
                       void *context, dirk_error *error)
{
    const struct spec *spec = puller->spec;
    float *values = calloc(inputs_count(spec) + (size_t)spec->action.size, sizeof *values);
    dirk_status status = values ? DIRK_OK : FAIL_NO_MEMORY(error);
    size_t most = RANGE_BYTES / pull_step_bytes(spec);
    while (from < to && status == DIRK_OK) {
        struct rollout range = {.steps = to - from < most ? to - from : most};
        status = fetch(puller, rollout, from, &range, error);
        for (size_t step = 0; step < range.steps && status == DIRK_OK; step++, from++) {
            read_step(spec, &range, step, values);
            visit(context, from, rollout_is_expert_step(&range, step), values);
        }
        if (status == DIRK_TOO_LARGE && range.steps > 1) { /* it holds fields that the job's spec does not know */
            most = range.steps / 2;
            status = DIRK_OK;
        }
        rollout_free(&range);
    }
    free(values);
    return status == DIRK_OK ? DIRK_OK : error_prefix(error, "rollout %s", rollout);
}
