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

/* A lens with its trigonometry worked out, for projecting many points. */
struct projector {
    const struct lens *lens;
    double focal_px, cos_pitch, sin_pitch;
};

static inline struct projector lens_projector(const struct lens *lens)
{
    double pitch = lens->pitch_degrees * RADIANS_PER_DEGREE;
    return (struct projector){lens, lens_focal_px(lens), cos(pitch), sin(pitch)};
}

static inline struct image_point lens_project(const struct projector *projector, struct relative place, double up_m)
{
    const struct lens *lens = projector->lens;
    double down = lens->height_m - up_m, c = projector->cos_pitch, s = projector->sin_pitch;
    double scale = projector->focal_px / (place.ahead * c + down * s);
    return (struct image_point){(float)(lens->width / 2.0 + scale * place.right),
                                (float)(lens->height / 2.0 + scale * (down * c - place.ahead * s)), (float)scale};
}
