/* What every camera's picture has: the sky, and props. The ground in between is the robot's to draw. */
#pragma once

#include "client/policy/random.h"
#include "client/sim/render/props.h"
#include "client/sim/render/sky.h"

enum { SCENE_MAX_PROPS = 600 };

struct scene {
    struct lens lens;
    struct canvas canvas;
    struct noise noise;
    struct sky *sky;
    double north; /* turns the panorama, so that episodes differ in their backdrop */
    struct prop props[SCENE_MAX_PROPS];
    size_t prop_count;
};

/* NULL without memory. */
struct scene *scene_new(struct lens lens);
void scene_free(struct scene *scene);

/* Removes the props, and turns the backdrop. */
void scene_clear(struct scene *scene, struct random *random);

/* A full scene passes it over. */
void scene_add(struct scene *scene, struct prop prop);
void scene_remove(struct scene *scene, enum prop_shape shape);

/* A tree or a bush, of a height that suits it. */
struct prop scene_plant(enum prop_shape shape, struct pose foot, struct random *random);

/* Draws the sky and the props over the ground. */
void scene_draw(struct scene *scene, struct pose eye);
