/* The experts' time, and what it has bought. */
#pragma once

#include "server/store/tasks.h"

struct effort {
    int64_t labels, skips, driven_steps, saw_policy;
    double seconds;
    int64_t timed_labels; /* those that reported their time, and that time */
    double timed_seconds;
};

void effort_add(struct txn *txn, const struct task *task, const char *expert, const struct effort *effort);
double effort_seconds(struct txn *txn, const struct task *task);
json_t *effort_list(struct txn *txn, const struct task *task);

/* A new {"labels", "sources", "expert_seconds"}, for the newest dataset version. */
json_t *effort_tally(struct txn *txn, const struct task *task);
