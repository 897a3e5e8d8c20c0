#include "client/cli/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/terminal.h"
#include "schema/atomic_file.h"

const char *files_input_path(const char *name)
{
    return strcmp(name, "-") == 0 ? "/dev/stdin" : name;
}

dirk_status files_read(const char *name, struct buffer *content, dirk_error *error)
{
    return buffer_read_file(content, files_input_path(name), error);
}

static void show_upload(void *context, size_t sent, size_t received)
{
    const struct upload *upload = context;
    (void)received;
    terminal_progress("%.1f of %.1f MB sent: %s", (double)sent / 1e6, (double)upload->size / 1e6, upload->name);
}

struct api_pace files_upload_pace(struct upload *upload)
{
    return (struct api_pace){.progress = show_upload, .context = upload};
}

dirk_status files_upload(struct invocation *invocation, const char *name, const dirk_request *request, json_t **reply,
                         dirk_error *error)
{
    TRY(route_connect(invocation, error));
    const struct api_pace pace = files_upload_pace(&(struct upload){name, request->body_size});
    dirk_reply answer;
    dirk_status status = api_request(invocation->client, request, pace, &answer, error);
    terminal_end_progress();
    TRY(status);
    return fields_decode(answer.body, answer.size, "the server's reply", reply, error);
}

struct sink {
    FILE *stream;
    bool terminal;
    struct buffer line; /* for a terminal, which gets whole lines, made safe */
    size_t size;
    int failure; /* an errno */
};

static void end_line(struct sink *sink)
{
    if (sink->line.size && sink->line.data[sink->line.size - 1] == '\r')
        sink->line.data[sink->line.size - 1] = 0;
    terminal_write(sink->stream, sink->line.data ? (const char *)sink->line.data : "");
    fputc('\n', sink->stream);
    buffer_free(&sink->line);
}

static bool take(void *context, const void *data, size_t size)
{
    struct sink *sink = context;
    sink->size += size;
    if (sink->terminal) {
        for (const char *c = data; c < (const char *)data + size; c++)
            if (*c == '\n')
                end_line(sink);
            else
                buffer_append(&sink->line, c, 1);
    } else {
        terminal_progress("%.1f MB received", (double)sink->size / 1e6);
        fwrite(data, 1, size, sink->stream);
    }
    sink->failure = ferror(sink->stream) ? errno : sink->line.failed ? ENOMEM : 0;
    return sink->failure == 0;
}

static dirk_status receive(struct invocation *invocation, const char *template, const char *name, struct sink *sink,
                           dirk_error *error)
{
    struct buffer path = {0};
    dirk_status status = route_path(invocation, template, invocation->flags, &path, error);
    const dirk_request request = {"GET", (const char *)path.data, .sink = take, .context = sink};
    if (status == DIRK_OK)
        status = route_connect(invocation, error);
    if (status == DIRK_OK)
        status = dirk_client_request(invocation->client, &request, NULL, error);
    if (sink->line.size)
        end_line(sink);
    terminal_end_progress();
    buffer_free(&path);
    return sink->failure ? FAIL(error, DIRK_IO, "cannot write %s: %s", name, strerror(sink->failure)) : status;
}

static dirk_status report(struct invocation *invocation, const struct download *download, const char *output,
                          size_t size, dirk_error *error)
{
    static const struct table_column columns[] = {
        {"File", "file"},       {"Size", "bytes", cell_bytes},
        {"Version", "version"}, {"Format", "format"},
        {"Rows", "rows"},       {0},
    };
    json_auto_t *facts = json_pack("{so*sI}", "file", json_string(output), "bytes", (json_int_t)size);
    for (size_t i = 0; i < COUNT_OF(download->facts) && download->facts[i].key; i++) {
        const char *text = dirk_client_header(invocation->client, download->facts[i].header);
        bool whole =
            text && *text && !text[strspn(text, "0123456789")] && strcmp(download->facts[i].key, "format") != 0;
        if (text)
            json_object_set_new(facts, download->facts[i].key,
                                whole ? json_integer(strtoll(text, NULL, 10)) : json_string(text));
    }
    return route_show(invocation, &(struct route){.columns = columns}, facts, error);
}

/* --format, or else what the file's name ends in, or else the default. */
static const char *choose_format(json_t *flags, const char *const *formats, const char *output)
{
    const char *dot = output ? strrchr(output, '.') : NULL;
    int named = dot ? fields_find_choice(formats, dot + 1) : -1;
    if (!json_object_get(flags, "format"))
        json_object_set_new(flags, "format", json_string(formats[named < 0 ? 0 : named]));
    return fields_text(flags, "format");
}

dirk_status files_download_from(struct invocation *invocation, const char *template, dirk_error *error)
{
    const struct download *download = invocation->command->data;
    json_auto_t *given = json_incref(json_object_get(invocation->flags, "output"));
    json_object_del(invocation->flags, "output");
    const char *output = json_string_value(given);
    const char *format = download->formats ? choose_format(invocation->flags, download->formats, output) : NULL;
    if (!output || strcmp(output, "-") == 0) {
        struct sink sink = {stdout, isatty(STDOUT_FILENO)};
        if (sink.terminal && (!format || strcmp(format, "safetensors") == 0))
            return FAIL(error, DIRK_INVALID, "this is binary, so give --output FILE or redirect it");
        if (invocation->json && (!format || strncmp(format, "json", 4) != 0))
            return FAIL(error, DIRK_INVALID, "this is not JSON, so --json needs --output FILE");
        return receive(invocation, template, "the output", &sink, error);
    }
    command_catch_stop_signals(); /* so that Ctrl-C leaves no partial file */
    invocation->connection.cancelled = command_stopping;
    struct atomic_file file;
    TRY(atomic_file_open(&file, output, error));
    struct sink sink = {file.stream, isatty(fileno(file.stream))};
    TRY(atomic_file_close(&file, receive(invocation, template, output, &sink, error), error));
    bool is_file = *file.temporary; /* and not a device, which may be standard output */
    return is_file ? report(invocation, download, output, sink.size, error) : DIRK_OK;
}

dirk_status files_download(struct invocation *invocation, dirk_error *error)
{
    return files_download_from(invocation, ((const struct download *)invocation->command->data)->path, error);
}
