/* user_version counts the migrations that were applied. Each commits together with its number. */
#include <stdio.h>

#include "server/embedded.h"
#include "server/store/db.h"

#define APPLICATION_ID 0x6469726b /* "dirk" */

dirk_status db_migrate(struct txn *txn, dirk_error *error)
{
    int64_t known = 0;
    while (migration_files[known].name)
        known++;
    int64_t applied = QUERY_INT(txn, "PRAGMA user_version", NO_VALUES);
    if (QUERY_INT(txn, "SELECT count(*) FROM sqlite_schema", NO_VALUES) > 0 &&
        QUERY_INT(txn, "PRAGMA application_id", NO_VALUES) != APPLICATION_ID)
        return FAIL(error, DIRK_INVALID, "this database is not dirk's");
    if (applied > known || applied < 0)
        return FAIL(error, DIRK_INVALID, "a newer dirkd wrote it: its schema is version %ld, and this one knows %ld",
                    (long)applied, (long)known);
    for (; applied < known; applied++) {
        char commit[128];
        snprintf(commit, sizeof commit, "PRAGMA application_id = %d; PRAGMA user_version = %ld; COMMIT", APPLICATION_ID,
                 (long)applied + 1);
        db_script(txn, "BEGIN IMMEDIATE");
        db_script(txn, migration_files[applied].data);
        db_script(txn, commit);
    }
    if (txn->failure.status != DIRK_OK)
        *error = txn->failure;
    return txn->failure.status;
}
