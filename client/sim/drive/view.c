#include "client/sim/drive/view.h"

#include <stdlib.h>

#include "client/sim/drive/ground.h"
#include "client/sim/render/props.h"
#include "client/sim/render/sky.h"

enum { POST_SPACING_M = 9, PLANT_TRIES = 520, MAX_PROPS = PLANT_TRIES + 2 * (TRACK_LENGTH_M / POST_SPACING_M + 1) };

struct view {
    struct canvas canvas;
    struct noise noise;
    struct sky *sky;
    struct ground *ground;
    double north; /* turns the panorama, so that tracks differ in their backdrop */
    struct prop props[MAX_PROPS];
    size_t prop_count;
};

struct view *view_new(void)
{
    struct view *view = calloc(1, sizeof *view);
    if (!view)
        return NULL;
    noise_init(&view->noise);
    view->sky = sky_new(&view_lens, &view->noise);
    view->ground = ground_new(&view->noise);
    if (canvas_init(&view->canvas, view_lens.width, view_lens.height) && view->sky && view->ground)
        return view;
    view_free(view);
    return NULL;
}

void view_free(struct view *view)
{
    if (!view)
        return;
    canvas_free(&view->canvas);
    sky_free(view->sky);
    ground_free(view->ground);
    free(view);
}

static void place_posts(struct view *view, const struct track *track)
{
    for (int at = 0; at <= TRACK_LENGTH_M; at += POST_SPACING_M)
        for (int side = -1; side <= 1; side += 2) {
            const struct track_point *point = &track->points[at];
            struct pose foot = pose_moved(point->centre, 0, side * (point->half_width_m + GROUND_KERB_WIDTH_M + 0.7));
            view->props[view->prop_count++] = (struct prop){PROP_POST, foot.x, foot.y, 0.95F};
        }
}

/* Plants gather in groves, and keep far enough from the road not to hide a bend. */
static void try_plant(struct view *view, const struct track *track, struct random *random)
{
    struct pose road = track_centre(track, random_between(random, 0, TRACK_LENGTH_M));
    double spread = random_between(random, -1, 1);
    struct pose foot = pose_moved(road, 0, copysign(7 + 75 * spread * spread, spread));
    float grove = noise_at(&view->noise, (float)(0.4 * foot.x + 20 * view->north), (float)(0.4 * foot.y));
    double pick = random_unit(random);
    enum prop_shape shape = pick < 0.22 ? PROP_BUSH : pick + grove > 0.72 ? PROP_FIR : PROP_OAK;
    if (grove < -0.2 || ground_clearance_m(view->ground, foot.x, foot.y) < (shape == PROP_BUSH ? 3 : 5))
        return;
    double height_m = (shape == PROP_BUSH ? 1 : shape == PROP_FIR ? 7 : 5.5) * random_between(random, 0.75, 1.3);
    view->props[view->prop_count++] = (struct prop){shape, foot.x, foot.y, (float)height_m, (float)random_unit(random)};
    ground_add_shadow(view->ground, foot.x, foot.y + 0.1 * height_m, shape == PROP_BUSH ? height_m : 0.36 * height_m);
}

void view_set_track(struct view *view, const struct track *track, struct random *random)
{
    view->north = random_between(random, 0, 2 * M_PI);
    view->prop_count = 0;
    ground_set_track(view->ground, track);
    place_posts(view, track);
    for (int i = 0; i < PLANT_TRIES; i++)
        try_plant(view, track, random);
}

/* The car's nose, which shows where its centre line and its sides are. */
static void draw_bonnet(struct canvas *canvas)
{
    enum { HALF_WIDTH_PX = 78, HEIGHT_PX = 19 };
    float middle = (float)canvas->width / 2;
    for (int y = canvas->height - HEIGHT_PX - 5; y < canvas->height; y++)
        for (int x = canvas->width / 2 - HALF_WIDTH_PX - 8; x < canvas->width / 2 + HALF_WIDTH_PX + 8; x++) {
            float right_px = (float)x + 0.5F - middle, across = right_px / HALF_WIDTH_PX, square = across * across;
            float up_px = (float)(canvas->height - y) - 0.5F;
            float rise = 1 - 0.22F * square - 0.78F * square * square * square;
            float fall = (0.44F + 4.68F * square * square) * across * HEIGHT_PX / HALF_WIDTH_PX;
            float inside_px = (HEIGHT_PX * rise - up_px) / sqrtf(1 + fall * fall);
            color paint = color_mix((color){40, 104, 200}, (color){22, 58, 132}, clamp_unit(square + 0.25F * across));
            paint = color_mix(paint, (color){236, 240, 246}, coverage(fabsf(right_px), 1, 2, 11 - 0.15F * up_px));
            paint = color_mix(paint, (color){170, 206, 246}, 0.55F * clamp_unit(1 - inside_px / 4));
            color *pixel = &canvas->pixels[y * canvas->width + x];
            color shadowed = *pixel * (1 - 0.3F * clamp_unit(1 + inside_px / 4));
            *pixel = color_mix(shadowed, paint, clamp_unit(inside_px + 0.5F));
        }
}

const uint8_t *view_render(struct view *view, struct pose car)
{
    struct pose eye = pose_moved(car, -VIEW_SETBACK_M, 0);
    sky_draw(view->sky, &view->canvas, eye.heading + view->north);
    ground_draw(view->ground, &view->canvas, &view_lens, eye);
    props_draw(view->props, view->prop_count, &view->canvas, &view_lens, eye);
    draw_bonnet(&view->canvas);
    return canvas_finish(&view->canvas);
}
