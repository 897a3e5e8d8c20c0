/* A continuous action as the mean of a Gaussian of fixed spread, so the loss is the squared error. */
#include <string.h>

#include "client/policy/dense.h"
#include "client/policy/parts.h"

static void shape(void *self, const struct spec *spec, size_t width, struct layout *layout)
{
    *(struct dense *)self = dense_shape(layout, "head", width, (size_t)spec->action.size, ACTIVATION_NONE);
}

static double learn(const void *self, const struct pass *pass, const struct batch *batch, const float *summary,
                    float *summary_slopes)
{
    const struct dense *layer = self;
    const float *means = dense_forward(layer, pass, summary);
    float *slopes = pass_scratch(pass, layer->slopes), share = 1 / (float)(pass->rows * layer->outputs);
    double loss = 0;
    for (size_t row = 0, i = 0; row < pass->rows; row++) {
        for (size_t j = 0; j < layer->outputs; j++, i++) {
            float target = batch->targets[i], miss = means[i] - target;
            /* Clipping makes any prediction beyond a bound exactly right for a label at that bound. */
            bool saturated = ((target >= batch->high[j]) & (miss > 0)) | ((target <= batch->low[j]) & (miss < 0));
            miss = saturated ? 0 : miss;
            loss += miss * miss;
            slopes[i] = 2 * share * miss;
        }
    }
    dense_backward(layer, pass, summary, summary_slopes);
    return loss * share;
}

static void act(const void *self, size_t members, const struct pass *passes, const float *const *summaries,
                float *action)
{
    const struct dense *layer = self;
    memset(action, 0, layer->outputs * sizeof *action);
    for (size_t member = 0; member < members; member++) {
        const float *means = dense_forward(layer, &passes[member], summaries[member]);
        for (size_t j = 0; j < layer->outputs; j++)
            action[j] += means[j] / (float)members;
    }
}

static void rescale(const void *self, float *parameters, size_t index, struct rescaling rescaling)
{
    dense_rescale_output(self, parameters, index, rescaling);
}

const struct head head_gaussian = {"gaussian", sizeof(struct dense), shape, learn, act, rescale};
