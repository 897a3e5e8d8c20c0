/* From a request's head and body to its reply, as its route says. */
#pragma once

#include "server/http/request.h"

/* Finds the route, admits the caller and sets the body's limit, before any of the body is read. */
dirk_status dispatch_head(struct request *request, const char *method, const char *path);

/* Runs the handler, as often as a long poll takes. */
dirk_status dispatch_body(struct request *request);
