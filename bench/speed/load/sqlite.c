/* The peer of durable ingest: one process that owns a table of blobs, with no index, network or check of content. */
#include <sqlite3.h>

#include "bench/speed/load/load.h"
#include "schema/clock.h"

enum { WAL_BYTES = 16 << 20 };

/* Fills the WAL once, since a sync of a file that does not grow is cheaper, and that is how it runs for ever after. */
static int prepare(sqlite3 *db, long page_bytes)
{
    char *script = sqlite3_mprintf(
        "PRAGMA page_size = %ld; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "PRAGMA secure_delete = OFF; PRAGMA cache_size = -65536; PRAGMA wal_autocheckpoint = %ld;"
        "CREATE TABLE blobs (data BLOB); CREATE TABLE filler (data BLOB); INSERT INTO filler VALUES (zeroblob(%d));"
        "PRAGMA wal_checkpoint(RESTART)",
        page_bytes, WAL_BYTES / page_bytes, WAL_BYTES);
    int result = script ? sqlite3_exec(db, script, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(script);
    return result;
}

static bool store(sqlite3 *db, sqlite3_stmt *insert, long count, long per_commit)
{
    for (long done = 0; done < count; done += per_commit) {
        if (per_commit > 1 && sqlite3_exec(db, "BEGIN", NULL, NULL, NULL) != SQLITE_OK)
            return false;
        for (long i = 0; i < per_commit; i++)
            if (sqlite3_step(insert) != SQLITE_DONE || sqlite3_reset(insert) != SQLITE_OK)
                return false;
        if (per_commit > 1 && sqlite3_exec(db, "COMMIT", NULL, NULL, NULL) != SQLITE_OK)
            return false;
    }
    return true;
}

dirk_status load_sqlite(char **words, dirk_error *error)
{
    struct buffer blob = {0};
    sqlite3 *db = NULL;
    sqlite3_stmt *insert = NULL;
    dirk_status status = buffer_read_file(&blob, words[2], error);
    if (status == DIRK_OK) {
        const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
        bool ready = sqlite3_open_v2(words[0], &db, flags, NULL) == SQLITE_OK &&
                     prepare(db, load_number(words[1])) == SQLITE_OK &&
                     sqlite3_prepare_v2(db, "INSERT INTO blobs VALUES (?)", -1, &insert, NULL) == SQLITE_OK &&
                     sqlite3_bind_blob64(insert, 1, blob.data, blob.size, SQLITE_STATIC) == SQLITE_OK;
        double begin_s = clock_steady_s();
        if (ready && store(db, insert, load_number(words[3]), load_number(words[4])))
            load_print_span("all", begin_s);
        else
            status = FAIL(error, DIRK_INTERNAL, "%s", sqlite3_errmsg(db));
    }
    sqlite3_finalize(insert);
    sqlite3_close(db);
    buffer_free(&blob);
    return status;
}
