#include "client/sim/render/noise.h"

#include "client/policy/random.h"

static float lattice(int period, int column, int row)
{
    int count = NOISE_SIDE / period;
    struct random random = random_seeded((uint64_t)period, (uint64_t)(row % count) * NOISE_SIDE + column % count);
    return (float)random_between(&random, -1, 1);
}

static float smooth_share(int at, int period)
{
    float share = (float)(at % period) / (float)period;
    return share * share * (3 - 2 * share);
}

static float octave(int period, int x, int y)
{
    int column = x / period, row = y / period;
    float across = smooth_share(x, period), down = smooth_share(y, period);
    float above = (1 - across) * lattice(period, column, row) + across * lattice(period, column + 1, row);
    float below = (1 - across) * lattice(period, column, row + 1) + across * lattice(period, column + 1, row + 1);
    return above + down * (below - above);
}

void noise_init(struct noise *noise)
{
    for (int y = 0; y <= NOISE_SIDE; y++)
        for (int x = 0; x <= NOISE_SIDE; x++)
            noise->values[y][x] = 0.7F * octave(16, x, y) + 0.45F * octave(8, x, y) + 0.28F * octave(4, x, y) +
                                  0.16F * octave(2, x, y) + 0.08F * octave(1, x, y);
}
