#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "schema/decimal.h"

static size_t significant_digits(const char *text)
{
    size_t count = 0, kept = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        kept = *text == '.' || *text == '0' ? kept : count;
    }
    return kept;
}

static void check(double value)
{
    struct buffer text = {0};
    decimal_append(&text, value);
    double back = strtod((char *)text.data, NULL);
    if (back != value || signbit(back) != signbit(value))
        fail_msg("%a was written as %s", value, text.data);
    char shorter[320];
    int digits = (int)significant_digits((char *)text.data);
    snprintf(shorter, sizeof shorter, "%.*g", digits - 1, value);
    if (digits > 1 && isnormal(value) && strtod(shorter, NULL) == value)
        fail_msg("%s is longer than %s", text.data, shorter);
    buffer_free(&text);
}

static void every_number_reads_back_from_its_shortest_text(void **unused)
{
    (void)unused;
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < 40000; i++) {
        double value = ldexp(erand48(seed) - 0.5 + 0x1p-48 * erand48(seed), i % 100 - 35);
        check(value);
        check((float)value);
        check(round(value * 1000) / 1000);
    }
    for (int exponent = -1074; exponent < 1024; exponent++) {
        check(ldexp(1, exponent));
        check(nextafter(ldexp(1, exponent), 0));
        check(pow(10, exponent % 40));
    }
}

static void numbers_are_spelled_as_json_reals(void **unused)
{
    (void)unused;
    struct buffer text = {0};
    const double values[] = {0, -0.0, 1, -250, 0.1, 1.5e-7, 1e22, 0x1p53};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        decimal_append(&text, values[i]);
        buffer_append_text(&text, " ");
    }
    decimal_append_integer(&text, 907);
    assert_string_equal((char *)text.data, "0.0 -0.0 1.0 -250.0 0.1 0.00000015 1e+22 9007199254740992.0 907");
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_number_reads_back_from_its_shortest_text),
        cmocka_unit_test(numbers_are_spelled_as_json_reals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
