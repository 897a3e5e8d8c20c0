/* Removing data for good: a task, a rollout, or old frames. */
#include "client/cli/confirm.h"
#include "client/cli/moment.h"
#include "client/cli/route.h"

static const struct table_column loss_columns[] = {
    {"Rollouts", "rollouts"}, {"Steps", "steps"}, {"Labels", "labels"}, {"Frames", "bytes", cell_bytes}, {0},
};

static dirk_status run_agreed(struct invocation *invocation, dirk_error *error)
{
    json_object_del(invocation->flags, "yes");
    return route_run(invocation, error);
}

static dirk_status delete_task(struct invocation *invocation, dirk_error *error)
{
    json_auto_t *status = NULL;
    TRY(route_get_task(invocation, invocation->arguments[0], &status, error));
    json_t *counts = json_object_get(status, "counts");
    TRY(confirm(error, "This deletes the task %s for good, with its %lld rollouts, %lld labels and every policy.",
                invocation->arguments[0], (long long)fields_integer(counts, "rollouts"),
                (long long)fields_integer(counts, "labels")));
    return run_agreed(invocation, error);
}

static dirk_status purge(struct invocation *invocation, dirk_error *error)
{
    TRY(confirm(error, "This erases the rollout %s and its labels for good, from every dataset version of %s.",
                invocation->arguments[1], invocation->arguments[0]));
    return run_agreed(invocation, error);
}

static const struct route prune_route = {"POST",    "/tasks/$1/prune",       "{}",        true,
                                         "Pruned:", .columns = loss_columns, .slow = true};
static const struct route count_route = {"POST",
                                         "/tasks/$1/prune",
                                         "{\"dry_run\": true}",
                                         true,
                                         "A prune would remove the frames of:",
                                         .columns = loss_columns,
                                         .slow = true};
static double keep_s;
static bool dry_run;

static dirk_status prune(struct invocation *invocation, dirk_error *error)
{
    TRY(moment_convert_flag(invocation->flags, "before", -1, error));
    json_object_del(invocation->flags, "dry-run");
    json_object_del(invocation->flags, "yes");
    if (json_object_del(invocation->flags, "keep") == 0 &&
        json_object_set_new(invocation->flags, "keep_seconds", json_real(keep_s)) != 0)
        return FAIL_NO_MEMORY(error);
    json_auto_t *count = NULL;
    if (dry_run || !confirm_given)
        TRY(route_call(invocation, &count_route, &count, error));
    if (dry_run || (count && fields_integer(count, "steps") == 0))
        return route_show(invocation, &count_route, count, error);
    TRY(confirm(error, "This removes for good the frames of %lld steps in %lld rollouts, %.1f MB.",
                (long long)fields_integer(count, "steps"), (long long)fields_integer(count, "rollouts"),
                (double)fields_integer(count, "bytes") / 1e6));
    return route_run(invocation, error);
}

static const struct route delete_route = {"DELETE", "/tasks/$1", .done = "Deleted $1.", .columns = loss_columns,
                                          .slow = true};
static const struct route purge_route = {
    "DELETE", "/tasks/$1/rollouts/$2", .repeatable = true,
    .done = "Purged $2. Older backups, exports and trained policies are as they were.", .slow = true};
static const struct flag yes_flags[] = {YES_FLAG, {{0}}};
static const struct flag prune_flags[] = {
    {{"before", .required = true}, "TIME", "Required: only rollouts older than this, such as 30d or 2026-03-14"},
    {{"keep", .number = &keep_s, .max = 600}, "SECONDS", "Keep at least this much before each labeled step"},
    {{"dry-run", .boolean = &dry_run}, NULL, "Only say how much it would remove"},
    YES_FLAG,
    {{0}},
};

const struct command erasure_commands[] = {
    {"tasks delete", "TASK", "Delete a task and all that it holds", delete_task, yes_flags, .data = &delete_route},
    {"rollouts purge", "TASK ID", "Erase a rollout from every version, and from the disk", purge, yes_flags,
     "To only leave it out of training, use `dirk rollouts exclude`, which can be undone.", &purge_route},
    {"rollouts prune", "TASK", "Remove old frames that no label needs", prune, prune_flags,
     "It keeps each labeled, driven or queued step, with its history and lead-up clip, and what selection has yet to "
     "see.\n"
     "A pruned step shows a grey frame, and takes no label.",
     &prune_route},
    {0},
};
