#include "client/formats/import.h"

#include <sodium.h>
#include <string.h>

#include "client/formats/episodes.h"
#include "client/formats/recognise.h"

static const struct format {
    const char *name;
    dirk_status (*read_steps)(struct episodes *episodes, const char *path, dirk_error *error);
    const char *in_python;
} formats[] = {
    [KIND_OWN_EXPORT] = {"dirk export"},
    [KIND_LEROBOT] = {"LeRobot", .in_python = "lerobot"},
    [KIND_DONKEYCAR] = {"Donkeycar tub", donkeycar_read},
    [KIND_UDACITY] = {"Udacity log", udacity_read},
    [KIND_MCAP] = {"MCAP", .in_python = "mcap"},
    [KIND_HDF5] = {"HDF5", .in_python = "hdf5"},
    [KIND_IMITATION] = {"imitation", .in_python = "imitation"},
    [KIND_LOG] = {"CSV or JSON log", log_read},
};

void import_list_flags(const struct import_options *options, struct import_flag flags[IMPORT_TEXT_FLAGS])
{
    const struct import_flag all[IMPORT_TEXT_FLAGS] = {
        {"mask", options->mask},       {"channels", options->channels},
        {"action", options->action},   {"observation", options->observation},
        {"images", options->images},   {"choices", options->choices},
        {"episode", options->episode}, {"end", options->end},
        {"expert", options->expert},   {"reward", options->reward},
        {"time", options->time},       {"time-unit", options->time_unit},
    };
    memcpy(flags, all, sizeof all);
}

/* A flag is refused, never ignored. Python refuses its own. */
static dirk_status check_flags(const struct import *import, enum kind kind, dirk_error *error)
{
    enum { PYTHON_ONLY_FLAGS = 2 };
    struct import_flag flags[IMPORT_TEXT_FLAGS];
    import_list_flags(&import->options, flags);
    const char *unused = kind == KIND_OWN_EXPORT && import->options.max_gap_s > 0 ? "max-gap" : NULL;
    for (size_t i = 0; i < (kind == KIND_LOG ? PYTHON_ONLY_FLAGS : COUNT_OF(flags)); i++)
        unused = flags[i].value ? flags[i].name : unused;
    return unused ? FAIL(error, DIRK_INVALID, "--%s does not apply to a %s", unused, formats[kind].name) : DIRK_OK;
}

static dirk_status read_steps(struct import *import, const struct format *format, const char *path, json_t *paths,
                              dirk_error *error)
{
    struct episodes *episodes;
    dirk_status status = episodes_create(import, &episodes, error);
    for (size_t i = 0; status == DIRK_OK && i < json_array_size(paths); i++) {
        episodes_begin_file(episodes);
        status = format->read_steps(episodes, json_string_value(json_array_get(paths, i)), error);
    }
    if (status == DIRK_OK)
        status = episodes_deliver(episodes, path, error);
    episodes_free(episodes);
    return status;
}

dirk_status import_read(struct import *import, const char *path, dirk_error *error)
{
    json_auto_t *paths = json_array();
    enum kind kind;
    if (sodium_init() < 0 || !(import->notes = json_array()))
        return FAIL_NO_MEMORY(error);
    TRY(recognise(import, path, &kind, paths, error));
    if (kind == KIND_UDACITY && import->options.action) /* the user says what its columns are */
        kind = KIND_LOG;
    const struct format *format = &formats[kind];
    const char *first = json_string_value(json_array_get(paths, 0));
    size_t count = json_array_size(paths);
    snprintf(import->format, sizeof import->format, "%s", format->name);
    if (count > 1 && (kind == KIND_OWN_EXPORT || kind == KIND_LEROBOT))
        return FAIL(error, DIRK_INVALID, "%s holds %zu datasets; import one at a time, such as %s", path, count, first);
    if (format->in_python)
        return handover_read(import, format->in_python, count > 1 || kind == KIND_MCAP ? path : first, error);
    TRY(check_flags(import, kind, error));
    if (count > 1)
        import_note(import, "It is made of %zu recordings, from %s to %s.", count, first,
                    json_string_value(json_array_get(paths, count - 1)));
    return format->read_steps ? read_steps(import, format, path, paths, error) : own_export_read(import, first, error);
}

void import_free(struct import *import)
{
    spec_free(&import->spec);
    json_decref(import->notes);
}
