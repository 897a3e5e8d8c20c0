/* Who a request is from, and whether its route lets them in. */
#pragma once

#include "server/http/request.h"

/* Sets request->caller, from the bearer token or the session cookie. */
dirk_status auth_admit(struct request *request);

/* DIRK_UNAUTHENTICATED once a token no longer works: for requests that outlive their admission. */
dirk_status auth_check_again(struct store *store, int64_t token, dirk_error *error);

/* A failure here is no reason to refuse a request: reads must go on when the disk is full. */
void auth_note_presence(struct store *store, struct token *caller);

/* The secret that the request came with, or NULL. */
const char *auth_bearer(const struct request *request);

/* An empty `secret` clears the cookie. */
void auth_set_cookie(struct request *request, const char *secret);
enum { SESSION_S = 180 * 86400 };
