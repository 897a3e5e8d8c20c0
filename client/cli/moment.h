/* Times as a person types them. */
#pragma once

#include <jansson.h>

#include "schema/error.h"

/* Replaces a flag's text, if it was given, with the Unix seconds that the API takes. The text is Unix seconds; or an
 * ISO date with an optional time, which is local unless it names a zone; or a span such as 90m, 12h or 30d, which
 * counts from now, into the future if `direction` is 1 and into the past if it is -1. */
dirk_status moment_convert_flag(json_t *flags, const char *flag, int direction, dirk_error *error);
