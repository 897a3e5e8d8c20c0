/* What each column of a CSV or JSON log is for: as the flags say, or else as its name and its first value suggest. */
#pragma once

#include "client/formats/episodes.h"

struct column_part {
    size_t column, size;
};

struct column_group {
    char name[IDENTIFIER_MAX_BYTES + 1];
    bool image;
    struct buffer parts; /* of struct column_part */
    size_t count, size;  /* of parts, and of numbers in them */
    struct track *track;
};

enum role { ROLE_TIME, ROLE_EPISODE, ROLE_END, ROLE_CUT, ROLE_EXPERT, ROLE_REWARD, ROLE_STEP, ROLE_SOURCE, ROLE_COUNT };

struct columns {
    struct column_group action, fields[SPEC_MAX_FIELDS];
    size_t field_count;
    size_t roles[ROLE_COUNT]; /* or NO_COLUMN. Only dirk's own rows have a step and a source. */
    size_t stamp;             /* an image column whose names hold the time, or NO_COLUMN */
    json_t *choices;          /* owned: of a discrete action, or NULL */
    struct buffer taken;      /* a bool for each column of the first record */
};

/* The sheet is at its first record. Declares the action and the fields. Call columns_free in any case. */
dirk_status columns_bind(struct columns *columns, struct episodes *episodes, const struct sheet *sheet,
                         dirk_error *error);
void columns_free(struct columns *columns);
/* Whether a column of that name is taken for --expert. */
bool columns_says_who_drove(const char *name);
/* False unless the text names who drove, as "human" or "autopilot" does. */
bool columns_read_driver(const char *text, bool *expert);
/* Whether one of the shell's patterns, which end with NULL, fits in any letter case. */
bool columns_matches(const char *name, const char *const *patterns);
