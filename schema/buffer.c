#include "schema/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { READ_BYTES = 65536 };

enum { DOUBLING_BYTES = 4 << 20 }; /* larger blocks are remapped and not copied, so small steps are cheap */

void *buffer_extend(struct buffer *buffer, size_t size)
{
    if (buffer->failed || size >= SIZE_MAX / 2 - buffer->size) {
        buffer->failed = true;
        return NULL;
    }
    size_t needed = buffer->size + size + 1;
    if (needed > buffer->capacity) {
        size_t grown = buffer->capacity + buffer->capacity / (buffer->capacity < DOUBLING_BYTES ? 1 : 4);
        size_t capacity = needed > grown ? needed : grown;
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
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    buffer->failed |= length < 0;
    char *room = buffer_extend(buffer, (size_t)length);
    va_start(arguments, format);
    if (room)
        vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
}

static int append_piece(const char *text, size_t size, void *buffer)
{
    buffer_append(buffer, text, size);
    return 0;
}

void buffer_append_json(struct buffer *buffer, const json_t *json)
{
    if (json_dump_callback(json, append_piece, buffer, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
        buffer->failed = true;
}

void buffer_append_json_line(struct buffer *buffer, const json_t *json)
{
    buffer_append_json(buffer, json);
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
    /* A byte more than a regular file has, so that one read both takes it all and meets its end. */
    struct stat info;
    size_t wanted = fstat(fileno(file), &info) == 0 && info.st_size > 0 ? (size_t)info.st_size + 1 : READ_BYTES;
    for (uint8_t *room; !feof(file) && !ferror(file) && (room = buffer_extend(buffer, wanted)); wanted = READ_BYTES) {
        buffer->size -= wanted - fread(room, 1, wanted, file);
        buffer->data[buffer->size] = 0;
    }
    dirk_status status = ferror(file) ? FAIL(error, DIRK_IO, "cannot read %s: %m", path) : buffer_check(buffer, error);
    fclose(file);
    return status;
}
