/* Waiting for commits. Start a watch, then read, then wait: a change between the two is not missed. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "schema/fields.h"

enum change_kind {
    CHANGE_STATUS = 1,   /* a task's revision rose */
    CHANGE_QUEUE = 2,    /* a state may have become free to claim */
    CHANGE_POLICY = 4,   /* a robot may have another policy to run */
    CHANGE_SCHEDULE = 8, /* a job was queued or leased, or a deadline moved */
    CHANGE_TOKENS = 16,  /* one was created */
    CHANGE_REVOKED = 32, /* one stopped working */
    CHANGE_AUDIT = 64,   /* an operator did something */
    /* These come from the live relay, and from no commit. The last two go by a robot's id in place of a task. */
    CHANGE_FLEET = 128,
    CHANGE_FRAME = 256,
    CHANGE_COMMAND = 512,
};

struct change {
    unsigned kinds;
    char task[IDENTIFIER_MAX_BYTES + 1]; /* empty for every task */
};

struct watch {
    struct change wanted;
    int event;
    LIST_ENTRY(watch) link;
};

struct watches {
    pthread_mutex_t lock;
    LIST_HEAD(, watch) list;
};

enum wake { WAKE_CHANGE, WAKE_TIME, WAKE_OTHER };

void change_add(struct change *change, const char *task, unsigned kinds);

void watches_init(struct watches *watches);
void watches_wake(struct watches *watches, const struct change *change);

/* `task` is NULL for every task. */
dirk_status watch_start(struct watches *watches, struct watch *watch, const char *task, unsigned kinds,
                        dirk_error *error);
void watch_stop(struct watches *watches, struct watch *watch);

/* Waits for a change, for the time to pass, or for poll() events on another descriptor. */
enum wake watch_wait(struct watch *watch, double seconds, int other, short other_events);
