/* The heads, and which of them a spec asks for. */
#pragma once

#include "client/policy/parts.h"

extern const struct head head_gaussian, head_categorical;

const struct head *heads_choose(const struct spec *spec);
