/* Stops the wall clock at the time that the test sets, so that leases lapse exactly when it says. */
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#include "tests/faults/shim.h"

static _Atomic int64_t *now_s;

__attribute__((constructor)) static void start(void)
{
    now_s = shim_map_control(sizeof *now_s);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_REALTIME || !now_s)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){.tv_sec = *now_s};
    return 0;
}
