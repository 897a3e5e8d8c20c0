/* Revocations and purges are also noted in a file beside the database, so that restoring an older backup in that folder
 * brings back neither a stolen token nor a bystander's face. It holds only ids and times. */
#pragma once

#include "server/store/store.h"

enum retraction { RETRACTION_TOKEN, RETRACTION_ROLLOUT };

/* Call inside the write transaction that does it. */
dirk_status retractions_note(struct txn *txn, const char *data_dir, enum retraction kind, int64_t id,
                             dirk_error *error);

/* Does them again, in a database that was just restored. */
dirk_status retractions_repeat(struct txn *txn, const char *data_dir, dirk_error *error);
