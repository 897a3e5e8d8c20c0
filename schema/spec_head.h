/* The heads of a policy, and the settings of those that sample. */
#pragma once

#include <stdint.h>

enum { SPEC_MAX_COMPONENTS = 32, SPEC_MAX_BINS = 256 };

enum head_kind { HEAD_GAUSSIAN, HEAD_MIXTURE, HEAD_LATENT, HEAD_DIFFUSION, HEAD_AUTOREGRESSIVE };
extern const char *const head_names[]; /* ends with NULL */

/* learner.sampling. docs/heads.md says which head has which. */
struct spec_sampling {
    int64_t hold_steps; /* for which the same random numbers serve */
    int64_t components;
    int64_t latent_size;
    int64_t denoising_steps;
    int64_t bins;
    double cutoff; /* of the likeliest choice's chance, below which a choice is never drawn */
};
