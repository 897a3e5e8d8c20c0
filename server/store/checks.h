/* Quality control's tables: known answers, the checks that experts are handed, and operators' reviews. */
#pragma once

#include "server/store/tasks.h"

/* The database stores these numbers. */
enum check_kind { CHECK_OVERLAP, CHECK_KNOWN, CHECK_REPEAT };

/* Leases a state that suits the kind to this expert. Returns the lease as leases.h does, or NULL if none suits. */
json_t *checks_draw(struct txn *txn, const struct task *task, const char *expert, enum check_kind kind, bool prefetch);
void checks_drop_lapsed(struct txn *txn, const struct task *task, const char *expert);
/* `distance` is from the expert's earlier label, or NAN. Returns whether a check was open. */
bool checks_settle(struct txn *txn, int64_t rollout, int64_t step, const char *expert, double distance);
/* The expert has answered the state again, so an undo no longer reaches the check. */
void checks_close(struct txn *txn, int64_t rollout, int64_t step, const char *expert);
/* Leases the expert's last check on a state to them again. Returns whether its answer only repeated their label. */
bool checks_reopen(struct txn *txn, const struct task *task, int64_t rollout, int64_t step, const char *expert);
/* A new array of {"distance"}, for the expert's newest repeats. */
json_t *checks_list_repeats(struct txn *txn, const struct task *task, const char *expert);

/* A NULL action removes it. */
void known_set(struct txn *txn, const struct task *task, int64_t rollout, int64_t step, const double *action);
json_t *known_list(struct txn *txn, const struct task *task);

void reviews_set(struct txn *txn, const struct task *task, int64_t rollout, int64_t step);

/* A state that several experts have labeled, or that has a known answer and a label. */
struct compared_state {
    int64_t rollout, step;
    const char *rollout_name;
    const double *known; /* or NULL */
    bool reviewed;       /* since its last label */
    int64_t version; /* to read its labels at: before any review, since dropping a label is no reason to forget it */
};
typedef void compared_visitor(void *context, const struct compared_state *state);
/* Visits those of the log's newest 100,000 entries, the most recently labeled first. */
void checks_visit_compared(struct txn *txn, const struct task *task, compared_visitor *visit, void *context);
