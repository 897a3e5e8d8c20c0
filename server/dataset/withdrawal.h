/* Taking rows out of the dataset, and putting them back: a whole rollout's, or one expert's. Each change is a later
 * entry in the log, so older versions stay as they were. Once rows have left, training starts from no policy that saw
 * them. The caller goes on with round_continue. */
#pragma once

#include "server/store/history.h"
#include "server/store/rollouts.h"

void withdrawal_set_excluded(struct txn *txn, struct task *task, struct rollout_row *row, bool excluded);

/* Takes the expert and the period from `withdrawal`, and fills in the rest. */
dirk_status withdrawal_make(struct txn *txn, struct task *task, struct withdrawal *withdrawal, dirk_error *error);
dirk_status withdrawal_restore(struct txn *txn, struct task *task, int64_t id, dirk_error *error);
