#include <string.h>

#include "schema/fields.h"
#include "schema/spec_settings.h"

enum { MAX_LAYER_UNITS = 4096 };

static const char *const heads[] = {"gaussian", "mixture", "latent", "diffusion", "autoregressive", NULL};
static const char *const history_models[] = {"stack", "lstm", "transformer", NULL};

static dirk_status parse_hidden(json_t *json, struct spec_learner *learner, dirk_error *error)
{
    learner->hidden_count = json_array_size(json);
    for (size_t i = 0; i < learner->hidden_count; i++) {
        learner->hidden[i] = json_integer_value(json_array_get(json, i));
        if (learner->hidden[i] < 1 || learner->hidden[i] > MAX_LAYER_UNITS)
            return FAIL(error, DIRK_INVALID, "learner.hidden[%zu]: must be a whole number from 1 to %d", i,
                        MAX_LAYER_UNITS);
    }
    return DIRK_OK;
}

static dirk_status parse_history(json_t *json, struct spec_learner *learner, dirk_error *error)
{
    const struct field fields[] = {
        {"steps", .integer = &learner->history_steps, .min = 1, .max = 1024},
        {"model", .choice = &learner->history_model, .choices = history_models},
        {0},
    };
    TRY(fields_parse(json, "learner.history", fields, error));
    if (learner->history_steps != 1 || learner->history_model != HISTORY_STACK)
        return FAIL(error, DIRK_INVALID, "learner.history: this version trains on the present step alone");
    return DIRK_OK;
}

bool spec_is_native(const struct spec *spec)
{
    return strcmp(spec->learner.worker, SPEC_NATIVE_WORKER) == 0;
}

dirk_status spec_parse_learner(json_t *json, struct spec *spec, dirk_error *error)
{
    struct spec_learner *learner = &spec->learner;
    *learner = (struct spec_learner){
        .worker = SPEC_NATIVE_WORKER,
        .history_steps = 1,
        .members = 5,
        .batch = 32,
        .learning_rate = 3e-3,
        .weight_decay = 0.1,
        .warm_start = true,
    };
    json_auto_t *default_hidden = json_pack("[ii]", 64, 64);
    json_t *hidden = default_hidden, *history = NULL;
    const char *goal = NULL;
    const struct field fields[] = {
        {"worker", .text = &learner->worker},
        {"options", .object = &learner->options},
        {"seed", .integer = &learner->seed, .max = FIELD_MAX_INTEGER},
        {"head", .choice = &learner->head, .choices = heads},
        {"history", .object = &history},
        {"goal", .text = &goal},
        {"members", .integer = &learner->members, .min = 1, .max = 32},
        {"hidden", .array = &hidden, .min = 1, .max = SPEC_MAX_HIDDEN_LAYERS},
        {"updates", .integer = &learner->updates, .max = 1e9},
        {"batch", .integer = &learner->batch, .min = 1, .max = 8192},
        {"learning_rate", .number = &learner->learning_rate, .min = 1e-9, .max = 1000},
        {"weight_decay", .number = &learner->weight_decay, .max = 1000},
        {"warm_start", .boolean = &learner->warm_start},
        {0},
    };
    TRY(fields_parse(json, "learner", fields, error));
    TRY(fields_check_identifier(learner->worker, "learner.worker", error));
    if (spec_is_native(spec) && learner->options)
        return FAIL(error, DIRK_INVALID, "learner.options: are for a worker of your own; name its kind in learner.worker");
    TRY(parse_hidden(hidden, learner, error));
    TRY(parse_history(history, learner, error));
    if (learner->head != HEAD_GAUSSIAN)
        return FAIL(error, DIRK_INVALID, "learner.head: this version has only \"gaussian\", not \"%s\"",
                    heads[learner->head]);
    if (goal)
        return FAIL(error, DIRK_INVALID, "learner.goal: this version cannot train on goals");
    return json_object_set_new(spec->settings, "learner", fields_dump(fields)) ? FAIL_NO_MEMORY(error) : DIRK_OK;
}
