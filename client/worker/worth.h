/* How much a label near each candidate is worth, beside the others. */
#pragma once

#include "client/worker/job.h"
#include "client/worker/seeding.h"

enum { STEP_BITS = 32 }; /* a candidate's place is its rollout's number in the mirror, then its step in these bits */

/* Appends a float above 0 for each candidate. Their rollouts must have been scanned. */
dirk_status worth_assess(struct job *job, const struct seeding *candidates, struct buffer *worth, dirk_error *error);
