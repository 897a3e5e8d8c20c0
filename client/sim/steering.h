/* What the steered robots share: the arc that they move on, the gusts that push them off it, and their spec. */
#pragma once

#include <jansson.h>

#include "client/policy/random.h"
#include "client/sim/render/lens.h"

/* A gust's next strength. It has a standard deviation of 1. */
static inline double steering_gust(double gust, double step_s, struct random *random)
{
    const double lasts_s = 0.8, kept = exp(-step_s / lasts_s);
    return kept * gust + sqrt(1 - kept * kept) * random_normal(random);
}

/* Moves along the chord of an arc. */
static inline struct pose steering_move(struct pose pose, double turn, double ahead_m, double slide_m)
{
    pose.heading += turn / 2;
    pose = pose_moved(pose, ahead_m, slide_m);
    pose.heading += turn / 2;
    return pose;
}

static inline double steering_clip(double steering)
{
    return fmax(-1, fmin(steering, 1));
}

/* Pure pursuit: the steering whose arc passes through the aim. */
static inline float steering_toward(struct relative aim, double turn_radius_m)
{
    double curvature = aim.right == 0 ? 0 : 2 * aim.right / (aim.ahead * aim.ahead + aim.right * aim.right);
    return (float)steering_clip(curvature * turn_radius_m);
}

static inline json_t *steering_action(void)
{
    return json_pack("{ss si s[s] s[i] s[i] s[i]}", "type", "continuous", "size", 1, "names", "steering", "low", -1,
                     "high", 1, "stop", 0);
}

/* A spec's `labeling`. */
static inline json_t *steering_labeling(const char *instructions, const struct lens *lens, double turn_radius_m,
                                        double setback_m)
{
    return json_pack("{ss s{ss sf sf sf sf sf}}", "instructions", instructions, "steering", "positive", "right",
                     "turn_radius", turn_radius_m, "camera_height", lens->height_m, "camera_pitch", lens->pitch_degrees,
                     "camera_fov", lens->fov_degrees, "camera_setback", setback_m);
}

/* A discrete turn. A side camera is corrected by the one back. */
enum turn { TURN_LEFT, TURN_STRAIGHT, TURN_RIGHT };

static inline json_t *steering_turns(void)
{
    return json_pack("{ss s[sss] ss}", "type", "discrete", "names", "left", "straight", "right", "stop", "straight");
}
