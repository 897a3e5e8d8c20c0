/* Commands that are one request of the API, described by data.
 *
 * In a template, $1 stands for the command's first argument, and #1 for the same as a whole number. The command's
 * flags go into the query of a GET, and otherwise into the JSON body. */
#pragma once

#include "client/cli/command.h"
#include "client/cli/table.h"
#include "client/lib/api.h"

struct route {
    const char *method;
    const char *path; /* a template */
    const char *body; /* a template of a JSON object, or NULL */
    bool repeatable;

    /* How to show the reply without --json; each part is optional. */
    const char *done; /* a template of a line to print */
    const char *list; /* the member that holds the rows; without it, `columns` describe the reply itself */
    const struct table_column *columns;
    dirk_status (*print)(const struct invocation *invocation, json_t *reply, dirk_error *error); /* comes last */

    bool slow; /* the server may work for hours before it answers */
};

enum { ROUTE_SLOW_WAIT_S = 86400 };

/* The middle of a struct command. */
#define ROUTE(...)                                                                                                     \
    .run = route_run, .data = &(const struct route)                                                                    \
    {                                                                                                                  \
        __VA_ARGS__                                                                                                    \
    }

/* The flags of a list that comes in pages, which route_run follows. */
extern int64_t route_scratch_integer; /* for flags that are only checked, and then passed on */
extern bool route_scratch_boolean;
#define INTEGER_FLAG(name, help) {{name, .integer = &route_scratch_integer, .max = FIELD_MAX_INTEGER}, "N", help}
#define PAGING_FLAGS                                                                                                   \
    INTEGER_FLAG("limit", "How many to list (default 100, at most 1000)"),                                             \
        INTEGER_FLAG("before", "Where to go on, as the page before said"),                                             \
        {{"all", .boolean = &route_scratch_boolean}, NULL, "List every page"}

/* Runs the route that is the command's `data`. */
dirk_status route_run(struct invocation *invocation, dirk_error *error);

/* The parts of route_run, for commands that do more. The caller owns `*reply`. */
dirk_status route_connect(struct invocation *invocation, dirk_error *error);
dirk_status route_call(struct invocation *invocation, const struct route *route, json_t **reply, dirk_error *error);
dirk_status route_show(const struct invocation *invocation, const struct route *route, json_t *reply,
                       dirk_error *error);
/* Appends a filled template, and `query`, which may be NULL. */
dirk_status route_path(const struct invocation *invocation, const char *template, json_t *query, struct buffer *path,
                       dirk_error *error);
/* Fills a template of JSON. The caller owns `*body`. */
dirk_status route_body(const struct invocation *invocation, const char *template, json_t **body, dirk_error *error);
/* Checks that an argument is a name that may stand in a path, and gets that task's status. */
dirk_status route_get_task(struct invocation *invocation, const char *task, json_t **status, dirk_error *error);
