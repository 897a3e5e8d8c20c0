/* Filling and passing on a dirk_error, and the one table between statuses and HTTP. */
#pragma once

#include "dirk_error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Fills `error` and evaluates to `status`. */
#define FAIL(error, status, ...) (error_set((error), (status), __VA_ARGS__), (status))
#define FAIL_NO_MEMORY(error) FAIL(error, DIRK_NO_MEMORY, "out of memory")

/* Returns a failure to the caller. Only for functions that hold nothing to release. */
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        dirk_status tried = (call);                                                                                    \
        if (tried != DIRK_OK)                                                                                          \
            return tried;                                                                                              \
    } while (0)

__attribute__((format(printf, 3, 4))) void error_set(dirk_error *error, dirk_status status, const char *format, ...);

/* Puts "CONTEXT: " before the message, and returns the error's status. */
__attribute__((format(printf, 2, 3))) dirk_status error_prefix(dirk_error *error, const char *format, ...);

unsigned error_to_http(dirk_status status);
dirk_status error_from_http(long code);
