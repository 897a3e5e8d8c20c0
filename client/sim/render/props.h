/* Things that stand on the ground, drawn as cut-outs that face the camera. */
#pragma once

#include <stddef.h>

#include "client/sim/render/canvas.h"
#include "client/sim/render/lens.h"

enum prop_shape { PROP_FIR, PROP_OAK, PROP_BUSH, PROP_POST, PROP_SIGN, PROP_PERSON };

struct prop {
    enum prop_shape shape;
    double x, y;
    float height_m;
    float variety;        /* from 0 to 1: sets the tint and the outline. A sign points left at 0, and right at 1. */
    struct relative seen; /* props_draw's own */
};

/* Draws from back to front, and leaves the props in that order. */
void props_draw(struct prop *props, size_t count, struct canvas *canvas, const struct lens *lens, struct pose eye);
