#include "client/lib/verdict.h"

#include "schema/fields.h"

dirk_status verdict_request(dirk_client *client, const dirk_request *request, struct api_pace pace, dirk_reply *reply,
                            bool *verdict, dirk_error *error)
{
    *reply = (dirk_reply){.body = ""};
    dirk_status status = api_request(client, request, pace, reply, error);
    json_auto_t *problem = status == DIRK_OK ? NULL : json_loadb(reply->body, reply->size, 0, NULL);
    bool own = fields_text(problem, "detail") != NULL;
    if (verdict)
        *verdict = own;
    if (status == DIRK_OK || own || reply->code < 300 || status == DIRK_TOO_LARGE)
        return status;
    return error->status = DIRK_UNAVAILABLE;
}
