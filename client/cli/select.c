/* `dirk select`: dirk's selection for a worker that has its own embeddings, over standard input and output. */
#include <math.h>
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/terminal.h"
#include "client/worker/job.h"

enum { MOST_WIDTH = 1 << 16 };

static int64_t most_candidates;

static dirk_status read_line(const char *what, json_t **value, dirk_error *error)
{
    char *line = NULL;
    ssize_t size = getline(&line, &(size_t){0}, stdin);
    dirk_status status = size > 0 ? fields_decode(line, (size_t)size, what, value, error)
                                  : FAIL(error, DIRK_INVALID, "the input ended before %s", what);
    free(line);
    return status;
}

static dirk_status say(const char *key, json_t *value, dirk_error *error)
{
    json_auto_t *line = json_pack("{so}", key, value);
    if (!line)
        return FAIL_NO_MEMORY(error);
    terminal_print_json(line, false);
    fflush(stdout);
    return DIRK_OK;
}

static dirk_status read_embeddings(size_t count, struct buffer *values, dirk_error *error)
{
    json_auto_t *answer = NULL;
    int64_t width = 0;
    const struct field fields[] = {{"width", .integer = &width, .min = 1, .max = MOST_WIDTH, .required = true}, {0}};
    TRY(read_line("the embeddings", &answer, error));
    TRY(fields_parse(answer, "", fields, error));
    size_t total = count * (size_t)width;
    float *read = buffer_extend(values, total * sizeof *read);
    if (!read)
        return FAIL_NO_MEMORY(error);
    if (fread(read, sizeof *read, total, stdin) != total)
        return FAIL(error, DIRK_INVALID, "the input ended inside the embeddings");
    for (size_t i = 0; i < total; i++)
        if (!isfinite(read[i]))
            return FAIL(error, DIRK_INVALID, "the embedding of state %zu is not finite", i / (size_t)width);
    return DIRK_OK;
}

static dirk_status embed(void *context, const struct named_state *states, size_t count, struct buffer *values,
                         dirk_error *error)
{
    (void)context;
    json_auto_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(list, json_pack("[sI]", states[i].rollout, (json_int_t)states[i].step)) != 0)
            return FAIL_NO_MEMORY(error);
    TRY(say("embed", json_incref(list), error));
    return read_embeddings(count, values, error);
}

static dirk_status select_states(struct job *job, dirk_client *client, dirk_error *error)
{
    json_t *assignment = job->assignment, *selection;
    if (!fields_text(assignment, "task") || !fields_text(assignment, "epoch") || !json_object_get(assignment, "count"))
        return FAIL(error, DIRK_INVALID, "the job is not a select job as the server leases it");
    json_object_set_new(assignment, "kind", json_string("select"));
    TRY(job_run(job, client, error));
    const struct buffer *log = &job->heartbeat->log;
    TRY(say("log", json_string(log->data ? (const char *)log->data : ""), error));
    TRY(fields_decode(job->result.data, job->result.size, "the selection", &selection, error));
    return say("selection", selection, error);
}

static dirk_status run(struct invocation *invocation, dirk_error *error)
{
    json_auto_t *assignment = NULL;
    TRY(read_line("the job", &assignment, error));
    TRY(command_connect(invocation, error));
    struct mirror mirror = {0};
    struct heartbeat log = {0}; /* never started: the caller holds the lease */
    heartbeat_init(&log);
    const struct embedder embedder = {embed, NULL, (size_t)most_candidates};
    struct job job = {assignment, .mirror = &mirror, .heartbeat = &log, .threads = 1,
                      .embedder = most_candidates ? &embedder : NULL};
    dirk_status status = select_states(&job, invocation->client, error);
    buffer_free(&job.result);
    spec_free(&job.spec);
    mirror_free(&mirror);
    heartbeat_free(&log);
    return status;
}

static const struct flag flags[] = {
    {{"embed", .integer = &most_candidates, .min = 1, .max = 1 << 18}, "N", "Ask for embeddings of up to N candidates"},
    {{0}},
};

const struct command select_commands[] = {
    {"select", "", "Choose a select job's states, for a worker of your own", run, flags,
     "It reads the job as a JSON line. With --embed it may print {\"embed\": [[ROLLOUT, STEP], ...]}, and then reads\n"
     "the line {\"width\": N} and N raw floats for each state. It ends with {\"log\": ...} and {\"selection\": ...}."},
    {0},
};
