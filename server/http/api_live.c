/* Live control, the pages' side. */
#include <math.h>
#include <poll.h>

#include "schema/clock.h"
#include "server/http/handlers.h"
#include "server/live/relay.h"
#include "server/memory.h"

static dirk_status check_token(struct request *request)
{
    struct txn *txn;
    TRY(txn_begin(request->server->store, TXN_READ, &txn, &request->error));
    return txn_end(txn, tokens_check(txn, request->caller.id, &request->error), &request->error);
}

/* Not the dispatcher's long poll, which would load the task at each frame and note the caller's presence. */
static dirk_status await_news(struct request *request, const struct relay_query *query, struct watch *watch,
                              double wait_s, size_t *bytes)
{
    for (bool news = relay_has_news(query, bytes); !news; news = relay_has_news(query, bytes)) {
        if (*bytes == 0) /* no robot vouches for the task */
            TRY(request_end(request, request_begin(request, TXN_READ)));
        request_forget(request);
        double left_s = request->started_s + wait_s - clock_steady_s();
        if (left_s <= 0)
            break;
        memory_rest();
        left_s = fmin(left_s, request->caller.expires - clock_unix_s());
        if (watch_wait(watch, left_s, request_socket(request), POLLRDHUP) == WAKE_OTHER)
            return FAIL(&request->error, DIRK_CANCELLED, "the connection closed during the wait");
        TRY(check_token(request));
    }
    return DIRK_OK;
}

dirk_status get_live(struct request *request)
{
    struct relay_query query = {request_parameter(request, "task"), .frames = true, .may_drive = request->caller.live};
    double wait_s = 0;
    const struct field fields[] = {
        {"after", .integer = &query.after, .max = FIELD_MAX_INTEGER},
        WAIT_FIELD(&wait_s),
        {"robot", .text = &query.id, .min = 1, .max = IDENTIFIER_MAX_BYTES},
        {"frames", .boolean = &query.frames},
        {0},
    };
    TRY(request_query(request, fields));
    struct watches *watches = store_watches(request->server->store);
    struct watch watch;
    size_t bytes;
    TRY(watch_start(watches, &watch, query.id ? query.id : query.task,
                    (query.id ? CHANGE_FRAME : CHANGE_FLEET) | CHANGE_REVOKED, &request->error));
    dirk_status status = await_news(request, &query, &watch, wait_s, &bytes);
    watch_stop(watches, &watch);
    TRY(status);
    TRY(memory_reserve(MEMORY_USUAL_BYTES + bytes, &request->error));
    struct buffer view = {0};
    buffer_extend(&view, bytes);
    view.size = 0;
    relay_view(&query, &view);
    return reply_buffer(request, MHD_HTTP_OK, "application/octet-stream", &view);
}

dirk_status post_live_command(struct request *request)
{
    if (!request->caller.live)
        return FAIL(&request->error, DIRK_FORBIDDEN, "live: this token may watch, but does not grant live control");
    TRY(check_token(request)); /* its body may have taken a while */
    bool relayed;
    TRY(relay_command(store_watches(request->server->store), request_parameter(request, "task"),
                      request_parameter(request, "robot"), &request->caller, request->json, &relayed, &request->error));
    return reply_json(request, MHD_HTTP_OK, json_pack("{sb}", "relayed", relayed));
}
