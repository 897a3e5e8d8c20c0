/* The sums are in double: two floats can be further apart than a float can hold. */
#include "client/policy/normaliser.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "client/policy/vectorised.h"

struct moments {
    double count, mean, squares;
};

dirk_status normaliser_create(struct normaliser *normaliser, size_t size, dirk_error *error)
{
    float *values = calloc(2 * size + 1, sizeof *values);
    *normaliser = (struct normaliser){size, values, values ? values + size : NULL};
    return values ? DIRK_OK : FAIL_NO_MEMORY(error);
}

void normaliser_free(struct normaliser *normaliser)
{
    free(normaliser->mean);
    *normaliser = (struct normaliser){0};
}

dirk_status normaliser_fit(struct normaliser *normaliser, const float *rows, const float *weights, size_t count,
                           dirk_error *error)
{
    size_t size = normaliser->size;
    struct moments *all = calloc(size + 1, sizeof *all);
    if (!all)
        return FAIL_NO_MEMORY(error);
    for (size_t row = 0; row < count; row++) {
        double weight = weights ? weights[row] : 1;
        for (size_t i = 0; i < size; i++) {
            double value = rows[row * size + i], offset = value - all[i].mean;
            if (isnan(value))
                continue;
            all[i].count += weight;
            all[i].mean += weight * offset / all[i].count;
            all[i].squares += weight * offset * (value - all[i].mean);
        }
    }
    for (size_t i = 0; i < size; i++) {
        double spread = sqrt(all[i].squares / fmax(all[i].count, 1));
        bool only_rounding = spread <= fmax(FLT_EPSILON * fabs(all[i].mean), FLT_MIN);
        normaliser->mean[i] = (float)all[i].mean;
        normaliser->spread[i] = only_rounding ? 0 : (float)fmin(spread, FLT_MAX);
    }
    free(all);
    return DIRK_OK;
}

VECTORISED static void apply(size_t size, const float *mean, const float *spread, float *restrict row)
{
    for (size_t i = 0; i < size; i++) {
        double value = ((double)row[i] - mean[i]) / spread[i];
        value = value > NORMALISED_LIMIT ? NORMALISED_LIMIT : value;
        value = value < -NORMALISED_LIMIT ? -NORMALISED_LIMIT : value;
        row[i] = (isnan(row[i]) | (spread[i] == 0)) ? 0 : (float)value;
    }
}

void normaliser_apply(const struct normaliser *normaliser, float *rows, size_t count)
{
    for (size_t row = 0; row < count; row++)
        apply(normaliser->size, normaliser->mean, normaliser->spread, rows + row * normaliser->size);
}

float normaliser_encode(const struct normaliser *normaliser, size_t index, double value)
{
    double spread = normaliser->spread[index];
    return spread == 0 ? 0 : (float)((value - normaliser->mean[index]) / spread);
}

double normaliser_decode(const struct normaliser *normaliser, size_t index, float value)
{
    return normaliser->mean[index] + (double)normaliser->spread[index] * value;
}

struct rescaling normaliser_rescaling(const struct normaliser *from, const struct normaliser *to, size_t index)
{
    float gain = to->spread[index] == 0 ? 0 : from->spread[index] / to->spread[index];
    return (struct rescaling){gain, normaliser_encode(to, index, from->mean[index])};
}
