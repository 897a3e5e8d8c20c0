/* A dataset version as a folder: manifest.json, rows.safetensors, and a safetensors file for each rollout.
 * docs/export.md describes the files. */
#ifndef DIRK_DATASET_H
#define DIRK_DATASET_H

#include "dirk_client.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dirk_dataset dirk_dataset;

/* Everything is borrowed. */
typedef struct dirk_dataset_options {
    int64_t version; /* -1 for the newest */
    bool frames;     /* false leaves the images on the server */
    /* The folder is a cache that others read too, so the rollouts of the task's other versions stay in it. */
    bool shared;
    /* Optional. Called after each rollout that was fetched, with the steps of those that the folder lacked. */
    void (*progress)(void *context, int64_t fetched_steps, int64_t wanted_steps);
    void *context;
    const char *epoch; /* optional: DIRK_CONFLICT if the task has another one */
} dirk_dataset_options;

#define DIRK_DATASET_OPTIONS_INIT {-1, true, false, NULL, NULL, NULL}

/* Makes `folder` hold the version. It fetches only the rollouts that the folder lacks, also after an interruption, and
 * removes those that were purged or belong to another epoch. The folder is created if need be; one that holds anything
 * but a dataset is DIRK_CONFLICT. It needs a worker's or an operator's token. `options` may be NULL.
 *
 * The caller owns `*out`, which locks the folder: other pulls, of this process or another, wait until it is freed, or
 * until their client is cancelled. So read rows.safetensors first, and then free it. A rollout's file never changes,
 * and in a shared folder stays until a purge or a new epoch outdates it. */
DIRK_API dirk_status dirk_dataset_pull(dirk_client *client, const char *task, const char *folder,
                                       const dirk_dataset_options *options, dirk_dataset **out, dirk_error *error);
DIRK_API void dirk_dataset_free(dirk_dataset *dataset);

/* The text of manifest.json. Borrowed. */
DIRK_API const char *dirk_dataset_manifest(const dirk_dataset *dataset);
/* How many rollouts this pull had to fetch. */
DIRK_API int64_t dirk_dataset_fetched(const dirk_dataset *dataset);

#ifdef __cplusplus
}
#endif

#endif
