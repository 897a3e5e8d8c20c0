/* Vector observations through tanh layers. */
#include <stdio.h>
#include <string.h>

#include "client/policy/dense.h"
#include "client/policy/inputs.h"
#include "client/policy/parts.h"

struct perceptron {
    struct dense layers[SPEC_MAX_HIDDEN_LAYERS];
    size_t depth;
};

static size_t shape(void *self, const struct spec *spec, struct layout *layout)
{
    struct perceptron *net = self;
    size_t width = inputs_count(spec);
    net->depth = spec->learner.hidden_count;
    for (size_t i = 0; i < net->depth; i++) {
        char name[32];
        snprintf(name, sizeof name, "encoder.%zu", i);
        net->layers[i] = dense_shape(layout, name, width, (size_t)spec->learner.hidden[i], ACTIVATION_TANH);
        width = net->layers[i].outputs;
    }
    return width;
}

static const float *forward(const void *self, const struct pass *pass, const struct batch *batch)
{
    const struct perceptron *net = self;
    const float *values = batch->inputs;
    for (size_t i = 0; i < net->depth; i++)
        values = dense_forward(&net->layers[i], pass, values);
    return values;
}

static void backward(const void *self, const struct pass *pass, const struct batch *batch, const float *feature_slopes)
{
    const struct perceptron *net = self;
    const struct dense *layer = &net->layers[net->depth - 1];
    memcpy(pass_scratch(pass, layer->slopes), feature_slopes, pass->rows * layer->outputs * sizeof(float));
    for (; layer > net->layers; layer--)
        dense_backward(layer, pass, pass_scratch(pass, layer[-1].values), pass_scratch(pass, layer[-1].slopes));
    dense_backward(layer, pass, batch->inputs, NULL);
}

static void rescale(const void *self, float *parameters, size_t index, struct rescaling rescaling)
{
    const struct perceptron *net = self;
    dense_rescale_input(&net->layers[0], parameters, index, rescaling);
}

const struct encoder encoder_vector = {"vector", sizeof(struct perceptron), shape, forward, backward, rescale};
