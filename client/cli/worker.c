/* `dirk worker` */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/terminal.h"
#include "client/worker/worker.h"
#include "schema/spec.h"

#define NATIVE_STALL_S 600.0

static double idle_exit_s, stall_s;
static int64_t threads;
static const char *kind = SPEC_NATIVE_WORKER;
static struct trainer_command command;

static void complain(const char *message)
{
    fputs("dirk worker: ", stderr);
    terminal_write(stderr, message);
    fputc('\n', stderr);
}

static void echo(const char *line)
{
    terminal_write_lines(stderr, line);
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
    bool native_kind = strcmp(kind, SPEC_NATIVE_WORKER) == 0;
    if (!command.text && (!native_kind || command.format))
        return FAIL(error, DIRK_INVALID,
                    "--kind and --format are for a trainer of your own, so give --run COMMAND too");
    if (command.format)
        TRY(fields_check_identifier(command.format, "--format", error));
    command.echo = echo;
    dirk_worker_options options = {invocation->connection, kind, native_kind, idle_exit_s, stall_s, complain};
    if (!command.text) {
        options.stall_s = stall_s > 0 ? stall_s : NATIVE_STALL_S;
        options.stalled = end_stalled;
    }
    options.client.cancelled = command_stopping;
    command_catch_stop_signals();
    dirk_worker *worker;
    TRY(dirk_worker_open(&options, &worker, error));
    /* Twice the cores: three members end sooner sharing two cores than taking turns on them. */
    const struct worker_plan plan = {threads ? (size_t)threads : 2 * count_cores(), command.text ? &command : NULL};
    dirk_status status = worker_run(worker, plan, error);
    dirk_worker_free(worker);
    return status;
}

static const struct flag flags[] = {
    {{"run", .text = &command.text, .min = 1, .max = 1e5, .multiline = true},
     "COMMAND",
     "Train with this shell command"},
    {{"kind", .text = &kind}, "NAME", "With --run: serve the tasks that have this as learner.worker (default dirk)"},
    {{"format", .text = &command.format}, "TAG", "With --run: what robots know the policy's format by"},
    {{"idle-exit", .number = &idle_exit_s, .min = 0.001, .max = 1e9}, "SECONDS", "End after this long without a job"},
    {{"stall", .number = &stall_s, .min = 0.1, .max = 1e9},
     "SECONDS",
     "Fail a job that shows no sign of life for this long (default 600; 3600 with --run)"},
    {{"threads", .integer = &threads, .min = 1, .max = 1024}, "N", "Train at most this many members at once"},
    {{0}},
};

const struct command worker_commands[] = {
    {"worker", "", "Wait for jobs and do them: select states, train policies", run, flags,
     "It needs a worker's or an operator's token. On SIGTERM or Ctrl-C it hands its job back and exits with 0.\n"
     "COMMAND gets a folder as its last argument and in DIRK_JOB, with dataset/, spec.json, options.json and\n"
     "previous. It writes a file or folder called policy there, or a file such as policy.onnx."},
    {0},
};
