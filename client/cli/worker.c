/* `dirk worker` */
#include <sched.h>

#include "client/cli/command.h"
#include "client/cli/terminal.h"
#include "client/worker/worker.h"

static double idle_exit_s;
static int64_t threads;

static void complain(const char *message)
{
    fputs("dirk worker: ", stderr);
    terminal_write(stderr, message);
    fputc('\n', stderr);
}

/* Those that this process may use, which under a scheduler are fewer than the machine has. */
static size_t count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static dirk_status run(struct invocation *invocation, dirk_error *error)
{
    /* Twice the cores: three members end sooner sharing two cores than taking turns on them. */
    struct worker_options options = {invocation->connection, idle_exit_s, threads ? (size_t)threads : 2 * count_cores(),
                                     complain};
    options.connection.cancelled = command_stopping;
    command_catch_stop_signals();
    return worker_run(&options, error);
}

static const struct flag flags[] = {
    {{"idle-exit", .number = &idle_exit_s, .min = 0.001, .max = 1e9}, "SECONDS", "End after this long without a job"},
    {{"threads", .integer = &threads, .min = 1, .max = 1024}, "N", "Train at most this many members at once"},
    {{0}},
};

const struct command worker_commands[] = {
    {"worker", "", "Wait for jobs and do them: select states, train policies", run, flags,
     "It needs a worker's or an operator's token. On SIGTERM or Ctrl-C it hands its job back and exits with 0."},
    {0},
};
