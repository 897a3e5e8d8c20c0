/* The live robots: each one's newest frame, its controls, and the commands that wait for it. All in memory, under one
 * lock that nobody holds while waiting or copying a frame. The relay decides nothing about motion: the robot does. */
#pragma once

#include "schema/buffer.h"
#include "schema/live.h"
#include "server/store/tokens.h"
#include "server/store/watch.h"

enum {
    RELAY_MAX_BYTES = 16 << 20, /* of frames and robots, which outlive requests and so stand outside their budget */
    RELAY_MAX_ROBOTS = 256,
    RELAY_MAX_UNITS = 64, /* of one name */
    RELAY_ID_SIZE = 17,
};

/* One run of a robot's program. `name` is its token's, so it can speak for no other robot. */
struct relay_caller {
    const char *task, *name, *unit, *run;
};

/* A robot's stream of commands. A newer one of the same robot ends it. */
struct relay_link {
    char task[IDENTIFIER_MAX_BYTES + 1], id[RELAY_ID_SIZE];
    int64_t number;
};

dirk_status relay_connect(struct watches *watches, const struct relay_caller *caller, const struct spec_action *space,
                          struct relay_link *link, dirk_error *error);
void relay_disconnect(struct watches *watches, const struct relay_link *link);
/* Moves waiting commands to `out`, and returns how many bytes; or -1 once the link has ended. */
ptrdiff_t relay_take_commands(const struct relay_link *link, char *out, size_t room);

/* Takes a status line and an observation, or nothing as a sign of life. */
dirk_status relay_put_frame(struct watches *watches, const struct relay_caller *caller, const void *body, size_t size,
                            dirk_error *error);

/* `*relayed` is false for a command that a later one has overtaken. */
dirk_status relay_command(struct watches *watches, const char *task, const char *id, const struct token *sender,
                          json_t *json, bool *relayed, dirk_error *error);

struct relay_query {
    const char *task, *id; /* `id` is NULL for all */
    int64_t after;
    bool frames, may_drive;
};

/* Whether a robot has changed since `after`. `*bytes` is about what the view takes, and 0 if it has no robot. */
bool relay_has_news(const struct relay_query *query, size_t *bytes);
void relay_view(const struct relay_query *query, struct buffer *out);
