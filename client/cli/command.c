#include "client/cli/command.h"

#include <signal.h>
#include <stdatomic.h>

#define COMMANDS(list) extern const struct command list[];
#include "client/cli/command_table.h"
#undef COMMANDS

#define COMMANDS(list) list,
const struct command *const command_lists[] = {
#include "client/cli/command_table.h"
    NULL,
};

dirk_status command_connect(struct invocation *invocation, dirk_error *error)
{
    return invocation->client ? DIRK_OK : dirk_client_open(&invocation->connection, &invocation->client, error);
}

static atomic_bool stopping;

static void note_stop(int signal)
{
    (void)signal;
    stopping = true;
}

void command_catch_stop_signals(void)
{
    const struct sigaction action = {.sa_handler = note_stop, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool command_stopping(void *unused)
{
    (void)unused;
    return stopping;
}
