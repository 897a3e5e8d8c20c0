/* For the targets that read rollouts. */
#pragma once

#include "schema/rollout.h"
#include "tests/fuzz/fuzz.h"

enum { FUZZ_SPECS = 2 };

/* A task with a continuous action and a camera, or one with a discrete action. seeds.py has rollouts of both. */
const struct spec *fuzz_spec(size_t index);

/* Reads all that the server would of a rollout that was accepted, and requires that its JSON is accepted too. */
void require_usable_rollout(const struct spec *spec, const struct rollout *rollout);
