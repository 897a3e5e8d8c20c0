/* Taking one rollout out of every dataset version, and off the disk. */
#pragma once

#include "server/store/rollouts.h"

/* Does nothing to one that is purged already. After the commit, erasure_finish removes its bytes. */
void purge_begin(struct txn *txn, struct task *task, struct rollout_row *row);

/* For an upload under a purged rollout's name: DIRK_OK if it is a retry of that one, which is not stored again, and
 * otherwise DIRK_CONFLICT. Holds no transaction on entry. */
dirk_status purge_check_retry(struct store *store, const struct rollout_row *purged, const struct rollout *rollout,
                              dirk_error *error);
