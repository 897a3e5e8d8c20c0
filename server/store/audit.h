/* The append-only record of what operators did. */
#pragma once

#include <jansson.h>

#include "server/store/store.h"

/* `token` is 0 for the server itself, and `task` is NULL for what belongs to no task. */
void audit_append(struct txn *txn, int64_t token, const char *task, const char *action, json_t *details);

/* A new array, the newest first. A viewer who is limited to tasks gets those tasks' entries, and their own.
 * `task` is NULL for all, and `before` is -1 to start from the newest. */
json_t *audit_list(struct txn *txn, int64_t viewer, const char *task, int64_t before, int64_t limit);
