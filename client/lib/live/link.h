/* A live robot's connections, each with a thread: one streams the commands in, and the others carry frames out. */
#pragma once

#include <jansson.h>

#include "dirk_client.h"
#include "schema/buffer.h"

struct link;

struct link_options {
    const dirk_client *client; /* to clone */
    const char *task, *unit;
    /* Both are called on the link's thread. */
    void (*hear)(void *context, json_t *command);
    void (*lose)(void *context);
    void *context;
};

/* Call link_close whether or not it succeeds. It takes NULL. */
dirk_status link_open(const struct link_options *options, struct link **out, dirk_error *error);
void link_close(struct link *link);

/* Takes the bytes, in place of any frame that has not left yet. */
void link_offer(struct link *link, struct buffer *frame);

/* Returns the last frame's round trip, or NAN. `trouble` has DIRK_OK while all is well. */
double link_inspect(struct link *link, dirk_error *trouble);
