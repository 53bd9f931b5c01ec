/* Windows bitmaps: a file header, an information header, masks or a palette, and rows that are padded to four
 * bytes and usually run from the bottom up. */
#include "base/system.h"
#include "io/encoding.h"
#include "io/format.h"
#include "io/spill.h"
#include "io/trailer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    FILE_HEADER = 14,
    CORE_HEADER = 12,
    INFO_HEADER = 40,
    V3_HEADER = 56,
    OS2_HEADER = 64,
    V4_HEADER = 108,
    V5_HEADER = 124
};
/* Offsets in the file, for all but the core header. */
enum {
    FILE_BYTES = 2,
    PIXELS = 10,
    HEADER_BYTES = 14,
    WIDTH = 18,
    HEIGHT = 22,
    PLANES = 26,
    BITS = 28,
    METHOD = 30,
    PIXEL_BYTES = 34,
    PER_METRE = 38,
    COLOURS = 46,
    MASKS = 54,
    COLOUR_SPACE = 70,
    PROFILE = 126
};
enum { PLAIN, RLE8, RLE4, BIT_FIELDS, ALPHA_BIT_FIELDS = 6 };
/* Run lengths can skip any number of pixels, so this is only a bound on what is believed. */
enum { MAX_RUN_LENGTH_RATIO = 65536 };

typedef struct {
    int64_t offset, stride, row_bytes;
    int bits, method;
    bool top_down;
    uint32_t masks[4], brightest;
    vp_palette palette;
    vp_stash indices; /* of a run-length image, which cannot be decoded from the top */
    uint8_t *row;
} bmp_codec;

static void release(void *state) {
    bmp_codec *codec = state;
    vp_close_stash(&codec->indices);
    free(codec->row);
    free(codec);
}

static uint32_t field(const uint8_t *header, int offset, int size) {
    return (uint32_t)vp_get_bytes(header + offset, size, false);
}

static bool recognises(const uint8_t *head, int64_t length) {
    return length >= HEADER_BYTES + 4 && !memcmp(head, "BM", 2) &&
           field(head, HEADER_BYTES, 4) >= CORE_HEADER && field(head, HEADER_BYTES, 4) <= V5_HEADER;
}

static vastpix_status next_bytes(FILE *file, uint8_t *bytes, int count, vastpix_error *error) {
    errno = 0;
    return fread(bytes, 1, count, file) == (size_t)count ? VASTPIX_OK : vp_read_failed(error);
}

/* A count and a value, or else 0, the count and that many values. Pixels past the row's end are padding. */
static vastpix_status decode_run(vp_source *source, const uint8_t code[2], int64_t *x, vastpix_error *error) {
    bmp_codec *codec = source->state;
    uint8_t values[256];
    int count = code[0] ? code[0] : code[1];
    if (code[0])
        memset(values, code[1], sizeof values);
    else
        VP_TRY(next_bytes(source->file, values, (count * codec->bits + 15) / 16 * 2, error));
    if (*x + count > codec->stride * 8 / codec->bits)
        return vp_corrupt(error, "%s", "a run passes the end of its row");
    *x += count;
    return vp_decode_samples((vp_encoding){.kind = 'p', .bits = codec->bits, .big_endian = false}, values, 0,
                             count, codec->row + *x - count, 1, error);
}

/* Pixels that are skipped have the first colour. */
static vastpix_status decode_run_lengths(vp_source *source, vastpix_error *error) {
    enum { END_OF_ROW, END_OF_IMAGE, SKIP };
    bmp_codec *codec = source->state;
    int64_t width = source->shape.width, height = source->shape.height;
    VP_TRY(vp_open_stash(&codec->indices, width * height, source->share.allowance, error));
    if (fseeko(source->file, codec->offset, SEEK_SET))
        return vp_read_failed(error);
    for (int64_t x = 0, y = 0, next_y = 0; y < height;) {
        uint8_t code[2];
        VP_TRY(next_bytes(source->file, code, 2, error));
        if (code[0] || code[1] > SKIP) {
            VP_TRY(decode_run(source, code, &x, error));
        } else if (code[1] == SKIP) {
            VP_TRY(next_bytes(source->file, code, 2, error));
            x += code[0];
            next_y += code[1];
        } else {
            x = 0;
            next_y = code[1] == END_OF_ROW ? y + 1 : height;
        }
        for (; y < vp_min(next_y, height); y++) {
            VP_TRY(vp_stash_put(&codec->indices, y * width, codec->row, width, error));
            memset(codec->row, 0, width);
        }
    }
    /* The mark for the end of the image may still follow that of the last row. */
    int64_t end = ftello(source->file);
    uint8_t code[2];
    if (fread(code, 2, 1, source->file) && !code[0] && code[1] == END_OF_IMAGE)
        end += 2;
    return vp_check_trailer(source, end, error);
}

/* Narrow fields are scaled to the widest. */
static void unpack_fields(const bmp_codec *codec, const vastpix_shape *shape, uint8_t *row) {
    int64_t size = codec->bits / 8, sample = vp_type_size(shape->type), pixel = vp_pixel_bytes(shape);
    for (int c = 0; c < shape->channels; c++) {
        int shift = __builtin_ctz(codec->masks[c]);
        uint32_t top = codec->masks[c] >> shift;
        if (top == UINT8_MAX && codec->brightest == top && shift % 8 == 0) {
            for (int64_t x = 0; x < shape->width; x++)
                row[x * pixel + c] = codec->row[x * size + shift / 8];
            continue;
        }
        for (int64_t x = 0; x < shape->width; x++) {
            uint32_t value = field(codec->row + x * size, 0, (int)size) >> shift & top;
            value = (value * codec->brightest + top / 2) / top;
            memcpy(row + x * pixel + c * sample, &value, sample);
        }
    }
}

static vastpix_status read_row(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error) {
    bmp_codec *codec = source->state;
    int64_t width = source->shape.width, stored_y = codec->top_down ? y : source->shape.height - 1 - y;
    if (!codec->row && !(codec->row = calloc(codec->row_bytes, 1)))
        return vp_no_memory(error);
    if (codec->method == RLE8 || codec->method == RLE4) {
        if (!vp_stash_is_open(&codec->indices))
            VP_TRY(decode_run_lengths(source, error));
        VP_TRY(vp_stash_get(&codec->indices, stored_y * width, row, width, error));
        return vp_expand_palette(&codec->palette, row, width, error);
    }
    if (!vp_read_at(fileno(source->file), codec->row, codec->stride,
                    codec->offset + stored_y * codec->stride))
        return vp_read_failed(error);
    if (codec->bits > 8) {
        unpack_fields(codec, &source->shape, row);
        return VASTPIX_OK;
    }
    VP_TRY(vp_decode_samples((vp_encoding){.kind = 'p', .bits = codec->bits, .big_endian = false}, codec->row,
                             0, width, row, 1, error));
    return vp_expand_palette(&codec->palette, row, width, error);
}

static vastpix_status read_palette(vp_source *source, int64_t start, int size, int64_t count,
                                   vastpix_error *error) {
    bmp_codec *codec = source->state;
    uint8_t entries[256 * 4];
    count =
        vp_min(count && count < 1 << codec->bits ? count : 1 << codec->bits, (codec->offset - start) / size);
    if (count < 1)
        return vp_corrupt(error, "%s", "it has no palette");
    if (!vp_read_at(fileno(source->file), entries, count * size, start))
        return vp_read_failed(error);
    codec->palette = (vp_palette){.count = (int)count, .channels = 3};
    for (int i = 0; i < count; i++) {
        for (int c = 0; c < 3; c++) {
            codec->palette.colours[i][c] = entries[i * size + 2 - c];
        }
    }
    return vp_settle_palette(&codec->palette, source, error);
}

static vastpix_status read_masks(vp_source *source, const uint8_t *header, vastpix_error *error) {
    static const uint32_t usual[2][3] = {{0x7C00, 0x3E0, 0x1F}, {0xFF0000, 0xFF00, 0xFF}};
    bmp_codec *codec = source->state;
    bool has_alpha = codec->method == ALPHA_BIT_FIELDS ||
                     (codec->method == BIT_FIELDS && field(header, HEADER_BYTES, 4) >= V3_HEADER);
    source->metadata.has_alpha = has_alpha && field(header, MASKS + 12, 4);
    source->shape.channels = 3 + source->metadata.has_alpha;
    for (int c = 0; c < source->shape.channels; c++) {
        uint32_t mask = codec->method == PLAIN ? usual[codec->bits > 16][c] : field(header, MASKS + 4 * c, 4);
        uint32_t top = mask ? mask >> __builtin_ctz(mask) : 0;
        if (!top || top & (top + 1) || (uint64_t)mask >> codec->bits)
            return vp_corrupt(error, "%s", "its colour masks make no sense");
        if (top > UINT16_MAX)
            return vp_unsupported(error, "%s", "a colour has more than 16 bits");
        if (top > UINT8_MAX)
            source->shape.type = VASTPIX_U16;
        codec->masks[c] = mask;
        codec->brightest |= top | UINT8_MAX;
    }
    return VASTPIX_OK;
}

static bool is_known(int method, int bits, int header_bytes) {
    if (method == PLAIN)
        return bits == 24 || (bits && bits <= 32 && !(bits & (bits - 1)));
    if (method == RLE8 || method == RLE4)
        return bits == (method == RLE8 ? 8 : 4);
    return (method == BIT_FIELDS || method == ALPHA_BIT_FIELDS) && (bits == 16 || bits == 32) &&
           header_bytes != OS2_HEADER;
}

/* A colour profile may follow the pixels. */
static int64_t end_of_file(const uint8_t *header, int64_t end_of_pixels) {
    if (field(header, HEADER_BYTES, 4) != V5_HEADER)
        return end_of_pixels;
    return vp_max(end_of_pixels,
                  (int64_t)FILE_HEADER + field(header, PROFILE, 4) + field(header, PROFILE + 4, 4));
}

static vastpix_status open_bmp(vp_source *source, vastpix_error *error) {
    uint8_t header[FILE_HEADER + V5_HEADER] = {0};
    if (!vp_read_at(fileno(source->file), header, vp_min(source->file_bytes, sizeof header), 0))
        return vp_read_failed(error);
    bmp_codec *codec = source->state = calloc(1, sizeof *codec);
    if (!codec)
        return vp_no_memory(error);
    source->release = release;
    source->read_row = read_row;
    int header_bytes = (int)field(header, HEADER_BYTES, 4);
    bool core = header_bytes == CORE_HEADER;
    int64_t width = (int32_t)field(header, WIDTH, core ? 2 : 4);
    int64_t height = (int32_t)(core ? field(header, WIDTH + 2, 2) : field(header, HEIGHT, 4));
    codec->bits = (int)field(header, core ? WIDTH + 6 : BITS, 2);
    if (header_bytes < INFO_HEADER)
        memset(header + FILE_HEADER + header_bytes, 0, INFO_HEADER - header_bytes);
    codec->method = (int)field(header, METHOD, 4);
    codec->offset = field(header, PIXELS, 4);
    codec->top_down = height < 0;
    if (!is_known(codec->method, codec->bits, header_bytes))
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "a BMP of %d bits with compression %d cannot be read; save it uncompressed, or as PNG",
                       codec->bits, codec->method);
    if (width < 1 || !height || codec->offset < FILE_HEADER + header_bytes)
        return vp_corrupt(error, "%s", "its size or layout is out of range");
    source->shape =
        (vastpix_shape){.width = width, .height = llabs(height), .channels = 1, .type = VASTPIX_U8};
    codec->stride = vp_ceil_div(width * codec->bits, 32) * 4;
    bool run_lengths = codec->method == RLE8 || codec->method == RLE4;
    int64_t bytes = vp_mul(codec->stride, source->shape.height);
    if ((run_lengths ? vp_max(bytes / MAX_RUN_LENGTH_RATIO, field(header, PIXEL_BYTES, 4)) : bytes) >
        source->file_bytes - codec->offset)
        return vp_too_many_pixels(error);
    source->share.wanted_bytes = run_lengths ? width * source->shape.height : 0;
    vp_set_resolution(&source->metadata, (int32_t)field(header, PER_METRE, 4) / 100.0,
                      (int32_t)field(header, PER_METRE + 4, 4) / 100.0, VP_CENTIMETRE);
    source->share.held_bytes = codec->row_bytes =
        run_lengths ? codec->stride * 8 / codec->bits : codec->stride;
    if (!run_lengths)
        VP_TRY(vp_check_trailer(source, end_of_file(header, codec->offset + bytes), error));
    return codec->bits > 8 ? read_masks(source, header, error)
                           : read_palette(source, FILE_HEADER + header_bytes, core ? 3 : 4,
                                          field(header, COLOURS, 4), error);
}

enum { PALETTE_BYTES = 256 * 4, MOST_HEADER_BYTES = FILE_HEADER + V4_HEADER + PALETTE_BYTES };

static int64_t written_stride(const vastpix_shape *shape) {
    return vp_round_up(shape->width * shape->channels, 4);
}

static const char *refuses(const vastpix_shape *shape, const char *extension) {
    (void)extension;
    if (shape->type != VASTPIX_U8 || shape->channels == 2 || shape->channels > 4)
        return "u8 with 1, 3 or 4 channels";
    bool fits = shape->width <= INT32_MAX &&
                vp_mul(written_stride(shape), shape->height) <= UINT32_MAX - MOST_HEADER_BYTES;
    return fits && !vp_is_empty(vp_whole(shape)) ? NULL : "from one pixel to 4 GiB";
}

static vastpix_status write_row(vp_sink *sink, int64_t y, const uint8_t *row, vastpix_error *error) {
    bmp_codec *codec = sink->state;
    int64_t channels = sink->shape.channels, bytes = sink->shape.width * channels;
    if (!codec->row && !(codec->row = calloc(codec->stride, 1)))
        return vp_no_memory(error);
    memcpy(codec->row, row, bytes);
    for (int64_t i = 0; channels > 1 && i < bytes; i += channels) {
        codec->row[i] = row[i + 2];
        codec->row[i + 2] = row[i];
    }
    int64_t offset = codec->offset + (sink->shape.height - 1 - y) * codec->stride;
    return vp_write_at(fileno(sink->output.file), codec->row, codec->stride, offset) ? VASTPIX_OK
                                                                                     : vp_write_failed(error);
}

static void put_field(uint8_t *header, int offset, int64_t value) {
    memcpy(header + offset, &(uint32_t){(uint32_t)value}, 4);
}

static vastpix_status create_bmp(vp_sink *sink, vastpix_error *error) {
    const vastpix_shape *shape = &sink->shape;
    bmp_codec *codec = sink->state = calloc(1, sizeof *codec);
    if (!codec)
        return vp_no_memory(error);
    sink->release = release;
    sink->write_row = write_row;
    int header_bytes = shape->channels == 4 ? V4_HEADER : INFO_HEADER;
    codec->offset = FILE_HEADER + header_bytes + (shape->channels == 1 ? PALETTE_BYTES : 0);
    sink->share.held_bytes = codec->stride = written_stride(shape);

    uint8_t header[MOST_HEADER_BYTES] = "BM";
    put_field(header, FILE_BYTES, codec->offset + codec->stride * shape->height);
    put_field(header, PIXELS, codec->offset);
    put_field(header, HEADER_BYTES, header_bytes);
    put_field(header, WIDTH, shape->width);
    put_field(header, HEIGHT, shape->height);
    header[PLANES] = 1;
    header[BITS] = (uint8_t)(8 * shape->channels);
    put_field(header, PIXEL_BYTES, codec->stride * shape->height);
    for (int axis = 0; axis < 2 && sink->metadata.unit != VP_NO_UNIT; axis++)
        put_field(header, PER_METRE + 4 * axis, vp_pixels_per_metre(&sink->metadata, axis));
    for (int i = 0; shape->channels == 1 && i < 256; i++)
        memset(&header[FILE_HEADER + INFO_HEADER + 4 * i], i, 3);
    if (shape->channels == 4) {
        header[METHOD] = BIT_FIELDS;
        memcpy(header + MASKS, (uint32_t[]){0xFF0000, 0xFF00, 0xFF, 0xFF000000}, 16);
        put_field(header, COLOUR_SPACE, 0x73524742); /* "sRGB" */
    }
    return vp_write_at(fileno(sink->output.file), header, codec->offset, 0) ? VASTPIX_OK
                                                                            : vp_write_failed(error);
}

const vp_format vp_format_bmp = {.name = "BMP",
                                 .extensions = ".bmp ",
                                 .recognises = recognises,
                                 .refuses = refuses,
                                 .open = open_bmp,
                                 .create = create_bmp,
                                 .holds = VP_HOLDS_RESOLUTION | VP_IMPLIES_ALPHA,
                                 .compressions = 1 << VP_UNCOMPRESSED,
                                 .seeks = true};
