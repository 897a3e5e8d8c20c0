#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What a column holds in the first records. One that is empty or spoiled at first must not pass for text. */
struct glimpse {
    size_t numbers;
    bool list, image, clock, filled;
};

/* Fills in `count` glimpses, which start from {0}. */
void glimpse_columns(const char *path, struct glimpse *glimpses, size_t count);
