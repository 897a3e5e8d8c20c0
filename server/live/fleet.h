/* The relay's state, for the files of live/. Every function here needs the lock. */
#pragma once

#include "server/live/relay.h"

#define CONTROLS_LAPSE_S 2.0
#define ASKING_PAUSE_S 5.0

/* It never changes, so a viewer who holds it copies it without the lock. */
struct frame {
    unsigned holders;
    int64_t number, version;
    int mode, cause, episode;
    bool asks;
    double arrived_s;
    size_t status_bytes, bytes;
    char data[]; /* the status as JSON, then `bytes` of observation */
};

/* The page that has the controls, or had them last. */
struct seat {
    int64_t token, turn, number;
    char page[NAME_MAX_BYTES + 1], expert[NAME_MAX_BYTES + 1];
    double until_s;
};

struct robot {
    char task[IDENTIFIER_MAX_BYTES + 1], id[RELAY_ID_SIZE];
    char name[NAME_MAX_BYTES + 1], unit[NAME_MAX_BYTES + 1], run[NAME_MAX_BYTES + 1];
    int64_t action_size, choices;
    int64_t link; /* 0 without one */
    int64_t version;
    double heard_s, first_asked_s, last_asked_s;
    struct frame *frame; /* or NULL */
    struct seat seat;
    char stopper[NAME_MAX_BYTES + 1]; /* who has said stop, until a frame shows that the robot has; or "" */
    size_t waiting_bytes;
    char waiting[LIVE_MAX_LINE_BYTES];
};

struct fleet {
    pthread_mutex_t lock;
    struct robot *robots[RELAY_MAX_ROBOTS];
    size_t count, bytes;
    int64_t version; /* starts from the time, so that it rises across restarts too */
};

/* Takes the lock, and forgets the robots that are long gone. */
struct fleet *fleet_lock(void);
void fleet_unlock(struct fleet *fleet);

struct robot *fleet_find(struct fleet *fleet, const char *task, const char *id);
dirk_status fleet_add(struct fleet *fleet, const struct relay_caller *caller, const char *id, struct robot **out,
                      dirk_error *error);
bool robot_is_connected(const struct robot *robot);
/* For a new link, since the last may have lost it. */
void robot_repeat_stop(struct robot *robot);

/* Replaces the robot's frame, with NULL too. On success the fleet owns it. */
dirk_status fleet_set_frame(struct fleet *fleet, struct robot *robot, struct frame *frame, dirk_error *error);
void fleet_drop_frame(struct fleet *fleet, struct frame *frame);
