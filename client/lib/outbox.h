/* Finished rollouts, oldest first, each kept under one id until the server has acknowledged it. Start from {0}. */
#pragma once

#include "dirk_client.h"
#include "schema/buffer.h"

struct outbox {
    struct parcel *first;
    size_t count;
};

/* Takes the rollout's bytes, if it succeeds. */
dirk_status outbox_add(struct outbox *outbox, const char *id, struct buffer *rollout, dirk_error *error);

/* Goes on past a rollout whose content is refused, and stops at any other failure. */
dirk_status outbox_send(struct outbox *outbox, dirk_client *client, const char *task, bool refused_too,
                        dirk_error *error);

dirk_status outbox_save(struct outbox *outbox, const char *folder, dirk_error *error);
void outbox_free(struct outbox *outbox);
