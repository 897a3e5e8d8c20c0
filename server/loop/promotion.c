#include "server/loop/promotion.h"

#include <string.h>

#include "server/loop/results.h"
#include "server/loop/round.h"
#include "server/store/watch.h"

static void set_policies(struct txn *txn, struct task *task, int64_t current, int64_t candidate)
{
    task->policy = current;
    task->candidate = candidate;
    policies_mark_promoted(txn, task, current);
    txn_announce(txn, task->name, CHANGE_POLICY);
}

void promotion_offer(struct txn *txn, struct task *task, int64_t version)
{
    if (task->spec.loop.promote == PROMOTE_AUTO)
        set_policies(txn, task, version, 0);
    else
        set_policies(txn, task, task->policy, version);
}

void promotion_reject(struct txn *txn, struct task *task)
{
    set_policies(txn, task, task->policy, 0);
}

dirk_status promotion_choose(struct txn *txn, struct task *task, int64_t version, dirk_error *error)
{
    struct policy_row policy;
    TRY(policies_load(txn, task, version, &policy, error));
    if (version == task->policy)
        return DIRK_OK;
    bool rollback = version != task->candidate;
    set_policies(txn, task, version, 0);
    if (rollback)
        round_restart(txn, task);
    else
        round_continue(txn, task);
    return DIRK_OK;
}

bool promotion_on_trial(const struct task *task)
{
    return task->candidate && task->spec.loop.promote == PROMOTE_TRIAL;
}

static int64_t episodes_missing(const struct task *task, const struct results *trial)
{
    return task->spec.loop.trial_episodes - (trial->judged > trial->returns ? trial->judged : trial->returns);
}

int64_t promotion_trial_episodes_missing(struct txn *txn, const struct task *task)
{
    struct results trial = policies_results(txn, task, task->candidate, task->spec.loop.trial_robots);
    return episodes_missing(task, &trial);
}

void promotion_judge_trial(struct txn *txn, struct task *task)
{
    if (!promotion_on_trial(task))
        return;
    struct results trial = policies_results(txn, task, task->candidate, task->spec.loop.trial_robots);
    if (episodes_missing(task, &trial) > 0)
        return;
    struct results current = task->policy ? policies_results(txn, task, task->policy, NULL) : (struct results){0};
    struct comparison comparison = results_compare(&current, &trial);
    if (comparison.after < comparison.before)
        promotion_reject(txn, task);
    else
        set_policies(txn, task, task->candidate, 0);
}

int64_t promotion_policy_for(struct txn *txn, const struct task *task, const char *robot)
{
    int64_t pin = pins_get(txn, task, robot);
    if (pin)
        return pin;
    json_t *trial_robots = promotion_on_trial(task) ? task->spec.loop.trial_robots : NULL;
    for (size_t i = 0; i < json_array_size(trial_robots); i++)
        if (strcmp(json_string_value(json_array_get(trial_robots, i)), robot) == 0)
            return task->candidate;
    return task->policy;
}
