/* The labels that one state has, and the disputes among them. */
#pragma once

#include "server/store/checks.h"

enum { MAX_OPINIONS = 16 }; /* further experts on one state are not compared */

struct opinions {
    const struct spec_action *space;
    size_t count;
    struct opinion {
        char expert[NAME_MAX_BYTES + 1];
        double action[SPEC_MAX_ACTION_SIZE];
    } items[MAX_OPINIONS];
};

void opinions_read(struct txn *txn, const struct task *task, const struct compared_state *state,
                   struct opinions *opinions);

bool opinions_agree(const struct spec *spec, double distance);

/* A new {"disputes", "total"}, as the API gives it. NULL without memory. */
json_t *opinions_list_disputes(struct txn *txn, const struct task *task, int64_t limit);
