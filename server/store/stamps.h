/* A row's id and the microsecond of its making tell it from a row that got the same id in another copy of the database.
 */
#pragma once

#include "server/store/rollouts.h"

/* 0 if there is no such row. */
int64_t stamp_of_token(struct txn *txn, int64_t id);
int64_t stamp_of_rollout(struct txn *txn, int64_t id);

/* A new {"task", "rollout"} of names, or NULL. */
json_t *stamp_name_rollout(struct txn *txn, int64_t id);
