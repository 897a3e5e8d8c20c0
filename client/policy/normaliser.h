/* Brings each of a row's values to mean 0 and spread 1, and back. */
#pragma once

#include <stddef.h>

#include "schema/error.h"

/* A state far outside the data, or a rare spike in it, counts as this many spreads away at most. */
#define NORMALISED_LIMIT 10.0

struct normaliser {
    size_t size;
    float *mean;
    float *spread; /* the standard deviation; 0 for a value that never varied, which normalises to 0 */
};

/* How one normaliser's values follow from another's: value × gain + shift. */
struct rescaling {
    float gain, shift;
};

/* Call normaliser_free whether or not it succeeds. */
dirk_status normaliser_create(struct normaliser *normaliser, size_t size, dirk_error *error);
void normaliser_free(struct normaliser *normaliser);

/* NaN stands for an absent value, here and in normaliser_apply, where it becomes the mean. The rows' `weights` are at
 * least 1, or NULL. */
dirk_status normaliser_fit(struct normaliser *normaliser, const float *rows, const float *weights, size_t count,
                           dirk_error *error);

/* Normalises observations in place, within NORMALISED_LIMIT. */
void normaliser_apply(const struct normaliser *normaliser, float *rows, size_t count);

/* One value each way, without a limit. */
float normaliser_encode(const struct normaliser *normaliser, size_t index, double value);
double normaliser_decode(const struct normaliser *normaliser, size_t index, float value);

struct rescaling normaliser_rescaling(const struct normaliser *from, const struct normaliser *to, size_t index);
