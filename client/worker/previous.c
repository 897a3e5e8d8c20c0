#include "client/worker/previous.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "client/policy/inputs.h"

dirk_status previous_fetch(struct job *job, struct previous *previous, dirk_error *error)
{
    const char *format = fields_text(job->assignment, "policy_format");
    previous->version = format ? fields_integer(job->assignment, "policy") : 0;
    if (!format || !previous->version)
        return DIRK_OK;
    if (strcmp(format, MODEL_FORMAT) != 0) {
        snprintf(previous->cause.message, sizeof previous->cause.message, "its format is %s", format);
        return DIRK_OK;
    }
    char path[256];
    snprintf(path, sizeof path, "/tasks/%s/policies/%" PRId64, job->puller.task, previous->version);
    dirk_reply reply;
    TRY(dirk_client_request(job->puller.client, &(dirk_request){"GET", path}, &reply, error));
    previous->usable =
        model_decode(reply.body, reply.size, &previous->model, &previous->info, &previous->cause) == DIRK_OK;
    return DIRK_OK;
}

void previous_free(struct previous *previous)
{
    model_free(&previous->model);
    json_decref(previous->info);
}

bool previous_is_own(const struct previous *previous, const struct job *job)
{
    return previous->usable && strcmp(fields_text(previous->info, "epoch"), job->puller.epoch) == 0 &&
           inputs_match(&job->spec, &previous->model.spec);
}
