#include "client/sim/render/canvas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/policy/vectorised.h"

bool canvas_init(struct canvas *canvas, int width, int height)
{
    size_t count = (size_t)width * (size_t)height;
    *canvas = (struct canvas){width, height, calloc(count, sizeof(color)), malloc(3 * count + 1)};
    return canvas->pixels && canvas->rgb;
}

void canvas_free(struct canvas *canvas)
{
    free(canvas->pixels);
    free(canvas->rgb);
}

VECTORISED static void round_to_bytes(const float *lanes, int count, uint8_t *bytes)
{
    for (int i = 0; i < count; i++)
        bytes[i] = (uint8_t)clamp_between(lanes[i] + 0.5F, 0, 255);
}

const uint8_t *canvas_finish(struct canvas *canvas)
{
    enum { BATCH = 256 };
    for (int first = 0, total = canvas->width * canvas->height; first < total; first += BATCH) {
        int count = total - first < BATCH ? total - first : BATCH;
        uint8_t bytes[4 * BATCH];
        round_to_bytes((const float *)&canvas->pixels[first], 4 * count, bytes);
        /* Each pixel overwrites the spare lane of the one before it. The last one's has a byte of its own. */
        uint8_t *rgb = canvas->rgb + 3 * first;
        for (int i = 0; i < count; i++)
            memcpy(rgb + 3 * i, bytes + 4 * i, 4);
    }
    return canvas->rgb;
}

/* The pixel that holds a coordinate, from 0 to `limit`. */
static int pixel_at(float coordinate, int limit)
{
    return (int)clamp_between(coordinate, 0, (float)limit);
}

void canvas_trapezoid(struct canvas *canvas, struct span top, struct span bottom, color left, color right)
{
    float height = bottom.y - top.y;
    if (height <= 0)
        return;
    /* A slanted side crosses several pixels within one row. */
    float blur = fmaxf(1, fabsf(bottom.half_width - top.half_width) / fmaxf(height, 1));
    for (int y = pixel_at(top.y, canvas->height), end_y = pixel_at(bottom.y + 1, canvas->height); y < end_y; y++) {
        float row_cover = coverage((float)y + 0.5F, 1, top.y, bottom.y);
        float down = clamp_unit(((float)y + 0.5F - top.y) / height);
        float half = top.half_width + down * (bottom.half_width - top.half_width);
        float from = top.x + down * (bottom.x - top.x) - half, to = from + 2 * half, per_px = 1 / (2 * half + 0.01F);
        color *row = canvas->pixels + y * canvas->width;
        int end_x = pixel_at(to + blur / 2 + 0.5F, canvas->width);
        for (int x = pixel_at(from - blur / 2 + 0.5F, canvas->width); x < end_x; x++) {
            float at = (float)x + 0.5F;
            color paint = color_mix(left, right, clamp_unit((at - from) * per_px));
            row[x] = color_mix(row[x], paint, row_cover * coverage(at, blur, from, to));
        }
    }
}

void canvas_ball(struct canvas *canvas, float x, float y, float radius, color lit, color shaded)
{
    float reach = radius + 0.5F, per_radius = 1 / reach;
    int end_line = pixel_at(y + reach + 1, canvas->height);
    for (int line = pixel_at(y - reach, canvas->height); line < end_line; line++) {
        float dy = (float)line + 0.5F - y, half = sqrtf(fmaxf(reach * reach - dy * dy, 0));
        color *row = canvas->pixels + line * canvas->width;
        int end = pixel_at(x + half + 0.5F, canvas->width);
        for (int column = pixel_at(x - half + 0.5F, canvas->width); column < end; column++) {
            float dx = (float)column + 0.5F - x;
            /* Near the rim, this is the distance to it. */
            float inside_px = (reach * reach - dx * dx - dy * dy) * per_radius / 2;
            float shade = 0.5F + (0.28F * dx + 0.42F * dy) * per_radius;
            row[column] = color_mix(row[column], color_mix(lit, shaded, shade), clamp_unit(inside_px));
        }
    }
}
