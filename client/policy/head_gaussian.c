/* A continuous action as the mean of a Gaussian of fixed spread, so the loss is the squared error. A forgiving batch
 * gives it Cauchy's heavy tails. */
#include <string.h>

#include "client/policy/dense.h"
#include "client/policy/heads.h"

/* A label pulls hardest when it is missed by this far, in spreads of the action. The same distance serves up to
 * TAIL_VALUES values, since the more there are, the less a slip looks like an honest miss. */
#define TAIL_SCALE 0.3F
#define TAIL_VALUES 6

static void shape(void *self, const struct spec *spec, size_t width, struct layout *layout)
{
    *(struct dense *)self = dense_shape(layout, "head", width, (size_t)spec->action.size, ACTIVATION_NONE);
}

static double learn(const void *self, const struct pass *pass, const struct batch *batch, const float *summary,
                    float *summary_slopes)
{
    const struct dense *layer = self;
    const float *means = dense_forward(layer, pass, summary);
    size_t size = layer->outputs;
    float *slopes = pass_scratch(pass, layer->slopes), share = 1 / (float)(pass->rows * size);
    double loss = 0;
    const float *targets = batch->targets, tail = TAIL_SCALE * TAIL_SCALE * fmaxf((float)size / TAIL_VALUES, 1);
    for (size_t row = 0; row < pass->rows; row++, means += size, targets += size, slopes += size) {
        float squares = 0;
        for (size_t j = 0; j < size; j++) {
            float target = targets[j], miss = means[j] - target;
            /* Clipping makes any prediction beyond a bound exactly right for a label at that bound. */
            bool saturated = ((target >= batch->high[j]) & (miss > 0)) | ((target <= batch->low[j]) & (miss < 0));
            slopes[j] = saturated ? 0 : miss;
            squares += slopes[j] * slopes[j];
        }
        /* A slip spoils the whole action, so its values are forgiven together. */
        float surprise = batch->forgiving ? 1 + squares / tail : 1;
        loss += batch->forgiving ? tail * logf(surprise) : squares;
        for (size_t j = 0; j < size; j++)
            slopes[j] *= 2 * share / surprise;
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
