#include <string.h>

#include "client/cli/files.h"
#include "client/cli/terminal.h"
#include "dirk.h"
#include "schema/safetensors.h"

static void cell_outcome(struct buffer *cell, json_t *rollout)
{
    json_t *success = json_object_get(rollout, "success");
    buffer_append_text(cell, json_is_true(success) ? "success" : json_is_false(success) ? "failure" : "unknown");
    if (json_is_true(json_object_get(rollout, "judged")))
        buffer_append_text(cell, ", marked");
    if (json_is_true(json_object_get(rollout, "excluded")))
        buffer_append_text(cell, ", excluded");
    if (json_is_true(json_object_get(rollout, "withdrawn")))
        buffer_append_text(cell, ", withdrawn");
}

static const struct table_column list_columns[] = {
    {"ID", "id"},
    {"ARRIVED", "created", cell_time},
    {"ROUND", "round"},
    {"ROBOT", "robot"},
    {"POLICY", "policy"},
    {"SOURCE", "source"},
    {"STEPS", "steps"},
    {"LABELS", "labels"},
    {"RETURN", "return"},
    {"OUTCOME", "", cell_outcome},
    {0},
};

static const struct table_column rollout_columns[] = {
    {"Rollout", "id"},
    {"Arrived", "created", cell_time},
    {"Dataset", "version"},
    {"Round", "round"},
    {"Robot", "robot"},
    {"Policy", "policy"},
    {"Source", "source"},
    {"Expert", "expert_name"},
    {"Steps", "steps"},
    {"Expert steps", "expert_steps"},
    {"Labels", "labels"},
    {"Return", "return"},
    {"Outcome", "", cell_outcome},
    {"Episode", "episode"},
    {"First step", "first_step"},
    {"Meta", "meta", cell_members},
    {0},
};

static dirk_status show(struct invocation *invocation, dirk_error *error)
{
    static const struct route route = {"GET", "/tasks/$1/rollouts?id=$2", .columns = rollout_columns};
    json_auto_t *reply = NULL;
    TRY(route_call(invocation, &route, &reply, error));
    json_t *rollout = json_array_get(json_object_get(reply, "rollouts"), 0);
    if (!rollout)
        return FAIL(error, DIRK_NOT_FOUND, "the task %s has no rollout %s", invocation->arguments[0],
                    invocation->arguments[1]);
    return route_show(invocation, &route, rollout, error);
}

static dirk_status mark(struct invocation *invocation, dirk_error *error)
{
    static const char *const outcomes[] = {"success", "failure", "reported", NULL};
    static const char *const bodies[] = {"{\"success\": true}", "{\"success\": false}", "{\"success\": null}"};
    int choice = fields_find_choice(outcomes, invocation->arguments[2]);
    if (choice < 0)
        return FAIL(error, DIRK_INVALID, "OUTCOME must be success, failure or reported, not \"%s\"",
                    invocation->arguments[2]);
    const struct route route = {"PATCH", "/tasks/$1/rollouts/$2", bodies[choice], true, "Marked $2 as $3."};
    json_auto_t *reply = NULL;
    TRY(route_call(invocation, &route, &reply, error));
    return route_show(invocation, &route, reply, error);
}

static const char *given_id;

/* The file's name without its folder and extension, so that a second upload of the same file adds nothing. */
static dirk_status choose_id(const char *name, char id[static IDENTIFIER_MAX_BYTES + 2], dirk_error *error)
{
    const char *base = strrchr(name, '/') ? strrchr(name, '/') + 1 : name, *dot = strrchr(base, '.');
    if (given_id)
        snprintf(id, IDENTIFIER_MAX_BYTES + 2, "%s", given_id);
    else if (strcmp(name, "-") == 0)
        dirk_new_id(id);
    else
        snprintf(id, IDENTIFIER_MAX_BYTES + 2, "%.*s", (int)(dot ? (size_t)(dot - base) : strlen(base)), base);
    return fields_check_identifier(id, given_id ? "--id" : "choose another id with --id, since the id", error);
}

/* A safetensors file starts with a 64-bit length, whose last byte is 0, and JSON holds no such byte. */
static bool is_safetensors(const struct buffer *content)
{
    return content->size > 8 && content->data[7] == 0 && content->data[8] == '{';
}

static dirk_status upload_file(struct invocation *invocation, const char *name, json_t **reply, dirk_error *error)
{
    char id[IDENTIFIER_MAX_BYTES + 2];
    TRY(choose_id(name, id, error));
    struct buffer content = {0}, path = {0};
    dirk_status status = route_path(invocation, "/tasks/$1/rollouts/", NULL, &path, error);
    buffer_append_text(&path, id);
    if (status == DIRK_OK)
        status = buffer_check(&path, error);
    if (status == DIRK_OK)
        status = files_read(name, &content, error);
    const dirk_request request = {"PUT", (char *)path.data, content.data, content.size,
                                  is_safetensors(&content) ? SAFETENSORS_MEDIA_TYPE : NULL};
    if (status == DIRK_OK)
        status = files_upload(invocation, name, &request, reply, error);
    buffer_free(&content);
    buffer_free(&path);
    return status;
}

static dirk_status upload(struct invocation *invocation, dirk_error *error)
{
    if (given_id && invocation->argument_count > 2)
        return FAIL(error, DIRK_INVALID, "--id names one rollout, so give one FILE");
    json_auto_t *stored = json_array();
    for (char **name = invocation->arguments + 1; *name; name++) {
        json_auto_t *reply = NULL;
        if (upload_file(invocation, *name, &reply, error) != DIRK_OK)
            return error_prefix(error, "%s", *name);
        json_array_append(stored, reply);
        if (!invocation->json)
            terminal_print_line("Stored %s as %s: %lld steps.", *name, fields_text(reply, "id"),
                                (long long)fields_integer(reply, "steps"));
    }
    json_auto_t *all = json_pack("{sO}", "rollouts", stored);
    return route_show(invocation, &(struct route){0}, all, error);
}

static const struct flag list_flags[] = {
    INTEGER_FLAG("policy", "Only those of this policy"),
    INTEGER_FLAG("round", "Only those of this round"),
    {{"robot"}, "NAME", "Only those of this robot"},
    {{"outcome"}, "OUTCOME", "Only success, failure or unknown"},
    {{"source"}, "SOURCE", "Only policy, demonstration, takeover or mixed"},
    {{"excluded", .boolean = &route_scratch_boolean}, "true|false", "Only the excluded ones, or only the others"},
    PAGING_FLAGS,
    {{0}},
};
static const struct flag get_flags[] = {
    OUTPUT_FLAG,
    {{"format"}, "FORMAT", "json or safetensors (default: by the file's name, or json)"},
    INTEGER_FLAG("from", "The first step"),
    INTEGER_FLAG("to", "The step to stop before"),
    {{"frames", .boolean = &route_scratch_boolean}, "true|false", "Whether to include camera frames (default true)"},
    {{0}},
};
static const struct flag frame_flags[] = {OUTPUT_FLAG, {{0}}};
static const struct flag upload_flags[] = {
    {{"id", .text = &given_id}, "ID", "The rollout's id (default: the file's name without its extension)"},
    {{0}},
};

static const struct download get_download = {"/tasks/$1/rollouts/$2",
                                             (const char *const[]){"json", "safetensors", NULL}};
static const struct download frame_download = {"/tasks/$1/rollouts/$2/frames/$3/#4"};

const struct command rollout_commands[] = {
    {"rollouts list", "TASK", "List rollouts, newest first", .flags = list_flags,
     ROUTE("GET", "/tasks/$1/rollouts", .list = "rollouts", .columns = list_columns)},
    {"rollouts show", "TASK ID", "Describe a rollout", show},
    {"rollouts get", "TASK ID", "Download a rollout's steps", files_download, get_flags, .data = &get_download},
    {"rollouts frame", "TASK ID FIELD STEP", "Download one camera frame", files_download, frame_flags,
     .data = &frame_download},
    {"rollouts upload", "TASK FILE...", "Upload rollouts in JSON or safetensors", upload, upload_flags,
     "It stops at the first that fails. Uploading a file again adds nothing. - is standard input."},
    {"rollouts mark", "TASK ID OUTCOME", "Mark a rollout as a success or a failure", mark,
     .details = "OUTCOME is success, failure, or reported to go back to what the robot said."},
    {"rollouts exclude", "TASK ID", "Take a rollout and its labels out of the dataset",
     ROUTE("PATCH", "/tasks/$1/rollouts/$2", "{\"excluded\": true}", true, "Excluded $2.")},
    {"rollouts include", "TASK ID", "Put them back",
     ROUTE("PATCH", "/tasks/$1/rollouts/$2", "{\"excluded\": false}", true, "Included $2.")},
    {"rollouts queue", "TASK ID STEP", "Send a step to the front of the labeling queue",
     ROUTE("POST", "/tasks/$1/queue", "{\"states\": [{\"rollout\": $2, \"step\": #3}]}", true,
           "Queued step #3 of $2.")},
    {0},
};
