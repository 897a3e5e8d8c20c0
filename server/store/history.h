/* Finding one expert's work in the log, and the record of its withdrawals. */
#pragma once

#include "server/store/tasks.h"

/* A label, or with a `step` of -1 the steps that the expert drove in a rollout. */
struct work {
    int64_t version; /* where a walk goes on from */
    char rollout[IDENTIFIER_MAX_BYTES + 1];
    int64_t step;
    double time;
    double action[SPEC_MAX_ACTION_SIZE];
};

/* Walks back through the labels that an expert has now and gave in the time [since, until). */
bool history_previous_label(struct txn *txn, const struct task *task, const char *expert, double since, double until,
                            struct work *work);

/* The label that an expert had on a state before their present one, and before the time `before`, if they had one. */
bool history_replaced_label(struct txn *txn, const struct task *task, int64_t rollout, int64_t step, const char *expert,
                            double before, struct work *work);

/* Walks on through what the entries up to `through` took away, where nothing has replaced it since. */
bool history_next_withdrawn(struct txn *txn, const struct task *task, int64_t through, struct work *work);

struct withdrawal {
    int64_t id;
    char expert[NAME_MAX_BYTES + 1];
    double since, until;    /* infinite where it is open */
    int64_t after, through; /* its entries in the log */
    int64_t rows;
};

void withdrawals_insert(struct txn *txn, const struct task *task, struct withdrawal *withdrawal);
/* Marks it as restored, and reads its expert and entries. False if there is none that is still in force. */
bool withdrawals_end(struct txn *txn, const struct task *task, int64_t id, struct withdrawal *withdrawal);
/* A later withdrawal of the same expert that is in force and overlaps this one's period, or 0. */
int64_t withdrawals_find_covering(struct txn *txn, int64_t id);
json_t *withdrawals_list(struct txn *txn, const struct task *task);
