/* A connection to dirkd, and any request of its API. A handle is for one thread at a time. */
#ifndef DIRK_CLIENT_H
#define DIRK_CLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "dirk_error.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dirk_client dirk_client;

typedef struct dirk_client_options {
    const char *url;      /* by default DIRK_URL, or else the server that runs on this machine */
    const char *token;    /* by default DIRK_TOKEN, or else that local server's operator token */
    const char *data_dir; /* by default DIRK_DATA: chooses among several local servers */
    double retry_s;       /* how long a repeatable request is retried while the server is unavailable */
    /* Optional. Asked several times a second during a request, which ends with DIRK_CANCELLED once it says true. */
    bool (*cancelled)(void *context);
    void *context;
} dirk_client_options;

#define DIRK_CLIENT_OPTIONS_INIT {NULL, NULL, NULL, 30, NULL, NULL}

/* `options` may be NULL. Makes no request yet. The caller owns `*out`. */
DIRK_API dirk_status dirk_client_open(const dirk_client_options *options, dirk_client **out, dirk_error *error);
/* Another connection with the same options, for another thread. */
DIRK_API dirk_status dirk_client_clone(const dirk_client *client, dirk_client **out, dirk_error *error);
DIRK_API void dirk_client_free(dirk_client *client);
/* Borrowed. It ends in the pin, if there is one. */
DIRK_API const char *dirk_client_url(const dirk_client *client);

/* Start from {0}. Everything is borrowed. */
typedef struct dirk_request {
    const char *method;
    const char *path; /* below /api/v1, with its query, such as "/tasks/car?after=3&wait=30" */
    const void *body;
    size_t body_size;
    const char *content_type;  /* by default JSON */
    const char *if_none_match; /* optional */
    double wait_s;             /* how long the server was asked to wait before it answers */
    bool repeatable;           /* sending it twice does no harm, so it is retried; true anyway of GET and PUT */
    /* Optional. Gets a successful reply's body piece by piece, in place of dirk_reply. Returning false cancels. */
    bool (*sink)(void *context, const void *data, size_t size);
    void *context;
} dirk_request;

/* Borrowed from the client, until its next request. */
typedef struct dirk_reply {
    int code;
    const char *body; /* a NUL follows it */
    size_t size;
} dirk_reply;

/* A reply other than 2xx or 304 becomes a status, with the server's `detail` as the message. `reply` may be NULL. */
DIRK_API dirk_status dirk_client_request(dirk_client *client, const dirk_request *request, dirk_reply *reply,
                                         dirk_error *error);
/* A header of the reply that is arriving or came last, or NULL. Borrowed, until the next call on the client. */
DIRK_API const char *dirk_client_header(dirk_client *client, const char *name);

#ifdef __cplusplus
}
#endif

#endif
