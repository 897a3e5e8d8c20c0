#include "server/quality/opinions.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "schema/values.h"
#include "server/store/log.h"

static void keep(void *context, int64_t step, const char *expert, const double *action)
{
    (void)step;
    struct opinions *opinions = context;
    struct opinion *opinion = buffer_extend(&opinions->storage, sizeof *opinion);
    if (!opinion)
        return;
    snprintf(opinion->expert, sizeof opinion->expert, "%s", expert);
    memcpy(opinion->action, action, (size_t)opinions->space->size * sizeof *action);
}

void opinions_read(struct txn *txn, const struct task *task, const struct compared_state *state,
                   struct opinions *opinions)
{
    opinions->space = &task->spec.action;
    opinions->storage.size = 0;
    log_visit_labels(txn, task, state->rollout, state->step, state->step + 1, state->version, keep, opinions);
    opinions->items = (const struct opinion *)opinions->storage.data;
    opinions->count = opinions->storage.size / sizeof *opinions->items;
}

bool opinions_agree(const struct spec *spec, double distance)
{
    return distance <= (spec->action.discrete ? 0 : spec->quality.tolerance);
}

struct search {
    struct txn *txn;
    const struct task *task;
    int64_t limit;
    json_int_t total;
    json_t *disputes;
    int failed;
    struct opinions opinions;
};

static void add_if_disputed(void *context, const struct compared_state *state)
{
    struct search *search = context;
    if (state->reviewed)
        return;
    opinions_read(search->txn, search->task, state, &search->opinions);
    const struct opinions opinions = search->opinions;
    double widest = 0;
    for (size_t i = 0; i < opinions.count; i++)
        for (size_t j = 0; j < i; j++)
            widest = fmax(widest, action_distance(opinions.space, opinions.items[i].action, opinions.items[j].action));
    if (opinions_agree(&search->task->spec, widest) || ++search->total > search->limit)
        return;
    json_t *labels = json_array();
    for (const struct opinion *each = opinions.items; each < opinions.items + opinions.count; each++)
        search->failed |= json_array_append_new(labels, json_pack("{ssso}", "expert", each->expert, "action",
                                                                  action_to_json(opinions.space, each->action)));
    search->failed |= json_array_append_new(search->disputes,
                                            json_pack("{sssIsfso}", "rollout", state->rollout_name, "step",
                                                      (json_int_t)state->step, "distance", widest, "labels", labels));
}

json_t *opinions_list_disputes(struct txn *txn, const struct task *task, int64_t limit)
{
    json_auto_t *disputes = json_array();
    struct search search = {txn, task, limit, .disputes = disputes};
    checks_visit_compared(txn, task, add_if_disputed, &search);
    search.failed |= search.opinions.storage.failed;
    buffer_free(&search.opinions.storage);
    return search.failed ? NULL : json_pack("{sOsI}", "disputes", disputes, "total", search.total);
}
