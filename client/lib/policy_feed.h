/* The policy that a robot runs, and the one that waits for its next episode. Start from {0}. */
#pragma once

#include "client/lib/api.h"
#include "dirk_policy.h"

struct served_policy {
    int64_t version; /* 0 for none */
    char *format, *epoch, *etag;
    struct buffer file;
    dirk_policy *native; /* NULL for another format */
};

struct policy_feed {
    struct served_policy current, next;
};

/* One attempt to fetch, as `next`, a policy that the feed lacks. DIRK_NOT_FOUND if the server has none. */
dirk_status policy_feed_fetch(struct policy_feed *feed, dirk_client *client, const char *task, double wait_s,
                              double patience_s, dirk_error *error);
/* Puts `next` in force, if there is one, and starts an episode. */
void policy_feed_begin(struct policy_feed *feed);
void policy_feed_free(struct policy_feed *feed);
