/* CSV, TSV and plain text: a signal of f64. */
#include "base/text.h"
#include "base/system.h"
#include "io/spill.h"
#include "io/text/table.h"

#include <iconv.h>

#include <stdlib.h>
#include <unistd.h>

enum { ESCAPE = 0x1B, DOS_END = 0x1A }; /* some loggers still end a file with that */

/* The encoding that a wide byte-order mark names, or NULL. */
static const char *wide_encoding(const uint8_t head[4]) {
    return !memcmp(head, "\xFF\xFE\0\0", 4) || !memcmp(head, "\0\0\xFE\xFF", 4) ? "UTF-32"
           : !memcmp(head, "\xFF\xFE", 2) || !memcmp(head, "\xFE\xFF", 2)       ? "UTF-16"
                                                                                : NULL;
}

/* A cell may hold colour codes, or a stray control code. A NUL gets a message of its own. */
static bool recognises(const uint8_t *head, int64_t length) {
    int controls = 0;
    for (int64_t i = 0; i < length; i++)
        controls += head[i] && head[i] < ' ' && head[i] != ESCAPE && (head[i] < '\a' || head[i] > '\r');
    return controls <= 1 || wide_encoding(head);
}

static void release(void *state) {
    vp_table *table = state;
    if (table->records.descriptor >= 0 && table->records.descriptor != fileno(table->source->file))
        close(table->records.descriptor);
    vp_free_records(&table->records);
    free(table->columns);
    free(table);
}

vastpix_status vp_read_cell(const vp_table *table, int64_t column, int channel, uint8_t *sample,
                            vastpix_error *error) {
    const vp_records *records = &table->records;
    double value;
    if (!vp_cell_value(vp_cell(records, column), table->marks[channel], &value))
        return vp_bad_line(error, records->line,
                           "has '%.60s' in column %" PRId64
                           ", which is not a number such as -1%c5; correct it, leave it empty if it "
                           "is missing, or start the line with '# ' if it is no sample",
                           vp_cell(records, column), column + 1, ".,"[table->marks[channel]]);
    vp_store(VASTPIX_F64, sample, value);
    return VASTPIX_OK;
}

static vastpix_status read_text(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                                vastpix_error *error) {
    vp_table *table = source->state;
    vp_records *records = &table->records;
    for (int64_t i = first; i < first + count; i++) {
        for (bool found = table->is_one_row && i; !found; found = vp_is_sample(table, records)) {
            VP_TRY(vp_next_record(records, error));
            if (!records->count)
                return vp_input_changed(error);
        }
        for (int c = 0; c < table->channels; c++, pixels += sizeof(double))
            VP_TRY(vp_read_cell(table, table->is_one_row ? i : table->chosen[c], c, pixels, error));
    }
    return VASTPIX_OK;
}

/* Gives the records a temporary file in UTF-8 to read. */
static vastpix_status convert(iconv_t converter, const vp_source *source, vp_records *records,
                              vastpix_error *error) {
    VP_TRY(vp_temporary_file(&records->descriptor, error));
    records->end = 0;
    char input[16384], output[2 * sizeof input], *in = input;
    for (int64_t offset = 0; offset < source->file_bytes; offset += in - input) {
        size_t left = vp_min(source->file_bytes - offset, sizeof input), room = sizeof output;
        char *out = output;
        if (!vp_read_at(fileno(source->file), in = input, (int64_t)left, offset))
            return vp_read_failed(error);
        iconv(converter, &in, &left, &out, &room);
        if (in == input)
            return vp_corrupt(error, "byte %" PRId64 " starts no Unicode letter", offset);
        if (!vp_write_at(records->descriptor, output, out - output, -1))
            return vp_spill_failed(error);
        records->end += out - output;
    }
    return VASTPIX_OK;
}

static vastpix_status find_text(const vp_source *source, vp_table *table, vastpix_error *error) {
    vp_records *records = &table->records;
    uint8_t head[4] = {0}, last = 0;
    if (!vp_read_at(records->descriptor, head, vp_min(records->end, sizeof head), 0))
        return vp_read_failed(error);
    records->start = memcmp(head, "\xEF\xBB\xBF", 3) ? 0 : 3;
    table->had_byte_order_mark = records->start || wide_encoding(head);
    if (wide_encoding(head)) {
        iconv_t converter = iconv_open("UTF-8", wide_encoding(head));
        if ((intptr_t)converter == -1)
            return vp_unsupported(error, "iconv does not know %s", wide_encoding(head));
        vastpix_status status = convert(converter, source, records, error);
        iconv_close(converter);
        VP_TRY(status);
    }
    if (records->end && !vp_read_at(records->descriptor, &last, 1, records->end - 1))
        return vp_read_failed(error);
    records->end -= last == DOS_END;
    return VASTPIX_OK;
}

/* A file that is just one row of three or more numbers, as MATLAB saves a vector, is a signal along that row.
 */
static vastpix_status check_for_one_row(vp_table *table, vastpix_error *error) {
    vp_records *records = &table->records;
    int64_t rows = 0, length = 0;
    bool valid[2] = {table->mark != VP_COMMA, table->mark != VP_POINT};
    vp_rewind_records(records, table->separator);
    do {
        VP_TRY(vp_next_record(records, error));
        if (!records->used || records->is_comment || rows++)
            continue;
        for (; length < records->used; length++) {
            const vp_cell_kind kind = vp_classify_cell(vp_cell(records, length));
            for (int mark = VP_POINT; mark <= VP_COMMA; mark++)
                valid[mark] &= kind.missing || (kind.valid[mark] && !kind.grouped[mark]);
        }
    } while (records->count && rows < 2);
    if ((table->is_one_row = rows == 1 && length >= 3 && (valid[VP_POINT] || valid[VP_COMMA]))) {
        table->length = length;
        table->channels = 1;
        table->marks[0] = valid[VP_POINT] ? VP_POINT : VP_COMMA;
    }
    return VASTPIX_OK;
}

static bool name_channels(vp_source *source, vp_arena *arena, const char ***names) {
    vp_table *table = source->state;
    const bool has_memory = vp_name_channels(table, arena, names);
    vp_rewind_records(&table->records, table->separator);
    return has_memory;
}

static vastpix_status list_named_signal(vp_source *source, vp_series_list *list, vastpix_error *error) {
    vp_series series = {.axes = vp_axes_of_shape(&source->shape), .type = VASTPIX_F64};
    return name_channels(source, &list->arena, &series.channel_names) && vp_add_series(list, &series)
               ? VASTPIX_OK
               : vp_no_memory(error);
}

static vastpix_status open_text(vp_source *source, vastpix_error *error) {
    static const char *const marks[] = {"point", "comma"};
    const vp_read_request *request = &source->request;
    vp_table *table = source->state = malloc(sizeof *table);
    if (!table)
        return vp_no_memory(error);
    *table = (vp_table){.records = {.descriptor = fileno(source->file), .end = source->file_bytes},
                        .source = source,
                        .mark = VP_UNKNOWN_MARK,
                        .last_line = INT64_MAX};
    source->release = release;
    source->read = read_text;
    source->list_series = list_named_signal;
    source->name_channels = name_channels;
    VP_TRY(vp_parse_choice("--decimal", request->decimal, marks, VP_COUNT(marks), &table->mark, error));
    VP_TRY(find_text(source, table, error));
    VP_TRY(vp_find_separator(table, error));
    if (!request->column || request->is_further_input || !strcasecmp(request->column, "all"))
        VP_TRY(check_for_one_row(table, error));
    if (!table->is_one_row) {
        VP_TRY(vp_find_heading(table, error));
        VP_TRY(vp_take_census(table, error));
        VP_TRY(vp_choose_columns(table, error));
        source->metadata.table = table;
    }
    source->shape = (vastpix_shape){.width = table->length,
                                    .height = 1,
                                    .channels = table->channels,
                                    .type = VASTPIX_F64,
                                    .is_signal = true};
    vp_rewind_records(&table->records, table->separator);
    return VASTPIX_OK;
}

static const char *refuses(const vastpix_shape *shape, const char *extension) {
    (void)extension;
    return (shape->height == 1 || shape->type == VASTPIX_I64) && shape->width
               ? NULL
               : "one signal or row, or a histogram";
}

const vp_format vp_format_text = {.name = "text",
                                  .extensions = ".csv .tsv .txt ",
                                  .recognises = recognises,
                                  .refuses = refuses,
                                  .open = open_text,
                                  .create = vp_create_text,
                                  .holds = VP_HOLDS_TABLE | VP_HOLDS_COLUMNS,
                                  .compressions = 1 << VP_UNCOMPRESSED};
