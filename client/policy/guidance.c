#include "client/policy/guidance.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "client/policy/vectorised.h"

enum { MOST_VALUES = 1 << 16, FEWEST_STATES = 16 };

dirk_status guidance_create(struct guidance *guidance, const struct spec *spec, size_t point_size, dirk_error *error)
{
    *guidance = (struct guidance){.doubt = {1, 1, FLT_MAX}, .input_size = point_size};
    guidance->errors = calloc((size_t)(spec->action.size * spec->action.size), sizeof(float));
    return guidance->errors ? DIRK_OK : FAIL_NO_MEMORY(error);
}

void guidance_free(struct guidance *guidance)
{
    free(guidance->errors);
    free(guidance->states);
    *guidance = (struct guidance){0};
}

size_t guidance_state_limit(const struct guidance *guidance)
{
    return (size_t)fmin(fmax(MOST_VALUES / (double)guidance->input_size, FEWEST_STATES), GUIDANCE_MOST_STATES);
}

dirk_status guidance_reserve_states(struct guidance *guidance, size_t count, dirk_error *error)
{
    if (count > guidance_state_limit(guidance))
        return FAIL(error, DIRK_INVALID, "help.states: has %zu states, and the limit is %zu", count,
                    guidance_state_limit(guidance));
    free(guidance->states);
    guidance->states = calloc(count * guidance->input_size + 1, sizeof(float));
    guidance->state_count = guidance->states ? count : 0;
    return guidance->states ? DIRK_OK : FAIL_NO_MEMORY(error);
}

VECTORISED static void add_squares(size_t count, const float *states, float input, float *restrict squares)
{
    for (size_t j = 0; j < count; j++)
        squares[j] += (states[j] - input) * (states[j] - input);
}

double guidance_novelty(const struct guidance *guidance, const float *inputs, size_t skip_from, size_t skip_to)
{
    size_t count = guidance->state_count;
    if (skip_to - skip_from == count)
        return 0;
    float squares[GUIDANCE_MOST_STATES] = {0}, least = FLT_MAX;
    for (size_t i = 0; i < guidance->input_size; i++)
        add_squares(count, guidance->states + i * count, inputs[i], squares);
    for (size_t j = 0; j < count; j++)
        if (squares[j] < least && (j < skip_from || j >= skip_to))
            least = squares[j];
    return sqrt(least / (double)guidance->input_size);
}
