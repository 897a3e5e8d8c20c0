/* Growing bytes. Start from {0}. A failed allocation is remembered, so a run of appends needs one check at its end. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "schema/error.h"

struct buffer {
    uint8_t *data; /* owned; a NUL follows the content once anything was appended */
    size_t size;
    size_t capacity;
    bool failed;
};

/* Adds `size` uninitialised bytes and returns them, or NULL. */
void *buffer_extend(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_append_text(struct buffer *buffer, const char *text);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format, ...);
/* Compact JSON, without or with a newline. A NULL value counts as a failed allocation. */
void buffer_append_json(struct buffer *buffer, const json_t *json);
void buffer_append_json_line(struct buffer *buffer, const json_t *json);
dirk_status buffer_check(const struct buffer *buffer, dirk_error *error);
void buffer_free(struct buffer *buffer);

/* Appends a file's content. */
dirk_status buffer_read_file(struct buffer *buffer, const char *path, dirk_error *error);
