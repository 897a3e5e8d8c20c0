#include "client/formats/number.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"

enum { EXACT_DIGITS = 19, MOST_FIVES = 27, LONGEST_NUMBER_BYTES = 400, STAMP_BYTES = 23 };

static const uint64_t fives[MOST_FIVES + 1] = {1,
                                               5,
                                               25,
                                               125,
                                               625,
                                               3125,
                                               15625,
                                               78125,
                                               390625,
                                               1953125,
                                               9765625,
                                               48828125,
                                               244140625,
                                               1220703125,
                                               6103515625,
                                               30517578125,
                                               152587890625,
                                               762939453125,
                                               3814697265625,
                                               19073486328125,
                                               95367431640625,
                                               476837158203125,
                                               2384185791015625,
                                               11920928955078125,
                                               59604644775390625,
                                               298023223876953125,
                                               1490116119384765625,
                                               7450580596923828125};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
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

const char *number_scan(const char *text, char mark, double *value)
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

const char *number_scan_plain(const char *text, double *value)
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

bool number_may_be_grouped(const char *text)
{
    text += *text == '-' || *text == '+';
    if (*text == '0')
        return false;
    size_t lead = 0;
    while (is_digit(text[lead]))
        lead++;
    const char *group = text + lead + 1;
    return lead >= 1 && lead <= 3 && text[lead] && is_digit(group[0]) && is_digit(group[1]) && is_digit(group[2]) &&
           !group[3];
}

bool number_read_clock(const char *text, double *seconds)
{
    static const char *const layouts[] = {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y/%m/%d %H:%M:%S", "%H:%M:%S"};
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        struct tm moment = {.tm_year = 70, .tm_mday = 1}, zone = {0};
        const char *rest = strptime(text, layouts[i], &moment);
        double fraction = 0;
        if (rest && (*rest == '.' || *rest == ','))
            rest = number_scan(rest, *rest, &fraction);
        if (rest && *rest)
            rest = strptime(rest, "%z", &zone);
        if (rest && !*rest && fraction <= 1) { /* with an exponent it could be anything */
            *seconds = (double)(timegm(&moment) - zone.tm_gmtoff) + fraction;
            return true;
        }
    }
    return false;
}

bool number_read_stamp(const char *path, double *milliseconds)
{
    const char *dot = strrchr(path, '.');
    if (!dot || dot - path < STAMP_BYTES)
        return false;
    struct tm moment = {0};
    const char *rest = strptime(dot - STAMP_BYTES, "%Y_%m_%d_%H_%M_%S_", &moment);
    if (!rest || rest + 3 != dot || strspn(rest, DIGITS) != 3)
        return false;
    *milliseconds = 1000 * (double)timegm(&moment) + (double)strtol(rest, NULL, 10);
    return true;
}
