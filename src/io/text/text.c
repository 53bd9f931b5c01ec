/* CSV, TSV and plain text: a signal of f64. */
#include "base/text.h"
#include "base/system.h"
#include "io/format.h"
#include "io/text/table.h"
#include "io/text/unicode.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DOS_END = 0x1A }; /* some loggers still end a file with it */

typedef struct {
    vp_table table;
    vp_records records;
    int copy; /* in UTF-8, or -1 */
} text_reader;

static bool recognises(const uint8_t *head, int64_t length) {
    for (int64_t i = 0; i < length - (head[length - 1] == DOS_END); i++)
        if (head[i] < '\t' || (head[i] > '\r' && head[i] < ' '))
            return vp_wide_encoding(head, length);
    return true;
}

static void release(void *state) {
    text_reader *reader = state;
    vp_free_records(&reader->records);
    free(reader->table.kinds);
    if (reader->copy >= 0)
        close(reader->copy);
    free(reader);
}

static vastpix_status read_cell(const vp_records *records, int64_t column, int mark, uint8_t *sample,
                                vastpix_error *error) {
    double value;
    if (!vp_cell_value(vp_cell(records, column), mark, &value))
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "line %" PRId64 " has '%.60s' in column %" PRId64
                       ", which is not a number such as -1%c5; correct it, "
                       "leave it empty if it is missing, or start the line with '#' if it is no sample",
                       records->line, vp_cell(records, column), column + 1, ".,"[mark]);
    vp_store(VASTPIX_F64, sample, value);
    return VASTPIX_OK;
}

static vastpix_status next_sample(text_reader *reader, vastpix_error *error) {
    do {
        VP_TRY(vp_next_record(&reader->records, error));
        errno = 0;
        if (!reader->records.count)
            return vp_read_failed(error);
    } while (!vp_is_sample(&reader->table, &reader->records));
    return VASTPIX_OK;
}

static vastpix_status read_text(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                                vastpix_error *error) {
    text_reader *reader = source->state;
    const vp_table *table = &reader->table;
    for (int64_t i = first; i < first + count; i++) {
        if (!table->is_one_row || !i)
            VP_TRY(next_sample(reader, error));
        for (int c = 0; c < table->channels; c++, pixels += sizeof(double))
            VP_TRY(read_cell(&reader->records, table->is_one_row ? i : table->columns[c], table->marks[c],
                             pixels, error));
    }
    return VASTPIX_OK;
}

static vastpix_status find_text(vp_source *source, text_reader *reader, vastpix_error *error) {
    vp_table *table = &reader->table;
    uint8_t head[VP_HEAD_BYTES] = {0};
    int64_t length = vp_min(source->file_bytes, sizeof head);
    table->descriptor = fileno(source->file);
    table->end = source->file_bytes;
    if (!vp_read_at(table->descriptor, head, length, 0))
        return vp_read_failed(error);
    const char *encoding = vp_wide_encoding(head, length);
    if (encoding) {
        VP_TRY(vp_copy_as_utf8(table->descriptor, encoding, &reader->copy, &table->end, error));
        table->descriptor = reader->copy;
        if (!vp_read_at(table->descriptor, head, vp_min(table->end, 3), 0))
            return vp_read_failed(error);
    }
    table->start = memcmp(head, "\xEF\xBB\xBF", 3) ? 0 : 3;
    uint8_t last;
    if (!vp_read_at(table->descriptor, &last, 1, table->end - 1))
        return vp_read_failed(error);
    table->end -= last == DOS_END;
    table->had_byte_order_mark = encoding || table->start;
    reader->records = (vp_records){.descriptor = table->descriptor, .end = table->end};
    return VASTPIX_OK;
}

/* A file that is just one row of three or more numbers, as MATLAB saves a vector, is a signal along that row.
 */
static vastpix_status check_for_one_row(text_reader *reader, vastpix_error *error) {
    vp_table *table = &reader->table;
    vp_records *records = &reader->records;
    int64_t rows = 0, length = 0;
    bool valid[2] = {table->mark != VP_COMMA, table->mark != VP_POINT};
    vp_rewind_records(records, table->start, table->separator);
    do {
        VP_TRY(vp_next_record(records, error));
        if (vp_is_blank(records) || records->is_comment || rows++)
            continue;
        length = records->used;
        for (int64_t i = 0; i < length; i++) {
            vp_cell_kind kind = vp_classify_cell(vp_cell(records, i));
            for (int mark = VP_POINT; mark <= VP_COMMA; mark++)
                valid[mark] &= kind.missing || (kind.valid[mark] && !kind.grouped[mark]);
        }
    } while (records->count && rows < 2);
    table->is_one_row = rows == 1 && length >= 3 && (valid[VP_POINT] || valid[VP_COMMA]);
    if (!table->is_one_row)
        return VASTPIX_OK;
    table->length = length;
    table->channels = 1;
    table->marks[0] = valid[VP_POINT] ? VP_POINT : VP_COMMA;
    table->last_line = INT64_MAX;
    return (table->kinds = calloc(1, 1)) ? VASTPIX_OK : vp_no_memory(error);
}

static vastpix_status open_text(vp_source *source, vastpix_error *error) {
    static const char *const marks[] = {"point", "comma"};
    text_reader *reader = source->state = calloc(1, sizeof *reader);
    if (!reader)
        return vp_no_memory(error);
    source->release = release;
    source->read = read_text;
    reader->copy = -1;
    vp_table *table = &reader->table;
    table->mark = VP_UNKNOWN_MARK;
    VP_TRY(
        vp_parse_choice("--decimal", source->request.decimal, marks, VP_COUNT(marks), &table->mark, error));
    VP_TRY(find_text(source, reader, error));
    VP_TRY(vp_find_separator(table, &reader->records, source, error));
    if (!source->request.column || source->request.is_further_input ||
        vp_same_name(source->request.column, "all"))
        VP_TRY(check_for_one_row(reader, error));
    if (!table->is_one_row) {
        VP_TRY(vp_find_heading(table, &reader->records, source, error));
        VP_TRY(vp_choose_columns(table, &reader->records, source, error));
        source->metadata.table = table;
    }
    source->shape = (vastpix_shape){table->length, 1, table->channels, VASTPIX_F64, true};
    vp_rewind_records(&reader->records, table->start, table->separator);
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
                                  .holds = VP_HOLDS_TABLE,
                                  .compressions = 1 << VP_UNCOMPRESSED};
