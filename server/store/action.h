/* An action as a blob of F64 values. For the files of store/. */
#pragma once

#include <string.h>

#include "server/store/db.h"
#include "server/store/tasks.h"

static inline size_t action_bytes(const struct task *task)
{
    return (size_t)task->spec.action.size * sizeof(double);
}

#define ACTION(task, values) BLOB(values, action_bytes(task))

/* False for NULL. */
static inline bool action_read(struct txn *txn, const struct task *task, sqlite3_stmt *row, int column, double *action)
{
    if (sqlite3_column_type(row, column) == SQLITE_NULL)
        return false;
    const void *data = sqlite3_column_blob(row, column);
    if (!data || (size_t)sqlite3_column_bytes(row, column) != action_bytes(task)) {
        db_fail(txn, SQLITE_CORRUPT);
        return false;
    }
    memcpy(action, data, action_bytes(task));
    return true;
}
