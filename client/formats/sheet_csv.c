/* CSV: splitting records, and working out the delimiter and the header from the first of them. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "client/formats/sheet.h"

enum { SAMPLE_RECORDS = 64, SAMPLE_BYTES = 1 << 20, LINE_PROBE_BYTES = 1024 };

struct dialect {
    char delimiter;
    bool spaced;
};

/* On a tie the earlier one wins: decimal commas split a file with semicolons evenly too. */
static const struct dialect dialects[] = {{'\t'}, {';'}, {'|'}, {','}, {',', true}, {' '}};

static void add_cell(struct sheet *sheet, size_t offset)
{
    size_t *room = buffer_extend(&sheet->offsets, sizeof offset);
    if (room)
        *room = offset;
    sheet->cells += room != NULL;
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

static size_t count_filled(const struct sheet *sheet)
{
    size_t filled = 0;
    for (size_t i = 0; i < sheet->cells; i++)
        filled += *sheet_cell(sheet, i) != 0;
    return filled;
}

static size_t count_to_last_filled(const struct sheet *sheet)
{
    size_t count = sheet->cells;
    while (count && !*sheet_cell(sheet, count - 1))
        count--;
    return count;
}

/* The next record that is not empty. */
static dirk_status read_record(struct sheet *sheet, bool *found, dirk_error *error)
{
    for (*found = false; !*found && sheet->at < sheet->end; *found = count_to_last_filled(sheet) > 0) {
        sheet->line = sheet->next_line;
        sheet->text.size = sheet->offsets.size = sheet->cells = 0;
        buffer_append(&sheet->text, "", 1);
        const char *line = sheet->at;
        size_t size = (size_t)(take_line(sheet) - line);
        if (size > SHEET_MAX_RECORD_BYTES || memchr(line, 0, size))
            return SHEET_FAIL(sheet, NO_COLUMN, error, "is not text, or is over %d MiB", SHEET_MAX_RECORD_BYTES >> 20);
        if (memchr(line, '"', size))
            TRY(split_quoted(sheet, line, error));
        else
            split_plain(sheet, line, size);
        if (sheet->text.failed || sheet->offsets.failed)
            return FAIL_NO_MEMORY(error);
    }
    return DIRK_OK;
}

struct place {
    const char *at;
    size_t line;
};

static void go_to(struct sheet *sheet, struct place place)
{
    sheet->at = place.at;
    sheet->next_line = place.line;
}

static bool is_comment(const struct sheet *sheet)
{
    return *sheet_cell(sheet, 0) == '#' && sheet_cell(sheet, 0)[1] != 'N'; /* but for a spreadsheet's #N/A and #NUM! */
}

static size_t count_numeric(const struct sheet *sheet)
{
    size_t numeric = 0;
    for (size_t i = 0; i < sheet->cells; i++)
        numeric += sheet_count_numbers(sheet, i) > 0;
    return numeric;
}

struct survey {
    size_t score;         /* the records that have the commonest number of cells, and some numbers among them */
    size_t cells;         /* that number */
    struct place typical; /* the one of them with the most numbers */
    size_t numeric;
};

static struct survey survey_dialect(struct sheet *sheet, struct dialect dialect, struct place start)
{
    sheet->delimiter = dialect.delimiter;
    sheet->spaced = dialect.spaced;
    go_to(sheet, start);
    struct survey records[SAMPLE_RECORDS], best = {0};
    size_t count = 0;
    dirk_error ignored;
    for (bool found; count < SAMPLE_RECORDS && (count < 4 || sheet->at - start.at < SAMPLE_BYTES); count++) {
        struct place place = {sheet->at, sheet->next_line};
        if (read_record(sheet, &found, &ignored) != DIRK_OK || !found)
            break;
        records[count] = (struct survey){0, sheet->cells, place, is_comment(sheet) ? 0 : count_numeric(sheet)};
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count && records[i].cells > 1 && records[i].numeric; j++)
            records[i].score += records[j].cells == records[i].cells;
        if (records[i].score > best.score || (records[i].score == best.score && records[i].numeric >= best.numeric))
            best = records[i];
    }
    return best;
}

/* The Udacity simulator writes "0,5, 1" in many locales. It takes a line in which every comma is followed by a space
 * or stands between digits, and some do each. */
static bool may_be_spaced(const struct sheet *sheet, const char *at)
{
    const char *end = sheet->end - at < SAMPLE_BYTES ? sheet->end : at + SAMPLE_BYTES;
    bool spaces = false, decimals = false, others = false;
    for (const char *start = at; at <= end; at++) {
        if (at == end || *at == '\n' || *at == '\r') {
            if (spaces && decimals && !others)
                return true;
            spaces = decimals = others = false;
        } else if (*at == ',' && at > start && at + 1 < end) {
            bool decimal = isdigit((unsigned char)at[-1]) && isdigit((unsigned char)at[1]);
            spaces |= at[1] == ' ';
            decimals |= decimal;
            others |= !decimal && at[1] != ' ';
        } else if (*at == '.' && at > start && at + 1 < end) {
            others |= isdigit((unsigned char)at[-1]) && isdigit((unsigned char)at[1]) && spaces && decimals;
        }
    }
    return false;
}

static struct survey choose_dialect(struct sheet *sheet, struct place start)
{
    struct survey best = {0};
    struct dialect chosen = {','};
    for (const struct dialect *dialect = dialects; dialect < dialects + COUNT_OF(dialects); dialect++) {
        if ((dialect->spaced && !may_be_spaced(sheet, start.at)) || (dialect->delimiter == ' ' && best.score))
            continue;
        struct survey survey = survey_dialect(sheet, *dialect, start);
        if (survey.score > best.score || (dialect->spaced && survey.score == best.score && chosen.delimiter == ',' &&
                                          survey.score && survey.cells < best.cells)) {
            best = survey;
            chosen = *dialect;
        }
    }
    sheet->delimiter = chosen.delimiter;
    sheet->spaced = chosen.spaced;
    return best;
}

/* Data has no words where the typical record has numbers, and is not a title with a number or two. */
static bool is_data(const struct sheet *sheet, const struct buffer *numeric, const struct survey *survey)
{
    for (size_t i = 0; i < numeric->size; i++)
        if (numeric->data[i] && *sheet_cell(sheet, i) && !sheet_count_numbers(sheet, i))
            return false;
    return !is_comment(sheet) && count_numeric(sheet) > 0 && 2 * count_filled(sheet) > survey->numeric;
}

/* The header is the fullest record before the data; what else stands there is a title. */
static dirk_status find_header(struct sheet *sheet, struct place start, const struct survey *survey,
                               struct place *header, dirk_error *error)
{
    struct buffer numeric = {0};
    bool found;
    go_to(sheet, survey->typical);
    dirk_status status = read_record(sheet, &found, error);
    for (size_t i = 0; i < sheet->cells; i++)
        buffer_append(&numeric, &(bool){sheet_count_numbers(sheet, i) > 0}, 1);
    size_t most = count_filled(sheet) / 2;
    go_to(sheet, start);
    *header = start;
    while (status == DIRK_OK && sheet->at < survey->typical.at) {
        struct place place = {sheet->at, sheet->next_line};
        status = read_record(sheet, &found, error);
        if (status == DIRK_OK && is_data(sheet, &numeric, survey)) {
            go_to(sheet, place);
            break;
        }
        if (count_filled(sheet) > most) {
            most = count_filled(sheet);
            sheet->has_header = true;
            *header = place;
        }
    }
    if (!sheet->has_header)
        *header = (struct place){sheet->at, sheet->next_line};
    buffer_free(&numeric);
    return status;
}

/* Without the "# " that NumPy puts first, a stray byte order mark, or spaces. */
static const char *trim_name(struct sheet *sheet, size_t column)
{
    char *name = (char *)sheet_cell(sheet, column);
    name += strncmp(name, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    name += strspn(name, column ? " " : "# ");
    for (size_t length = strlen(name); length && name[length - 1] == ' '; length--)
        name[length - 1] = 0;
    return name;
}

dirk_status sheet_start_csv(struct sheet *sheet, dirk_error *error)
{
    const struct place start = {sheet->at, 1};
    struct survey survey = choose_dialect(sheet, start);
    struct place header = start;
    sheet->has_header = !survey.score;
    if (survey.score)
        TRY(find_header(sheet, start, &survey, &header, error));
    go_to(sheet, header);
    bool found = false;
    if (sheet->has_header)
        TRY(read_record(sheet, &found, error));
    for (size_t i = 0; i < (found ? sheet->cells : survey.cells); i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i + 1);
        TRY(sheet_add_column(sheet, found ? trim_name(sheet, i) : number, error));
    }
    return DIRK_OK;
}

static bool repeats_header(struct sheet *sheet)
{
    bool same = sheet->has_header && !isdigit((unsigned char)*sheet_cell(sheet, 0));
    for (size_t i = 0; same && i < sheet_columns(sheet); i++)
        same = strcasecmp(sheet_cell(sheet, i), sheet_name(sheet, i)) == 0 ||
               (i == 0 && *sheet_cell(sheet, 0) && strcasecmp(trim_name(sheet, 0), sheet_name(sheet, 0)) == 0);
    return same;
}

dirk_status sheet_next_csv(struct sheet *sheet, bool *found, dirk_error *error)
{
    sheet->restarted = false;
    for (bool skipped = true; skipped;) {
        TRY(read_record(sheet, found, error));
        bool header = *found && repeats_header(sheet);
        sheet->restarted |= header;
        skipped = header || (*found && is_comment(sheet) && count_numeric(sheet) == 0);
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
