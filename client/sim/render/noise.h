/* A tile of smooth noise that repeats in both directions: grass, asphalt, clouds and hills are all cut from it. */
#pragma once

enum { NOISE_SIDE = 128 };

/* The last row and column repeat the first. */
struct noise {
    float values[NOISE_SIDE + 1][NOISE_SIDE + 1];
};

void noise_init(struct noise *noise);

/* Mostly within -1 and 1. Features are from 2 to 32 units across. */
static inline float noise_at(const struct noise *noise, float x, float y)
{
    int column = (int)x - (x < 0), row = (int)y - (y < 0);
    float across = x - (float)column, down = y - (float)row;
    const float *upper = &noise->values[(unsigned)row % NOISE_SIDE][(unsigned)column % NOISE_SIDE];
    const float *lower = &noise->values[(unsigned)row % NOISE_SIDE + 1][(unsigned)column % NOISE_SIDE];
    float above = upper[0] + across * (upper[1] - upper[0]), below = lower[0] + across * (lower[1] - lower[0]);
    return above + down * (below - above);
}
