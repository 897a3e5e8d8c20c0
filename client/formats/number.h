/* Numbers and times as logs spell them. */
#pragma once

#include "schema/decimal.h"

/* Whether a number such as 1,234 or 1.234 might also be a whole one with a thousands separator. */
bool number_may_be_grouped(const char *text);

/* Reads "2024-05-01 13:45:10.25", the same with a T or a zone, or "13:45:10.25", as seconds. */
bool number_read_clock(const char *text, double *seconds);

/* Reads the time in a name such as center_2019_05_31_15_32_00_554.jpg, as milliseconds. */
bool number_read_stamp(const char *path, double *milliseconds);
