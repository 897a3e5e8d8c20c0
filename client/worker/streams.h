/* Every random number of a job comes from the spec's seed, on a stream that nothing else draws from. */
#pragma once

#include "client/policy/random.h"
#include "schema/spec.h"

enum stream { STREAM_WEIGHTS, STREAM_BATCHES, STREAM_SELECTION, STREAM_PILOT, STREAM_KINDS };

static inline struct random stream_open(const struct spec *spec, enum stream kind, uint64_t index)
{
    return random_seeded((uint64_t)spec->learner.seed, index * STREAM_KINDS + kind);
}
