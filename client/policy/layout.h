/* A network's memory. Its parts claim ranges of one parameter buffer and one scratch buffer while they take shape, and
 * find them again through a pass, so that no step allocates. */
#pragma once

#include "client/policy/random.h"
#include "schema/buffer.h"

struct parameter {
    char name[64];
    size_t offset;
    size_t rows, columns; /* `columns` is 0 for a vector */
    float initial_bound;  /* training starts from values that are uniform within this of 0 */
};

/* Start from {0}, and buffer_check `parameters` after the last claim. */
struct layout {
    struct buffer parameters; /* of struct parameter */
    size_t parameter_count;   /* in floats */
    size_t scratch_per_row;   /* in floats */
    size_t shared_scratch;    /* in floats, whatever the rows */
};

/* c[m, n] += a[m, k] × b[k, n], all by rows. A transposed matrix is stored the other way round. */
typedef void matrix_product(bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k, const float *a,
                            const float *b, float *c);

/* One member of a policy at work on some rows. Everything is borrowed. */
struct pass {
    size_t rows;
    const float *parameters;
    float *scratch; /* rows × scratch_per_row */
    /* Training alone has these, so that a robot needs no BLAS. Backward steps add to the gradients. */
    float *gradients;
    matrix_product *multiply;
    float *shared_scratch;
    struct random *random; /* for a head that samples, in learning and in acting */
};

/* Each returns the offset of its claim. */
size_t layout_claim_parameter(struct layout *layout, const char *layer, const char *role, size_t rows, size_t columns,
                              float initial_bound);
/* Gives the parameter that was claimed last another `initial_bound`. */
void layout_bound_last(struct layout *layout, float initial_bound);
size_t layout_claim_scratch(struct layout *layout, size_t per_row);
/* Room in a training pass's `shared_scratch`, which holds nothing from one layer's work to the next. */
void layout_need_shared_scratch(struct layout *layout, size_t floats);

const struct parameter *layout_parameters(const struct layout *layout, size_t *count);
void layout_initialise(const struct layout *layout, struct random *random, float *parameters);

enum { CACHE_LINE_BYTES = 64 };

/* Rounds up to whole cache lines. */
static inline size_t floats_in_lines(size_t count)
{
    const size_t line = CACHE_LINE_BYTES / sizeof(float);
    return (count + line - 1) / line * line;
}

/* Zeros that start on a cache line, since a vector that straddles two takes twice as long. NULL without memory. */
float *floats_allocate(size_t count);

static inline float *pass_scratch(const struct pass *pass, size_t offset)
{
    return pass->scratch + offset * pass->rows;
}
