/* Numbers as text in bulk, where printf and strtod would take most of the time. Both ways are exact. */
#pragma once

#include "schema/buffer.h"

/* As few digits as give the same double back, with a point or an exponent. `value` must be finite. */
void decimal_append(struct buffer *out, double value);
void decimal_append_integer(struct buffer *out, uint64_t value);

/* Reads a number whose fraction follows `mark`, to the nearest double. Returns its end, or NULL. */
const char *decimal_scan(const char *text, char mark, double *value);
/* The same, but faster, for the usual -12.345 alone: NULL for any other form. DECIMAL_PADDING_BYTES after the text's
 * end must be readable. */
enum { DECIMAL_PADDING_BYTES = 8 };
const char *decimal_scan_plain(const char *text, double *value);

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}
