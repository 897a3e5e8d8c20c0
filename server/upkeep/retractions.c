#include "server/upkeep/retractions.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/store/stamps.h"
#include "server/store/tokens.h"
#include "server/upkeep/data_folder.h"
#include "server/upkeep/purge.h"

static const char *const kind_names[] = {"token", "rollout", NULL};

static int64_t stamp_of(struct txn *txn, enum retraction kind, int64_t id)
{
    return (kind == RETRACTION_TOKEN ? stamp_of_token : stamp_of_rollout)(txn, id);
}

dirk_status retractions_note(struct txn *txn, const char *data_dir, enum retraction kind, int64_t id, dirk_error *error)
{
    char path[PATH_MAX];
    TRY(data_folder_path(data_dir, DATA_FOLDER_RETRACTIONS, path, error));
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    /* The line break comes first, so that a line which a full disk cut short spoils no later one. */
    bool written = file >= 0 &&
                   dprintf(file, "\n%s %ld %ld", kind_names[kind], (long)id, (long)stamp_of(txn, kind, id)) > 0 &&
                   fsync(file) == 0;
    dirk_status status = written ? DIRK_OK : FAIL(error, DIRK_IO, "cannot write %s: %m", path);
    if (file >= 0)
        close(file);
    return status;
}

static dirk_status purge_again(struct txn *txn, int64_t id, dirk_error *error)
{
    json_auto_t *names = stamp_name_rollout(txn, id);
    if (!names)
        return DIRK_OK;
    struct task task = {0};
    struct rollout_row row;
    dirk_status status = tasks_load(txn, fields_text(names, "task"), &task, error);
    if (status == DIRK_OK && rollouts_find(txn, &task, fields_text(names, "rollout"), &row))
        purge_begin(txn, &task, &row);
    task_free(&task);
    return status;
}

static dirk_status repeat_line(struct txn *txn, char *line, dirk_error *error)
{
    char *rest = line;
    int kind = fields_find_choice(kind_names, strsep(&rest, " "));
    if (kind < 0 || !rest)
        return DIRK_OK;
    int64_t id = strtoll(rest, &rest, 10), stamp = strtoll(rest, NULL, 10);
    if (!stamp || stamp != stamp_of(txn, kind, id))
        return DIRK_OK;
    if (kind == RETRACTION_ROLLOUT)
        return purge_again(txn, id, error);
    tokens_revoke(txn, id);
    return DIRK_OK;
}

dirk_status retractions_repeat(struct txn *txn, const char *data_dir, dirk_error *error)
{
    char path[PATH_MAX], line[128];
    TRY(data_folder_path(data_dir, DATA_FOLDER_RETRACTIONS, path, error));
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? DIRK_OK : FAIL(error, DIRK_IO, "cannot read %s: %m", path);
    dirk_status status = DIRK_OK;
    while (status == DIRK_OK && fgets(line, sizeof line, file))
        status = repeat_line(txn, line, error);
    if (ferror(file))
        status = FAIL(error, DIRK_IO, "cannot read %s: %m", path);
    fclose(file);
    return status;
}
