#include "schema/decimal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_BYTES = 40, MANTISSA_BITS = 52, EXPONENT_BIAS = 1075 };
enum { EXACT_DIGITS = 19, MOST_FIVES = 27, LONGEST_NUMBER_BYTES = 400 };
#define SMALLEST_PLAIN 1e-7
#define LARGEST_PLAIN 0x1p53

// clang-format off
static const uint64_t fives[MOST_FIVES + 1] = {
    1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125, 6103515625,
    30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125, 95367431640625, 476837158203125,
    2384185791015625, 11920928955078125, 59604644775390625, 298023223876953125, 1490116119384765625,
    7450580596923828125,
};
// clang-format on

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
    __uint128_t scale = fives[places];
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

/* digits / 10^places, rounded once. strtod would take most of an import's time. */
static double divide(uint64_t digits, int places)
{
    uint64_t divisor = fives[places];
    if (digits < (uint64_t)1e15 && places < EXACT_DIGITS) /* both are doubles as they are */
        return (double)(int64_t)digits / (double)(int64_t)(divisor << places);
    int up = __builtin_clzll(digits), down = __builtin_clzll(divisor);
    unsigned __int128 dividend = (unsigned __int128)(digits << up) << 62;
    uint64_t quotient = (uint64_t)(dividend / (divisor << down)); /* 62 or 63 bits, so the last one only breaks ties */
    quotient |= (unsigned __int128)quotient * (divisor << down) != dividend;
    uint64_t scale_bits = (uint64_t)(1023 + down - up - 62 - places) << 52;
    double scale;
    memcpy(&scale, &scale_bits, sizeof scale);
    return (double)(int64_t)quotient * scale;
}

static const char *scan_slowly(const char *text, const char *end, double *value)
{
    char copy[LONGEST_NUMBER_BYTES + 1] = "";
    if (end - text > LONGEST_NUMBER_BYTES)
        return NULL;
    memcpy(copy, text, (size_t)(end - text));
    char *comma = strchr(copy, ',');
    if (comma)
        *comma = '.';
    *value = strtod(copy, NULL);
    return end;
}

const char *decimal_scan(const char *text, char mark, double *value)
{
    const char *at = text + (*text == '-' || *text == '+'), *first = at;
    uint64_t digits = 0;
    long places = 0;
    for (; is_digit(*at); at++)
        digits = 10 * digits + (uint64_t)(*at - '0');
    long length = at - first;
    if (*at == mark) {
        const char *fraction = ++at;
        for (; is_digit(*at); at++)
            digits = 10 * digits + (uint64_t)(*at - '0');
        length += places = at - fraction;
    }
    if (length == 0)
        return NULL;
    for (; length > EXACT_DIGITS && (*first == '0' || *first == mark); first++)
        length -= *first == '0';
    if ((*at == 'e' || *at == 'E') && is_digit(at[1 + (at[1] == '-' || at[1] == '+')])) {
        char *end;
        places -= (long)fmax(fmin((double)strtol(at + 1, &end, 10), 1e6), -1e6);
        at = end;
    }
    if (length > EXACT_DIGITS || places < 0 || places > MOST_FIVES)
        return scan_slowly(text, at, value);
    *value = copysign(digits ? divide(digits, (int)places) : 0, *text == '-' ? -1 : 1);
    return at;
}

/* Adds the digits among the next eight bytes, all at once, and returns how many there were. */
static int take_digits(const char *text, uint64_t *digits)
{
    const uint64_t each = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word ^= '0' * each;
    uint64_t others = (word | (word + 6 * each)) & 0xf0 * each;
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    word = word << (32 - 4 * count) << (32 - 4 * count);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *digits = *digits * (fives[count] << count) + (uint32_t)(word * 10000 + (word >> 32));
    return count;
}

const char *decimal_scan_plain(const char *text, double *value)
{
    const char *first = text + (*text == '-');
    uint64_t digits = 0;
    int length = take_digits(first, &digits), places = 0;
    if (first[length] != '.' || length == 0)
        return NULL;
    const char *fraction = first + length + 1;
    length = digits ? length : 0;
    for (int count = 8; count == 8 && places <= EXACT_DIGITS; places += count)
        count = take_digits(fraction + places, &digits);
    if (length + places > EXACT_DIGITS || (fraction[places] | ' ') == 'e')
        return NULL;
    *value = copysign(digits ? divide(digits, places) : 0, (double)(text - first));
    return fraction + places;
}
