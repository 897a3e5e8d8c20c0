#include "server/store/checks.h"

#include "schema/clock.h"
#include "schema/values.h"
#include "server/store/action.h"
#include "server/store/leases.h"

enum { COMPARED_ENTRIES = 100000, REPEATS_KEPT = 1000 };

/* Each lists the `rollout` and `step` of states that suit a check. ?1 is the task, and ?2 the expert. */
#define RECENT_LABELS                                                                                                  \
    "(SELECT version, rollout, step, expert FROM log WHERE task = ?1 AND kind = 'label' ORDER BY version DESC LIMIT "  \
    "500)"
#define NEVER_ANSWERED                                                                                                 \
    "NOT EXISTS (SELECT 1 FROM log WHERE rollout = state.rollout AND step = state.step AND expert = ?2)"
#define OTHERS_LABELS                                                                                                  \
    "SELECT rollout, step FROM " RECENT_LABELS " AS state WHERE expert != ?2 AND " NEVER_ANSWERED " AND "              \
    "NOT EXISTS (SELECT 1 FROM checks WHERE rollout = state.rollout AND step = state.step AND kind = ?3)"
#define KNOWN_STATES "SELECT rollout, step FROM known_answers AS state WHERE task = ?1 AND " NEVER_ANSWERED
/* Not the last ten, which the expert would remember. */
#define OWN_LABELS                                                                                                     \
    "SELECT rollout, step FROM " RECENT_LABELS " WHERE expert = ?2 ORDER BY version DESC LIMIT -1 OFFSET 10"

#define DRAW(states)                                                                                                   \
    "INSERT INTO checks (task, holder, kind, expires, prefetch, rollout, step, steps) "                                \
    "SELECT ?1, ?2, ?3, ?4, ?5, rollout, step, min(?6, steps - step) FROM (" states ") AS drawn "                      \
    "JOIN rollouts ON id = rollout WHERE NOT excluded AND "                                                            \
    "NOT EXISTS (SELECT 1 FROM checks WHERE rollout = drawn.rollout AND step = drawn.step AND holder = ?2 AND "        \
    "(kind = ?3 OR NOT settled)) AND "                                                                                 \
    "NOT EXISTS (SELECT 1 FROM skips WHERE rollout = drawn.rollout AND step = drawn.step AND expert = ?2) AND "        \
    "NOT EXISTS (SELECT 1 FROM queue WHERE rollout = drawn.rollout AND step = drawn.step AND NOT settled) "            \
    "ORDER BY random() LIMIT 1 RETURNING " LEASE_COLUMNS

json_t *checks_draw(struct txn *txn, const struct task *task, const char *expert, enum check_kind kind, bool prefetch)
{
    static const char *const statements[] = {DRAW(OTHERS_LABELS), DRAW(KNOWN_STATES), DRAW(OWN_LABELS)};
    const struct spec_loop *loop = &task->spec.loop;
    return QUERY_OBJECT(txn, statements[kind], INT(task->id), TEXT(expert), INT(kind),
                        REAL(clock_unix_s() + loop->lease_s), INT(prefetch), INT(loop->stretch_steps));
}

void checks_drop_lapsed(struct txn *txn, const struct task *task, const char *expert)
{
    EXECUTE(txn, "DELETE FROM checks WHERE task = ? AND holder = ? AND settled = 0 AND expires <= ?", INT(task->id),
            TEXT(expert), REAL(clock_unix_s()));
}

bool checks_settle(struct txn *txn, int64_t rollout, int64_t step, const char *expert, double distance)
{
    return EXECUTE(txn,
                   "UPDATE checks SET settled = 1, distance = ? WHERE rollout = ? AND step = ? AND holder = ? AND "
                   "NOT settled",
                   REAL(distance), INT(rollout), INT(step), TEXT(expert));
}

void checks_close(struct txn *txn, int64_t rollout, int64_t step, const char *expert)
{
    EXECUTE(txn, "UPDATE checks SET settled = 2 WHERE rollout = ? AND step = ? AND holder = ? AND settled",
            INT(rollout), INT(step), TEXT(expert));
}

bool checks_reopen(struct txn *txn, const struct task *task, int64_t rollout, int64_t step, const char *expert)
{
    return QUERY_INT(txn,
                     "UPDATE checks SET settled = 0, prefetch = 0, expires = ?4 WHERE rollout = ?1 AND step = ?2 AND "
                     "holder = ?3 AND settled < 2 AND "
                     "expires = (SELECT max(expires) FROM checks WHERE rollout = ?1 AND step = ?2 AND holder = ?3) "
                     "RETURNING distance = 0",
                     INT(rollout), INT(step), TEXT(expert), REAL(clock_unix_s() + task->spec.loop.lease_s));
}

json_t *checks_list_repeats(struct txn *txn, const struct task *task, const char *expert)
{
    return QUERY_OBJECTS(txn,
                         "SELECT distance FROM checks WHERE task = ? AND holder = ? AND kind = ? AND settled AND "
                         "distance IS NOT NULL ORDER BY expires DESC LIMIT ?",
                         INT(task->id), TEXT(expert), INT(CHECK_REPEAT), INT(REPEATS_KEPT));
}

void known_set(struct txn *txn, const struct task *task, int64_t rollout, int64_t step, const double *action)
{
    if (action)
        EXECUTE(txn, "REPLACE INTO known_answers (rollout, step, task, action) VALUES (?, ?, ?, ?)", INT(rollout),
                INT(step), INT(task->id), ACTION(task, action));
    else
        EXECUTE(txn, "DELETE FROM known_answers WHERE rollout = ? AND step = ?", INT(rollout), INT(step));
}

json_t *known_list(struct txn *txn, const struct task *task)
{
    sqlite3_stmt *row = QUERY(txn,
                              "SELECT action, name AS rollout, step FROM known_answers JOIN rollouts ON id = rollout "
                              "WHERE known_answers.task = ? ORDER BY id, step",
                              INT(task->id));
    json_t *answers = json_array();
    double action[SPEC_MAX_ACTION_SIZE];
    while (db_next(txn, row) && action_read(txn, task, row, 0, action)) {
        json_t *answer = db_row_object(txn, row);
        int failed = json_object_set_new(answer, "action", action_to_json(&task->spec.action, action));
        if (json_array_append_new(answers, answer) || failed)
            db_fail(txn, SQLITE_NOMEM);
    }
    return answers;
}

void reviews_set(struct txn *txn, const struct task *task, int64_t rollout, int64_t step)
{
    EXECUTE(txn, "REPLACE INTO reviews (rollout, step, version) VALUES (?, ?, ?)", INT(rollout), INT(step),
            INT(task->dataset));
}

void checks_visit_compared(struct txn *txn, const struct task *task, compared_visitor *visit, void *context)
{
    sqlite3_stmt *row = QUERY(txn,
                              "SELECT rollout, step, name, action, newest <= coalesce(reviews.version, 0), newest FROM "
                              "(SELECT rollout, step, max(version) AS newest, min(expert) != max(expert) AS shared "
                              "FROM log WHERE task = ? AND version > ? AND kind = 'label' GROUP BY +rollout, step) "
                              "LEFT JOIN known_answers USING (rollout, step) LEFT JOIN reviews USING (rollout, step) "
                              "JOIN rollouts ON id = rollout WHERE (shared OR action IS NOT NULL) AND NOT excluded "
                              "ORDER BY newest DESC",
                              INT(task->id), INT(task->dataset - COMPARED_ENTRIES));
    double known[SPEC_MAX_ACTION_SIZE];
    while (db_next(txn, row))
        visit(context, &(struct compared_state){
                           .rollout = sqlite3_column_int64(row, 0),
                           .step = sqlite3_column_int64(row, 1),
                           .rollout_name = db_text(row, 2),
                           .known = action_read(txn, task, row, 3, known) ? known : NULL,
                           .reviewed = sqlite3_column_int(row, 4),
                           .version = sqlite3_column_int(row, 4) ? sqlite3_column_int64(row, 5) : task->dataset,
                       });
}
