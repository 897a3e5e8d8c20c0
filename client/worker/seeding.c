/* Candidates lie in tiles, value by value, so that one pass over a tile measures all of them against a state. */
#include "client/worker/seeding.h"

#include <stdlib.h>
#include <string.h>

#include "client/policy/normaliser.h"
#include "client/policy/vectorised.h"

enum { TILE = 64, LANES = 16 };

#define UNMEASURED 1e12F /* further than any two normalised states can be */
#define DUPLICATE 1e-12F /* added to each distance, so that duplicates are drawn too once nothing else is left */

struct tiles {
    size_t count, width;
    float *values;  /* [count, width, TILE] */
    float *weights; /* [count, TILE]: the squared distance to the nearest state; 0 for what may not be drawn */
    double *sums;   /* [count] */
};

/* Lowers a tile's weights to the distances from `states`, and returns their sum. */
VECTORISED static double measure(size_t width, const float *tile, const float *states, size_t count,
                                 float *restrict weights)
{
    for (size_t state = 0; state < count; state++, states += width) {
        float distances[TILE] = {0};
        for (size_t i = 0; i < width; i++) {
#pragma GCC unroll 8
            for (size_t j = 0; j < TILE; j++) {
                float difference = tile[i * TILE + j] - states[i];
                distances[j] += difference * difference;
            }
        }
        for (size_t j = 0; j < TILE; j++)
            weights[j] = distances[j] + DUPLICATE < weights[j] ? distances[j] + DUPLICATE : weights[j];
    }
    float lanes[LANES] = {0};
    for (size_t j = 0; j < TILE; j += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += weights[j + lane];
    double sum = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

static double measure_all(struct tiles *tiles, const float *states, size_t count)
{
    double total = 0;
    for (size_t t = 0; t < tiles->count; t++) {
        tiles->sums[t] =
            measure(tiles->width, tiles->values + t * tiles->width * TILE, states, count, tiles->weights + t * TILE);
        total += tiles->sums[t];
    }
    return total;
}

/* The index at which `*target` runs out along the weights, or by rounding the last that has any. Leaves the rest. */
static size_t walk(const double *weights, size_t count, double *target)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        found = weights[i] > 0 ? i : found;
        if (*target < weights[i])
            break;
        *target -= weights[i];
    }
    return found;
}

static size_t find_candidate(const struct tiles *tiles, double target)
{
    size_t first = TILE * walk(tiles->sums, tiles->count, &target);
    double weights[TILE];
    for (size_t j = 0; j < TILE; j++)
        weights[j] = tiles->weights[first + j];
    return first + walk(weights, TILE, &target);
}

static void rule_out(const struct seeding *seeding, size_t drawn, float *weights)
{
    weights[drawn] = 0;
    for (size_t i = 0; seeding->places && seeding->gap > 1 && i < seeding->candidates; i++)
        if (llabs(seeding->places[i] - seeding->places[drawn]) < seeding->gap)
            weights[i] = 0;
}

static dirk_status draw(const struct seeding *seeding, struct tiles *tiles, struct random *random,
                        struct monitor monitor, size_t *drawn, size_t *count, dirk_error *error)
{
    size_t width = seeding->width, wanted = *count;
    for (size_t candidate = 0; candidate < seeding->candidates; candidate++) {
        float *column = tiles->values + candidate / TILE * width * TILE + candidate % TILE;
        for (size_t i = 0; i < width; i++)
            column[i * TILE] = seeding->states[candidate * width + i];
        tiles->weights[candidate] = UNMEASURED;
    }
    double total = measure_all(tiles, seeding->states + seeding->candidates * width, seeding->labeled);
    for (*count = 0; *count < wanted && total > 0; ++*count) {
        if (!monitor_proceed(&monitor, (double)*count / (double)wanted))
            return FAIL(error, DIRK_CANCELLED, "selection was stopped");
        size_t candidate = drawn[*count] = find_candidate(tiles, total * random_unit(random));
        rule_out(seeding, candidate, tiles->weights);
        total = measure_all(tiles, seeding->states + candidate * width, 1);
    }
    return DIRK_OK;
}

static dirk_status normalise(const struct seeding *seeding, float *normalised, dirk_error *error)
{
    size_t count = seeding->candidates + seeding->labeled;
    struct normaliser normaliser;
    memcpy(normalised, seeding->states, count * seeding->width * sizeof *normalised);
    dirk_status status = normaliser_create(&normaliser, seeding->width, error);
    if (status == DIRK_OK)
        status = normaliser_fit(&normaliser, normalised, count, error);
    if (status == DIRK_OK)
        normaliser_apply(&normaliser, normalised, count);
    normaliser_free(&normaliser);
    return status;
}

dirk_status seeding_draw(const struct seeding *seeding, struct random *random, struct monitor monitor, size_t *drawn,
                         size_t *count, dirk_error *error)
{
    float *states = calloc((seeding->candidates + seeding->labeled) * seeding->width + 1, sizeof *states);
    struct tiles tiles = {seeding->candidates / TILE + 1, seeding->width};
    tiles.values = calloc(tiles.count * tiles.width * TILE + 1, sizeof *tiles.values);
    tiles.weights = calloc(tiles.count * TILE, sizeof *tiles.weights);
    tiles.sums = calloc(tiles.count, sizeof *tiles.sums);
    dirk_status status = states && tiles.values && tiles.weights && tiles.sums ? normalise(seeding, states, error)
                                                                               : FAIL_NO_MEMORY(error);
    struct seeding normalised = *seeding;
    normalised.states = states;
    if (status == DIRK_OK)
        status = draw(&normalised, &tiles, random, monitor, drawn, count, error);
    free(states);
    free(tiles.values);
    free(tiles.weights);
    free(tiles.sums);
    return status;
}
