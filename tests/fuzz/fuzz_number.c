/* The importer's numbers and the exporter's are the C library's, to the last bit. */
#include <math.h>

#include "client/formats/number.h"
#include "schema/decimal.h"
#include "tests/fuzz/fuzz.h"

static bool same(double first, double second)
{
    return first == second && signbit(first) == signbit(second);
}

static void require_round_trip(double value)
{
    if (!isfinite(value))
        return;
    struct buffer text = {0};
    decimal_append(&text, value);
    double scanned;
    REQUIRE(same(strtod((const char *)text.data, NULL), value));
    REQUIRE(decimal_scan((const char *)text.data, '.', &scanned) && same(scanned, value));
    buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    double value;
    REQUIRE(text);
    number_may_be_grouped(text);
    REQUIRE(!number_read_clock(text, &value) || isfinite(value));
    REQUIRE(!number_read_stamp(text, &value) || isfinite(value));
    const char *end = decimal_scan(text, '.', &value);
    if (end) {
        text[end - text] = 0;
        REQUIRE(same(strtod(text, NULL), value));
        require_round_trip(value);
    }
    if (size >= sizeof value) {
        memcpy(&value, data, sizeof value);
        require_round_trip(value);
    }
    free(text);
    return 0;
}
