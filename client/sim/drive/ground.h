/* The road and the grass. A map holds the road's coordinates for each square metre, and every pixel is painted from
 * them and from the ground that it covers, which keeps markings sharp nearby and smooth far away. */
#pragma once

#include "client/sim/drive/track.h"
#include "client/sim/render/scene.h"

#define GROUND_KERB_WIDTH_M 0.55F

enum ground_kind { GROUND_ROAD, GROUND_TRAIL };

struct ground;

/* Borrows `noise`. NULL without memory. */
struct ground *ground_new(const struct noise *noise, enum ground_kind kind);
void ground_free(struct ground *ground);

/* Also clears the shadows. */
void ground_set_track(struct ground *ground, const struct track *track);
/* Adds it to the scene, and its shadow to the ground. */
void ground_add_plant(struct ground *ground, struct scene *scene, struct prop plant);

/* How far a point is outside the road's edge. The map knows this only up to 5 m, and says more for anything beyond. */
double ground_clearance_m(const struct ground *ground, double x, double y);

void ground_draw(const struct ground *ground, struct canvas *canvas, const struct lens *lens, struct pose eye);
