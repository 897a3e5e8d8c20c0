#include "client/sim/drive/track.h"

/* Headings stay within this of the x axis, so the road cannot cross itself. */
#define MAX_HEADING (80 * RADIANS_PER_DEGREE)
#define MIN_TURN (25 * RADIANS_PER_DEGREE)
#define MAX_RADIUS_M 40.0
#define MAX_STRAIGHT_M 14.0
#define MIN_HALF_WIDTH_M 2.4
#define MAX_HALF_WIDTH_M 4.0

/* From 0 to 1, level at both ends, and at its steepest pi/2. */
static double ease(double share)
{
    return 0.5 - 0.5 * cos(M_PI * fmin(share, 1));
}

static void choose_headings(struct track *track, struct random *random)
{
    double heading = 0;
    for (int at = 0; at <= TRACK_LENGTH_M;) {
        double turn = 0;
        while (fabs(turn) < MIN_TURN)
            turn = random_between(random, -MAX_HEADING, MAX_HEADING) - heading;
        double curvature = random_between(random, 1 / MAX_RADIUS_M, 1 / TRACK_MIN_RADIUS_M);
        double bend_m = M_PI_2 * fabs(turn) / curvature;
        double length_m = bend_m + random_between(random, 0, MAX_STRAIGHT_M);
        for (int metre = 0; metre < length_m && at <= TRACK_LENGTH_M; metre++)
            track->points[at++].centre.heading = heading + turn * ease(metre / bend_m);
        heading += turn;
    }
}

static void choose_widths(struct track *track, struct random *random)
{
    double from = random_between(random, MIN_HALF_WIDTH_M, MAX_HALF_WIDTH_M);
    for (int at = 0; at <= TRACK_LENGTH_M;) {
        double to = random_between(random, MIN_HALF_WIDTH_M, MAX_HALF_WIDTH_M);
        double length_m = random_between(random, 30, 60);
        for (int metre = 0; metre < length_m && at <= TRACK_LENGTH_M; metre++)
            track->points[at++].half_width_m = from + (to - from) * ease(metre / length_m);
        from = to;
    }
}

void track_generate(struct track *track, double width_share, struct random *random)
{
    choose_headings(track, random);
    choose_widths(track, random);
    struct pose last = {0};
    for (int at = 0; at <= TRACK_LENGTH_M; at++) {
        struct track_point *point = &track->points[at];
        point->half_width_m *= width_share;
        double chord = (last.heading + point->centre.heading) / 2;
        last = point->centre = (struct pose){last.x + cos(chord), last.y + sin(chord), point->centre.heading};
        point->edges[0] = pose_moved(last, 0, -point->half_width_m);
        point->edges[1] = pose_moved(last, 0, point->half_width_m);
    }
}

/* The point at or before `along_m` that has another after it. */
static const struct track_point *point_before(const struct track *track, double along_m, double *beyond_m)
{
    int at = along_m < 0 ? 0 : along_m >= TRACK_LENGTH_M ? TRACK_LENGTH_M - 1 : (int)along_m;
    *beyond_m = along_m - at;
    return &track->points[at];
}

struct pose track_centre(const struct track *track, double along_m)
{
    double share;
    const struct track_point *point = point_before(track, along_m, &share);
    struct pose a = point[0].centre, b = point[1].centre;
    return (struct pose){a.x + share * (b.x - a.x), a.y + share * (b.y - a.y),
                         a.heading + share * (b.heading - a.heading)};
}

double track_half_width_m(const struct track *track, double along_m)
{
    double share;
    const struct track_point *point = point_before(track, along_m, &share);
    return point[0].half_width_m + share * (point[1].half_width_m - point[0].half_width_m);
}

double track_curvature(const struct track *track, double along_m)
{
    double share;
    const struct track_point *point = point_before(track, along_m, &share);
    return point[1].centre.heading - point[0].centre.heading;
}

struct track_place track_locate(const struct track *track, double x, double y, double near_m)
{
    enum { NEWTON_STEPS = 3 };
    struct track_place place = {near_m, 0};
    for (int i = 0; i < NEWTON_STEPS; i++) {
        struct relative seen = pose_relative(track_centre(track, place.along_m), x, y);
        place.along_m += seen.ahead / (1 - seen.right * track_curvature(track, place.along_m));
        place.offset_m = seen.right;
    }
    return place;
}

double track_range_m(const struct track *track, struct pose ray, double along_m, double max_m)
{
    /* A ray to the side can hit just behind, and one across a bend passes more of the road than its own length. */
    int first = (int)fmax(along_m - 12, 0), last = (int)fmin(along_m + 1.5 * max_m, TRACK_LENGTH_M);
    double c = cos(ray.heading), s = sin(ray.heading), nearest = max_m;
    for (int side = 0; side < 2; side++) {
        struct relative before = {0};
        for (int at = first; at <= last; at++) {
            double dx = track->points[at].edges[side].x - ray.x, dy = track->points[at].edges[side].y - ray.y;
            struct relative here = {dx * c + dy * s, dy * c - dx * s};
            if (at > first && (before.right < 0) != (here.right < 0)) {
                double hit = before.ahead + (here.ahead - before.ahead) * before.right / (before.right - here.right);
                if (hit >= 0 && hit < nearest)
                    nearest = hit;
            }
            before = here;
        }
    }
    return nearest;
}
