/* Gradients against finite differences. */
#pragma once

#include "tests/unit/toy_learning.h"

typedef double objective(void *context);

/* Holds each gradient, sign and size, to the objective's central difference. */
void check_slopes(objective *measure, void *context, float *values, const float *slopes, size_t count);

/* The same for a network's loss on a batch, at `parameters`. Each evaluation gets the same random numbers. */
void check_network_slopes(const struct network *network, float *parameters, size_t rows, const struct batch *batch);

/* Uniform within 1 of 0, or zeros without `random`. */
float *random_floats(struct random *random, size_t count);
