/* The parts of one pull into a dataset folder.
 *
 * A rollout's file is named by a hash of all that decides its content, so a file of the right name is never stale, and
 * one of any other name is from another epoch, or was purged. Only the holder of the lock writes. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "client/lib/api.h"
#include "dirk_dataset.h"
#include "schema/fields.h"

#define FOLDER_FORMAT "dirk-dataset"
#define FOLDER_MANIFEST "manifest.json"
#define FOLDER_ROWS "rows.safetensors"
#define FOLDER_ROLLOUTS "rollouts"
#define FOLDER_LOCK ".dirk-lock"
#define FOLDER_PART ".part" /* the file that is being written */

struct folder {
    dirk_client *client;
    const char *task, *path;
    dirk_dataset_options options;
    json_t *manifest;   /* owned */
    json_t *kept_files; /* owned: the paths, as keys, of the rollouts that may stay */
};

/* Makes a folder and those above it. A failure shows when it is written to. */
void folder_make(const char *path);
bool folder_is_empty(const char *path);

/* Writes the path of a file in the folder, and returns it. */
const char *folder_path(const struct folder *folder, const char *name, char path[PATH_MAX]);

/* Writing FOLDER_PART. Closing gives it its name if `status` is DIRK_OK, and otherwise removes it. */
dirk_status folder_open_part(const struct folder *folder, FILE **part, dirk_error *error);
dirk_status folder_close_part(const struct folder *folder, FILE *part, const char *name, dirk_status status,
                              dirk_error *error);
/* Writes the body of a GET to a file. */
dirk_status folder_download(const struct folder *folder, const char *path, FILE *file, dirk_error *error);

/* Makes the manifest, but for what it says of the rows, and `kept_files`. */
dirk_status folder_list(struct folder *folder, dirk_error *error);

/* `entry` is one of the manifest's rollouts. */
bool folder_has_rollout(const struct folder *folder, json_t *entry);
dirk_status folder_fetch_rollout(const struct folder *folder, json_t *entry, dirk_error *error);

/* Writes the rows to `out`, and completes the manifest. DIRK_NOT_FOUND if the task changed since it was listed. */
dirk_status folder_fetch_rows(struct folder *folder, FILE *out, dirk_error *error);
