#include "server/http/dispatch.h"

#include <math.h>
#include <poll.h>
#include <string.h>

#include "schema/clock.h"
#include "server/http/auth.h"
#include "server/http/handlers.h"
#include "server/store/watch.h"

#define MAX_JSON_BYTES ((size_t)32 << 20)
#define MAX_JSON_ROLLOUT_BYTES ((size_t)64 << 20)
#define MAX_FILE_BYTES ((size_t)4 << 30)

static const struct field no_fields[] = {{0}};

static enum MHD_Result add_to_query(void *context, enum MHD_ValueKind kind, const char *key, const char *value)
{
    (void)kind;
    struct request *request = context;
    if (*key)
        request_add_encoded(request, request->query, key, strlen(key), value ? value : "", value ? strlen(value) : 0);
    return MHD_YES;
}

static size_t body_limit(const struct request *request)
{
    if (!(request->route->flags & TAKES_FILE))
        return MAX_JSON_BYTES;
    return request->route->handle == put_rollout && !request_is_safetensors(request) ? MAX_JSON_ROLLOUT_BYTES
                                                                                     : MAX_FILE_BYTES;
}

dirk_status dispatch_head(struct request *request, const char *method, const char *path)
{
    request->parameters = json_object();
    request->query = json_object();
    TRY(route_find(request, method, path));
    TRY(auth_admit(request));
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_to_query, request);
    TRY(request->error.status);
    request->body_limit = body_limit(request);
    return request->route->flags & TAKES_QUERY ? DIRK_OK : request_query(request, no_fields);
}

static dirk_status run_handler(struct request *request)
{
    unsigned flags = request->route->flags;
    request->deferral.seconds = 0;
    dirk_status status =
        flags & (READS | WRITES) ? request_begin(request, flags & WRITES ? TXN_WRITE : TXN_READ) : DIRK_OK;
    if (status == DIRK_OK)
        status = request->route->handle(request);
    return request_end(request, status);
}

static double seconds_left(const struct request *request)
{
    return request->started_s + request->deferral.seconds - clock_steady_s();
}

/* Runs the handler once more before the first wait, since a change may have come before the watch began. */
static dirk_status long_poll(struct request *request)
{
    struct store *store = request->server->store;
    struct watch watch;
    TRY(watch_start(store_watches(store), &watch, request_parameter(request, "task"),
                    request->route->wakes_on | CHANGE_REVOKED, &request->error));
    dirk_status status = run_handler(request);
    while (seconds_left(request) > 0) {
        double wait_s = fmin(seconds_left(request), request->deferral.ready_at - clock_unix_s());
        request->deferral.seconds = 0;
        if (watch_wait(&watch, wait_s, request_socket(request), POLLRDHUP) == WAKE_OTHER)
            status = FAIL(&request->error, DIRK_CANCELLED, "the connection closed during the wait");
        else
            status = auth_check_again(store, request->caller.id, &request->error);
        if (status == DIRK_OK)
            status = run_handler(request);
    }
    watch_stop(store_watches(store), &watch);
    return status;
}

dirk_status dispatch_body(struct request *request)
{
    unsigned flags = request->route->flags;
    TRY(body_finish(&request->body, &request->error));
    if (request->body.size > 0 && !(flags & TAKES_FILE))
        TRY(body_decode_json(&request->body, &request->json, &request->error));
    if (!(flags & TAKES_JSON))
        TRY(request_json(request, no_fields));
    dirk_status status = run_handler(request);
    return seconds_left(request) > 0 ? long_poll(request) : status;
}
