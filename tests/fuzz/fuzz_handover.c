/* What the readers in Python pipe to `dirk import`. */
#include <sodium.h>

#include "client/formats/readers.h"
#include "tests/fuzz/imports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *stream = fmemopen((void *)data, size, "r");
    REQUIRE(stream && sodium_init() >= 0);
    dirk_error error = {0};
    struct import import = {.visit = visit_parcel, .notes = json_array()};
    accepted(handover_read_stream(&import, stream, &error), &error);
    import_free(&import);
    fclose(stream);
    return 0;
}
