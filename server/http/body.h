/* The body of a request or a reply, which may wait long for a slow client: in memory while the budget has room for it,
 * and otherwise in a nameless file of the data folder. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "schema/buffer.h"
#include "schema/mapping.h"

/* Start from {0}. */
struct body {
    const uint8_t *data; /* after body_finish */
    size_t size;
    struct buffer memory;
    size_t parked_bytes;
    bool spooled;
    int spool;
    struct mapping mapping;
};

/* For a request. `expected_size` is 0 if it is not known. */
dirk_status body_begin(struct body *body, const char *spool_dir, size_t expected_size, dirk_error *error);
dirk_status body_append(struct body *body, const char *spool_dir, const void *data, size_t size, dirk_error *error);
dirk_status body_finish(struct body *body, dirk_error *error);
/* What readers of `data` tell of their progress, or NULL. */
struct mapping *body_mapping(struct body *body);
/* The body with a NUL after it, which is valid until `copy` is freed. */
dirk_status body_text(const struct body *body, struct buffer *copy, const char **text, dirk_error *error);
dirk_status body_decode_json(const struct body *body, json_t **out, dirk_error *error);

/* For a reply: replaces the body with the buffer's bytes, and leaves the buffer empty. */
void body_take(struct body *body, const char *spool_dir, struct buffer *content);
/* Returns how many bytes it copied, or -1. */
ssize_t body_read(const struct body *body, size_t position, void *out, size_t room);

void body_free(struct body *body);
