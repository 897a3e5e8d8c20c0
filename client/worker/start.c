#include "client/worker/start.h"

#include <string.h>

#include "client/policy/inputs.h"
#include "client/worker/streams.h"

/* Rescaling by more than this leaves weights so large that their tanh units no longer learn. */
#define LARGEST_GAIN 4

void start_cold(struct model *model)
{
    for (size_t member = 0; member < model->members; member++) {
        struct random random = stream_open(&model->spec, STREAM_WEIGHTS, member);
        layout_initialise(&model->network.layout, &random, model_member(model, member));
    }
}

static bool is_mild(const struct normaliser *from, const struct normaliser *to)
{
    for (size_t i = 0; i < from->size; i++) {
        struct rescaling rescaling = normaliser_rescaling(from, to, i);
        if (!(rescaling.gain <= LARGEST_GAIN && fabsf(rescaling.shift) <= LARGEST_GAIN))
            return false;
    }
    return true;
}

dirk_status start_warm(struct model *model, const struct model *previous, dirk_error *error)
{
    const struct network *network = &model->network;
    if (!inputs_match(&model->spec, &previous->spec))
        return FAIL(error, DIRK_CONFLICT, "it sees other fields");
    if (model->members != previous->members || !network_matches(network, &previous->network))
        return FAIL(error, DIRK_CONFLICT, "it has another shape");
    if (!is_mild(&model->inputs, &previous->inputs) || !is_mild(&previous->actions, &model->actions))
        return FAIL(error, DIRK_CONFLICT, "the data's scale has changed too much since");

    for (size_t member = 0; member < model->members; member++) {
        float *parameters = model_member(model, member);
        memcpy(parameters, model_member(previous, member), network->layout.parameter_count * sizeof *parameters);
        for (size_t i = 0; i < model->inputs.size; i++)
            network->encoder->rescale(network->encoder_self, parameters, i,
                                      normaliser_rescaling(&model->inputs, &previous->inputs, i));
        for (size_t i = 0; i < model->actions.size; i++)
            network->head->rescale(network->head_self, parameters, i,
                                   normaliser_rescaling(&previous->actions, &model->actions, i));
    }
    return DIRK_OK;
}
