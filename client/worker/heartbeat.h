/* Keeps a job's lease alive from a thread of its own, and carries the job's log, progress and loss to the server. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "dirk_client.h"
#include "schema/buffer.h"

struct heartbeat {
    dirk_client *client; /* borrowed; the thread's alone while it runs */
    int64_t job, attempt;
    double period_s;
    _Atomic double progress;
    _Atomic double loss; /* NaN until there is one */
    atomic_bool lost;    /* the server no longer wants the job from this worker */

    pthread_t thread;
    pthread_mutex_t mutex; /* guards what follows */
    pthread_cond_t wake;
    bool finishing;
    struct buffer log; /* what the server does not have yet */
};

dirk_status heartbeat_start(struct heartbeat *heartbeat, dirk_client *client, int64_t job, int64_t attempt,
                            double lease_s, dirk_error *error);
/* Sends what is left, and ends the thread. `lost` stays readable. */
void heartbeat_finish(struct heartbeat *heartbeat);

/* Adds a line to the job's log. */
__attribute__((format(printf, 2, 3))) void heartbeat_log(struct heartbeat *heartbeat, const char *format, ...);

/* Replaces all but printable ASCII. A message that was cut to length may end inside a character, which JSON refuses. */
void heartbeat_make_printable(char *text);
