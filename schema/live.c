#include "schema/live.h"

#include <stdio.h>

#include "schema/values.h"

enum { LEAST_FPS = 10 }; /* a slower loop could not stop in time */

const char *const live_verb_names[] = {"drive", "release", "stop", "resume", "start", "keep", "discard", "stay", NULL};
const char *const live_mode_names[] = {"policy", "expert", "stopped", NULL};
const char *const live_cause_names[] = {"ready", "asked", "silence", "late", "link", "episode", "fault", NULL};
const char *const live_episode_names[] = {"policy", "demonstration", "review", NULL};

dirk_status live_command_parse(json_t *json, const struct spec_action *space, bool relayed,
                               struct live_command *command, dirk_error *error)
{
    *command = (struct live_command){.frame = -1, .since = -1, .success = -1};
    const char *sender = "";
    json_t *action = NULL;
    const struct field fields[] = {
        {relayed ? "expert" : "page", .text = &sender, .min = 1, .max = NAME_MAX_BYTES, .required = true},
        {"number", .integer = &command->number, .max = FIELD_MAX_INTEGER, .required = true},
        {"do", .choice = &command->verb, .choices = live_verb_names, .required = true},
        {"frame", .integer = &command->frame, .max = FIELD_MAX_INTEGER},
        {"since", .integer = &command->since, .max = FIELD_MAX_INTEGER},
        {"action", .any = &action},
        {"noise", .boolean = &command->noise},
        {"success", .tristate = &command->success},
        {relayed ? "turn" : NULL, .integer = &command->turn, .max = FIELD_MAX_INTEGER},
        {0},
    };
    TRY(fields_parse(json, "", fields, error));
    snprintf(command->sender, sizeof command->sender, "%s", sender);
    if (command->frame < 0 && command->verb != LIVE_STOP && command->verb != LIVE_STAY)
        return FAIL(error, DIRK_INVALID, "frame: is required, as the number of the frame on the screen");
    if (command->verb != LIVE_DRIVE)
        return action ? FAIL(error, DIRK_INVALID, "action: goes with \"drive\" only") : DIRK_OK;
    if (command->since < 0 || command->since > command->frame)
        return FAIL(error, DIRK_INVALID, "since: must be the frame on which the key went down, so not after frame");
    return action_from_json(space, action, command->action, error) == DIRK_OK ? DIRK_OK : error_prefix(error, "action");
}

dirk_status live_check_spec(const struct spec *spec, dirk_error *error)
{
    if (!spec->action.stop)
        return FAIL(error, DIRK_CONFLICT, "live control needs action.stop in the task's spec");
    if (spec->fps < LEAST_FPS)
        return FAIL(error, DIRK_CONFLICT, "live control needs an fps of %d or more, to stop in time", LEAST_FPS);
    return DIRK_OK;
}
