/* The experts as operators see them: their quality, known answers, disputes and withdrawals. */
#include <math.h>

#include "schema/values.h"
#include "server/dataset/label.h"
#include "server/dataset/withdrawal.h"
#include "server/http/handlers.h"
#include "server/loop/round.h"
#include "server/loop/selection.h"
#include "server/quality/experts.h"
#include "server/quality/opinions.h"

dirk_status get_experts(struct request *request)
{
    return reply_json(request, MHD_HTTP_OK, json_pack("{so}", "experts", experts_report(request->txn, &request->task)));
}

static dirk_status set_answer(struct request *request, json_t *answer, size_t index, struct rollout_row *row)
{
    char path[32];
    snprintf(path, sizeof path, "answers[%zu]", index);
    const char *rollout = "";
    int64_t step = 0;
    json_t *action = NULL;
    const struct field fields[] = {
        {"rollout", .text = &rollout, .required = true},
        {"step", .integer = &step, .required = true},
        {"action", .any = &action, .required = !json_object_get(answer, "action")}, /* null will do */
        {0},
    };
    TRY(fields_parse(answer, path, fields, &request->error));
    double values[SPEC_MAX_ACTION_SIZE];
    if (action && action_from_json(&request->task.spec.action, action, values, &request->error) != DIRK_OK)
        return error_prefix(&request->error, "%s.action", path);
    TRY(selection_find_state(request->txn, &request->task, path, rollout, step, row, &request->error));
    if (!row->purged)
        known_set(request->txn, &request->task, row->id, step, action ? values : NULL);
    return DIRK_OK;
}

dirk_status post_answers(struct request *request)
{
    json_t *answers = NULL;
    const struct field fields[] = {{"answers", .array = &answers, .max = MAX_STATES_A_REQUEST, .required = true}, {0}};
    TRY(request_json(request, fields));
    struct rollout_row row = {0};
    for (size_t i = 0; i < json_array_size(answers); i++)
        TRY(set_answer(request, json_array_get(answers, i), i, &row));
    tasks_save(request->txn, &request->task);
    return reply_done(request);
}

dirk_status get_answers(struct request *request)
{
    return reply_json(request, MHD_HTTP_OK, json_pack("{so}", "answers", known_list(request->txn, &request->task)));
}

dirk_status get_disputes(struct request *request)
{
    int64_t limit = 100;
    const struct field fields[] = {{"limit", .integer = &limit, .min = 1, .max = MAX_PAGE_ITEMS}, {0}};
    TRY(request_query(request, fields));
    return reply_json(request, MHD_HTTP_OK, opinions_list_disputes(request->txn, &request->task, limit));
}

dirk_status post_review(struct request *request)
{
    const char *rollout = "";
    int64_t step = 0;
    json_t *drop = NULL, *expert;
    const struct field fields[] = {
        {"rollout", .text = &rollout, .required = true},
        {"step", .integer = &step, .required = true},
        {"drop", .array = &drop, .max = MAX_PAGE_ITEMS},
        {0},
    };
    TRY(request_json(request, fields));
    struct rollout_row row = {0};
    TRY(selection_find_state(request->txn, &request->task, "", rollout, step, &row, &request->error));
    size_t index;
    json_array_foreach (drop, index, expert) {
        const struct answer undo = {json_string_value(expert), step, .undo = true};
        if (!undo.expert || !label_write(request->txn, &request->task, &row, &undo))
            return FAIL(&request->error, DIRK_CONFLICT, "drop[%zu]: must name an expert who has a label on this state",
                        index);
    }
    if (json_array_size(drop) > 0)
        request->task.withdrawn_at = request->task.dataset;
    reviews_set(request->txn, &request->task, row.id, step);
    round_continue(request->txn, &request->task);
    return reply_done(request);
}

dirk_status post_withdrawal(struct request *request)
{
    const char *expert = "";
    struct withdrawal withdrawal = {.since = -INFINITY, .until = INFINITY};
    bool retrain = true;
    const struct field fields[] = {
        {"expert", .text = &expert, .min = 1, .max = NAME_MAX_BYTES, .required = true},
        {"from", .number = &withdrawal.since},
        {"to", .number = &withdrawal.until},
        {"retrain", .boolean = &retrain},
        {0},
    };
    TRY(request_json(request, fields));
    if (withdrawal.until <= withdrawal.since)
        return FAIL(&request->error, DIRK_INVALID, "to: must be later than from");
    snprintf(withdrawal.expert, sizeof withdrawal.expert, "%s", expert);
    TRY(withdrawal_make(request->txn, &request->task, &withdrawal, &request->error));
    (retrain ? round_train_now : round_continue)(request->txn, &request->task);
    json_auto_t *withdrawals = withdrawals_list(request->txn, &request->task);
    return reply_json(request, MHD_HTTP_CREATED, json_incref(json_array_get(withdrawals, 0)));
}

dirk_status get_withdrawals(struct request *request)
{
    return reply_json(request, MHD_HTTP_OK,
                      json_pack("{so}", "withdrawals", withdrawals_list(request->txn, &request->task)));
}

dirk_status delete_withdrawal(struct request *request)
{
    int64_t id;
    TRY(request_integer_parameter(request, "id", &id));
    TRY(withdrawal_restore(request->txn, &request->task, id, &request->error));
    round_continue(request->txn, &request->task);
    return reply_status(request, MHD_HTTP_OK);
}
