/* The native worker: selects and trains with dirk's own learner. */
#pragma once

#include "dirk_worker.h"

/* Does jobs until dirk_worker_next has none. */
dirk_status worker_run(dirk_worker *worker, size_t threads, dirk_error *error);
