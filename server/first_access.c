#include "server/first_access.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "schema/buffer.h"
#include "schema/discovery.h"

#define OPERATOR_NAME "operator"

enum { START_INVITATION_S = 86400 };

static bool file_works(struct txn *txn, const char *path)
{
    struct buffer content = {0};
    dirk_error absent;
    struct token token;
    char *secret = buffer_read_file(&content, path, &absent) == DIRK_OK ? (char *)content.data : NULL;
    if (secret)
        secret[strcspn(secret, "\r\n")] = 0;
    bool works = secret && tokens_find(txn, secret, &token) && token.kind == TOKEN_SERVER;
    buffer_free(&content);
    return works;
}

/* A crash at any point leaves a file that does not work, which the next start replaces. */
static dirk_status replace_file(struct txn *txn, const char *path, dirk_error *error)
{
    char secret[TOKEN_SECRET_BYTES];
    tokens_revoke_kind(txn, TOKEN_SERVER);
    tokens_create(txn, &(struct grant){OPERATOR_NAME, ROLE_OPERATOR, TOKEN_SERVER, .live = true}, secret);
    unlink(path);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool written = file >= 0 && dprintf(file, "%s\n", secret) > 0 && fsync(file) == 0;
    dirk_status status = written ? DIRK_OK : FAIL(error, DIRK_IO, "cannot write %s: %m", path);
    if (file >= 0)
        close(file);
    return status;
}

dirk_status first_access_keep_token_file(struct store *store, const char *data_dir, dirk_error *error)
{
    char path[PATH_MAX + sizeof DISCOVERY_TOKEN_FILE];
    snprintf(path, sizeof path, "%s/" DISCOVERY_TOKEN_FILE, data_dir);
    struct txn *txn;
    TRY(txn_begin(store, TXN_WRITE, &txn, error));
    return txn_end(txn, file_works(txn, path) ? DIRK_OK : replace_file(txn, path, error), error);
}

dirk_status first_access_invite(struct store *store, char code[TOKEN_SECRET_BYTES], dirk_error *error)
{
    struct txn *txn;
    TRY(txn_begin(store, TXN_WRITE, &txn, error));
    tokens_create(
        txn,
        &(struct grant){OPERATOR_NAME, ROLE_OPERATOR, TOKEN_INVITATION, .lifetime_s = START_INVITATION_S, .live = true},
        code);
    return txn_end(txn, DIRK_OK, error);
}
