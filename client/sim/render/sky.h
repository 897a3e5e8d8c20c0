/* Everything above the horizon: a panorama of sky, clouds and hills, painted once. And the haze that leads up to it. */
#pragma once

#include "client/sim/render/canvas.h"
#include "client/sim/render/lens.h"
#include "client/sim/render/noise.h"

struct sky;

/* NULL without memory. */
struct sky *sky_new(const struct lens *lens, const struct noise *noise);
void sky_free(struct sky *sky);

void sky_draw(const struct sky *sky, struct canvas *canvas, double heading);

static const color sky_haze = {176, 200, 196};

/* How much of a thing's colour the haze replaces. */
static inline float sky_haze_share(double distance_m)
{
    return (float)(0.9 * (1 - exp(-distance_m / 170)));
}
