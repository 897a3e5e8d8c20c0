/* Experts' leases on queued states. A lease belongs to a name, whichever of its tokens took it, and lapses by the
 * clock: nothing has to happen for a state to become free again. An expert's checks (checks.h) are listed, renewed and
 * released along with the rest.
 *
 * Leases come back as new arrays of {"rollout", "step", "steps", "expires", "prefetch"}, in the queue's order. */
#pragma once

#include "server/store/tasks.h"

/* For the statements of store/ that return a lease. */
#define LEASE_COLUMNS                                                                                                  \
    "(SELECT name FROM rollouts WHERE rollouts.id = rollout) AS rollout, step, steps, expires * 1.0 AS expires, "      \
    "prefetch AS 'prefetch:bool'"

/* Takes free states. If there are none, a claim that is no prefetch takes over prefetched ones. */
json_t *leases_take(struct txn *txn, const struct task *task, const char *holder, int64_t count, bool prefetch);
json_t *leases_list(struct txn *txn, const struct task *task, const char *holder, int64_t limit);

/* When the next lease lapses, or INFINITY. */
double leases_next_lapse(struct txn *txn, const struct task *task);

/* A NULL `rollout` means all that the holder has. `prefetch` is -1 to leave it as it is. Appends to `renewed`. */
void leases_renew(struct txn *txn, const struct task *task, const char *holder, const char *rollout, int64_t step,
                  int prefetch, json_t *renewed);
void leases_release(struct txn *txn, const struct task *task, const char *holder, const char *rollout, int64_t step);
