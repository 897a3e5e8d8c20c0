#include "schema/values.h"
#include "server/dataset/export.h"

static void write_row(struct exporter *exporter, const struct row *row)
{
    json_auto_t *line = json_pack("{sssIsososs ss}", "rollout", row->window->rollout->name, "step",
                                  (json_int_t)row->step, "observation", window_observation(row->window, row->step),
                                  "action", action_to_json(&exporter->task.spec.action, row->action), "expert",
                                  row->expert, "source", source_names[row->source]);
    buffer_append_json_line(exporter->out, line);
}

const struct export_format export_jsonl = {"application/jsonl", .write_row = write_row};
