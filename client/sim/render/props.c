#include "client/sim/render/props.h"

#include "client/sim/render/sky.h"

#define NEAREST_M 1.0

/* Draws one prop. Its parts are measured in its own height, from its foot. */
struct brush {
    struct canvas *canvas;
    const struct projector *projector;
    const struct prop *prop;
    float haze;
};

static struct span span_at(const struct brush *brush, float right, float up, float half_width)
{
    float height_m = brush->prop->height_m;
    struct image_point point = lens_project(brush->projector, brush->prop->seen, up * height_m);
    float px_per_height = point.scale * height_m;
    return (struct span){point.x + right * px_per_height, point.y, half_width * px_per_height};
}

static color hazed(const struct brush *brush, color paint)
{
    return color_mix(paint, sky_haze, brush->haze);
}

static void draw_taper(const struct brush *brush, float from, float from_half, float to, float to_half, color lit,
                       color shaded)
{
    canvas_trapezoid(brush->canvas, span_at(brush, 0, to, to_half), span_at(brush, 0, from, from_half),
                     hazed(brush, lit), hazed(brush, shaded));
}

static void draw_trunk(const struct brush *brush, float top)
{
    draw_taper(brush, 0, 0.032F, top, 0.02F, (color){124, 92, 64}, (color){62, 46, 36});
}

static void draw_fir(const struct brush *brush)
{
    enum { TIERS = 4 };
    color lit = color_mix((color){58, 128, 78}, (color){88, 142, 72}, brush->prop->variety), shaded = {20, 62, 50};
    draw_trunk(brush, 0.2F);
    for (int tier = 0; tier < TIERS; tier++) {
        float hem = 0.17F + 0.185F * (float)tier, half = 0.23F - 0.04F * (float)tier;
        bool tip = tier == TIERS - 1;
        float light = 0.9F + 0.07F * (float)tier;
        draw_taper(brush, hem - 0.025F, 0.45F * half, hem + 0.004F, half, lit * 0.6F, shaded * 0.8F);
        draw_taper(brush, hem, half, tip ? 1 : hem + 0.19F, tip ? 0 : 0.42F * half, lit * light, shaded * light);
    }
}

struct clump {
    float right, up, radius, light;
};

static void draw_foliage(const struct brush *brush, const struct clump *clumps, size_t count)
{
    float variety = brush->prop->variety, mirror = (int)(variety * 100) % 2 ? 1 : -1;
    color lit =
        variety > 0.9F ? (color){232, 178, 72} : color_mix((color){104, 170, 70}, (color){166, 192, 76}, variety);
    color shaded = lit * (color){0.34F, 0.48F, 0.62F};
    for (const struct clump *clump = clumps; clump < clumps + count; clump++) {
        struct span at = span_at(brush, mirror * clump->right, clump->up, clump->radius);
        canvas_ball(brush->canvas, at.x, at.y, at.half_width, hazed(brush, lit * clump->light),
                    hazed(brush, shaded * clump->light));
    }
}

static void draw_oak(const struct brush *brush)
{
    static const struct clump crown[] = {{0.2F, 0.5F, 0.17F, 0.84F},  {-0.21F, 0.52F, 0.17F, 0.88F},
                                         {0.02F, 0.78F, 0.2F, 1.02F}, {0.18F, 0.68F, 0.16F, 0.96F},
                                         {-0.16F, 0.7F, 0.15F, 1.0F}, {-0.01F, 0.53F, 0.18F, 0.94F}};
    draw_trunk(brush, 0.42F);
    draw_foliage(brush, crown, sizeof crown / sizeof *crown);
}

static void draw_bush(const struct brush *brush)
{
    static const struct clump clumps[] = {
        {0, 0.5F, 0.5F, 0.92F}, {-0.5F, 0.3F, 0.36F, 0.86F}, {0.46F, 0.26F, 0.33F, 0.82F}};
    draw_foliage(brush, clumps, sizeof clumps / sizeof *clumps);
}

static void draw_post(const struct brush *brush)
{
    draw_taper(brush, 0, 0.07F, 1, 0.06F, (color){255, 255, 252}, (color){196, 202, 210});
    draw_taper(brush, 0.66F, 0.064F, 0.86F, 0.062F, (color){226, 64, 50}, (color){160, 40, 38});
}

static void draw_ball(const struct brush *brush, float up, float radius, color lit, color shaded)
{
    struct span at = span_at(brush, 0, up, radius);
    canvas_ball(brush->canvas, at.x, at.y, at.half_width, hazed(brush, lit), hazed(brush, shaded));
}

/* A stroke of one colour, which may slant. */
static void draw_stroke(const struct brush *brush, struct span top, struct span bottom, color paint)
{
    canvas_trapezoid(brush->canvas, span_at(brush, top.x, top.y, top.half_width),
                     span_at(brush, bottom.x, bottom.y, bottom.half_width), hazed(brush, paint), hazed(brush, paint));
}

static void draw_sign(const struct brush *brush)
{
    const color white = {255, 255, 252};
    const float side = brush->prop->variety > 0.5F ? 1 : -1, middle = 0.74F, head = 0.075F;
    draw_taper(brush, 0, 0.018F, middle, 0.018F, (color){190, 194, 200}, (color){110, 114, 122});
    draw_ball(brush, middle, 0.23F, (color){40, 104, 214}, (color){24, 72, 170});
    draw_stroke(brush, (struct span){-0.06F * side, middle + 0.04F, 0.1F},
                (struct span){-0.06F * side, middle - 0.04F, 0.1F}, white);
    const float base = 0.03F * side, centre = base + head * side;
    draw_stroke(brush, (struct span){base, middle + 0.13F, 0}, (struct span){centre, middle - 0.01F, head}, white);
    draw_stroke(brush, (struct span){centre, middle + 0.01F, head}, (struct span){base, middle - 0.13F, 0}, white);
}

static void draw_person(const struct brush *brush)
{
    const color coat = color_mix((color){240, 170, 40}, (color){190, 60, 150}, brush->prop->variety);
    const float stride = 0.05F + 0.06F * fabsf(sinf(4 * (float)brush->prop->y));
    for (int leg = -1; leg <= 1; leg += 2)
        draw_stroke(brush, (struct span){0.04F * (float)leg, 0.5F, 0.05F}, (struct span){stride * (float)leg, 0, 0.04F},
                    (color){36, 48, 84});
    draw_taper(brush, 0.46F, 0.11F, 0.84F, 0.13F, coat, coat * 0.7F);
    draw_ball(brush, 0.92F, 0.08F, (color){214, 166, 128}, (color){150, 104, 78});
}

/* An insertion sort, since the order hardly changes from one frame to the next. */
static void sort_back_to_front(struct prop *props, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct prop moved = props[i];
        size_t at = i;
        for (; at > 0 && props[at - 1].seen.ahead < moved.seen.ahead; at--)
            props[at] = props[at - 1];
        props[at] = moved;
    }
}

void props_draw(struct prop *props, size_t count, struct canvas *canvas, const struct lens *lens, struct pose eye)
{
    static void (*const draw[])(const struct brush *) = {[PROP_FIR] = draw_fir,   [PROP_OAK] = draw_oak,
                                                         [PROP_BUSH] = draw_bush, [PROP_POST] = draw_post,
                                                         [PROP_SIGN] = draw_sign, [PROP_PERSON] = draw_person};
    for (size_t i = 0; i < count; i++)
        props[i].seen = pose_relative(eye, props[i].x, props[i].y);
    sort_back_to_front(props, count);
    const struct projector projector = lens_projector(lens);
    for (const struct prop *prop = props; prop < props + count && prop->seen.ahead > NEAREST_M; prop++) {
        struct image_point foot = lens_project(&projector, prop->seen, 0),
                           top = lens_project(&projector, prop->seen, prop->height_m);
        bool beside = fabsf(foot.x - (float)lens->width / 2) > (float)lens->width / 2 + foot.scale * prop->height_m;
        if (!beside && top.scale > 0)
            draw[prop->shape](&(struct brush){canvas, &projector, prop, sky_haze_share(prop->seen.ahead)});
    }
}
