#include "client/worker/heartbeat.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "client/lib/api.h"
#include "schema/clock.h"

#define LONGEST_PERIOD_S 1.0 /* also how soon a cancelled job stops */
#define BEATS_PER_LEASE 5

/* Called with the mutex held, and lets go of it while it waits for the server. */
static void beat(struct heartbeat *heartbeat, bool last)
{
    struct buffer *log = &heartbeat->log;
    size_t sent = log->size;
    json_auto_t *body = json_pack("{sf}", "progress", (double)heartbeat->progress);
    if (sent)
        json_object_set_new(body, "log", json_stringn((const char *)log->data, sent));
    if (isfinite(heartbeat->loss))
        json_object_set_new(body, "metrics", json_pack("{sf}", "loss", (double)heartbeat->loss));

    pthread_mutex_unlock(&heartbeat->mutex);
    dirk_error error;
    dirk_status status = api_send(heartbeat->client, (struct api_call){"POST", body, .repeatable = last}, NULL, &error,
                                  "/jobs/%" PRId64 "/heartbeat?attempt=%" PRId64, heartbeat->job, heartbeat->attempt);
    pthread_mutex_lock(&heartbeat->mutex);

    if (status == DIRK_CONFLICT || status == DIRK_NOT_FOUND || status == DIRK_UNAUTHENTICATED)
        heartbeat->lost = true;
    if (status == DIRK_OK && sent) {
        log->size -= sent;
        memmove(log->data, log->data + sent, log->size + 1);
    }
}

static void *run(void *argument)
{
    struct heartbeat *heartbeat = argument;
    pthread_mutex_lock(&heartbeat->mutex);
    for (bool last = false; !last && !heartbeat->lost;) {
        double due_s = clock_steady_s() + heartbeat->period_s;
        const struct timespec due = {(time_t)due_s, (long)(1e9 * (due_s - floor(due_s)))};
        if (!heartbeat->finishing)
            pthread_cond_clockwait(&heartbeat->wake, &heartbeat->mutex, CLOCK_MONOTONIC, &due);
        last = heartbeat->finishing;
        beat(heartbeat, last);
    }
    pthread_mutex_unlock(&heartbeat->mutex);
    return NULL;
}

dirk_status heartbeat_start(struct heartbeat *heartbeat, dirk_client *client, int64_t job, int64_t attempt,
                            double lease_s, dirk_error *error)
{
    *heartbeat = (struct heartbeat){
        .client = client,
        .job = job,
        .attempt = attempt,
        .period_s = fmin(lease_s / BEATS_PER_LEASE, LONGEST_PERIOD_S),
        .loss = NAN,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    int cause = pthread_create(&heartbeat->thread, NULL, run, heartbeat);
    return cause ? FAIL(error, DIRK_NO_MEMORY, "cannot start a thread: %s", strerror(cause)) : DIRK_OK;
}

void heartbeat_finish(struct heartbeat *heartbeat)
{
    pthread_mutex_lock(&heartbeat->mutex);
    heartbeat->finishing = true;
    pthread_cond_signal(&heartbeat->wake);
    pthread_mutex_unlock(&heartbeat->mutex);
    pthread_join(heartbeat->thread, NULL);
    buffer_free(&heartbeat->log);
}

void heartbeat_log(struct heartbeat *heartbeat, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    heartbeat_make_printable(line);
    pthread_mutex_lock(&heartbeat->mutex);
    buffer_printf(&heartbeat->log, "%s\n", line);
    pthread_mutex_unlock(&heartbeat->mutex);
}

void heartbeat_make_printable(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || (unsigned char)*text > '~')
            *text = '?';
}
