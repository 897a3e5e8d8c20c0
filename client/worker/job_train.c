/* A `train` job: the mirror's rows make a policy file. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "client/worker/job.h"
#include "client/worker/start.h"
#include "client/worker/train.h"
#include "schema/clock.h"

/* Fails only if the current policy cannot be fetched: the outcome must not depend on the network's luck. */
static dirk_status choose_start(struct job *job, struct model *model, bool *warm, dirk_error *error)
{
    int64_t version = api_integer(job->assignment, "policy");
    const char *format = api_text(job->assignment, "policy_format");
    start_cold(model);
    if (!job->spec.learner.warm_start || !version || !format) {
        heartbeat_log(job->heartbeat, "cold start: %s", version ? "learner.warm_start is off" : "no policy yet");
        return DIRK_OK;
    }
    if (strcmp(format, MODEL_FORMAT) != 0) {
        heartbeat_log(job->heartbeat, "cold start, not from policy %" PRId64 ": its format is %s", version, format);
        return DIRK_OK;
    }
    char path[256];
    snprintf(path, sizeof path, "/tasks/%s/policies/%" PRId64, job->puller.task, version);
    dirk_reply reply;
    TRY(dirk_client_request(job->puller.client, &(dirk_request){"GET", path}, &reply, error));
    struct model previous;
    dirk_error cause;
    *warm = model_decode(reply.body, reply.size, &previous, NULL, &cause) == DIRK_OK &&
            start_warm(model, &previous, &cause) == DIRK_OK;
    if (*warm)
        heartbeat_log(job->heartbeat, "warm start from policy %" PRId64, version);
    else
        heartbeat_log(job->heartbeat, "cold start, not from policy %" PRId64 ": %s", version, cause.message);
    model_free(&previous);
    return DIRK_OK;
}

static dirk_status make_policy(struct job *job, struct model *model, struct dataset *dataset, dirk_error *error)
{
    TRY(model_create(job->spec.json, model, error));
    TRY(mirror_complete(job->mirror, &job->puller, error));
    mirror_trim(job->mirror);
    job_log_pulled(job);
    TRY(mirror_dataset(job->mirror, dataset, error));
    TRY(dataset_normalise(dataset, model, error));
    bool warm = false;
    TRY(choose_start(job, model, &warm, error));

    const struct train_plan plan = {train_updates(&job->spec.learner, dataset->rows, warm), job->threads, job->monitor};
    heartbeat_log(job->heartbeat, "training on %zu rows: %zu updates for each of %zu members", dataset->rows,
                  plan.updates, model->members);
    double start_s = clock_steady_s(), loss;
    TRY(train_model(model, dataset, plan, &loss, error));
    job->heartbeat->loss = loss;
    heartbeat_log(job->heartbeat, "loss %.4g after %.2f s", loss, clock_steady_s() - start_s);

    job->route = "policy";
    job->query = "&format=" MODEL_FORMAT;
    job->content_type = "application/octet-stream";
    const struct provenance provenance = {job->puller.task, job->puller.epoch, job->mirror->version};
    return model_encode(model, &provenance, &job->result, error);
}

dirk_status job_train(struct job *job, dirk_error *error)
{
    struct model model;
    struct dataset dataset = {0};
    dirk_status status = make_policy(job, &model, &dataset, error);
    dataset_free(&dataset);
    model_free(&model);
    return status;
}
