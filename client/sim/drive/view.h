/* What the car's camera sees. */
#pragma once

#include "client/sim/drive/ground.h"
#include "client/sim/render/scene.h"

#define VIEW_SETBACK_M 1.0 /* behind the point that follows the steered arc */
static const struct lens view_lens = {
    .width = 384, .height = 216, .height_m = 2.6, .pitch_degrees = 14, .fov_degrees = 86};

/* Lays out the road, and scenery around it. */
void view_set_track(struct scene *scene, struct ground *ground, const struct track *track, struct random *random);

void view_draw(struct scene *scene, const struct ground *ground, struct pose car);
