/* Flat ground, a row of pixels at a time, and the grass that covers it where nothing else does. */
#pragma once

#include "client/sim/render/lens.h"
#include "client/sim/render/sky.h"

/* A row of pixels, as a line across the ground. */
struct scan {
    float x, y;             /* of the first pixel */
    float step_x, step_y;   /* to the next pixel */
    float depth_x, depth_y; /* from the row's lower edge to its upper one */
    float pixel_m;
    float haze;
    float grain, patchiness; /* textures fade out where pixels grow larger than their detail */
};

static inline struct scan turf_scan(const struct lens *lens, struct pose eye, int row)
{
    struct lens_row ray = lens_row(lens, row + 0.5);
    double c = cos(eye.heading), s = sin(eye.heading), down = fmax(ray.down, 1e-3), reach = lens->height_m / down;
    double pixel_m = reach / lens_focal_px(lens), row_m = pixel_m / down;
    struct pose first = pose_moved(eye, reach * ray.ahead, (0.5 - lens->width / 2.0) * pixel_m);
    return (struct scan){
        .x = (float)first.x,
        .y = (float)first.y,
        .step_x = (float)(-s * pixel_m),
        .step_y = (float)(c * pixel_m),
        .depth_x = (float)(c * row_m),
        .depth_y = (float)(s * row_m),
        .pixel_m = (float)pixel_m,
        .haze = sky_haze_share(reach * ray.ahead),
        .grain = clamp_unit((float)(1 - row_m / 0.7)),
        .patchiness = clamp_unit((float)(1 - row_m / 40)),
    };
}

static inline float turf_grain(const struct noise *noise, const struct scan *scan, float x, float y)
{
    return scan->grain > 0 ? scan->grain * noise_at(noise, 22 * x, 22 * y) : 0;
}

static inline color turf_grass(const struct noise *noise, const struct scan *scan, float x, float y, float grain)
{
    float patch = scan->patchiness * noise_at(noise, 0.9F * x, 0.9F * y);
    return color_mix((color){84, 142, 62}, (color){138, 174, 78}, 0.5F + 0.55F * patch + 0.3F * grain);
}
