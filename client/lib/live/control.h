/* Who acts on a live robot: a state machine of events and the robot's own clock, with no I/O, lock or allocation.
 *
 * Only a `resume`, a `start` and a new press of the key move a stopped robot, and each must name a frame that showed
 * that very stop. Only a timely `release` hands a takeover back to the policy. Whatever else goes wrong is a stop. */
#pragma once

#include "dirk_live.h"
#include "schema/live.h"

#define CONTROL_STOP_WITHIN_S 0.25

enum { CONTROL_FRAMES = 2048 }; /* whose times are kept; an older one is stale */

/* What an expert has asked to become of the episode. */
enum ending { ENDING_NONE, ENDING_START, ENDING_KEEP, ENDING_DISCARD };

struct live_control {
    /* The owner keeps these three up to date. */
    const struct spec_action *space;
    double period_s;
    bool has_policy;

    double max_age_s;
    bool simulated;
    bool awaits_reset; /* the episode ended under a stop, and a reset would be motion too */
    enum live_mode mode;
    enum live_cause cause;
    enum live_episode episode;
    enum ending ending;
    bool noise;
    int success; /* as the expert judged it, or -1 */

    int64_t next_frame, stop_frame, episode_frame; /* the last two are the first that show the stop and the episode */
    double captured_s[CONTROL_FRAMES];
    double ticked_s, interval_s;

    int64_t turn, number;        /* of the newest command */
    struct live_command driving; /* the last `drive` that was taken, clipped */
    double driven_s;
    int64_t answered_frame; /* the newest that a command has named, which took `delay_s` */
    double delay_s;
    bool late; /* stale commands have come since */
};

void control_init(struct live_control *control, int64_t first_frame, const dirk_live_options *options);

/* Returns whether the command is now executed, and so labels its frame with `control->driving`. */
bool control_command(struct live_control *control, const struct live_command *command, double now_s);
void control_lose_link(struct live_control *control);
void control_stop(struct live_control *control, enum live_cause cause);

/* Settles the mode of a step, and returns its frame's number. */
int64_t control_step(struct live_control *control, double captured_s, double now_s);

/* Returns whether the episode is over, as the robot or an expert has said. A demonstration awaits its review first. */
bool control_is_over(struct live_control *control, bool ended);
/* Returns whether the robot may reset itself. If not, this episode is over again once an expert lets it. */
bool control_next_episode(struct live_control *control);
