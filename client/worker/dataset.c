#include "client/worker/dataset.h"

#include <stdlib.h>
#include <string.h>

#include "client/policy/inputs.h"

enum { PROBED_ROWS = 63, COMPARED_ROWS = 512 };

/* A few corrections, which may be wrong, must not fill half of each batch. */
#define MOST_WEIGHT 100
#define LEAST_TAKEOVER_WEIGHT 2

dirk_status dataset_create(struct dataset *dataset, const struct spec *spec, size_t rows, dirk_error *error)
{
    *dataset = (struct dataset){rows, inputs_count(spec), (size_t)spec->action.size};
    dataset->inputs = calloc(rows * dataset->input_size + 1, sizeof(float));
    dataset->actions = calloc(rows * dataset->action_size + 1, sizeof(float));
    dataset->origins = calloc(rows + 1, sizeof *dataset->origins);
    dataset->weights = calloc(rows + 1, sizeof *dataset->weights);
    dataset->weight_sums = calloc(rows + 1, sizeof *dataset->weight_sums);
    bool held = dataset->inputs && dataset->actions && dataset->origins && dataset->weights && dataset->weight_sums;
    return held ? DIRK_OK : FAIL_NO_MEMORY(error);
}

void dataset_free(struct dataset *dataset)
{
    free(dataset->inputs);
    free(dataset->actions);
    free(dataset->origins);
    free(dataset->weights);
    free(dataset->weight_sums);
    *dataset = (struct dataset){0};
}

void dataset_sum_weights(struct dataset *dataset)
{
    double sum = 0;
    for (size_t row = 0; row < dataset->rows; row++)
        dataset->weight_sums[row] = sum += dataset->weights[row];
}

/* The weight at which `rows` together count as much as `others`. */
static double matching_weight(double rows, double others, double least)
{
    return fmin(fmax(others / fmax(rows, 1), least), MOST_WEIGHT);
}

/* Driven steps come by the thousand and are much alike, so they would drown the rarer corrections. */
static void balance_sources(struct dataset *dataset)
{
    double counts[SOURCE_LABEL + 1] = {0};
    for (size_t row = 0; row < dataset->rows; row++)
        counts[dataset->origins[row].source]++;
    double shown = counts[SOURCE_DEMONSTRATION] + counts[SOURCE_MIXED], taken = counts[SOURCE_TAKEOVER];
    double weights[] = {[SOURCE_DEMONSTRATION] = 1, [SOURCE_MIXED] = 1, [SOURCE_LABEL] = 0};
    weights[SOURCE_TAKEOVER] = matching_weight(taken, shown, LEAST_TAKEOVER_WEIGHT);
    weights[SOURCE_LABEL] = matching_weight(counts[SOURCE_LABEL], fmax(shown, taken * weights[SOURCE_TAKEOVER]), 1);
    for (size_t row = 0; row < dataset->rows; row++)
        dataset->weights[row] = (float)weights[dataset->origins[row].source];
    dataset_sum_weights(dataset);
}

dirk_status dataset_normalise(struct dataset *dataset, struct model *model, dirk_error *error)
{
    balance_sources(dataset);
    TRY(normaliser_fit(&model->inputs, dataset->inputs, dataset->weights, dataset->rows, error));
    normaliser_apply(&model->inputs, dataset->inputs, dataset->rows);

    /* A clipped label must equal its bound exactly, so both take the same roundings. */
    const struct spec_action *action = &model->spec.action;
    size_t size = model->actions.size;
    for (size_t row = 0; row < dataset->rows; row++) {
        float *values = dataset->actions + row * size;
        for (size_t i = 0; i < size; i++)
            values[i] = fminf(fmaxf(values[i], (float)action->low[i]), (float)action->high[i]);
    }
    TRY(normaliser_fit(&model->actions, dataset->actions, dataset->weights, dataset->rows, error));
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

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double dataset_sparseness(const struct dataset *dataset)
{
    size_t width = dataset->input_size, stride = dataset->rows / COMPARED_ROWS + 1;
    double nearest[PROBED_ROWS];
    for (size_t probe = 0; probe < PROBED_ROWS; probe++) {
        size_t row = probe * dataset->rows / PROBED_ROWS;
        nearest[probe] = INFINITY;
        for (size_t other = 0; other < dataset->rows; other += stride) {
            double distance = 0;
            for (size_t i = 0; i < width; i++) {
                double difference = dataset->inputs[row * width + i] - dataset->inputs[other * width + i];
                distance += difference * difference;
            }
            nearest[probe] = other == row ? nearest[probe] : fmin(nearest[probe], distance);
        }
    }
    qsort(nearest, PROBED_ROWS, sizeof *nearest, compare_doubles);
    return nearest[PROBED_ROWS / 2];
}

size_t dataset_row_size(const struct dataset *dataset)
{
    return dataset->input_size + dataset->action_size;
}

static size_t draw_row(const struct dataset *dataset, struct random *random)
{
    double target = random_unit(random) * dataset->weight_sums[dataset->rows - 1];
    size_t first = 0;
    for (size_t left = dataset->rows; left > 1; left -= left / 2)
        first += dataset->weight_sums[first + left / 2 - 1] <= target ? left / 2 : 0;
    return first;
}

struct batch dataset_draw(const struct dataset *dataset, size_t rows, struct random *random, float *room)
{
    size_t input_size = dataset->input_size, action_size = dataset->action_size;
    float *inputs = room, *targets = room + rows * input_size;
    for (size_t row = 0; row < rows; row++) {
        size_t drawn = draw_row(dataset, random);
        memcpy(inputs + row * input_size, dataset->inputs + drawn * input_size, input_size * sizeof *room);
        memcpy(targets + row * action_size, dataset->actions + drawn * action_size, action_size * sizeof *room);
    }
    return (struct batch){inputs, targets, dataset->low, dataset->high};
}
