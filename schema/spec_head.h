/* The heads of a policy, and the settings of those that sample. */
#pragma once

#include <stdint.h>

enum head_kind { HEAD_GAUSSIAN, HEAD_MIXTURE, HEAD_LATENT, HEAD_DIFFUSION, HEAD_AUTOREGRESSIVE };
extern const char *const head_names[]; /* ends with NULL */

/* learner.sampling */
struct spec_sampling {
    int64_t steps;
};
