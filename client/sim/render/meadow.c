#include "client/sim/render/meadow.h"

#include "client/sim/render/turf.h"

static void draw_row(const struct noise *noise, const struct scan *scan, const struct paving *pavings, size_t count,
                     color *pixels, int width)
{
    float blur_x = hypotf(scan->step_x, scan->depth_x), blur_y = hypotf(scan->step_y, scan->depth_y);
    for (int column = 0; column < width; column++) {
        float x = scan->x + (float)column * scan->step_x, y = scan->y + (float)column * scan->step_y;
        float grain = turf_grain(noise, scan, x, y);
        color paint = turf_grass(noise, scan, x, y, grain);
        for (const struct paving *paving = pavings; paving < pavings + count; paving++) {
            float across = coverage(y, blur_y, paving->from_y, paving->to_y);
            if (across > 0)
                paint = color_mix(paint, paving->paint * (1 + 0.06F * grain),
                                  across * coverage(x, blur_x, paving->from_x, paving->to_x));
        }
        pixels[column] = color_mix(paint, sky_haze, scan->haze);
    }
}

void meadow_draw(struct scene *scene, const struct paving *pavings, size_t count, struct pose eye)
{
    const struct lens *lens = &scene->lens;
    for (int row = lens_first_ground_row(lens); row < lens->height; row++) {
        const struct scan scan = turf_scan(lens, eye, row);
        draw_row(&scene->noise, &scan, pavings, count, scene->canvas.pixels + row * lens->width, lens->width);
    }
}

void meadow_plant(struct scene *scene, double from_x, double to_x, double clear_m, struct random *random)
{
    static const enum prop_shape shapes[] = {PROP_FIR, PROP_OAK, PROP_BUSH};
    scene_clear(scene, random);
    for (int i = 0; i < 60; i++) {
        double x = random_between(random, from_x, to_x), spread = random_between(random, -1, 1);
        struct pose foot = {x, copysign(clear_m + 50 * spread * spread, spread)};
        scene_add(scene, scene_plant(shapes[i % 3], foot, random));
    }
}
