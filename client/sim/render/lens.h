/* A pinhole camera over flat ground, pitched down and never rolled: the geometry of `labeling.steering` in a spec.
 * Image coordinates start at the top left corner, so a pixel's centre is at half a unit. */
#pragma once

#include "client/sim/pose.h"

struct lens {
    int width, height;
    double height_m, pitch_degrees, fov_degrees;
};

struct image_point {
    float x, y;
    float scale; /* pixels for a metre there; not positive behind the camera */
};

/* What one row of the image sees. A ray's length is such that it advances 1 along the optical axis. */
struct lens_row {
    double ahead, down;
};

static inline double lens_focal_px(const struct lens *lens)
{
    return lens->width / 2.0 / tan(lens->fov_degrees * RADIANS_PER_DEGREE / 2);
}

static inline struct lens_row lens_row(const struct lens *lens, double y)
{
    double pitch = lens->pitch_degrees * RADIANS_PER_DEGREE, below = (y - lens->height / 2.0) / lens_focal_px(lens);
    return (struct lens_row){cos(pitch) - below * sin(pitch), sin(pitch) + below * cos(pitch)};
}

/* The first row whose centre sees the ground. */
static inline int lens_first_ground_row(const struct lens *lens)
{
    return (int)floor(lens->height / 2.0 - lens_focal_px(lens) * tan(lens->pitch_degrees * RADIANS_PER_DEGREE) + 0.5);
}

static inline struct image_point lens_project(const struct lens *lens, struct relative place, double up_m)
{
    double pitch = lens->pitch_degrees * RADIANS_PER_DEGREE, down = lens->height_m - up_m;
    double scale = lens_focal_px(lens) / (place.ahead * cos(pitch) + down * sin(pitch));
    return (struct image_point){(float)(lens->width / 2.0 + scale * place.right),
                                (float)(lens->height / 2.0 + scale * (down * cos(pitch) - place.ahead * sin(pitch))),
                                (float)scale};
}
