/* Each separator is tried on the first rows, and the one that finds their numbers best is taken. */
#include "base/text.h"
#include "io/text/table.h"

/* In the order of preference. Commas and spaces also occur within cells, so they come last. */
static const char separators[] = {'\t', ';', '|', ',', VP_SPACES, VP_ONE_COLUMN};
enum { COMMA = 3, SPACES, ONE_COLUMN, WIDTH_SLOTS = 64 };

/* The rows of one width, and the last line without a number before the first of them. */
typedef struct {
    int64_t width, weight, header_width, header_used;
    bool header_is_comment;
} row_shape;

/* Rows are counted by their weights. */
typedef struct {
    int64_t rows;         /* that have a number, and several cells if there is a separator */
    int64_t rows_of_only; /* those that have nothing else */
    int64_t numbers;      /* in all of them */
    row_shape usual;
    bool failed, has_comma_numbers;
    bool has_decimals; /* a second cell that, as a column of its own, would have a needless zero or sign */
    char example[64];  /* the first row */
} trial;

static void count_row(const vp_records *records, trial *result) {
    bool has_words = false;
    for (int64_t i = 0; i < records->used; i++) {
        vp_cell_kind kind = vp_classify_cell(vp_cell(records, i));
        has_words |= vp_is_words(kind);
        result->numbers += vp_is_number(kind);
        result->has_comma_numbers |= kind.valid[VP_COMMA] && strchr(vp_cell(records, i), ',');
    }
    if (!result->rows)
        snprintf(result->example, sizeof result->example, "line %" PRId64 ", '%.*s',", records->line,
                 (int)vp_min(records->raw_length, 39), records->raw);
    result->rows += records->weight;
    result->rows_of_only += has_words ? 0 : records->weight;
    const char *second = vp_cell(records, 1);
    result->has_decimals |= !strcmp(vp_cell(records, 0), "-0") || (second[0] == '0' && second[1]);
}

/* A separator under which the quotes make no sense is judged by the rows before that. */
static trial try_separator(vp_table *table, char separator) {
    vp_records *records = &table->records;
    trial result = {0};
    row_shape shapes[WIDTH_SLOTS] = {{0}}, next = {0};
    int64_t names = 0; /* in the last header that is no comment */
    vastpix_error ignored;
    vp_rewind_records(records, separator);
    while (!(result.failed = vp_next_record(records, &ignored)) && vp_in_first_rows(records)) {
        const bool is_comment = records->is_comment && !(records->may_be_row && records->count == names);
        if (records->used && (is_comment || !vp_has_number(records))) {
            next = (row_shape){0, 0, records->count, records->used, is_comment};
            names = is_comment || records->line == table->skipped_line ? names : records->count;
        } else if (records->used && (records->count > 1 || separator == VP_ONE_COLUMN)) {
            count_row(records, &result);
            row_shape *shape = &shapes[(next.width = records->count) % WIDTH_SLOTS];
            *shape = shape->width == next.width ? *shape : next;
            shape->weight += records->weight;
            result.usual = shape->weight > result.usual.weight ? *shape : result.usual;
        }
    }
    return result;
}

static int merit(const vp_table *table, int index, const trial *result) {
    const bool fits_header = result->usual.header_width == result->usual.width;
    if (index == COMMA && table->mark == VP_COMMA && !fits_header)
        return 0;
    return 1 + (2 * result->rows_of_only > result->rows ? 8 : 0) + (index < COMMA ? 4 : fits_header ? 2 : 0);
}

/* "1,5" is two cells, or one number. Sets `chosen` to COMMA or ONE_COLUMN. */
static vastpix_status settle_commas(const vp_table *table, const trial *trials, int *chosen,
                                    vastpix_error *error) {
    const vp_read_request *request = &table->source->request;
    const char *column = request->column;
    const trial *split = &trials[COMMA];
    bool has_header = split->usual.header_width && !split->usual.header_is_comment;
    bool names_several =
        column && (strchr(column, ',') || (vp_is_digit(*column) && strcmp(column, "1") != 0));
    bool is_split =
        table->mark == VP_POINT || (has_header && split->usual.header_width > 1) || split->usual.width > 2;
    bool looks_whole = !is_split && (has_header || split->has_decimals);
    *chosen = ONE_COLUMN;
    if (table->mark == VP_COMMA || trials[ONE_COLUMN].rows > split->rows ||
        (looks_whole && (has_header ? !names_several : !column)))
        return VASTPIX_OK;
    /* The column was chosen for the main input, so it does not outvote what another file shows. */
    if (looks_whole && request->is_further_input)
        vp_warn(
            request->listener, table->source->path,
            "%s is read as one number, so --column does not apply; if it is two columns, add --decimal point",
            split->example);
    else
        *chosen = COMMA;
    return is_split || column ? VASTPIX_OK
                              : vp_usage(error,
                                         "%s may be two columns or one number with a decimal comma; choose a "
                                         "column with --column, or add --decimal comma",
                                         split->example);
}

/* Where commas fit the header and another separator fits the rows, or both fit all, the merits do not decide.
 */
static vastpix_status settle_rivals(const vp_table *table, const trial *trials, int *chosen,
                                    vastpix_error *error) {
    const trial *commas = &trials[COMMA], *best = &trials[*chosen];
    const row_shape usual = commas->usual;
    bool fits_header = usual.header_used > 1 && usual.header_width == usual.width && !usual.header_is_comment;
    if (*chosen < COMMA && fits_header && best->usual.header_used == 1 && commas->rows >= best->rows) {
        *chosen = COMMA;
        if (commas->numbers <= best->numbers)
            return vp_fail(error, VASTPIX_ERROR_FILE,
                           "%s can be split in two ways, and the line above it has only commas; name the "
                           "separator in a first line such as sep=; or sep=,",
                           best->example);
    }
    if (*chosen == COMMA && !fits_header && usual.width == 2 && table->mark == VP_UNKNOWN_MARK &&
        trials[SPACES].has_comma_numbers && trials[SPACES].rows >= commas->rows)
        return vp_usage(
            error,
            "in %s the comma may be decimal or separate columns; add --decimal comma or --decimal point",
            commas->example);
    return VASTPIX_OK;
}

vastpix_status vp_find_separator(vp_table *table, vastpix_error *error) {
    vp_records *records = &table->records;
    vastpix_error ignored;
    vp_rewind_records(records, VP_ONE_COLUMN);
    /* Excel reads a first line such as "sep=;" as an instruction. */
    const char *line =
        vp_next_record(records, &ignored) || !records->count ? "" : records->raw + (*records->raw == '"');
    if (!strncasecmp(line, "sep=", 4) && line[4] && strchr("\t;|,: ", line[4])) {
        table->skipped_line = 1;
        table->separator = line[4];
        table->width = vp_max(try_separator(table, table->separator).usual.width, 1);
        return VASTPIX_OK;
    }
    trial trials[VP_COUNT(separators)];
    int64_t most_rows = 0;
    int chosen = ONE_COLUMN;
    for (int i = ONE_COLUMN; i >= 0; i--) {
        trials[i] = try_separator(table, separators[i]);
        most_rows = vp_max(most_rows, trials[i].rows);
        chosen = trials[i].failed ? i : chosen; /* if that hid all numbers, the next reading reports it */
    }
    for (int i = 0, best = -1; i <= ONE_COLUMN; i++) {
        if (2 * trials[i].rows > most_rows && merit(table, i, &trials[i]) > best) {
            best = merit(table, i, &trials[i]);
            chosen = i;
        }
    }
    if ((chosen == COMMA || chosen == ONE_COLUMN) && trials[COMMA].rows &&
        trials[ONE_COLUMN].rows >= trials[COMMA].rows)
        VP_TRY(settle_commas(table, trials, &chosen, error));
    VP_TRY(settle_rivals(table, trials, &chosen, error));
    table->separator = separators[chosen];
    table->width = vp_max(trials[chosen].usual.width, 1);
    return VASTPIX_OK;
}
