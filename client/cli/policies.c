#include <string.h>

#include "client/cli/files.h"
#include "client/cli/terminal.h"

static void append_estimate(struct buffer *cell, json_t *estimate, cell_format *format)
{
    format(cell, json_object_get(estimate, "mean"));
    if (!json_is_number(json_object_get(estimate, "low")))
        return;
    buffer_append_text(cell, " (");
    format(cell, json_object_get(estimate, "low"));
    buffer_append_text(cell, " to ");
    format(cell, json_object_get(estimate, "high"));
    buffer_append_text(cell, ")");
}

static void cell_success(struct buffer *cell, json_t *estimate)
{
    append_estimate(cell, estimate, cell_percent);
}

static void cell_return(struct buffer *cell, json_t *estimate)
{
    append_estimate(cell, estimate, cell_plain);
}

static void cell_state(struct buffer *cell, json_t *policy)
{
    cell_plain(cell, json_object_get(policy, "state"));
    if (json_is_true(json_object_get(policy, "regression")))
        buffer_append_text(cell, ", REGRESSION");
}

static const struct table_column columns[] = {
    {"VERSION", "version"},
    {"STATE", "", cell_state},
    {"FORMAT", "format"},
    {"LABELS", "labels"},
    {"EXPERT TIME", "expert_seconds", cell_duration},
    {"EPISODES", "episodes"},
    {"SUCCESS", "success", cell_success},
    {"RETURN", "return", cell_return},
    {"DISAGREEMENT", "disagreement"},
    {0},
};

static dirk_status print_trend(const struct invocation *invocation, json_t *reply, dirk_error *error)
{
    static const struct table_column trend[] = {{"Trend", "trend.verdict"}, {"Reason", "trend.reason"}, {0}};
    (void)invocation;
    if (json_array_size(json_object_get(reply, "policies")) == 0)
        return DIRK_OK;
    printf("\nThe ranges are 95%% intervals.\n");
    return table_print_one(reply, trend, error);
}

static const struct route list_route = {"GET", "/tasks/$1/policies", .list = "policies", .columns = columns,
                                        .print = print_trend};

static dirk_status get(struct invocation *invocation, dirk_error *error)
{
    return files_download_from(
        invocation, invocation->arguments[1] ? "/tasks/$1/policies/#2" : "/tasks/$1/policies/current", error);
}

static dirk_status push(struct invocation *invocation, dirk_error *error)
{
    struct buffer content = {0}, path = {0};
    json_auto_t *reply = NULL;
    dirk_status status = route_path(invocation, "/tasks/$1/policies", invocation->flags, &path, error);
    if (status == DIRK_OK)
        status = files_read(invocation->arguments[1], &content, error);
    const dirk_request request = {"POST", (char *)path.data, content.data, content.size, "application/octet-stream"};
    if (status == DIRK_OK)
        status = files_upload(invocation, invocation->arguments[1], &request, &reply, error);
    buffer_free(&content);
    buffer_free(&path);
    TRY(status);
    if (!invocation->json)
        printf("Published policy %lld.\n", (long long)api_integer(reply, "version"));
    return route_show(invocation, &(struct route){0}, reply, error);
}

/* A member of the policy that is in `state`, or 0. */
static int64_t find(json_t *reply, const char *state, const char *key)
{
    size_t index;
    json_t *policy;
    json_array_foreach (json_object_get(reply, "policies"), index, policy)
        if (api_text(policy, "state") && strcmp(api_text(policy, "state"), state) == 0)
            return api_integer(policy, key);
    return 0;
}

/* How promote and rollback choose a version when they are given none. */
struct default_version {
    const char *state, *key, *lacking;
};

static dirk_status make_current(struct invocation *invocation, dirk_error *error)
{
    const struct default_version *choice = invocation->command->data;
    struct route route = {"PUT", "/tasks/$1/policies/current", "{\"version\": #2}"};
    char body[48];
    if (!invocation->arguments[1]) {
        json_auto_t *policies = NULL;
        TRY(route_call(invocation, &list_route, &policies, error));
        int64_t version = find(policies, choice->state, choice->key);
        if (!version)
            return FAIL(error, DIRK_CONFLICT, "%s has no %s, so name a VERSION", invocation->arguments[0],
                        choice->lacking);
        snprintf(body, sizeof body, "{\"version\": %lld}", (long long)version);
        route.body = body;
    }
    json_auto_t *status = NULL;
    TRY(route_call(invocation, &route, &status, error));
    if (!invocation->json)
        printf("Policy %lld is current.\n", (long long)api_integer(status, "policy"));
    return route_show(invocation, &route, status, error);
}

static const struct download file = {.facts = {{"version", "Dirk-Policy"}, {"format", "Dirk-Policy-Format"}}};
static const struct default_version candidate = {"candidate", "version", "candidate"};
static const struct default_version parent = {"current", "parent", "policy that the current one came from"};
static const struct flag get_flags[] = {OUTPUT_FLAG, {{0}}};
static const struct flag push_flags[] = {
    {{"format", .required = true}, "TAG", "Required: what robots know the format by, such as onnx; ours is dirk"},
    {{0}},
};

const struct command policy_commands[] = {
    {"policies list", "TASK", "List the policies, their results and the trend", route_run, .data = &list_route},
    {"policies get", "TASK [VERSION]", "Download a policy, by default the current one", get, get_flags, .data = &file},
    {"policies push", "TASK FILE", "Publish a policy that was trained elsewhere", push, push_flags},
    {"policies promote", "TASK [VERSION]", "Make the candidate the current policy", make_current,
     .details = "Any other VERSION is a rollback.", .data = &candidate},
    {"policies reject", "TASK", "Turn the candidate down",
     ROUTE("DELETE", "/tasks/$1/policies/candidate", .done = "Rejected the candidate of $1.")},
    {"policies rollback", "TASK [VERSION]", "Go back, by default to the current policy's parent", make_current,
     .details = "It cancels the job under way, drops the round's queue and any candidate, and reopens collecting.",
     .data = &parent},
    {"policies pin", "TASK ROBOT VERSION", "Keep a robot on one policy",
     ROUTE("POST", "/tasks/$1/pins", "{\"robot\": $2, \"policy\": #3}", true, "Pinned $2 to policy #3.")},
    {"policies unpin", "TASK ROBOT", "Let it follow the current policy again",
     ROUTE("POST", "/tasks/$1/pins", "{\"robot\": $2, \"policy\": null}", true, "Unpinned $2.")},
    {0},
};
