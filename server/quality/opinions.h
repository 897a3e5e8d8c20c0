/* The labels that one state has, and the disputes among them. */
#pragma once

#include "schema/buffer.h"
#include "server/store/checks.h"

struct opinion {
    char expert[NAME_MAX_BYTES + 1];
    double action[SPEC_MAX_ACTION_SIZE];
};

/* Start from {0}, read any number of states into it in turn, and free `storage`, which remembers a lack of memory. */
struct opinions {
    const struct spec_action *space;
    const struct opinion *items;
    size_t count;
    struct buffer storage;
};

void opinions_read(struct txn *txn, const struct task *task, const struct compared_state *state,
                   struct opinions *opinions);

bool opinions_agree(const struct spec *spec, double distance);

/* A new {"disputes", "total"}, as the API gives it. NULL without memory. */
json_t *opinions_list_disputes(struct txn *txn, const struct task *task, int64_t limit);
