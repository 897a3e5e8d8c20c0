/* Places on flat ground, in metres. Heading 0 looks along x with y to the right, and headings grow to the right. */
#pragma once

#include <math.h>

#define RADIANS_PER_DEGREE (M_PI / 180)

struct pose {
    double x, y, heading;
};

/* A place as seen from a pose. */
struct relative {
    double ahead, right;
};

static inline struct pose pose_moved(struct pose from, double ahead, double right)
{
    double c = cos(from.heading), s = sin(from.heading);
    return (struct pose){from.x + ahead * c - right * s, from.y + ahead * s + right * c, from.heading};
}

static inline struct relative pose_relative(struct pose from, double x, double y)
{
    double c = cos(from.heading), s = sin(from.heading);
    return (struct relative){(x - from.x) * c + (y - from.y) * s, (y - from.y) * c - (x - from.x) * s};
}
