/* Server-sent events. */
#include <poll.h>
#include <stdlib.h>

#include "server/http/auth.h"
#include "server/http/handlers.h"
#include "server/loop/status.h"
#include "server/store/watch.h"

enum { MIN_INTERVAL_MS = 100, KEEP_ALIVE_S = 15, RECONNECT_MS = 1000 };

struct events {
    struct stream stream;
    struct watch watch;
    struct task task;
    int socket;
};

static dirk_status write_event(struct events *events, struct txn *txn, dirk_error *error)
{
    struct buffer *out = &events->stream.pending;
    if (!*events->watch.wanted.task) {
        buffer_append_text(out, "event: change\ndata: {}\n\n");
        return DIRK_OK;
    }
    TRY(tasks_load(txn, events->watch.wanted.task, &events->task, error));
    json_auto_t *status = status_describe(txn, &events->task);
    buffer_append_text(out, "event: status\ndata: ");
    buffer_append_json_line(out, status);
    buffer_append_text(out, "\n");
    return DIRK_OK;
}

static dirk_status produce(struct stream *stream, dirk_error *error)
{
    struct events *events = (struct events *)stream;
    struct store *store = stream->server->store;
    poll(&(struct pollfd){events->socket, POLLRDHUP}, 1, MIN_INTERVAL_MS); /* changes pile up into one event */
    enum wake wake = watch_wait(&events->watch, KEEP_ALIVE_S, events->socket, POLLRDHUP);
    if (wake == WAKE_OTHER || auth_check_again(store, stream->caller, error) != DIRK_OK)
        return DIRK_OK;
    if (wake == WAKE_TIME) {
        buffer_append_text(&stream->pending, ":\n\n");
        return DIRK_OK;
    }
    struct txn *txn;
    TRY(txn_begin(store, TXN_READ, &txn, error));
    return txn_end(txn, write_event(events, txn, error), error);
}

static void release(struct stream *stream)
{
    struct events *events = (struct events *)stream;
    watch_stop(store_watches(stream->server->store), &events->watch);
    task_free(&events->task);
    free(events);
}

dirk_status get_events(struct request *request)
{
    const char *task = NULL;
    const struct field fields[] = {{"task", .text = &task, .min = 1, .max = IDENTIFIER_MAX_BYTES}, {0}};
    TRY(request_query(request, fields));
    struct events *events = calloc(1, sizeof *events);
    if (!events)
        return FAIL_NO_MEMORY(&request->error);
    unsigned changes = CHANGE_STATUS | CHANGE_REVOKED | (task ? 0 : CHANGE_TOKENS | CHANGE_POLICY);
    if (watch_start(store_watches(request->server->store), &events->watch, task, changes, &request->error) != DIRK_OK) {
        free(events);
        return request->error.status;
    }
    events->stream = (struct stream){produce, release};
    events->socket = request_socket(request);
    TRY(reply_stream(request, "text/event-stream", MHD_SIZE_UNKNOWN, &events->stream));
    reply_header(request, "X-Accel-Buffering", "no");

    /* The first event is read after the watch has begun. */
    TRY(request_begin(request, TXN_READ));
    buffer_printf(&events->stream.pending, "retry: %d\n\n", RECONNECT_MS);
    return write_event(events, request->txn, &request->error);
}
