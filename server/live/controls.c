/* Who has a robot's controls, and which of their commands go on to it. */
#include <stdio.h>
#include <string.h>

#include "schema/clock.h"
#include "server/live/fleet.h"

static dirk_status enqueue(struct robot *robot, json_t *json, const char *expert, int64_t turn, dirk_error *error)
{
    json_auto_t *relayed = json_copy(json);
    if (json_object_del(relayed, "page") ||
        json_object_update_new(relayed, json_pack("{sssI}", "expert", expert, "turn", (json_int_t)turn)))
        return FAIL_NO_MEMORY(error);
    char *end = robot->waiting + robot->waiting_bytes;
    size_t room = sizeof robot->waiting - robot->waiting_bytes, size = json_dumpb(relayed, end, room, JSON_COMPACT);
    if (size == 0)
        return FAIL_NO_MEMORY(error);
    if (size >= room)
        return FAIL(error, DIRK_UNAVAILABLE, "the robot is not taking its commands");
    end[size] = '\n';
    robot->waiting_bytes += size + 1;
    return DIRK_OK;
}

void robot_repeat_stop(struct robot *robot)
{
    json_auto_t *stop = json_pack("{sssiss}", "page", "", "number", 0, "do", live_verb_names[LIVE_STOP]);
    if (*robot->stopper)
        enqueue(robot, stop, robot->stopper, 0, &(dirk_error){0});
}

static bool gives_up_controls(const struct robot *robot, int verb)
{
    bool demonstrating = robot->frame && robot->frame->episode != LIVE_RUN;
    return verb == LIVE_STOP || verb == LIVE_RESUME || (verb == LIVE_RELEASE && !demonstrating);
}

static dirk_status pass_on(struct fleet *fleet, struct robot *robot, const struct token *sender, json_t *json,
                           bool *relayed, dirk_error *error)
{
    const struct spec_action space = {robot->choices > 0, robot->action_size, robot->choices};
    struct live_command command;
    TRY(live_command_parse(json, &space, false, &command, error));
    if (command.verb == LIVE_STOP)
        memcpy(robot->stopper, sender->name, sizeof robot->stopper);
    if (!robot->link)
        return FAIL(error, DIRK_CONFLICT, "the robot is not connected");
    struct seat seat = robot->seat;
    const double now_s = clock_steady_s();
    bool seated = seat.token == sender->id && strcmp(seat.page, command.sender) == 0;
    bool overtaken = seated && command.number <= seat.number;
    *relayed = command.verb == LIVE_STOP || !overtaken;
    if (command.verb == LIVE_STOP && (!seated || overtaken)) /* which is never too late, and needs no controls */
        return enqueue(robot, json, sender->name, 0, error);
    if (overtaken)
        return DIRK_OK;
    if (!seated && now_s < seat.until_s)
        return FAIL(error, DIRK_CONFLICT, "%s has the controls", seat.expert);
    if (!seated) {
        seat = (struct seat){sender->id, ++fleet->version};
        memcpy(seat.page, command.sender, sizeof seat.page);
        memcpy(seat.expert, sender->name, sizeof seat.expert);
    }
    seat.number = command.number;
    seat.until_s = gives_up_controls(robot, command.verb) ? 0 : now_s + CONTROLS_LAPSE_S;
    if (command.verb != LIVE_STAY)
        TRY(enqueue(robot, json, sender->name, seat.turn, error));
    robot->seat = seat;
    return DIRK_OK;
}

dirk_status relay_command(struct watches *watches, const char *task, const char *id, const struct token *sender,
                          json_t *json, bool *relayed, dirk_error *error)
{
    struct fleet *fleet = fleet_lock();
    struct robot *robot = fleet_find(fleet, task, id);
    dirk_status status = robot ? pass_on(fleet, robot, sender, json, relayed, error)
                               : FAIL(error, DIRK_NOT_FOUND, "robot: none of this task's is live under that id");
    fleet_unlock(fleet);
    TRY(status);
    struct change change = {0};
    change_add(&change, id, CHANGE_COMMAND);
    watches_wake(watches, &change);
    return DIRK_OK;
}
