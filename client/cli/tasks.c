/* Tasks and their rounds. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/files.h"
#include "client/cli/terminal.h"
#include "schema/clock.h"

enum { WATCH_WAIT_S = 30, WATCH_PAUSE_US = 200000 };

static void cell_phase(struct buffer *cell, json_t *status)
{
    cell_plain(cell, json_object_get(status, "phase"));
    if (json_is_true(json_object_get(status, "paused")))
        buffer_append_text(cell, ", paused");
    if (fields_text(status, "blocked"))
        buffer_append_text(cell, ", blocked");
    if (fields_text(status, "no_worker"))
        buffer_append_text(cell, ", no worker");
}

static void cell_job(struct buffer *cell, json_t *job)
{
    buffer_printf(cell, "%lld: ", (long long)fields_integer(job, "id"));
    cell_plain(cell, json_object_get(job, "kind"));
    buffer_append_text(cell, ", ");
    cell_plain(cell, json_object_get(job, "state"));
    if (fields_text(job, "worker"))
        buffer_printf(cell, " on %s", fields_text(job, "worker"));
    if (json_number_value(json_object_get(job, "progress")) > 0) {
        buffer_append_text(cell, ", ");
        cell_percent(cell, json_object_get(job, "progress"));
    }
}

static void cell_beta(struct buffer *cell, json_t *beta)
{
    if (json_number_value(beta) > 0)
        cell_plain(cell, beta);
}

static const struct table_column list_columns[] = {
    {"TASK", "name"},
    {"ROUND", "round"},
    {"PHASE", "", cell_phase},
    {"POLICY", "policy"},
    {"ROLLOUTS", "counts.rollouts"},
    {"LABELS", "counts.labels"},
    {"QUEUED", "counts.queued"},
    {"WAITING FOR", "waiting_for"},
    {0},
};

static const struct table_column status_columns[] = {
    {"Task", "name"},
    {"Round", "round"},
    {"Phase", "", cell_phase},
    {"Waiting for", "waiting_for"},
    {"Blocked", "blocked"},
    {"No worker", "no_worker"},
    {"Deadline", "progress.deadline", cell_time},
    {"Job", "job", cell_job},
    {"Policy", "policy"},
    {"Candidate", "candidate"},
    {"Beta", "beta", cell_beta},
    {"Dataset", "dataset"},
    {"Rollouts", "counts.rollouts"},
    {"Steps", "counts.steps"},
    {"Labels", "counts.labels"},
    {"Queued", "counts.queued"},
    {0},
};

static const struct route list_route = {"GET", "/tasks", .list = "tasks", .columns = list_columns};
static const struct route status_route = {.columns = status_columns};

static dirk_status put_spec(struct invocation *invocation, bool create, dirk_error *error)
{
    const char *task = invocation->arguments[0], *name = invocation->arguments[1];
    struct buffer text = {0}, path = {0};
    json_auto_t *spec = NULL, *reply = NULL;
    dirk_status status = files_read(name, &text, error);
    if (status == DIRK_OK) /* here, so that the message names the file */
        status = fields_decode(text.data, text.size, strcmp(name, "-") == 0 ? "standard input" : name, &spec, error);
    if (status == DIRK_OK)
        status = route_path(invocation, "/tasks/$1", NULL, &path, error);
    if (status == DIRK_OK && !create) /* a mistyped name must not become a new task */
        status = route_get_task(invocation, task, NULL, error);
    const dirk_request request = {"PUT", (char *)path.data, text.data, text.size, .if_none_match = create ? "*" : NULL};
    if (status == DIRK_OK)
        status = files_upload(invocation, name, &request, &reply, error);
    buffer_free(&text);
    buffer_free(&path);
    TRY(status);
    return route_show(invocation, &(struct route){.done = create ? "Created $1." : "Updated $1."}, reply, error);
}

static dirk_status create_task(struct invocation *invocation, dirk_error *error)
{
    return put_spec(invocation, true, error);
}

static dirk_status update_task(struct invocation *invocation, dirk_error *error)
{
    return put_spec(invocation, false, error);
}

static bool wants_settings, watching;

static dirk_status show_spec(struct invocation *invocation, dirk_error *error)
{
    json_auto_t *status = NULL;
    TRY(route_get_task(invocation, invocation->arguments[0], &status, error));
    terminal_print_json(json_object_get(status, wants_settings ? "settings" : "spec"), true);
    return DIRK_OK;
}

static void describe(struct buffer *line, json_t *status)
{
    json_t *counts = json_object_get(status, "counts"), *job = json_object_get(status, "job");
    buffer_printf(line, "round %lld, ", (long long)fields_integer(status, "round"));
    cell_phase(line, status);
    if (fields_integer(status, "policy"))
        buffer_printf(line, "; policy %lld", (long long)fields_integer(status, "policy"));
    buffer_printf(line, "; %lld rollouts, %lld labels", (long long)fields_integer(counts, "rollouts"),
                  (long long)fields_integer(counts, "labels"));
    if (json_is_object(job)) {
        buffer_append_text(line, "; job ");
        cell_job(line, job);
    }
    buffer_append_text(line, fields_text(status, "blocked") ? "; " : "; waiting for ");
    cell_plain(line, json_object_get(status, fields_text(status, "blocked") ? "blocked" : "waiting_for"));
}

/* Prints a line, unless it would say the same as the last one. */
static void print_change(json_t *status, struct buffer *last)
{
    struct buffer line = {0}, time = {0};
    json_auto_t *now = json_real(clock_unix_s());
    describe(&line, status);
    cell_time(&time, now);
    if (line.data && time.data && (!last->data || strcmp((char *)line.data, (char *)last->data) != 0))
        terminal_print_line("%s  %s", (char *)time.data, (char *)line.data);
    buffer_free(&time);
    buffer_free(last);
    *last = line;
}

/* Replaces `*status` once it has changed, and outlasts any restart of the server. */
static dirk_status await_change(struct invocation *invocation, json_t **status, dirk_error *error)
{
    for (bool warned = false;;) {
        usleep(WATCH_PAUSE_US); /* a busy task changes faster than anyone reads */
        json_auto_t *next = NULL;
        dirk_status result = api_send(invocation->client, (struct api_call){"GET", .wait_s = WATCH_WAIT_S}, &next,
                                      error, "/tasks/%s?after=%lld&wait=%d", invocation->arguments[0],
                                      (long long)fields_integer(*status, "revision"), WATCH_WAIT_S);
        if (command_stopping(NULL))
            return DIRK_CANCELLED;
        if (result != DIRK_OK && result != DIRK_UNAVAILABLE)
            return result;
        if (result == DIRK_OK && !json_equal(next, *status)) {
            json_decref(*status);
            *status = json_incref(next);
            return DIRK_OK;
        }
        if (result == DIRK_UNAVAILABLE && !warned)
            fputs("dirk: the server is unavailable; still watching\n", stderr);
        warned = result == DIRK_UNAVAILABLE;
    }
}

static dirk_status watch(struct invocation *invocation, dirk_error *error)
{
    command_catch_stop_signals();
    invocation->connection.cancelled = command_stopping;
    json_auto_t *status = NULL;
    struct buffer last = {0};
    dirk_status result = route_get_task(invocation, invocation->arguments[0], &status, error);
    while (result == DIRK_OK) {
        if (invocation->json)
            terminal_print_json(status, false);
        else
            print_change(status, &last);
        if (fflush(stdout) != 0)
            break;
        result = await_change(invocation, &status, error);
    }
    buffer_free(&last);
    return result == DIRK_CANCELLED ? DIRK_OK : result;
}

static dirk_status show_status(struct invocation *invocation, dirk_error *error)
{
    const char *task = invocation->arguments[0];
    if (watching)
        return task ? watch(invocation, error) : FAIL(error, DIRK_INVALID, "--watch needs a TASK");
    json_auto_t *reply = NULL;
    TRY(task ? route_get_task(invocation, task, &reply, error) : route_call(invocation, &list_route, &reply, error));
    return route_show(invocation, task ? &status_route : &list_route, reply, error);
}

static const struct flag spec_flags[] = {
    {{"settings", .boolean = &wants_settings}, NULL, "Print the settings instead, with the defaults filled in"},
    {{0}},
};
static const struct flag status_flags[] = {
    {{"watch", .boolean = &watching}, NULL, "Print a line at each change, until Ctrl-C"},
    {{0}},
};
static const struct flag advance_flags[] = {
    INTEGER_FLAG("round", "Only if the task is still in this round"),
    {{"phase"}, "PHASE", "Only if it is still collecting, labeling or training"},
    {{0}},
};

#define SPEC_DETAILS "FILE holds the spec as JSON; - is standard input."

const struct command task_commands[] = {
    {"tasks list", "", "List the tasks", route_run, .data = &list_route},
    {"tasks create", "TASK FILE", "Create a task from a spec", create_task, .details = SPEC_DETAILS},
    {"tasks update", "TASK FILE", "Replace a task's spec", update_task, .details = SPEC_DETAILS},
    {"tasks spec", "TASK", "Print a task's spec", show_spec, spec_flags},
    {"status", "[TASK]", "Show where a task's round stands", show_status, status_flags},
    {"advance", "TASK", "End collecting or labeling now", .flags = advance_flags,
     ROUTE("POST", "/tasks/$1/advance", "{}", .columns = status_columns)},
    {"pause", "TASK", "Stop phases from ending by themselves",
     ROUTE("POST", "/tasks/$1/pause", .repeatable = true, .done = "Paused $1.")},
    {"resume", "TASK", "Let phases end by themselves again",
     ROUTE("POST", "/tasks/$1/resume", .repeatable = true, .done = "Resumed $1.")},
    {0},
};
