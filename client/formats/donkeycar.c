/* Donkeycar tubs: manifest.json with catalogs of records, or the older meta.json with a file for each record. */
#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/formats/episodes.h"
#include "client/formats/number.h"
#include "client/formats/paths.h"

#define MOST_FPS 120 /* `donkey convert_to_tub_v2` stamps records as fast as it writes them */

struct tub {
    struct episodes *episodes;
    const char *path;
    json_t *inputs, *types, *catalogs; /* owned */
    struct buffer deleted;             /* of int64_t, sorted */
    struct group {
        struct track *track;
        json_t *inputs; /* owned */
    } groups[SPEC_MAX_FIELDS];
    size_t group_count;
    bool declared, broken; /* broken: the next record does not follow on from the last */
    int64_t index;
    char session[64];
    size_t deleted_records, unusable_records;
};

bool donkeycar_recognises(const char *folder)
{
    return paths_file_mentions(folder, "manifest.json", "user/angle") ||
           paths_file_mentions(folder, "meta.json", "user/angle") || paths_has_file(folder, "catalog_0.catalog");
}

static int compare_indexes(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static dirk_status sort_indexes(struct buffer *indexes, dirk_error *error)
{
    if (indexes->size && !indexes->failed)
        qsort(indexes->data, indexes->size / sizeof(int64_t), sizeof(int64_t), compare_indexes);
    return buffer_check(indexes, error);
}

static dirk_status list_deleted(struct tub *tub, json_t *list, const char *file, dirk_error *error)
{
    bool sound = !list || json_is_array(list);
    for (size_t i = 0; i < json_array_size(list); i++) {
        sound &= json_is_integer(json_array_get(list, i));
        buffer_append(&tub->deleted, &(int64_t){json_integer_value(json_array_get(list, i))}, sizeof(int64_t));
    }
    if (!sound)
        return FAIL(error, DIRK_INVALID, "%s: the deleted records must be a list of whole numbers", file);
    return sort_indexes(&tub->deleted, error);
}

/* Its lines are the inputs, their types, two of metadata, and the catalogs. */
static dirk_status read_manifest(struct tub *tub, dirk_error *error)
{
    char path[PATH_MAX];
    struct mapped_file file;
    json_auto_t *lines = json_array();
    dirk_status status = paths_map(paths_join(tub->path, "manifest.json", path), &file, error);
    for (const uint8_t *at = file.data, *end = at + file.size; status == DIRK_OK && at < end;) {
        const uint8_t *feed = memchr(at, '\n', (size_t)(end - at)), *stop = feed ? feed + 1 : end;
        json_t *line = NULL;
        dirk_error ignored;
        if (fields_decode(at, (size_t)(stop - at), path, &line, &ignored) == DIRK_OK)
            json_array_append_new(lines, line);
        at = stop;
    }
    mapped_file_close(&file);
    TRY(status);
    json_t *last = json_array_get(lines, json_array_size(lines) - 1);
    tub->inputs = json_incref(json_array_get(lines, 0));
    tub->types = json_incref(json_array_get(lines, 1));
    tub->catalogs = json_incref(json_object_get(last, "paths"));
    if (!json_is_array(tub->inputs) || !json_is_array(tub->catalogs))
        return FAIL(error, DIRK_INVALID, "%s: must begin with a line of inputs and end with one of catalogs", path);
    return list_deleted(tub, json_object_get(last, "deleted_indexes"), path, error);
}

static dirk_status read_meta(struct tub *tub, dirk_error *error)
{
    char path[PATH_MAX];
    json_auto_t *meta = NULL, *excluded = NULL;
    TRY(paths_read_json(paths_join(tub->path, "meta.json", path), &meta, error));
    tub->inputs = json_incref(json_object_get(meta, "inputs"));
    tub->types = json_incref(json_object_get(meta, "types"));
    if (paths_has_file(tub->path, "exclude.json"))
        TRY(paths_read_json(paths_join(tub->path, "exclude.json", path), &excluded, error));
    return list_deleted(tub, excluded, path, error);
}

static bool is_among(const char *text, const char *const *choices)
{
    return fields_find_choice(choices, text) >= 0;
}

/* Numbers that share a prefix, such as imu/acl_x and imu/acl_y, make one field. The policy does not see them, as
 * Donkeycar's own does not. */
static dirk_status declare_group(struct tub *tub, const struct sheet *sheet, const char *name, json_t *inputs,
                                 dirk_error *error)
{
    json_t *names = json_array();
    size_t size = 0;
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *input = json_string_value(json_array_get(inputs, i));
        size_t count = sheet_count_numbers(sheet, sheet_find(sheet, input));
        size += count ? count : 1;
        json_array_append_new(names, json_string(strchr(input, '/') ? strchr(input, '/') + 1 : input));
    }
    json_t *settings = json_pack("{sbsb}", "policy", false, "optional", true);
    if (size == json_array_size(names))
        json_object_set(settings, "names", names);
    json_decref(names);
    struct group *group = &tub->groups[tub->group_count];
    TRY(episodes_track(tub->episodes, name, size, settings, &group->track, error));
    group->inputs = json_incref(inputs);
    tub->group_count++;
    return DIRK_OK;
}

static dirk_status declare_inputs(struct tub *tub, const struct sheet *sheet, dirk_error *error)
{
    static const char *const numbers[] = {"float", "int", "boolean", NULL};
    static const char *const lists[] = {"vector", "list", "nparray", NULL};
    static const char *const others[] = {"user", "pilot", "angle", "throttle", "timestamp", "milliseconds", NULL};
    json_auto_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(tub->inputs) && tub->group_count < SPEC_MAX_FIELDS; i++) {
        json_t *input = json_array_get(tub->inputs, i);
        const char *name = json_string_value(input), *type = json_string_value(json_array_get(tub->types, i));
        if (!name || !type)
            continue;
        char prefix[IDENTIFIER_MAX_BYTES + 1];
        snprintf(prefix, sizeof prefix, "%.*s", (int)strcspn(name, is_among(type, lists) ? "" : "/"), name);
        if (strncmp(type, "image", 5) == 0 && !tub->episodes->import->options.no_images) {
            struct group *group = &tub->groups[tub->group_count];
            TRY(episodes_track(tub->episodes, name, 0, NULL, &group->track, error));
            group->inputs = json_pack("[O]", input);
            tub->group_count++;
        } else if (!is_among(prefix, others) && (is_among(type, numbers) || is_among(type, lists))) {
            if (!json_object_get(groups, prefix))
                json_object_set_new(groups, prefix, json_array());
            json_array_append(json_object_get(groups, prefix), input);
        }
    }
    const char *name;
    json_t *inputs;
    json_object_foreach (groups, name, inputs)
        if (tub->group_count < SPEC_MAX_FIELDS)
            TRY(declare_group(tub, sheet, name, inputs, error));
    return DIRK_OK;
}

/* A sensor that has not answered yet, or gave NaN, leaves its field without this step. */
static dirk_status add_group(struct tub *tub, const struct group *group, struct sheet *sheet, dirk_error *error)
{
    double values[SPEC_MAX_VECTOR_SIZE];
    size_t size = 0;
    for (size_t i = 0; i < json_array_size(group->inputs); i++) {
        size_t column = sheet_find(sheet, json_string_value(json_array_get(group->inputs, i)));
        if (group->track->image)
            return episodes_add_image(tub->episodes, group->track, sheet, column, error);
        size_t count = sheet_count_numbers(sheet, column);
        dirk_error ignored;
        if (size + count > group->track->size || sheet_numbers(sheet, column, count, values + size, &ignored))
            return DIRK_OK;
        size += count;
    }
    return size == group->track->size ? episodes_add_vector(group->track, values, error) : DIRK_OK;
}

static const char *cell(const struct sheet *sheet, const char *name)
{
    return sheet_cell(sheet, sheet_find(sheet, name));
}

static double read_clock_ms(const struct sheet *sheet)
{
    double value;
    if (number_scan(cell(sheet, "milliseconds"), '.', &value))
        return value;
    if (number_read_clock(cell(sheet, "timestamp"), &value))
        return 1000 * value;
    return number_scan(cell(sheet, "_timestamp_ms"), '.', &value) ? value : NAN;
}

/* In the mode local_angle the pilot steers, and in local it has the throttle too. */
static dirk_status read_action(struct sheet *sheet, const char *mode, double action[2], bool *found, dirk_error *error)
{
    static const char *const keys[2][2] = {{"user/angle", "pilot/angle"}, {"user/throttle", "pilot/throttle"}};
    *found = true;
    for (size_t i = 0; i < 2 && *found; i++) {
        bool piloted = strcasecmp(mode, "user") != 0 && (i == 0 || strcasecmp(mode, "local_angle") != 0);
        size_t column = sheet_find(sheet, keys[i][piloted && *cell(sheet, keys[i][1])]);
        *found = *sheet_cell(sheet, column) != 0;
        if (*found)
            TRY(sheet_numbers(sheet, column, 1, &action[i], error));
    }
    return DIRK_OK;
}

static dirk_status add_record(struct tub *tub, struct sheet *sheet, int64_t index, dirk_error *error)
{
    bool follows = !tub->broken && index == tub->index + 1, found = false;
    tub->index = index;
    tub->broken = true;
    if (tub->deleted.size &&
        bsearch(&index, tub->deleted.data, tub->deleted.size / sizeof index, sizeof index, compare_indexes)) {
        tub->deleted_records++;
        return DIRK_OK;
    }
    const char *mode = *cell(sheet, "user/mode") ? cell(sheet, "user/mode") : "user";
    double action[2], clock = read_clock_ms(sheet);
    TRY(read_action(sheet, mode, action, &found, error));
    tub->unusable_records += !found;
    if (!found)
        return DIRK_OK;
    if (!tub->declared && declare_inputs(tub, sheet, error) != DIRK_OK)
        return error_prefix(error, "%s", tub->path);
    tub->declared = true;
    tub->broken = false;
    const char *session = cell(sheet, "_session_id");
    if (!follows || strncmp(session, tub->session, sizeof tub->session - 1) != 0 ||
        episodes_interrupted(tub->episodes, clock, EPISODES_MAX_GAP_S)) {
        char name[128];
        snprintf(tub->session, sizeof tub->session, "%s", session);
        snprintf(name, sizeof name, "%s.%ld", *session ? tub->session : "tub", (long)index);
        TRY(episodes_begin(tub->episodes, name, error));
    }
    TRY(episodes_make_room(tub->episodes, error));
    for (size_t i = 0; i < tub->group_count; i++)
        TRY(add_group(tub, &tub->groups[i], sheet, error));
    return episodes_add_step(tub->episodes, &(struct step){action, strcasecmp(mode, "user") == 0, clock, NAN}, error);
}

/* A car that loses power leaves an empty file or a cut line, which Donkeycar passes over too. `index` is the record's
 * number if it has a file of its own, and otherwise -1. */
static dirk_status read_records(struct tub *tub, const char *name, int64_t index, dirk_error *error)
{
    char path[PATH_MAX];
    struct sheet sheet;
    struct mapped_file file;
    dirk_status status = paths_map(paths_join(tub->path, name, path), &file, error);
    mapped_file_close(&file);
    TRY(status);
    bool readable = sheet_open(&sheet, path, error) == DIRK_OK && sheet.json;
    if (!readable && index < 0 && sheet.file.size && *sheet.file.data)
        status = FAIL(error, DIRK_INVALID, "%s: is not a catalog of JSON records", path);
    tub->unusable_records += !readable && index >= 0;
    for (bool found = readable; found && status == DIRK_OK;) {
        status = sheet_next(&sheet, &found, error);
        double own;
        if (status == DIRK_INVALID) {
            import_note(tub->episodes->import, "%s", error->message);
            tub->unusable_records++;
            tub->index++;
            tub->broken = true;
            found = index < 0;
            status = DIRK_OK;
        } else if (found && index >= 0) {
            status = add_record(tub, &sheet, index, error);
        } else if (found) {
            bool numbered = number_scan(cell(&sheet, "_index"), '.', &own) && fabs(own) < FIELD_MAX_INTEGER;
            status = add_record(tub, &sheet, numbered ? (int64_t)own : tub->index + 1, error);
        }
    }
    sheet_close(&sheet);
    return status;
}

static dirk_status read_catalogs(struct tub *tub, dirk_error *error)
{
    TRY(read_manifest(tub, error));
    for (size_t i = 0; i < json_array_size(tub->catalogs); i++) {
        const char *name = json_string_value(json_array_get(tub->catalogs, i));
        TRY(read_records(tub, name ? paths_base(name) : "", -1, error));
    }
    return DIRK_OK;
}

static dirk_status read_record_files(struct tub *tub, dirk_error *error)
{
    TRY(read_meta(tub, error));
    DIR *listing = opendir(tub->path);
    if (!listing)
        return FAIL(error, DIRK_IO, "cannot open %s: %m", tub->path);
    struct buffer records = {0}; /* of a number and its digits, which may have zeros in front */
    for (struct dirent *file; (file = readdir(listing));) {
        const char *number = file->d_name + strlen("record_");
        size_t digits = strncmp(file->d_name, "record_", strlen("record_")) == 0 ? strspn(number, "0123456789") : 0;
        if (digits > 0 && digits < 16 && strcmp(number + digits, ".json") == 0)
            buffer_append(&records, &(int64_t){16 * strtoll(number, NULL, 10) + (int64_t)digits}, sizeof(int64_t));
    }
    closedir(listing);
    dirk_status status = sort_indexes(&records, error);
    for (size_t i = 0; status == DIRK_OK && i < records.size / sizeof(int64_t); i++) {
        int64_t record = ((const int64_t *)records.data)[i];
        char name[64];
        snprintf(name, sizeof name, "record_%0*ld.json", (int)(record % 16), (long)(record / 16));
        status = read_records(tub, name, record / 16, error);
    }
    buffer_free(&records);
    return status;
}

dirk_status donkeycar_read(struct episodes *episodes, const char *path, dirk_error *error)
{
    TRY(episodes_set_action(episodes,
                            json_pack("{sssi s[ss] s[ii] s[ii]}", "type", "continuous", "size", 2, "names", "angle",
                                      "throttle", "low", -1, -1, "high", 1, 1),
                            error));
    json_object_set_new(episodes->more, "labeling", json_pack("{ss}", "control", "steering"));
    episodes->tick_s = 1e-3;
    episodes->most_fps = MOST_FPS;
    snprintf(episodes->folder, sizeof episodes->folder, "%s", path);
    struct tub tub = {episodes, path, .broken = true, .index = -1};
    bool old = !paths_has_file(path, "manifest.json") && paths_has_file(path, "meta.json");
    dirk_status status = old ? read_record_files(&tub, error) : read_catalogs(&tub, error);
    if (tub.deleted_records)
        import_note(episodes->import, "%s: %zu deleted records are left out.", path, tub.deleted_records);
    if (tub.unusable_records)
        import_note(episodes->import, "%s: %zu records are left out, being damaged or without angle and throttle.",
                    path, tub.unusable_records);
    for (size_t i = 0; i < tub.group_count; i++)
        json_decref(tub.groups[i].inputs);
    json_decref(tub.inputs);
    json_decref(tub.types);
    json_decref(tub.catalogs);
    buffer_free(&tub.deleted);
    return status;
}
