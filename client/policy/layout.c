#include "client/policy/layout.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t size_of(const struct parameter *parameter)
{
    return parameter->rows * (parameter->columns ? parameter->columns : 1);
}

size_t layout_claim_parameter(struct layout *layout, const char *layer, const char *role, size_t rows, size_t columns,
                              float initial_bound)
{
    struct parameter parameter = {"", layout->parameter_count, rows, columns, initial_bound};
    snprintf(parameter.name, sizeof parameter.name, "%s.%s", layer, role);
    buffer_append(&layout->parameters, &parameter, sizeof parameter);
    layout->parameter_count += size_of(&parameter);
    return parameter.offset;
}

void layout_bound_last(struct layout *layout, float initial_bound)
{
    if (layout->parameters.size)
        ((struct parameter *)(layout->parameters.data + layout->parameters.size))[-1].initial_bound = initial_bound;
}

size_t layout_claim_scratch(struct layout *layout, size_t per_row)
{
    layout->scratch_per_row += per_row;
    return layout->scratch_per_row - per_row;
}

void layout_need_shared_scratch(struct layout *layout, size_t floats)
{
    layout->shared_scratch = floats > layout->shared_scratch ? floats : layout->shared_scratch;
}

const struct parameter *layout_parameters(const struct layout *layout, size_t *count)
{
    *count = layout->parameters.size / sizeof(struct parameter);
    return (const struct parameter *)layout->parameters.data;
}

void layout_initialise(const struct layout *layout, struct random *random, float *parameters)
{
    size_t count;
    const struct parameter *list = layout_parameters(layout, &count);
    for (const struct parameter *parameter = list; parameter < list + count; parameter++)
        for (size_t i = 0; i < size_of(parameter); i++)
            parameters[parameter->offset + i] = parameter->initial_bound * (float)random_between(random, -1, 1);
}

float *floats_allocate(size_t count)
{
    size_t bytes = floats_in_lines(count + 1) * sizeof(float);
    float *floats = aligned_alloc(CACHE_LINE_BYTES, bytes);
    return floats ? memset(floats, 0, bytes) : NULL;
}
