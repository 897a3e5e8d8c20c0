/* The three kinds of part that a network is made of: observations → encoder → history → head → action.
 *
 * `self` is a part's own `size` bytes. `shape` fills them in once; after that threads share them, and all that changes
 * is in a pass. "Slopes" are the loss's gradient by the values of the same name. network.c chooses the parts. */
#pragma once

#include "client/policy/layout.h"
#include "client/policy/normaliser.h"
#include "schema/spec.h"

/* Rows to act on or to learn from. All values are normalised, but for a discrete action, which is an index. A row has
 * the `steps` of learner.history, the oldest first, and the actions of the `chunk` steps from its last on. */
struct batch {
    const float *inputs;     /* [steps, rows, inputs] */
    const float *targets;    /* [rows, chunk, action size], within the bounds */
    const float *low, *high; /* [action size] */
    bool forgiving;          /* the loss flattens out for a label that is far off, since it may be a slip */
    /* [rows, chunk]: 1 where a target counts, or 0 where it only repeats the last one that has a label. NULL for all.
     */
    const float *mask;
    const float *pixels; /* [steps, rows, pictures_size] */
    uint32_t unchanged;  /* a bit for each camera whose picture the pass has already encoded */
};

/* It works on each step alone: its pass has a row for each step of each row. */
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

/* It sums up the features, which are [steps, rows, features], as [rows, width]. */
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
    /* Makes one plan, [chunk, action size], of all the members' passes, of one row each. It is not finite if their
     * outputs are not. It may be called again on the same summaries. */
    void (*act)(const void *self, size_t members, const struct pass *passes, const float *const *summaries,
                float *action);
    /* For a warm start: applies `rescaling` to one value of the action, at each step of a chunk. May be NULL. */
    void (*rescale)(const void *self, float *parameters, size_t index, struct rescaling rescaling);
    /* `act` draws from the pass's `random`. It is given one member at a time, since the mean of two draws may lie
     * between two modes. Such a head is never asked to forgive, and learns from experts who differ as they are. */
    bool samples;
};

extern const struct encoder encoder_vector, encoder_convolutional;
extern const struct history history_present, history_stack, history_lstm, history_transformer;
