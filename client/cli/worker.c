/* `dirk worker` */
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/terminal.h"
#include "client/worker/worker.h"

#define NATIVE_STALL_S 600.0

static double idle_exit_s, stall_s;
static int64_t threads;

static void complain(const char *message)
{
    fputs("dirk worker: ", stderr);
    terminal_write(stderr, message);
    fputc('\n', stderr);
}

/* The thread that hangs cannot be recovered, and whoever started this worker can start another. */
static void end_stalled(const char *message)
{
    complain(message);
    _exit(EXIT_FAILURE);
}

/* Those that this process may use, which under a scheduler are fewer than the machine has. */
static size_t count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static dirk_status run(struct invocation *invocation, dirk_error *error)
{
    dirk_worker_options options = {invocation->connection, .idle_exit_s = idle_exit_s, .complain = complain,
                                   .stall_s = stall_s > 0 ? stall_s : NATIVE_STALL_S, .stalled = end_stalled};
    options.client.cancelled = command_stopping;
    command_catch_stop_signals();
    dirk_worker *worker;
    TRY(dirk_worker_open(&options, &worker, error));
    /* Twice the cores: three members end sooner sharing two cores than taking turns on them. */
    dirk_status status = worker_run(worker, threads ? (size_t)threads : 2 * count_cores(), error);
    dirk_worker_free(worker);
    return status;
}

static const struct flag flags[] = {
    {{"idle-exit", .number = &idle_exit_s, .min = 0.001, .max = 1e9}, "SECONDS", "End after this long without a job"},
    {{"stall", .number = &stall_s, .min = 0.1, .max = 1e9},
     "SECONDS",
     "Fail a job that shows no sign of life for this long (default 600)"},
    {{"threads", .integer = &threads, .min = 1, .max = 1024}, "N", "Train at most this many members at once"},
    {{0}},
};

const struct command worker_commands[] = {
    {"worker", "", "Wait for jobs and do them: select states, train policies", run, flags,
     "It needs a worker's or an operator's token. On SIGTERM or Ctrl-C it hands its job back and exits with 0."},
    {0},
};
