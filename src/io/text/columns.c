/* Which columns make the signal. */
#include "base/letters.h"
#include "io/text/table.h"

#include <jansson.h>
#include <stdlib.h>

/* Any line above the samples can name the columns; NumPy puts the names in a comment. False after the last.
 */
static bool next_names(vp_table *table) {
    vastpix_error ignored;
    return !vp_next_record(&table->records, &ignored) && table->records.count &&
           table->records.line < table->first_line;
}

/* Under spaces, a comment's mark is a cell of its own. */
static int64_t name_count(const vp_records *records) {
    const char *first = vp_cell(records, 0);
    return records->count -
           (records->is_comment && records->separator == VP_SPACES && !first[strspn(first, "#%/")]);
}

static const char *name_at(const vp_records *records, int64_t column) {
    const char *cell = vp_cell(records, column + records->count - name_count(records));
    return records->is_comment && !column ? cell + strspn(cell, "#%/ \t") : cell;
}

/* Whether each name is above its column. Rows may leave out their last cells, unless spaces separate them. */
static bool names_fit(const vp_table *table) {
    const int64_t names = name_count(&table->records);
    return names >= table->used &&
           (names <= table->width || (table->separator != VP_SPACES && !table->records.is_comment));
}

/* Goes to the first line that names the columns. False if there is none. */
static bool find_names(vp_table *table) {
    const vp_records *records = &table->records;
    bool named = false;
    for (vp_rewind_records(&table->records, table->separator); !named && next_names(table);)
        named = names_fit(table) &&
                (records->is_comment ? !table->header_line && records->next_line == table->first_line
                                     : records->used >= table->used);
    return named;
}

bool vp_name_channels(vp_table *table, vp_arena *arena, const char ***channel_names) {
    if (table->is_one_row || !find_names(table))
        return true;
    const char **names = vp_arena_alloc(arena, table->channels, sizeof *names);
    bool are_valid = true;
    for (int c = 0; c < table->channels; c++) {
        if (!names || !(names[c] = vp_keep_text(arena, name_at(&table->records, table->chosen[c]))))
            return false;
        json_t *text = json_string(names[c]);
        are_valid &= text != NULL;
        json_decref(text);
    }
    *channel_names = are_valid ? names : NULL;
    return true;
}

/* Lists the columns of numbers, as "2 (volts), 3 (amps)". */
static vastpix_status refuse_choice(vp_table *table, const char *cause, vastpix_error *error) {
    const vp_records *records = &table->records;
    const bool named = find_names(table);
    char list[400] = "";
    for (int64_t i = 0, used = 0; i < table->column_count && used + 1 < (int64_t)sizeof list; i++) {
        const char *name = named ? name_at(records, i) : "";
        if (vp_holds_numbers(&table->columns[i]))
            used += snprintf(list + used, sizeof list - used, "%s%" PRId64 "%s%.40s%s", used ? ", " : "",
                             i + 1, *name ? " (" : "", name, *name ? ")" : "");
    }
    return vp_usage(error, "%s; the columns of numbers are %s. Choose with --column: names, numbers, or all",
                    cause, list);
}

typedef struct {
    int64_t column; /* or -1 */
    char cause[300];
} search;

/* Some programs, such as PhysioNet's, put each name in apostrophes. */
static bool is_named(const char *name, const char *word) {
    char quoted[260];
    snprintf(quoted, sizeof quoted, "'%s'", word);
    return vp_same_name(name, word) || vp_same_name(name, quoted);
}

/* A number is a position if there is such a column, and else a name. */
static search find_column(vp_table *table, char *word) {
    const vp_records *records = &table->records;
    word += strspn(word, " ");
    for (size_t length = strlen(word); length && word[length - 1] == ' ';)
        word[--length] = '\0';
    const int64_t number = word[strspn(word, "0123456789")] ? 0 : strtoll(word, NULL, 10);
    search found = {.column = number > 0 && number <= table->column_count ? number - 1 : -1};
    snprintf(found.cause, sizeof found.cause, "there is no column '%.60s'", word);
    const bool is_name = found.column < 0 && *word;
    for (vp_rewind_records(&table->records, table->separator); is_name && next_names(table);) {
        for (int64_t i = 0, matches = 0; i < records->used; i++) {
            if (!is_named(name_at(records, i), word))
                continue;
            if (!names_fit(table))
                snprintf(found.cause, sizeof found.cause,
                         "line %" PRId64 " has %" PRId64 " names but the rows have %" PRId64
                         " cells, so it is not clear which is '%.60s'",
                         records->line, name_count(records), table->used, word);
            else if ((found.column = matches++ || i >= table->column_count ? -1 : i) < 0 && matches > 1)
                snprintf(found.cause, sizeof found.cause,
                         "line %" PRId64 " has several columns called '%.60s'", records->line, word);
        }
    }
    return found;
}

static vastpix_status add_column(vp_table *table, int64_t column, vastpix_error *error) {
    if (table->channels == VP_MAX_CHANNELS)
        return vp_usage(error, "the columns are over the limit of %d channels; choose fewer with --column",
                        VP_MAX_CHANNELS);
    for (int i = 0; i < table->channels; i++)
        if (table->chosen[i] == column)
            return vp_usage(error, "--column has column %" PRId64 " twice; name each once", column + 1);
    int mark;
    VP_TRY(vp_find_mark(table, &table->columns[column], &mark, error));
    table->marks[table->channels] = (uint8_t)mark;
    table->chosen[table->channels++] = (int32_t)column;
    return VASTPIX_OK;
}

/* One name may hold commas. */
static vastpix_status add_listed(vp_table *table, char *list, vastpix_error *error) {
    const char *separators = find_column(table, list).column < 0 ? "," : "";
    for (char *word; (word = strsep(&list, separators));) {
        const search found = find_column(table, word);
        VP_TRY(found.column < 0 ? refuse_choice(table, found.cause, error)
                                : add_column(table, found.column, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_choose_columns(vp_table *table, vastpix_error *error) {
    const vp_read_request *request = &table->source->request;
    int64_t numeric = 0, best = 0;
    char units[120] = "";
    for (int64_t i = 0; i < table->column_count; i++) {
        numeric += vp_holds_numbers(&table->columns[i]);
        best = table->columns[i].numbers > table->columns[best].numbers ? i : best;
        if (2 * table->columns[i].measures > table->length)
            snprintf(units, sizeof units,
                     "column %" PRId64
                     " could be the signal, but has units in its cells, which you must remove",
                     i + 1);
    }
    if (!table->columns[best].numbers)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "it is read as text, but has no column of numbers; put a sample such as -1.5 on each "
                       "line, or describe bare samples with --raw");
    const char *choice = request->is_further_input && numeric <= 1 ? NULL : request->column;
    if (!choice && (numeric > 1 || *units))
        return refuse_choice(table, numeric > 1 ? "it has several columns that could be the signal" : units,
                             error);
    if (choice && strcasecmp(choice, "all") != 0) {
        char *list = strdup(choice);
        vastpix_status status = list ? add_listed(table, list, error) : vp_no_memory(error);
        free(list);
        return status;
    }
    for (int64_t i = 0; i < table->column_count; i++)
        if (numeric ? vp_holds_numbers(&table->columns[i]) : i == best)
            VP_TRY(add_column(table, i, error));
    return VASTPIX_OK;
}
