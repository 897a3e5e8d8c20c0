/* The query of a list that spans tasks and comes in pages. */
#pragma once

#include "server/http/request.h"

struct listing {
    const char *task; /* one that the caller reaches, or NULL for all of those */
    int64_t before;   /* -1 to start from the newest */
    int64_t limit;
};

dirk_status listing_parse(struct request *request, struct listing *listing);
