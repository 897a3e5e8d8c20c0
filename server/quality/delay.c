#include "server/quality/delay.h"

#include <math.h>

#include "schema/values.h"
#include "server/dataset/window.h"
#include "server/store/history.h"

#define LONGEST_DELAY_S 0.6
#define STANDARD_ERRORS 3.0 /* by which a delay must fit better than none, since the best of many is taken */

enum { MAX_DELAY_STEPS = 30, NEWEST_LABELS = 300, MIN_LABELS = 20 };

/* Over the labels: how much nearer each is to the policy's action of some steps before than to that of its own step. */
struct gains {
    int64_t count;
    double sum[MAX_DELAY_STEPS + 1], squares[MAX_DELAY_STEPS + 1];
};

static void add_label(struct window *window, const struct work *label, struct gains *gains)
{
    const struct spec *spec = &window->task->spec;
    double executed[SPEC_MAX_ACTION_SIZE], undelayed = 0;
    for (int64_t step = window->from; step < window->to; step++)
        if (window_expert_action(window, step, NULL))
            return;
    for (int64_t delay = 0; label->step - delay >= window->from; delay++) {
        if (!window_values(window, column_index(spec, COLUMN_ACTION), label->step - delay, executed))
            return;
        double distance = action_distance(&spec->action, executed, label->action);
        undelayed = delay ? undelayed : distance;
        gains->sum[delay] += undelayed - distance;
        gains->squares[delay] += pow(undelayed - distance, 2);
    }
    gains->count++;
}

double delay_estimate(struct txn *txn, const struct task *task, const char *expert)
{
    int64_t longest = (int64_t)fmin(ceil(LONGEST_DELAY_S * task->spec.fps), MAX_DELAY_STEPS), best = 0;
    struct gains gains = {0};
    struct work label = {task->dataset + 1};
    for (int read = 0; read < NEWEST_LABELS && history_previous_label(txn, task, expert, -INFINITY, INFINITY, &label);
         read++) {
        struct rollout_row row;
        if (label.step < longest || !rollouts_find(txn, task, label.rollout, &row))
            continue;
        struct window window = {txn, task, &row, label.step - longest, label.step + 1};
        add_label(&window, &label, &gains);
        window_free(&window);
    }
    if (gains.count < MIN_LABELS)
        return NAN;
    for (int64_t delay = 1; delay <= longest; delay++)
        if (gains.sum[delay] > gains.sum[best])
            best = delay;
    double count = (double)gains.count, mean = gains.sum[best] / count;
    double error = sqrt(fmax(gains.squares[best] / count - mean * mean, 0) / (count - 1));
    return mean > STANDARD_ERRORS * error ? (double)best / task->spec.fps : 0;
}
