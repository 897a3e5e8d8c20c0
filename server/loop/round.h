/* The rules of a round: collecting, labeling, training. docs/rounds.md states them for users.
 *
 * Everything here runs inside the caller's write transaction, so a change of phase commits together with its cause and
 * with the job that it creates. Whoever changes a task ends with round_continue, which also saves it. */
#pragma once

#include "schema/rollout.h"
#include "server/store/tasks.h"

/* Ends the phase if its condition is met, tops up the backlog, and saves the task. */
void round_continue(struct txn *txn, struct task *task);

/* Whether an arriving rollout counts toward loop.rollouts_per_round. `foreign`: it names another epoch. */
bool round_counts(struct txn *txn, const struct task *task, const struct rollout *rollout, bool foreign);

/* Ends the phase now, or retries the job that blocks the task. */
dirk_status round_advance(struct txn *txn, struct task *task, dirk_error *error);

/* Takes over `spec`, and replaces a job that blocks the task or that the change outdates. */
dirk_status round_change_spec(struct txn *txn, struct task *task, struct spec *spec, dirk_error *error);

/* What the jobs' results lead to. `through` is the dataset version that the selection saw. */
dirk_status round_end_selection(struct txn *txn, struct task *task, int64_t through, json_t *states, dirk_error *error);
void round_end_training(struct txn *txn, struct task *task);

/* Replaces the job that is under way with one on the newest dataset version. */
void round_renew_job(struct txn *txn, struct task *task);

/* Cancels the job, drops the round's queue, and starts collecting afresh. */
void round_restart(struct txn *txn, struct task *task);
/* The same, but starts training. */
void round_train_now(struct txn *txn, struct task *task);
