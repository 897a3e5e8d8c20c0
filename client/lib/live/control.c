#include "client/lib/live/control.h"

#include <math.h>
#include <sys/param.h>

#include "client/policy/runner.h"

#define DEFAULT_MAX_AGE_S 0.5
#define JITTER_S 0.02
#define LONGEST_PERIOD_S 0.1

void control_init(struct live_control *control, int64_t first_frame, const dirk_live_options *options)
{
    *control = (struct live_control){.max_age_s = options->max_age_s ? options->max_age_s : DEFAULT_MAX_AGE_S,
                                     .simulated = options->simulated,
                                     .mode = options->stopped ? LIVE_STOPPED : LIVE_POLICY,
                                     .success = -1,
                                     .next_frame = first_frame,
                                     .stop_frame = first_frame,
                                     .episode_frame = first_frame,
                                     .ticked_s = NAN,
                                     .delay_s = NAN};
}

void control_stop(struct live_control *control, enum live_cause cause)
{
    control->mode = LIVE_STOPPED;
    control->cause = cause;
    control->stop_frame = control->next_frame;
}

/* The stop must be out at the last step before the limit, and not at the first one after it. */
static void check_silence(struct live_control *control, double now_s)
{
    double next_step_s = fmin(fmax(control->period_s, control->interval_s), LONGEST_PERIOD_S) + JITTER_S;
    if (control->mode == LIVE_EXPERT && now_s + next_step_s > control->driven_s + CONTROL_STOP_WITHIN_S)
        control_stop(control, control->late ? LIVE_LATE : LIVE_SILENCE);
}

/* INFINITY for a frame that this episode has not shown. */
static double age_of(const struct live_control *control, int64_t frame, double now_s)
{
    if (frame < control->episode_frame || frame >= control->next_frame || control->next_frame - frame > CONTROL_FRAMES)
        return INFINITY;
    return now_s - control->captured_s[frame % CONTROL_FRAMES];
}

static bool take_in_order(struct live_control *control, const struct live_command *command)
{
    if (command->turn < control->turn || (command->turn == control->turn && command->number <= control->number))
        return false;
    control->turn = command->turn;
    control->number = command->number;
    return true;
}

static bool may_drive(const struct live_control *control, const struct live_command *command)
{
    if (control->awaits_reset || control->episode == LIVE_REVIEW ||
        (control->episode == LIVE_RUN && !control->has_policy))
        return false;
    return control->mode != LIVE_STOPPED || command->since >= control->stop_frame;
}

static bool drive(struct live_control *control, const struct live_command *command, double now_s)
{
    for (int64_t i = 0; i < control->space->size; i++)
        if (!isfinite(command->action[i]))
            return false;
    if (!may_drive(control, command))
        return false;
    control->driving = *command;
    for (size_t i = 0; i < (size_t)control->space->size; i++)
        control->driving.action[i] = runner_clip(control->space, i, command->action[i]);
    control->mode = LIVE_EXPERT;
    control->driven_s = now_s;
    control->late = false;
    return true;
}

/* Whoever wanted to take over, or to let go, no longer knows what the robot is doing. */
static void drop_stale(struct live_control *control, const struct live_command *command)
{
    control->late = true;
    if (control->mode == LIVE_POLICY ? command->verb == LIVE_DRIVE
                                     : control->mode == LIVE_EXPERT && command->verb == LIVE_RELEASE)
        control_stop(control, LIVE_LATE);
}

static void end_as_asked(struct live_control *control, const struct live_command *command)
{
    bool starts = command->verb == LIVE_START;
    if (starts != (control->episode == LIVE_RUN) || (starts && command->frame < control->stop_frame))
        return;
    control->ending = starts ? ENDING_START : command->verb == LIVE_KEEP ? ENDING_KEEP : ENDING_DISCARD;
    control->noise = starts && command->noise;
    control->success = command->verb == LIVE_KEEP ? command->success : -1;
    control_stop(control, LIVE_READY);
}

static void hand_over(struct live_control *control, const struct live_command *command)
{
    bool lets_go =
        command->verb == LIVE_RELEASE && control->mode == LIVE_EXPERT && command->turn == control->driving.turn;
    bool resumes =
        command->verb == LIVE_RESUME && control->mode == LIVE_STOPPED && command->frame >= control->stop_frame;
    if ((lets_go || resumes) && control->episode == LIVE_RUN && control->has_policy) {
        control->mode = LIVE_POLICY;
    } else if (lets_go) {
        const int64_t known_from = MAX(control->stop_frame, command->frame);
        control_stop(control, LIVE_READY);
        control->stop_frame = known_from; /* whoever paused may press again before a frame shows it */
    }
}

bool control_command(struct live_control *control, const struct live_command *command, double now_s)
{
    check_silence(control, now_s);
    bool in_order = take_in_order(control, command);
    if (command->verb == LIVE_STOP)
        control_stop(control, LIVE_ASKED);
    if (command->verb == LIVE_STOP && control->ending == ENDING_START)
        control->ending = ENDING_NONE;
    if (command->verb == LIVE_STOP || !in_order || control->ending != ENDING_NONE)
        return false;
    double age_s = age_of(control, command->frame, now_s);
    if (isfinite(age_s) && command->frame > control->answered_frame) {
        control->answered_frame = command->frame;
        control->delay_s = age_s;
    }
    if (age_s > control->max_age_s)
        drop_stale(control, command);
    else if (command->verb == LIVE_DRIVE)
        return drive(control, command, now_s);
    else if (command->verb == LIVE_RELEASE || command->verb == LIVE_RESUME)
        hand_over(control, command);
    else if (command->verb != LIVE_STAY)
        end_as_asked(control, command);
    return false;
}

void control_lose_link(struct live_control *control)
{
    if (control->mode == LIVE_EXPERT)
        control_stop(control, LIVE_LINK);
    control->turn = control->number = 0; /* a server that has restarted counts afresh */
}

int64_t control_step(struct live_control *control, double captured_s, double now_s)
{
    control->interval_s = now_s - control->ticked_s; /* fmax drops the first one's NAN */
    control->ticked_s = now_s;
    check_silence(control, now_s);
    if (control->mode == LIVE_POLICY && !control->has_policy)
        control_stop(control, LIVE_READY);
    control->captured_s[control->next_frame % CONTROL_FRAMES] = captured_s;
    return control->next_frame++;
}

bool control_is_over(struct live_control *control, bool ended)
{
    if (control->ending != ENDING_NONE)
        return true;
    if (control->awaits_reset)
        return control->mode == LIVE_POLICY;
    if (ended && control->episode == LIVE_DEMONSTRATION) {
        control->episode = LIVE_REVIEW;
        control_stop(control, LIVE_READY);
    }
    return ended && control->episode == LIVE_RUN;
}

bool control_next_episode(struct live_control *control)
{
    if (control->mode != LIVE_POLICY)
        control_stop(control, control->mode == LIVE_EXPERT ? LIVE_EPISODE : control->cause);
    control->awaits_reset = !control->simulated && control->mode == LIVE_STOPPED && control->ending != ENDING_START;
    control->episode = control->ending == ENDING_START ? LIVE_DEMONSTRATION : LIVE_RUN;
    control->noise &= control->episode == LIVE_DEMONSTRATION;
    control->ending = ENDING_NONE;
    control->success = -1;
    control->episode_frame = control->next_frame;
    return !control->awaits_reset;
}
