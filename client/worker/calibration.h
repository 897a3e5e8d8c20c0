/* Fills in a trained model's guidance. Both measures are taken on what the policy has not learned from, since it
 * fits its own rows far better than it will fit a robot's next state. */
#pragma once

#include "client/worker/job.h"

/* Fits the noise to the errors that `judged` makes on the mirror's rows from `first` on, which are not normalised. */
dirk_status calibrate_noise(struct model *model, const struct model *judged, struct job *job,
                            const struct dataset *rows, size_t first, dirk_error *error);

/* An earlier policy that can act on the mirror's states, and the first of the rollouts that it has not learned from. */
struct witness {
    const struct model *model; /* or NULL */
    size_t first_unseen;
};

/* Samples the labeled states, and sets the threshold by the newest rollouts, which it pulls. */
dirk_status calibrate_help(struct model *model, struct job *job, struct witness witness, dirk_error *error);
