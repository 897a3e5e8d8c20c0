#include "tests/fuzz/folder.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FILES = 16, MOST_OPEN_FOLDERS = 8, MAX_NAME_BYTES = 100 };

/* Deep, because the importer also looks in the folders above. */
#define NEST "/1/2/3/4/5/recording"

static char root[PATH_MAX / 2], folder[sizeof root + sizeof NEST];

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind;
    return place->level ? remove(path) : 0;
}

static void empty(const char *path)
{
    REQUIRE(nftw(path, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0);
}

static void remove_root(void)
{
    empty(root);
    rmdir(root);
}

static void make_parents(char *path, size_t existing)
{
    for (char *slash = path + existing; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
}

static void make_root(void)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(root, sizeof root, "%s/dirk-fuzz-XXXXXX", temporary ? temporary : "/tmp");
    REQUIRE(mkdtemp(root) && atexit(remove_root) == 0);
    snprintf(folder, sizeof folder, "%s" NEST, root);
    make_parents(folder, strlen(root));
    REQUIRE(mkdir(folder, 0700) == 0);
}

static void write_file(const uint8_t *start, const uint8_t *end)
{
    const uint8_t *newline = memchr(start, '\n', (size_t)(end - start));
    if (!newline || newline - start > MAX_NAME_BYTES)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%.*s", folder, (int)(newline - start), (const char *)start);
    if (strstr(path + strlen(folder), ".."))
        return;
    make_parents(path, strlen(folder));
    FILE *file = fopen(path, "w");
    if (file) {
        fwrite(newline + 1, 1, (size_t)(end - newline - 1), file);
        fclose(file);
    }
}

const char *folder_unpack(const uint8_t *data, size_t size)
{
    if (!*root)
        make_root();
    empty(folder);
    const size_t mark_bytes = strlen(FOLDER_MARK);
    const uint8_t *end = data + size, *mark = memmem(data, size, FOLDER_MARK, mark_bytes);
    for (int files = 0; mark && files < MOST_FILES; files++) {
        const uint8_t *start = mark + mark_bytes;
        mark = memmem(start, (size_t)(end - start), FOLDER_MARK, mark_bytes);
        write_file(start, mark ? mark : end);
    }
    return folder;
}
