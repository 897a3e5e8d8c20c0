/* What the relay and a live robot agree on. docs/live.md describes the protocol. */
#pragma once

#include "schema/fields.h"
#include "schema/spec.h"

enum { LIVE_MAX_FRAME_BYTES = 2 << 20, LIVE_MAX_LINE_BYTES = 16 << 10, LIVE_KEEP_ALIVE_S = 1, LIVE_DEAD_AFTER_S = 3 };

enum live_verb { LIVE_DRIVE, LIVE_RELEASE, LIVE_STOP, LIVE_RESUME, LIVE_START, LIVE_KEEP, LIVE_DISCARD, LIVE_STAY };
enum live_mode { LIVE_POLICY, LIVE_EXPERT, LIVE_STOPPED };
enum live_cause { LIVE_READY, LIVE_ASKED, LIVE_SILENCE, LIVE_LATE, LIVE_LINK, LIVE_EPISODE, LIVE_FAULT };
enum live_episode { LIVE_RUN, LIVE_DEMONSTRATION, LIVE_REVIEW };
/* Each ends with NULL. */
extern const char *const live_verb_names[], *const live_mode_names[], *const live_cause_names[],
                                                                          *const live_episode_names[];

struct live_command {
    int verb;             /* enum live_verb */
    int64_t turn, number; /* its place in order: the relay counts the turns at the controls, and the page the rest */
    int64_t frame, since;
    bool noise;
    int success;                     /* -1 if it does not say */
    char sender[NAME_MAX_BYTES + 1]; /* the page on the way to the relay, and the expert from there on */
    double action[SPEC_MAX_ACTION_SIZE];
};

/* Reads a command as a page sends it, or with `relayed` as a robot gets it. */
dirk_status live_command_parse(json_t *json, const struct spec_action *space, bool relayed,
                               struct live_command *command, dirk_error *error);

/* Whether robots may go live under the spec. */
dirk_status live_check_spec(const struct spec *spec, dirk_error *error);
