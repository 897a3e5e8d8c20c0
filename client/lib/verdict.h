/* Telling dirkd's own word from that of a proxy whose server is away, or of a network's sign-in page. */
#pragma once

#include "client/lib/api.h"

/* api_request, for which a failure that is not dirkd's verdict is DIRK_UNAVAILABLE. A proxy's 413 stands, since it
 * would come again. `*verdict` may be NULL, and says whether dirkd gave the failure. */
dirk_status verdict_request(dirk_client *client, const dirk_request *request, struct api_pace pace, dirk_reply *reply,
                            bool *verdict, dirk_error *error);

/* For a successful reply that lacks what dirkd's would have. */
#define FAIL_STRANGER(error, client)                                                                                   \
    FAIL(error, DIRK_UNAVAILABLE, "%s does not answer as dirkd does", dirk_client_url(client))
