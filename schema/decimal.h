/* Numbers as text, for exports, where printf would take most of the time. */
#pragma once

#include "schema/buffer.h"

/* As few digits as give the same double back, with a point or an exponent. `value` must be finite. */
void decimal_append(struct buffer *out, double value);
void decimal_append_integer(struct buffer *out, uint64_t value);
