#pragma once

#include "server/store/tasks.h"

/* A task's status as the API gives it: a new object, or NULL without memory. */
json_t *status_describe(struct txn *txn, const struct task *task);

/* A new array of those that the token `viewer` reaches, by name. The caller releases it whether or not this succeeds.
 */
dirk_status status_describe_all(struct txn *txn, int64_t viewer, json_t **statuses, dirk_error *error);
