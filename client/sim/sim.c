#include "client/sim/sim.h"

#include <string.h>

#include "schema/buffer.h"

dirk_status sim_find_vector(const struct sim_observation *observation, const char *field, size_t size,
                            const float **out, dirk_error *error)
{
    for (size_t i = 0; i < observation->count; i++) {
        const dirk_value *value = &observation->values[i];
        if (strcmp(value->field, field) == 0 && value->type == DIRK_F32 && value->count == size) {
            *out = value->data;
            return DIRK_OK;
        }
    }
    return FAIL(error, DIRK_INVALID, "observation.%s: the scripted expert needs this vector, of %zu values", field,
                size);
}

dirk_status sim_label(const struct sim_kind *kind, json_t *observation, float *action, dirk_error *error)
{
    struct sim_observation vectors = {0};
    struct buffer storage[SPEC_MAX_FIELDS] = {0};
    dirk_status status = DIRK_OK;
    const char *field;
    json_t *values;
    json_object_foreach (observation, field, values) {
        size_t size = json_array_size(values);
        if (size == 0 || vectors.count == SPEC_MAX_FIELDS)
            continue;
        float *floats = buffer_extend(&storage[vectors.count], size * sizeof *floats);
        if (!floats) {
            status = FAIL_NO_MEMORY(error);
            break;
        }
        for (size_t i = 0; i < size; i++)
            floats[i] = (float)json_number_value(json_array_get(values, i));
        vectors.values[vectors.count++] = (dirk_value){field, DIRK_F32, floats, size};
    }
    if (status == DIRK_OK)
        status = kind->expert(&vectors, action, error);
    for (size_t i = 0; i < COUNT_OF(storage); i++)
        buffer_free(&storage[i]);
    return status;
}

static dirk_status score_episodes(struct sim *sim, dirk_policy *policy, struct sim_score *score, dirk_error *error)
{
    for (int episode = 0; episode < score->episodes; episode++) {
        sim->kind->reset(sim, SIM_FIRST_UNSEEN_SEED + (uint64_t)episode);
        if (policy)
            dirk_policy_reset(policy);
        struct sim_step step = {0};
        while (step.outcome == SIM_RUNNING) {
            struct sim_observation seen;
            float action[SPEC_MAX_ACTION_SIZE];
            sim->kind->observe(sim, &seen);
            TRY(policy ? dirk_policy_act(policy, seen.values, seen.count, action, error)
                       : sim->kind->expert(&seen, action, error));
            step = sim->kind->step(sim, action);
            score->mean_return += step.reward / score->episodes;
        }
        score->successes += step.outcome == SIM_SUCCESS;
    }
    return DIRK_OK;
}

dirk_status sim_evaluate(const struct sim_kind *kind, dirk_policy *policy, int episodes, struct sim_score *score,
                         dirk_error *error)
{
    *score = (struct sim_score){.episodes = episodes};
    struct sim *sim = kind->open(false);
    if (!sim)
        return FAIL_NO_MEMORY(error);
    dirk_status status = score_episodes(sim, policy, score, error);
    kind->close(sim);
    return status;
}
