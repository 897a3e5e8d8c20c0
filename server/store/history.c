#include "server/store/history.h"

#include <math.h>
#include <stdio.h>

#include "schema/clock.h"
#include "server/store/action.h"

#define SAME_STATE(other)                                                                                              \
    other ".rollout = entry.rollout AND " other ".step IS entry.step AND " other ".expert IS entry.expert"
#define IS_LATEST                                                                                                      \
    "NOT EXISTS (SELECT 1 FROM log AS later WHERE " SAME_STATE("later") " AND later.version > entry.version AND "      \
                                                                        "later.kind NOT IN ('exclude', 'include'))"

static bool read_work(struct txn *txn, const struct task *task, sqlite3_stmt *row, struct work *work)
{
    if (!db_next(txn, row))
        return false;
    work->version = sqlite3_column_int64(row, 0);
    COPY_TEXT(work->rollout, row, 1);
    work->time = sqlite3_column_double(row, 3);
    work->step = action_read(txn, task, row, 4, work->action) ? sqlite3_column_int64(row, 2) : -1;
    return true;
}

bool history_previous_label(struct txn *txn, const struct task *task, const char *expert, double since, double until,
                            struct work *work)
{
    return read_work(txn, task,
                     QUERY(txn,
                           "SELECT entry.version, name, step, time, action FROM log AS entry "
                           "JOIN rollouts ON id = rollout AND purged IS NULL WHERE entry.task = ? AND entry.version < "
                           "? AND expert = ? AND "
                           "kind = 'label' AND time >= ? AND time < ? AND " IS_LATEST
                           " ORDER BY entry.version DESC LIMIT 1",
                           INT(task->id), INT(work->version), TEXT(expert), REAL(since), REAL(until)),
                     work);
}

#define OF_STATE " FROM log WHERE rollout = ?1 AND step = ?2 AND expert = ?3 "

bool history_replaced_label(struct txn *txn, const struct task *task, int64_t rollout, int64_t step, const char *expert,
                            double before, struct work *work)
{
    /* A label that was put back has the time of its first entry, which is the one that replaced something. */
    sqlite3_stmt *row = QUERY(txn,
                              "SELECT version, '', step, time, action" OF_STATE "AND time < ?4 AND "
                              "version < (SELECT min(version)" OF_STATE "AND time = (SELECT time" OF_STATE
                              "ORDER BY version DESC LIMIT 1)) ORDER BY version DESC LIMIT 1",
                              INT(rollout), INT(step), TEXT(expert), REAL(before));
    return read_work(txn, task, row, work) && work->step >= 0;
}

/* The state is as this entry left it: it is the latest, or was put back since, which keeps its time. */
#define STILL_STANDS                                                                                                   \
    "entry.time = (SELECT time FROM log AS later WHERE " SAME_STATE(                                                   \
        "later") " AND later.kind NOT IN ('exclude', 'include') ORDER BY later.version DESC LIMIT 1)"

bool history_next_withdrawn(struct txn *txn, const struct task *task, int64_t through, struct work *work)
{
    return read_work(
        txn, task,
        QUERY(txn,
              "SELECT entry.version, name, entry.step, taken.time, taken.action FROM log AS entry "
              "JOIN rollouts ON id = entry.rollout AND purged IS NULL JOIN log AS taken ON taken.task = entry.task AND "
              "taken.version = (SELECT max(version) FROM log AS earlier WHERE " SAME_STATE(
                  "earlier") " AND earlier.version < entry.version) "
                             "WHERE entry.task = ? AND entry.version > ? AND entry.version <= ? AND " STILL_STANDS
                             " ORDER BY entry.version LIMIT 1",
              INT(task->id), INT(work->version), INT(through)),
        work);
}

void withdrawals_insert(struct txn *txn, const struct task *task, struct withdrawal *withdrawal)
{
    withdrawal->id =
        QUERY_INT(txn,
                  "INSERT INTO withdrawals (task, expert, since, until, after, through, rows, created) "
                  "VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                  INT(task->id), TEXT(withdrawal->expert), REAL(isfinite(withdrawal->since) ? withdrawal->since : NAN),
                  REAL(isfinite(withdrawal->until) ? withdrawal->until : NAN), INT(withdrawal->after),
                  INT(withdrawal->through), INT(withdrawal->rows), REAL(clock_unix_s()));
}

bool withdrawals_end(struct txn *txn, const struct task *task, int64_t id, struct withdrawal *withdrawal)
{
    sqlite3_stmt *row = QUERY(txn,
                              "UPDATE withdrawals SET restored = ? WHERE task = ? AND id = ? AND restored IS NULL "
                              "RETURNING expert, after, through",
                              REAL(clock_unix_s()), INT(task->id), INT(id));
    if (!db_next(txn, row))
        return false;
    *withdrawal =
        (struct withdrawal){id, .after = sqlite3_column_int64(row, 1), .through = sqlite3_column_int64(row, 2)};
    COPY_TEXT(withdrawal->expert, row, 0);
    return true;
}

int64_t withdrawals_find_covering(struct txn *txn, int64_t id)
{
    return QUERY_INT(txn,
                     "SELECT max(later.id) FROM withdrawals AS own JOIN withdrawals AS later USING (task, expert) "
                     "WHERE own.id = ? AND later.id > own.id AND later.restored IS NULL AND "
                     "coalesce(later.since < own.until, 1) AND coalesce(own.since < later.until, 1)",
                     INT(id));
}

json_t *withdrawals_list(struct txn *txn, const struct task *task)
{
    return QUERY_OBJECTS(txn,
                         "SELECT id, expert, since AS 'from', until AS 'to', rows, created, restored FROM withdrawals "
                         "WHERE task = ? ORDER BY id DESC",
                         INT(task->id));
}
