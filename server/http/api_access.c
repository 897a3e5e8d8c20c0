/* Tokens, invitations and browser sessions. */
#include <math.h>

#include "schema/clock.h"
#include "server/http/auth.h"
#include "server/http/handlers.h"

dirk_status get_session(struct request *request)
{
    return reply_json(request, MHD_HTTP_OK,
                      json_pack("{ssss}", "name", request->caller.name, "role", role_names[request->caller.role]));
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
        tokens_create(request->txn, caller->name, caller->role, TOKEN_SESSION, clock_unix_s() + SESSION_S, session);
    }
    TRY(get_session(request));
    auth_set_cookie(request, caller->kind == TOKEN_INVITATION ? session : bearer);
    return DIRK_OK;
}

dirk_status delete_session(struct request *request)
{
    if (request->caller.kind == TOKEN_SESSION)
        tokens_revoke(request->txn, request->caller.id);
    TRY(reply_done(request));
    auth_set_cookie(request, "");
    return DIRK_OK;
}

static dirk_status create(struct request *request, enum token_kind kind, double expires, json_int_t *id,
                          char secret[TOKEN_SECRET_BYTES])
{
    const char *name = NULL;
    int role = 0;
    const struct field fields[] = {
        {"name", .text = &name, .min = 1, .max = NAME_MAX_BYTES, .required = true},
        {"role", .choice = &role, .choices = role_names, .required = true},
        {0},
    };
    TRY(request_json(request, fields));
    if (kind == TOKEN_INVITATION && role != ROLE_OPERATOR && role != ROLE_EXPERT)
        return FAIL(&request->error, DIRK_INVALID,
                    "role: an invitation is for an expert or an operator; a %s needs a token", role_names[role]);
    *id = tokens_create(request->txn, name, role, kind, expires, secret);
    return DIRK_OK;
}

dirk_status post_token(struct request *request)
{
    json_int_t id;
    char secret[TOKEN_SECRET_BYTES];
    TRY(create(request, TOKEN_PLAIN, NAN, &id, secret));
    return reply_json(request, MHD_HTTP_CREATED, json_pack("{sIss}", "id", id, "token", secret));
}

dirk_status post_invitation(struct request *request)
{
    json_int_t id;
    char secret[TOKEN_SECRET_BYTES];
    double expires = clock_unix_s() + INVITATION_S;
    TRY(create(request, TOKEN_INVITATION, expires, &id, secret));
    return reply_json(request, MHD_HTTP_CREATED,
                      json_pack("{sIss+sf}", "id", id, "path", INVITATION_PATH, secret, "expires", expires));
}

dirk_status get_tokens(struct request *request)
{
    return reply_json(request, MHD_HTTP_OK, json_pack("{so}", "tokens", tokens_list(request->txn)));
}

dirk_status delete_token(struct request *request)
{
    int64_t id;
    struct token token;
    TRY(request_integer_parameter(request, "id", &id));
    if (!tokens_get(request->txn, id, &token))
        return FAIL(&request->error, DIRK_NOT_FOUND, "id: no working token has the id %ld", (long)id);
    if (token.kind == TOKEN_SERVER)
        return FAIL(&request->error, DIRK_CONFLICT,
                    "id: this is the server's own token; to replace it, delete operator.token and restart dirkd");
    tokens_revoke(request->txn, id);
    return reply_done(request);
}
