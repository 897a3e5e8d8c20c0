#include "client/formats/export.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/route.h"
#include "client/cli/terminal.h"

static struct export export = {.options = DIRK_DATASET_OPTIONS_INIT};
static int format = -1;
static bool no_images;

static void show_progress(void *context, int64_t fetched_steps, int64_t wanted_steps)
{
    (void)context;
    terminal_progress("Fetching: %" PRId64 " of %" PRId64 " steps", fetched_steps, wanted_steps);
    if (fetched_steps == wanted_steps)
        terminal_end_progress();
}

static dirk_status report(const struct invocation *invocation, const char *notes, dirk_error *error)
{
    static const struct table_column columns[] = {
        {"Output", "output"}, {"Format", "format"}, {"Version", "version"},   {"Rollouts", "rollouts"},
        {"Rows", "rows"},     {"Notes", "notes"},   {"Redacted", "redacted"}, {0},
    };
    json_t *manifest = export.manifest, *redacted = json_object_get(manifest, "redacted");
    size_t length = strlen(notes);
    while (length && notes[length - 1] == '\n')
        length--;
    json_auto_t *facts = json_pack(
        "{so* ss sO sI sO so* sO*}", "output", json_string(export.output), "format", export_formats[export.format],
        "version", json_object_get(manifest, "version"), "rollouts",
        (json_int_t)json_array_size(json_object_get(manifest, "rollouts")), "rows", json_object_get(manifest, "rows"),
        "notes", length ? json_stringn(notes, length) : NULL, "redacted", json_is_true(redacted) ? redacted : NULL);
    return facts ? route_show(invocation, &(struct route){.columns = columns}, facts, error) : FAIL_NO_MEMORY(error);
}

static dirk_status choose_format(dirk_error *error)
{
    const char *dot = strrchr(export.output, '.'), *suffix = dot ? dot + 1 : "";
    int named = fields_find_choice(export_formats, suffix);
    if (strcmp(export.output, "-") == 0 || (named >= 0 && named < EXPORT_LEROBOT))
        return FAIL(error, DIRK_INVALID,
                    "an export is a folder: `dirk export %s FOLDER --format %s`. For the rows alone, as one file or "
                    "in a pipe, there is `dirk datasets get`",
                    export.task, named < 0 ? "csv" : suffix);
    bool hdf5 = strcmp(suffix, "hdf5") == 0 || strcmp(suffix, "h5") == 0;
    export.format = format >= 0 ? (enum export_format)format : hdf5 ? EXPORT_ROBOMIMIC : EXPORT_SAFETENSORS;
    return DIRK_OK;
}

static dirk_status run(struct invocation *invocation, dirk_error *error)
{
    export.task = invocation->arguments[0];
    export.output = invocation->arguments[1];
    export.options.frames = !no_images;
    export.options.progress = show_progress;
    TRY(choose_format(error));
    command_catch_stop_signals();
    invocation->connection.cancelled = command_stopping;
    TRY(route_connect(invocation, error));
    export.client = invocation->client;
    char *notes = NULL;
    size_t size;
    if (!(export.notes = open_memstream(&notes, &size)))
        return FAIL_NO_MEMORY(error);
    dirk_status status = export_write(&export, error);
    fclose(export.notes);
    if (status == DIRK_OK)
        status = report(invocation, notes ? notes : "", error);
    free(notes);
    json_decref(export.manifest);
    return status;
}

static const struct flag flags[] = {
    {{"format", .choice = &format, .choices = export_formats},
     "FORMAT",
     "safetensors (the default), csv, jsonl, lerobot, robomimic or minari"},
    {{"version", .integer = &export.options.version, .max = FIELD_MAX_INTEGER},
     "N",
     "The dataset version (default: the newest)"},
    {{"no-images", .boolean = &no_images}, NULL, "Leave out the images"},
    {{"force", .boolean = &export.replace}, NULL, "Replace an earlier export at OUTPUT"},
    {{0}},
};

const struct command export_commands[] = {
    {"export", "TASK OUTPUT", "Write a dataset version, with its images", run, flags,
     "OUTPUT is a folder, or for robomimic a file. The last three formats need dirk's Python package."},
    {0},
};
