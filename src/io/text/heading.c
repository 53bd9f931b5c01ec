/* Where the samples start. A row that may be a sample with a typing error is never passed over in silence: it
 * is left in, and gets an error if its chosen cell is no number, or else there is a warning. */
#include "base/text.h"
#include "io/text/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* "#12,5" is a row if the first column holds labels. */
static bool is_remark(const vp_table *table, const vp_records *records) {
    if (!records->is_comment)
        return false;
    const char *first = vp_cell(records, 0);
    return table->kinds[0] != VP_LABELS || records->count != table->width || *first != '#' || !first[1] ||
           first[1] == ' ' || first[1] == '#';
}

bool vp_is_sample(const vp_table *table, const vp_records *records) {
    if (records->line < table->first_line || records->line > table->last_line || is_remark(table, records))
        return false;
    return !vp_is_blank(records) || (table->width == 1 && memchr(records->raw, '"', records->raw_length));
}

typedef struct {
    int64_t numbers, dates, labels;
} column_weights;

static void weigh_row(const vp_table *table, const vp_records *records, int64_t weight,
                      column_weights *weights) {
    for (int64_t i = 0; i < table->width; i++) {
        const char *cell = vp_cell(records, i);
        vp_cell_kind kind = vp_classify_cell(cell);
        if (!kind.missing)
            *(vp_is_number(kind)   ? &weights[i].numbers
              : vp_is_digit(*cell) ? &weights[i].dates
                                   : &weights[i].labels) += weight;
    }
}

static vastpix_status weigh_columns(vp_table *table, vp_records *records, column_weights *weights,
                                    vastpix_error *error) {
    vp_rewind_records(records, table->start, table->separator);
    for (int64_t weight = 1;; weight += !records->is_comment && !vp_is_blank(records)) {
        VP_TRY(vp_next_record(records, error));
        if (!vp_in_first_rows(records, weight))
            break;
        if (!records->is_comment && records->count == table->width && vp_has_number(records))
            weigh_row(table, records, weight, weights);
    }
    for (int64_t i = 0; i < table->width; i++) {
        column_weights of = weights[i];
        table->kinds[i] = !(of.numbers + of.dates + of.labels) ? VP_EMPTY_COLUMN
                          : of.numbers >= of.dates + of.labels ? VP_NUMBERS
                          : of.dates >= of.labels              ? VP_DATES
                                                               : VP_LABELS;
    }
    return VASTPIX_OK;
}

/* "1.2.3", "12x" and "1e999", but not "2theta". */
static bool is_mistyped_number(const char *text) {
    int letters = 0;
    for (const char *letter = text; *letter; letter++)
        letters += ((*letter | 32) >= 'a' && (*letter | 32) <= 'z') || *letter & 0x80;
    const uint8_t *start = (const uint8_t *)text + strspn(text, "+-.,($");
    bool full_width_digit = start[0] == 0xEF && start[1] == 0xBC && start[2] >= 0x90 && start[2] <= 0x99;
    return full_width_digit || (letters <= 2 && vp_is_digit(*start));
}

typedef struct {
    bool numbers; /* or mistyped ones, in a column of numbers */
    bool mistyped;
    bool words; /* in a column of numbers or dates */
    bool dated;
} row_traits;

static row_traits traits_of(const vp_table *table, const vp_records *records) {
    row_traits traits = {0};
    for (int64_t i = 0; i < vp_min(records->used, table->width); i++) {
        const char *cell = vp_cell(records, i);
        vp_cell_kind kind = vp_classify_cell(cell);
        if (kind.missing)
            continue;
        if (table->kinds[i] == VP_NUMBERS)
            *(vp_is_number(kind)         ? &traits.numbers
              : is_mistyped_number(cell) ? &traits.mistyped
                                         : &traits.words) = true;
        else if (table->kinds[i] == VP_DATES)
            *(vp_is_digit(*cell) ? &traits.dated : &traits.words) = true;
    }
    /* A whole row like "1H,13C" is a header. */
    *(traits.numbers || traits.dated || table->width == 1 ? &traits.numbers : &traits.words) |=
        traits.mistyped;
    return traits;
}

/* pandas names the columns of a plain array 0, 1, 2, and leaves the name of the index empty. */
static bool is_pandas_header(const vp_records *records) {
    bool matches = records->count > 1 && !*vp_cell(records, 0);
    for (int64_t i = 1; i < records->count && matches; i++) {
        char name[24];
        snprintf(name, sizeof name, "%" PRId64, i - 1);
        matches = !strcmp(vp_cell(records, i), name);
    }
    return matches;
}

/* Right below a header, a row without numbers may be units, or a sample such as "ERR". Only units have
 * brackets. */
static bool follows_header(const vp_table *table, const vp_records *records) {
    return table->header_line && records->line == table->first_line && table->header_width >= table->width &&
           !strchr("([", *vp_cell(records, records->used - 1));
}

static bool has_only_dashes(const vp_records *records) {
    for (int64_t i = 0; i < records->used; i++)
        if (vp_cell(records, i)[strspn(vp_cell(records, i), "-")])
            return false;
    return true;
}

static void note_title(vp_table *table, const vp_records *records) {
    if (records->used > 1 || records->count >= table->width) {

        table->header_width = vp_max(records->used, follows_header(table, records) ? table->header_width : 0);
        table->header_line = records->line;
    }
    table->first_line = records->next_line;
}

static vastpix_status find_first_sample(vp_table *table, vp_records *records, vp_source *source,
                                        vastpix_error *error) {
    int64_t guessed_line = 0;
    vp_rewind_records(records, table->start, table->separator);
    for (int64_t weight = 1;;) {
        VP_TRY(vp_next_record(records, error));
        if (!vp_in_first_rows(records, weight))
            break;
        if (vp_is_blank(records) || is_remark(table, records) || records->line == table->skipped_line)
            continue;
        row_traits traits = traits_of(table, records);
        bool is_full = records->count >= table->width && records->used <= table->width;
        bool has_header = table->header_line && table->header_width > 1;
        bool is_first = weight++ == 1, is_doubtful = follows_header(table, records);
        if (is_first && is_full && table->width > 1 && !*vp_cell(records, 0) &&
            table->kinds[0] != VP_EMPTY_COLUMN && traits.numbers) {
            guessed_line = is_pandas_header(records) ? 0 : records->line;
        } else if (traits.numbers && !traits.words && is_full) {
            break;
        } else if (!traits.numbers &&
                   (traits.words || !is_full || (is_doubtful && has_only_dashes(records))) &&
                   !(traits.dated && has_header)) {
            guessed_line = !is_doubtful ? 0 : guessed_line ? guessed_line : records->line;
        } else if (traits.numbers && traits.words && !traits.dated &&
                   !vp_is_number(vp_classify_cell(vp_cell(records, 0)))) {
            guessed_line = guessed_line ? guessed_line : records->line;
        } else {
            continue;
        }
        note_title(table, records);
    }
    if (guessed_line)
        vp_warn(source->request.listener, source->path,
                "line %" PRId64 " could be a sample, but is taken as part of the header", guessed_line);
    return VASTPIX_OK;
}

vastpix_status vp_find_heading(vp_table *table, vp_records *records, vp_source *source,
                               vastpix_error *error) {
    column_weights *weights = calloc(table->width, sizeof *weights);
    table->kinds = calloc(table->width, 1);
    vastpix_status status =
        weights && table->kinds ? weigh_columns(table, records, weights, error) : vp_no_memory(error);
    free(weights);
    table->first_line = table->skipped_line + 1;
    table->last_line = INT64_MAX;
    return status ? status : find_first_sample(table, records, source, error);
}
