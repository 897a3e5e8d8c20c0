#include "schema/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *buffer_extend(struct buffer *buffer, size_t size)
{
    if (buffer->failed || size >= SIZE_MAX / 2 - buffer->size) {
        buffer->failed = true;
        return NULL;
    }
    size_t needed = buffer->size + size + 1;
    if (needed > buffer->capacity) {
        size_t capacity = needed > 2 * buffer->capacity ? needed : 2 * buffer->capacity;
        uint8_t *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    buffer->size += size;
    buffer->data[buffer->size] = 0;
    return buffer->data + buffer->size - size;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    void *room = buffer_extend(buffer, size);
    if (room && size)
        memcpy(room, data, size);
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        buffer->failed = true;
        return;
    }
    buffer_append(buffer, text, (size_t)length);
    free(text);
}

static int append_piece(const char *text, size_t size, void *buffer)
{
    buffer_append(buffer, text, size);
    return 0;
}

void buffer_append_json_line(struct buffer *buffer, const json_t *json)
{
    if (json_dump_callback(json, append_piece, buffer, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
        buffer->failed = true;
    buffer_append_text(buffer, "\n");
}

dirk_status buffer_check(const struct buffer *buffer, dirk_error *error)
{
    return buffer->failed ? FAIL_NO_MEMORY(error) : DIRK_OK;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

dirk_status buffer_read_file(struct buffer *buffer, const char *path, dirk_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL(error, DIRK_IO, "cannot open %s: %m", path);
    uint8_t block[16384];
    size_t size;
    do {
        size = fread(block, 1, sizeof block, file);
        buffer_append(buffer, block, size);
    } while (size == sizeof block && !buffer->failed);
    dirk_status status = ferror(file) ? FAIL(error, DIRK_IO, "cannot read %s: %m", path) : buffer_check(buffer, error);
    fclose(file);
    return status;
}
