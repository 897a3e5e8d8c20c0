/* Writing to a terminal. Text that came from a user or a server goes through here, and cannot steer it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Writes control characters and broken UTF-8 as escapes, and returns the width in columns. A NULL file only measures.
 */
size_t terminal_write(FILE *file, const char *text);
/* The same, but line breaks and tabs stay as they are. */
void terminal_write_lines(FILE *file, const char *text);

/* Prints one line on standard output, through terminal_write. */
__attribute__((format(printf, 1, 2))) void terminal_print_line(const char *format, ...);

/* Prints a value and a line break on standard output. */
void terminal_print_json(json_t *value, bool indented);

/* Rewrites one line on standard error, a few times a second, if that is a terminal. */
__attribute__((format(printf, 1, 2))) void terminal_progress(const char *format, ...);
void terminal_end_progress(void);
