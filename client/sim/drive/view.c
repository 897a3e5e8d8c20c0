#include "client/sim/drive/view.h"

enum { POST_SPACING_M = 9, PLANT_TRIES = 520 };

static void place_posts(struct scene *scene, const struct track *track)
{
    for (int at = 0; at <= TRACK_LENGTH_M; at += POST_SPACING_M)
        for (int side = -1; side <= 1; side += 2) {
            const struct track_point *point = &track->points[at];
            struct pose foot = pose_moved(point->centre, 0, side * (point->half_width_m + GROUND_KERB_WIDTH_M + 0.7));
            scene_add(scene, (struct prop){PROP_POST, foot.x, foot.y, 0.95F});
        }
}

/* Plants gather in groves, and keep far enough from the road not to hide a bend. */
static void try_plant(struct scene *scene, struct ground *ground, const struct track *track, struct random *random)
{
    struct pose road = track_centre(track, random_between(random, 0, TRACK_LENGTH_M));
    double spread = random_between(random, -1, 1);
    struct pose foot = pose_moved(road, 0, copysign(7 + 75 * spread * spread, spread));
    float grove = noise_at(&scene->noise, (float)(0.4 * foot.x + 20 * scene->north), (float)(0.4 * foot.y));
    double pick = random_unit(random);
    enum prop_shape shape = pick < 0.22 ? PROP_BUSH : pick + grove > 0.72 ? PROP_FIR : PROP_OAK;
    if (grove < -0.2 || ground_clearance_m(ground, foot.x, foot.y) < (shape == PROP_BUSH ? 3 : 5))
        return;
    ground_add_plant(ground, scene, scene_plant(shape, foot, random));
}

void view_set_track(struct scene *scene, struct ground *ground, const struct track *track, struct random *random)
{
    scene_clear(scene, random);
    ground_set_track(ground, track);
    place_posts(scene, track);
    for (int i = 0; i < PLANT_TRIES; i++)
        try_plant(scene, ground, track, random);
}

/* The car's nose, which shows where its centre line and its sides are. */
static void draw_bonnet(struct canvas *canvas)
{
    enum { HALF_WIDTH_PX = 78, HEIGHT_PX = 19 }; /* at the lens's own size */
    float middle = (float)canvas->width / 2, zoom = (float)canvas->width / (float)view_lens.width;
    int reach = (int)((HALF_WIDTH_PX + 8) * zoom);
    for (int y = canvas->height - (int)((HEIGHT_PX + 5) * zoom); y < canvas->height; y++)
        for (int x = canvas->width / 2 - reach; x < canvas->width / 2 + reach; x++) {
            float right_px = ((float)x + 0.5F - middle) / zoom, across = right_px / HALF_WIDTH_PX;
            float up_px = ((float)(canvas->height - y) - 0.5F) / zoom, square = across * across;
            float rise = 1 - 0.22F * square - 0.78F * square * square * square;
            float fall = (0.44F + 4.68F * square * square) * across * HEIGHT_PX / HALF_WIDTH_PX;
            float inside_px = (HEIGHT_PX * rise - up_px) / sqrtf(1 + fall * fall);
            color paint = color_mix((color){40, 104, 200}, (color){22, 58, 132}, clamp_unit(square + 0.25F * across));
            paint =
                color_mix(paint, (color){236, 240, 246}, coverage(fabsf(right_px), 1 / zoom, 2, 11 - 0.15F * up_px));
            paint = color_mix(paint, (color){170, 206, 246}, 0.55F * clamp_unit(1 - inside_px / 4));
            color *pixel = &canvas->pixels[y * canvas->width + x];
            color shadowed = *pixel * (1 - 0.3F * clamp_unit(1 + inside_px / 4));
            *pixel = color_mix(shadowed, paint, clamp_unit(inside_px * zoom + 0.5F));
        }
}

void view_draw(struct scene *scene, const struct ground *ground, struct pose car)
{
    struct pose eye = pose_moved(car, -VIEW_SETBACK_M, 0);
    ground_draw(ground, &scene->canvas, &scene->lens, eye);
    scene_draw(scene, eye);
    draw_bonnet(&scene->canvas);
}
