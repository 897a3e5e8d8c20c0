#include "server/dataset/label.h"

#include <math.h>
#include <string.h>

#include "schema/values.h"
#include "server/dataset/window.h"
#include "server/store/checks.h"
#include "server/store/effort.h"
#include "server/store/history.h"
#include "server/store/log.h"
#include "server/store/queue.h"

/* The row that one expert has on one step. A label stands in front of what the same expert drove there. */
struct standing {
    bool labeled, driven;
    bool policy_drove;
    double action[SPEC_MAX_ACTION_SIZE];
    double disagreement; /* of the label, or NAN */
};

static void find_standing(struct window *window, const struct answer *answer, struct standing *standing)
{
    const struct rollout_row *rollout = window->rollout;
    standing->disagreement = NAN;
    standing->policy_drove = !window_expert_action(window, answer->step, standing->action);
    standing->driven = !standing->policy_drove && strcmp(rollout->expert_name, answer->expert) == 0;
    standing->labeled = log_find_label(window->txn, window->task, rollout->id, answer->step, answer->expert,
                                       standing->action, &standing->disagreement);
}

static double measure_disagreement(struct window *window, const struct answer *answer)
{
    const struct spec *spec = &window->task->spec;
    double executed[SPEC_MAX_ACTION_SIZE];
    if (!window_values(window, column_index(spec, COLUMN_POLICY_ACTION), answer->step, executed) &&
        !window_values(window, column_index(spec, COLUMN_ACTION), answer->step, executed))
        return NAN;
    return action_distance(&spec->action, executed, answer->action);
}

static void append(struct txn *txn, struct task *task, const struct rollout_row *rollout, const struct standing *before,
                   const struct log_entry *entry)
{
    struct row_change change = {.label_rows = (entry->kind == LOG_LABEL) - before->labeled};
    change.driven_rows = before->driven ? -change.label_rows : 0;
    change.disagreement_count = !isnan(entry->disagreement) - !isnan(before->disagreement);
    change.disagreement_sum = fmax(entry->disagreement, 0) - fmax(before->disagreement, 0); /* fmax drops a NAN */
    rollouts_count_rows(txn, rollout, &change);
    if (!rollout->excluded)
        task->labels += change.label_rows + (rollout->withdrawn ? 0 : change.driven_rows);
    log_append(txn, task, entry);
}

static bool same_action(const struct spec_action *space, const double *first, const double *second)
{
    bool same = true;
    for (int64_t i = 0; same && i < space->size; i++)
        same = first[i] == second[i];
    return same;
}

static bool repeats(const struct window *window, const struct standing *standing, const double *action)
{
    return (standing->labeled || (standing->driven && !window->rollout->withdrawn)) &&
           same_action(&window->task->spec.action, standing->action, action);
}

bool label_write(struct txn *txn, struct task *task, const struct rollout_row *rollout, const struct answer *answer)
{
    struct window window = {txn, task, rollout, answer->step, answer->step + 1};
    struct standing standing;
    find_standing(&window, answer, &standing);
    bool changes = answer->undo ? standing.labeled : !repeats(&window, &standing, answer->action);
    if (changes) {
        const struct log_entry entry = {
            .kind = answer->undo ? LOG_UNDO : LOG_LABEL,
            .rollout = rollout->id,
            .step = answer->step,
            .expert = answer->expert,
            .action = answer->action,
            .seconds = answer->seconds,
            .disagreement = answer->action && standing.policy_drove ? measure_disagreement(&window, answer) : NAN,
            .saw_policy = answer->saw_policy,
            .time = answer->time,
        };
        append(txn, task, rollout, &standing, &entry);
    }
    window_free(&window);
    return changes;
}

bool label_revert(struct txn *txn, struct task *task, const struct rollout_row *rollout, const char *expert,
                  int64_t step, double before)
{
    struct work replaced;
    struct answer back = {expert, step, .undo = true};
    if (history_replaced_label(txn, task, rollout->id, step, expert, before, &replaced))
        back = (struct answer){expert, step, replaced.action, .seconds = NAN, .saw_policy = -1, .time = replaced.time};
    return label_write(txn, task, rollout, &back);
}

/* If the expert's label is the one that is being undone, puts back what it replaced. */
static bool undo_label(struct txn *txn, struct task *task, const struct rollout_row *rollout,
                       const struct answer *answer)
{
    double present[SPEC_MAX_ACTION_SIZE], disagreement;
    if (!log_find_label(txn, task, rollout->id, answer->step, answer->expert, present, &disagreement) ||
        !same_action(&task->spec.action, present, answer->action))
        return false;
    return label_revert(txn, task, rollout, answer->expert, answer->step, INFINITY);
}

static bool undo(struct txn *txn, struct task *task, const struct rollout_row *rollout, const struct answer *answer)
{
    bool label_stood_before = checks_reopen(txn, task, rollout->id, answer->step, answer->expert), changed = false;
    if (!answer->action)
        changed = skips_remove(txn, rollout->id, answer->step, answer->expert);
    if (!answer->action && !answer->skip)
        changed |= label_write(txn, task, rollout, answer);
    if (answer->action && !label_stood_before)
        changed = undo_label(txn, task, rollout, answer);
    if (!changed)
        return false;
    uint8_t settled = 0;
    label_mark_settled(txn, task, rollout, answer->step, answer->step + 1, &settled);
    if (!settled)
        queue_reopen(txn, task, rollout->id, answer->step, answer->expert);
    return true;
}

/* Returns whether the state was out with this expert as a check. Comes before the label that it would replace. */
static bool settle_check(struct txn *txn, const struct task *task, const struct rollout_row *rollout,
                         const struct answer *answer)
{
    if (!task->spec.quality.on)
        return false;
    double earlier[SPEC_MAX_ACTION_SIZE], disagreement;
    bool again =
        answer->action && log_find_label(txn, task, rollout->id, answer->step, answer->expert, earlier, &disagreement);
    return checks_settle(txn, rollout->id, answer->step, answer->expert,
                         again ? action_distance(&task->spec.action, earlier, answer->action) : NAN);
}

bool label_apply(struct txn *txn, struct task *task, const struct rollout_row *rollout, const struct answer *answer)
{
    if (rollout->purged) /* and no refusal, which would cost the other labels of its batch */
        return false;
    if (answer->undo)
        return undo(txn, task, rollout, answer);
    bool label = answer->action != NULL, timed = !isnan(answer->seconds);
    bool checked = settle_check(txn, task, rollout, answer), changed = checked;
    changed |= label ? label_write(txn, task, rollout, answer)
                     : skips_set(txn, rollout->id, answer->step, answer->expert, answer->skip);
    if (changed && !checked)
        checks_close(txn, rollout->id, answer->step, answer->expert);
    if (changed) {
        const struct effort effort = {
            .labels = label,
            .skips = !label,
            .saw_policy = label && answer->saw_policy == 1,
            .seconds = timed ? answer->seconds : 0,
            .timed_labels = label && timed,
            .timed_seconds = label && timed ? answer->seconds : 0,
        };
        effort_add(txn, task, answer->expert, &effort);
    }
    return queue_settle(txn, rollout->id, answer->step) || changed;
}

struct marks {
    uint8_t *taken;
    int64_t from;
};

static void mark_label(void *context, int64_t step, const char *expert, const double *action)
{
    (void)expert, (void)action;
    struct marks *marks = context;
    marks->taken[step - marks->from] = 1;
}

void label_mark_settled(struct txn *txn, const struct task *task, const struct rollout_row *rollout, int64_t from,
                        int64_t to, uint8_t *taken)
{
    struct window window = {txn, task, rollout, from, to};
    for (int64_t step = from; rollout->expert_steps > 0 && step < to; step++)
        taken[step - from] |= window_expert_action(&window, step, NULL);
    window_free(&window);
    log_visit_labels(txn, task, rollout->id, from, to, task->dataset, mark_label, &(struct marks){taken, from});
    skips_mark(txn, rollout->id, from, to, taken);
}
