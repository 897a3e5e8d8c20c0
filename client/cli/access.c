/* Tokens and invitations. A secret is printed alone on its line, so that a script can take it. */
#include "client/cli/route.h"
#include "client/cli/terminal.h"

static const struct table_column token_columns[] = {
    {"ID", "id"},
    {"NAME", "name"},
    {"ROLE", "role"},
    {"KIND", "kind"},
    {"CREATED", "created", cell_time},
    {"LAST SEEN", "last_seen", cell_time},
    {"EXPIRES", "expires", cell_time},
    {0},
};
static const struct table_column identity_columns[] = {{"Server", "url"}, {"Name", "name"}, {"Role", "role"}, {0}};

static dirk_status print_member(json_t *reply, const char *key, dirk_error *error)
{
    if (!api_text(reply, key))
        return FAIL(error, DIRK_INVALID, "the server's reply has no %s", key);
    terminal_print_line("%s", api_text(reply, key));
    return DIRK_OK;
}

static dirk_status print_token(const struct invocation *invocation, json_t *reply, dirk_error *error)
{
    (void)invocation;
    return print_member(reply, "token", error);
}

static dirk_status print_link(const struct invocation *invocation, json_t *reply, dirk_error *error)
{
    (void)invocation;
    return print_member(reply, "url", error);
}

/* Runs the route, and adds `url` to its reply: the server's address, followed by the reply's `path` if it has one. */
static dirk_status run_with_url(struct invocation *invocation, dirk_error *error)
{
    json_auto_t *reply = NULL;
    TRY(route_call(invocation, invocation->command->data, &reply, error));
    const char *path = api_text(reply, "path");
    json_object_set_new(reply, "url", json_sprintf("%s%s", dirk_client_url(invocation->client), path ? path : ""));
    return route_show(invocation, invocation->command->data, reply, error);
}

static const struct route invite_route = {"POST", "/invitations", "{\"name\": $1, \"role\": \"expert\"}",
                                          .print = print_link};
static const struct route identity_route = {"GET", "/session", .columns = identity_columns};
static const struct flag invite_flags[] = {{{"role"}, "ROLE", "expert (the default) or operator"}, {{0}}};

const struct command access_commands[] = {
    {"invite", "NAME", "Print a link that signs a person in", run_with_url, invite_flags,
     "It works once, for seven days. `dirk tokens list` shows it, and `dirk tokens revoke` withdraws it.",
     &invite_route},
    {"tokens create", "NAME ROLE", "Print a new token",
     .details = "ROLE is robot, expert, worker or operator. The token is never shown again.",
     ROUTE("POST", "/tokens", "{\"name\": $1, \"role\": $2}", .print = print_token)},
    {"tokens list", "", "List tokens, browser sessions and invitations",
     ROUTE("GET", "/tokens", .list = "tokens", .columns = token_columns)},
    {"tokens revoke", "ID", "Revoke one of them, at once", ROUTE("DELETE", "/tokens/#1", .done = "Revoked #1.")},
    {"whoami", "", "Show which server dirk found, and who you are there", run_with_url, .data = &identity_route},
    {0},
};
