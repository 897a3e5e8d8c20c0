#pragma once

#include "server/store/db.h"

/* Refuses a database that is another program's, or a newer dirkd's. `*applied` is 0 for an empty one. */
dirk_status migrate_identify(struct txn *txn, int64_t *applied, dirk_error *error);
