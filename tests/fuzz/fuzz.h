/* What the libFuzzer targets share. Besides the sanitizers, each holds its parser to a promise with REQUIRE. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "schema/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                                             \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition);                              \
            abort();                                                                                                   \
        }                                                                                                              \
    } while (0)

/* Whether a call succeeded. One that failed must have said why, in an error that started as {0}. */
static inline bool accepted(dirk_status status, const dirk_error *error)
{
    REQUIRE(status == DIRK_OK || (error->status == status && *error->message && status != DIRK_INTERNAL));
    return status == DIRK_OK;
}
