/* Where the samples start. A row that may be a sample with a typing error is never passed over in silence: it
 * is left in, and gets an error if its chosen cell is no number, or else there is a warning. */
#include "base/text.h"
#include "io/text/table.h"

#include <stdlib.h>

bool vp_has_number(const vp_records *records) {
    for (int64_t i = 0; i < records->used; i++)
        if (vp_is_number(vp_classify_cell(vp_cell(records, i))))
            return true;
    return false;
}

/* A marked line is a row if it has the table's shape. "#12" fits among labels, and below a header among
 * numbers too; but "#0.5" or "#2024-01-31" among their like is a row that was commented out. */
static bool is_remark(const vp_table *table, const vp_records *records) {
    if (!records->may_be_row || records->count != table->width || table->is_one_row)
        return records->is_comment;
    const char *first = vp_cell(records, 0);
    const vp_column_kind kind = table->columns[0].kind;
    if (kind == VP_LABELS && *first == '#')
        return false;
    if ((*first != '#' || table->separator == VP_SPACES) && !vp_has_number(records))
        return true;
    if (*first == '#' && !first[1 + strspn(first + 1, "0123456789")] && kind != VP_DATES)
        return records->line <= table->names_line;
    return !table->header_line || kind == VP_NUMBERS || kind == VP_DATES;
}

bool vp_may_be_sample(const vp_table *table, const vp_records *records) {
    const char *first = vp_cell(records, 0);
    return records->may_be_row && *first == '#' && records->count == table->width && table->header_line &&
           records->line >= table->first_line && table->separator != VP_SPACES && vp_has_number(records) &&
           !(table->columns[0].kind == VP_DATES ? vp_is_digit(first[1])
                                                : vp_is_number(vp_classify_cell(first + 1)));
}

bool vp_is_sample(const vp_table *table, const vp_records *records) {
    return records->line >= table->first_line && records->line <= table->last_line &&
           !is_remark(table, records) &&
           (records->used || (table->width == 1 && memchr(records->raw, '"', records->raw_length)));
}

static vastpix_status weigh_columns(vp_table *table, vp_records *records, vastpix_error *error) {
    vastpix_status status;
    vp_rewind_records(records, table->separator);
    while (!(status = vp_next_record(records, error)) && vp_in_first_rows(records)) {
        if (records->count == table->width && records->line > table->skipped_line && !vp_has_number(records))
            table->names_line = vp_min(table->names_line, records->line);
        if (records->is_comment != records->may_be_row || records->count != table->width ||
            !vp_has_number(records))
            continue;
        for (int64_t i = records->is_comment; i < table->width; i++) {
            const char *cell = vp_cell(records, i);
            const vp_cell_kind kind = vp_classify_cell(cell);
            table->columns[i].weights[kind.missing         ? VP_EMPTY_COLUMN
                                      : vp_is_number(kind) ? VP_NUMBERS
                                      : vp_is_digit(*cell) ? VP_DATES
                                                           : VP_LABELS] += records->weight;
        }
    }
    for (vp_column *column = table->columns; column < table->columns + table->width; column++) {
        const int64_t *of = column->weights, others = of[VP_DATES] + of[VP_LABELS];
        column->kind = !(of[VP_NUMBERS] + others)      ? VP_EMPTY_COLUMN
                       : of[VP_NUMBERS] >= others      ? VP_NUMBERS
                       : of[VP_DATES] >= of[VP_LABELS] ? VP_DATES
                                                       : VP_LABELS;
    }
    return status;
}

/* "1.2.3", "12x" and "1e999", but not "2theta". */
static bool is_mistyped_number(const char *text) {
    int letters = 0;
    for (const char *letter = text; *letter; letter++)
        letters += ((*letter | 32) >= 'a' && (*letter | 32) <= 'z') || *letter & 0x80;
    const char *start = text + strspn(text, "+-.,($");
    return (letters <= 2 && vp_is_digit(*start)) ||
           (strcmp(start, "\uFF10") >= 0 && strcmp(start, "\uFF1A") < 0);
}

typedef struct {
    bool numbers; /* or mistyped ones, in a column of numbers */
    bool words;   /* in a column of numbers or dates */
    bool dated, only_dashes;
    bool counts_up; /* 0, 1, 2 after its first cell, as pandas names the columns of a plain array */
} row_traits;

static row_traits traits_of(const vp_table *table, const vp_records *records) {
    row_traits traits = {.only_dashes = true, .counts_up = true};
    bool mistyped = false;
    for (int64_t i = records->is_comment; i < vp_min(records->count, table->width); i++) {
        const char *cell = vp_cell(records, i);
        const vp_cell_kind kind = vp_classify_cell(cell);
        char *rest;
        traits.only_dashes &= !cell[strspn(cell, "-")];
        traits.counts_up &= !i || (strtoll(cell, &rest, 10) == i - 1 && *cell && !*rest);
        const vp_column_kind column = kind.missing ? VP_EMPTY_COLUMN : table->columns[i].kind;
        if (column == VP_NUMBERS && vp_is_number(kind))
            traits.numbers = true;
        else if (column == VP_NUMBERS && is_mistyped_number(cell))
            mistyped = true;
        else if (column == VP_DATES && vp_is_digit(*cell))
            traits.dated = true;
        else
            traits.words |= column == VP_NUMBERS || column == VP_DATES;
    }
    /* A whole row like "1H,13C" is a header. */
    traits.numbers |= mistyped && (traits.dated || table->width == 1);
    traits.words |= mistyped && !traits.numbers;
    return traits;
}

static vastpix_status find_first_sample(vp_table *table, vp_records *records, vastpix_error *error) {
    int64_t guessed_line = 0, rows = 0;
    vastpix_status status;
    vp_rewind_records(records, table->separator);
    while (!(status = vp_next_record(records, error)) && vp_in_first_rows(records)) {
        if (!records->used || is_remark(table, records) || records->line == table->skipped_line)
            continue;
        const row_traits traits = traits_of(table, records);
        const char *first = vp_cell(records, 0);
        const bool is_full = records->count >= table->width && records->used <= table->width;
        /* Right below a header, a row without numbers may be units, or a sample such as "ERR". Only units
         * have brackets. */
        const bool is_doubtful = records->line == table->first_line && table->header_width >= table->width &&
                                 !strchr("([", *vp_cell(records, records->used - 1));
        if (!rows++ && is_full && table->width > 1 && !*first && table->columns[0].kind && traits.numbers)
            guessed_line = traits.counts_up ? 0 : records->line;
        else if (traits.numbers && !traits.words && is_full)
            break;
        else if (!traits.numbers && (traits.words || !is_full || (is_doubtful && traits.only_dashes)) &&
                 !(traits.dated && table->header_width > 1))
            guessed_line = !is_doubtful ? 0 : guessed_line ? guessed_line : records->line;
        else if (traits.numbers && traits.words && !traits.dated && !vp_is_number(vp_classify_cell(first)))
            guessed_line = guessed_line ? guessed_line : records->line;
        else
            continue;
        if (records->used > 1 || records->count >= table->width) {
            table->header_width = vp_max(records->used, is_doubtful ? table->header_width : 0);
            table->header_line = records->line;
        }
        table->first_line = records->next_line;
    }
    if (guessed_line)
        vp_warn(table->source->request.listener, table->source->path,
                "line %" PRId64 " could be a sample, but is taken as part of the header", guessed_line);
    return status;
}

/* Makes room for this many columns, which start zeroed. */
static vastpix_status widen(vp_table *table, int64_t count, vastpix_error *error) {
    if (count > VP_MAX_COLUMNS)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "the table is over the limit of %d columns; put one sample on each line",
                       VP_MAX_COLUMNS);
    vp_column *columns = realloc(table->columns, count * sizeof *columns);
    if (!columns)
        return vp_no_memory(error);
    for (table->columns = columns; table->column_count < count;)
        columns[table->column_count++] = (vp_column){0};
    return VASTPIX_OK;
}

vastpix_status vp_find_heading(vp_table *table, vastpix_error *error) {
    table->first_line = table->skipped_line + 1;
    table->names_line = INT64_MAX;
    VP_TRY(widen(table, table->width, error));
    VP_TRY(weigh_columns(table, &table->records, error));
    VP_TRY(find_first_sample(table, &table->records, error));
    return widen(table, vp_max(table->width, table->header_width), error);
}
