#include "server/http/listing.h"

dirk_status listing_parse(struct request *request, struct listing *listing)
{
    *listing = (struct listing){.before = -1, .limit = 100};
    const struct field fields[] = {
        {"task", .text = &listing->task},
        {"before", .integer = &listing->before, .max = FIELD_MAX_INTEGER},
        {"limit", .integer = &listing->limit, .min = 1, .max = MAX_PAGE_ITEMS},
        {0},
    };
    TRY(request_query(request, fields));
    return listing->task ? tokens_check_task(request->txn, &request->caller, listing->task, &request->error) : DIRK_OK;
}
