/* Whether an upload repeats a stored rollout. It compares the values themselves, so first uploads pay for no hash, and
 * a retry may come in another format or precision. */
#pragma once

#include "server/store/rollouts.h"

/* The fields that are not per step, as a new object in one canonical form. */
json_t *compare_details(const struct rollout *rollout, const char *default_expert);

/* DIRK_CONFLICT, naming the first field that differs. Holds no transaction on entry. */
dirk_status compare_rollout(struct store *store, const struct task *task, const struct rollout_row *stored,
                            const struct rollout *rollout, dirk_error *error);
