/* Each separator is tried on the first rows, and the one that finds their numbers best is taken. */
#include "base/text.h"
#include "io/text/table.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

/* In the order of preference. Commas and spaces also occur within cells, so they come last. */
static const char separators[] = {'\t', ';', '|', ',', VP_SPACES, VP_ONE_COLUMN};
enum { COMMA = 3, SPACES, ONE_COLUMN, WIDTH_SLOTS = 64 };

/* Rows are counted by their weights. */
typedef struct {
    int64_t rows;         /* that have a number, and several cells if there is a separator */
    int64_t rows_of_only; /* those that have nothing else */
    int64_t numbers;      /* in all of them */

    int64_t width;        /* the commonest */
    int64_t header_width; /* of the last line without a number before a row of that width */
    int64_t header_used;
    bool header_is_comment;
    bool has_stray_quote, has_comma_numbers;
    bool has_decimals; /* a second cell that, as a column of its own, would have a needless zero or sign */
    int64_t first_line;
    char example[40];
} trial;

typedef struct {
    int64_t width, weight, header_width, header_used;
    bool header_is_comment;
} width_slot;

static void count_row(const vp_records *records, int64_t weight, width_slot *slots, const width_slot *header,
                      trial *result) {
    bool has_words = false;
    for (int64_t i = 0; i < records->used; i++) {
        vp_cell_kind kind = vp_classify_cell(vp_cell(records, i));
        has_words |= vp_is_words(kind);
        result->numbers += vp_is_number(kind);
        result->has_comma_numbers |= kind.valid[VP_COMMA] && strchr(vp_cell(records, i), ',');
    }
    if (!result->rows) {
        result->first_line = records->line;
        snprintf(result->example, sizeof result->example, "%.*s", (int)records->raw_length, records->raw);
    }
    result->rows += weight;
    result->rows_of_only += has_words ? 0 : weight;
    const char *second = vp_cell(records, 1);
    result->has_decimals |= !strcmp(vp_cell(records, 0), "-0") || (second[0] == '0' && second[1]);
    width_slot *slot = &slots[records->count % WIDTH_SLOTS];
    if (slot->width != records->count)
        *slot = (width_slot){records->count, 0, header->header_width, header->header_used,
                             header->header_is_comment};
    slot->weight += weight;
}

/* A separator under which the quotes make no sense is judged by the rows before that. */
static trial try_separator(const vp_table *table, vp_records *records, char separator) {
    trial result = {0};
    width_slot slots[WIDTH_SLOTS] = {{0}}, header = {0};
    vastpix_error ignored;
    vp_rewind_records(records, table->start, separator);
    for (int64_t weight = 1; !(result.has_stray_quote = vp_next_record(records, &ignored)) &&
                             vp_in_first_rows(records, weight);) {
        if (vp_is_blank(records)) {
            weight++;
            continue;
        }
        if (records->is_comment || !vp_has_number(records))
            header = (width_slot){.header_width = records->count,
                                  .header_used = records->used,
                                  .header_is_comment = records->is_comment};
        else if (records->count > 1 || separator == VP_ONE_COLUMN)
            count_row(records, weight, slots, &header, &result);
        weight += !records->is_comment;
    }
    const width_slot *commonest = slots;
    for (int i = 1; i < WIDTH_SLOTS; i++)
        commonest = slots[i].weight > commonest->weight ? &slots[i] : commonest;
    result.width = commonest->width;
    result.header_width = commonest->header_width;
    result.header_used = commonest->header_used;
    result.header_is_comment = commonest->header_is_comment;
    return result;
}

static int merit(const vp_table *table, int index, const trial *result) {
    if (index == COMMA && table->mark == VP_COMMA && result->header_width != result->width)
        return 0;
    int only_numbers = 2 * result->rows_of_only > result->rows ? 8 : 0;
    return 1 + only_numbers + (index < COMMA ? 4 : result->header_width == result->width ? 2 : 0);
}

/* "1,5" is two cells, or one number. Sets `chosen` to COMMA or ONE_COLUMN. */
static vastpix_status settle_commas(vp_table *table, const trial *trials, const vp_source *source,
                                    int *chosen, vastpix_error *error) {
    const char *column = source->request.column;
    const trial *split = &trials[COMMA];
    bool has_header = split->header_width && !split->header_is_comment;
    bool names_several =
        column && (strchr(column, ',') || (vp_is_digit(*column) && strcmp(column, "1") != 0));
    *chosen = ONE_COLUMN;
    if (table->mark == VP_COMMA || trials[ONE_COLUMN].rows > split->rows)
        return VASTPIX_OK;
    bool is_split = table->mark == VP_POINT || (has_header && split->header_width > 1) || split->width > 2;
    if (!is_split && (has_header || split->has_decimals)) {
        if (has_header ? !names_several : !column)
            return VASTPIX_OK;
        /* The column was chosen for the main input, so it does not outvote what another file shows. */
        if (source->request.is_further_input) {
            vp_warn(source->request.listener, source->path,
                    "line %" PRId64 ", '%s', is read as one number, so --column does not apply; if it is two "
                    "columns, add --decimal point",
                    split->first_line, split->example);
            return VASTPIX_OK;
        }
    }
    *chosen = COMMA;
    if (is_split || column)
        return VASTPIX_OK;
    return vp_usage(error,
                    "line %" PRId64
                    ", '%s', may be two columns or one number with a decimal comma; choose a column "
                    "with --column, or add --decimal comma",
                    split->first_line, split->example);
}

/* Where commas fit the header and another separator fits the rows, or both fit all, the merits do not decide.
 */
static vastpix_status settle_rivals(const vp_table *table, const trial *trials, int *chosen,
                                    vastpix_error *error) {
    const trial *commas = &trials[COMMA], *best = &trials[*chosen];
    bool fits_header =
        commas->header_used > 1 && commas->header_width == commas->width && !commas->header_is_comment;
    if (*chosen < COMMA && fits_header && best->header_used == 1 && commas->rows >= best->rows) {
        *chosen = COMMA;
        if (commas->numbers <= best->numbers)
            return vp_fail(
                error, VASTPIX_ERROR_FILE,
                "line %" PRId64
                ", '%s', can be split in two ways, and the line above it has only commas; name the "
                "separator in a first line such as sep=; or sep=,",
                best->first_line, best->example);
    }
    if (*chosen == COMMA && !fits_header && commas->width == 2 && table->mark == VP_UNKNOWN_MARK &&
        trials[SPACES].has_comma_numbers && trials[SPACES].rows >= commas->rows)
        return vp_usage(
            error,
            "in line %" PRId64
            ", '%s', the comma may be decimal or separate columns; add --decimal comma or --decimal point",
            commas->first_line, commas->example);
    return VASTPIX_OK;
}

/* Excel reads a first line such as "sep=;" as an instruction. */
static bool has_separator_line(vp_table *table, vp_records *records) {
    vastpix_error ignored;
    vp_rewind_records(records, table->start, VP_ONE_COLUMN);
    if (vp_next_record(records, &ignored) || records->raw_length < 5 || !records->count)
        return false;
    const char *line = records->raw + (*records->raw == '"');
    if (strncasecmp(line, "sep=", 4) != 0 || records->raw + records->raw_length == line + 4 ||
        !strchr("\t;|,: ", line[4]))
        return false;
    table->skipped_line = 1;
    table->separator = line[4];
    return true;
}

vastpix_status vp_find_separator(vp_table *table, vp_records *records, const vp_source *source,
                                 vastpix_error *error) {
    if (has_separator_line(table, records)) {
        table->width = vp_max(try_separator(table, records, table->separator).width, 1);
        return VASTPIX_OK;
    }
    trial trials[VP_COUNT(separators)];
    int64_t most_rows = 0;
    for (int i = 0; i <= ONE_COLUMN; i++) {
        trials[i] = try_separator(table, records, separators[i]);
        most_rows = vp_max(most_rows, trials[i].rows);
    }
    int chosen = ONE_COLUMN, best = -1;
    /* If that hid all numbers, the next reading reports it. */
    for (int i = ONE_COLUMN; i >= 0 && !most_rows; i--)
        chosen = trials[i].has_stray_quote ? i : chosen;
    for (int i = 0; i <= ONE_COLUMN; i++) {
        if (2 * trials[i].rows > most_rows && merit(table, i, &trials[i]) > best) {
            best = merit(table, i, &trials[i]);
            chosen = i;
        }
    }
    if ((chosen == COMMA || chosen == ONE_COLUMN) && trials[COMMA].rows &&
        trials[ONE_COLUMN].rows >= trials[COMMA].rows)
        VP_TRY(settle_commas(table, trials, source, &chosen, error));
    VP_TRY(settle_rivals(table, trials, &chosen, error));
    table->separator = separators[chosen];
    table->width = vp_max(trials[chosen].width, 1);
    return VASTPIX_OK;
}
