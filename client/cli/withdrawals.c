/* Taking an expert's work out of the dataset, and putting it back. */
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

static bool retrain = true;

static dirk_status print_outcome(const struct invocation *invocation, json_t *withdrawal, dirk_error *error)
{
    (void)error;
    printf("\n%s Older dataset versions stay as they are.\n",
           retrain ? "Training starts from scratch now, if any rows remain."
                   : "The next training starts from scratch.");
    printf("`dirk withdrawals restore %s %lld` puts the rows back.\n", invocation->arguments[0],
           (long long)fields_integer(withdrawal, "id"));
    return DIRK_OK;
}

static dirk_status withdraw(struct invocation *invocation, dirk_error *error)
{
    TRY(moment_convert_flag(invocation->flags, "from", -1, error));
    TRY(moment_convert_flag(invocation->flags, "to", -1, error));
    return route_run(invocation, error);
}

static const struct route withdraw_route = {"POST", "/tasks/$1/withdrawals", "{\"expert\": $2}",
                                            .columns = withdrawal_columns, .print = print_outcome};
static const struct flag withdraw_flags[] = {
    {{"from"}, "TIME", "Only their work from this time on"},
    {{"to"}, "TIME", "Only their work before this time"},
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
