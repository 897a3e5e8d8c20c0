#include "client/policy/model.h"

#include <stdlib.h>

#include "client/policy/inputs.h"
#include "schema/spec_size.h"

dirk_status model_create(json_t *spec, struct model *model, dirk_error *error)
{
    *model = (struct model){0};
    TRY(spec_parse(spec, &model->spec, error));
    TRY(spec_check_size(&model->spec, error)); /* parsing spares a spec that names another worker */
    TRY(network_create(&model->spec, &model->network, error));
    model->members = (size_t)model->spec.learner.members;
    size_t count = model->network.layout.parameter_count;

    const struct spec_action *action = &model->spec.action;
    TRY(normaliser_create(&model->inputs, inputs_count(&model->spec), error));
    TRY(normaliser_create(&model->actions, action->discrete ? 0 : (size_t)action->size, error));
    TRY(guidance_create(&model->guidance, &model->spec, model->inputs.size + model->network.embedding_size, error));
    model->parameters = floats_allocate(model->members * floats_in_lines(count));
    return model->parameters ? DIRK_OK : FAIL_NO_MEMORY(error);
}

void model_free(struct model *model)
{
    spec_free(&model->spec);
    network_free(&model->network);
    normaliser_free(&model->inputs);
    normaliser_free(&model->actions);
    guidance_free(&model->guidance);
    free(model->parameters);
    model->parameters = NULL;
}

float *model_member(const struct model *model, size_t member)
{
    return model->parameters + member * floats_in_lines(model->network.layout.parameter_count);
}
