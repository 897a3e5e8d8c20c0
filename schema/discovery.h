/* How a client on the server's own machine finds it with no set-up.
 *
 * A running server holds a lock on DIR/server.url, which holds its address, and keeps a link to DIR in the user's
 * ~/.local/state/dirk/servers. The lock also keeps a second server out of the folder, and dies with the process. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "schema/error.h"

#define DISCOVERY_TOKEN_FILE "operator.token"
#define DISCOVERY_PIN_MARK "#pin=" /* stands between a URL and the hash of its server's public key */

struct local_server {
    char data_dir[PATH_MAX];
    char url[256];
    char token[128];
};

/* $VARIABLE/NAME, or ~/FALLBACK/NAME. False if neither is set. */
bool discovery_user_folder(const char *variable, const char *fallback, const char *name, char path[PATH_MAX]);

/* $XDG_DATA_HOME/dirk, or ~/.local/share/dirk. */
dirk_status discovery_default_data_dir(char path[PATH_MAX], dirk_error *error);

/* Creates the data folder if need be, and takes it for this process. DIRK_CONFLICT if another server has it. */
dirk_status discovery_lock(const char *data_dir, int *lock, dirk_error *error);
dirk_status discovery_announce(int lock, const char *data_dir, const char *url, dirk_error *error);
void discovery_withdraw(int lock);

/* Whether `url`, which has no pin, is the server's. */
bool discovery_is_at(const struct local_server *server, const char *url);

/* Finds the running server that has `data_dir`, or else `url`, or else is the only one, or else has the default
 * folder. DIRK_NOT_FOUND if there is none, DIRK_CONFLICT if several could be meant. */
dirk_status discovery_find(const char *data_dir, const char *url, struct local_server *server, dirk_error *error);
