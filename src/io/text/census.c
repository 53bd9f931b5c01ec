/* A reading of all of a table's rows: its length, and what each column holds. */
#include "base/text.h"
#include "io/text/table.h"

static const char no_sample[] = "start any line that is no sample with '# '";

static void note(vp_example *example, int64_t line, const char *text) {
    if (!example->line && (example->line = line))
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

/* Returns whether it is a label where the others are numbers or dates, as in a row of totals. */
static bool count_cell(vp_column *column, int64_t line, const char *text) {
    const vp_cell_kind kind = vp_classify_cell(text);
    column->numbers += vp_is_number(kind);
    column->words += vp_is_words(kind);
    column->measures += vp_is_words(kind) && is_measure(text);
    column->whole_digits = (int)vp_max(column->whole_digits, kind.whole_digits);
    for (int mark = VP_POINT; mark <= VP_COMMA; mark++) {
        if (kind.valid[mark] && !kind.valid[!mark]) {
            note(&column->only[mark], line, text);
            column->shows_groups |= kind.grouped[mark];
        } else if (kind.valid[mark] && kind.grouped[!mark]) {
            note(&column->either[mark], line, text);
            column->pads_either |= *text && text[strlen(text) - 1] == '0';
        }
    }
    return vp_is_words(kind) && !vp_is_digit(*text) && *text != '#' &&
           (column->kind == VP_NUMBERS || column->kind == VP_DATES || names_a_total(text));
}

vastpix_status vp_check_other_line(const vp_table *table, vastpix_error *error) {
    const vp_records *records = &table->records;
    if (vp_may_be_sample(table, records))
        return vp_bad_line(error, records->line,
                           "may be a row or a comment; put quotes around '%.40s', or %s", vp_cell(records, 0),
                           no_sample);
    return VASTPIX_OK;
}

vastpix_status vp_count_row(vp_table *table, bool *is_odd, vastpix_error *error) {
    const vp_records *records = &table->records;
    if (records->used > table->column_count)
        return vp_bad_line(error, records->line,
                           "has %" PRId64 " cells, but the other rows have %" PRId64
                           "; put quotes around a cell that holds the separator, and %s",
                           records->used, table->width, no_sample);
    *is_odd = false;
    for (int64_t i = 0; i < records->used; i++)
        *is_odd |= count_cell(&table->columns[i], records->line, vp_cell(records, i));
    return VASTPIX_OK;
}

/* A row may leave out notes at its end; with a number missing, it is not clear which. */
vastpix_status vp_check_cells(const vp_table *table, int64_t count, int64_t line, vastpix_error *error) {
    for (int64_t i = count; i < table->column_count; i++)
        if (vp_holds_numbers(&table->columns[i]))
            return vp_bad_line(error, line,
                               "has only %" PRId64 " of the %" PRId64
                               " cells of the other rows; check that the file is complete, and %s",
                               count, table->width, no_sample);
    return VASTPIX_OK;
}

vastpix_status vp_refuse_total(int64_t line, vastpix_error *error) {
    return vp_bad_line(
        error, line,
        "has a word where the rows above have numbers or dates, as a total does; delete it, or %s",
        no_sample);
}

vastpix_status vp_take_census(vp_table *table, vastpix_error *error) {
    enum { ROWS_BETWEEN_REPORTS = 65536 };
    vp_records *records = &table->records;
    int64_t first_line = 0, last_line = 0, odd_line = 0, shortest = INT64_MAX, shortest_line = 0;
    int64_t last_blank = 0, first_gap = 0, gaps = 0; /* blank lines, and those between samples */
    vastpix_status status;
    vp_rewind_records(records, table->separator);
    while (!(status = vp_next_record(records, error)) && records->count) {
        if (!vp_is_sample(table, records)) {
            VP_TRY(vp_check_other_line(table, error));
            last_blank = !records->used && last_blank < last_line ? records->line : last_blank;
            continue;
        }
        bool is_odd;
        VP_TRY(vp_count_row(table, &is_odd, error));
        odd_line = is_odd && !odd_line ? records->line : odd_line;
        table->used = vp_max(table->used, records->used);
        shortest_line = records->count < shortest ? records->line : shortest_line;
        shortest = vp_min(shortest, records->count);
        if (last_blank > last_line && !gaps++)
            first_gap = last_blank;
        first_line = first_line ? first_line : records->line;
        last_line = records->line;
        if (++table->length % ROWS_BETWEEN_REPORTS == 0)
            VP_TRY(vp_report_progress(table->source->request.listener, 0, error));
    }
    VP_TRY(status);
    table->first_line = first_line;
    table->last_line = last_line;
    if (odd_line == last_line && table->width > 1 && table->length > 1 && shortest_line != odd_line)
        return vp_refuse_total(odd_line, error);
    VP_TRY(vp_check_cells(table, shortest, shortest_line, error));
    /* In one column, an empty line may also be an empty cell, unless the whole file is double-spaced. */
    if (gaps && table->width == 1 && (table->length <= 2 || gaps < table->length - 1))
        vp_warn(table->source->request.listener, table->source->path,
                "line %" PRId64
                " is empty, and is passed over like any other such; for a missing sample, write NaN",
                first_gap);
    return VASTPIX_OK;
}

/* Whether numbers such as "1.987" may be thousands, in a table that shows no decimal mark. Semicolons go with
 * decimal commas. Elsewhere whole numbers beside them suggest it, unless one is long enough to need a group.
 */
static bool may_be_grouped(const vp_table *table, const vp_column *own) {
    return table->separator != ',' && own->whole_digits <= 3 &&
           (table->separator == ';' || own->whole_digits == 3 || (own->whole_digits && own->pads_either));
}

vastpix_status vp_find_mark(const vp_table *table, const vp_column *own, int *mark, vastpix_error *error) {
    const vp_example *point = &own->only[VP_POINT], *comma = &own->only[VP_COMMA];
    if ((*mark = table->mark) != VP_UNKNOWN_MARK)
        return VASTPIX_OK;
    if (point->line && comma->line)
        return vp_bad_line(error, point->line,
                           "has a decimal point ('%s'), but line %" PRId64
                           " a decimal comma ('%s'); use one of them throughout",
                           point->text, comma->line, comma->text);
    bool shown[2] = {point->line, comma->line}, shows_groups = false;
    for (const vp_column *other = table->columns; other < table->columns + table->column_count; other++) {
        for (int i = VP_POINT; i <= VP_COMMA; i++)
            shown[i] |= !point->line && !comma->line && vp_holds_numbers(other) && other->only[i].line;
        shows_groups |= other->shows_groups && vp_holds_numbers(other);
    }
    const bool is_shown = shown[VP_POINT] != shown[VP_COMMA];
    *mark = is_shown ? shown[VP_COMMA] : own->either[VP_COMMA].line && table->separator == ';';
    /* To take "1,234" for 1234 needs evidence: a number such as "1,234.5", or points and a comma as
     * separator. */
    const int doubtful =
        !is_shown && own->either[VP_POINT].line && may_be_grouped(table, own) ? VP_POINT : !*mark;
    if (!own->either[doubtful].line ||
        (is_shown && (shows_groups || (*mark == VP_POINT && table->separator == ','))))
        return VASTPIX_OK;
    return vp_usage(error,
                    "line %" PRId64 " has '%s', whose %s may be decimal or separate thousands; say which "
                    "mark is the decimal one with --decimal point or --decimal comma",
                    own->either[doubtful].line, own->either[doubtful].text,
                    doubtful == VP_COMMA ? "comma" : "point");
}
