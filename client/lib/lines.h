/* A program's output as the lines that a terminal would be left with: valid UTF-8, without colours or redrawn text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { LINE_MAX_BYTES = 4096 }; /* a longer one is broken */

/* Start from {take, context}. */
struct lines {
    void (*take)(void *context, const char *line); /* without its line break */
    void *context;
    char line[LINE_MAX_BYTES + 4];
    size_t size;
    bool returned, escaping; /* after a carriage return; inside an escape sequence */
};

void lines_feed(struct lines *lines, const char *output, size_t size);
/* Gives a last line that has no line break. */
void lines_end(struct lines *lines);
