/* CSV: working out the delimiter and the header from the first records. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "client/formats/sheet.h"
#include "schema/fields.h"

enum { SAMPLE_RECORDS = 64, SAMPLE_BYTES = 1 << 20 };

struct dialect {
    char delimiter;
    bool spaced;
};

/* On a tie the earlier one wins: decimal commas split a file with semicolons evenly too. */
static const struct dialect dialects[] = {{'\t'}, {';'}, {'|'}, {','}, {',', true}, {' '}};

static size_t count_filled(const struct sheet *sheet)
{
    size_t filled = 0;
    for (size_t i = 0; i < sheet->cells; i++)
        filled += *sheet_cell(sheet, i) != 0;
    return filled;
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
        if (sheet_split_record(sheet, &found, &ignored) != DIRK_OK || !found)
            break;
        records[count] =
            (struct survey){0, sheet->cells, place, sheet_is_comment(sheet) ? 0 : sheet_count_numeric(sheet)};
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
    if (!memchr(at, ' ', (size_t)(end - at)))
        return false;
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
                                          survey.score && survey.cells <= best.cells)) {
            best = survey;
            chosen = *dialect;
        }
    }
    sheet->delimiter = chosen.delimiter;
    sheet->spaced = chosen.spaced;
    return best;
}

static bool is_missing(const char *cell)
{
    static const char *const words[] = {"", "None", "NA", "N/A", "n/a", "#N/A", "<NA>", "-", NULL};
    return fields_find_choice(words, cell) >= 0;
}

/* pandas names an array's columns 0, 1, 2…, after an index that has no name. */
static bool counts_columns(const struct sheet *sheet)
{
    size_t first = !*sheet_cell(sheet, 0);
    bool counts = sheet->cells > first + 1;
    for (size_t i = first; counts && i < sheet->cells; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i - first);
        counts = strcmp(sheet_cell(sheet, i), number) == 0;
    }
    return counts;
}

/* Data has no words where the typical record has numbers, and is not a title with a number or two. */
static bool is_data(const struct sheet *sheet, const struct buffer *numeric, const struct survey *survey)
{
    for (size_t i = 0; i < numeric->size; i++)
        if (numeric->data[i] && !is_missing(sheet_cell(sheet, i)) && !sheet_count_numbers(sheet, i))
            return false;
    return !sheet_is_comment(sheet) && sheet_count_numeric(sheet) > 0 && 2 * count_filled(sheet) > survey->numeric;
}

/* The header is the fullest record before the data; what else stands there is a title. */
static dirk_status find_header(struct sheet *sheet, struct place start, const struct survey *survey,
                               struct place *header, dirk_error *error)
{
    struct buffer numeric = {0};
    bool found;
    go_to(sheet, survey->typical);
    dirk_status status = sheet_split_record(sheet, &found, error);
    bool fractions = false; /* among whole numbers, 0,1,2 may well be data */
    for (size_t i = 0; i < sheet->cells; i++) {
        bool number = sheet_count_numbers(sheet, i) > 0;
        buffer_append(&numeric, &number, 1);
        fractions |= number && strpbrk(sheet_cell(sheet, i), ".,");
    }
    size_t most = count_filled(sheet) / 2;
    go_to(sheet, start);
    *header = start;
    while (status == DIRK_OK && sheet->at < survey->typical.at) {
        struct place place = {sheet->at, sheet->next_line};
        status = sheet_split_record(sheet, &found, error);
        bool numbered = !sheet->has_header && counts_columns(sheet) && (fractions || !*sheet_cell(sheet, 0));
        if (status == DIRK_OK && !numbered && is_data(sheet, &numeric, survey)) {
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
        TRY(sheet_split_record(sheet, &found, error));
    for (size_t i = 0; i < (found ? sheet->cells : survey.cells); i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i + 1);
        TRY(sheet_add_column(sheet, found ? sheet_trim_name(sheet, i) : number, error));
    }
    return DIRK_OK;
}
