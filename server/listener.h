/* The listening socket. */
#pragma once

#include "schema/error.h"

enum { LISTENER_URL_BYTES = 128 };
enum protection { PROTECTION_NONE, PROTECTION_PROXY, PROTECTION_TLS };

struct listener {
    int socket;
    unsigned port;
    char url[LISTENER_URL_BYTES];        /* as it was bound */
    char local_url[LISTENER_URL_BYTES];  /* the same, with loopback in place of "every address" */
    char public_url[LISTENER_URL_BYTES]; /* or with this machine's name */
};

/* `address` is HOST:PORT or [IPV6]:PORT. Beyond loopback, tokens need some protection. */
dirk_status listener_open(const char *address, enum protection protection, struct listener *listener,
                          dirk_error *error);
