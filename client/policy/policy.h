/* What the rest of libdirk may do with a policy, beyond dirk_policy.h. */
#pragma once

#include "client/policy/dirk_policy.h"

/* Forgets the rest of an action chunk, and keeps the history. */
void policy_drop_plan(dirk_policy *policy);
