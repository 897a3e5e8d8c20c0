#include "client/lib/outbox.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "schema/atomic_file.h"
#include "schema/fields.h"
#include "schema/safetensors.h"

struct parcel {
    struct parcel *next;
    char id[IDENTIFIER_MAX_BYTES + 1];
    struct buffer bytes;
    bool refused;
};

dirk_status outbox_add(struct outbox *outbox, const char *id, struct buffer *rollout, dirk_error *error)
{
    struct parcel **end = &outbox->first;
    while (*end)
        end = &(*end)->next;
    if (!(*end = calloc(1, sizeof **end)))
        return FAIL_NO_MEMORY(error);
    snprintf((*end)->id, sizeof(*end)->id, "%s", id);
    (*end)->bytes = *rollout;
    *rollout = (struct buffer){0};
    outbox->count++;
    return DIRK_OK;
}

static void drop(struct outbox *outbox, struct parcel **link)
{
    struct parcel *parcel = *link;
    *link = parcel->next;
    buffer_free(&parcel->bytes);
    free(parcel);
    outbox->count--;
}

static dirk_status upload(struct parcel *parcel, dirk_client *client, const char *task, dirk_error *error)
{
    char path[2 * IDENTIFIER_MAX_BYTES + 32];
    snprintf(path, sizeof path, "/tasks/%s/rollouts/%s", task, parcel->id);
    const dirk_request request = {"PUT", path, parcel->bytes.data, parcel->bytes.size, SAFETENSORS_MEDIA_TYPE};
    dirk_reply reply = {0};
    dirk_status status = dirk_client_request(client, &request, &reply, error);
    parcel->refused = reply.code && (status == DIRK_INVALID || status == DIRK_CONFLICT || status == DIRK_TOO_LARGE);
    return status == DIRK_OK ? DIRK_OK : error_prefix(error, "rollout %s is kept, unsent", parcel->id);
}

dirk_status outbox_send(struct outbox *outbox, dirk_client *client, const char *task, bool refused_too,
                        dirk_error *error)
{
    dirk_status last_failure = DIRK_OK;
    for (struct parcel **link = &outbox->first; *link;) {
        if (refused_too || !(*link)->refused) {
            dirk_status status = upload(*link, client, task, error);
            if (status == DIRK_OK) {
                drop(outbox, link);
                continue;
            }
            if (!(*link)->refused)
                return status;
            last_failure = status;
        }
        link = &(*link)->next;
    }
    return last_failure;
}

static dirk_status save(const struct parcel *parcel, const char *folder, dirk_error *error)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s.safetensors", folder, parcel->id) >= PATH_MAX)
        return FAIL(error, DIRK_INVALID, "the folder's path is too long");
    if (access(path, F_OK) == 0)
        return FAIL(error, DIRK_CONFLICT, "%s exists already", path);
    struct atomic_file file;
    TRY(atomic_file_open(&file, path, error));
    fwrite(parcel->bytes.data, 1, parcel->bytes.size, file.stream);
    return atomic_file_close(&file, DIRK_OK, error);
}

dirk_status outbox_save(struct outbox *outbox, const char *folder, dirk_error *error)
{
    for (; outbox->first; drop(outbox, &outbox->first))
        TRY(save(outbox->first, folder, error));
    return DIRK_OK;
}

void outbox_free(struct outbox *outbox)
{
    while (outbox->first)
        drop(outbox, &outbox->first);
}
