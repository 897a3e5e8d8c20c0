/* Lets test_libdirk.py call dirk.h in a process of its own, where the sanitizers work: each line of input is one call
 * as JSON, and each line of output its result and the robot's state. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dirk.h"

enum { MOST = 64 };

static dirk_robot *robot;
static json_t *call, *result;
static void *allocations[MOST];
static size_t allocation_count;

static json_t *get(const char *key)
{
    return json_object_get(call, key);
}

static const char *text(const char *key)
{
    return json_string_value(get(key));
}

static bool is(const char *name)
{
    return strcmp(text("call"), name) == 0;
}

/* Numbers may be spelled as strings, for those that JSON lacks. */
static const void *numbers(json_t *array, dirk_value_type type)
{
    if (!array)
        return NULL;
    void *data = allocations[allocation_count++] = calloc(json_array_size(array) + 1, sizeof(double));
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *item = json_array_get(array, i);
        double value = json_is_string(item) ? strtod(json_string_value(item), NULL) : json_number_value(item);
        if (type == DIRK_F64)
            ((double *)data)[i] = value;
        else if (type == DIRK_F32)
            ((float *)data)[i] = (float)value;
        else
            ((uint8_t *)data)[i] = (uint8_t)value;
    }
    return data;
}

/* From [[field, type, numbers], ...]. */
static size_t read_observation(dirk_value values[MOST])
{
    size_t count = json_array_size(get("observation"));
    for (size_t i = 0; i < count; i++) {
        json_t *entry = json_array_get(get("observation"), i), *array = json_array_get(entry, 2);
        dirk_value_type type = (dirk_value_type)json_integer_value(json_array_get(entry, 1));
        values[i] = (dirk_value){json_string_value(json_array_get(entry, 0)), type, numbers(array, type),
                                 json_array_size(array)};
    }
    return count;
}

static dirk_status record(dirk_error *error)
{
    dirk_value values[MOST];
    dirk_value_type type = (dirk_value_type)json_integer_value(get("action_type"));
    const dirk_step step = {
        .observation = values,
        .observation_count = read_observation(values),
        .action = numbers(get("action"), type),
        .action_size = json_array_size(get("action")),
        .action_type = type,
        .expert = json_is_true(get("expert")),
        .expert_action = numbers(get("expert_action"), type),
        .reward = numbers(get("reward"), DIRK_F64),
        .time_s = numbers(get("time"), DIRK_F64),
    };
    return dirk_robot_record(robot, &step, error);
}

static dirk_status act(dirk_error *error)
{
    dirk_value values[MOST];
    float action[MOST] = {0};
    size_t size = (size_t)json_integer_value(get("size"));
    dirk_status status = dirk_robot_act(robot, values, read_observation(values), action, size, error);
    json_object_set_new(result, "action", json_real(action[0]));
    return status;
}

static dirk_status finish(dirk_error *error)
{
    const char *meta[MOST] = {0};
    for (size_t i = 0; i < json_array_size(get("meta")); i++)
        meta[i] = json_string_value(json_array_get(get("meta"), i));
    const dirk_outcome outcome = {
        .result = (dirk_result)json_integer_value(get("result")),
        .id = text("id"),
        .expert_name = text("expert_name"),
        .expert_source = text("expert_source"),
        .meta = meta,
        .continues = json_is_true(get("continues")),
        .defer = json_is_true(get("defer")),
    };
    return (is("describe") ? dirk_robot_describe : dirk_robot_finish)(robot, &outcome, error);
}

static dirk_status dispatch(dirk_error *error)
{
    dirk_status status = DIRK_OK;
    if (is("open")) {
        const dirk_robot_options options = {{.retry_s = json_number_value(get("retry"))},
                                            json_number_value(get("patience")),
                                            text("spool"),
                                            (uint64_t)json_integer_value(get("spool_bytes")),
                                            (size_t)json_integer_value(get("segment_bytes")),
                                            json_number_value(get("segment_s"))};
        status = dirk_robot_open(text("task"), &options, &robot, error);
    } else if (is("close")) {
        status = dirk_robot_close(robot, error);
        robot = NULL;
    } else if (is("wait")) {
        bool arrived;
        status = dirk_robot_wait(robot, json_number_value(get("seconds")), &arrived, error);
        json_object_set_new(result, "arrived", json_boolean(arrived));
    } else if (is("discard")) {
        dirk_robot_discard(robot);
    } else if (is("sync")) {
        status = dirk_robot_sync(robot, json_number_value(get("seconds")), error);
    } else if (is("begin")) {
        status = dirk_robot_begin(robot, error);
    } else {
        status = (is("record") ? record : is("act") ? act : finish)(error);
    }
    return status;
}

static void add_state(const dirk_robot_state *state)
{
    json_object_update_new(result,
                           json_pack("{sssIss?sIsIsssb}", "spec", state->spec, "policy", (json_int_t)state->policy,
                                     "format", state->policy_format, "steps", (json_int_t)state->steps, "unsent",
                                     (json_int_t)state->unsent, "rollout", state->rollout, "offline", state->offline));
    json_object_update_new(result,
                           json_pack("{sIss?}", "set_aside", (json_int_t)state->set_aside, "trouble", state->trouble));
    json_object_set_new(result, "file", json_stringn(state->policy_file, state->policy_size)); /* if it is text */
}

int main(void)
{
    dirk_error error;
    while ((call = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL))) {
        result = json_object();
        dirk_status status = dispatch(&error);
        json_object_update_new(result, json_pack("{siss}", "status", status, "message", status ? error.message : ""));
        if (robot)
            add_state(dirk_robot_inspect(robot));
        json_dumpf(result, stdout, 0);
        putchar('\n');
        fflush(stdout);
        json_decref(call);
        json_decref(result);
        while (allocation_count)
            free(allocations[--allocation_count]);
    }
    dirk_robot_close(robot, &error);
    return 0;
}
