/* Mixing checks into an expert's claims. Nothing tells a check from any other state, and no round waits for one. */
#pragma once

#include "server/store/tasks.h"

/* Puts a check before each of the new leases in `claims` by the chances in the spec, and gives back those that no
 * longer fit in `count`. So an expert gets checks only while there is real work. */
void sampling_add_checks(struct txn *txn, const struct task *task, const char *expert, int64_t count, bool prefetch,
                         json_t *claims);
