/* Labels in, and the dataset and its log out. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "schema/values.h"
#include "server/dataset/export.h"
#include "server/dataset/label.h"
#include "server/http/audit.h"
#include "server/http/handlers.h"
#include "server/loop/round.h"
#include "server/loop/selection.h"
#include "server/store/log.h"

enum { MAX_LABELS_A_REQUEST = 100000, MAX_REASON_BYTES = 500, LOG_PAGE_ENTRIES = 5000 };

static dirk_status apply_entry(struct request *request, json_t *entry, size_t index, struct rollout_row *row,
                               json_int_t *changed)
{
    char path[32];
    snprintf(path, sizeof path, "labels[%zu]", index);
    struct answer answer = {.expert = request->caller.name, .seconds = NAN, .saw_policy = -1};
    const char *rollout = "";
    json_t *action = NULL;
    const struct field fields[] = {
        {"rollout", .text = &rollout, .required = true},
        {"step", .integer = &answer.step, .required = true},
        {"action", .any = &action},
        {"expert", .text = &answer.expert, .min = 1, .max = NAME_MAX_BYTES},
        {"skip", .text = &answer.skip, .min = 1, .max = MAX_REASON_BYTES},
        {"undo", .boolean = &answer.undo},
        {"seconds", .number = &answer.seconds, .max = 86400},
        {"saw_policy", .tristate = &answer.saw_policy},
        {0},
    };
    TRY(fields_parse(entry, path, fields, &request->error));
    if (request->caller.role != ROLE_OPERATOR && strcmp(answer.expert, request->caller.name) != 0)
        return FAIL(&request->error, DIRK_FORBIDDEN, "%s.expert: only an operator may label in another's name", path);
    if (action ? answer.skip != NULL : !answer.skip && !answer.undo)
        return FAIL(&request->error, DIRK_INVALID, "%s: needs exactly one of action and skip, or undo", path);
    double values[SPEC_MAX_ACTION_SIZE];
    if (action && action_from_json(&request->task.spec.action, action, values, &request->error) != DIRK_OK)
        return error_prefix(&request->error, "%s.action", path);
    answer.action = action ? values : NULL;
    TRY(selection_find_state(request->txn, &request->task, path, rollout, answer.step, row, &request->error));
    *changed += label_apply(request->txn, &request->task, row, &answer);
    return DIRK_OK;
}

static bool names_others(const struct request *request, json_t *labels)
{
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const char *expert = fields_text(json_array_get(labels, i), "expert");
        if (expert && strcmp(expert, request->caller.name) != 0)
            return true;
    }
    return false;
}

dirk_status post_labels(struct request *request)
{
    json_t *labels = NULL;
    const struct field fields[] = {{"labels", .array = &labels, .required = true}, {0}};
    TRY(request_json(request, fields));
    if (json_array_size(labels) > MAX_LABELS_A_REQUEST)
        return FAIL(&request->error, DIRK_TOO_LARGE, "labels: has %zu entries, and the limit is %d a request",
                    json_array_size(labels), MAX_LABELS_A_REQUEST);
    struct rollout_row row = {0};
    json_int_t changed = 0;
    for (size_t i = 0; i < json_array_size(labels); i++)
        TRY(apply_entry(request, json_array_get(labels, i), i, &row, &changed));
    if (changed)
        round_continue(request->txn, &request->task);
    if (changed && request->route->action && names_others(request, labels))
        audit_request(request, request->txn, NULL);
    return reply_json(request, MHD_HTTP_OK,
                      json_pack("{sIsI}", "changed", changed, "dataset", (json_int_t)request->task.dataset));
}

struct download {
    struct stream stream;
    struct exporter exporter;
};

static dirk_status produce(struct stream *stream, dirk_error *error)
{
    return export_continue(&((struct download *)stream)->exporter, &stream->pending, error);
}

static void release(struct stream *stream)
{
    export_free(&((struct download *)stream)->exporter);
    free(stream);
}

dirk_status get_dataset(struct request *request)
{
    int format = 0;
    int64_t version = request->task.dataset;
    bool observations = true;
    const struct field fields[] = {
        {"format", .choice = &format, .choices = export_format_names},
        {"observations", .boolean = &observations},
        {"version", .integer = &version, .max = FIELD_MAX_INTEGER},
        {0},
    };
    TRY(request_query(request, fields));
    bool redacted = rollouts_redacted(request->txn, &request->task, version);
    struct download *download = calloc(1, sizeof *download);
    if (!download)
        return FAIL_NO_MEMORY(&request->error);
    download->stream = (struct stream){produce, release};
    TRY(reply_stream(request, NULL, MHD_SIZE_UNKNOWN, &download->stream));
    struct exporter *exporter = &download->exporter;
    TRY(export_open(exporter, request->server->store, request->txn, request->task.name, format, version, observations,
                    &download->stream.pending, &request->error));
    download->stream.working_bytes = export_working_bytes(exporter);
    reply_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, "%s", exporter->format->media_type);
    reply_header(request, MHD_HTTP_HEADER_CONTENT_DISPOSITION, "attachment; filename=\"%s-dataset-%ld.%s\"",
                 request->task.name, (long)version, export_format_names[format]);
    reply_header(request, "Dirk-Dataset", "%ld", (long)version);
    if (redacted)
        reply_header(request, "Dirk-Redacted", "true");
    reply_header(request, "Dirk-Rows", "%ld", (long)exporter->rows);
    return DIRK_OK;
}

dirk_status get_log(struct request *request)
{
    int64_t after = 0, until = request->task.dataset;
    const struct field fields[] = {
        {"after", .integer = &after, .max = FIELD_MAX_INTEGER},
        {"until", .integer = &until, .max = FIELD_MAX_INTEGER},
        {0},
    };
    TRY(request_query(request, fields));
    return reply_json(request, MHD_HTTP_OK,
                      json_pack("{ssso}", "epoch", request->task.epoch, "entries",
                                log_list(request->txn, &request->task, after, until, LOG_PAGE_ENTRIES)));
}
