/* A request's body: in memory while it is small, and beyond that in a nameless file of the data folder. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "schema/buffer.h"

/* Start from {0}. */
struct body {
    const uint8_t *data; /* after body_finish */
    size_t size;
    struct buffer memory;
    FILE *spool;
    void *mapping;
};

dirk_status body_append(struct body *body, const char *spool_dir, const void *data, size_t size, dirk_error *error);
dirk_status body_finish(struct body *body, dirk_error *error);
void body_free(struct body *body);

/* Decodes it into a new value, within a limit on memory: JSON can take 75 times its size. */
dirk_status body_decode_json(const struct body *body, json_t **out, dirk_error *error);
/* Call once, before any thread starts. */
void body_install_json_budget(void);
