/* The image fields that training needs: the policy's cameras in the spec's order, and then the side cameras. */
#pragma once

#include "schema/spec.h"

struct views {
    size_t cameras, count;
    struct spec_field fields[SPEC_MAX_FIELDS]; /* they borrow from the spec's JSON */
};

void views_find(const struct spec *spec, struct views *views);

/* Whether frames that were kept for one serve the other. */
bool views_match(const struct views *a, const struct views *b);
