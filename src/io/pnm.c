/* Netpbm: P1 to P3 hold samples as decimal text, P4 to P6 in binary; bitmap, grey and RGB in each. */
#include "base/system.h"
#include "io/format.h"
#include "io/raw.h"
#include "io/trailer.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int kind;
    int64_t max_value;
    int bits; /* the byte of a packed bitmap that is being read */
} pnm_reader;

static bool recognises(const uint8_t *head, int64_t length) {
    if (length <= 2 || head[0] != 'P' || head[1] < '1' || head[1] > '6' ||
        (!isspace(head[2]) && head[2] != '#'))
        return false;
    /* A table's columns can be called P1 and P2 too. */
    int64_t next = 2;
    while (next < length && isspace(head[next]))
        next++;
    int64_t end = next;
    while (end < length && isdigit(head[end]))
        end++;
    return end == length || head[end] == '#' || (end > next && isspace(head[end]));
}

/* A comment reads as the line end that closes it. */
static int next_letter(FILE *file) {
    int letter = getc_unlocked(file);
    if (letter == '#')
        while (letter != EOF && letter != '\n' && letter != '\r')
            letter = getc_unlocked(file);
    return letter;
}

/* Also takes the one space after the number, unless it is a single digit. */
static vastpix_status read_number(FILE *file, bool single_digit, int64_t *number, vastpix_error *error) {
    int letter;
    errno = 0;
    while (isspace(letter = next_letter(file))) {
    }
    if (letter == EOF)
        return vp_read_failed(error);
    for (*number = 0; isdigit(letter); letter = next_letter(file)) {
        *number = vp_add(vp_mul(*number, 10), letter - '0');
        if (single_digit)
            return VASTPIX_OK;
    }
    return letter == EOF || isspace(letter) ? VASTPIX_OK : vp_corrupt(error, "%s", "a number was expected");
}

static vastpix_status read_sample(vp_source *source, int64_t index, int64_t *sample, vastpix_error *error) {
    pnm_reader *reader = source->state;
    if (reader->kind <= 3)
        return read_number(source->file, reader->kind == 1, sample, error);
    errno = 0;
    int bit = reader->kind == 4 ? (int)(index % source->shape.width % 8) : 0;
    if (bit == 0)
        reader->bits = getc_unlocked(source->file);
    int low = source->shape.type == VASTPIX_U16 ? getc_unlocked(source->file) : 0;
    if (reader->bits == EOF || low == EOF)
        return vp_read_failed(error);
    *sample = reader->kind == 4                   ? reader->bits >> (7 - bit) & 1
              : source->shape.type == VASTPIX_U16 ? reader->bits << 8 | low
                                                  : reader->bits;
    return VASTPIX_OK;
}

/* Comments may follow the last number of a plain file. */
static vastpix_status check_plain_end(const vp_source *source, vastpix_error *error) {
    int letter;
    while (isspace(letter = next_letter(source->file))) {
    }
    if (ferror(source->file))
        return vp_read_failed(error);
    return letter == EOF ? VASTPIX_OK : vp_check_nothing_follows(source, ftello(source->file) - 1, error);
}

static vastpix_status read_checked(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                                   vastpix_error *error) {
    const pnm_reader *reader = source->state;
    int64_t max = reader->max_value;
    for (int64_t i = 0; i < count * source->shape.channels; i++) {
        int64_t sample = 0;
        VP_TRY(read_sample(source, first + i, &sample, error));
        if (sample > max)
            return vp_corrupt(error, "the sample %" PRId64 " is above its stated maximum", sample);
        /* The standard wants a space after each number, but many files lack the last one. */
        if (reader->kind > 1 && feof(source->file) && sample * 10 <= max && sample)
            return vp_corrupt(error, "%s", "its last number has no line end, so it may lack digits");
        if (source->shape.type == VASTPIX_U16)
            memcpy(pixels + 2 * i, &(uint16_t){(uint16_t)sample}, 2);
        else /* In a bitmap 1 is black. */
            pixels[i] =
                (uint8_t)(reader->kind % 3 == 1 ? 255 - 255 * sample : (sample * 255 + max / 2) / max);
    }
    bool is_last = first + count == source->shape.width * source->shape.height;
    return is_last && reader->kind <= 3 ? check_plain_end(source, error) : VASTPIX_OK;
}

/* Binary samples start right after one space, so leftover bytes mean that they would be misread, or that
 * further images would be lost. A header that ends in CR LF is recognised by its one extra byte. */
static vastpix_status check_length(vp_source *source, int kind, vastpix_error *error) {
    const vastpix_shape *shape = &source->shape;
    int64_t start = ftello(source->file),
            row = kind == 4 ? vp_ceil_div(shape->width, 8) : vp_row_bytes(shape);
    int64_t extra = source->file_bytes - start - vp_mul(row, shape->height);
    char around[2];
    if (extra > 0 && !vp_read_at(fileno(source->file), around, 2, start - 1))
        return vp_read_failed(error);
    if (extra > 0 && !memcmp(around, "\r\n", 2))
        extra -= getc(source->file) == '\n';
    /* A line end after the samples is harmless. */
    if (extra <= 2)
        return VASTPIX_OK;
    VP_TRY(vp_check_nothing_follows(source, source->file_bytes - extra, error));
    return vp_bytes_follow(extra, error);
}

static vastpix_status open_pnm(vp_source *source, vastpix_error *error) {
    vastpix_shape *shape = &source->shape;
    getc(source->file);
    pnm_reader reader = {getc(source->file) - '0', 1, 0};
    VP_TRY(read_number(source->file, false, &shape->width, error));
    VP_TRY(read_number(source->file, false, &shape->height, error));
    if (reader.kind % 3 != 1)
        VP_TRY(read_number(source->file, false, &reader.max_value, error));
    if (reader.max_value > UINT16_MAX)
        return vp_unsupported(error, "its maximum value, %" PRId64 ", needs more than 16 bits",
                              reader.max_value);
    if (reader.max_value < 1 || !shape->width || !shape->height)
        return vp_corrupt(error, "%s", "its size or maximum value is out of range");
    shape->channels = reader.kind % 3 ? 1 : 3;
    shape->type = reader.max_value > UINT8_MAX ? VASTPIX_U16 : VASTPIX_U8;

    if (reader.kind > 3)
        VP_TRY(check_length(source, reader.kind, error));
    vp_raw_layout layout = {
        ftello(source->file), {'u', 8 * (int)vp_type_size(shape->type), true}, VP_TOP_DOWN};
    if (reader.kind > 4 && (reader.max_value == UINT8_MAX || reader.max_value == UINT16_MAX))
        return vp_open_raw(source, &layout, error);
    if (vp_mul(shape->width, shape->height) / 8 > source->file_bytes)
        return vp_too_many_pixels(error);
    source->state = malloc(sizeof reader);
    if (!source->state)
        return vp_no_memory(error);
    *(pnm_reader *)source->state = reader;
    source->release = free;
    source->read = read_checked;
    return VASTPIX_OK;
}

static const char *refuses(const vastpix_shape *shape, const char *extension) {
    if (shape->type > VASTPIX_U16 || vp_is_empty(vp_whole(shape)) ||
        (shape->channels != 1 && shape->channels != 3))
        return "u8 or u16 pixels with 1 or 3 channels";
    if (!strcmp(extension, shape->channels == 1 ? ".ppm" : ".pgm"))
        return "1 channel in a .pgm file and 3 in a .ppm file";
    return NULL;
}

static vastpix_status create_pnm(vp_sink *sink, vastpix_error *error) {
    const vastpix_shape *shape = &sink->shape;
    char header[64];
    int length =
        snprintf(header, sizeof header, "P%d\n%" PRId64 " %" PRId64 "\n%d\n", shape->channels == 1 ? 5 : 6,
                 shape->width, shape->height, (int)vp_type_max(shape->type));
    return vp_create_raw(sink, header, &(vp_raw_layout){.offset = length, .encoding.big_endian = true},
                         error);
}

const vp_format vp_format_pnm = {.name = "PNM",
                                 .extensions = ".pgm .ppm .pnm ",
                                 .recognises = recognises,
                                 .refuses = refuses,
                                 .open = open_pnm,
                                 .create = create_pnm,
                                 .compressions = 1 << VP_UNCOMPRESSED};
