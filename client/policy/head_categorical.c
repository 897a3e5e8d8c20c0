/* A discrete action as a softmax over its choices, with the cross-entropy as the loss. */
#include "client/policy/dense.h"
#include "client/policy/heads.h"

/* A choice this far behind counts as no further: its chance would be a denormal number, and those are slow. */
#define LOWEST_LOGIT (-30.F)
/* A forgiving batch has Zhang and Sabuncu's generalised cross-entropy, in which a label's pull shrinks with this power
 * of its chance. A share of the plain one stays, or training can give up on a whole choice. */
#define FORGIVENESS 0.5F
#define PLAIN_SHARE 0.2F

static void shape(void *self, const struct spec *spec, size_t width, struct layout *layout)
{
    *(struct dense *)self = dense_shape(layout, "head", width, (size_t)spec->action.choices, ACTIVATION_NONE);
}

static size_t find_highest(const float *values, size_t count)
{
    size_t highest = 0;
    for (size_t j = 1; j < count; j++)
        highest = values[j] > values[highest] ? j : highest;
    return highest;
}

/* Returns the logarithm of the sum of the logits' exponentials. May work in place. */
static float softmax(const float *logits, size_t count, float *chances)
{
    float highest = logits[find_highest(logits, count)], sum = 0;
    for (size_t j = 0; j < count; j++) {
        float logit = logits[j] - highest;
        chances[j] = expf(logit < LOWEST_LOGIT ? LOWEST_LOGIT : logit);
        sum += chances[j];
    }
    for (size_t j = 0; j < count; j++)
        chances[j] /= sum;
    return highest + logf(sum);
}

static double learn(const void *self, const struct pass *pass, const struct batch *batch, const float *summary,
                    float *summary_slopes)
{
    const struct dense *layer = self;
    const float *logits = dense_forward(layer, pass, summary);
    float *slopes = pass_scratch(pass, layer->slopes), share = 1 / (float)pass->rows;
    double loss = 0;
    for (size_t row = 0; row < pass->rows; row++, logits += layer->outputs, slopes += layer->outputs) {
        size_t choice = (size_t)batch->targets[row];
        float surprise = softmax(logits, layer->outputs, slopes) - logits[choice];
        float plain = batch->forgiving ? PLAIN_SHARE : 1, power = expf(-FORGIVENESS * fminf(surprise, -LOWEST_LOGIT));
        float belief = plain + (1 - plain) * power;
        loss += plain * surprise + (1 - plain) * (1 - power) / FORGIVENESS;
        slopes[choice] -= 1;
        for (size_t j = 0; j < layer->outputs; j++)
            slopes[j] *= belief * share;
    }
    dense_backward(layer, pass, summary, summary_slopes);
    return loss * share;
}

/* Averages chances, never indexes: left and right must not make straight. */
static void act(const void *self, size_t members, const struct pass *passes, const float *const *summaries,
                float *action)
{
    const struct dense *layer = self;
    float *totals = pass_scratch(&passes[0], layer->values);
    for (size_t member = 0; member < members; member++) {
        float *chances = dense_forward(layer, &passes[member], summaries[member]);
        softmax(chances, layer->outputs, chances);
        for (size_t j = 0; member > 0 && j < layer->outputs; j++)
            totals[j] += chances[j];
    }
    *action = isfinite(totals[0]) ? (float)find_highest(totals, layer->outputs) : NAN;
}

const struct head head_categorical = {"categorical", sizeof(struct dense), shape, learn, act, NULL};
