/* Takes the tables of numbers out of JSON text before Jansson reads the rest: a value costs it ten times as much, in
 * time and in memory. A table is an array of arrays of numbers, all of one length. Nothing here refuses anything. */
#pragma once

#include "schema/buffer.h"

struct json_table {
    size_t width;
    struct buffer values; /* F64 */
};

/* Start from {0}. */
struct json_tables {
    struct json_table items[64];
    size_t count;
    struct buffer rest; /* the text, with an object that stands in for each table */
};

/* `text` must be followed by a NUL. */
void json_tables_lift(const char *text, size_t size, struct json_tables *tables);
/* The table that a value of `rest` stands in for, or NULL. `tables` may be NULL. */
struct json_table *json_tables_find(struct json_tables *tables, const json_t *value);
void json_tables_free(struct json_tables *tables);
