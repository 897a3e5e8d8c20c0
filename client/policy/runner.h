/* A model with the memory that it needs to act. Nothing allocates after runner_create. */
#pragma once

#include "client/policy/dirk_policy.h"
#include "client/policy/model.h"

struct runner {
    const struct model *model; /* borrowed */
    float *inputs;             /* the caller fills them, and runner_act normalises them */
    float *scratch;
    struct pass *passes;     /* one for each member */
    const float **summaries; /* likewise */
    float action[SPEC_MAX_ACTION_SIZE];
};

/* Call runner_free whether or not it succeeds. */
dirk_status runner_create(struct runner *runner, const struct model *model, dirk_error *error);
void runner_free(struct runner *runner);

/* Turns `inputs` into `action`, within the bounds. */
dirk_status runner_act(struct runner *runner, dirk_error *error);

/* After runner_act: how far the members' own actions are from `action`, as a root mean square in normalised actions.
 * For a discrete action, the share of members that would choose otherwise. */
double runner_uncertainty(const struct runner *runner);

/* The nearest float that is within the bounds of the action's value `index`. */
float runner_clip(const struct spec_action *action, size_t index, double value);

const struct model *policy_model(const dirk_policy *policy);
