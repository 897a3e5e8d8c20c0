/* Live control, the robots' side. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "schema/clock.h"
#include "schema/rollout.h"
#include "server/http/handlers.h"
#include "server/live/relay.h"
#include "server/memory.h"

enum { BLOCK_BYTES = 1 << 10 };

/* Not a `struct stream`, which notes its caller's presence and so may wait for the writer. */
struct commands {
    struct store *store;
    struct relay_link link;
    struct watch watch;
    int socket;
    int64_t token;
    char epoch[EPOCH_MAX_BYTES + 1];
    double keep_alive_s; /* when the next is due */
};

static dirk_status identify(struct request *request, struct relay_caller *caller)
{
    *caller = (struct relay_caller){request_parameter(request, "task"), request->caller.name, ""};
    const struct field fields[] = {
        {"unit", .text = &caller->unit, .max = NAME_MAX_BYTES},
        {"run", .text = &caller->run, .min = 1, .max = NAME_MAX_BYTES, .required = true},
        {0},
    };
    return request_query(request, fields);
}

dirk_status put_live_frame(struct request *request)
{
    struct relay_caller caller;
    TRY(identify(request, &caller));
    TRY(relay_put_frame(store_watches(request->server->store), &caller, request->body.data, request->body.size,
                        &request->error));
    return reply_done(request);
}

static bool may_stay_live(const struct commands *commands, bool check_task)
{
    struct txn *txn;
    struct task task = {0};
    dirk_error error;
    if (txn_begin(commands->store, TXN_READ, &txn, &error) != DIRK_OK)
        return false;
    bool may = tokens_check(txn, commands->token, &error) == DIRK_OK;
    if (may && check_task)
        may = tasks_load(txn, commands->link.task, &task, &error) == DIRK_OK &&
              strcmp(task.epoch, commands->epoch) == 0 && live_check_spec(&task.spec, &error) == DIRK_OK;
    task_free(&task);
    return txn_end(txn, DIRK_OK, &error) == DIRK_OK && may;
}

static ssize_t read_commands(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct commands *commands = context;
    for (;;) {
        double left_s = commands->keep_alive_s - clock_steady_s();
        if (!may_stay_live(commands, left_s <= 0))
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (left_s <= 0)
            commands->keep_alive_s = clock_steady_s() + LIVE_KEEP_ALIVE_S;
        ptrdiff_t size = relay_take_commands(&commands->link, out, room);
        if (size != 0)
            return size > 0 ? size : MHD_CONTENT_READER_END_OF_STREAM;
        if (left_s <= 0) {
            *out = '\n';
            return 1;
        }
        memory_rest();
        if (watch_wait(&commands->watch, left_s, commands->socket, POLLRDHUP) == WAKE_OTHER)
            return MHD_CONTENT_READER_END_OF_STREAM;
    }
}

static void free_commands(void *context)
{
    struct commands *commands = context;
    relay_disconnect(store_watches(commands->store), &commands->link);
    watch_stop(store_watches(commands->store), &commands->watch);
    free(commands);
}

dirk_status get_live_commands(struct request *request)
{
    dirk_error *error = &request->error;
    struct watches *watches = store_watches(request->server->store);
    struct relay_caller caller;
    TRY(identify(request, &caller));
    TRY(live_check_spec(&request->task.spec, error));
    struct commands *commands = calloc(1, sizeof *commands);
    if (!commands)
        return FAIL_NO_MEMORY(error);
    *commands = (struct commands){request->server->store, .socket = request_socket(request), request->caller.id};
    snprintf(commands->epoch, sizeof commands->epoch, "%s", request->task.epoch);
    dirk_status status = relay_connect(watches, &caller, &request->task.spec.action, &commands->link, error);
    if (status == DIRK_OK) {
        status = watch_start(watches, &commands->watch, commands->link.id, CHANGE_COMMAND | CHANGE_REVOKED, error);
        if (status != DIRK_OK)
            relay_disconnect(watches, &commands->link);
    }
    if (status != DIRK_OK) {
        free(commands);
        return status;
    }
    /* Or a command would wait until the one before it is acknowledged. */
    setsockopt(commands->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_commands, commands, free_commands);
    if (!response)
        free_commands(commands);
    TRY(reply_with(request, MHD_HTTP_OK, "application/x-ndjson", response));
    reply_header(request, "X-Accel-Buffering", "no");
    return DIRK_OK;
}
