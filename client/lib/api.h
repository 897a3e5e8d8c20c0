/* JSON requests, for the code of this project that is built on dirk_client. */
#pragma once

#include <jansson.h>

#include "dirk_client.h"
#include "schema/error.h"

struct api_call {
    const char *method;
    json_t *body;  /* borrowed, or NULL */
    double wait_s; /* as in dirk_request */
    bool repeatable;
};

/* `reply` may be NULL; otherwise the caller owns `*reply`. The path is below /api/v1. */
__attribute__((format(printf, 5, 6))) dirk_status api_send(dirk_client *client, struct api_call call, json_t **reply,
                                                           dirk_error *error, const char *path_format, ...);

#define api_get(client, reply, error, ...) api_send(client, (struct api_call){"GET"}, reply, error, __VA_ARGS__)
