/* How the person who runs dirkd gets in. */
#pragma once

#include "server/store/tokens.h"

/* Makes sure that DATA_DIR/operator.token holds a working token. A new one revokes the one before. */
dirk_status first_access_keep_token_file(struct store *store, const char *data_dir, dirk_error *error);

dirk_status first_access_invite(struct store *store, char code[TOKEN_SECRET_BYTES], dirk_error *error);
