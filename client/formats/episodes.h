/* Gathers a log's steps into rollouts, and works out their spec.
 *
 * Finished rollouts wait in a temporary file, with their images' paths in place of the images, until the whole
 * recording has been read. So it is parsed once, memory holds one rollout's numbers, and a bad line stops the import
 * before anything is uploaded. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "client/formats/readers.h"
#include "client/formats/sheet.h"

enum { EPISODES_TIMED_STEPS = 4096 };
#define EPISODES_MAX_GAP_S 2.0 /* where a format has times but marks no episodes */

struct track {
    char name[IDENTIFIER_MAX_BYTES + 1];
    json_t *settings; /* owned: its part of the spec, which the reader may add to */
    bool image;
    size_t size;                 /* of a vector */
    int64_t width, height;       /* of the first image */
    size_t rollouts;             /* that have it */
    bool starts_late;            /* some episode's first step has no frame */
    struct buffer data;          /* this rollout's values, or a path and a NUL for each step */
    size_t steps;                /* in `data` */
    bool filmed;                 /* `data` has a path */
    char named_folder[PATH_MAX]; /* of its last image, as the log has it */
};

struct step {
    const double *action;
    bool expert;
    double clock;  /* in the log's own unit, or NAN */
    double reward; /* or NAN */
};

struct episodes {
    struct import *import;
    json_t *action;        /* owned: the spec's, which the reader sets with episodes_set_action */
    json_t *more;          /* owned: other sections of the spec */
    json_t *metadata;      /* owned: of the present rollout, which the reader may add to */
    json_t *labels;        /* owned: of the present rollout, as in struct parcel */
    double tick_s;         /* the unit of a step's clock */
    double most_fps;       /* if not 0: clocks that run faster were not the recording's, and are dropped */
    char folder[PATH_MAX]; /* that images are looked for from */

    struct track tracks[SPEC_MAX_FIELDS];
    size_t track_count, action_size;
    bool discrete;
    char name[IDENTIFIER_MAX_BYTES + 1]; /* of the present episode */
    json_t *names;                       /* owned: how often this file has had each */
    json_t *found_images;                /* owned: by path, how this file names the first image of each folder */
    size_t first_step, steps, frame_bytes, rollouts;
    bool segmented, timeless;
    double first_clock, last_clock;
    struct buffer actions, experts, times, rewards;
    double intervals_s[EPISODES_TIMED_STEPS];
    size_t interval_count, images, missing_images;
    dirk_error first_missing;
    FILE *spool;
};

/* The caller owns `*out`, even after a failure. */
dirk_status episodes_create(struct import *import, struct episodes **out, dirk_error *error);
void episodes_free(struct episodes *episodes);

void episodes_begin_file(struct episodes *episodes);

/* Takes the reference. Each file of a recording must have the same action. */
dirk_status episodes_set_action(struct episodes *episodes, json_t *action, dirk_error *error);
/* Finds or adds a field: an image if `size` is 0. It takes the reference to `settings`, which may be NULL. */
dirk_status episodes_track(struct episodes *episodes, const char *name, size_t size, json_t *settings,
                           struct track **track, dirk_error *error);

/* Ends the present episode, if there is one. `name` must not depend on where the recording is. */
dirk_status episodes_begin(struct episodes *episodes, const char *name, dirk_error *error);
/* Whether the clock went back, or jumped by more than --max-gap, or else than `default_gap_s`. */
bool episodes_interrupted(const struct episodes *episodes, double clock, double default_gap_s);

/* A step is episodes_make_room, which may end a segment, then its fields, then episodes_add_step. A vector that some
 * step lacks is left out of the rollout. An empty image cell means "no new frame". */
dirk_status episodes_make_room(struct episodes *episodes, dirk_error *error);
dirk_status episodes_add_vector(struct track *track, const double *values, dirk_error *error);
dirk_status episodes_add_image(struct episodes *episodes, struct track *track, const struct sheet *sheet, size_t column,
                               dirk_error *error);
dirk_status episodes_add_step(struct episodes *episodes, const struct step *step, dirk_error *error);
/* Says after all that an expert drove the step that was added last, and how. */
void episodes_drive_last_step(struct episodes *episodes, const double *action);

/* The median time between steps, or 0. */
double episodes_interval_s(struct episodes *episodes);
/* Writes what is gathered to the spool, as one rollout. */
dirk_status episodes_flush(struct episodes *episodes, dirk_error *error);
/* Sets the import's spec, and delivers the rollouts. */
dirk_status episodes_deliver(struct episodes *episodes, const char *path, dirk_error *error);
