/* Which server a client talks to, and with which token. */
#pragma once

#include "dirk_client.h"
#include "schema/discovery.h"

enum { ENDPOINT_MAX_TEXT_BYTES = 1024 };

struct endpoint {
    char url[ENDPOINT_MAX_TEXT_BYTES];        /* with no pin, and no slash at its end */
    char pinned_url[ENDPOINT_MAX_TEXT_BYTES]; /* the same with its pin, if it has one */
    char pin[64];                             /* as libcurl takes it; "" to check the certificate's chain and name */
    char token[ENDPOINT_MAX_TEXT_BYTES];
    char data_dir[PATH_MAX];     /* of the local server that gave the address or the token, or "" */
    bool local_url, local_token; /* which of them it gave */
    bool direct;                 /* on this machine, so never reached through a proxy */
};

dirk_status endpoint_resolve(const dirk_client_options *options, struct endpoint *endpoint, dirk_error *error);

/* Reads again what a local server gave. It may have restarted on another port, or have left its port to a stranger. */
dirk_status endpoint_refresh(struct endpoint *endpoint, dirk_error *error);
