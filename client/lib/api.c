#include "client/lib/api.h"

#include <curl/curl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

dirk_status api_send(dirk_client *client, struct api_call call, json_t **reply, dirk_error *error,
                     const char *path_format, ...)
{
    if (reply)
        *reply = NULL;
    char *path;
    va_list arguments;
    va_start(arguments, path_format);
    int length = vasprintf(&path, path_format, arguments);
    va_end(arguments);
    if (length < 0)
        return FAIL_NO_MEMORY(error);
    char *body = call.body ? json_dumps(call.body, JSON_COMPACT) : NULL;
    const dirk_request request = {
        call.method, path, body, body ? strlen(body) : 0, .wait_s = call.wait_s, .repeatable = call.repeatable};
    dirk_reply answer;
    dirk_status status =
        call.body && !body ? FAIL_NO_MEMORY(error) : dirk_client_request(client, &request, &answer, error);
    free(path);
    free(body);
    if (status != DIRK_OK || !reply)
        return status;
    return fields_decode(answer.body, answer.size, "the server's reply", reply, error);
}

void api_append_escaped(struct buffer *path, const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);
    if (escaped)
        buffer_append_text(path, escaped);
    else
        path->failed = true;
    curl_free(escaped);
}
