#include "client/sim/render/sky.h"

#include <stdlib.h>

/* The panorama is a cylinder. Its rows rise from the horizon in equal steps of slope, and its texels are square. */
enum { COLUMNS = 1536, ROWS = 96 };
#define TEXELS_PER_RADIAN (COLUMNS / (2 * M_PI))

/* Where a pixel looks, in texels, at heading 0. */
struct gaze {
    float column, rise;
    int row;
};

struct sky {
    color panorama[ROWS][COLUMNS + 1]; /* the last column repeats the first */
    size_t gaze_count;
    struct gaze gazes[];
};

static color clouded_sky(const struct noise *noise, double bearing, float slope)
{
    static const color horizon = {214, 230, 240}, zenith = {84, 150, 226};
    static const color cloud_lit = {255, 255, 255}, cloud_shaded = {208, 218, 234};
    color clear = color_mix(horizon, zenith, 1 - expf(-4.5F * slope));
    /* Clouds lie on a ceiling, so they flatten toward the horizon. */
    float reach = 22 / (slope + 0.14F), x = reach * (float)cos(bearing), y = reach * (float)sin(bearing);
    float density = noise_at(noise, x, y) + 0.16F * noise_at(noise, 4 * x, 4 * y);
    color cloud = color_mix(cloud_lit, cloud_shaded, clamp_unit(1.8F * (density - 0.4F)));
    return color_mix(clear, cloud, 0.92F * clamp_unit(3 * (density - 0.14F)) * clamp_unit(9 * slope));
}

static color add_hills(const struct noise *noise, color behind, int column, int row)
{
    static const struct {
        float mean_rows, swing_rows, repeats;
        color top, foot;
    } ranges[] = {{21, 17, 2, {150, 174, 206}, {196, 214, 228}},
                  {10, 10, 2, {126, 160, 178}, {178, 202, 210}},
                  {3.5F, 4, 3, {124, 162, 150}, {168, 195, 190}}};
    for (int i = 0; i < (int)(sizeof ranges / sizeof *ranges); i++) {
        float x = (float)column * ranges[i].repeats * NOISE_SIDE / COLUMNS, y = 41.0F * (float)i + 7;
        float ridge = ranges[i].mean_rows + ranges[i].swing_rows * noise_at(noise, x, y);
        color slope = color_mix(ranges[i].foot, ranges[i].top, clamp_unit((float)row / fmaxf(ridge, 3)));
        slope *= 1 + 0.035F * noise_at(noise, 3 * x + (float)row / 2, y + (float)row / 2);
        behind = color_mix(behind, slope, clamp_unit(ridge - (float)row + 0.5F));
    }
    return behind;
}

static void aim_gazes(struct sky *sky, const struct lens *lens)
{
    struct gaze *gaze = sky->gazes;
    for (int y = 0; y < lens_first_ground_row(lens); y++) {
        struct lens_row ray = lens_row(lens, y + 0.5);
        for (int x = 0; x < lens->width; x++) {
            double right = (x + 0.5 - lens->width / 2.0) / lens_focal_px(lens);
            float row = clamp_between((float)(-ray.down / hypot(ray.ahead, right) * TEXELS_PER_RADIAN), 0, ROWS - 2);
            *gaze++ = (struct gaze){(float)(atan2(right, ray.ahead) * TEXELS_PER_RADIAN), row - floorf(row), (int)row};
        }
    }
}

struct sky *sky_new(const struct lens *lens, const struct noise *noise)
{
    size_t count = (size_t)lens_first_ground_row(lens) * (size_t)lens->width;
    struct sky *sky = malloc(sizeof *sky + count * sizeof *sky->gazes);
    if (!sky)
        return NULL;
    sky->gaze_count = count;
    aim_gazes(sky, lens);
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column <= COLUMNS; column++) {
            color above = clouded_sky(noise, column / TEXELS_PER_RADIAN, (float)(row / TEXELS_PER_RADIAN));
            sky->panorama[row][column] = add_hills(noise, above, column, row);
        }
    return sky;
}

void sky_free(struct sky *sky)
{
    free(sky);
}

void sky_draw(const struct sky *sky, struct canvas *canvas, double heading)
{
    float turn = (float)(remainder(heading, 2 * M_PI) * TEXELS_PER_RADIAN) + COLUMNS; /* keeps columns positive */
    for (size_t i = 0; i < sky->gaze_count; i++) {
        struct gaze gaze = sky->gazes[i];
        float at = gaze.column + turn, across = at - (float)(int)at;
        unsigned column = (unsigned)(int)at % COLUMNS;
        const color *lower = &sky->panorama[gaze.row][column], *upper = &sky->panorama[gaze.row + 1][column];
        canvas->pixels[i] =
            color_mix(color_mix(lower[0], lower[1], across), color_mix(upper[0], upper[1], across), gaze.rise);
    }
}
