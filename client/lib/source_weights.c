#include "client/lib/source_weights.h"

#include <math.h>

/* A few corrections, which may be wrong, must not fill half of each batch. */
#define MOST_WEIGHT 100
#define LEAST_TAKEOVER_WEIGHT 2

/* The weight at which `rows` together count as much as `others`. */
static double matching_weight(double rows, double others, double least)
{
    return fmin(fmax(others / fmax(rows, 1), least), MOST_WEIGHT);
}

/* Driven steps come by the thousand and are much alike, so they would drown the rarer corrections. */
void source_weights(const double rows[SOURCE_COUNT], double weights[SOURCE_COUNT])
{
    double shown = rows[SOURCE_DEMONSTRATION] + rows[SOURCE_MIXED], taken = rows[SOURCE_TAKEOVER];
    weights[SOURCE_DEMONSTRATION] = weights[SOURCE_MIXED] = 1;
    weights[SOURCE_TAKEOVER] = matching_weight(taken, shown, LEAST_TAKEOVER_WEIGHT);
    weights[SOURCE_LABEL] = matching_weight(rows[SOURCE_LABEL], fmax(shown, taken * weights[SOURCE_TAKEOVER]), 1);
}
