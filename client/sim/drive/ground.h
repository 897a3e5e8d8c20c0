/* The road and the grass. A map holds the road's coordinates for each square metre, and every pixel is painted from
 * them and from the ground that it covers, which keeps markings sharp nearby and smooth far away. */
#pragma once

#include "client/sim/drive/track.h"
#include "client/sim/render/canvas.h"
#include "client/sim/render/lens.h"
#include "client/sim/render/noise.h"

#define GROUND_KERB_WIDTH_M 0.55F

struct ground;

/* Borrows `noise`. NULL without memory. */
struct ground *ground_new(const struct noise *noise);
void ground_free(struct ground *ground);

/* Also clears the shadows. */
void ground_set_track(struct ground *ground, const struct track *track);
void ground_add_shadow(struct ground *ground, double x, double y, double radius_m);

/* How far a point is outside the road's edge. The map knows this only up to 5 m, and says more for anything beyond. */
double ground_clearance_m(const struct ground *ground, double x, double y);

void ground_draw(const struct ground *ground, struct canvas *canvas, const struct lens *lens, struct pose eye);
