/* A worker's copy of one task at one dataset version.
 *
 * It holds the whole log's outcome, but of the rollouts' steps only those that are rows, and those that were selected
 * and so may soon be. Whatever the path by which it reached a version, it gives the same rows in the same order. */
#pragma once

#include "client/worker/dataset.h"
#include "client/worker/pull.h"
#include "client/worker/records.h"
#include "schema/fields.h"
#include "schema/rollout.h"

struct mirrored_rollout {
    char id[IDENTIFIER_MAX_BYTES + 1];
    int64_t version; /* that it arrived as */
    size_t steps, driven_steps;
    uint32_t driver;    /* the expert of its driven steps */
    enum source source; /* of its driven steps */
    bool excluded;
    bool withdrawn;        /* its driven steps are no rows, though labels on them are */
    bool scanned;          /* its driven steps are among `states` */
    struct records labels; /* the values are an action */
    struct records states; /* the values are a step_visitor's, and `expert` is the driver on a driven step */
};

struct mirror {
    char task[IDENTIFIER_MAX_BYTES + 1], epoch[EPOCH_MAX_BYTES + 1];
    struct spec spec; /* that the states were laid out by */
    int64_t version;
    double version_time;    /* of that entry, which tells this log from one that went another way after a restore */
    struct buffer rollouts; /* of struct mirrored_rollout, in order of arrival */
    json_t *rollout_numbers, *expert_numbers; /* by name */
};

/* Replays the log up to `version`. Start from {0}. Where the mirror cannot get there from what it holds, it starts over
 * and says why in `*restarted`. */
dirk_status mirror_update(struct mirror *mirror, struct puller *puller, int64_t version, const char **restarted,
                          dirk_error *error);
void mirror_free(struct mirror *mirror);

struct mirrored_rollout *mirror_rollouts(const struct mirror *mirror, size_t *count);

/* Pulls the steps that are rows and are not held yet. */
dirk_status mirror_complete(struct mirror *mirror, struct puller *puller, dirk_error *error);

/* Pulls a whole rollout, keeps its rows, and visits the other steps. */
dirk_status mirror_scan(struct mirrored_rollout *rollout, struct puller *puller, step_visitor *visit, void *context,
                        dirk_error *error);

/* Whether a step that is held is a row. */
bool mirror_is_row(const struct mirrored_rollout *rollout, const struct record *state);

/* Lets go of the steps that are no rows. */
void mirror_trim(struct mirror *mirror);

/* The rows of a complete mirror, by rollout, step and expert. Call dataset_free whether or not it succeeds. */
dirk_status mirror_dataset(const struct mirror *mirror, struct dataset *dataset, dirk_error *error);
