/* An image being painted, and anti-aliased shapes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Red, green and blue from 0 to 255, and a spare lane, in one register. */
typedef float color __attribute__((vector_size(16)));

static inline color color_mix(color from, color to, float share)
{
    return from + (to - from) * share;
}

static inline float clamp_between(float value, float low, float high)
{
    value = value > low ? value : low;
    return value < high ? value : high;
}

static inline float clamp_unit(float value)
{
    return clamp_between(value, 0, 1);
}

/* The share of a pixel, `footprint` wide and centred on `at`, that lies between `from` and `to`. */
static inline float coverage(float at, float footprint, float from, float to)
{
    float per_unit = 1 / footprint;
    return clamp_unit((to - at) * per_unit + 0.5F) - clamp_unit((from - at) * per_unit + 0.5F);
}

struct canvas {
    int width, height;
    color *pixels; /* owned */
    uint8_t *rgb;  /* owned */
};

/* False without memory. Call canvas_free either way. */
bool canvas_init(struct canvas *canvas, int width, int height);
void canvas_free(struct canvas *canvas);

/* The picture as rows of 8-bit RGB. Borrowed from the canvas. */
const uint8_t *canvas_finish(struct canvas *canvas);

/* A level side of a trapezoid. */
struct span {
    float x, y, half_width;
};

/* Shaded from the left side to the right one. */
void canvas_trapezoid(struct canvas *canvas, struct span top, struct span bottom, color left, color right);

/* Lit from the upper left. */
void canvas_ball(struct canvas *canvas, float x, float y, float radius, color lit, color shaded);
