/* user_version counts the migrations that were applied. Each commits together with its number. */
#include "server/store/migrate.h"

#include <stdio.h>
#include <string.h>

#include "server/embedded.h"

#define APPLICATION_ID 0x6469726b /* "dirk" */

enum { QUICKLY_CHECKED_BYTES = 64 << 20 };

static int64_t count_migrations(void)
{
    int64_t known = 0;
    while (migration_files[known].name)
        known++;
    return known;
}

dirk_status migrate_identify(struct txn *txn, int64_t *applied, dirk_error *error)
{
    *applied = QUERY_INT(txn, "PRAGMA user_version", NO_VALUES);
    if (QUERY_INT(txn, "SELECT count(*) FROM sqlite_schema", NO_VALUES) > 0 &&
        QUERY_INT(txn, "PRAGMA application_id", NO_VALUES) != APPLICATION_ID)
        return FAIL(error, DIRK_INVALID, "this database is not dirk's");
    if (*applied > count_migrations() || *applied < 0)
        return FAIL(error, DIRK_INVALID, "a newer dirkd wrote it: its schema is version %ld, and this one knows %ld",
                    (long)*applied, (long)count_migrations());
    if (txn->failure.status != DIRK_OK)
        *error = txn->failure;
    return txn->failure.status;
}

/* Reading all of a large file would keep the robots waiting, so there only the tasks are checked. */
static dirk_status refuse_damage(struct txn *txn, dirk_error *error)
{
    bool small = QUERY_INT(txn, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", NO_VALUES) <=
                 QUICKLY_CHECKED_BYTES;
    sqlite3_stmt *row = QUERY(txn, small ? "PRAGMA quick_check(1)" : "PRAGMA quick_check(tasks)", NO_VALUES);
    bool sound = db_next(txn, row) && strcmp(db_text(row, 0), "ok") == 0;
    db_reset_all(txn);
    return sound ? DIRK_OK
                 : FAIL(error, DIRK_INVALID,
                        "the file is damaged: `dirk check` on its folder says where, and `dirk restore` puts a backup "
                        "in its place");
}

dirk_status db_migrate(struct txn *txn, dirk_error *error)
{
    int64_t applied, known = count_migrations();
    TRY(migrate_identify(txn, &applied, error));
    if (applied)
        TRY(refuse_damage(txn, error));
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
