/* Walking a dataset version's rows, in the order of rollout (by arrival), step and expert's name. The walk goes a
 * window at a time, and each window may have a transaction of its own. */
#pragma once

#include "server/dataset/window.h"

struct row {
    struct window *window;
    int64_t rollout_index; /* counts the walk's rollouts from 0 */
    int64_t step;
    const char *expert;
    enum source source;
    const double *action;
};

/* Set `version`, and zero the rest. */
struct row_walk {
    int64_t version;
    struct rollout_row rollout;
    int64_t rollouts_begun;
    int64_t step;
};

typedef void row_visitor(void *context, const struct row *row);

/* Visits the rows of the next window, which may be none. False once the walk has ended. */
bool rows_visit_next(struct txn *txn, const struct task *task, struct row_walk *walk, row_visitor *visit,
                     void *context);

/* About how many values the steps of a window hold, with their names and URLs counted as a few. */
size_t rows_window_values(const struct spec *spec);
