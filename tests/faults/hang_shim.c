/* SIGUSR1 hangs the main thread for ever, while the others run on. */
#include <signal.h>
#include <unistd.h>

static void hang(int number)
{
    (void)number;
    for (;;)
        pause();
}

__attribute__((constructor)) static void start(void)
{
    signal(SIGUSR1, hang);
}
