/* Help, generated from the command table. */
#pragma once

#include "client/cli/command.h"

/* Whether the command's name is `group`, a space, and another word. */
bool help_is_in_group(const struct command *command, const char *group);

/* Lists a group's commands, or with NULL all of them. */
void help_print_commands(const char *group, const struct flag *common_flags);
void help_print_command(const struct command *command, const struct flag *common_flags);

/* Finds what a mistyped word was meant to be. Start from {typed}, offer each candidate, and read `best`. */
struct suggestion {
    const char *typed;
    char best[64]; /* "" if nothing is close */
    size_t distance;
};
void help_offer(struct suggestion *suggestion, const char *candidate, size_t length);
