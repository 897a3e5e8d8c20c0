/* Parsed specs that requests have finished with. Parsing its task's spec would be a quarter of a small request. */
#pragma once

#include "schema/spec.h"

/* Gives the caller a spec of their own, and in `*key` what to hand back with it. Call spec_pool_give in any case. */
dirk_status spec_pool_take(const char *text, struct spec *spec, char **key, dirk_error *error);
/* Takes both over, and leaves them empty. A spec without a key is freed. */
void spec_pool_give(struct spec *spec, char **key);
