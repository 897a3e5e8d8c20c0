/* Policies' rows, the robots that run them, and what their rollouts show. A policy's file is in upload.h's pieces. */
#pragma once

#include "schema/buffer.h"
#include "server/store/tasks.h"

#define POLICY_COLUMN "policy"

struct policy_row {
    int64_t version, upload, bytes;
    double created;
    char format[IDENTIFIER_MAX_BYTES + 1];
    uint8_t hash[32];
};

/* Stores it as the next version, and returns that. With no `job` (0), it takes `tally` in place of the job's. */
int64_t policies_insert(struct txn *txn, const struct task *task, const struct policy_row *policy, int64_t job,
                        json_t *tally);
dirk_status policies_load(struct txn *txn, const struct task *task, int64_t version, struct policy_row *policy,
                          dirk_error *error);
/* The next version, or 0. */
int64_t policies_next(struct txn *txn, const struct task *task, int64_t after);
int64_t policies_of_job(struct txn *txn, int64_t job);
void policies_mark_promoted(struct txn *txn, const struct task *task, int64_t version);
json_t *policies_list(struct txn *txn, const struct task *task);

/* Sums over the episodes that a policy drove. */
struct results {
    int64_t episodes;
    int64_t judged, successes;
    int64_t returns;
    double return_sum, return_squares;
    int64_t disagreements;
    double disagreement_sum;
};
/* `robots` is an array of names, or NULL for all. */
struct results policies_results(struct txn *txn, const struct task *task, int64_t version, json_t *robots);

/* 0 means no pin. */
int64_t pins_get(struct txn *txn, const struct task *task, const char *robot);
void pins_set(struct txn *txn, const struct task *task, const char *robot, int64_t version);
json_t *robots_list(struct txn *txn, const struct task *task);
