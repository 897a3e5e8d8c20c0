/* How long work says how far it is, and learns that it should stop. */
#pragma once

#include <stdbool.h>

struct monitor {
    /* Optional, and called from any thread. `progress` runs from 0 to 1. False stops the work with DIRK_CANCELLED. */
    bool (*proceed)(void *context, double progress);
    void *context;
};

static inline bool monitor_proceed(const struct monitor *monitor, double progress)
{
    return !monitor->proceed || monitor->proceed(monitor->context, progress);
}
