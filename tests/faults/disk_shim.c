/* Stands between SQLite and the disk. It fails the calls that the test chooses, and with SHIM_JOURNAL it records every
 * change and sync, from which the test rebuilds what a loss of power could leave. */
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "tests/faults/shim.h"

/* shims.py mirrors these two. */
static struct control {
    _Atomic int64_t calls;
    _Atomic int64_t first_failing, last_failing; /* by their place among `calls` */
    _Atomic int64_t cause;                       /* an errno */
    _Atomic int64_t skips_syncs;                 /* to show that the tests notice */
} *control;

struct record {
    int64_t kind, offset, size; /* `size` bytes follow */
    char name[40];
};

enum { WRITE, TRUNCATE, SYNC };

static int journal = -1;

__attribute__((constructor)) static void start(void)
{
    control = shim_map_control(sizeof *control);
    const char *path = getenv("SHIM_JOURNAL");
    if (path && (journal = open(path, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0)
        abort();
}

static bool fails(void)
{
    int64_t call = ++control->calls;
    if (call < control->first_failing || call > control->last_failing)
        return false;
    errno = (int)control->cause;
    return true;
}

static void note(int file, int64_t kind, int64_t offset, const void *data, size_t size)
{
    if (journal < 0)
        return;
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    struct record record = {kind, offset, (int64_t)size};
    if (readlink(link, path, sizeof path - 1) < 0)
        abort();
    strncpy(record.name, basename(path), sizeof record.name - 1);
    const struct iovec parts[] = {{&record, sizeof record}, {(void *)data, size}};
    if (writev(journal, parts, 2) < 0)
        abort();
}

ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset)
{
    ssize_t written = fails() ? -1 : syscall(SYS_pwrite64, file, data, size, offset);
    if (written > 0)
        note(file, WRITE, offset, data, (size_t)written);
    return written;
}

int ftruncate64(int file, off64_t size)
{
    if (fails() || syscall(SYS_ftruncate, file, size) != 0)
        return -1;
    note(file, TRUNCATE, size, NULL, 0);
    return 0;
}

/* A sync covers only what was written before it began, so its record says how long the journal was then. */
static int sync_by(long call, int file)
{
    if (control->skips_syncs)
        return 0;
    off_t covered = journal < 0 ? 0 : lseek(journal, 0, SEEK_END);
    if (fails() || syscall(call, file) != 0)
        return -1;
    note(file, SYNC, covered, NULL, 0);
    return 0;
}

int fsync(int file)
{
    return sync_by(SYS_fsync, file);
}

int fdatasync(int file)
{
    return sync_by(SYS_fdatasync, file);
}
