/* Which policy is current, which one waits as the candidate, and which one each robot runs. */
#pragma once

#include "server/store/policies.h"

/* Makes a new version current, or the candidate, as loop.promote says. */
void promotion_offer(struct txn *txn, struct task *task, int64_t version);

/* An operator's choice: promotes the candidate, or rolls back to any other version. Saves the task. */
dirk_status promotion_choose(struct txn *txn, struct task *task, int64_t version, dirk_error *error);
void promotion_reject(struct txn *txn, struct task *task);

bool promotion_on_trial(const struct task *task);
int64_t promotion_trial_episodes_missing(struct txn *txn, const struct task *task);
/* Once a trial has its episodes, promotes the candidate if it did no worse than the current policy, or rejects it. */
void promotion_judge_trial(struct txn *txn, struct task *task);

/* 0 if there is none. */
int64_t promotion_policy_for(struct txn *txn, const struct task *task, const char *robot);
