/* Finds out whether the labels have several separate answers for like states, which a `gaussian` head cannot follow. */
#pragma once

#include "client/policy/model.h"

enum { MODES_MOST_ROWS = 4096, MODES_MOST_COSTLY_ROWS = 1024 };

/* Rows in the order of the dataset. All values are normalised. */
struct modes_sample {
    size_t count, point_size, action_size;
    float *points;         /* [point_size, count] */
    float *labels, *acted; /* [count, action_size]: the expert's action, and the trained policy's */
    bool *continues;       /* [count]: the row goes on from the one before it, as the same expert drives */
};

/* Call modes_sample_free whether or not it succeeds. */
dirk_status modes_sample_create(struct modes_sample *sample, size_t count, size_t point_size, size_t action_size,
                                dirk_error *error);
void modes_sample_free(struct modes_sample *sample);

/* The share of the rows that lie at such a fork; or 0 unless that is clear. */
double modes_find_forks(const struct modes_sample *sample);
