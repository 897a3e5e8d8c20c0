/* Removing data for good. One short transaction puts it out of reach, and erasure_finish then removes its bulk a little
 * at a time. What a crash interrupts is finished at the next start. */
#pragma once

#include "server/store/rollouts.h"

/* Leaves only the rollout's name, its place in its episode and the log's counts. `task->dataset` is the purge's entry.
 */
void erasure_begin_rollout(struct txn *txn, const struct task *task, const struct rollout_row *row,
                           const char *fingerprint);
/* Removes the copies that later segments hold of a rollout's last frame. Comes before erasure_begin_rollout. */
void erasure_remove_copies(struct txn *txn, const struct rollout_row *row, const char *column);
bool erasure_fingerprint_matches(struct txn *txn, const struct rollout_row *row, const char *fingerprint);

/* Frees its name, and wakes whoever waits on it. */
void erasure_begin_task(struct txn *txn, const struct task *task);

/* Removes all that is out of reach, and empties the journal, which held it too. The caller holds no transaction. */
dirk_status erasure_finish(struct store *store, dirk_error *error);
