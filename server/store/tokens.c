#include "server/store/tokens.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "schema/clock.h"
#include "server/store/db.h"

#define WORKING "revoked IS NULL AND (expires IS NULL OR expires > ?1)"
#define SELECT_TOKEN "SELECT id, name, role, kind, last_seen FROM tokens WHERE " WORKING

const char *const role_names[] = {"operator", "expert", "robot", "worker", NULL};
static const char *const kind_names[] = {"token", "session", "invitation", "server", "launched", NULL};

static void hash_secret(const char *secret, uint8_t hash[crypto_generichash_BYTES])
{
    crypto_generichash(hash, crypto_generichash_BYTES, (const uint8_t *)secret, strlen(secret), NULL, 0);
}

int64_t tokens_create(struct txn *txn, const char *name, enum role role, enum token_kind kind, double expires,
                      char secret[TOKEN_SECRET_BYTES])
{
    uint8_t random[24], hash[crypto_generichash_BYTES];
    char digits[2 * sizeof random + 1];
    randombytes_buf(random, sizeof random);
    snprintf(secret, TOKEN_SECRET_BYTES, "dirk_%s", sodium_bin2hex(digits, sizeof digits, random, sizeof random));
    hash_secret(secret, hash);
    txn_announce(txn, NULL, CHANGE_TOKENS);
    return QUERY_INT(txn,
                     "INSERT INTO tokens (hash, name, role, kind, created, expires) VALUES (?, ?, ?, ?, ?, ?) "
                     "RETURNING id",
                     BLOB(hash, sizeof hash), TEXT(name), TEXT(role_names[role]), TEXT(kind_names[kind]),
                     REAL(clock_unix_s()), REAL(expires));
}

static bool read_token(struct txn *txn, sqlite3_stmt *row, struct token *token)
{
    if (!db_next(txn, row))
        return false;
    token->id = sqlite3_column_int64(row, 0);
    COPY_TEXT(token->name, row, 1);
    token->role = fields_find_choice(role_names, db_text(row, 2));
    token->kind = fields_find_choice(kind_names, db_text(row, 3));
    token->last_seen = sqlite3_column_double(row, 4);
    return token->role >= 0 && token->kind >= 0;
}

bool tokens_find(struct txn *txn, const char *secret, struct token *token)
{
    uint8_t hash[crypto_generichash_BYTES];
    hash_secret(secret, hash);
    return read_token(txn, QUERY(txn, SELECT_TOKEN " AND hash = ?2", REAL(clock_unix_s()), BLOB(hash, sizeof hash)),
                      token);
}

bool tokens_get(struct txn *txn, int64_t id, struct token *token)
{
    return read_token(txn, QUERY(txn, SELECT_TOKEN " AND id = ?2", REAL(clock_unix_s()), INT(id)), token);
}

dirk_status tokens_check(struct txn *txn, int64_t id, dirk_error *error)
{
    struct token token;
    return tokens_get(txn, id, &token)
               ? DIRK_OK
               : FAIL(error, DIRK_UNAUTHENTICATED, "Authorization: the token has expired or was revoked");
}

json_t *tokens_list(struct txn *txn)
{
    return QUERY_OBJECTS(
        txn, "SELECT id, name, role, kind, created, expires, last_seen FROM tokens WHERE " WORKING " ORDER BY id",
        REAL(clock_unix_s()));
}

void tokens_mark_seen(struct txn *txn, int64_t id)
{
    EXECUTE(txn, "UPDATE tokens SET last_seen = ? WHERE id = ?", REAL(clock_unix_s()), INT(id));
}

void tokens_revoke(struct txn *txn, int64_t id)
{
    EXECUTE(txn, "UPDATE tokens SET revoked = ? WHERE id = ?", REAL(clock_unix_s()), INT(id));
    txn_announce(txn, NULL, CHANGE_REVOKED);
}

void tokens_revoke_kind(struct txn *txn, enum token_kind kind)
{
    EXECUTE(txn, "UPDATE tokens SET revoked = ? WHERE kind = ? AND revoked IS NULL", REAL(clock_unix_s()),
            TEXT(kind_names[kind]));
    txn_announce(txn, NULL, CHANGE_REVOKED);
}
