/* A model with the memory that it needs to act. */
#include "client/policy/dirk_policy.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "client/policy/inputs.h"
#include "client/policy/model.h"

struct dirk_policy {
    struct model model;
    char *info;
    float *inputs, *scratch;
    struct pass *passes;     /* one for each member */
    const float **summaries; /* likewise */
    float low[SPEC_MAX_ACTION_SIZE], high[SPEC_MAX_ACTION_SIZE];
};

/* The nearest float that is not above `bound`: 0.1F is above 0.1. */
static float round_down(double bound)
{
    float rounded = (float)fmax(fmin(bound, FLT_MAX), -FLT_MAX);
    return rounded > bound ? nextafterf(rounded, -FLT_MAX) : rounded;
}

static dirk_status load(dirk_policy *policy, const void *data, size_t size, dirk_error *error)
{
    struct model *model = &policy->model;
    json_auto_t *info = NULL;
    TRY(model_decode(data, size, model, &info, error));
    size_t scratch_size = model->network.layout.scratch_per_row;
    policy->info = json_dumps(info, JSON_COMPACT);
    policy->inputs = calloc(model->inputs.size, sizeof *policy->inputs);
    policy->scratch = calloc(model->members * scratch_size, sizeof *policy->scratch);
    policy->passes = calloc(model->members, sizeof *policy->passes);
    policy->summaries = calloc(model->members, sizeof *policy->summaries);
    if (!policy->info || !policy->inputs || !policy->scratch || !policy->passes || !policy->summaries)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < model->members; i++)
        policy->passes[i] = (struct pass){1, model_member(model, i), policy->scratch + i * scratch_size};
    for (size_t i = 0; i < model->actions.size; i++) {
        policy->low[i] = 0 - round_down(-model->spec.action.low[i]);
        policy->high[i] = round_down(model->spec.action.high[i]);
    }
    return DIRK_OK;
}

dirk_status dirk_policy_load(const void *data, size_t size, dirk_policy **out, dirk_error *error)
{
    dirk_policy *policy = calloc(1, sizeof *policy);
    dirk_status status = policy ? load(policy, data, size, error) : FAIL_NO_MEMORY(error);
    if (status != DIRK_OK)
        dirk_policy_free(policy);
    *out = status == DIRK_OK ? policy : NULL;
    return status;
}

dirk_status dirk_policy_load_file(const char *path, dirk_policy **out, dirk_error *error)
{
    *out = NULL;
    struct buffer file = {0};
    dirk_status status = buffer_read_file(&file, path, error);
    if (status == DIRK_OK && (status = dirk_policy_load(file.data, file.size, out, error)) != DIRK_OK)
        error_prefix(error, "%s", path);
    buffer_free(&file);
    return status;
}

void dirk_policy_free(dirk_policy *policy)
{
    if (!policy)
        return;
    model_free(&policy->model);
    free(policy->info);
    free(policy->inputs);
    free(policy->scratch);
    free(policy->passes);
    free(policy->summaries);
    free(policy);
}

const char *dirk_policy_info(const dirk_policy *policy)
{
    return policy->info;
}

size_t dirk_policy_action_size(const dirk_policy *policy)
{
    return (size_t)policy->model.spec.action.size;
}

void dirk_policy_reset(dirk_policy *policy)
{
    (void)policy; /* the present step is all that a policy sees, so it has nothing to forget */
}

static dirk_status read_field(const struct spec_field *field, const dirk_value *observation, size_t count,
                              float *inputs, dirk_error *error)
{
    size_t size = inputs_of_field(field), index = 0;
    while (index < count && !(observation[index].field && strcmp(observation[index].field, field->name) == 0))
        index++;
    if (index == count) {
        inputs_mark_absent(inputs, size);
        return field->optional ? DIRK_OK : FAIL(error, DIRK_INVALID, "observation.%s: is required", field->name);
    }
    const dirk_value *value = &observation[index];
    if (value->type != DIRK_F32 && value->type != DIRK_F64)
        return FAIL(error, DIRK_INVALID, "observation.%s: must be a vector, not an image", field->name);
    if (value->count != size || !value->data)
        return FAIL(error, DIRK_INVALID, "observation.%s: has %zu values, but the policy takes %zu", field->name,
                    value->data ? value->count : 0, size);
    for (size_t i = 0; i < size; i++) {
        double number = value->type == DIRK_F32 ? ((const float *)value->data)[i] : ((const double *)value->data)[i];
        if (!(fabs(number) <= FLT_MAX))
            return FAIL(error, DIRK_INVALID, "observation.%s: value %zu is %g, but must be finite and in F32's range",
                        field->name, i, number);
        inputs[i] = (float)number;
    }
    return DIRK_OK;
}

dirk_status dirk_policy_act(dirk_policy *policy, const dirk_value *observation, size_t count, float *action,
                            dirk_error *error)
{
    const struct model *model = &policy->model;
    const struct network *network = &model->network;
    float *inputs = policy->inputs;
    for (size_t i = 0; i < model->spec.field_count; i++) {
        const struct spec_field *field = &model->spec.fields[i];
        if (inputs_of_field(field))
            TRY(read_field(field, observation, count, inputs, error));
        inputs += inputs_of_field(field);
    }
    normaliser_apply(&model->inputs, policy->inputs, 1);

    for (size_t i = 0; i < model->members; i++)
        policy->summaries[i] = network_summarise(network, &policy->passes[i], &(struct batch){policy->inputs});
    float chosen[SPEC_MAX_ACTION_SIZE];
    network->head->act(network->head_self, model->members, policy->passes, policy->summaries, chosen);

    size_t size = dirk_policy_action_size(policy);
    for (size_t i = 0; i < size; i++)
        if (!isfinite(chosen[i]))
            return FAIL(error, DIRK_INVALID, "the policy's output is not finite: its weights are too large");
    for (size_t i = 0; i < model->actions.size; i++) {
        double value = normaliser_decode(&model->actions, i, chosen[i]);
        chosen[i] = value < policy->low[i] ? policy->low[i] : value > policy->high[i] ? policy->high[i] : (float)value;
    }
    memcpy(action, chosen, size * sizeof *action);
    return DIRK_OK;
}
