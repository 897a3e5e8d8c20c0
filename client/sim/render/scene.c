#include "client/sim/render/scene.h"

#include <stdlib.h>

struct scene *scene_new(struct lens lens)
{
    struct scene *scene = calloc(1, sizeof *scene);
    if (!scene)
        return NULL;
    scene->lens = lens;
    noise_init(&scene->noise);
    scene->sky = sky_new(&lens, &scene->noise);
    if (canvas_init(&scene->canvas, lens.width, lens.height) && scene->sky)
        return scene;
    scene_free(scene);
    return NULL;
}

void scene_free(struct scene *scene)
{
    if (!scene)
        return;
    canvas_free(&scene->canvas);
    sky_free(scene->sky);
    free(scene);
}

void scene_clear(struct scene *scene, struct random *random)
{
    scene->north = random_between(random, 0, 2 * M_PI);
    scene->prop_count = 0;
}

void scene_add(struct scene *scene, struct prop prop)
{
    if (scene->prop_count < SCENE_MAX_PROPS)
        scene->props[scene->prop_count++] = prop;
}

void scene_remove(struct scene *scene, enum prop_shape shape)
{
    size_t kept = 0;
    for (size_t i = 0; i < scene->prop_count; i++)
        if (scene->props[i].shape != shape)
            scene->props[kept++] = scene->props[i];
    scene->prop_count = kept;
}

struct prop scene_plant(enum prop_shape shape, struct pose foot, struct random *random)
{
    double height_m = (shape == PROP_BUSH ? 1 : shape == PROP_FIR ? 7 : 5.5) * random_between(random, 0.75, 1.3);
    return (struct prop){shape, foot.x, foot.y, (float)height_m, (float)random_unit(random)};
}

void scene_draw(struct scene *scene, struct pose eye)
{
    sky_draw(scene->sky, &scene->canvas, eye.heading + scene->north);
    props_draw(scene->props, scene->prop_count, &scene->canvas, &scene->lens, eye);
}
