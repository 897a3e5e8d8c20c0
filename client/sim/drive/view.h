/* What the car's camera sees. */
#pragma once

#include "client/sim/drive/track.h"
#include "client/sim/render/lens.h"

#define VIEW_SETBACK_M 1.0 /* behind the point that follows the steered arc */
static const struct lens view_lens = {
    .width = 384, .height = 216, .height_m = 2.6, .pitch_degrees = 14, .fov_degrees = 86};

struct view;

/* NULL without memory. */
struct view *view_new(void);
void view_free(struct view *view);

/* Lays out the road, and scenery around it. */
void view_set_track(struct view *view, const struct track *track, struct random *random);

/* Rows of 8-bit RGB, borrowed until the next call. */
const uint8_t *view_render(struct view *view, struct pose car);
