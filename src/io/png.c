/* PNG through libpng. Palettes and transparency are expanded; no gamma is applied. */
#include "io/format.h"

#include <string.h>

static bool recognises(const uint8_t *head, int64_t length) {
    return length >= 8 && !memcmp(head, "\x89PNG\r\n\x1A\n", 8);
}

static const char *refuses(const vastpix_shape *shape, const char *extension) {
    (void)extension;
    if (shape->type > VASTPIX_U16 || shape->channels > 4)
        return "u8 or u16 with 1 to 4 channels";
    if (vp_is_empty(vp_whole(shape)) || shape->width > INT32_MAX || shape->height > INT32_MAX)
        return "1 to 2147483647 pixels a side";
    return NULL;
}

#ifdef VP_HAVE_PNG

#include <errno.h>
#include <png.h>
#include <stdlib.h>

/* Deflate shrinks data by at most this factor. */
enum { MAX_DEFLATE_RATIO = 1032 };

typedef struct {
    png_structp png;
    png_infop info;
    FILE *file;
    vastpix_error *error; /* of the call in progress */
    uint8_t *whole;       /* an interlaced image, which cannot be decoded row by row */
    bool interlaced;
} png_codec;

static void on_read_error(png_structp png, png_const_charp message) {
    png_codec *codec = png_get_error_ptr(png);
    (void)vp_corrupt(codec->error, "%s", message);
    png_longjmp(png, 1);
}

static void on_write_error(png_structp png, png_const_charp message) {
    png_codec *codec = png_get_error_ptr(png);
    vp_set_error(codec->error, VASTPIX_ERROR_FILE, "cannot write PNG: %s", message);
    png_longjmp(png, 1);
}

/* Warnings are about ancillary chunks, which are not used; a wrong checksum of the pixels is only a warning
 * too, if it turns up after the last row. */
static void on_warning(png_structp png, png_const_charp message) {
    if (strstr(message, "incorrect data check"))
        png_error(png, message);
}

static void read_bytes(png_structp png, png_bytep data, size_t length) {
    png_codec *codec = png_get_io_ptr(png);
    errno = 0;
    if (fread(data, 1, length, codec->file) != length) {
        vp_read_failed(codec->error);
        png_longjmp(png, 1);
    }
}

static void write_bytes(png_structp png, png_bytep data, size_t length) {
    png_codec *codec = png_get_io_ptr(png);
    if (fwrite(data, 1, length, codec->file) != length) {
        vp_write_failed(codec->error);
        png_longjmp(png, 1);
    }
}

static void flush_later(png_structp png) {
    (void)png;
}

static void release_reader(void *state) {
    png_codec *codec = state;
    png_destroy_read_struct(&codec->png, &codec->info, NULL);
    free(codec->whole);
    free(codec);
}

static vastpix_status decode_row(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error) {
    png_codec *codec = source->state;
    int64_t row_bytes = source->shape.width * vp_pixel_bytes(&source->shape), height = source->shape.height;
    if (codec->interlaced && !codec->whole) {
        codec->whole = calloc(height, row_bytes);
        if (!codec->whole)
            return vp_fail(
                error, VASTPIX_ERROR_MEMORY,
                "an interlaced PNG is decoded whole, and %s of memory is not free; save it without "
                "interlacing",
                vp_describe_bytes(vp_shape_bytes(&source->shape)).text);
        for (int64_t line = 0; line < PNG_INTERLACE_ADAM7_PASSES * height; line++)
            png_read_row(codec->png, codec->whole + line % height * row_bytes, NULL);
    }
    if (codec->whole)
        memcpy(row, codec->whole + y * row_bytes, row_bytes);
    else
        png_read_row(codec->png, row, NULL);
    if (y == height - 1)
        png_read_end(codec->png, NULL);
    return VASTPIX_OK;
}

static vastpix_status read_row(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error) {
    png_codec *codec = source->state;
    codec->error = error;
    if (setjmp(png_jmpbuf(codec->png)))
        return VASTPIX_ERROR_FILE;
    return decode_row(source, y, row, error);
}

static vastpix_status read_header(vp_source *source, png_codec *codec, vastpix_error *error) {
    png_structp png = codec->png;
    png_set_read_fn(png, codec, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, codec->info);
    int64_t height = png_get_image_height(png, codec->info);
    if (vp_mul((int64_t)png_get_rowbytes(png, codec->info), height) / MAX_DEFLATE_RATIO > source->file_bytes)
        return vp_corrupt(error, "%s", "its header promises more pixels than it can hold");
    png_set_expand(png);
    png_set_swap(png);
    codec->interlaced = png_set_interlace_handling(png) > 1;
    png_read_update_info(png, codec->info);
    source->shape =
        (vastpix_shape){png_get_image_width(png, codec->info), height, png_get_channels(png, codec->info),
                        png_get_bit_depth(png, codec->info) == 16 ? VASTPIX_U16 : VASTPIX_U8, false};
    source->has_alpha = source->shape.channels % 2 == 0;
    source->read_row = read_row;
    return VASTPIX_OK;
}

static vastpix_status open_png(vp_source *source, vastpix_error *error) {
    png_codec *const codec = calloc(1, sizeof *codec);
    if (!codec)
        return vp_no_memory(error);
    *codec = (png_codec){.file = source->file, .error = error};
    source->state = codec;
    source->release = release_reader;
    codec->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, codec, on_read_error, on_warning);
    codec->info = png_create_info_struct(codec->png);
    if (!codec->info)
        return vp_no_memory(error);
    if (setjmp(png_jmpbuf(codec->png)))
        return VASTPIX_ERROR_FILE;
    return read_header(source, codec, error);
}

static void release_writer(void *state) {
    png_codec *codec = state;
    png_destroy_write_struct(&codec->png, &codec->info);
    free(codec);
}

static void write_header(const vastpix_shape *shape, png_codec *codec) {
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                       PNG_COLOR_TYPE_RGB_ALPHA};
    png_set_write_fn(codec->png, codec, write_bytes, flush_later);
    png_set_user_limits(codec->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(codec->png, codec->info, (png_uint_32)shape->width, (png_uint_32)shape->height,
                 8 * (int)vp_type_size(shape->type), colour_types[shape->channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    /* libpng's defaults would take many times longer than the filtering. */
    png_set_filter(codec->png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_set_compression_level(codec->png, 1);
    png_write_info(codec->png, codec->info);
    png_set_swap(codec->png);
}

static vastpix_status write_row(vp_sink *sink, int64_t y, const uint8_t *row, vastpix_error *error) {
    png_codec *codec = sink->state;
    codec->error = error;
    if (setjmp(png_jmpbuf(codec->png)))
        return VASTPIX_ERROR_FILE;
    if (y == 0)
        write_header(&sink->shape, codec);
    png_write_row(codec->png, row);
    if (y == sink->shape.height - 1)
        png_write_end(codec->png, NULL);
    return VASTPIX_OK;
}

static vastpix_status create_png(vp_sink *sink, vastpix_error *error) {
    png_codec *codec = calloc(1, sizeof *codec);
    if (!codec)
        return vp_no_memory(error);
    *codec = (png_codec){.file = sink->output.file, .error = error};
    sink->state = codec;
    sink->release = release_writer;
    sink->write_row = write_row;
    codec->png = png_create_write_struct(PNG_LIBPNG_VER_STRING, codec, on_write_error, on_warning);
    codec->info = png_create_info_struct(codec->png);
    return codec->info ? VASTPIX_OK : vp_no_memory(error);
}

#else
#define open_png NULL
#define create_png NULL
#endif

const vp_format vp_format_png = {"PNG", ".png ", recognises, refuses, open_png, create_png, "libpng-dev"};
