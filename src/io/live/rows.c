/* A table whose rows keep coming. Its first rows are opened as a file, which settles the separator, the
 * header and the columns. The census then goes on row by row. */
#include "io/live/signals.h"
#include "io/text/table.h"

enum { DOS_END = 0x1A };
/* So many lines may fail to make a table before that is taken for the truth. */
enum { MOST_TITLES = 1000, MOST_DOUBTFUL_ROWS = 16 };

/* Waits until more than `known` bytes in sight are whole lines, or the input ends. A CR may be half of a line
 * end. */
static vastpix_status await_lines(vp_feed *feed, int64_t known, int64_t *bytes, vastpix_error *error) {
    for (int64_t searched = known;;) {
        const uint8_t *text = vp_next_bytes(feed);
        const int64_t all = vp_in_sight(feed);
        for (*bytes = all; *bytes > searched; --*bytes)
            if (text[*bytes - 1] == '\n' ||
                (text[*bytes - 1] == '\r' && *bytes < all && text[*bytes] != '\r'))
                break;
        if (feed->has_ended)
            *bytes = all - (all && text[all - 1] == DOS_END);
        if (feed->has_ended || *bytes > searched)
            return VASTPIX_OK;
        searched = vp_max(all - 1, known);
        VP_TRY(vp_await(feed, all + 1, error));
    }
}

/* The first cell that shows a decimal mark settles it, unless an earlier one was read with the other. */
static vastpix_status review_mark(vp_table *table, int channel, vastpix_error *error) {
    const vp_column *column = &table->columns[table->chosen[channel]];
    int mark;
    VP_TRY(vp_find_mark(table, column, &mark, error));
    for (int each = VP_POINT; each <= VP_COMMA && mark != table->marks[channel]; each++)
        if (column->either[each].line && column->either[each].line < table->records.line)
            return vp_usage(error,
                            "line %" PRId64 " shows that '%s' in line %" PRId64
                            " was misread; give --decimal point or --decimal comma",
                            table->records.line, column->either[each].text, column->either[each].line);
    table->marks[channel] = (uint8_t)mark;
    return VASTPIX_OK;
}

static vastpix_status take_row(vp_signal_reader *reader, vp_table *table, vp_piece_of_signal *piece,
                               vastpix_error *error) {
    const vp_records *records = &table->records;
    const int64_t pixel = table->channels * (int64_t)sizeof(double);
    bool is_odd;
    if (!vp_grow_blob(&piece->samples, (piece->count + 1) * pixel))
        return vp_no_memory(error);
    if (records->line > reader->settled_lines) {
        VP_TRY(vp_count_row(table, &is_odd, error));
        reader->odd_line = is_odd && !reader->odd_line ? records->line : reader->odd_line;
        reader->last_line = records->line;
        VP_TRY(vp_check_cells(table, records->count, records->line, error));
        for (int c = 0; c < table->channels; c++)
            VP_TRY(review_mark(table, c, error));
    }
    for (int c = 0; c < table->channels; c++)
        VP_TRY(vp_read_cell(table, table->chosen[c], c,
                            (uint8_t *)piece->samples.data + piece->count * pixel + c * sizeof(double),
                            error));
    piece->count++;
    return VASTPIX_OK;
}

static vastpix_status take_rows(vp_signal_reader *reader, vp_table *table, vp_piece_of_signal *piece,
                                vastpix_error *error) {
    vp_records *records = &table->records;
    while (true) {
        VP_TRY(vp_next_record(records, error));
        if (!records->count)
            return VASTPIX_OK;
        VP_TRY(vp_is_sample(table, records) ? take_row(reader, table, piece, error)
                                            : vp_check_other_line(table, error));
        piece->line_bytes = records->taken;
    }
}

/* The rows before a bad one are still in the piece. */
static vastpix_status read_rows(vp_signal_reader *reader, vp_piece_of_signal *piece, vastpix_error *error) {
    vp_feed *feed = reader->feed;
    vp_table *table = reader->first_rows->state;
    int64_t bytes;
    piece->count = piece->line_bytes = 0;
    VP_TRY(await_lines(feed, 0, &bytes, error));
    table->records.may_grow = !(reader->has_ended = feed->has_ended);
    if (!vp_append_lines(&table->records, vp_next_bytes(feed), bytes) ||
        !vp_grow_blob(&piece->lines, table->records.filled + 1))
        return vp_no_memory(error);
    feed->start += bytes;
    memcpy(piece->lines.data, table->records.buffer.data, table->records.filled);
    const vastpix_status status = take_rows(reader, table, piece, error);
    piece->mark = table->marks[0];
    const bool ends_in_total =
        reader->has_ended && reader->odd_line && reader->odd_line == reader->last_line && table->width > 1;
    return !status && ends_in_total ? vp_refuse_total(reader->odd_line, error) : status;
}

/* A file of one row is a signal along that row, and has no table. */
static vastpix_status read_one_row(vp_signal_reader *reader, vp_piece_of_signal *piece,
                                   vastpix_error *error) {
    const vastpix_shape *shape = &reader->first_rows->shape;
    reader->has_ended = true;
    piece->count = 0;
    VP_TRY(vp_grow_blob(&piece->samples, vp_shape_bytes(shape))
               ? vp_read_pixels(reader->first_rows, shape->width, piece->samples.data, error)
               : vp_no_memory(error));
    piece->count = shape->width;
    return VASTPIX_OK;
}

/* One row of several cells may be a title, as "Sensor 3" is. */
static bool is_settled(const vp_table *table) {
    return !table->is_one_row && (table->length > 1 || table->header_line || table->width == 1);
}

static vastpix_status open_first_rows(vp_signal_reader *reader, const vp_read_request *request,
                                      vastpix_error *error) {
    vp_feed *feed = reader->feed;
    for (int64_t bytes = 0, lines = 0;;) {
        const int64_t known = bytes;
        VP_TRY(await_lines(feed, known, &bytes, error));
        if (bytes > 1 && *vp_next_bytes(feed) >= 0xFE)
            return vp_unsupported(
                error, "%s", "--stream takes no text in UTF-16, which iconv -f UTF-16 -t UTF-8 converts");
        for (int64_t i = known; i < bytes; i++)
            lines +=
                vp_next_bytes(feed)[i] == '\n' ||
                (vp_next_bytes(feed)[i] == '\r' && (i + 1 == bytes || vp_next_bytes(feed)[i + 1] != '\n'));
        vp_close_source(reader->first_rows);
        reader->first_rows = NULL;
        const vastpix_status status = vp_open_ahead(feed, bytes, request, &reader->first_rows, error);
        if (!status && reader->first_rows->format != &vp_format_text)
            return vp_usage(error, "--stream takes no %s; leave that out", reader->first_rows->format->name);
        const bool may_wait = status == VASTPIX_ERROR_USAGE ? lines < MOST_DOUBTFUL_ROWS
                              : status ? status == VASTPIX_ERROR_FILE && lines < MOST_TITLES &&
                                             !memchr(vp_next_bytes(feed), 0, bytes)
                                       : !is_settled(reader->first_rows->state);
        if (!may_wait || feed->has_ended)
            return status;
    }
}

vastpix_status vp_start_table_signal(vp_signal_reader *reader, const vp_read_request *request,
                                     vp_arena *arena, const char ***channel_names, vastpix_error *error) {
    VP_TRY(open_first_rows(reader, request, error));
    vp_source *source = reader->first_rows;
    vp_table *table = source->state;
    reader->shape = source->shape;
    reader->metadata.table = source->metadata.table;
    reader->read = table->is_one_row ? read_one_row : read_rows;
    reader->settled_lines = table->last_line;
    reader->feed->start += table->records.start;
    table->last_line = INT64_MAX;
    return source->name_channels(source, arena, channel_names) ? VASTPIX_OK : vp_no_memory(error);
}
