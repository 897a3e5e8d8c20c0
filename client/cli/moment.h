/* Times as a person types them. */
#pragma once

#include "schema/error.h"

/* Reads Unix seconds, or an ISO date with an optional time, which is local unless it names a zone. `what` names the
 * text in messages. */
dirk_status moment_parse(const char *text, const char *what, double *unix_s, dirk_error *error);
