/* How much a row counts in training, by its source. dirk's trainer and the dataset folder both follow it. */
#pragma once

#include "schema/rollout.h"

enum { SOURCE_COUNT = SOURCE_LABEL + 1 };

/* `rows` holds the dataset's number of rows from each source. */
void source_weights(const double rows[SOURCE_COUNT], double weights[SOURCE_COUNT]);
