#include "schema/error.h"

#include <stdarg.h>
#include <stdio.h>

static const unsigned http_codes[] = {
    [DIRK_OK] = 200,        [DIRK_INVALID] = 422,  [DIRK_UNAUTHENTICATED] = 401, [DIRK_FORBIDDEN] = 403,
    [DIRK_NOT_FOUND] = 404, [DIRK_CONFLICT] = 409, [DIRK_TOO_LARGE] = 413,       [DIRK_UNAVAILABLE] = 503,
    [DIRK_NO_MEMORY] = 503, [DIRK_IO] = 507,       [DIRK_CANCELLED] = 503,       [DIRK_INTERNAL] = 500,
};

void error_set(dirk_error *error, dirk_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
}

dirk_status error_prefix(dirk_error *error, const char *format, ...)
{
    const dirk_error cause = *error;
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return FAIL(error, cause.status, "%s: %s", context, cause.message);
}

unsigned error_to_http(dirk_status status)
{
    return http_codes[status];
}

dirk_status error_from_http(long code)
{
    if (code == http_codes[DIRK_IO]) /* the server's disk, not the caller's: it is worth trying again */
        return DIRK_UNAVAILABLE;
    for (size_t status = 0; status < COUNT_OF(http_codes); status++)
        if (http_codes[status] == code)
            return (dirk_status)status;
    if (code / 100 == 2 || code == 304)
        return DIRK_OK;
    return code >= 500 || code == 408 || code == 429 ? DIRK_UNAVAILABLE : DIRK_INVALID;
}
