/* A dirk_worker from the inside, for the workers of this project. */
#pragma once

#include "client/lib/api.h"
#include "client/lib/heartbeat.h"
#include "dirk_worker.h"
#include "schema/fields.h"

struct dirk_worker {
    dirk_worker_options options; /* without its texts */
    char kind[IDENTIFIER_MAX_BYTES + 1];
    dirk_client *client;
    struct heartbeat heartbeat;
    _Atomic double grace_end_s;
    json_t *assignment; /* of the last job */
    char *assignment_text;
    bool holds_job;
    void (*between_polls)(void *context); /* optional: called by dirk_worker_next whenever no job came */
    void *poll_context;
};

/* Ends the job with a body for /jobs/{id}/ROUTE?attempt=N, which `query` goes on from. */
struct lease_result {
    const char *route, *query, *content_type;
    const void *body;
    size_t size;
    struct api_pace pace;
};

dirk_status lease_send_result(dirk_worker *worker, const struct lease_result *result, dirk_error *error);
/* DIRK_CONFLICT if it holds none. */
dirk_status lease_check_held(const dirk_worker *worker, dirk_error *error);
