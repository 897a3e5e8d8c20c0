/* One kept connection to dirkd: through libdirk, or a bare socket that shows what the server can do alone. */
#pragma once

#include "dirk_client.h"
#include "schema/buffer.h"

struct link {
    dirk_client *client; /* NULL for a bare socket */
    int socket;
    struct buffer head, received;
};

/* `via` is "http" or "library". Call link_close whether or not it succeeds. */
dirk_status link_open(struct link *link, const char *via, dirk_error *error);
/* As dirk_client_request. A bare socket takes no streamed reply. */
dirk_status link_request(struct link *link, const dirk_request *request, dirk_reply *reply, dirk_error *error);
void link_close(struct link *link);
