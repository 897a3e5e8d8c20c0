/* Judging policies by their rollouts: intervals, comparisons, and whether more labeling still helps. */
#pragma once

#include "server/store/policies.h"

enum measure { MEASURE_NONE, MEASURE_SUCCESS, MEASURE_RETURN };

struct comparison {
    enum measure measure; /* success, unless it is unknown or tied and returns are known */
    double before, after;
    int64_t episodes_before, episodes_after;
    int direction; /* 1 or -1 where chance does not explain the difference, by a 95% interval; or else 0 */
};

struct comparison results_compare(const struct results *before, const struct results *after);

/* A new {"policies", "trend"}, as the API gives it. NULL without memory. */
json_t *results_report(struct txn *txn, const struct task *task);
