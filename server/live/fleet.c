#include "server/live/fleet.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "schema/clock.h"
#include "server/memory.h"

#define FORGOTTEN_AFTER_S 30.0

static size_t frame_bytes(const struct frame *frame)
{
    return frame ? sizeof *frame + frame->status_bytes + frame->bytes : 0;
}

static dirk_status refuse_bytes(dirk_error *error)
{
    return FAIL(error, DIRK_UNAVAILABLE, "the live robots' frames fill the relay's %d MiB", RELAY_MAX_BYTES >> 20);
}

void fleet_drop_frame(struct fleet *fleet, struct frame *frame)
{
    if (!frame || --frame->holders > 0)
        return;
    fleet->bytes -= frame_bytes(frame);
    free(frame);
}

dirk_status fleet_set_frame(struct fleet *fleet, struct robot *robot, struct frame *frame, dirk_error *error)
{
    size_t freed = robot->frame && robot->frame->holders == 1 ? frame_bytes(robot->frame) : 0;
    if (frame && fleet->bytes - freed + frame_bytes(frame) > RELAY_MAX_BYTES)
        return refuse_bytes(error);
    fleet_drop_frame(fleet, robot->frame);
    fleet->bytes += frame_bytes(frame);
    robot->frame = frame;
    robot->version = ++fleet->version;
    if (frame) {
        frame->holders = 1;
        frame->version = robot->version;
    }
    return DIRK_OK;
}

struct fleet *fleet_lock(void)
{
    static struct fleet fleet = {PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_lock(&fleet.lock);
    if (!fleet.version)
        fleet.version = (int64_t)(1e6 * clock_unix_s());
    const double oldest_s = clock_steady_s() - FORGOTTEN_AFTER_S;
    for (size_t i = fleet.count; i-- > 0;) {
        struct robot *robot = fleet.robots[i];
        if (robot->heard_s >= oldest_s)
            continue;
        fleet.robots[i] = fleet.robots[--fleet.count];
        fleet_drop_frame(&fleet, robot->frame);
        fleet.bytes -= sizeof *robot;
        free(robot);
    }
    return &fleet;
}

void fleet_unlock(struct fleet *fleet)
{
    static size_t counted_bytes;
    if (fleet->bytes != counted_bytes)
        memory_keep((ptrdiff_t)fleet->bytes - (ptrdiff_t)counted_bytes);
    counted_bytes = fleet->bytes;
    pthread_mutex_unlock(&fleet->lock);
}

struct robot *fleet_find(struct fleet *fleet, const char *task, const char *id)
{
    for (size_t i = 0; i < fleet->count; i++)
        if (strcmp(fleet->robots[i]->id, id) == 0 && strcmp(fleet->robots[i]->task, task) == 0)
            return fleet->robots[i];
    return NULL;
}

dirk_status fleet_add(struct fleet *fleet, const struct relay_caller *caller, const char *id, struct robot **out,
                      dirk_error *error)
{
    size_t units = 0;
    for (size_t i = 0; i < fleet->count; i++)
        units += strcmp(fleet->robots[i]->name, caller->name) == 0;
    if (fleet->count == RELAY_MAX_ROBOTS || units == RELAY_MAX_UNITS)
        return FAIL(error, DIRK_UNAVAILABLE, "the relay holds %d live robots at most, and %d of one name",
                    RELAY_MAX_ROBOTS, RELAY_MAX_UNITS);
    if (fleet->bytes + sizeof **out > RELAY_MAX_BYTES)
        return refuse_bytes(error);
    struct robot *robot = *out = calloc(1, sizeof *robot);
    if (!robot)
        return FAIL_NO_MEMORY(error);
    snprintf(robot->task, sizeof robot->task, "%s", caller->task);
    snprintf(robot->id, sizeof robot->id, "%s", id);
    snprintf(robot->name, sizeof robot->name, "%s", caller->name);
    snprintf(robot->unit, sizeof robot->unit, "%s", caller->unit);
    fleet->bytes += sizeof *robot;
    fleet->robots[fleet->count++] = robot;
    return DIRK_OK;
}

bool robot_is_connected(const struct robot *robot)
{
    return robot->link && clock_steady_s() - robot->heard_s < LIVE_DEAD_AFTER_S;
}
