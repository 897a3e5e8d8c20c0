#include "client/cli/help.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { COMMAND_COLUMNS = 40, FLAG_COLUMNS = 26 };

bool help_is_in_group(const struct command *command, const char *group)
{
    size_t length = strlen(group);
    return strncmp(command->name, group, length) == 0 && command->name[length] == ' ';
}

static void print_entry(const char *prefix, const char *name, const char *rest, int columns, const char *help)
{
    int used = printf("  %s%s %s", prefix, name, rest ? rest : "");
    printf("%*s%s\n", MAX(columns - used, 2), "", help);
}

static void print_flags(const char *title, const struct flag *flags)
{
    printf("\n%s:\n", title);
    for (const struct flag *flag = flags; flag->field.name; flag++)
        print_entry("--", flag->field.name, flag->value, FLAG_COLUMNS, flag->help);
}

void help_print_commands(const char *group, const struct flag *common_flags)
{
    printf("Usage: dirk COMMAND [ARGUMENTS] [FLAGS]\n");
    for (const struct command *const *list = command_lists; *list; list++) {
        bool first = true;
        for (const struct command *command = *list; command->name; command++) {
            if (group && !help_is_in_group(command, group))
                continue;
            if (first)
                putchar('\n');
            first = false;
            print_entry("", command->name, command->arguments, COMMAND_COLUMNS, command->summary);
        }
    }
    print_flags("Flags of every command", common_flags);
    printf("\n`dirk COMMAND --help` shows a command's own flags.\n");
}

void help_print_command(const struct command *command, const struct flag *common_flags)
{
    const char *arguments = command->arguments ? command->arguments : "";
    printf("Usage: dirk %s %s%s[FLAGS]\n\n%s.\n", command->name, arguments, *arguments ? " " : "", command->summary);
    if (command->details)
        printf("%s\n", command->details);
    if (command->flags)
        print_flags("Flags", command->flags);
    print_flags("Flags of every command", common_flags);
}

void help_offer(struct suggestion *suggestion, const char *candidate, size_t length)
{
    size_t row[sizeof suggestion->best]; /* Levenshtein's table, one row at a time */
    if (length >= sizeof suggestion->best)
        return;
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (const char *typed = suggestion->typed; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (*typed != candidate[i - 1]);
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    if (row[length] > (length > 3 ? 2 + length / 8 : 1) || (*suggestion->best && row[length] >= suggestion->distance))
        return;
    suggestion->distance = row[length];
    snprintf(suggestion->best, sizeof suggestion->best, "%.*s", (int)length, candidate);
}
