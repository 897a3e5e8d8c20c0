/* Writing a request into the audit log, in the transaction that carries it out. */
#pragma once

#include "server/http/request.h"

/* The dispatcher calls this once a handler has succeeded. It writes the entry of a route that has an `action`, WRITES
 * and no AUDITS_ITSELF. */
void audit_after_handler(struct request *request);

/* Writes the route's entry if the caller is an operator: its parameters, query and JSON body, and then `outcome`, which
 * may be NULL. For handlers with a transaction of their own, or with more to tell. */
void audit_request(struct request *request, struct txn *txn, json_t *outcome);
