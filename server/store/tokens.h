/* Tokens, browser sessions and invitations. Only their hashes are stored. */
#pragma once

#include "schema/fields.h"
#include "server/store/store.h"

enum role { ROLE_OPERATOR, ROLE_EXPERT, ROLE_ROBOT, ROLE_WORKER };
enum token_kind { TOKEN_PLAIN, TOKEN_SESSION, TOKEN_INVITATION, TOKEN_SERVER, TOKEN_LAUNCHED };
extern const char *const role_names[]; /* ends with NULL */

#define INVITATION_PATH "/#invite=" /* a fragment, which browsers keep out of requests and proxies' logs */
enum { INVITATION_S = 7 * 86400 };
enum { TOKEN_SECRET_BYTES = 64 }; /* with room for its NUL */

struct token {
    int64_t id;
    char name[NAME_MAX_BYTES + 1];
    int role; /* enum role */
    int kind; /* enum token_kind */
    double last_seen;
};

/* Returns its id. `expires` is NAN for never. */
int64_t tokens_create(struct txn *txn, const char *name, enum role role, enum token_kind kind, double expires,
                      char secret[TOKEN_SECRET_BYTES]);

/* These find only what still works. */
bool tokens_find(struct txn *txn, const char *secret, struct token *token);
bool tokens_get(struct txn *txn, int64_t id, struct token *token);
/* DIRK_UNAUTHENTICATED once it no longer does. */
dirk_status tokens_check(struct txn *txn, int64_t id, dirk_error *error);
json_t *tokens_list(struct txn *txn);

void tokens_mark_seen(struct txn *txn, int64_t id);
void tokens_revoke(struct txn *txn, int64_t id);
void tokens_revoke_kind(struct txn *txn, enum token_kind kind);
