/* Taking an expert's work out of the dataset, and putting it back. */
#include <string.h>

#include "client/cli/moment.h"
#include "client/cli/route.h"

static const struct table_column list_columns[] = {
    {"ID", "id"},
    {"EXPERT", "expert"},
    {"FROM", "from", cell_time},
    {"TO", "to", cell_time},
    {"ROWS", "rows"},
    {"WITHDRAWN", "created", cell_time},
    {"RESTORED", "restored", cell_time},
    {0},
};

static const struct table_column withdrawal_columns[] = {
    {"Withdrawal", "id"},    {"Expert", "expert"}, {"From", "from", cell_time},
    {"To", "to", cell_time}, {"Rows", "rows"},     {0},
};

/* Replaces a flag's text, if it was given, with the Unix seconds that the API takes. */
static dirk_status convert_time(json_t *flags, const char *flag, const char *text, dirk_error *error)
{
    if (!text)
        return DIRK_OK;
    double unix_s = 0;
    TRY(moment_parse(text, flag, &unix_s, error));
    return json_object_set_new(flags, flag + strlen("--"), json_real(unix_s)) == 0 ? DIRK_OK : FAIL_NO_MEMORY(error);
}

static const char *typed_from, *typed_to;
static bool retrain = true;

static dirk_status print_outcome(const struct invocation *invocation, json_t *withdrawal, dirk_error *error)
{
    (void)error;
    printf("\n%s Older dataset versions stay as they are.\n",
           retrain ? "Training starts from scratch now, if any rows remain."
                   : "The next training starts from scratch.");
    printf("`dirk withdrawals restore %s %lld` puts the rows back.\n", invocation->arguments[0],
           (long long)api_integer(withdrawal, "id"));
    return DIRK_OK;
}

static dirk_status withdraw(struct invocation *invocation, dirk_error *error)
{
    TRY(convert_time(invocation->flags, "--from", typed_from, error));
    TRY(convert_time(invocation->flags, "--to", typed_to, error));
    return route_run(invocation, error);
}

static const struct route withdraw_route = {"POST", "/tasks/$1/withdrawals", "{\"expert\": $2}",
                                            .columns = withdrawal_columns, .print = print_outcome};
static const struct flag withdraw_flags[] = {
    {{"from", .text = &typed_from}, "TIME", "Only their work from this time on"},
    {{"to", .text = &typed_to}, "TIME", "Only their work before this time"},
    {{"retrain", .boolean = &retrain}, "true|false", "Whether to train at once (default true)"},
    {{0}},
};

const struct command withdrawal_commands[] = {
    {"experts withdraw", "TASK EXPERT", "Take an expert's labels and driven steps out of the dataset", withdraw,
     withdraw_flags,
     "It cancels the job under way, drops the round's queue and trains from scratch. Older dataset versions stay.\n"
     "A TIME is 2026-03-14 (its start), \"2026-03-14 09:30\" or Unix seconds. It is local, unless Z or +01:00 follows.",
     &withdraw_route},
    {"withdrawals list", "TASK", "List the withdrawals, newest first",
     ROUTE("GET", "/tasks/$1/withdrawals", .list = "withdrawals", .columns = list_columns)},
    {"withdrawals restore", "TASK ID", "Put the work back, for the next training",
     ROUTE("DELETE", "/tasks/$1/withdrawals/#2", .done = "Restored withdrawal #2. The next training uses its rows.")},
    {0},
};
