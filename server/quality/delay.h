#pragma once

#include "server/store/tasks.h"

/* How many seconds an expert's labels trail the actions that the policy took: a late expert answers what was right a
 * moment ago. NAN with too few labels to tell. */
double delay_estimate(struct txn *txn, const struct task *task, const char *expert);
