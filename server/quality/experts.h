/* Each expert's work, and with quality control on, how it compares. docs/quality.md defines the measures. */
#pragma once

#include "server/store/tasks.h"

/* A new array, as the API gives it. NULL without memory. */
json_t *experts_report(struct txn *txn, const struct task *task);
