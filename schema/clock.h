#pragma once

#include <time.h>

static inline double clock_read_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* For times that are stored or shown. */
static inline double clock_unix_s(void)
{
    return clock_read_s(CLOCK_REALTIME);
}

/* For durations and time-outs. */
static inline double clock_steady_s(void)
{
    return clock_read_s(CLOCK_MONOTONIC);
}
