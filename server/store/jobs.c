#include "server/store/jobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "schema/clock.h"
#include "server/store/db.h"

enum { MAX_LOG_BYTES = 1 << 20, MAX_ERROR_CHARACTERS = 2000 };

const char *const job_kind_names[] = {"select", "train", NULL};
const char *const job_state_names[] = {"queued", "running", "done", "failed", "cancelled", NULL};

#define FROM_JOBS " FROM jobs JOIN tasks ON tasks.id = jobs.task "
#define SELECT_JOB "SELECT jobs.id, attempt, failures, jobs.dataset, worker, kind, state, due, name" FROM_JOBS
#define SELECT_DESCRIPTION                                                                                             \
    "SELECT jobs.id, name AS task, kind, jobs.round, state, attempt, failures, "                                       \
    "(SELECT name FROM tokens WHERE tokens.id = worker) AS worker, progress, error, jobs.created, started, "           \
    "ended" FROM_JOBS

int64_t jobs_insert(struct txn *txn, const struct task *task, enum job_kind kind, json_t *tally)
{
    char *tally_text = db_dump(txn, tally);
    int64_t id = QUERY_INT(txn,
                           "INSERT INTO jobs (task, kind, state, due, created, round, dataset, policy, tally, spec) "
                           "SELECT id, ?2, 'queued', ?3, ?3, ?4, ?5, nullif(?6, 0), ?7, spec FROM tasks WHERE id = ?1 "
                           "RETURNING id",
                           INT(task->id), TEXT(job_kind_names[kind]), REAL(clock_unix_s()), INT(task->round),
                           INT(task->dataset), INT(task->policy), TEXT(tally_text));
    free(tally_text);
    txn_announce(txn, task->name, CHANGE_SCHEDULE);
    return id;
}

void jobs_save(struct txn *txn, const struct job *job)
{
    double now = clock_unix_s();
    EXECUTE(txn,
            "UPDATE jobs SET started = ?2, progress = 0, metrics = '{}', log_bytes = 0 WHERE id = ?1 AND attempt != ?3",
            INT(job->id), REAL(now), INT(job->attempt));
    EXECUTE(
        txn,
        "UPDATE jobs SET state = ?2, due = ?3, attempt = ?4, failures = ?5, worker = nullif(?6, 0), "
        "ended = iif(?2 IN ('queued', 'running'), NULL, ?7), progress = iif(?2 = 'done', 1, progress) WHERE id = ?1",
        INT(job->id), TEXT(job_state_names[job->state]), REAL(job->due), INT(job->attempt), INT(job->failures),
        INT(job->worker), REAL(now));
    txn_announce(txn, job->task, CHANGE_SCHEDULE);
}

static bool read_job(struct txn *txn, sqlite3_stmt *row, struct job *job)
{
    if (!db_next(txn, row))
        return false;
    *job = (struct job){
        .id = sqlite3_column_int64(row, 0),
        .attempt = sqlite3_column_int64(row, 1),
        .failures = sqlite3_column_int64(row, 2),
        .dataset = sqlite3_column_int64(row, 3),
        .worker = sqlite3_column_int64(row, 4),
        .kind = fields_find_choice(job_kind_names, db_text(row, 5)),
        .state = fields_find_choice(job_state_names, db_text(row, 6)),
        .due = sqlite3_column_double(row, 7),
    };
    COPY_TEXT(job->task, row, 8);
    return job->kind >= 0 && job->state >= 0;
}

bool jobs_get(struct txn *txn, int64_t id, struct job *job)
{
    return read_job(txn, QUERY(txn, SELECT_JOB "WHERE jobs.id = ?", INT(id)), job);
}

bool jobs_first_due(struct txn *txn, enum job_state state, struct job *job)
{
    return read_job(txn, QUERY(txn, SELECT_JOB "WHERE state = ? ORDER BY due LIMIT 1", TEXT(job_state_names[state])),
                    job);
}

bool jobs_next_running(struct txn *txn, int64_t after, struct job *job)
{
    return read_job(
        txn, QUERY(txn, SELECT_JOB "WHERE state = 'running' AND +jobs.id > ? ORDER BY +jobs.id LIMIT 1", INT(after)),
        job);
}

bool jobs_ever_leased_by(struct txn *txn, int64_t worker)
{
    return QUERY_INT(txn, "SELECT 1 FROM jobs WHERE worker = ? ORDER BY id DESC", INT(worker));
}

bool jobs_report(struct txn *txn, const struct job *job, double progress, json_t *metrics)
{
    char *text = db_dump(txn, metrics);
    if (text)
        EXECUTE(txn, "UPDATE jobs SET metrics = ? WHERE id = ?", TEXT(text), INT(job->id));
    free(text);
    return EXECUTE(txn, "UPDATE jobs SET progress = ?1 WHERE id = ?2 AND progress != ?1", REAL(progress), INT(job->id));
}

static void insert_log(struct txn *txn, const struct job *job, const char *text, const char *ending)
{
    EXECUTE(txn, "INSERT INTO job_logs (job, attempt, time, text) VALUES (?, ?, ?, ? || ?)", INT(job->id),
            INT(job->attempt), REAL(clock_unix_s()), TEXT(text), TEXT(ending));
}

void jobs_set_error(struct txn *txn, const struct job *job, const char *cause)
{
    json_auto_t *kept = QUERY_OBJECT(txn, "UPDATE jobs SET error = substr(?, 1, ?) WHERE id = ? RETURNING error",
                                     TEXT(cause), INT(MAX_ERROR_CHARACTERS), INT(job->id));
    insert_log(txn, job, json_string_value(json_object_get(kept, "error")), "\n");
}

void jobs_append_log(struct txn *txn, const struct job *job, const char *text)
{
    int64_t size = (int64_t)strlen(text);
    int64_t used = QUERY_INT(txn, "UPDATE jobs SET log_bytes = log_bytes + ? WHERE id = ? RETURNING log_bytes",
                             INT(size), INT(job->id));
    if (used <= MAX_LOG_BYTES)
        insert_log(txn, job, text, "");
    else if (used - size <= MAX_LOG_BYTES)
        insert_log(txn, job, "(the rest of this attempt's log is over the limit, and was not kept)", "\n");
}

json_t *jobs_describe(struct txn *txn, int64_t id)
{
    return QUERY_OBJECT(txn, SELECT_DESCRIPTION "WHERE jobs.id = ?", INT(id));
}

json_t *jobs_list(struct txn *txn, const char *task, int64_t before, int64_t limit)
{
    return QUERY_OBJECTS(txn,
                         task ? SELECT_DESCRIPTION "WHERE name = ?1 AND jobs.id < ?2 ORDER BY jobs.id DESC LIMIT ?3"
                              : SELECT_DESCRIPTION "WHERE jobs.id < ?2 ORDER BY jobs.id DESC LIMIT ?3",
                         TEXT(task), INT(before < 0 ? INT64_MAX : before), INT(limit));
}

json_t *jobs_read_log(struct txn *txn, int64_t id)
{
    return QUERY_OBJECTS(txn, "SELECT attempt, time, text FROM job_logs WHERE job = ? ORDER BY id", INT(id));
}

json_t *jobs_assignment(struct txn *txn, int64_t id)
{
    return QUERY_OBJECT(txn,
                        "SELECT jobs.id, attempt, kind, name AS task, epoch, jobs.spec AS 'spec:json', jobs.round, "
                        "jobs.dataset, version AS policy, format AS policy_format" FROM_JOBS
                        "LEFT JOIN policies ON policies.task = jobs.task AND version = jobs.policy AND "
                        "policies.dataset >= withdrawn_at WHERE jobs.id = ?",
                        INT(id));
}

json_t *jobs_count(struct txn *txn)
{
    return QUERY_OBJECTS(txn, "SELECT name AS task, kind, state, count(*) AS jobs" FROM_JOBS "GROUP BY 1, 2, 3",
                         NO_VALUES);
}
