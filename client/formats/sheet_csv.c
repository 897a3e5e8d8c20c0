/* CSV: splitting records into cells. */
#include <ctype.h>
#include <string.h>

#include "client/formats/sheet.h"

enum { LINE_PROBE_BYTES = 1024 };

static void add_cell(struct sheet *sheet, size_t offset)
{
    if (sheet->cells < sheet->offsets.size / sizeof offset || buffer_extend(&sheet->offsets, sizeof offset))
        ((size_t *)sheet->offsets.data)[sheet->cells++] = offset;
}

static void take_cell(void *text, size_t size, void *context)
{
    struct sheet *sheet = context;
    add_cell(sheet, sheet->text.size);
    buffer_append(&sheet->text, text, size);
    buffer_append(&sheet->text, "", 1);
}

static void take_end(int terminator, void *context)
{
    (void)terminator;
    ((struct sheet *)context)->unfinished = false;
}

/* Takes a line that ends with LF, CRLF or CR, and returns the end of its text. */
static const char *take_line(struct sheet *sheet)
{
    const char *stop = NULL;
    for (const char *from = sheet->at; !stop && from < sheet->end;) {
        size_t size = sheet->end - from < LINE_PROBE_BYTES ? (size_t)(sheet->end - from) : LINE_PROBE_BYTES;
        const char *feed = memchr(from, '\n', size), *back = memchr(from, '\r', feed ? (size_t)(feed - from) : size);
        stop = back ? back : feed;
        from += size;
    }
    stop = stop ? stop : sheet->end;
    sheet->at = stop + (stop < sheet->end);
    sheet->at += sheet->at < sheet->end && *stop == '\r' && *sheet->at == '\n';
    sheet->next_line++;
    return stop;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\x1a';
}

/* Most lines have no quotes, and are split several times faster without libcsv. */
static void split_plain(struct sheet *sheet, const char *line, size_t size)
{
    buffer_append(&sheet->text, line, size);
    if (sheet->text.failed)
        return;
    char *base = (char *)sheet->text.data, *cell = base + 1, *end = cell + size;
    for (char *comma = cell; sheet->spaced && (comma = memchr(comma, ',', (size_t)(end - comma))); comma++)
        if (isdigit((unsigned char)comma[-1]) && isdigit((unsigned char)comma[1]))
            *comma = '.';
    while (cell <= end) {
        while (cell < end && is_blank(*cell) && (*cell != sheet->delimiter || *cell == ' '))
            cell++;
        char *stop = strchrnul(cell, sheet->delimiter), *last = stop;
        while (last > cell && is_blank(last[-1]))
            last--;
        *last = 0;
        add_cell(sheet, (size_t)(cell - base));
        cell = stop + 1;
    }
}

static dirk_status split_quoted(struct sheet *sheet, const char *line, dirk_error *error)
{
    csv_set_delim(&sheet->parser, (unsigned char)sheet->delimiter);
    const char *start = line;
    for (sheet->unfinished = true;; line = sheet->at, take_line(sheet)) {
        size_t size = (size_t)(sheet->at - line);
        bool parsed = csv_parse(&sheet->parser, line, size, take_cell, take_end, sheet) == size;
        if (parsed && sheet->unfinished && sheet->at == sheet->end)
            csv_parse(&sheet->parser, "\n", 1, take_cell, take_end, sheet);
        if (parsed && !sheet->unfinished)
            return DIRK_OK;
        if (!parsed || sheet->at == sheet->end || sheet->at - start > SHEET_MAX_RECORD_BYTES) {
            csv_fini(&sheet->parser, NULL, NULL, NULL);
            return SHEET_FAIL(sheet, NO_COLUMN, error, "a quotation mark is never closed");
        }
    }
}

static size_t count_to_last_filled(const struct sheet *sheet)
{
    size_t count = sheet->cells;
    while (count && !*sheet_cell(sheet, count - 1))
        count--;
    return count;
}

/* The next record that is not empty. */
dirk_status sheet_split_record(struct sheet *sheet, bool *found, dirk_error *error)
{
    for (*found = false; !*found && sheet->at < sheet->end; *found = count_to_last_filled(sheet) > 0) {
        sheet->line = sheet->next_line;
        sheet->text.size = sheet->cells = 0;
        buffer_append(&sheet->text, "", 1);
        const char *line = sheet->at;
        size_t size = (size_t)(take_line(sheet) - line);
        if (size > SHEET_MAX_RECORD_BYTES || memchr(line, 0, size))
            return SHEET_FAIL(sheet, NO_COLUMN, error, "is not text, or is over %d MiB", SHEET_MAX_RECORD_BYTES >> 20);
        if (memchr(line, '"', size))
            TRY(split_quoted(sheet, line, error));
        else
            split_plain(sheet, line, size);
        TRY(sheet_pad(sheet, error));
    }
    return DIRK_OK;
}

void sheet_join_cells(struct sheet *sheet, size_t first, size_t last)
{
    size_t *offsets = (size_t *)sheet->offsets.data;
    for (size_t i = first; i < last; i++) {
        char *next = (char *)sheet->text.data + offsets[i + 1], *end = strchr(sheet_cell(sheet, i), 0);
        *end = memchr(end, sheet->delimiter, (size_t)(next - end)) ? ' ' : sheet->delimiter; /* split_plain's NUL */
    }
    offsets[last] = offsets[first];
}

bool sheet_is_comment(const struct sheet *sheet)
{
    return *sheet_cell(sheet, 0) == '#' && sheet_cell(sheet, 0)[1] != 'N'; /* but for a spreadsheet's #N/A and #NUM! */
}

size_t sheet_count_numeric(const struct sheet *sheet)
{
    size_t numeric = 0;
    for (size_t i = 0; i < sheet->cells; i++)
        numeric += sheet_count_numbers(sheet, i) > 0;
    return numeric;
}

/* Without the "# " that NumPy puts first, a stray byte order mark, or spaces. */
const char *sheet_trim_name(struct sheet *sheet, size_t column)
{
    char *name = (char *)sheet_cell(sheet, column);
    name += strncmp(name, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    name += strspn(name, column ? " " : "# ");
    for (size_t length = strlen(name); length && name[length - 1] == ' '; length--)
        name[length - 1] = 0;
    return name;
}

static bool repeats_header(struct sheet *sheet)
{
    bool same = sheet->has_header && !isdigit((unsigned char)*sheet_cell(sheet, 0));
    for (size_t i = 0; same && i < sheet_columns(sheet); i++)
        same = strcasecmp(sheet_cell(sheet, i), sheet_name(sheet, i)) == 0 ||
               (i == 0 && *sheet_cell(sheet, 0) && strcasecmp(sheet_trim_name(sheet, 0), sheet_name(sheet, 0)) == 0);
    return same;
}

dirk_status sheet_next_csv(struct sheet *sheet, bool *found, dirk_error *error)
{
    sheet->restarted = false;
    for (bool skipped = true; skipped;) {
        TRY(sheet_split_record(sheet, found, error));
        bool header = *found && repeats_header(sheet);
        sheet->restarted |= header;
        skipped = header || (*found && sheet_is_comment(sheet) && sheet_count_numeric(sheet) == 0);
    }
    size_t columns = sheet_columns(sheet);
    if (*found && !sheet->ragged && count_to_last_filled(sheet) > columns)
        return SHEET_FAIL(sheet, NO_COLUMN, error, "has %zu cells, but there are %zu columns%s", sheet->cells, columns,
                          sheet->delimiter == ',' ? ". If commas are also its decimal marks, its numbers are ambiguous"
                                                  : "");
    if (*found && !sheet->ragged && sheet->cells < columns && *sheet_name(sheet, sheet->cells))
        return SHEET_FAIL(sheet, NO_COLUMN, error, "has only %zu cells, but there are %zu columns", sheet->cells,
                          columns);
    return DIRK_OK;
}
