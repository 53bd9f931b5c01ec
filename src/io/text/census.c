#include "io/text/census.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void note(vp_example *example, int64_t line, const char *text) {
    if (example->line)
        return;
    example->line = line;
    snprintf(example->text, sizeof example->text, "%s", text);
}

static bool is_measure(const char *text) {
    const char *number = text + strspn(text, "+-$"), *unit = number + strspn(number, "0123456789.,");
    return vp_is_digit(*number) && (*unit || *text == '$') && strlen(unit) <= 6 &&
           !strpbrk(unit, "0123456789");
}

static bool names_a_total(const char *text) {
    static const char *const names[] = {"total", "totals", "grand total", "sum", "mean", "average"};
    for (size_t i = 0; i < VP_COUNT(names); i++)
        if (!strncasecmp(text, names[i], strlen(names[i])) && strchr(": ", text[strlen(names[i])]))
            return true;
    return false;
}

static void count_cell(vp_column_census *column, int64_t line, const char *text, vp_cell_kind kind) {
    column->numbers += vp_is_number(kind);
    column->words += vp_is_words(kind);
    column->measures += vp_is_words(kind) && is_measure(text);
    for (int mark = VP_POINT; mark <= VP_COMMA; mark++) {
        if (kind.valid[mark] && !kind.valid[!mark]) {
            note(&column->only[mark], line, text);
            column->shows_groups |= kind.grouped[mark];
        } else if (kind.valid[mark] && kind.grouped[!mark]) {
            note(&column->either[mark], line, text);
        }
    }
}

/* Returns whether the row has a label where the others have numbers or dates, as a row of totals does. */
static bool count_row(const vp_table *table, const vp_records *records, vp_census *census) {
    bool stands_out = false;
    for (int64_t i = 0; i < records->used; i++) {
        const char *cell = vp_cell(records, i);
        vp_cell_kind kind = vp_classify_cell(cell);
        count_cell(&census->columns[i], records->line, cell, kind);
        if (vp_is_words(kind) && !vp_is_digit(*cell) && i < table->width)
            stands_out |= table->kinds[i] == VP_NUMBERS || table->kinds[i] == VP_DATES || names_a_total(cell);
    }
    census->used = vp_max(census->used, records->used);
    if (records->count < census->shortest) {
        census->shortest = records->count;
        census->shortest_line = records->line;
    }
    return stands_out && table->width > 1;
}

typedef struct {
    int64_t first_pending; /* since the last sample */
    int64_t first, gaps;   /* between samples */
} blank_lines;

/* In one column, an empty line may also be an empty cell, unless the whole file is double-spaced. */
static void warn_of_blank_lines(const vp_table *table, const blank_lines *blanks, vp_source *source) {
    if (blanks->gaps && table->width == 1 && (table->length <= 2 || blanks->gaps < table->length - 1))
        vp_warn(source->request.listener, source->path,
                "line %" PRId64
                " is empty, and is passed over like any other such; for a missing sample, write NaN",
                blanks->first);
}

vastpix_status vp_take_census(vp_table *table, vp_records *records, vp_source *source, vp_census *census,
                              vastpix_error *error) {
    enum { ROWS_BETWEEN_REPORTS = 65536 };
    *census = (vp_census){.width = vp_max(table->width, table->header_width), .shortest = INT64_MAX};
    if (census->width > VP_MAX_COLUMNS)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "the table is over the limit of %d columns; put one sample on each line",
                       VP_MAX_COLUMNS);
    if (!(census->columns = calloc(census->width, sizeof *census->columns)))
        return vp_no_memory(error);
    blank_lines blanks = {0};
    int64_t first_line = 0, last_line = 0, odd_line = 0, odd_rows = 0;
    vp_rewind_records(records, table->start, table->separator);
    while (true) {
        VP_TRY(vp_next_record(records, error));
        if (!records->count)
            break;
        if (!vp_is_sample(table, records)) {
            if (table->length && vp_is_blank(records) && !blanks.first_pending)
                blanks.first_pending = records->line;
            continue;
        }
        if (records->used > census->width)
            return vp_fail(error, VASTPIX_ERROR_FILE,
                           "line %" PRId64 " has %" PRId64 " cells, but the other rows have %" PRId64
                           "; put quotes around "
                           "a cell that holds the separator, and start any line that is no sample with '#'",
                           records->line, records->used, table->width);
        if (count_row(table, records, census) && !odd_rows++)
            odd_line = records->line;
        blanks = (blank_lines){0, blanks.gaps ? blanks.first : blanks.first_pending,
                               blanks.gaps + (blanks.first_pending > 0)};
        first_line = first_line ? first_line : records->line;
        last_line = records->line;
        if (++table->length % ROWS_BETWEEN_REPORTS == 0)
            VP_TRY(vp_report_progress(source->request.listener, 0, error));
    }
    if (odd_line && odd_line == last_line && table->length > 1 && census->shortest_line != odd_line)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "line %" PRId64
                       " has a word where the rows above have numbers or dates, as a total does; if it is "
                       "no sample, delete it or start it with '#'",
                       odd_line);
    table->first_line = first_line;
    table->last_line = last_line;
    warn_of_blank_lines(table, &blanks, source);
    return VASTPIX_OK;
}

vastpix_status vp_find_mark(const vp_table *table, const vp_census *census, int64_t column, int *mark,
                            vastpix_error *error) {
    const vp_column_census *own = &census->columns[column];
    if ((*mark = table->mark) != VP_UNKNOWN_MARK)
        return VASTPIX_OK;
    if (own->only[VP_POINT].line && own->only[VP_COMMA].line)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "line %" PRId64 " has a decimal point ('%s'), but line %" PRId64
                       " a decimal comma ('%s'); use one of them throughout",
                       own->only[VP_POINT].line, own->only[VP_POINT].text, own->only[VP_COMMA].line,
                       own->only[VP_COMMA].text);
    bool shown[2] = {false, false}, shows_groups = false;
    for (const vp_column_census *other = census->columns; other < census->columns + census->width; other++) {
        bool counts = other == own ||
                      (!own->only[VP_POINT].line && !own->only[VP_COMMA].line && vp_holds_numbers(other));
        for (int i = VP_POINT; i <= VP_COMMA && counts; i++)
            shown[i] |= other->only[i].line != 0;
        shows_groups |= other->shows_groups && vp_holds_numbers(other);
    }
    bool is_shown = shown[VP_POINT] != shown[VP_COMMA];
    *mark = is_shown ? shown[VP_COMMA] : own->either[VP_COMMA].line && table->separator == ';';
    /* To take "1,234" for 1234 needs evidence: a number such as "1,234.5", or points and a comma as
     * separator. */
    const vp_example *grouped = &own->either[!*mark];
    if (!grouped->line || (is_shown && (shows_groups || (*mark == VP_POINT && table->separator == ','))))
        return VASTPIX_OK;
    return vp_usage(error,
                    "line %" PRId64
                    " has '%s', whose %s may be decimal or separate thousands; say which mark is the "
                    "decimal one with --decimal point or --decimal comma",
                    grouped->line, grouped->text, *mark == VP_POINT ? "comma" : "point");
}
