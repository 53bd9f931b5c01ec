/* A line for each sample. If the signal came from a table, that is read again, and copied with the results in
 * the place of its chosen columns. */
#include "base/letters.h"
#include "base/number.h"
#include "io/text/table.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    FILE *file;
    char separator;
    const vp_table *table; /* or NULL */
    vp_records records;
    int16_t *channels; /* for each column, its channel plus 1, or 0 */
    int64_t width;     /* up to the last chosen column */
    bool commas;       /* are the decimal mark */
    bool is_terminal;
} text_writer;

static void release(void *state) {
    text_writer *writer = state;
    vp_free_records(&writer->records);
    free(writer->channels);
    free(writer);
}

/* A spreadsheet would run such text; with an apostrophe before it, it stays text. */
static bool is_formula(const char *text) {
    const char *start = text + strspn(text, " \t\r\n\"");
    return *start && strchr("=+-@", *start) && vp_is_words(vp_classify_cell(start));
}

static void put_text(const text_writer *writer, const char *text) {
    for (char escaped[256]; *text && writer->is_terminal; fputs_unlocked(escaped, writer->file))
        text += vp_escape(escaped, sizeof escaped, text);
    fputs_unlocked(text, writer->file);
}

/* Any separator gets quotes, because a spreadsheet may assume another than the file's. A first cell that
 * looks like a comment keeps those that it had. */
static void put_cell(const text_writer *writer, char *text, bool is_first) {
    const bool is_guarded = is_formula(text);
    const bool is_quoted = strpbrk(text, "\";\t\r\n") || strchr(text, writer->separator) ||
                           (!*text && writer->separator == VP_SPACES) ||
                           (strchr(text, ',') && !vp_is_number(vp_classify_cell(text))) ||
                           (is_first && *text && strchr("#%/", *text) && text[1] &&
                            !writer->records.is_comment && !vp_is_error_cell(text));
    fputs_unlocked(is_quoted ? is_guarded ? "\"'" : "\"" : is_guarded ? "'" : "", writer->file);
    while (text) {
        put_text(writer, strsep(&text, "\""));
        fputs_unlocked(text ? "\"\"" : is_quoted ? "\"" : "", writer->file);
    }
}

static void put_number(const text_writer *writer, vastpix_type type, const uint8_t *sample) {
    char text[VP_NUMBER_LENGTH];
    const int length = vp_format_number(text, vp_load(type, sample), type);
    char *point = writer->commas ? strchr(text, '.') : NULL;
    if (point) {
        *point = ',';
        put_cell(writer, text, false);
    } else {
        fwrite_unlocked(text, 1, length, writer->file);
    }
}

/* A spreadsheet splits a comment into cells too. The comment's own cells make room for each part. */
static void put_comment(const text_writer *writer, const vp_records *records) {
    char *part = records->text.data;
    for (const char *next = records->raw, *end = next + records->raw_length; next <= end; next++) {
        const size_t length = strcspn(next, ",;\t|\r\n");
        *(char *)mempcpy(part, next, length) = '\0';
        fputs_unlocked(is_formula(part) ? "'" : "", writer->file);
        put_text(writer, part);
        next += length;
        putc_unlocked(next < end ? *next : '\n', writer->file);
    }
}

/* `pixel` is NULL for a line that is no sample. */
static void put_line(const text_writer *writer, const vastpix_shape *shape, const uint8_t *pixel) {
    const vp_records *records = &writer->records;
    for (int64_t i = 0; i < vp_max(records->count, pixel ? writer->width : 0); i++) {
        if (i)
            putc_unlocked(writer->separator, writer->file);
        if (pixel && i < writer->width && writer->channels[i])
            put_number(writer, shape->type, pixel + (writer->channels[i] - 1) * vp_type_size(shape->type));
        else
            put_cell(writer, i < records->count ? (char *)vp_cell(records, i) : (char[]){""}, i == 0);
    }
    putc_unlocked('\n', writer->file);
}

/* Copies the table's lines up to its next sample, or its end. */
static vastpix_status copy_other_lines(text_writer *writer, vastpix_error *error) {
    vp_records *records = &writer->records;
    while (true) {
        VP_TRY(vp_next_record(records, error));
        if (!records->count || vp_is_sample(writer->table, records))
            return VASTPIX_OK;
        if (records->is_comment)
            put_comment(writer, records);
        else if (!records->used)
            putc_unlocked('\n', writer->file);
        else if (records->line != writer->table->skipped_line)
            put_line(writer, NULL, NULL);
    }
}

static vastpix_status write_text(vp_sink *sink, int64_t first, int64_t count, const uint8_t *pixels,
                                 vastpix_error *error) {
    (void)first;
    text_writer *writer = sink->state;
    for (int64_t i = 0; i < count; i++) {
        if (writer->table)
            VP_TRY(copy_other_lines(writer, error));
        if (writer->table && !writer->records.count)
            return vp_input_changed(error);
        put_line(writer, &sink->shape, pixels + i * vp_pixel_bytes(&sink->shape));
        if (ferror_unlocked(writer->file))
            return vp_write_failed(error);
    }
    return VASTPIX_OK;
}

static vastpix_status put_name(const text_writer *writer, const char *name, bool is_first, int after,
                               vastpix_error *error) {
    char *own = strdup(name);
    if (!own)
        return vp_no_memory(error);
    put_cell(writer, own, is_first);
    putc_unlocked(after, writer->file);
    free(own);
    return VASTPIX_OK;
}

/* Counts and tables are written as they are laid out: a line for each row. */
static vastpix_status write_rows(vp_sink *sink, int64_t first, int64_t count, const uint8_t *pixels,
                                 vastpix_error *error) {
    const text_writer *writer = sink->state;
    const vastpix_type type = sink->shape.type;
    int64_t channels = sink->shape.channels, columns = sink->shape.width * channels;
    int64_t row = vp_ceil_div(first * channels, columns), column = first * channels % columns;
    for (int64_t i = 0; i < count * channels; i++) {
        if (sink->metadata.row_names && !column)
            VP_TRY(put_name(writer, sink->metadata.row_names[row++], true, writer->separator, error));
        put_number(writer, type, pixels + i * vp_type_size(type));
        column = column + 1 < columns ? column + 1 : 0;
        putc_unlocked(column ? writer->separator : '\n', writer->file);
    }
    return ferror_unlocked(writer->file) ? vp_write_failed(error) : VASTPIX_OK;
}

static void put_header(const text_writer *writer, const vastpix_column *columns) {
    for (; columns->name; columns++) {
        put_text(writer, columns->name);
        putc_unlocked(columns[1].name ? writer->separator : '\n', writer->file);
    }
}

static vastpix_status put_names(const text_writer *writer, const char *const *names, int count,
                                vastpix_error *error) {
    for (int c = 0; c < count; c++)
        VP_TRY(put_name(writer, names[c], c == 0, c + 1 < count ? writer->separator : '\n', error));
    return VASTPIX_OK;
}

static vastpix_status finish_text(vp_sink *sink, vastpix_error *error) {
    text_writer *writer = sink->state;
    return writer->table ? copy_other_lines(writer, error) : VASTPIX_OK;
}

/* A table keeps its separator and decimal mark, as far as the extension allows. */
static void choose_dialect(text_writer *writer, const char *extension) {
    const vp_table *table = writer->table;
    char given = (char)(table ? table->separator : VP_ONE_COLUMN);
    writer->commas = table && table->width > 1 && table->marks[0] == VP_COMMA;
    if (!strcmp(extension, ".csv"))
        writer->separator = (char)(given == ',' || given == ';' ? given : writer->commas ? ';' : ',');
    else
        writer->separator = (char)(!strcmp(extension, ".txt") && given ? given : '\t');
}

/* Excel needs the byte order mark to read UTF-8, but it trips other programs, so it stays only with need. */
static vastpix_status keep_byte_order_mark(text_writer *writer, vastpix_error *error) {
    vp_records *records = &writer->records;
    bool needed = false;
    vp_rewind_records(records, writer->table->separator);
    do {
        VP_TRY(vp_next_record(records, error));
        for (int64_t i = 0; records->count && i < records->raw_length; i++)
            needed |= records->raw[i] & 0x80;
    } while (records->count && !needed);
    fputs_unlocked(needed ? "\xEF\xBB\xBF" : "", writer->file);
    return VASTPIX_OK;
}

vastpix_status vp_create_text(vp_sink *sink, vastpix_error *error) {
    text_writer *writer = sink->state = calloc(1, sizeof *writer);
    if (!writer)
        return vp_no_memory(error);
    sink->release = release;
    sink->write = sink->shape.type == VASTPIX_I64 || sink->metadata.columns ? write_rows : write_text;
    sink->finish_page = finish_text;
    const vp_table *table = writer->table = sink->metadata.table;
    writer->file = sink->output.file;
    writer->is_terminal = isatty(fileno(writer->file));
    choose_dialect(writer, sink->target.extension);
    for (int c = 0; c < sink->shape.channels; c++)
        writer->width = vp_max(writer->width, (table ? table->chosen[c] : c) + 1);
    if (!(writer->channels = calloc(writer->width + 1, sizeof *writer->channels)))
        return vp_no_memory(error);
    for (int c = 0; c < sink->shape.channels; c++)
        writer->channels[table ? table->chosen[c] : c] = (int16_t)(c + 1);
    if (sink->metadata.row_names)
        VP_TRY(put_name(writer, "file", true, writer->separator, error));
    if (sink->metadata.columns)
        put_header(writer, sink->metadata.columns);
    const vp_series *series = sink->metadata.series;
    if (!table)
        return series && series->channel_names
                   ? put_names(writer, series->channel_names, sink->shape.channels, error)
                   : VASTPIX_OK;
    writer->records = (vp_records){
        .descriptor = table->records.descriptor, .start = table->records.start, .end = table->records.end};
    if (table->had_byte_order_mark)
        VP_TRY(keep_byte_order_mark(writer, error));
    vp_rewind_records(&writer->records, table->separator);
    return VASTPIX_OK;
}

vastpix_status vp_continue_table(vp_sink *sink, const void *lines, int64_t bytes, int mark,
                                 vastpix_error *error) {
    text_writer *writer = sink->state;
    writer->commas = writer->table->width > 1 && mark == VP_COMMA;
    return vp_append_lines(&writer->records, lines, bytes) ? VASTPIX_OK : vp_no_memory(error);
}
