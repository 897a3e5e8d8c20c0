/* What an expert's answer does to the log, the counts and the queue. */
#pragma once

#include "server/store/rollouts.h"

/* An `action` or a `skip`. With `undo` it takes that answer back, or with neither all that the expert has on the state.
 */
struct answer {
    const char *expert;
    int64_t step;
    const double *action;
    const char *skip; /* the reason */
    bool undo;
    double seconds; /* NAN if unknown */
    int saw_policy; /* -1 if unknown */
    double time;    /* when it was given; 0 for now */
};

/* Returns whether it changed anything. The caller goes on with round_continue. */
bool label_apply(struct txn *txn, struct task *task, const struct rollout_row *rollout, const struct answer *answer);

/* The part of label_apply that changes the dataset, for a label or an undo that an operator makes in an expert's name.
 */
bool label_write(struct txn *txn, struct task *task, const struct rollout_row *rollout, const struct answer *answer);

/* Takes an expert's label away, and puts back the one that it replaced, as of the time `before`. */
bool label_revert(struct txn *txn, struct task *task, const struct rollout_row *rollout, const char *expert,
                  int64_t step, double before);

/* Sets taken[step - from] for each step in [from, to) that an expert drove, labeled or skipped. */
void label_mark_settled(struct txn *txn, const struct task *task, const struct rollout_row *rollout, int64_t from,
                        int64_t to, uint8_t *taken);
