#pragma once

#include "client/cli/route.h"

/* Follows the list of experts with how they compare. Fits route.print. */
dirk_status quality_print_experts(const struct invocation *invocation, json_t *reply, dirk_error *error);
