/* The shape that a policy's members share: encoder × history × head. It holds no parameters, and never changes. */
#pragma once

#include "client/policy/parts.h"

struct network {
    const struct encoder *encoder;
    const struct history *history;
    const struct head *head;
    void *encoder_self, *history_self, *head_self;
    struct layout layout;
    size_t steps, features; /* that the history sums up */
    size_t embedding_size;  /* the summary's width; or 0 where the present inputs are all that it is made of */
    size_t head_parameters; /* the first of them: they come last */
    size_t summary_slopes;  /* in the scratch */
    /* The encoder's scratch comes last, so that a robot needs only one step's. */
    size_t encoder_scratch, step_scratch;
};

/* Call network_free whether or not it succeeds. */
dirk_status network_create(const struct spec *spec, struct network *network, dirk_error *error);
void network_free(struct network *network);

/* Whether the parameters of one fit the other. */
bool network_matches(const struct network *a, const struct network *b);

/* The encoder's part of a pass, with so many steps for each row. */
struct pass network_encoder_pass(const struct network *network, const struct pass *pass, size_t steps);

/* Returns what the head works from. */
const float *network_summarise(const struct network *network, const struct pass *pass, const struct batch *batch);

/* Each returns the batch's mean loss, and adds its gradient to the pass's: for the head alone, or for all. */
double network_learn_head(const struct network *network, const struct pass *pass, const struct batch *batch);
double network_learn(const struct network *network, const struct pass *pass, const struct batch *batch);
