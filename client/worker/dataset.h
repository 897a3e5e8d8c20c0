/* The rows that a policy is trained on. */
#pragma once

#include "client/policy/model.h"
#include "schema/rollout.h"

struct origin {
    uint32_t rollout, step;
    uint32_t expert; /* from 1, in the order in which they joined the task */
    enum source source;
};

struct dataset {
    size_t rows, input_size, action_size;
    float *inputs;          /* [rows, input_size] */
    float *actions;         /* [rows, action_size] */
    struct origin *origins; /* [rows] */
    float *weights;         /* [rows]: how often a row is drawn beside the others, once the dataset is normalised */
    double *weight_sums;    /* [rows]: up to and including each row */
    /* The action's bounds, once the dataset is normalised. */
    float low[SPEC_MAX_ACTION_SIZE], high[SPEC_MAX_ACTION_SIZE];
};

/* Call dataset_free whether or not it succeeds. */
dirk_status dataset_create(struct dataset *dataset, const struct spec *spec, size_t rows, dirk_error *error);
void dataset_free(struct dataset *dataset);

/* Weighs the rows by their source, clips the actions to their bounds, fits the model's normalisers, and applies them in
 * place. */
dirk_status dataset_normalise(struct dataset *dataset, struct model *model, dirk_error *error);

/* Call it after changing the weights. */
void dataset_sum_weights(struct dataset *dataset);

/* The median squared distance from a row's inputs to the nearest other row's, within a sample. */
double dataset_sparseness(const struct dataset *dataset);

/* The floats that a batch takes for each of its rows. */
size_t dataset_row_size(const struct dataset *dataset);
/* Draws rows by their weights, with replacement, into `room`. */
struct batch dataset_draw(const struct dataset *dataset, size_t rows, struct random *random, float *room);
