/* Which columns make the signal. */
#include "base/text.h"
#include "io/text/census.h"
#include "io/text/unicode.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    vp_table *table;
    vp_records *records;
    vp_census census;
} chooser;

/* Any line above the samples can name the columns; NumPy puts the names in a comment. Sets `found` at such a
 * line, and clears it after the last. */
static vastpix_status next_names(const chooser *c, bool *found, vastpix_error *error) {
    vp_records *records = c->records;
    do
        VP_TRY(vp_next_record(records, error));
    while (records->count && records->line < c->table->first_line && vp_is_blank(records));
    *found = records->count && records->line < c->table->first_line;
    return VASTPIX_OK;
}

/* Under spaces, a comment's mark is a cell of its own. */
static int64_t cells_before_names(const vp_records *records) {
    const char *first = vp_cell(records, 0);
    return records->is_comment && records->separator == VP_SPACES && !first[strspn(first, "#%/")];
}

static const char *name_at(const vp_records *records, int64_t column) {
    const char *cell = vp_cell(records, column + cells_before_names(records));
    return records->is_comment && !column ? cell + strspn(cell, "#%/ \t") : cell;
}

/* Whether each name is above its column. Rows may leave out their last cells, unless spaces separate them. */
static bool names_fit(const chooser *c) {
    int64_t names = c->records->count - cells_before_names(c->records);
    bool may_be_wider = c->table->separator != VP_SPACES && !c->records->is_comment;
    return names >= c->census.used && (may_be_wider || names <= c->table->width);
}

/* "2 (volts), 3 (amps)" */
static vastpix_status list_columns(const chooser *c, char *list, size_t size, vastpix_error *error) {
    vp_rewind_records(c->records, c->table->start, c->table->separator);
    bool named = false;
    for (bool more = true; more && !named;) {
        VP_TRY(next_names(c, &more, error));
        named =
            more && names_fit(c) &&
            (c->records->is_comment ? !c->table->header_line && c->records->next_line == c->table->first_line
                                    : c->records->used >= c->census.used);
    }
    *list = '\0';
    for (int64_t i = 0, used = 0; i < c->census.width && used + 1 < (int64_t)size; i++) {
        const char *name = named ? name_at(c->records, i) : "";
        if (vp_holds_numbers(&c->census.columns[i]))
            used += snprintf(list + used, size - used, "%s%" PRId64 "%s%.40s%s", used ? ", " : "", i + 1,
                             *name ? " (" : "", name, *name ? ")" : "");
    }
    return VASTPIX_OK;
}

static vastpix_status refuse_choice(const chooser *c, const char *cause, vastpix_error *error) {
    char list[400];
    VP_TRY(list_columns(c, list, sizeof list, error));
    return vp_usage(error, "%s; the columns of numbers are %s. Choose with --column: names, numbers, or all",
                    cause, list);
}

/* Leaves `column` at -1 if no line has the name. */
static vastpix_status find_name(const chooser *c, const char *name, int64_t *column, vastpix_error *error) {
    vp_records *records = c->records;
    char cause[300] = "";
    *column = -1;
    vp_rewind_records(records, c->table->start, c->table->separator);
    for (bool more = true; more;) {
        VP_TRY(next_names(c, &more, error));
        for (int64_t i = 0, matches = 0; more && *name && i < records->used; i++) {
            if (!vp_same_name(name_at(records, i), name))
                continue;
            if (!names_fit(c) && *column < 0) {
                snprintf(cause, sizeof cause,
                         "line %" PRId64 " has %" PRId64 " names but the rows have %" PRId64
                         " cells, so it is not clear which is '%.60s'",
                         records->line, records->count - cells_before_names(records), c->census.used, name);
            } else if (names_fit(c) && matches++) {
                snprintf(cause, sizeof cause, "line %" PRId64 " has several columns called '%.60s'",
                         records->line, name);
                *column = -1;
            } else if (names_fit(c) && i < c->census.width) {
                *column = i;
            }
        }
    }
    return *column < 0 && *cause ? refuse_choice(c, cause, error) : VASTPIX_OK;
}

static vastpix_status add_column(const chooser *c, int64_t column, vastpix_error *error) {
    vp_table *table = c->table;
    if (table->channels == VP_MAX_CHANNELS)
        return vp_usage(error, "the columns are over the limit of %d channels; choose fewer with --column",
                        VP_MAX_CHANNELS);
    for (int i = 0; i < table->channels; i++)
        if (table->columns[i] == column)
            return vp_usage(error, "--column has column %" PRId64 " twice; name each once", column + 1);
    int mark;
    VP_TRY(vp_find_mark(table, &c->census, column, &mark, error));
    table->marks[table->channels] = (uint8_t)mark;
    table->columns[table->channels++] = (int32_t)column;
    return VASTPIX_OK;
}

/* A number is a position if there is such a column, and else a name. */
static vastpix_status find_column(const chooser *c, char *word, int64_t *column, vastpix_error *error) {
    word += strspn(word, " ");
    for (size_t length = strlen(word); length && word[length - 1] == ' ';)
        word[--length] = '\0';
    *column = word[strspn(word, "0123456789")] ? -1 : strtoll(word, NULL, 10) - 1;
    return *column >= 0 && *column < c->census.width ? VASTPIX_OK : find_name(c, word, column, error);
}

static vastpix_status add_listed(const chooser *c, char *list, vastpix_error *error) {
    int64_t column;
    VP_TRY(find_column(c, list, &column, error));
    if (column >= 0)
        return add_column(c, column, error);
    for (char *word; (word = strsep(&list, ","));) {
        VP_TRY(find_column(c, word, &column, error));
        char cause[100];
        snprintf(cause, sizeof cause, "there is no column '%.60s'", word);
        VP_TRY(column < 0 ? refuse_choice(c, cause, error) : add_column(c, column, error));
    }
    return VASTPIX_OK;
}

static vastpix_status add_columns(const chooser *c, const vp_read_request *request, vastpix_error *error) {
    int64_t numeric = 0, best = 0, with_units = 0;
    for (int64_t i = 0; i < c->census.width; i++) {
        numeric += vp_holds_numbers(&c->census.columns[i]);
        with_units = 2 * c->census.columns[i].measures > c->table->length ? i + 1 : with_units;
        best = c->census.columns[i].numbers > c->census.columns[best].numbers ? i : best;
    }
    if (!c->census.columns[best].numbers)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "it is read as text, but has no column of numbers; put a sample such as -1.5 on each "
                       "line, or describe bare samples with --raw");
    const char *choice = request->is_further_input && numeric <= 1 ? NULL : request->column;
    if (!choice && numeric > 1)
        return refuse_choice(c, "it has several columns that could be the signal", error);
    if (!choice && with_units) {
        char cause[120];
        snprintf(cause, sizeof cause,
                 "column %" PRId64 " could be the signal, but has units in its cells, which you must remove",
                 with_units);
        return refuse_choice(c, cause, error);
    }
    if (choice && !vp_same_name(choice, "all")) {
        char *list = strdup(choice);
        vastpix_status status = list ? add_listed(c, list, error) : vp_no_memory(error);
        free(list);
        return status;
    }
    for (int64_t i = 0; i < c->census.width; i++)
        if (numeric ? vp_holds_numbers(&c->census.columns[i]) : i == best)
            VP_TRY(add_column(c, i, error));
    return VASTPIX_OK;
}

/* A row may leave out notes at its end; with a number missing, it is not clear which. */
static vastpix_status check_short_rows(const chooser *c, vastpix_error *error) {
    for (int64_t i = c->census.shortest; i < c->census.width; i++)
        if (vp_holds_numbers(&c->census.columns[i]))
            return vp_fail(error, VASTPIX_ERROR_FILE,
                           "line %" PRId64 " has only %" PRId64 " of the %" PRId64
                           " cells of the other rows; check that "
                           "the file is complete, and start any line that is no sample with '#'",
                           c->census.shortest_line, c->census.shortest, c->table->width);
    return VASTPIX_OK;
}

vastpix_status vp_choose_columns(vp_table *table, vp_records *records, vp_source *source,
                                 vastpix_error *error) {
    chooser c = {.table = table, .records = records};
    vastpix_status status = vp_take_census(table, records, source, &c.census, error);
    if (!status)
        status = check_short_rows(&c, error);
    if (!status)
        status = add_columns(&c, &source->request, error);
    free(c.census.columns);
    return status;
}
