#include "client/cli/terminal.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "schema/clock.h"

#define PROGRESS_INTERVAL_S 0.1
#define CLEAR_LINE "\r\033[K"

/* These reorder the text around them. */
static bool is_directional(wchar_t c)
{
    return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static size_t write_text(FILE *file, const char *text, const char *kept)
{
    size_t columns = 0;
    for (size_t left = strlen(text), size; left; text += size, left -= size) {
        wchar_t c;
        size = mbrtowc(&c, text, left, &(mbstate_t){0});
        bool broken = size > left;
        size = broken ? 1 : size;
        int width = broken || is_directional(c) ? -1 : strchr(kept, *text) ? 0 : wcwidth(c);
        char escape[16];
        if (width < 0 && size == 1)
            width = snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*text);
        else if (width < 0)
            width = snprintf(escape, sizeof escape, "\\u%04x", (unsigned)c);
        else
            snprintf(escape, sizeof escape, "%.*s", (int)size, text);
        if (file)
            fputs(escape, file);
        columns += (size_t)width;
    }
    return columns;
}

size_t terminal_write(FILE *file, const char *text)
{
    return write_text(file, text, "");
}

void terminal_write_lines(FILE *file, const char *text)
{
    write_text(file, text, "\n\t");
}

void terminal_print_line(const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    terminal_write(stdout, line);
    putchar('\n');
}

/* JSON may hold DEL as it is. */
static int write_json(const char *text, size_t size, void *file)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == 0x7f)
            fputs("\\u007F", file);
        else
            fputc(text[i], file);
    return 0;
}

void terminal_print_json(json_t *value, bool indented)
{
    json_dump_callback(value, write_json, stdout,
                       JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15) | (indented ? JSON_INDENT(2) : 0));
    putchar('\n');
}

static double progress_shown_s;

void terminal_progress(const char *format, ...)
{
    if (clock_steady_s() - progress_shown_s < PROGRESS_INTERVAL_S || !isatty(STDERR_FILENO))
        return;
    progress_shown_s = clock_steady_s();
    char line[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fputs(CLEAR_LINE, stderr);
    terminal_write(stderr, line);
}

void terminal_end_progress(void)
{
    if (progress_shown_s > 0)
        fputs(CLEAR_LINE, stderr);
    progress_shown_s = 0;
}
