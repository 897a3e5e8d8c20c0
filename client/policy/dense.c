#include "client/policy/dense.h"

#include <string.h>

#include "client/policy/vectorised.h"

enum { WIDE_BLOCK = 64, NARROW_BLOCK = 8 };

struct dense dense_shape(struct layout *layout, const char *name, size_t inputs, size_t outputs,
                         enum activation activation)
{
    float bound = 1 / sqrtf((float)inputs);
    struct dense layer = {inputs, outputs, activation};
    layer.weight = layout_claim_parameter(layout, name, "weight", inputs, outputs, bound);
    layer.bias = layout_claim_parameter(layout, name, "bias", outputs, 0, bound);
    layer.values = layout_claim_scratch(layout, outputs);
    layer.slopes = layout_claim_scratch(layout, outputs);
    return layer;
}

/* Passes NaN on, so that divergence shows. */
static VECTORISED_INLINE float clamp(float value, float limit)
{
    value = value > limit ? limit : value;
    return value < -limit ? -limit : value;
}

/* Lambert's continued fraction, cut after 11 terms: within 3e-6 of tanh, and unlike libm's it vectorises. */
VECTORISED static void tanh_forward(size_t count, float *values)
{
    for (size_t i = 0; i < count; i++) {
        float x = clamp(values[i], 9), s = x * x;
        float above = ((((s + 2145) * s + 675675) * s + 64324260.F) * s + 1964187225.F) * s + 13749310575.F;
        float below = ((((66 * s + 45045) * s + 7567560) * s + 413513100.F) * s + 6547290750.F) * s + 13749310575.F;
        values[i] = clamp(x * above / below, 1);
    }
}

VECTORISED static void tanh_backward(size_t count, const float *values, float *restrict slopes)
{
    for (size_t i = 0; i < count; i++)
        slopes[i] *= 1 - values[i] * values[i];
}

/* Adds to `width` outputs. With a constant width, their sums stay in registers. */
static VECTORISED_INLINE void multiply_block(size_t width, size_t inputs, size_t outputs, const float *in,
                                             const float *weight, float *restrict out)
{
    float sums[WIDE_BLOCK];
    memcpy(sums, out, width * sizeof *out);
    for (const float *value = in; value < in + inputs; value++, weight += outputs) {
#pragma GCC unroll 4
        for (size_t j = 0; j < width; j++)
            sums[j] += *value * weight[j];
    }
    memcpy(out, sums, width * sizeof *out);
}

VECTORISED static void multiply_row(size_t inputs, size_t outputs, const float *in, const float *weight, float *out)
{
    size_t j = 0;
    for (; j + WIDE_BLOCK <= outputs; j += WIDE_BLOCK)
        multiply_block(WIDE_BLOCK, inputs, outputs, in, weight + j, out + j);
    for (; j + NARROW_BLOCK <= outputs; j += NARROW_BLOCK)
        multiply_block(NARROW_BLOCK, inputs, outputs, in, weight + j, out + j);
    /* Each block waits on one chain of sums, so a head's few outputs take as few blocks as they can. */
#pragma GCC unroll 3
    for (size_t width = NARROW_BLOCK / 2; width > 0; width /= 2) {
        if (j + width <= outputs) {
            multiply_block(width, inputs, outputs, in, weight + j, out + j);
            j += width;
        }
    }
}

VECTORISED static void add_rows(size_t rows, size_t columns, const float *matrix, float *restrict sums)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t j = 0; j < columns; j++)
            sums[j] += matrix[row * columns + j];
}

float *dense_forward(const struct dense *layer, const struct pass *pass, const float *in)
{
    const float *weight = pass->parameters + layer->weight;
    float *out = pass_scratch(pass, layer->values);
    for (size_t row = 0; row < pass->rows; row++) {
        memcpy(out + row * layer->outputs, pass->parameters + layer->bias, layer->outputs * sizeof *out);
        if (!pass->multiply)
            multiply_row(layer->inputs, layer->outputs, in + row * layer->inputs, weight, out + row * layer->outputs);
    }
    if (pass->multiply)
        pass->multiply(false, false, pass->rows, layer->outputs, layer->inputs, in, weight, out);
    if (layer->activation == ACTIVATION_TANH)
        tanh_forward(pass->rows * layer->outputs, out);
    return out;
}

void dense_backward(const struct dense *layer, const struct pass *pass, const float *in, float *in_slopes)
{
    float *slopes = pass_scratch(pass, layer->slopes);
    if (layer->activation == ACTIVATION_TANH)
        tanh_backward(pass->rows * layer->outputs, pass_scratch(pass, layer->values), slopes);
    add_rows(pass->rows, layer->outputs, slopes, pass->gradients + layer->bias);
    pass->multiply(true, false, layer->inputs, layer->outputs, pass->rows, in, slopes, pass->gradients + layer->weight);
    if (!in_slopes)
        return;
    memset(in_slopes, 0, pass->rows * layer->inputs * sizeof *in_slopes);
    pass->multiply(false, true, pass->rows, layer->inputs, layer->outputs, slopes, pass->parameters + layer->weight,
                   in_slopes);
}

void dense_rescale_input(const struct dense *layer, float *parameters, size_t index, struct rescaling rescaling)
{
    float *weight = parameters + layer->weight + index * layer->outputs, *bias = parameters + layer->bias;
    for (size_t j = 0; j < layer->outputs; j++) {
        bias[j] += weight[j] * rescaling.shift;
        weight[j] *= rescaling.gain;
    }
}

void dense_rescale_output(const struct dense *layer, float *parameters, size_t index, struct rescaling rescaling)
{
    float *bias = parameters + layer->bias + index;
    *bias = *bias * rescaling.gain + rescaling.shift;
    for (size_t i = 0; i < layer->inputs; i++)
        parameters[layer->weight + i * layer->outputs + index] *= rescaling.gain;
}
