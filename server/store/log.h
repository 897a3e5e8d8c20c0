/* The append-only log that dataset versions are positions in, and the skips, which are no part of it. */
#pragma once

#include "server/store/rollouts.h"

enum log_kind { LOG_ROLLOUT, LOG_LABEL, LOG_UNDO, LOG_EXCLUDE, LOG_INCLUDE, LOG_WITHDRAW, LOG_RESTORE, LOG_PURGED };

struct log_entry {
    enum log_kind kind;
    int64_t rollout;
    /* Of a label or an undo. */
    int64_t step;
    const char *expert;
    /* Of a label. NAN and -1 where they are not known. */
    const double *action;
    double seconds, disagreement;
    int saw_policy;
    double time; /* 0 for now */
};

/* Makes the next dataset version, with task->labels as its number of rows. */
void log_append(struct txn *txn, struct task *task, const struct log_entry *entry);

/* The label that an expert has on a step now. */
bool log_find_label(struct txn *txn, const struct task *task, int64_t rollout, int64_t step, const char *expert,
                    double *action, double *disagreement);

/* Visits the labels that the steps [from, to) had at a version, in the order of step and expert. */
typedef void log_visitor(void *context, int64_t step, const char *expert, const double *action);
void log_visit_labels(struct txn *txn, const struct task *task, int64_t rollout, int64_t from, int64_t to,
                      int64_t version, log_visitor *visit, void *context);

/* Without those of purged rollouts. */
int64_t log_rows_at(struct txn *txn, const struct task *task, int64_t version);
/* A new array of {"name"}: everyone who had labeled or driven by a version. */
json_t *log_list_experts(struct txn *txn, const struct task *task, int64_t version);
json_t *log_list(struct txn *txn, const struct task *task, int64_t after, int64_t until, int64_t limit);

/* These return whether anything changed. */
bool skips_set(struct txn *txn, int64_t rollout, int64_t step, const char *expert, const char *reason);
bool skips_remove(struct txn *txn, int64_t rollout, int64_t step, const char *expert);
/* Sets taken[step - from] for each skipped step in [from, to). */
void skips_mark(struct txn *txn, int64_t rollout, int64_t from, int64_t to, uint8_t *taken);
/* A new array of {"rollout", "step"}, for the rollouts that arrived in (after, through]. */
json_t *skips_list(struct txn *txn, const struct task *task, int64_t after, int64_t through);
