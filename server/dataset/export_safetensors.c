/* One tensor a pass: first those below, which all have 8-byte values, then each vector field. */
#include <math.h>
#include <string.h>

#include "schema/safetensors.h"
#include "server/dataset/export.h"
#include "server/store/log.h"

enum pass { PASS_ROLLOUT, PASS_STEP, PASS_EXPERT, PASS_SOURCE, PASS_ACTION, FIRST_FIELD_PASS };

static bool has_tensor(const struct exporter *exporter, size_t field)
{
    return exporter->task.spec.fields[field].type == FIELD_VECTOR && exporter->dtypes[field] >= 0;
}

static size_t count_passes(const struct exporter *exporter)
{
    size_t passes = FIRST_FIELD_PASS;
    for (size_t i = 0; i < exporter->task.spec.field_count; i++)
        passes += has_tensor(exporter, i);
    return passes;
}

static size_t field_of_pass(const struct exporter *exporter)
{
    size_t field = 0;
    for (size_t pass = FIRST_FIELD_PASS; !has_tensor(exporter, field) || pass < exporter->pass; field++)
        pass += has_tensor(exporter, field);
    return field;
}

/* The lists that the tensors `rollout`, `expert` and `source` are indexes into, and where the rows came from. */
static json_t *describe(struct exporter *exporter, struct txn *txn)
{
    const struct task *task = &exporter->task;
    json_t *rollouts = json_array(), *experts = json_array(), *sources = json_array(), *expert;
    int failed = 0;
    for (struct rollout_row row = {0}; rollouts_next_in_dataset(txn, task, row.version, exporter->version, &row);)
        failed |= json_array_append_new(rollouts, json_string(row.name));
    json_auto_t *named = log_list_experts(txn, task, exporter->version);
    exporter->expert_indexes = json_object();
    size_t index;
    json_array_foreach (named, index, expert) {
        json_t *name = json_object_get(expert, "name");
        failed |= json_array_append(experts, name);
        failed |=
            json_object_set_new(exporter->expert_indexes, json_string_value(name), json_integer((json_int_t)index));
    }
    for (const char *const *source = source_names; *source; source++)
        failed |= json_array_append_new(sources, json_string(*source));
    json_auto_t *metadata =
        json_pack("{sssssIsososo}", "task", task->name, "epoch", task->epoch, "dataset", (json_int_t)exporter->version,
                  "rollouts", rollouts, "experts", experts, "sources", sources);
    return failed ? NULL : json_incref(metadata);
}

static dirk_status list_tensors(const struct exporter *exporter, struct tensors *tensors, dirk_error *error)
{
    static const char *const indexes[] = {"rollout", "step", "expert", "source"};
    const struct spec *spec = &exporter->task.spec;
    size_t rows = (size_t)exporter->rows;
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        TRY(tensors_add(tensors, indexes[i], DTYPE_I64, rows, 0, NULL, error));
    TRY(spec->action.discrete
            ? tensors_add(tensors, "action", DTYPE_I64, rows, 0, NULL, error)
            : tensors_add(tensors, "action", DTYPE_F64, rows, (size_t)spec->action.size, NULL, error));
    for (size_t i = 0; i < spec->field_count; i++) {
        struct column column = column_at(spec, i);
        if (has_tensor(exporter, i))
            TRY(tensors_add(tensors, column.name, exporter->dtypes[i], rows, column.width, NULL, error));
    }
    return DIRK_OK;
}

static dirk_status write_head(struct exporter *exporter, struct txn *txn, dirk_error *error)
{
    struct tensors tensors = {.metadata = describe(exporter, txn)};
    dirk_status status = tensors.metadata ? list_tensors(exporter, &tensors, error) : FAIL_NO_MEMORY(error);
    if (status == DIRK_OK)
        status = safetensors_encode_header(&tensors, exporter->out, error);
    tensors_free(&tensors);
    return status;
}

static void write_field(struct exporter *exporter, const struct row *row, size_t field)
{
    double values[SPEC_MAX_VECTOR_SIZE];
    bool present = window_values(row->window, field, row->step, values);
    size_t count = (size_t)exporter->task.spec.fields[field].size;
    uint8_t *room = buffer_extend(exporter->out, count * dtype_size(exporter->dtypes[field]));
    for (size_t i = 0; room && i < count; i++) {
        double value = present ? values[i] : NAN;
        if (exporter->dtypes[field] == DTYPE_F64)
            memcpy(room + i * sizeof value, &value, sizeof value);
        else
            memcpy(room + i * sizeof(float), &(float){(float)value}, sizeof(float));
    }
}

static int64_t integer_of_pass(const struct exporter *exporter, const struct row *row)
{
    switch (exporter->pass) {
    case PASS_ROLLOUT:
        return row->rollout_index;
    case PASS_STEP:
        return row->step;
    case PASS_EXPERT:
        return json_integer_value(json_object_get(exporter->expert_indexes, row->expert));
    case PASS_SOURCE:
        return row->source;
    default:
        return (int64_t)*row->action;
    }
}

static void write_row(struct exporter *exporter, const struct row *row)
{
    const struct spec_action *action = &exporter->task.spec.action;
    if (exporter->pass >= FIRST_FIELD_PASS)
        write_field(exporter, row, field_of_pass(exporter));
    else if (exporter->pass == PASS_ACTION && !action->discrete)
        buffer_append(exporter->out, row->action, (size_t)action->size * sizeof *row->action);
    else
        buffer_append(exporter->out, &(int64_t){integer_of_pass(exporter, row)}, sizeof(int64_t));
}

const struct export_format export_safetensors = {SAFETENSORS_MEDIA_TYPE, count_passes, write_head, write_row};
