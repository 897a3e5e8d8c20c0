/* The three kinds of part that a network is made of: observations → encoder → history → head → action.
 *
 * `self` is a part's own `size` bytes. `shape` fills them in once; after that threads share them, and all that changes
 * is in a pass. "Slopes" are the loss's gradient by the values of the same name. network.c chooses the parts. */
#pragma once

#include "client/policy/layout.h"
#include "client/policy/normaliser.h"
#include "schema/spec.h"

/* Rows to act on or to learn from. All values are normalised, but for a discrete action, which is an index. */
struct batch {
    const float *inputs;     /* [rows, inputs] */
    const float *targets;    /* [rows, action size], within the bounds */
    const float *low, *high; /* [action size] */
    bool forgiving;          /* the loss flattens out for a label that is far off, since it may be a slip */
};

struct encoder {
    const char *name;
    size_t size;
    /* Returns the number of features. */
    size_t (*shape)(void *self, const struct spec *spec, struct layout *layout);
    const float *(*forward)(const void *self, const struct pass *pass, const struct batch *batch);
    void (*backward)(const void *self, const struct pass *pass, const struct batch *batch, const float *feature_slopes);
    /* For a warm start: keeps the features, where what was input `index` now follows from it by `rescaling`. */
    void (*rescale)(const void *self, float *parameters, size_t index, struct rescaling rescaling);
};

struct history {
    const char *name;
    size_t size;
    /* Returns the width of the summary that it makes of the features. */
    size_t (*shape)(void *self, const struct spec *spec, size_t features, struct layout *layout);
    const float *(*forward)(const void *self, const struct pass *pass, const float *features);
    /* Returns the features' slopes. */
    const float *(*backward)(const void *self, const struct pass *pass, const float *features,
                             const float *summary_slopes);
};

struct head {
    const char *name;
    size_t size;
    void (*shape)(void *self, const struct spec *spec, size_t width, struct layout *layout);
    /* Forward and backward: returns the mean loss, and writes the summary's slopes. */
    double (*learn)(const void *self, const struct pass *pass, const struct batch *batch, const float *summary,
                    float *summary_slopes);
    /* Makes one action of all the members' passes, of one row each. It is not finite if their outputs are not. */
    void (*act)(const void *self, size_t members, const struct pass *passes, const float *const *summaries,
                float *action);
    /* For a warm start: applies `rescaling` to one value of the action. NULL where actions are not normalised. */
    void (*rescale)(const void *self, float *parameters, size_t index, struct rescaling rescaling);
};

extern const struct encoder encoder_vector;
extern const struct history history_present;
extern const struct head head_gaussian, head_categorical;
