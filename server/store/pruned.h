/* Pruned frames. A blank frame stands at the start of each pruned run of steps, so every reader of "the frame in force"
 * gets that and never an older picture. */
#pragma once

#include "server/store/rollouts.h"

/* Sets taken[step - from] for the pruned steps in [from, to), and `with_history` for those that look back on one. */
void pruned_mark(struct txn *txn, const struct rollout_row *row, int64_t from, int64_t to, bool with_history,
                 uint8_t *taken);

/* Sets taken[step - from] for the steps in [from, to) that are up to `before` steps before, or within the stretch of, a
 * state that has ever had a label, has a known answer, or is queued or handed out. */
void pruned_mark_needed(struct txn *txn, const struct rollout_row *row, int64_t from, int64_t to, int64_t before,
                        int64_t stretch, uint8_t *taken);

/* A run of steps. One that is pruned must end before the rollout's last. */
struct pruned_run {
    const struct rollout_row *rollout;
    int64_t start, stop;
};

int64_t pruned_count_bytes(struct txn *txn, const struct pruned_run *run, const char *column);
/* Replaces one column's frames. After the last column, call pruned_record. */
void pruned_blank(struct txn *txn, const struct pruned_run *run, const char *column, const struct buffer *blank);
void pruned_record(struct txn *txn, const struct pruned_run *run, int64_t history_steps);
