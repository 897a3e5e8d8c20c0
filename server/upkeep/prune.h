/* Removing the frames of old rollouts that nothing needs. docs/upkeep.md says what is kept.
 *
 * It goes a few steps at a time, and decides what is needed in the transaction that removes the rest, so a label that
 * arrives meanwhile keeps its frames. */
#pragma once

#include "server/store/rollouts.h"

/* Set the first three and zero the rest. Call prune_free. */
struct prune {
    double before; /* only rollouts that arrived before this time */
    double keep_s; /* at least this much before each needed step */
    bool dry_run;

    int64_t rollouts, steps, bytes; /* pruned so far */
    bool ended;

    int64_t done_version, step; /* it goes on at this step of the first rollout after that version */
    int64_t current_version, counted_version;
    struct buffer blanks[SPEC_MAX_FIELDS];
};

/* The most memory that prune_continue needs. */
size_t prune_working_bytes(const struct spec *spec);

/* Does one transaction's worth. */
dirk_status prune_continue(struct txn *txn, const struct task *task, struct prune *prune, dirk_error *error);
void prune_free(struct prune *prune);
