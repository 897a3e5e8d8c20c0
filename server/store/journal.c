/* Others read a frame only after its commit, which syncs first. Every other use of the file also writes out first. */
#include "server/store/journal.h"

#include <sqlite3.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

enum { GATHERED_BYTES = 120 << 10 }; /* SQLite's own file layer takes less than 128 KiB at once */

struct journal {
    sqlite3_file base;
    sqlite3_int64 offset;
    int size;
    bool gathers;       /* not for a statement's journal, which is read back after a write has failed */
    char *gathered;     /* NULL until the first write, so for readers */
    sqlite3_file plain; /* the start of the layer below's larger struct */
};

static sqlite3_vfs *plain_vfs, gathering_vfs;

static sqlite3_file *plain(sqlite3_file *file)
{
    return &((struct journal *)file)->plain;
}

static int write_out(sqlite3_file *file)
{
    struct journal *journal = (struct journal *)file;
    int code = SQLITE_OK;
    if (journal->size)
        code = plain(file)->pMethods->xWrite(plain(file), journal->gathered, journal->size, journal->offset);
    if (code == SQLITE_OK)
        journal->size = 0;
    return code;
}

/* Only for a write or a sync. After their failure SQLite drops the whole transaction, but after another it may go on.
 */
static int write_out_or_drop(sqlite3_file *file)
{
    int code = write_out(file);
    ((struct journal *)file)->size = 0;
    return code;
}

#define THEN(earlier, method, ...)                                                                                     \
    int code = (earlier);                                                                                              \
    return code != SQLITE_OK ? code : plain(file)->pMethods->method(plain(file), __VA_ARGS__)

static int write_in_parts(sqlite3_file *file, const char *data, int size, sqlite3_int64 offset)
{
    int code = write_out_or_drop(file);
    for (int done = 0; code == SQLITE_OK && done < size; done += GATHERED_BYTES)
        code = plain(file)->pMethods->xWrite(plain(file), data + done, MIN(GATHERED_BYTES, size - done), offset + done);
    return code;
}

static int gather(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    struct journal *journal = (struct journal *)file;
    if (journal->gathers && !journal->gathered)
        journal->gathered = sqlite3_malloc(GATHERED_BYTES);
    if (!journal->gathered || size > GATHERED_BYTES)
        return write_in_parts(file, data, size, offset);
    if (offset != journal->offset + journal->size || journal->size + size > GATHERED_BYTES) {
        int code = write_out_or_drop(file);
        if (code != SQLITE_OK)
            return code;
        journal->offset = offset;
    }
    memcpy(journal->gathered + journal->size, data, (size_t)size);
    journal->size += size;
    return SQLITE_OK;
}

static int read_bytes(sqlite3_file *file, void *out, int size, sqlite3_int64 offset)
{
    THEN(offset + size > ((struct journal *)file)->offset ? write_out(file) : SQLITE_OK, xRead, out, size, offset);
}

static int cut(sqlite3_file *file, sqlite3_int64 size)
{
    THEN(write_out(file), xTruncate, size);
}

static int sync_all(sqlite3_file *file, int flags)
{
    THEN(write_out_or_drop(file), xSync, flags);
}

static int measure(sqlite3_file *file, sqlite3_int64 *size)
{
    THEN(write_out(file), xFileSize, size);
}

static int control(sqlite3_file *file, int operation, void *argument)
{
    THEN(write_out(file), xFileControl, operation, argument);
}

static int sector_bytes(sqlite3_file *file)
{
    return plain(file)->pMethods->xSectorSize(plain(file));
}

static int characteristics(sqlite3_file *file)
{
    return plain(file)->pMethods->xDeviceCharacteristics(plain(file));
}

static int close_journal(sqlite3_file *file)
{
    int code = write_out(file), closed = plain(file)->pMethods->xClose(plain(file));
    sqlite3_free(((struct journal *)file)->gathered);
    return code != SQLITE_OK ? code : closed;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *granted)
{
    static const sqlite3_io_methods methods = {
        1,
        close_journal,
        read_bytes,
        gather,
        cut,
        sync_all,
        measure,
        .xFileControl = control,
        .xSectorSize = sector_bytes,
        .xDeviceCharacteristics = characteristics,
    };
    (void)vfs;
    /* A statement's journal moves to its file in one write, which is too large for the layer below. */
    if (!(flags & (SQLITE_OPEN_WAL | SQLITE_OPEN_SUBJOURNAL)))
        return plain_vfs->xOpen(plain_vfs, name, file, flags, granted);
    *(struct journal *)file = (struct journal){.gathers = flags & SQLITE_OPEN_WAL};
    int code = plain_vfs->xOpen(plain_vfs, name, plain(file), flags, granted);
    file->pMethods = plain(file)->pMethods ? &methods : NULL;
    return code;
}

void journal_install(void)
{
    plain_vfs = sqlite3_vfs_find(NULL);
    gathering_vfs = *plain_vfs;
    gathering_vfs.zName = "dirk-journal";
    gathering_vfs.szOsFile += (int)sizeof(struct journal);
    gathering_vfs.xOpen = open_file;
    sqlite3_vfs_register(&gathering_vfs, 1);
}
