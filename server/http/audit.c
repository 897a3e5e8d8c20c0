#include "server/http/audit.h"

#include "server/http/handlers.h"
#include "server/http/listing.h"
#include "server/store/audit.h"

enum { MAX_VALUE_BYTES = 2048 };

static int add_members(json_t *details, json_t *members)
{
    int failed = 0;
    const char *key;
    json_t *value;
    json_object_foreach (members, key, value) {
        size_t size = json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY);
        failed |= json_object_set_new(details, key,
                                      size <= MAX_VALUE_BYTES ? json_incref(value) : json_sprintf("(%zu bytes)", size));
    }
    return failed;
}

void audit_request(struct request *request, struct txn *txn, json_t *outcome)
{
    if (request->caller.role != ROLE_OPERATOR)
        return;
    json_auto_t *details = json_object();
    int failed = add_members(details, request->parameters) || add_members(details, request->query) ||
                 add_members(details, request->json) || add_members(details, outcome);
    json_object_del(details, "task");
    /* Without details the entry is refused, and with it the whole transaction. */
    audit_append(txn, request->caller.id, request_parameter(request, "task"), request->route->action,
                 failed ? NULL : details);
}

void audit_after_handler(struct request *request)
{
    const struct route *route = request->route;
    if (route->action && (route->flags & (WRITES | AUDITS_ITSELF)) == WRITES)
        audit_request(request, request->txn, NULL);
}

dirk_status get_audit(struct request *request)
{
    struct listing listing;
    TRY(listing_parse(request, &listing));
    return reply_page(request, "entries", "id", listing.limit,
                      audit_list(request->txn, request->caller.id, listing.task, listing.before, listing.limit + 1));
}
