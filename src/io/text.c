/* A signal as text: one number a line, among comments (see is_comment). An empty line between numbers is a
 * missing sample, NaN; empty lines before the first and after the last are ignored. */
#include "base/text.h"
#include "io/format.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const int64_t max_line_bytes = 16 * VP_MIB;
static const char byte_order_mark[] = "\xEF\xBB\xBF";

typedef struct {
    int64_t line_number;
    bool started;
    char line[];
} text_reader;

static bool recognises(const uint8_t *head, int64_t length) {
    for (int64_t i = 0; i < length; i++)
        if (head[i] < '\t' || (head[i] > '\r' && head[i] < ' '))
            return false;
    return true;
}

/* Sets `text` to the next line without the spaces around it, or to NULL at the end of the file. */
static vastpix_status read_line(vp_source *source, char **text, vastpix_error *error) {
    text_reader *reader = source->state;
    int64_t length = 0;
    int letter;
    *text = NULL;
    reader->line_number++;
    while ((letter = getc_unlocked(source->file)) != EOF && letter != '\n' && letter != '\r') {
        if (length == max_line_bytes)
            return vp_fail(error, VASTPIX_ERROR_FILE,
                           "line %" PRId64 " is over the limit of 16 MiB; put one number on each line",
                           reader->line_number);
        reader->line[length++] = (char)(letter ? letter : '?');
    }
    if (letter == '\r' && (letter = getc_unlocked(source->file)) != '\n' && letter != EOF)
        ungetc(letter, source->file);
    if (ferror(source->file))
        return vp_read_failed(error);
    *text = letter == EOF && !length ? NULL : reader->line;
    while (length && (reader->line[length - 1] == ' ' || reader->line[length - 1] == '\t'))
        length--;
    reader->line[length] = '\0';
    if (*text && reader->line_number == 1 && !strncmp(*text, byte_order_mark, 3))
        *text += 3;
    if (*text)
        *text += strspn(*text, " \t");
    return VASTPIX_OK;
}

/* A spreadsheet's error cells look like comments, but dropping one would shift every later sample. */
static bool is_missing(const char *text) {
    static const char *const spellings[] = {"",        "\"\"",  "NA",     "#N/A",  "#DIV/0!",
                                            "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
    for (size_t i = 0; i < VP_COUNT(spellings); i++)
        if (!strcmp(text, spellings[i]))
            return true;
    return false;
}

/* Among the numbers a comment needs its space, so that an error cell in another language is refused. */
static bool is_comment(const char *text, bool among_numbers) {
    return text[0] == '#' && !is_missing(text) &&
           (!among_numbers || !text[1] || text[1] == ' ' || text[1] == '\t');
}

/* Like read_line, but passes over comments and the empty lines before the first number. */
static vastpix_status read_entry(vp_source *source, char **text, vastpix_error *error) {
    text_reader *reader = source->state;
    do
        VP_TRY(read_line(source, text, error));
    while (*text && (is_comment(*text, reader->started) || (!**text && !reader->started)));
    reader->started = true;
    return VASTPIX_OK;
}

static vastpix_status parse_entry(const vp_source *source, const char *text, double *value,
                                  vastpix_error *error) {
    *value = NAN;
    if (is_missing(text) || vp_parse_number(text, value))
        return VASTPIX_OK;
    return vp_fail(error, VASTPIX_ERROR_FILE,
                   "line %" PRId64 " is not a number: '%.60s'; put one number such as -1.5 on each line, and "
                   "start any other line with '# '",
                   ((text_reader *)source->state)->line_number, text);
}

static vastpix_status read_text(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                                vastpix_error *error) {
    (void)first;
    for (int64_t i = 0; i < count; i++) {
        char *text;
        double value;
        VP_TRY(read_entry(source, &text, error));
        errno = 0;
        if (!text)
            return vp_read_failed(error);
        VP_TRY(parse_entry(source, text, &value, error));
        vp_store(VASTPIX_F64, pixels + i * sizeof value, value);
    }
    return VASTPIX_OK;
}

static vastpix_status open_text(vp_source *source, vastpix_error *error) {
    /* Only the part that the longest line touches ever takes up memory. */
    text_reader *reader = calloc(1, sizeof *reader + max_line_bytes + 1);
    if (!reader)
        return vp_no_memory(error);
    source->state = reader;
    source->release = free;
    source->read = read_text;
    source->shape = (vastpix_shape){0, 1, 1, VASTPIX_F64, true};
    for (int64_t entries = 1;; entries++) {
        char *text;
        double first;
        VP_TRY(read_entry(source, &text, error));
        if (!text)
            break;
        if (entries == 1)
            VP_TRY(parse_entry(source, text, &first, error));
        if (*text)
            source->shape.width = entries;
    }
    if (!source->shape.width)
        return vp_fail(error, VASTPIX_ERROR_FILE, "the file holds no number; put one on each line");
    reader->line_number = 0;
    reader->started = false;
    return fseek(source->file, 0, SEEK_SET) ? vp_read_failed(error) : VASTPIX_OK;
}

static const char *refuses(const vastpix_shape *shape, const char *extension) {
    (void)extension;
    return shape->height == 1 && shape->channels == 1 && shape->width ? NULL
                                                                      : "one signal or row with one channel";
}

static vastpix_status write_text(vp_sink *sink, int64_t first, int64_t count, const uint8_t *pixels,
                                 vastpix_error *error) {
    (void)first;
    vastpix_type type = sink->shape.type;
    for (int64_t i = 0; i < count; i++) {
        char line[VP_NUMBER_LENGTH];
        size_t length = vp_format_number(line, vp_load(type, pixels + i * vp_type_size(type)), type);
        line[length++] = '\n';
        if (fwrite(line, 1, length, sink->output.file) != length)
            return vp_write_failed(error);
    }
    return VASTPIX_OK;
}

static vastpix_status create_text(vp_sink *sink, vastpix_error *error) {
    (void)error;
    sink->write = write_text;
    return VASTPIX_OK;
}

const vp_format vp_format_text = {"text",    ".txt .csv .tsv ", recognises, refuses,
                                  open_text, create_text,       NULL};
