#include "schema/decimal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_BYTES = 40, MANTISSA_BITS = 52, EXPONENT_BIAS = 1075 };
#define SMALLEST_PLAIN 1e-7
#define LARGEST_PLAIN 0x1p53

/* digits ÷ 10^places */
struct decimal {
    uint64_t digits;
    int places;
};

/* Scales the interval of numbers that round to `value` to 18 digits, exactly, and drops digits while it still holds a
 * whole number. */
static struct decimal shorten(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t fraction = bits & ((1ULL << MANTISSA_BITS) - 1), quarters = 4 * (fraction | 1ULL << MANTISSA_BITS);
    int exponent = (int)(bits >> MANTISSA_BITS) - EXPONENT_BIAS;
    int places = 17 - (int)floor((exponent + MANTISSA_BITS) * M_LN2 / M_LN10), shift = 2 - exponent - places;
    uint64_t power_of_five = 1;
    for (uint64_t square = 5, rest = (uint64_t)places; rest; square *= square, rest /= 2)
        power_of_five *= rest % 2 ? square : 1;
    __uint128_t scale = power_of_five;
    uint64_t below = (uint64_t)((quarters - (fraction ? 2 : 1)) * scale >> shift);
    uint64_t middle = (uint64_t)(quarters * scale >> shift), top = (uint64_t)(((quarters + 2) * scale - 1) >> shift);
    uint64_t dropped = 0;
    for (; places > 0 && top / 10 > below / 10; places--) {
        dropped = middle % 10;
        below /= 10, middle /= 10, top /= 10;
    }
    return (struct decimal){middle + (middle == below || (dropped >= 5 && middle < top)), places};
}

static char *write_backwards(char *end, uint64_t digits)
{
    do
        *--end = (char)('0' + digits % 10);
    while (digits /= 10);
    return end;
}

static void append_by_trial(struct buffer *out, double value)
{
    char text[TEXT_BYTES];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    buffer_append_text(out, text);
    buffer_append_text(out, strpbrk(text, ".e") ? "" : ".0");
}

void decimal_append(struct buffer *out, double value)
{
    double size = fabs(value);
    if (size != 0 && !(size >= SMALLEST_PLAIN && size < LARGEST_PLAIN)) {
        append_by_trial(out, value);
        return;
    }
    struct decimal decimal = size == 0 ? (struct decimal){0} : shorten(size);
    char text[TEXT_BYTES], *start = text + sizeof text;
    if (decimal.places == 0)
        *--start = '0';
    for (; decimal.places > 0; decimal.places--, decimal.digits /= 10)
        *--start = (char)('0' + decimal.digits % 10);
    *--start = '.';
    start = write_backwards(start, decimal.digits);
    if (signbit(value))
        *--start = '-';
    buffer_append(out, start, (size_t)(text + sizeof text - start));
}

void decimal_append_integer(struct buffer *out, uint64_t value)
{
    char text[TEXT_BYTES], *start = write_backwards(text + sizeof text, value);
    buffer_append(out, start, (size_t)(text + sizeof text - start));
}
