/* Sending an import's rollouts to a task. */
#pragma once

#include "client/formats/import.h"
#include "dirk_client.h"

/* Set the first three, and zero the rest. */
struct uploader {
    dirk_client *client;
    const char *task;
    const char *expert_name; /* optional: for rollouts that name none */

    bool started, created;
    bool had_rollouts; /* so each id is looked up before its rollout is sent */
    bool is_origin;    /* the export came from this very task */
    int64_t added;     /* rollouts that the task did not have */
};

/* Creates the task, or checks that the recording fits it. Later calls do nothing. */
dirk_status uploader_start(struct uploader *uploader, const struct import *import, dirk_error *error);
/* Sends the rollout and then its labels, unless the task has them. */
dirk_status uploader_send(struct uploader *uploader, struct parcel *parcel, dirk_error *error);
