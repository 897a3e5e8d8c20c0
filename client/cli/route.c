#include "client/cli/route.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/terminal.h"

#define OPERATOR_RETRY_S 3.0 /* somebody is waiting at a prompt */

enum { MAX_DIGITS = 15, LARGEST_PAGE = 1000 };
enum place { IN_PATH, IN_JSON, IN_TEXT };

int64_t route_scratch_integer;
bool route_scratch_boolean;

/* What the command's usage calls an argument. */
static void name_argument(const struct command *command, size_t index, char name[static 32])
{
    const char *word = command->arguments;
    for (; index > 0 && strchr(word, ' '); index--)
        word = strchr(word, ' ') + 1;
    word += *word == '[';
    snprintf(name, 32, "%.*s", (int)strcspn(word, " ]."), word);
}

static dirk_status append_argument(const char *text, const char *name, bool whole, enum place place, struct buffer *out,
                                   dirk_error *error)
{
    if (whole) {
        if (!*text || strlen(text) > MAX_DIGITS || text[strspn(text, "0123456789")])
            return FAIL(error, DIRK_INVALID, "%s must be a whole number, not \"%s\"", name, text);
        buffer_printf(out, "%lld", strtoll(text, NULL, 10));
    } else if (place == IN_JSON) {
        json_auto_t *string = json_string(text);
        char *quoted = json_dumps(string, JSON_ENCODE_ANY);
        if (!quoted)
            return FAIL(error, DIRK_INVALID, "%s must be UTF-8", name);
        buffer_append_text(out, quoted);
        free(quoted);
    } else {
        if (place == IN_PATH) /* escaping would not do: the server reads %2F as a slash */
            TRY(fields_check_identifier(text, name, error));
        buffer_append_text(out, text);
    }
    return DIRK_OK;
}

static dirk_status fill(const struct invocation *invocation, const char *template, enum place place, struct buffer *out,
                        dirk_error *error)
{
    for (const char *c = template; *c; c++) {
        if (*c != '$' && *c != '#') {
            buffer_append(out, c, 1);
            continue;
        }
        bool whole = *c++ == '#';
        size_t index = (size_t)(*c - '1');
        char name[32];
        name_argument(invocation->command, index, name);
        TRY(append_argument(invocation->arguments[index], name, whole, place, out, error));
    }
    return buffer_check(out, error);
}

dirk_status route_path(const struct invocation *invocation, const char *template, json_t *query, struct buffer *path,
                       dirk_error *error)
{
    TRY(fill(invocation, template, IN_PATH, path, error));
    const char *key, *separator = strchr(template, '?') ? "&" : "?";
    json_t *value;
    json_object_foreach (query, key, value) {
        buffer_printf(path, "%s%s=", separator, key);
        separator = "&";
        if (json_is_string(value))
            api_append_escaped(path, json_string_value(value));
        else if (json_is_boolean(value))
            buffer_append_text(path, json_is_true(value) ? "true" : "false");
        else
            buffer_printf(path, "%.0f", json_number_value(value));
    }
    return buffer_check(path, error);
}

dirk_status route_body(const struct invocation *invocation, const char *template, json_t **body, dirk_error *error)
{
    struct buffer text = {0};
    dirk_status status = fill(invocation, template, IN_JSON, &text, error);
    if (status == DIRK_OK)
        status = fields_decode(text.data, text.size, "the request", body, error);
    buffer_free(&text);
    return status;
}

dirk_status route_connect(struct invocation *invocation, dirk_error *error)
{
    if (!invocation->retry_given)
        invocation->connection.retry_s = OPERATOR_RETRY_S;
    return command_connect(invocation, error);
}

dirk_status route_get_task(struct invocation *invocation, const char *task, json_t **status, dirk_error *error)
{
    TRY(fields_check_identifier(task, "TASK", error));
    TRY(route_connect(invocation, error));
    return api_get(invocation->client, status, error, "/tasks/%s", task);
}

dirk_status route_call(struct invocation *invocation, const struct route *route, json_t **reply, dirk_error *error)
{
    json_auto_t *body = NULL;
    if (route->body)
        TRY(route_body(invocation, route->body, &body, error));
    if (body && json_object_update(body, invocation->flags) != 0)
        return FAIL_NO_MEMORY(error);
    struct buffer path = {0};
    json_t *query = strcmp(route->method, "GET") == 0 ? invocation->flags : NULL;
    dirk_status status = route_path(invocation, route->path, query, &path, error);
    if (status == DIRK_OK)
        status = route_connect(invocation, error);
    if (status == DIRK_OK)
        status =
            api_send(invocation->client,
                     (struct api_call){route->method, body, route->slow ? ROUTE_SLOW_WAIT_S : 0, route->repeatable},
                     reply, error, "%s", (const char *)path.data);
    buffer_free(&path);
    return status;
}

dirk_status route_show(const struct invocation *invocation, const struct route *route, json_t *reply, dirk_error *error)
{
    terminal_end_progress();
    if (invocation->json) {
        terminal_print_json(reply, true);
        return DIRK_OK;
    }
    if (route->done) {
        struct buffer line = {0};
        dirk_status status = fill(invocation, route->done, IN_TEXT, &line, error);
        if (status == DIRK_OK)
            terminal_print_line("%s", (const char *)line.data);
        buffer_free(&line);
        TRY(status);
    }
    json_t *rows = route->list ? json_object_get(reply, route->list) : NULL;
    if (route->list && json_array_size(rows) == 0)
        printf("No %s.\n", route->list);
    else if (route->columns)
        TRY(rows ? table_print(rows, route->columns, error) : table_print_one(reply, route->columns, error));
    if (json_is_integer(json_object_get(reply, "next"))) {
        fflush(stdout);
        fprintf(stderr, "There are more: add --before %lld, or --all.\n", (long long)fields_integer(reply, "next"));
    }
    return route->print ? route->print(invocation, reply, error) : DIRK_OK;
}

static dirk_status add_other_pages(struct invocation *invocation, const struct route *route, json_t *reply,
                                   dirk_error *error)
{
    json_t *rows = json_object_get(reply, route->list);
    for (json_t *next; json_is_integer(next = json_object_get(reply, "next"));) {
        terminal_progress("%zu %s", json_array_size(rows), route->list);
        json_auto_t *page = NULL;
        if (json_object_set(invocation->flags, "before", next) != 0)
            return FAIL_NO_MEMORY(error);
        TRY(route_call(invocation, route, &page, error));
        if (json_array_extend(rows, json_object_get(page, route->list)) != 0 ||
            json_object_set(reply, "next", json_object_get(page, "next")) != 0)
            return FAIL(error, DIRK_INTERNAL, "cannot join the pages of %s", route->list);
    }
    return DIRK_OK;
}

dirk_status route_run(struct invocation *invocation, dirk_error *error)
{
    const struct route *route = invocation->command->data;
    bool all_pages = json_object_del(invocation->flags, "all") == 0;
    if (all_pages && !json_object_get(invocation->flags, "limit"))
        json_object_set_new(invocation->flags, "limit", json_integer(LARGEST_PAGE));
    json_auto_t *reply = NULL;
    TRY(route_call(invocation, route, &reply, error));
    if (all_pages)
        TRY(add_other_pages(invocation, route, reply, error));
    return route_show(invocation, route, reply, error);
}
