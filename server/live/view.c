/* What a viewer gets: the robots in the order of their need, each with its newest frame. */
#include <stdlib.h>
#include <string.h>

#include "schema/clock.h"
#include "server/live/fleet.h"

enum { ENTRY_BYTES = 2048 };

struct tile {
    struct frame *frame; /* held */
    bool with_frame;
    json_t *entry; /* owned */
};

static bool is_wanted(const struct relay_query *query, const struct robot *robot)
{
    return robot->frame && strcmp(robot->task, query->task) == 0 && (!query->id || strcmp(robot->id, query->id) == 0);
}

/* A version from the future is one from before a restart with the clock set back. */
static bool is_new(const struct fleet *fleet, const struct relay_query *query, int64_t version)
{
    return version > query->after || query->after > fleet->version;
}

bool relay_has_news(const struct relay_query *query, size_t *bytes)
{
    bool news = false;
    *bytes = 0;
    struct fleet *fleet = fleet_lock();
    for (size_t i = 0; i < fleet->count; i++) {
        const struct robot *robot = fleet->robots[i];
        if (!is_wanted(query, robot))
            continue;
        news |= is_new(fleet, query, robot->version);
        *bytes += ENTRY_BYTES + robot->frame->status_bytes + (query->frames ? robot->frame->bytes : 0);
    }
    fleet_unlock(fleet);
    return news;
}

static bool is_asking(const struct robot *robot, double now_s)
{
    return now_s - robot->last_asked_s < ASKING_PAUSE_S;
}

static int need_of(const struct robot *robot, double now_s)
{
    const struct frame *frame = robot->frame;
    if (is_asking(robot, now_s))
        return 2;
    return frame->mode == LIVE_STOPPED && frame->cause != LIVE_READY && frame->cause != LIVE_ASKED;
}

static int compare_need(const void *one, const void *other, void *time)
{
    const struct robot *first = *(struct robot *const *)one, *second = *(struct robot *const *)other;
    const double now_s = *(double *)time;
    int order = need_of(second, now_s) - need_of(first, now_s);
    if (!order && is_asking(first, now_s))
        order = (first->first_asked_s > second->first_asked_s) - (first->first_asked_s < second->first_asked_s);
    if (!order)
        order = strverscmp(first->name, second->name);
    return order ? order : strverscmp(first->unit, second->unit);
}

static struct tile make_tile(const struct fleet *fleet, const struct relay_query *query, const struct robot *robot,
                             double now_s)
{
    struct tile tile = {robot->frame, query->frames && is_new(fleet, query, robot->frame->version)};
    tile.frame->holders++;
    tile.entry = json_pack("{ss ss ss sb sf so ss? sI}", "id", robot->id, "name", robot->name, "unit", robot->unit,
                           "connected", robot_is_connected(robot), "age", now_s - tile.frame->arrived_s, "asking",
                           is_asking(robot, now_s) ? json_real(now_s - robot->first_asked_s) : json_null(), "held_by",
                           now_s < robot->seat.until_s ? robot->seat.expert : NULL, "bytes",
                           (json_int_t)(tile.with_frame ? tile.frame->bytes : 0));
    return tile;
}

static void write_entry(const struct tile *tile, struct buffer *out)
{
    buffer_append_json(out, tile->entry);
    out->size -= !out->failed; /* reopens the object, since the status is JSON already */
    buffer_append_text(out, ",\"status\":");
    buffer_append(out, tile->frame->data, tile->frame->status_bytes);
    buffer_append_text(out, "}");
}

void relay_view(const struct relay_query *query, struct buffer *out)
{
    struct robot *robots[RELAY_MAX_ROBOTS];
    struct tile tiles[RELAY_MAX_ROBOTS];
    size_t count = 0;
    struct fleet *fleet = fleet_lock();
    double now_s = clock_steady_s();
    for (size_t i = 0; i < fleet->count; i++)
        if (is_wanted(query, fleet->robots[i]))
            robots[count++] = fleet->robots[i];
    qsort_r((void *)robots, count, sizeof(struct robot *), compare_need, &now_s);
    for (size_t i = 0; i < count; i++)
        tiles[i] = make_tile(fleet, query, robots[i], now_s);
    const long long version = fleet->version;
    fleet_unlock(fleet);

    buffer_printf(out, "{\"version\":%lld,\"may_drive\":%s,\"robots\":[", version, query->may_drive ? "true" : "false");
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(out, i ? "," : "");
        write_entry(&tiles[i], out);
        json_decref(tiles[i].entry);
    }
    buffer_append_text(out, "]}\n");
    for (size_t i = 0; i < count; i++)
        if (tiles[i].with_frame)
            buffer_append(out, tiles[i].frame->data + tiles[i].frame->status_bytes, tiles[i].frame->bytes);

    fleet = fleet_lock();
    for (size_t i = 0; i < count; i++)
        fleet_drop_frame(fleet, tiles[i].frame);
    fleet_unlock(fleet);
}
