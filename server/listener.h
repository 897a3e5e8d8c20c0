/* The listening socket. */
#pragma once

#include <stdbool.h>

#include "schema/error.h"

struct listener {
    int socket;
    unsigned port;
    char url[128];       /* as it was bound */
    char local_url[128]; /* the same, with loopback in place of "every address" */
};

/* `address` is HOST:PORT or [IPV6]:PORT. Tokens travel in the clear, so beyond loopback it needs `behind_proxy`. */
dirk_status listener_open(const char *address, bool behind_proxy, struct listener *listener, dirk_error *error);
