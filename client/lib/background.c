#include "client/lib/background.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "schema/clock.h"

#define CANCEL_CHECK_S 0.05

dirk_status background_start(struct background *background, void *(*work)(void *), void *context, dirk_error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&background->thread, NULL, work, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    background->started = !failure;
    return failure ? FAIL(error, DIRK_NO_MEMORY, "cannot start a thread: %s", strerror(failure)) : DIRK_OK;
}

void background_join(struct background *background)
{
    if (background->started)
        pthread_join(background->thread, NULL);
    background->started = false;
}

void background_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double at_most_s)
{
    double whole_s, fraction_s = modf(clock_steady_s() + fmax(at_most_s, 0), &whole_s);
    const struct timespec end = {(time_t)whole_s, (long)(1e9 * fraction_s)};
    pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &end);
}

bool background_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, double end_s,
                           const dirk_client_options *client)
{
    double left_s = end_s - clock_steady_s();
    if (left_s <= 0 || (client->cancelled && client->cancelled(client->context)))
        return false;
    background_wait(condition, mutex, fmin(left_s, CANCEL_CHECK_S));
    return true;
}
