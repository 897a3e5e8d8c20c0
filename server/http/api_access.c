/* Tokens, invitations and browser sessions. */

#include "schema/clock.h"
#include "server/http/audit.h"
#include "server/http/auth.h"
#include "server/http/handlers.h"
#include "server/upkeep/retractions.h"

enum { MAX_TOKEN_TASKS = 100 };
#define LATEST_EXPIRY 1e11 /* so that milliseconds do not pass for seconds */

dirk_status get_session(struct request *request)
{
    return reply_json(request, MHD_HTTP_OK,
                      json_pack("{ssssso*so*ss*}", "name", request->caller.name, "role",
                                role_names[request->caller.role], "tasks", tokens_tasks(request->txn, &request->caller),
                                "live", request->caller.live ? json_true() : NULL, "pin", request->server->pin));
}

dirk_status post_session(struct request *request)
{
    struct token *caller = &request->caller;
    const char *bearer = auth_bearer(request);
    if (!bearer)
        return FAIL(&request->error, DIRK_UNAUTHENTICATED, "Authorization: send an unused invitation, or a token");
    char session[TOKEN_SECRET_BYTES];
    if (caller->kind == TOKEN_INVITATION) {
        tokens_revoke(request->txn, caller->id);
        json_auto_t *tasks = tokens_tasks(request->txn, caller);
        tokens_create(
            request->txn,
            &(struct grant){caller->name, caller->role, TOKEN_SESSION, tasks, caller->ends, SESSION_S, caller->live},
            session);
    }
    TRY(get_session(request));
    auth_set_cookie(request, caller->kind == TOKEN_INVITATION ? session : bearer);
    return DIRK_OK;
}

static dirk_status revoke_for_good(struct request *request, int64_t id)
{
    tokens_revoke(request->txn, id);
    return retractions_note(request->txn, request->server->data_dir, RETRACTION_TOKEN, id, &request->error);
}

dirk_status delete_session(struct request *request)
{
    if (request->caller.kind == TOKEN_SESSION)
        TRY(revoke_for_good(request, request->caller.id));
    TRY(reply_done(request));
    auth_set_cookie(request, "");
    return DIRK_OK;
}

/* Nobody hands out more than they have. */
static dirk_status check_grant(struct request *request, const struct grant *grant)
{
    dirk_error *error = &request->error;
    if (grant->kind == TOKEN_INVITATION && grant->role != ROLE_OPERATOR && grant->role != ROLE_EXPERT)
        return FAIL(error, DIRK_INVALID, "role: an invitation is for an expert or an operator; a %s needs a token",
                    role_names[grant->role]);
    if (grant->ends <= clock_unix_s())
        return FAIL(error, DIRK_INVALID, "expires: must be in the future");
    if (grant->ends > request->caller.ends)
        return FAIL(error, DIRK_FORBIDDEN, "expires: must not be after your own access ends, at %.0f",
                    request->caller.ends);
    if (grant->live && grant->role != ROLE_OPERATOR && grant->role != ROLE_EXPERT)
        return FAIL(error, DIRK_INVALID, "live: is for an expert or an operator; a robot goes live without it");
    if (grant->live && !request->caller.live)
        return FAIL(error, DIRK_FORBIDDEN, "live: your own token does not grant live control");
    size_t index;
    json_t *task;
    json_array_foreach (grant->tasks, index, task) {
        if (!json_is_string(task))
            return FAIL(error, DIRK_INVALID, "tasks[%zu]: must be a task's name", index);
        TRY(fields_check_identifier(json_string_value(task), "tasks", error));
        TRY(tokens_check_task(request->txn, &request->caller, json_string_value(task), error));
    }
    return DIRK_OK;
}

/* Replies with the secret under `key`, after `prefix`. */
static dirk_status create(struct request *request, struct grant grant, const char *key, const char *prefix)
{
    json_auto_t *own_tasks = tokens_tasks(request->txn, &request->caller);
    grant.tasks = own_tasks;
    grant.ends = request->caller.ends;
    const struct field fields[] = {
        {"name", .text = &grant.name, .min = 1, .max = NAME_MAX_BYTES, .required = true},
        {"role", .choice = &grant.role, .choices = role_names, .required = true},
        {"tasks", .array = &grant.tasks, .min = 1, .max = MAX_TOKEN_TASKS},
        {"expires", .number = &grant.ends, .max = LATEST_EXPIRY},
        {"live", .boolean = &grant.live},
        {0},
    };
    TRY(request_json(request, fields));
    TRY(check_grant(request, &grant));
    char secret[TOKEN_SECRET_BYTES];
    struct token made = {0};
    tokens_get(request->txn, tokens_create(request->txn, &grant, secret), &made);
    json_auto_t *outcome = json_pack("{sIsO*}", "id", (json_int_t)made.id, "tasks", grant.tasks);
    audit_request(request, request->txn, outcome);
    return reply_json(
        request, MHD_HTTP_CREATED,
        json_pack("{sIss+so?}", "id", (json_int_t)made.id, key, prefix, secret, "expires", json_real(made.expires)));
}

dirk_status post_token(struct request *request)
{
    return create(request, (struct grant){.kind = TOKEN_PLAIN}, "token", "");
}

dirk_status post_invitation(struct request *request)
{
    return create(request, (struct grant){.kind = TOKEN_INVITATION, .lifetime_s = INVITATION_S}, "path",
                  INVITATION_PATH);
}

dirk_status get_tokens(struct request *request)
{
    return reply_json(request, MHD_HTTP_OK, json_pack("{so}", "tokens", tokens_list(request->txn, request->caller.id)));
}

dirk_status delete_token(struct request *request)
{
    int64_t id;
    struct token token;
    TRY(request_integer_parameter(request, "id", &id));
    if (!tokens_get(request->txn, id, &token) || !tokens_overseen(request->txn, request->caller.id, id))
        return FAIL(&request->error, DIRK_NOT_FOUND, "id: no working token has the id %ld", (long)id);
    if (token.kind == TOKEN_SERVER)
        return FAIL(&request->error, DIRK_CONFLICT,
                    "id: this is the server's own token; to replace it, delete operator.token and restart dirkd");
    TRY(revoke_for_good(request, id));
    json_auto_t *outcome =
        json_pack("{sIssss}", "id", (json_int_t)id, "name", token.name, "role", role_names[token.role]);
    audit_request(request, request->txn, outcome);
    return reply_done(request);
}
