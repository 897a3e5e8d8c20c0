/* Grass with rectangles of paving or paint on it: the ground of the robots that need no winding road. */
#pragma once

#include "client/sim/render/scene.h"

struct paving {
    float from_x, to_x, from_y, to_y;
    color paint;
};

static const color meadow_asphalt = {92, 96, 106}, meadow_gravel = {196, 180, 146}, meadow_white = {242, 242, 236};

/* Later pavings lie over earlier ones. */
void meadow_draw(struct scene *scene, const struct paving *pavings, size_t count, struct pose eye);

/* Clears the scene, and scatters plants on both sides of the x axis, from `clear_m` outward. */
void meadow_plant(struct scene *scene, double from_x, double to_x, double clear_m, struct random *random);
