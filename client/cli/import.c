#include <inttypes.h>
#include <string.h>

#include "client/cli/route.h"
#include "client/cli/terminal.h"
#include "client/formats/upload.h"
#include "schema/values.h"

static struct import import;
static struct uploader uploader;
static bool dry_run;
static double action_sums[SPEC_MAX_ACTION_SIZE];

static dirk_status check_stopping(dirk_error *error)
{
    return command_stopping(NULL) ? FAIL(error, DIRK_CANCELLED, "interrupted") : DIRK_OK;
}

static dirk_status show_checking(struct import *reading, dirk_error *error)
{
    terminal_progress("Checking: %" PRId64 " steps", reading->expected_steps);
    return check_stopping(error);
}

static void add_actions(const struct rollout *rollout)
{
    size_t size = (size_t)import.spec.action.size;
    for (size_t i = 0; i < rollout->steps * size; i++)
        action_sums[i % size] += tensor_get(rollout->action, i);
}

static dirk_status take_rollout(struct import *reading, struct parcel *parcel, dirk_error *error)
{
    int64_t done = reading->steps - (int64_t)parcel->rollout.steps;
    if (reading->expected_steps)
        terminal_progress("%s: %" PRId64 " of %" PRId64 " steps", dry_run ? "Reading" : "Importing", done,
                          reading->expected_steps);
    else
        terminal_progress("%s: %" PRId64 " steps", dry_run ? "Reading" : "Importing", done);
    TRY(check_stopping(error));
    if (dry_run) {
        add_actions(&parcel->rollout);
        return DIRK_OK;
    }
    TRY(uploader_start(&uploader, reading, error));
    return uploader_send(&uploader, parcel, error);
}

static void spell_names(struct buffer *line, json_t *names)
{
    enum { MOST_NAMES = 16 };
    for (size_t i = 0; i < json_array_size(names) && i <= MOST_NAMES; i++)
        buffer_printf(line, "%s%s", i ? ", " : ": ",
                      i < MOST_NAMES ? json_string_value(json_array_get(names, i)) : "...");
}

static void print_line(const char *title, struct buffer *line)
{
    terminal_print_line("%-12s %s", title, line->data ? (const char *)line->data : "");
    buffer_free(line);
}

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_summary(void)
{
    const struct spec *spec = &import.spec;
    struct buffer line = {0};
    terminal_print_line("%-12s %s", "Format", import.format);
    buffer_printf(&line, "%" PRId64 " episode%s, %" PRId64 " step%s at %g a second, %" PRId64 " label%s",
                  import.episodes, plural(import.episodes), import.steps, plural(import.steps), spec->fps, import.rows,
                  plural(import.rows));
    print_line("Content", &line);
    for (const struct spec_field *field = spec->fields; field < spec->fields + spec->field_count; field++) {
        if (field->type == FIELD_IMAGE)
            buffer_printf(&line, "%s, %" PRId64 "x%" PRId64 " images", field->name, field->width, field->height);
        else
            buffer_printf(&line, "%s, %" PRId64 " value%s", field->name, field->size, plural(field->size));
        buffer_printf(&line, "%s%s", field->optional ? ", optional" : "", field->policy ? "" : ", for experts only");
        spell_names(&line, field->names);
        print_line(field == spec->fields ? "Observation" : "", &line);
    }
    int64_t size = spec->action.discrete ? spec->action.choices : spec->action.size;
    buffer_printf(&line, "%" PRId64 " %s%s", size, spec->action.discrete ? "choice" : "value", plural(size));
    spell_names(&line, spec->action.names);
    print_line("Action", &line);
    for (size_t i = 0; i < json_array_size(import.notes); i++)
        terminal_print_line("%-12s %s", i ? "" : "Notes", json_string_value(json_array_get(import.notes, i)));
    if (dry_run)
        terminal_print_line("This was a dry run: nothing was uploaded.");
    else
        terminal_print_line("Added %" PRId64 " of %" PRId64 " rollout%s to the %stask %s%s", uploader.added,
                            import.rollouts, plural(import.rollouts), uploader.created ? "new " : "", uploader.task,
                            uploader.added < import.rollouts ? ", which had the rest." : ".");
}

static dirk_status print_json(dirk_error *error)
{
    json_auto_t *summary =
        json_pack("{so* sO sI sI sI sI sO}", "format", json_string(import.format), "spec", import.spec.json, "episodes",
                  (json_int_t)import.episodes, "rollouts", (json_int_t)import.rollouts, "steps",
                  (json_int_t)import.steps, "labels", (json_int_t)import.rows, "notes", import.notes);
    json_t *more = dry_run
                       ? json_pack("{so}", "action_sums", values_to_json(action_sums, (size_t)import.spec.action.size))
                       : json_pack("{sssbsI}", "task", uploader.task, "created", uploader.created, "added",
                                   (json_int_t)uploader.added);
    if (json_object_update_new(summary, more) != 0)
        return FAIL_NO_MEMORY(error);
    terminal_print_json(summary, true);
    return DIRK_OK;
}

static dirk_status read_and_report(const struct invocation *invocation, dirk_error *error)
{
    dirk_status status = import_read(&import, invocation->arguments[0], error);
    if (uploader_wait(&uploader, error) != DIRK_OK)
        status = error->status;
    terminal_end_progress();
    if (status != DIRK_OK && command_stopping(NULL))
        error_set(error, DIRK_CANCELLED, "interrupted");
    if (status != DIRK_OK && uploader.added)
        fprintf(stderr, "dirk: %" PRId64 " rollout%s went up; the same command goes on from there\n", uploader.added,
                plural(uploader.added));
    TRY(status);
    if (!dry_run)
        TRY(uploader_start(&uploader, &import, error)); /* an export may have no rollouts */
    if (invocation->json)
        return print_json(error);
    print_summary();
    return DIRK_OK;
}

static dirk_status run(struct invocation *invocation, dirk_error *error)
{
    if (!uploader.task && !dry_run)
        return FAIL(error, DIRK_INVALID, "give --task NAME, or --dry-run");
    if (uploader.task)
        TRY(fields_check_identifier(uploader.task, "--task", error));
    command_catch_stop_signals();
    invocation->connection.cancelled = command_stopping;
    if (!dry_run)
        TRY(route_connect(invocation, error));
    uploader.client = invocation->client;
    import.visit = take_rollout;
    import.checking = show_checking;
    dirk_status status = read_and_report(invocation, error);
    import_free(&import);
    return status;
}

#define TEXT_FLAG(name, member, value, help) {{name, .text = &import.options.member, .min = 1, .max = 1e6}, value, help}

static const struct flag flags[] = {
    {{"task", .text = &uploader.task}, "NAME", "The task, which is created if it is new"},
    {{"dry-run", .boolean = &dry_run}, NULL, "Read and check everything, show what was understood, and upload nothing"},
    {{"no-images", .boolean = &import.options.no_images}, NULL, "Leave out the images"},
    {{"expert-name", .text = &uploader.expert_name, .min = 1, .max = NAME_MAX_BYTES},
     "NAME",
     "Who drove, unless the recording says (default: the token's name)"},
    {{"fps", .number = &import.options.fps, .min = 0.001, .max = 100000}, "N", "Steps a second (default: as recorded)"},
    {{"max-gap", .number = &import.options.max_gap_s, .min = 1e-6, .max = 1e9},
     "SECONDS",
     "A longer pause starts a new episode"},
    TEXT_FLAG("action", action, "A,B", "The action's columns, keys or topics"),
    TEXT_FLAG("observation", observation, "A,B,NAME=C,D", "The observation's; NAME= starts another field"),
    TEXT_FLAG("images", images, "A,NAME=B", "Columns that name image files"),
    TEXT_FLAG("choices", choices, "A,B", "The values of a discrete action"),
    TEXT_FLAG("episode", episode, "COLUMN", "Changes with each episode"),
    TEXT_FLAG("end", end, "COLUMN", "True on an episode's last step"),
    TEXT_FLAG("expert", expert, "COLUMN", "True where an expert drove (default: every step is a demonstration)"),
    TEXT_FLAG("reward", reward, "COLUMN", "Each step's reward"),
    TEXT_FLAG("time", time, "COLUMN", "Each step's time"),
    TEXT_FLAG("time-unit", time_unit, "UNIT", "s, ms, us or ns"),
    TEXT_FLAG("mask", mask, "NAME", "robomimic: only the episodes of this mask"),
    TEXT_FLAG("channels", channels, "ORDER", "HDF5: rgb or bgr"),
    {{0}},
};

const struct command import_commands[] = {
    {"import", "PATH", "Import a recording", run, flags,
     "PATH is a file or a folder: an export of dirk's, a Udacity log, a Donkeycar tub, or a CSV or JSON Lines log.\n"
     "With dirk's Python package, also LeRobot, robomimic, ALOHA, D4RL, Minari, imitation and ROS 2 MCAP.\n"
     "A second run adds only what is missing."},
    {0},
};
