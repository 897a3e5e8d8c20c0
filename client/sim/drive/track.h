/* A random road: bends and straights, of changing width. It never comes back near itself. */
#pragma once

#include "client/policy/random.h"
#include "client/sim/pose.h"

/* Distances along the centre line. The road goes on past both lines, for the sensors and the camera. */
enum { TRACK_START_M = 10, TRACK_FINISH_M = 210, TRACK_LENGTH_M = 290 };

#define TRACK_MIN_RADIUS_M 13.0

/* One for each metre of the centre line. */
struct track_point {
    struct pose centre;
    double half_width_m;
    struct pose edges[2]; /* left and right */
};

struct track {
    struct track_point points[TRACK_LENGTH_M + 1];
};

struct track_place {
    double along_m;
    double offset_m; /* to the right of the centre line */
};

/* `width_share` is 1 for a road, and less for a trail. */
void track_generate(struct track *track, double width_share, struct random *random);

struct pose track_centre(const struct track *track, double along_m);
double track_half_width_m(const struct track *track, double along_m);
/* Per metre; positive in a bend to the right. */
double track_curvature(const struct track *track, double along_m);

/* Where a point near the road lies. The search starts from `near_m`. */
struct track_place track_locate(const struct track *track, double x, double y, double near_m);

/* The distance to the road's edge along a ray that starts on the road at `along_m`, up to `max_m`. */
double track_range_m(const struct track *track, struct pose ray, double along_m, double max_m);
