#include "client/worker/worker.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/worker/job.h"
#include "schema/clock.h"

enum { MIRRORS = 4, RECONNECT_PAUSE_US = 250000 };

#define LONGEST_POLL_S 30.0
#define MIRROR_LIFE_S 3600.0
#define GRACE_S 2.0 /* for handing a job back, once the worker is told to end */

struct worker {
    const struct worker_options *options;
    dirk_client *client, *heartbeat_client;
    struct heartbeat heartbeat;
    _Atomic double grace_end_s;
    struct mirror mirrors[MIRRORS];
    double used_s[MIRRORS];
};

static bool is_stopping(const struct worker *worker)
{
    const dirk_client_options *connection = &worker->options->connection;
    return connection->cancelled && connection->cancelled(connection->context);
}

static bool is_cancelled(void *context)
{
    struct worker *worker = context;
    return worker->heartbeat.lost || (is_stopping(worker) && clock_steady_s() > worker->grace_end_s);
}

static bool proceed(void *context, double progress)
{
    struct worker *worker = context;
    atomic_store_explicit(&worker->heartbeat.progress, progress, memory_order_relaxed);
    return !is_cancelled(worker);
}

static void complain(const struct worker *worker, const dirk_error *error)
{
    if (worker->options->complain)
        worker->options->complain(error->message);
}

/* The task's own, or else the one that was used longest ago, emptied. */
static struct mirror *take_mirror(struct worker *worker, const char *task)
{
    size_t chosen = 0;
    for (size_t i = 1; i < MIRRORS && strcmp(worker->mirrors[chosen].task, task) != 0; i++)
        if (strcmp(worker->mirrors[i].task, task) == 0 || worker->used_s[i] < worker->used_s[chosen])
            chosen = i;
    if (strcmp(worker->mirrors[chosen].task, task) != 0)
        mirror_free(&worker->mirrors[chosen]);
    worker->used_s[chosen] = clock_steady_s();
    return &worker->mirrors[chosen];
}

static void drop_mirrors(struct worker *worker, double unused_since_s)
{
    for (size_t i = 0; i < MIRRORS; i++)
        if (worker->used_s[i] < unused_since_s)
            mirror_free(&worker->mirrors[i]);
}

static dirk_status work(struct worker *worker, struct job *job, dirk_error *error)
{
    const char *kind = api_text(job->assignment, "kind");
    job->puller = (struct puller){worker->client, api_text(job->assignment, "task"), api_text(job->assignment, "epoch"),
                                  &job->spec};
    if (!kind || !job->puller.task || !job->puller.epoch)
        return FAIL(error, DIRK_INVALID, "the job lacks its kind, task or epoch");
    if (strcmp(kind, "select") != 0 && strcmp(kind, "train") != 0)
        return FAIL(error, DIRK_INVALID, "this worker cannot do a job of the kind %s", kind);
    TRY(spec_parse(json_object_get(job->assignment, "spec"), &job->spec, error));

    const char *restarted;
    job->mirror = take_mirror(worker, job->puller.task);
    TRY(mirror_update(job->mirror, &job->puller, api_integer(job->assignment, "dataset"), &restarted, error));
    if (restarted)
        heartbeat_log(job->heartbeat, "pulling from the start: %s", restarted);
    return strcmp(kind, "select") == 0 ? job_select(job, error) : job_train(job, error);
}

/* A repeat of a result that did arrive gets 409, like any result for a job that is over. */
static dirk_status send_result(struct worker *worker, const struct job *job, dirk_error *error)
{
    char path[256];
    snprintf(path, sizeof path, "/jobs/%" PRId64 "/%s?attempt=%" PRId64 "%s", worker->heartbeat.job, job->route,
             worker->heartbeat.attempt, job->query);
    const dirk_request request = {
        "POST", path, job->result.data, job->result.size, job->content_type, .repeatable = true};
    dirk_status status = dirk_client_request(worker->client, &request, NULL, error);
    return status == DIRK_CONFLICT ? DIRK_OK : status;
}

/* If the report does not get through, the lease lapses, and the server tries the job again all the same. */
static void send_failure(struct worker *worker, dirk_error *failure)
{
    bool interrupted = failure->status == DIRK_CANCELLED;
    heartbeat_make_printable(failure->message);
    json_auto_t *body = json_pack("{sssb}", "error", interrupted ? "the worker was told to stop" : failure->message,
                                  "interrupted", interrupted);
    dirk_error unsent;
    worker->grace_end_s = clock_steady_s() + GRACE_S;
    api_send(worker->client, (struct api_call){"POST", body, .repeatable = true}, NULL, &unsent,
             "/jobs/%" PRId64 "/failure?attempt=%" PRId64, worker->heartbeat.job, worker->heartbeat.attempt);
    error_prefix(failure, "job %" PRId64, worker->heartbeat.job);
    if (!interrupted)
        complain(worker, failure);
}

static dirk_status start_heartbeat(struct worker *worker, json_t *assignment, dirk_error *error)
{
    return heartbeat_start(&worker->heartbeat, worker->heartbeat_client, api_integer(assignment, "id"),
                           api_integer(assignment, "attempt"),
                           json_number_value(json_object_get(assignment, "lease_seconds")), error);
}

static void do_job(struct worker *worker, json_t *assignment)
{
    struct heartbeat *heartbeat = &worker->heartbeat;
    struct job job = {
        .assignment = assignment,
        .heartbeat = heartbeat,
        .monitor = {proceed, worker},
        .threads = worker->options->threads,
        .query = "",
    };
    dirk_error error;
    dirk_status status = start_heartbeat(worker, assignment, &error);
    if (status == DIRK_OK) {
        status = work(worker, &job, &error);
        if (status == DIRK_OK)
            heartbeat->progress = 1;
        worker->grace_end_s = clock_steady_s() + GRACE_S;
        heartbeat_finish(heartbeat);
    }
    /* The log and the loss are with the server now. The lease must still last through a slow upload. */
    if (status == DIRK_OK && !heartbeat->lost && (status = start_heartbeat(worker, assignment, &error)) == DIRK_OK) {
        heartbeat->progress = 1;
        status = send_result(worker, &job, &error);
        heartbeat_finish(heartbeat);
    }
    if (status == DIRK_NO_MEMORY) /* a mirror may be half written, and the next attempt wants the room */
        drop_mirrors(worker, INFINITY);
    if (status != DIRK_OK && !heartbeat->lost)
        send_failure(worker, &error);
    heartbeat->lost = false;
    worker->grace_end_s = 0;
    buffer_free(&job.result);
    spec_free(&job.spec);
}

static dirk_status serve(struct worker *worker, dirk_error *error)
{
    double patience_s = worker->options->idle_exit_s > 0 ? worker->options->idle_exit_s : INFINITY;
    double idle_end_s = clock_steady_s() + patience_s;
    bool was_away = false;
    while (!is_stopping(worker)) {
        drop_mirrors(worker, clock_steady_s() - MIRROR_LIFE_S);
        double wait_s = fmin(fmax(idle_end_s - clock_steady_s(), 0), LONGEST_POLL_S);
        json_auto_t *body = json_pack("{sf}", "wait", wait_s);
        json_auto_t *reply = NULL;
        dirk_status status =
            api_send(worker->client, (struct api_call){"POST", body, wait_s, true}, &reply, error, "/jobs/lease");
        json_t *assignment = json_object_get(reply, "job");
        if (json_is_object(assignment)) {
            do_job(worker, assignment);
            idle_end_s = clock_steady_s() + patience_s;
        } else if (is_stopping(worker)) {
            break;
        } else if ((status != DIRK_OK && status != DIRK_UNAVAILABLE) || clock_steady_s() >= idle_end_s) {
            return status;
        } else if (status == DIRK_UNAVAILABLE) {
            if (!was_away)
                complain(worker, error);
            usleep(RECONNECT_PAUSE_US);
        }
        was_away = status == DIRK_UNAVAILABLE;
    }
    return DIRK_OK;
}

dirk_status worker_run(const struct worker_options *options, dirk_error *error)
{
    struct worker worker = {options};
    dirk_client_options connection = options->connection;
    connection.cancelled = is_cancelled;
    connection.context = &worker;
    dirk_status status = dirk_client_open(&connection, &worker.client, error);
    if (status == DIRK_OK)
        status = dirk_client_clone(worker.client, &worker.heartbeat_client, error);
    if (status == DIRK_OK)
        status = serve(&worker, error);
    drop_mirrors(&worker, INFINITY);
    dirk_client_free(worker.heartbeat_client);
    dirk_client_free(worker.client);
    return status;
}
