#include "client/formats/number.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"

enum { STAMP_BYTES = 23 };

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
            rest = decimal_scan(rest, *rest, &fraction);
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
