/* Building a request's reply. Nothing is sent from here. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "server/http/auth.h"
#include "server/loop/status.h"

enum { STREAM_BLOCK_BYTES = 64 << 10 };

void reply_discard(struct request *request)
{
    if (request->response)
        MHD_destroy_response(request->response);
    request->response = NULL;
}

void reply_header(struct request *request, const char *name, const char *format, ...)
{
    char value[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    if (request->response)
        MHD_add_response_header(request->response, name, value);
}

dirk_status reply_with(struct request *request, unsigned code, const char *media_type, struct MHD_Response *response)
{
    reply_discard(request);
    request->response = response;
    request->code = code;
    if (media_type)
        reply_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, "%s", media_type);
    return response ? DIRK_OK : FAIL_NO_MEMORY(&request->error);
}

dirk_status reply_buffer(struct request *request, unsigned code, const char *media_type, struct buffer *content)
{
    struct MHD_Response *response =
        content->failed ? NULL : MHD_create_response_from_buffer_with_free_callback(content->size, content->data, free);
    if (response)
        content->data = NULL;
    buffer_free(content);
    return reply_with(request, code, media_type, response);
}

static dirk_status reply_json_as(struct request *request, unsigned code, const char *media_type, json_t *json)
{
    struct buffer text = {0};
    buffer_append_json_line(&text, json);
    json_decref(json);
    return reply_buffer(request, code, media_type, &text);
}

dirk_status reply_json(struct request *request, unsigned code, json_t *json)
{
    return reply_json_as(request, code, "application/json", json);
}

dirk_status reply_done(struct request *request)
{
    return reply_json(request, MHD_HTTP_OK, json_object());
}

dirk_status reply_status(struct request *request, unsigned code)
{
    return reply_json(request, code, status_describe(request->txn, &request->task));
}

dirk_status reply_page(struct request *request, const char *key, const char *cursor, int64_t limit, json_t *items)
{
    bool more = json_array_remove(items, (size_t)limit) == 0;
    json_t *next = more ? json_object_get(json_array_get(items, (size_t)limit - 1), cursor) : NULL;
    return reply_json(request, MHD_HTTP_OK, json_pack("{sO?so}", "next", next, key, items));
}

void reply_problem(struct request *request)
{
    dirk_error *error = &request->error;
    unsigned code = *request->allowed_methods ? MHD_HTTP_METHOD_NOT_ALLOWED : error_to_http(error->status);
    json_t *detail = json_string(error->message);
    if (!detail) { /* it quotes bytes that are not UTF-8, or was cut in mid-character */
        for (char *c = error->message; *c; c++)
            if (*c & 0x80)
                *c = '?';
        detail = json_string(error->message);
    }
    reply_json_as(request, code, "application/problem+json",
                  json_pack("{sssssiso}", "type", "about:blank", "title", MHD_get_reason_phrase_for(code), "status",
                            (int)code, "detail", detail));
    if (code == MHD_HTTP_UNAUTHORIZED)
        reply_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (code == MHD_HTTP_METHOD_NOT_ALLOWED)
        reply_header(request, MHD_HTTP_HEADER_ALLOW, "%s", request->allowed_methods);
}

static ssize_t read_stream(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct stream *stream = context;
    if (stream->sent == stream->pending.size) {
        dirk_error error;
        stream->sent = stream->pending.size = 0;
        if (stream->produce(stream, &error) != DIRK_OK || buffer_check(&stream->pending, &error) != DIRK_OK) {
            stream->server->report(&error);
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
        if (stream->pending.size == 0)
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (auth_check_again(stream->server->store, stream->caller, &error) != DIRK_OK)
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t size = stream->pending.size - stream->sent < room ? stream->pending.size - stream->sent : room;
    memcpy(out, stream->pending.data + stream->sent, size);
    stream->sent += size;
    return (ssize_t)size;
}

static void free_stream(void *context)
{
    struct stream *stream = context;
    buffer_free(&stream->pending);
    stream->release(stream);
}

dirk_status reply_stream(struct request *request, const char *media_type, uint64_t size, struct stream *stream)
{
    stream->server = request->server;
    stream->caller = request->caller.id;
    struct MHD_Response *response =
        MHD_create_response_from_callback(size, STREAM_BLOCK_BYTES, read_stream, stream, free_stream);
    if (!response)
        free_stream(stream);
    return reply_with(request, MHD_HTTP_OK, media_type, response);
}
