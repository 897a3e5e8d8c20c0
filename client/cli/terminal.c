#include "client/cli/terminal.h"

#include <float.h>
#include <stdarg.h>
#include <stdlib.h>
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

static bool reads_back(const char *text, json_t *value)
{
    json_auto_t *read = text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    return json_equal(read, value);
}

void terminal_print_json(json_t *value, bool indented)
{
    /* Seventeen digits keep any number, but spell 0.1 as 0.10000000000000001. */
    char *text = NULL;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG && !reads_back(text, value); digits++) {
        free(text);
        text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(digits) |
                                     (indented ? JSON_INDENT(2) : 0));
    }
    for (const char *c = text; c && *c; c++)
        if (*c == 0x7f) /* the one control character that Jansson leaves as it is */
            fputs("\\u007F", stdout);
        else
            putchar(*c);
    putchar('\n');
    free(text);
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
