/* A probed row lies at a fork if its neighbours' labels fall into two tight groups, and the policy misses many of them.
 * Chance makes some such neighbourhoods out of any labels, so the verdict rests on the probes' own labels, which had no
 * part in choosing them:
 *
 *   noise is not in either group;
 *   a slip is rare, so the probe sides with the larger group;
 *   at a sharp switch, the nearest neighbour or the policy knows the probe's side. */
#include "client/worker/modes.h"

#include <stdlib.h>
#include <string.h>

#include "client/policy/vectorised.h"

enum { NEIGHBOURS = 16, FEWEST_NEIGHBOURS = 8, MOST_PROBES = 1024, FEWEST_FORKS = 12, GROUPING_ROUNDS = 3 };

#define MOST_COMPARED_VALUES 2e8 /* probes × rows × a point's values */
#define NARROWEST_GAP 0.5F       /* between the groups, in spreads of the action */
#define TOLERANCE 0.25F          /* of that gap, within which an action belongs to a group */
#define LEAST_SHARE 0.25         /* of the neighbours: in the smaller group, and missed by the policy */
#define LEAST_GROUPED_SHARE 0.8
#define LEAST_SURPRISE 0.27 /* the share of probes that each rule must get wrong, beyond a standard error */

/* A policy learns fewer rows than this by heart, so its word counts for nothing, and the others need more surprise. */
#define FEWEST_UNLEARNED_ROWS 300
#define LEAST_SURPRISE_OF_FEW 0.35

struct neighbours {
    size_t count, rows[NEIGHBOURS + 1]; /* the nearest first */
};

struct fork {
    size_t size;
    float ends[2][SPEC_MAX_ACTION_SIZE]; /* the groups' means */
    float gap_squared;
    size_t counts[2];
};

struct tally {
    double forks, grouped, in_minority, unlike_nearest, unlike_policy;
};

dirk_status modes_sample_create(struct modes_sample *sample, size_t count, size_t point_size, size_t action_size,
                                dirk_error *error)
{
    *sample = (struct modes_sample){count, point_size, action_size};
    sample->points = floats_allocate(count * point_size);
    sample->labels = floats_allocate(count * action_size);
    sample->acted = floats_allocate(count * action_size);
    sample->continues = calloc(count + 1, sizeof *sample->continues);
    return sample->points && sample->labels && sample->acted && sample->continues ? DIRK_OK : FAIL_NO_MEMORY(error);
}

void modes_sample_free(struct modes_sample *sample)
{
    free(sample->points);
    free(sample->labels);
    free(sample->acted);
    free(sample->continues);
    *sample = (struct modes_sample){0};
}

VECTORISED static void measure(const struct modes_sample *sample, size_t probe, float *restrict distances)
{
    size_t count = sample->count;
    memset(distances, 0, count * sizeof *distances);
    for (const float *values = sample->points; values < sample->points + sample->point_size * count; values += count)
        for (size_t j = 0; j < count; j++)
            distances[j] += (values[j] - values[probe]) * (values[j] - values[probe]);
}

/* The steps of one drive past the probe are one decision, so only the nearest counts, and none of the probe's own. */
static bool is_closest_approach(const struct modes_sample *sample, const float *distances, size_t probe, size_t row)
{
    bool after = sample->continues[row], before = sample->continues[row + 1];
    return row != probe && !(after && distances[row - 1] <= distances[row]) &&
           !(before && (distances[row + 1] < distances[row] || row + 1 == probe));
}

static struct neighbours find_neighbours(const struct modes_sample *sample, size_t probe)
{
    float distances[MODES_MOST_ROWS], farthest = INFINITY;
    measure(sample, probe, distances);
    struct neighbours near = {0};
    for (size_t row = 0; row < sample->count; row++) {
        if (distances[row] >= farthest || !is_closest_approach(sample, distances, probe, row))
            continue;
        size_t place = near.count;
        for (; place > 0 && distances[near.rows[place - 1]] > distances[row]; place--)
            near.rows[place] = near.rows[place - 1];
        near.rows[place] = row;
        near.count += near.count < NEIGHBOURS;
        farthest = near.count == NEIGHBOURS ? distances[near.rows[NEIGHBOURS - 1]] : INFINITY;
    }
    return near;
}

static const float *label_of(const struct modes_sample *sample, size_t row)
{
    return sample->labels + row * sample->action_size;
}

static float square_gap(size_t size, const float *a, const float *b)
{
    float sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

/* Along the line through the groups: 0 at the first, and 1 at the second. */
static float place_of(const struct fork *fork, const float *action)
{
    float sum = 0;
    for (size_t i = 0; i < fork->size; i++)
        sum += (action[i] - fork->ends[0][i]) * (fork->ends[1][i] - fork->ends[0][i]);
    return sum / fork->gap_squared;
}

static bool side_of(const struct fork *fork, const float *action)
{
    return place_of(fork, action) > 0.5F;
}

static bool is_grouped(const struct fork *fork, const float *action)
{
    return fabsf(place_of(fork, action) - (float)side_of(fork, action)) < TOLERANCE;
}

static bool is_learned_by_heart(const struct modes_sample *sample)
{
    return sample->count < FEWEST_UNLEARNED_ROWS;
}

static bool is_missed(const struct modes_sample *sample, const struct fork *fork, size_t row)
{
    if (is_learned_by_heart(sample))
        return true;
    float acted = place_of(fork, sample->acted + row * sample->action_size);
    return fabsf(acted - place_of(fork, label_of(sample, row))) > TOLERANCE;
}

static const float *find_farthest(const struct modes_sample *sample, const struct neighbours *near, const float *from)
{
    const float *farthest = from;
    float most = 0;
    for (size_t i = 0; i < near->count; i++) {
        float gap = square_gap(sample->action_size, label_of(sample, near->rows[i]), from);
        farthest = gap > most ? label_of(sample, near->rows[i]) : farthest;
        most = fmaxf(most, gap);
    }
    return farthest;
}

/* By 2-means, from two labels that lie far apart. False where the groups come too close. */
static bool form_groups(const struct modes_sample *sample, const struct neighbours *near, struct fork *fork)
{
    size_t size = fork->size = sample->action_size;
    const float *first = find_farthest(sample, near, label_of(sample, near->rows[0]));
    memcpy(fork->ends[0], first, size * sizeof *first);
    memcpy(fork->ends[1], find_farthest(sample, near, first), size * sizeof *first);
    for (size_t round = 0;; round++) {
        fork->gap_squared = square_gap(size, fork->ends[0], fork->ends[1]);
        if (fork->gap_squared < NARROWEST_GAP * NARROWEST_GAP || round == GROUPING_ROUNDS)
            return fork->gap_squared >= NARROWEST_GAP * NARROWEST_GAP;
        bool sides[NEIGHBOURS];
        fork->counts[0] = fork->counts[1] = 0;
        for (size_t i = 0; i < near->count; i++)
            fork->counts[sides[i] = side_of(fork, label_of(sample, near->rows[i]))]++;
        for (size_t j = 0; j < size; j++)
            fork->ends[0][j] = fork->ends[1][j] = 0;
        for (size_t i = 0; i < near->count; i++)
            for (size_t j = 0; j < size; j++)
                fork->ends[sides[i]][j] += label_of(sample, near->rows[i])[j] / (float)fork->counts[sides[i]];
    }
}

static bool is_fork(const struct modes_sample *sample, const struct neighbours *near, struct fork *fork)
{
    if (near->count < FEWEST_NEIGHBOURS || !form_groups(sample, near, fork))
        return false;
    double grouped = 0, missed = 0, count = (double)near->count;
    for (size_t i = 0; i < near->count; i++) {
        grouped += is_grouped(fork, label_of(sample, near->rows[i]));
        missed += is_missed(sample, fork, near->rows[i]);
    }
    double smaller = fmin((double)fork->counts[0], (double)fork->counts[1]);
    return grouped >= LEAST_GROUPED_SHARE * count && fmin(smaller, missed) >= LEAST_SHARE * count;
}

static void probe_row(const struct modes_sample *sample, size_t row, struct tally *tally)
{
    const struct neighbours near = find_neighbours(sample, row);
    struct fork fork;
    if (!is_fork(sample, &near, &fork))
        return;
    tally->forks++;
    if (!is_grouped(&fork, label_of(sample, row)))
        return;
    bool side = side_of(&fork, label_of(sample, row));
    tally->grouped++;
    tally->in_minority += fork.counts[side] == fork.counts[!side] ? 0.5 : fork.counts[side] < fork.counts[!side];
    tally->unlike_nearest += side != side_of(&fork, label_of(sample, near.rows[0]));
    tally->unlike_policy += is_missed(sample, &fork, row);
}

/* Most policies fit nearly all their rows, and then there is nothing to look for. */
static bool misses_enough(const struct modes_sample *sample)
{
    size_t missed = 0, size = sample->action_size;
    const float least = TOLERANCE * NARROWEST_GAP;
    for (size_t row = 0; row < sample->count; row++)
        missed += square_gap(size, label_of(sample, row), sample->acted + row * size) > least * least;
    return (double)missed >= LEAST_SURPRISE * FEWEST_FORKS;
}

double modes_find_forks(const struct modes_sample *sample)
{
    bool few = is_learned_by_heart(sample);
    if (!few && !misses_enough(sample))
        return 0;
    double affordable = MOST_COMPARED_VALUES / (double)(sample->count * sample->point_size);
    size_t probes = (size_t)fmin(fmin(affordable, MOST_PROBES), (double)sample->count);
    struct tally tally = {0};
    for (size_t i = 0; i < probes; i++)
        probe_row(sample, i * sample->count / probes, &tally);
    if (tally.grouped < fmax(FEWEST_FORKS, LEAST_GROUPED_SHARE * tally.forks))
        return 0;
    double surprise = fmin(fmin(tally.in_minority, tally.unlike_nearest), tally.unlike_policy) / tally.grouped;
    surprise -= sqrt(surprise * (1 - surprise) / tally.grouped);
    return surprise >= (few ? LEAST_SURPRISE_OF_FEW : LEAST_SURPRISE) ? tally.forks / (double)probes : 0;
}
