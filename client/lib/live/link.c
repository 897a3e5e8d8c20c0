/* A frame leaves only when the last one has been acknowledged, so it never queues in a socket. Where that wait is the
 * distance and not the bandwidth, as an empty request tells, up to LANES frames are under way at once. */
#include "client/lib/live/link.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/api.h"
#include "client/lib/background.h"
#include "dirk.h"
#include "schema/clock.h"
#include "schema/live.h"

#define PROBE_EVERY_S 10.0
#define DISTANT_FROM_S 0.02
#define UNQUEUED_RATIO 1.5 /* of a frame's round trip to an empty request's */
#define LONGEST_PAUSE_S 1.0

enum { LANES = 3, PROBES = 2, REFUSAL_BACK_OFF = 2 };

struct lane {
    struct link *link;
    dirk_client *client;
    struct background thread;
};

struct link {
    struct link_options options;
    struct buffer commands_path, frame_path;
    atomic_bool closing;
    struct lane listener, lanes[LANES];
    struct buffer line; /* the listener's */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    bool connected;
    struct buffer newest;
    int under_way, probes;
    double sent_s, probed_s, frame_trip_s, empty_trips_s[PROBES];
    dirk_error listening, sending;
};

static bool is_closing(void *link)
{
    return ((struct link *)link)->closing;
}

static void set_connected(struct link *link, const dirk_error *failure)
{
    pthread_mutex_lock(&link->mutex);
    link->connected = failure->status == DIRK_OK;
    link->listening = *failure;
    link->sending.status = DIRK_OK;
    link->probes = 0;
    pthread_cond_broadcast(&link->changed);
    pthread_mutex_unlock(&link->mutex);
}

static bool take_lines(void *context, const void *data, size_t size)
{
    struct link *link = context;
    struct buffer *line = &link->line;
    if (!link->connected) /* which only this thread changes */
        set_connected(link, &(dirk_error){DIRK_OK});
    for (const char *next = data, *end = next + size; next < end;) {
        const char *stop = memchr(next, '\n', (size_t)(end - next));
        buffer_append(line, next, (size_t)((stop ? stop : end) - next));
        if (!stop || line->failed)
            break;
        json_auto_t *command = line->size ? json_loadb((const char *)line->data, line->size, 0, NULL) : NULL;
        if (line->size && !command)
            return false;
        if (command)
            link->options.hear(link->options.context, command);
        line->size = 0;
        next = stop + 1;
    }
    return !line->failed && line->size <= LIVE_MAX_LINE_BYTES;
}

static void *listen_for_commands(void *context)
{
    struct link *link = context;
    const dirk_request request = {"GET", (const char *)link->commands_path.data, .sink = take_lines, .context = link};
    for (int failures = 0; !link->closing; failures++) {
        dirk_error failure;
        dirk_status status =
            api_request(link->listener.client, &request, (struct api_pace){LIVE_DEAD_AFTER_S}, NULL, &failure);
        if (status == DIRK_OK || status == DIRK_CANCELLED)
            error_set(&failure, DIRK_UNAVAILABLE, "the server's stream of commands has ended");
        link->options.lose(link->options.context);
        buffer_free(&link->line);
        failures = link->connected ? 0 : failures;
        set_connected(link, &failure);
        api_back_off(link->listener.client, failures, LONGEST_PAUSE_S, &failure);
    }
    return NULL;
}

/* With the mutex. How long the lane has to wait, at least, before it may send the newest frame. */
static double frame_wait_s(const struct link *link, const struct lane *lane, double now_s)
{
    double distance_s = fmin(link->empty_trips_s[0], link->empty_trips_s[1]);
    if (!link->connected || link->newest.size == 0)
        return INFINITY;
    if (link->under_way == 0)
        return lane == link->lanes ? 0 : INFINITY;
    bool distant = link->probes >= PROBES && distance_s >= DISTANT_FROM_S;
    return distant && link->frame_trip_s < UNQUEUED_RATIO * distance_s ? link->sent_s + distance_s / LANES - now_s
                                                                       : INFINITY;
}

/* The same for an empty request, which is also the sign of life of a robot whose loop is paused. */
static double probe_wait_s(const struct link *link, const struct lane *lane, double now_s)
{
    if (!link->connected || lane != link->lanes)
        return INFINITY;
    if (link->probes < PROBES)
        return 0;
    return fmin(link->probed_s + PROBE_EVERY_S, link->sent_s + LIVE_KEEP_ALIVE_S) - now_s;
}

/* Lets go of the mutex meanwhile. */
static void send_one(struct lane *lane, bool probe)
{
    struct link *link = lane->link;
    struct buffer frame = {0};
    if (!probe) {
        frame = link->newest;
        link->newest = (struct buffer){0};
    }
    const double start_s = link->sent_s = clock_steady_s();
    link->under_way++;
    pthread_mutex_unlock(&link->mutex);
    const dirk_request request = {"PUT", (const char *)link->frame_path.data, frame.data, frame.size,
                                  "application/octet-stream"};
    dirk_error failure = {DIRK_OK};
    if (api_request(lane->client, &request, (struct api_pace){LIVE_DEAD_AFTER_S}, NULL, &failure) != DIRK_OK)
        api_back_off(lane->client, REFUSAL_BACK_OFF, LONGEST_PAUSE_S, &(dirk_error){0});
    buffer_free(&frame);
    const double trip_s = failure.status == DIRK_OK ? clock_steady_s() - start_s : NAN;
    pthread_mutex_lock(&link->mutex);
    link->under_way--;
    if (probe) {
        link->empty_trips_s[link->probes++ % PROBES] = trip_s;
        link->probed_s = start_s;
    } else {
        link->frame_trip_s = trip_s;
        link->sending = failure;
    }
    pthread_cond_broadcast(&link->changed);
}

static void *send_frames(void *context)
{
    struct lane *lane = context;
    struct link *link = lane->link;
    pthread_mutex_lock(&link->mutex);
    while (!link->closing) {
        const double now_s = clock_steady_s(), probe_s = probe_wait_s(link, lane, now_s);
        const double wait_s = fmin(probe_s, frame_wait_s(link, lane, now_s));
        if (wait_s > 0)
            background_wait(&link->changed, &link->mutex, fmin(wait_s, PROBE_EVERY_S));
        else
            send_one(lane, probe_s <= 0);
    }
    pthread_mutex_unlock(&link->mutex);
    return NULL;
}

static dirk_status write_path(const struct link_options *options, const char *route, const char *run,
                              struct buffer *path, dirk_error *error)
{
    buffer_printf(path, "/tasks/%s/live/%s?run=%s&unit=", options->task, route, run);
    api_append_escaped(path, options->unit);
    return buffer_check(path, error);
}

static dirk_status open_lane(struct link *link, struct lane *lane, dirk_error *error)
{
    lane->link = link;
    TRY(dirk_client_clone(link->options.client, &lane->client, error));
    api_set_cancelled(lane->client, is_closing, link);
    return lane == &link->listener ? background_start(&lane->thread, listen_for_commands, link, error)
                                   : background_start(&lane->thread, send_frames, lane, error);
}

dirk_status link_open(const struct link_options *options, struct link **out, dirk_error *error)
{
    struct link *link = *out = calloc(1, sizeof *link);
    if (!link)
        return FAIL_NO_MEMORY(error);
    link->options = *options;
    link->frame_trip_s = NAN;
    pthread_mutex_init(&link->mutex, NULL);
    pthread_cond_init(&link->changed, NULL);
    char run[DIRK_ID_SIZE];
    dirk_new_id(run);
    TRY(write_path(options, "commands", run, &link->commands_path, error));
    TRY(write_path(options, "frame", run, &link->frame_path, error));
    for (size_t i = 0; i < LANES; i++)
        TRY(open_lane(link, &link->lanes[i], error));
    return open_lane(link, &link->listener, error);
}

static void close_lane(struct lane *lane)
{
    background_join(&lane->thread);
    dirk_client_free(lane->client);
}

void link_close(struct link *link)
{
    if (!link)
        return;
    pthread_mutex_lock(&link->mutex);
    link->closing = true;
    pthread_cond_broadcast(&link->changed);
    pthread_mutex_unlock(&link->mutex);
    close_lane(&link->listener);
    for (size_t i = 0; i < LANES; i++)
        close_lane(&link->lanes[i]);
    buffer_free(&link->commands_path);
    buffer_free(&link->frame_path);
    buffer_free(&link->newest);
    pthread_cond_destroy(&link->changed);
    pthread_mutex_destroy(&link->mutex);
    free(link);
}

void link_offer(struct link *link, struct buffer *frame)
{
    pthread_mutex_lock(&link->mutex);
    struct buffer dropped = link->newest;
    link->newest = *frame;
    pthread_cond_broadcast(&link->changed);
    pthread_mutex_unlock(&link->mutex);
    *frame = (struct buffer){0};
    buffer_free(&dropped);
}

double link_inspect(struct link *link, dirk_error *trouble)
{
    pthread_mutex_lock(&link->mutex);
    *trouble = link->listening.status != DIRK_OK ? link->listening : link->sending;
    double trip_s = link->frame_trip_s;
    pthread_mutex_unlock(&link->mutex);
    return trip_s;
}
