/* How large a spec's policy would be. The server builds no network, so this follows from the settings alone. */
#pragma once

#include "schema/spec.h"

/* Of one member. */
double spec_count_parameters(const struct spec *spec);

/* Refuses a policy that a file would have no room for, and a batch that no worker would. */
dirk_status spec_check_size(const struct spec *spec, dirk_error *error);
