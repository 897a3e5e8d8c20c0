/* What a command of `dirk` is. A file defines a list of them, and command_table.h names the list:
 *
 *     static int64_t laps = 3;
 *     static const struct flag flags[] = {{{"laps", .integer = &laps, .min = 1, .max = 9}, "N", "Laps"}, {{0}}};
 *     const struct command robot_commands[] = {{"robot drive", "TASK", "Drive the car", drive, flags}, {0}};
 *
 * main.c prints a failure's message and exits with 1. */
#pragma once

#include "dirk_client.h"
#include "schema/fields.h"

struct flag {
    struct field field; /* its name without dashes, and the variable that is filled before the command runs, if any */
    const char *value;  /* stands for the value in help; NULL for a switch, whose variable is a `.boolean` */
    const char *help;
};

struct invocation {
    const struct command *command;
    char **arguments; /* as many as the command allows, then NULL */
    size_t argument_count;
    json_t *flags;                  /* those of the command's own that were given, by name */
    bool json;                      /* --json: standard output holds only JSON */
    dirk_client_options connection; /* from --url, --token-file, --data and --retry */
    bool retry_given;
    dirk_client *client; /* set by command_connect, and freed by main */
};

struct command {
    const char *name;      /* one word, or a group and a word */
    const char *arguments; /* such as "TASK [FILE]" or "TASK FILE...", which is also what the parser enforces */
    const char *summary;
    dirk_status (*run)(struct invocation *invocation, dirk_error *error);
    const struct flag *flags; /* ends with {{0}}; or NULL */
    const char *details;      /* optional: more lines for its --help */
    const void *data;         /* optional: for a `run` that serves several commands */
};

/* Every list of commands, in the order of the help. Ends with NULL. */
extern const struct command *const command_lists[];

/* Opens invocation->client, unless it is open. */
dirk_status command_connect(struct invocation *invocation, dirk_error *error);

/* From now on the first SIGINT or SIGTERM only makes command_stopping true. The second ends the program. */
void command_catch_stop_signals(void);
/* Fits dirk_client_options.cancelled. */
bool command_stopping(void *unused);
