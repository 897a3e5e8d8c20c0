/* A task's row. Load it, change the struct and save it, all in one transaction. */
#pragma once

#include "schema/fields.h"
#include "schema/spec.h"
#include "server/store/store.h"

enum phase { PHASE_COLLECTING, PHASE_LABELING, PHASE_TRAINING };
extern const char *const phase_names[]; /* ends with NULL */

/* The first migration describes each column. For the job and the policies, 0 means none. */
struct task {
    int64_t id;
    char name[IDENTIFIER_MAX_BYTES + 1];
    char epoch[33];
    struct spec spec; /* owned */
    char *spec_key;   /* owned: for spec_pool_give */
    int64_t revision, round;
    int phase; /* enum phase */
    bool paused;
    int64_t job, policy, candidate;
    int64_t dataset, rollouts, steps, labels;
    int64_t collected, collecting_after, selected_through, withdrawn_at, redacted;
    double labeling_since;
};

void tasks_create(struct txn *txn, const char *name, const struct spec *spec);

/* `task` starts as {0}, or holds an earlier load, which is released. Call task_free whether or not it succeeds. */
dirk_status tasks_load(struct txn *txn, const char *name, struct task *task, dirk_error *error);
void task_free(struct task *task);

/* DIRK_CONFLICT if the task was deleted, or a rollout of it purged, since it was loaded: for readers that span
 * transactions. */
dirk_status tasks_check_intact(struct txn *txn, const struct task *task, dirk_error *error);

/* Raises the revision. */
void tasks_save(struct txn *txn, struct task *task);
/* Takes over `spec`, and leaves it empty. */
void tasks_replace_spec(struct txn *txn, struct task *task, struct spec *spec);

/* When labeling ends by itself, or NAN. */
double task_deadline(const struct task *task);

/* New arrays of objects with a "name". */
json_t *tasks_list(struct txn *txn, int64_t viewer); /* those that this token reaches */
json_t *tasks_list_overdue(struct txn *txn);
double tasks_next_deadline(struct txn *txn);
