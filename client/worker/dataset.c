#include "client/worker/dataset.h"

#include <stdlib.h>
#include <string.h>

#include "client/policy/inputs.h"

dirk_status dataset_create(struct dataset *dataset, const struct spec *spec, size_t rows, dirk_error *error)
{
    *dataset = (struct dataset){rows, inputs_count(spec), (size_t)spec->action.size};
    dataset->inputs = calloc(rows * dataset->input_size + 1, sizeof(float));
    dataset->actions = calloc(rows * dataset->action_size + 1, sizeof(float));
    return dataset->inputs && dataset->actions ? DIRK_OK : FAIL_NO_MEMORY(error);
}

void dataset_free(struct dataset *dataset)
{
    free(dataset->inputs);
    free(dataset->actions);
    dataset->inputs = dataset->actions = NULL;
}

dirk_status dataset_normalise(struct dataset *dataset, struct model *model, dirk_error *error)
{
    TRY(normaliser_fit(&model->inputs, dataset->inputs, dataset->rows, error));
    normaliser_apply(&model->inputs, dataset->inputs, dataset->rows);

    /* A clipped label must equal its bound exactly, so both take the same roundings. */
    const struct spec_action *action = &model->spec.action;
    size_t size = model->actions.size;
    for (size_t row = 0; row < dataset->rows; row++) {
        float *values = dataset->actions + row * size;
        for (size_t i = 0; i < size; i++)
            values[i] = fminf(fmaxf(values[i], (float)action->low[i]), (float)action->high[i]);
    }
    TRY(normaliser_fit(&model->actions, dataset->actions, dataset->rows, error));
    for (size_t row = 0; row < dataset->rows; row++) {
        float *values = dataset->actions + row * size;
        for (size_t i = 0; i < size; i++)
            values[i] = normaliser_encode(&model->actions, i, values[i]);
    }
    /* A value that never varied normalises to 0, and so do both its bounds: it then costs no loss. */
    for (size_t i = 0; i < size; i++) {
        dataset->low[i] = normaliser_encode(&model->actions, i, (float)action->low[i]);
        dataset->high[i] = normaliser_encode(&model->actions, i, (float)action->high[i]);
    }
    return DIRK_OK;
}

size_t dataset_row_size(const struct dataset *dataset)
{
    return dataset->input_size + dataset->action_size;
}

struct batch dataset_draw(const struct dataset *dataset, size_t rows, struct random *random, float *room)
{
    size_t input_size = dataset->input_size, action_size = dataset->action_size;
    float *inputs = room, *targets = room + rows * input_size;
    for (size_t row = 0; row < rows; row++) {
        size_t drawn = random_below(random, dataset->rows);
        memcpy(inputs + row * input_size, dataset->inputs + drawn * input_size, input_size * sizeof *room);
        memcpy(targets + row * action_size, dataset->actions + drawn * action_size, action_size * sizeof *room);
    }
    return (struct batch){inputs, targets, dataset->low, dataset->high};
}
