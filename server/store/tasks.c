#include "server/store/tasks.h"

#include <math.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "schema/clock.h"
#include "server/store/db.h"
#include "server/store/reach.h"
#include "server/store/spec_pool.h"

const char *const phase_names[] = {"collecting", "labeling", "training", NULL};

void tasks_create(struct txn *txn, const char *name, const struct spec *spec)
{
    uint8_t random[16];
    char epoch[2 * sizeof random + 1];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(epoch, sizeof epoch, random, sizeof random);
    char *text = db_dump(txn, spec->json);
    EXECUTE(txn, "INSERT INTO tasks (name, epoch, created, spec) VALUES (?, ?, ?, ?)", TEXT(name), TEXT(epoch),
            REAL(clock_unix_s()), TEXT(text));
    free(text);
}

dirk_status tasks_load(struct txn *txn, const char *name, struct task *task, dirk_error *error)
{
    sqlite3_stmt *row = QUERY(txn,
                              "SELECT name, epoch, phase, paused, labeling_since, spec, id, revision, round, job, "
                              "policy, candidate, dataset, rollouts, steps, labels, collected, collecting_after, "
                              "selected_through, withdrawn_at, redacted FROM tasks WHERE name = ? AND NOT deleted",
                              TEXT(name));
    if (!db_next(txn, row))
        return FAIL(error, DIRK_NOT_FOUND, "task: there is none named \"%s\"", name);
    task_free(task);
    COPY_TEXT(task->name, row, 0);
    COPY_TEXT(task->epoch, row, 1);
    task->phase = fields_find_choice(phase_names, db_text(row, 2));
    task->paused = sqlite3_column_int(row, 3);
    task->labeling_since = sqlite3_column_double(row, 4);
    int64_t *counters[] = {&task->id,
                           &task->revision,
                           &task->round,
                           &task->job,
                           &task->policy,
                           &task->candidate,
                           &task->dataset,
                           &task->rollouts,
                           &task->steps,
                           &task->labels,
                           &task->collected,
                           &task->collecting_after,
                           &task->selected_through,
                           &task->withdrawn_at,
                           &task->redacted};
    for (int i = 0; i < (int)COUNT_OF(counters); i++)
        *counters[i] = sqlite3_column_int64(row, 6 + i);
    if (task->phase < 0 || spec_pool_take(db_text(row, 5), &task->spec, &task->spec_key, error) != DIRK_OK)
        return FAIL(error, DIRK_INTERNAL, "database: the task \"%s\" cannot be read", name);
    return DIRK_OK;
}

void task_free(struct task *task)
{
    spec_pool_give(&task->spec, &task->spec_key);
}

dirk_status tasks_check_intact(struct txn *txn, const struct task *task, dirk_error *error)
{
    if (QUERY_INT(txn, "SELECT 1 FROM tasks WHERE id = ? AND redacted = ? AND NOT deleted", INT(task->id),
                  INT(task->redacted)))
        return DIRK_OK;
    return FAIL(error, DIRK_CONFLICT, "the task \"%s\" was deleted, or a rollout of it purged, while it was read",
                task->name);
}

double task_deadline(const struct task *task)
{
    double allowed_s = task->spec.loop.label_deadline_s;
    return task->phase == PHASE_LABELING && !task->paused && allowed_s > 0 ? task->labeling_since + allowed_s : NAN;
}

void tasks_save(struct txn *txn, struct task *task)
{
    task->revision++;
    EXECUTE(txn,
            "UPDATE tasks SET revision = ?, round = ?, phase = ?, paused = ?, job = nullif(?, 0), "
            "policy = nullif(?, 0), candidate = nullif(?, 0), dataset = ?, rollouts = ?, steps = ?, labels = ?, "
            "collected = ?, collecting_after = ?, selected_through = ?, labeling_since = ?, deadline = ?, "
            "withdrawn_at = ?, redacted = ? WHERE id = ?",
            INT(task->revision), INT(task->round), TEXT(phase_names[task->phase]), INT(task->paused), INT(task->job),
            INT(task->policy), INT(task->candidate), INT(task->dataset), INT(task->rollouts), INT(task->steps),
            INT(task->labels), INT(task->collected), INT(task->collecting_after), INT(task->selected_through),
            REAL(task->labeling_since), REAL(task_deadline(task)), INT(task->withdrawn_at), INT(task->redacted),
            INT(task->id));
    txn_announce(txn, task->name, CHANGE_STATUS);
}

void tasks_replace_spec(struct txn *txn, struct task *task, struct spec *spec)
{
    char *text = db_dump(txn, spec->json);
    EXECUTE(txn, "UPDATE tasks SET spec = ? WHERE id = ?", TEXT(text), INT(task->id));
    free(text);
    task_free(task);
    task->spec = *spec;
    spec->json = spec->settings = NULL;
}

json_t *tasks_list(struct txn *txn, int64_t viewer)
{
    return QUERY_OBJECTS(
        txn, "SELECT name, id, revision FROM tasks WHERE NOT deleted AND " REACHES("?1", "tasks.name") " ORDER BY name",
        INT(viewer));
}

json_t *tasks_list_overdue(struct txn *txn)
{
    return QUERY_OBJECTS(txn, "SELECT name FROM tasks WHERE deadline <= ?", REAL(clock_unix_s()));
}

double tasks_next_deadline(struct txn *txn)
{
    return QUERY_TIME(txn, "SELECT min(deadline) FROM tasks", NO_VALUES);
}
