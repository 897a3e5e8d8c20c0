#include "server/store/watch.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { LONGEST_WAIT_S = 86400 };

void change_add(struct change *change, const char *task, unsigned kinds)
{
    if (!task || (change->kinds && strcmp(change->task, task) != 0))
        *change->task = 0;
    else
        snprintf(change->task, sizeof change->task, "%s", task);
    change->kinds |= kinds;
}

void watches_init(struct watches *watches)
{
    pthread_mutex_init(&watches->lock, NULL);
    LIST_INIT(&watches->list);
}

void watches_wake(struct watches *watches, const struct change *change)
{
    pthread_mutex_lock(&watches->lock);
    struct watch *watch;
    LIST_FOREACH (watch, &watches->list, link) {
        const struct change *wanted = &watch->wanted;
        if ((wanted->kinds & change->kinds) &&
            (!*wanted->task || !*change->task || strcmp(wanted->task, change->task) == 0))
            eventfd_write(watch->event, 1);
    }
    pthread_mutex_unlock(&watches->lock);
}

dirk_status watch_start(struct watches *watches, struct watch *watch, const char *task, unsigned kinds,
                        dirk_error *error)
{
    *watch = (struct watch){.event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (watch->event < 0)
        return FAIL(error, DIRK_UNAVAILABLE, "cannot wait for changes: %m");
    change_add(&watch->wanted, task, kinds);
    pthread_mutex_lock(&watches->lock);
    LIST_INSERT_HEAD(&watches->list, watch, link);
    pthread_mutex_unlock(&watches->lock);
    return DIRK_OK;
}

void watch_stop(struct watches *watches, struct watch *watch)
{
    pthread_mutex_lock(&watches->lock);
    LIST_REMOVE(watch, link);
    pthread_mutex_unlock(&watches->lock);
    close(watch->event);
}

enum wake watch_wait(struct watch *watch, double seconds, int other, short other_events)
{
    struct pollfd waits[] = {{watch->event, POLLIN}, {other, other_events}};
    poll(waits, COUNT_OF(waits), (int)ceil(1000 * fmin(fmax(seconds, 0), LONGEST_WAIT_S)));
    eventfd_t changes = 0;
    eventfd_read(watch->event, &changes);
    if (waits[1].revents)
        return WAKE_OTHER;
    return changes ? WAKE_CHANGE : WAKE_TIME;
}
