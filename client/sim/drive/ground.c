#include "client/sim/drive/ground.h"

#include <stdlib.h>

#include "client/sim/render/turf.h"

/* Road coordinates are mapped this far from the centre line, which is less than any bend's radius. */
enum { REACH_M = 10, MARGIN_M = 40, MAX_SIDE_M = TRACK_LENGTH_M + 2 * MARGIN_M + 2 };
#define FAR_M 1000.0F /* the offset of a cell beyond reach */

#define ROADSIDE_WIDTH_M (GROUND_KERB_WIDTH_M + 0.9F) /* the kerb, and a ragged strip of sand */
#define DASH_HALF_WIDTH_M 0.09F
#define EDGE_LINE_INSET_M 0.3F
#define CHEQUERS_LENGTH_M 3.0F

/* Where there is only grass or only asphalt, one pixel in a run is painted and the others are blended. */
enum { RUN_PX = 4 };

/* The lanes of a cell, which are interpolated together. */
typedef float cell __attribute__((vector_size(16)));
enum { OFFSET_M, ALONG_M, HALF_WIDTH_M, LIGHT };

struct ground {
    const struct noise *noise;
    enum ground_kind kind;
    double origin_x, origin_y;
    int columns, rows;
    cell cells[MAX_SIDE_M * MAX_SIDE_M];
};

struct ground *ground_new(const struct noise *noise, enum ground_kind kind)
{
    struct ground *ground = calloc(1, sizeof *ground);
    if (!ground)
        return NULL;
    ground->noise = noise;
    ground->kind = kind;
    return ground;
}

void ground_free(struct ground *ground)
{
    free(ground);
}

static void fit_map(struct ground *ground, const struct track *track)
{
    double low_y = INFINITY, high_y = -INFINITY;
    for (int at = 0; at <= TRACK_LENGTH_M; at++) {
        low_y = fmin(low_y, track->points[at].centre.y);
        high_y = fmax(high_y, track->points[at].centre.y);
    }
    ground->origin_x = track->points[0].centre.x - MARGIN_M;
    ground->origin_y = low_y - MARGIN_M;
    ground->columns = (int)(track->points[TRACK_LENGTH_M].centre.x - ground->origin_x) + MARGIN_M;
    ground->rows = (int)(high_y - ground->origin_y) + MARGIN_M;
    for (int i = 0; i < ground->columns * ground->rows; i++)
        ground->cells[i] = (cell){FAR_M, 0, 0, 1};
}

void ground_set_track(struct ground *ground, const struct track *track)
{
    fit_map(ground, track);
    for (int at = 0; at <= TRACK_LENGTH_M; at++) {
        struct pose centre = track->points[at].centre;
        int first_column = (int)(centre.x - ground->origin_x) - REACH_M;
        int first_row = (int)(centre.y - ground->origin_y) - REACH_M;
        for (int row = first_row; row <= first_row + 2 * REACH_M + 1; row++)
            for (int column = first_column; column <= first_column + 2 * REACH_M + 1; column++) {
                cell *here = &ground->cells[row * ground->columns + column];
                double x = ground->origin_x + column, y = ground->origin_y + row;
                struct relative seen = pose_relative(centre, x, y);
                if ((*here)[OFFSET_M] != FAR_M || fabs(seen.ahead) > 1 || fabs(seen.right) > REACH_M)
                    continue;
                struct track_place place = track_locate(track, x, y, at);
                *here = (cell){(float)place.offset_m, (float)place.along_m,
                               (float)track_half_width_m(track, place.along_m), 1};
            }
    }
}

/* The upper left of the four cells around a point of the map, or NULL beyond it. */
static const cell *cells_around(const struct ground *ground, float x, float y)
{
    if (x < 0 || y < 0 || x >= (float)(ground->columns - 1) || y >= (float)(ground->rows - 1))
        return NULL;
    return &ground->cells[(int)y * ground->columns + (int)x];
}

double ground_clearance_m(const struct ground *ground, double x, double y)
{
    const cell *near = cells_around(ground, (float)(x - ground->origin_x + 0.5), (float)(y - ground->origin_y + 0.5));
    return near ? fabsf((*near)[OFFSET_M]) - (*near)[HALF_WIDTH_M] : FAR_M;
}

static void add_shadow(struct ground *ground, double x, double y, double radius_m)
{
    x -= ground->origin_x;
    y -= ground->origin_y;
    for (int row = (int)fmax(y - radius_m, 0); row < fmin(y + radius_m + 1, ground->rows); row++)
        for (int column = (int)fmax(x - radius_m, 0); column < fmin(x + radius_m + 1, ground->columns); column++) {
            cell *here = &ground->cells[row * ground->columns + column];
            float depth = clamp_unit((float)(radius_m + 0.3 - hypot(column - x, row - y)));
            (*here)[LIGHT] = fminf((*here)[LIGHT], 1 - 0.3F * depth);
        }
}

void ground_add_plant(struct ground *ground, struct scene *scene, struct prop plant)
{
    scene_add(scene, plant);
    add_shadow(ground, plant.x, plant.y + 0.1 * plant.height_m, (plant.shape == PROP_BUSH ? 1 : 0.36) * plant.height_m);
}

/* The share of a pixel that stripes cover, where each takes up the first `duty` of a period. */
static inline float stripes(float at, float footprint, float period, float duty)
{
    float from = (at - footprint / 2) / period + 1000, to = from + footprint / period;
    float whole_from = (float)(int)from, whole_to = (float)(int)to;
    float covered = (whole_to - whole_from) * duty + clamp_between(to - whole_to, 0, duty) -
                    clamp_between(from - whole_from, 0, duty);
    return clamp_unit(covered / (to - from));
}

static const color white_paint = {242, 242, 236};

static inline bool is_near_finish(float along_m, float margin_m)
{
    return along_m > TRACK_FINISH_M - margin_m && along_m < TRACK_FINISH_M + CHEQUERS_LENGTH_M + margin_m;
}

static inline bool is_bare_asphalt(cell place, float across_margin_m, float along_margin_m)
{
    float side = fabsf(place[OFFSET_M]);
    return side > DASH_HALF_WIDTH_M + across_margin_m &&
           side < place[HALF_WIDTH_M] - EDGE_LINE_INSET_M - across_margin_m &&
           !is_near_finish(place[ALONG_M], along_margin_m);
}

/* `blur` holds how much each lane of `place` changes within the pixel. */
static inline color paint_asphalt(cell place, cell blur, float grain)
{
    float offset = place[OFFSET_M], along = place[ALONG_M], side = fabsf(offset),
          line = place[HALF_WIDTH_M] - EDGE_LINE_INSET_M;
    float worn = clamp_unit(1 - 1.5F * fabsf(side - 0.9F));
    color paint = (color){92, 96, 106} * (1 + 0.06F * grain - 0.07F * worn);
    if (side < DASH_HALF_WIDTH_M + blur[OFFSET_M]) {
        float dash = coverage(offset, blur[OFFSET_M], -DASH_HALF_WIDTH_M, DASH_HALF_WIDTH_M) *
                     stripes(along, blur[ALONG_M], 3, 0.55F);
        paint = color_mix(paint, (color){250, 214, 92}, dash);
    }
    if (side > line - blur[OFFSET_M])
        paint = color_mix(paint, white_paint, coverage(side, blur[OFFSET_M], line, line + 0.13F));
    if (is_near_finish(along, blur[ALONG_M])) {
        float across = stripes(offset, blur[OFFSET_M], 1.5F, 0.5F), down = stripes(along, blur[ALONG_M], 1.5F, 0.5F);
        color chequers = color_mix((color){30, 30, 34}, white_paint, across + down - 2 * across * down);
        paint = color_mix(paint, chequers,
                          coverage(along, blur[ALONG_M], TRACK_FINISH_M, TRACK_FINISH_M + CHEQUERS_LENGTH_M));
    }
    return paint;
}

static inline color paint_roadside(color grass, cell place, cell blur, float grain)
{
    float beyond = fabsf(place[OFFSET_M]) - place[HALF_WIDTH_M], pixel = blur[OFFSET_M];
    float verge = clamp_unit((GROUND_KERB_WIDTH_M + 0.45F + 0.3F * grain - beyond) / (0.25F + pixel) + 0.5F);
    color paint = color_mix(grass, (color){186, 174, 136} * (1 + 0.08F * grain), verge);
    if (beyond < GROUND_KERB_WIDTH_M + pixel) {
        color kerb = color_mix(white_paint, (color){214, 62, 54}, stripes(place[ALONG_M], blur[ALONG_M], 3, 0.5F));
        paint = color_mix(paint, kerb * (1 + 0.03F * grain), clamp_unit((GROUND_KERB_WIDTH_M - beyond) / pixel + 0.5F));
    }
    return paint;
}

/* Trodden earth, which frays into the grass. */
static inline color paint_trail(color grass, float beyond_m, float pixel_m, float grain)
{
    float earth = clamp_unit((0.25F * grain - beyond_m) / (0.3F + pixel_m) + 0.5F);
    return color_mix(grass, (color){158, 128, 92} * (1 + 0.12F * grain), earth);
}

/* Sets `*plain` if no marking or edge lies within a run of the pixel. */
static inline color paint_pixel(const struct ground *ground, const struct scan *scan, int column, bool *plain)
{
    float x = scan->x + (float)column * scan->step_x, y = scan->y + (float)column * scan->step_y;
    *plain = true;
    float grain = turf_grain(ground->noise, scan, x, y);
    const cell *upper = cells_around(ground, x, y);
    if (!upper)
        return turf_grass(ground->noise, scan, x, y, grain);
    const cell *lower = upper + ground->columns;
    float across = x - (float)(int)x, down = y - (float)(int)y;
    cell above = upper[0] + (upper[1] - upper[0]) * across, below = lower[0] + (lower[1] - lower[0]) * across;
    cell per_y = below - above, place = above + per_y * down;
    float beyond = fabsf(place[OFFSET_M]) - place[HALF_WIDTH_M];
    bool unmapped = (upper[0] + upper[1] + lower[0] + lower[1])[OFFSET_M] > FAR_M / 2;
    if (unmapped)
        return turf_grass(ground->noise, scan, x, y, grain) * place[LIGHT];

    cell per_x = upper[1] - upper[0];
    cell sideways = per_x * scan->step_x + per_y * scan->step_y, onward = per_x * scan->depth_x + per_y * scan->depth_y;
    cell squared = sideways * sideways + onward * onward;
    cell blur = {1.2F * sqrtf(squared[OFFSET_M]) + 0.005F, sqrtf(squared[ALONG_M]) + 0.02F};
    float run_m = RUN_PX * scan->pixel_m, margin = run_m + blur[OFFSET_M];
    if (ground->kind == GROUND_TRAIL) {
        *plain = fabsf(beyond) > 0.5F + margin;
        return paint_trail(turf_grass(ground->noise, scan, x, y, grain), beyond, blur[OFFSET_M], grain) * place[LIGHT];
    }
    *plain = beyond > ROADSIDE_WIDTH_M + margin || is_bare_asphalt(place, margin, run_m + blur[ALONG_M]);
    float asphalt = clamp_unit(0.5F - beyond / blur[OFFSET_M]);
    color paint = {0};
    if (asphalt < 1) {
        paint = turf_grass(ground->noise, scan, x, y, grain);
        if (beyond < ROADSIDE_WIDTH_M + blur[OFFSET_M])
            paint = paint_roadside(paint, place, blur, grain);
    }
    if (asphalt > 0)
        paint = color_mix(paint, paint_asphalt(place, blur, grain), asphalt);
    return paint * place[LIGHT];
}

static void draw_row(const struct ground *ground, const struct scan *scan, color *pixels, int width)
{
    for (int column = 0, last = 0;;) {
        bool plain;
        pixels[column] = color_mix(paint_pixel(ground, scan, column, &plain), sky_haze, scan->haze);
        if (column - last == RUN_PX)
            for (int i = 1; i < RUN_PX; i++)
                pixels[last + i] = color_mix(pixels[last], pixels[column], (float)i / RUN_PX);
        last = column;
        column += plain && column + RUN_PX < width ? RUN_PX : 1;
        if (column == width)
            return;
    }
}

void ground_draw(const struct ground *ground, struct canvas *canvas, const struct lens *lens, struct pose eye)
{
    eye.x -= ground->origin_x;
    eye.y -= ground->origin_y;
    for (int row = lens_first_ground_row(lens); row < lens->height; row++) {
        const struct scan scan = turf_scan(lens, eye, row);
        draw_row(ground, &scan, canvas->pixels + row * canvas->width, canvas->width);
    }
}
