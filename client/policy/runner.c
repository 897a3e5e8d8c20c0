#include "client/policy/runner.h"

#include <float.h>
#include <stdlib.h>

dirk_status runner_create(struct runner *runner, const struct model *model, dirk_error *error)
{
    size_t scratch_size = model->network.layout.scratch_per_row;
    *runner = (struct runner){model};
    runner->inputs = calloc(model->inputs.size, sizeof *runner->inputs);
    runner->scratch = calloc(model->members * scratch_size, sizeof *runner->scratch);
    runner->passes = calloc(model->members, sizeof *runner->passes);
    runner->summaries = calloc(model->members, sizeof *runner->summaries);
    if (!runner->inputs || !runner->scratch || !runner->passes || !runner->summaries)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < model->members; i++)
        runner->passes[i] = (struct pass){1, model_member(model, i), runner->scratch + i * scratch_size};
    return DIRK_OK;
}

void runner_free(struct runner *runner)
{
    free(runner->inputs);
    free(runner->scratch);
    free(runner->passes);
    free(runner->summaries);
    *runner = (struct runner){0};
}

float runner_clip(const struct spec_action *action, size_t index, double value)
{
    double low = fmax(action->low[index], -FLT_MAX), high = fmin(action->high[index], FLT_MAX);
    float rounded = (float)(value < low ? low : value > high ? high : value);
    /* 0.1F is above 0.1. */
    return rounded > high ? nextafterf(rounded, -FLT_MAX) : rounded < low ? nextafterf(rounded, FLT_MAX) : rounded;
}

/* The action of `count` members together, from their summaries. False if it is not finite. */
static bool choose(const struct runner *runner, size_t first, size_t count, float *action)
{
    const struct model *model = runner->model;
    model->network.head->act(model->network.head_self, count, runner->passes + first, runner->summaries + first,
                             action);
    for (int64_t i = 0; i < model->spec.action.size; i++)
        if (!isfinite(action[i]))
            return false;
    for (size_t i = 0; i < model->actions.size; i++)
        action[i] = runner_clip(&model->spec.action, i, normaliser_decode(&model->actions, i, action[i]));
    return true;
}

dirk_status runner_act(struct runner *runner, dirk_error *error)
{
    const struct model *model = runner->model;
    normaliser_apply(&model->inputs, runner->inputs, 1);
    for (size_t i = 0; i < model->members; i++)
        runner->summaries[i] = network_summarise(&model->network, &runner->passes[i], &(struct batch){runner->inputs});
    if (!choose(runner, 0, model->members, runner->action))
        return FAIL(error, DIRK_INVALID, "the policy's output is not finite: its weights are too large");
    return DIRK_OK;
}

double runner_uncertainty(const struct runner *runner)
{
    const struct model *model = runner->model;
    double squares = 0, dissenters = 0;
    for (size_t member = 0; member < model->members; member++) {
        float own[SPEC_MAX_ACTION_SIZE];
        choose(runner, member, 1, own);
        dissenters += own[0] != runner->action[0];
        for (size_t i = 0; i < model->actions.size; i++) {
            double gap = (double)normaliser_encode(&model->actions, i, own[i]) -
                         normaliser_encode(&model->actions, i, runner->action[i]);
            squares += gap * gap;
        }
    }
    if (model->spec.action.discrete)
        return dissenters / (double)model->members;
    return sqrt(squares / (double)(model->members * model->actions.size));
}
