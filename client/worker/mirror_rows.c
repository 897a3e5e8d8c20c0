/* The steps that a mirror holds, and the rows that they make with its labels. */
#include <string.h>

#include "client/worker/mirror.h"

/* Two missing steps share a request if what lies between them costs less than another request would. */
enum { BRIDGED_BYTES = 128 << 10 };

struct scan {
    struct mirrored_rollout *rollout;
    step_visitor *visit;
    void *context;
};

static void keep_rows(void *context, size_t step, bool driven, const float *values)
{
    struct scan *scan = context;
    struct mirrored_rollout *rollout = scan->rollout;
    if (!driven && !records_find(&rollout->labels, step)) {
        if (scan->visit)
            scan->visit(scan->context, step, false, values);
        return;
    }
    struct record *state = records_add(&rollout->states, step, driven ? rollout->driver : RECORD_NOBODY);
    if (state)
        memcpy(state->values, values, rollout->states.width * sizeof *values);
}

static dirk_status pull_rows(struct scan scan, struct puller *puller, size_t from, size_t to, dirk_error *error)
{
    TRY(pull_steps(puller, scan.rollout->id, from, to, keep_rows, &scan, error));
    return buffer_check(&scan.rollout->states.bytes, error);
}

dirk_status mirror_scan(struct mirrored_rollout *rollout, struct puller *puller, step_visitor *visit, void *context,
                        dirk_error *error)
{
    dirk_status status = pull_rows((struct scan){rollout, visit, context}, puller, 0, rollout->steps, error);
    records_settle(&rollout->states);
    rollout->scanned |= status == DIRK_OK;
    return status;
}

static dirk_status pull_labeled(struct mirrored_rollout *rollout, struct puller *puller, dirk_error *error)
{
    size_t bridged = BRIDGED_BYTES / pull_step_bytes(puller->spec), from = 0, to = 0;
    for (size_t i = 0; i < records_count(&rollout->labels); i++) {
        size_t step = records_at(&rollout->labels, i)->step;
        if (records_find(&rollout->states, step))
            continue;
        if (from < to && step > to + bridged) {
            TRY(pull_rows((struct scan){rollout}, puller, from, to, error));
            from = to;
        }
        from = from < to ? from : step;
        to = step + 1;
    }
    return from < to ? pull_rows((struct scan){rollout}, puller, from, to, error) : DIRK_OK;
}

dirk_status mirror_complete(struct mirror *mirror, struct puller *puller, dirk_error *error)
{
    size_t count;
    struct mirrored_rollout *rollouts = mirror_rollouts(mirror, &count);
    dirk_status status = DIRK_OK;
    for (size_t i = 0; i < count && status == DIRK_OK; i++) {
        struct mirrored_rollout *rollout = &rollouts[i];
        if (rollout->excluded)
            continue;
        bool whole = rollout->driven_steps && !rollout->withdrawn && !rollout->scanned;
        status = whole ? mirror_scan(rollout, puller, NULL, NULL, error) : pull_labeled(rollout, puller, error);
        records_settle(&rollout->states);
    }
    return status;
}

static bool counts_as_driven(const struct mirrored_rollout *rollout, const struct record *state)
{
    return state->expert != RECORD_NOBODY && !rollout->withdrawn;
}

bool mirror_is_row(const struct mirrored_rollout *rollout, const struct record *state)
{
    return !rollout->excluded && (counts_as_driven(rollout, state) || records_find(&rollout->labels, state->step));
}

void mirror_trim(struct mirror *mirror)
{
    size_t count;
    struct mirrored_rollout *rollouts = mirror_rollouts(mirror, &count);
    for (size_t i = 0; i < count; i++) {
        struct records *states = &rollouts[i].states;
        for (size_t j = 0; j < records_count(states); j++)
            records_at(states, j)->withdrawn = !mirror_is_row(&rollouts[i], records_at(states, j));
        records_settle(states);
        rollouts[i].scanned &= !rollouts[i].excluded && !rollouts[i].withdrawn;
    }
}

/* A dataset without memory only counts. */
static void add_row(struct dataset *dataset, const float *inputs, const float *action, struct origin origin)
{
    if (dataset->inputs) {
        memcpy(dataset->inputs + dataset->rows * dataset->input_size, inputs, dataset->input_size * sizeof *inputs);
        memcpy(dataset->actions + dataset->rows * dataset->action_size, action, dataset->action_size * sizeof *action);
        dataset->origins[dataset->rows] = origin;
    }
    dataset->rows++;
}

/* A driver's label for a step that they drove stands in for what they did there, until it is undone. */
static void add_rollout_rows(struct dataset *dataset, const struct mirrored_rollout *rollout, uint32_t number)
{
    const struct records *states = &rollout->states, *labels = &rollout->labels;
    for (size_t i = 0, next = 0; i < records_count(states); i++) {
        const struct record *state = records_at(states, i);
        bool driven = counts_as_driven(rollout, state);
        for (; next < records_count(labels) && records_at(labels, next)->step <= state->step; next++) {
            const struct record *label = records_at(labels, next);
            add_row(dataset, state->values, label->values,
                    (struct origin){number, state->step, label->expert, SOURCE_LABEL});
            driven &= label->expert != state->expert;
        }
        if (driven)
            add_row(dataset, state->values, state->values + states->width - labels->width,
                    (struct origin){number, state->step, state->expert, rollout->source});
    }
}

static void add_rows(struct dataset *dataset, const struct mirror *mirror)
{
    size_t count;
    const struct mirrored_rollout *rollouts = mirror_rollouts(mirror, &count);
    dataset->rows = 0;
    for (size_t i = 0; i < count; i++)
        if (!rollouts[i].excluded)
            add_rollout_rows(dataset, &rollouts[i], (uint32_t)i);
}

dirk_status mirror_dataset(const struct mirror *mirror, struct dataset *dataset, dirk_error *error)
{
    *dataset = (struct dataset){0};
    add_rows(dataset, mirror);
    TRY(dataset_create(dataset, &mirror->spec, dataset->rows, error));
    add_rows(dataset, mirror);
    return DIRK_OK;
}
