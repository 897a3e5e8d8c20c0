/* What must hold of a database's rows. upkeep/check.h has the whole check. */
#pragma once

#include "schema/tensor.h"
#include "server/store/rollouts.h"

enum { INTEGRITY_MAX_PROBLEMS = 100 };

/* Each appends a sentence to `problems` for each thing that is wrong. */
void integrity_check_pages(struct txn *txn, json_t *problems);
void integrity_check_rows(struct txn *txn, json_t *problems);

/* Visits a column's pieces in order, for as long as `visit` returns true. */
struct piece {
    int64_t position, dtype;
    const uint8_t *data;
    size_t size;
};
typedef bool piece_visitor(void *context, const struct piece *piece);
void integrity_visit_pieces(struct txn *txn, int64_t upload, const char *column, piece_visitor *visit, void *context);
