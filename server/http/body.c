#include "server/http/body.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "schema/fields.h"
#include "server/memory.h"

enum { TINY_BYTES = 4 << 10, MAX_REQUEST_IN_MEMORY_BYTES = 8 << 20 };

static dirk_status fail_to_spool(dirk_error *error)
{
    return FAIL(error, DIRK_IO, "cannot spool the request to the data folder: %m");
}

/* Whether `bytes` in all may stay in memory. */
static bool park(struct body *body, size_t bytes)
{
    if (bytes <= TINY_BYTES || bytes <= body->parked_bytes)
        return true;
    if (!memory_park(bytes - body->parked_bytes))
        return false;
    body->parked_bytes = bytes;
    return true;
}

static void free_memory(struct body *body)
{
    buffer_free(&body->memory);
    if (body->parked_bytes)
        memory_unpark(body->parked_bytes);
    body->parked_bytes = 0;
}

static bool write_all(int file, const uint8_t *data, size_t size)
{
    for (ssize_t written = 0; size > 0; data += written, size -= (size_t)written)
        if ((written = write(file, data, size)) < 0)
            return false;
    return true;
}

/* Moves what is in memory to the file. */
static bool spool(struct body *body, const char *spool_dir)
{
    if (!body->spooled) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/spool-XXXXXX", spool_dir);
        if ((body->spool = mkostemp(path, O_CLOEXEC)) < 0)
            return false;
        unlink(path);
        body->spooled = true;
    }
    if (!write_all(body->spool, body->memory.data, body->memory.size))
        return false;
    free_memory(body);
    return true;
}

dirk_status body_begin(struct body *body, const char *spool_dir, size_t expected_size, dirk_error *error)
{
    if (expected_size > MAX_REQUEST_IN_MEMORY_BYTES || !park(body, expected_size))
        return spool(body, spool_dir) ? DIRK_OK : fail_to_spool(error);
    if (expected_size)
        buffer_extend(&body->memory, expected_size);
    body->memory.size = 0;
    return buffer_check(&body->memory, error);
}

dirk_status body_append(struct body *body, const char *spool_dir, const void *data, size_t size, dirk_error *error)
{
    body->size += size;
    bool has_room = body->size < body->memory.capacity;
    if (!body->spooled && (has_room || (body->size <= MAX_REQUEST_IN_MEMORY_BYTES && park(body, 2 * body->size)))) {
        buffer_append(&body->memory, data, size);
        return buffer_check(&body->memory, error);
    }
    return spool(body, spool_dir) && write_all(body->spool, data, size) ? DIRK_OK : fail_to_spool(error);
}

dirk_status body_finish(struct body *body, dirk_error *error)
{
    body->data = body->memory.data;
    if (!body->spooled)
        return DIRK_OK;
    void *data = mmap(NULL, body->size, PROT_READ, MAP_SHARED, body->spool, 0);
    if (data == MAP_FAILED)
        return fail_to_spool(error);
    body->data = body->mapping.data = data;
    body->mapping.size = body->size;
    return DIRK_OK;
}

struct mapping *body_mapping(struct body *body)
{
    return body->spooled ? &body->mapping : NULL;
}

dirk_status body_text(const struct body *body, struct buffer *copy, const char **text, dirk_error *error)
{
    *text = body->size ? (const char *)body->data : "";
    if (!body->spooled)
        return DIRK_OK;
    char *room = buffer_extend(copy, body->size); /* which the budget sees, unlike the mapping */
    *text = room;
    TRY(buffer_check(copy, error));
    return body_read(body, 0, room, body->size) == (ssize_t)body->size ? DIRK_OK : fail_to_spool(error);
}

dirk_status body_decode_json(const struct body *body, json_t **out, dirk_error *error)
{
    struct buffer copy = {0};
    const char *text;
    dirk_status status = body_text(body, &copy, &text, error);
    if (status == DIRK_OK)
        status = fields_decode(text, body->size, "the body", out, error);
    buffer_free(&copy);
    return status;
}

void body_take(struct body *body, const char *spool_dir, struct buffer *content)
{
    body_free(body);
    body->memory = *content;
    body->size = content->size;
    *content = (struct buffer){0};
    if (park(body, body->memory.capacity) || spool(body, spool_dir) || !body->spooled)
        return;
    close(body->spool); /* reads go on when the disk is full */
    body->spooled = false;
}

ssize_t body_read(const struct body *body, size_t position, void *out, size_t room)
{
    size_t size = body->size - position < room ? body->size - position : room;
    if (body->spooled)
        return pread(body->spool, out, size, (off_t)position);
    memcpy(out, body->memory.data + position, size);
    return (ssize_t)size;
}

void body_free(struct body *body)
{
    if (body->mapping.data)
        munmap(body->mapping.data, body->size);
    if (body->spooled)
        close(body->spool);
    free_memory(body);
    *body = (struct body){0};
}
