/* A policy that would be too large is refused with its spec. The server builds no network, so this counts the weights
 * that grow with the settings alone: never more than model_create finds, and all but the same where it matters. */
#include <math.h>

#include "schema/safetensors.h"
#include "schema/spec_settings.h"

enum { SPARE_TENSORS = 24 }; /* for each member's head, and for what is no member's */

static double count_tower(const struct spec_learner *learner, const struct spec_picture *picture, double *outputs)
{
    double width = (double)picture->width, height = (double)picture->height, channels = 3, weights = 0;
    for (size_t i = 0; i < learner->channel_count; i++) {
        double side = i ? SPEC_PATCH_SIDE_PX : SPEC_FIRST_PATCH_SIDE_PX;
        weights += fmin(side, width) * fmin(side, height) * channels * (double)learner->channels[i];
        width = floor(fmax(width - side, 0) / 2) + 1;
        height = floor(fmax(height - side, 0) / 2) + 1;
        channels = (double)learner->channels[i];
    }
    *outputs += width * height * channels;
    return weights;
}

static double count_head(const struct spec *spec, double width)
{
    const struct spec_sampling *sampling = &spec->learner.sampling;
    double plan =
        (double)(spec->learner.chunk_steps * (spec->action.discrete ? spec->action.choices : spec->action.size));
    const double columns[] = {[HEAD_GAUSSIAN] = plan,
                              [HEAD_MIXTURE] = 2 * (double)sampling->components * plan,
                              [HEAD_LATENT] = 4 * width + 2 * plan,
                              [HEAD_DIFFUSION] = 2 * width + 2 * plan,
                              [HEAD_AUTOREGRESSIVE] = width + (double)(sampling->bins + 1) * plan};
    return width * columns[spec->learner.head];
}

static double count_weights(const struct spec *spec)
{
    const struct spec_learner *learner = &spec->learner;
    double width = 0, weights = 0;
    for (const struct spec_field *field = spec->fields; field < spec->fields + spec->field_count; field++) {
        weights += spec_is_camera(field) ? count_tower(learner, &field->picture, &width) : 0;
        width += field->policy ? (double)field->size : 0;
    }
    for (size_t i = 0; i < learner->hidden_count; i++) {
        weights += (width + 1) * (double)learner->hidden[i];
        width = (double)learner->hidden[i];
    }
    const int64_t recurrent_squares = 8; /* of the width, in a layer of either an LSTM or a transformer */
    int64_t squares = learner->history_model == HISTORY_STACK ? learner->history_steps + learner->history_layers - 1
                                                              : recurrent_squares * learner->history_layers;
    return weights + count_head(spec, width) + (learner->history_steps > 1 ? (double)squares * width * width : 0);
}

dirk_status spec_check_size(const struct spec *spec, dirk_error *error)
{
    const struct spec_learner *learner = &spec->learner;
    double bytes = (double)learner->members * count_weights(spec) * sizeof(float);
    if (bytes > SPEC_MAX_POLICY_BYTES)
        return FAIL(error, DIRK_INVALID,
                    "learner: the policy would take %.0f MiB, and the limit is %d: lower hidden or members%s",
                    ceil(bytes / (1 << 20)), SPEC_MAX_POLICY_BYTES >> 20,
                    learner->channel_count ? ", or the cameras' resize" : "");
    const size_t history_layer_tensors = 10;
    size_t tensors = 2 * (spec_count_cameras(spec) * learner->channel_count + learner->hidden_count) +
                     history_layer_tensors * (size_t)learner->history_layers + SPARE_TENSORS;
    if (tensors * (size_t)learner->members > SAFETENSORS_MAX_TENSORS)
        return FAIL(error, DIRK_INVALID, "learner.members: with so many layers, a policy file has room for %zu",
                    SAFETENSORS_MAX_TENSORS / tensors);
    return DIRK_OK;
}
