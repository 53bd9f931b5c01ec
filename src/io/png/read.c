/* Transparency becomes alpha, and palettes are expanded unless they are asked for; no gamma is applied. */
#include "io/png/png_file.h"

#include <string.h>

static bool recognises(const uint8_t *head, int64_t length) {
    return length >= 8 && !memcmp(head, VP_PNG_SIGNATURE, 8);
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

#include "io/encoding.h"
#include "io/orientation.h"

#include <errno.h>
#include <png.h>
#include <stdlib.h>

/* Deflate shrinks data by at most this factor. */
enum { MAX_DEFLATE_RATIO = 1032 };

typedef struct {
    png_structp png;
    png_infop info;
    vp_source *source;
    vastpix_error *error; /* of the call in progress */
    vp_palette palette;   /* libpng would turn an index that it lacks into black */
    int64_t pixel_bytes;  /* before that is applied */
    vp_stash passes;      /* the seven pictures of an interlaced image, one after the other */
    uint8_t *pass_row;    /* NULL unless it is interlaced */
    vp_turner turner;
    bool has_bad_profile;
} png_reader;

static void on_error(png_structp png, png_const_charp message) {
    png_reader *reader = png_get_error_ptr(png);
    if (strstr(message, "critical chunk"))
        (void)vp_unsupported(reader->error, "%s", message);
    else if (strstr(message, "ut of memory"))
        (void)vp_no_memory(reader->error);
    else
        (void)vp_corrupt(reader->error, "%s", message);
    png_longjmp(png, 1);
}

/* libpng only warns of damage to the transparency, and to the pixels if that turns up after the last row. A
 * transparent colour with more bits than the picture is no damage: the standard says to ignore them. */
static void on_warning(png_structp png, png_const_charp message) {
    png_reader *reader = png_get_error_ptr(png);
    bool in_pixels = !strncmp(message, "IDAT", 4) && !strstr(message, "Extra compressed data");
    bool in_transparency =
        !strncmp(message, "tRNS", 4) && !strstr(message, "alpha channel") && !strstr(message, "out-of-range");
    if (in_pixels || in_transparency)
        png_error(png, message);
    reader->has_bad_profile |= !strncmp(message, "iCCP", 4);
}

static void read_bytes(png_structp png, png_bytep data, size_t length) {
    png_reader *reader = png_get_io_ptr(png);
    errno = 0;
    if (fread(data, 1, length, reader->source->file) != length) {
        vp_read_failed(reader->error);
        png_longjmp(png, 1);
    }
}

static void release(void *state) {
    png_reader *reader = state;
    png_destroy_read_struct(&reader->png, &reader->info, NULL);
    vp_close_stash(&reader->passes);
    vp_close_turner(&reader->turner);
    free(reader->pass_row);
    free(reader);
}

static int64_t pass_row_bytes(const png_reader *reader, int pass) {
    return PNG_PASS_COLS(reader->turner.stored.width, pass) * reader->pixel_bytes;
}

static vastpix_status stash_passes(png_reader *reader, vastpix_error *error) {
    const vastpix_shape *shape = &reader->turner.stored;
    if (!(reader->pass_row = malloc(shape->width * reader->pixel_bytes)))
        return vp_no_memory(error);
    VP_TRY(vp_open_stash(&reader->passes, vp_mul(shape->width * reader->pixel_bytes, shape->height),
                         vp_turning_allowance(&reader->turner, reader->source), error));
    int64_t offset = 0;
    for (int pass = 0; pass < PNG_INTERLACE_ADAM7_PASSES; pass++) {
        int64_t bytes = pass_row_bytes(reader, pass);
        for (int64_t y = 0; bytes && y < PNG_PASS_ROWS(shape->height, pass); y++, offset += bytes) {
            png_read_row(reader->png, reader->pass_row, NULL);
            VP_TRY(vp_stash_put(&reader->passes, offset, reader->pass_row, bytes, error));
        }
    }
    return VASTPIX_OK;
}

static vastpix_status merge_passes(const png_reader *reader, int64_t y, uint8_t *row, vastpix_error *error) {
    int64_t start = 0, pixel = reader->pixel_bytes;
    for (int pass = 0; pass < PNG_INTERLACE_ADAM7_PASSES; pass++) {
        int64_t bytes = pass_row_bytes(reader, pass);
        if (PNG_ROW_IN_INTERLACE_PASS(y, pass)) {
            VP_TRY(vp_stash_get(&reader->passes, start + (y >> PNG_PASS_ROW_SHIFT(pass)) * bytes,
                                reader->pass_row, bytes, error));
            for (int64_t x = 0; x * pixel < bytes; x++)
                memcpy(row + PNG_COL_FROM_PASS_COL(x, pass) * pixel, reader->pass_row + x * pixel, pixel);
        }
        start += PNG_PASS_ROWS(reader->turner.stored.height, pass) * bytes;
    }
    return VASTPIX_OK;
}

static bool is_interlaced(const png_reader *reader) {
    return png_get_interlace_type(reader->png, reader->info) != PNG_INTERLACE_NONE;
}

static vastpix_status decode_row(png_reader *reader, int64_t y, uint8_t *row, vastpix_error *error) {
    const vastpix_shape *shape = &reader->turner.stored;
    /* Here libpng takes the memory for its rows. */
    if (y == 0)
        png_read_update_info(reader->png, reader->info);
    if (y == 0 && is_interlaced(reader))
        VP_TRY(stash_passes(reader, error));
    if (reader->pass_row)
        VP_TRY(merge_passes(reader, y, row, error));
    else
        png_read_row(reader->png, row, NULL);
    if (y == shape->height - 1)
        png_read_end(reader->png, NULL);
    return reader->palette.count ? vp_expand_palette(&reader->palette, row, shape->width, error) : VASTPIX_OK;
}

static vastpix_status read_stored_row(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error) {
    png_reader *reader = source->state;
    reader->error = error;
    if (setjmp(png_jmpbuf(reader->png)))
        return error->status;
    return decode_row(reader, y, row, error);
}

static vastpix_status read_row(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error) {
    return vp_read_upright_row(&((png_reader *)source->state)->turner, source, y, row, error);
}

static void read_palette(png_reader *reader) {
    png_colorp colours = NULL;
    png_bytep alphas = NULL;
    int alpha_count = 0;
    png_get_PLTE(reader->png, reader->info, &colours, &reader->palette.count);
    png_get_tRNS(reader->png, reader->info, &alphas, &alpha_count, NULL);
    reader->palette.channels = alpha_count ? 4 : 3;
    for (int i = 0; i < reader->palette.count; i++)
        memcpy(
            reader->palette.colours[i],
            (uint8_t[]){colours[i].red, colours[i].green, colours[i].blue, i < alpha_count ? alphas[i] : 255},
            4);
    png_set_packing(reader->png);
}

static vastpix_status read_metadata(const png_reader *reader, vastpix_error *error) {
    vp_source *source = reader->source;
    png_uint_32 across, down, length;
    int unit, method;
    if (png_get_pHYs(reader->png, reader->info, &across, &down, &unit))
        vp_set_resolution(&source->metadata, across / (unit ? 100.0 : 1), down / (unit ? 100.0 : 1),
                          unit ? VP_CENTIMETRE : VP_NO_UNIT);
    png_charp name;
    png_bytep profile;
    if (png_get_iCCP(reader->png, reader->info, &name, &method, &profile, &length) &&
        !vp_set_blob(&source->metadata.icc_profile, profile, length))
        return vp_no_memory(error);
    if (reader->has_bad_profile && !source->metadata.icc_profile.bytes)
        vp_warn(source->request.listener, source->path,
                "libpng cannot use its colour profile, so that is left out");
    return vp_scan_png_chunks(source, error);
}

static vastpix_status read_header(png_reader *reader, vastpix_error *error) {
    png_structp png = reader->png;
    vp_source *source = reader->source;
    png_set_read_fn(png, reader, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "pHYs\0iCCP", 2);
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_read_info(png, reader->info);
    int64_t width = png_get_image_width(png, reader->info), height = png_get_image_height(png, reader->info);
    if (vp_mul((int64_t)png_get_rowbytes(png, reader->info), height) / MAX_DEFLATE_RATIO > source->file_bytes)
        return vp_too_many_pixels(error);
    source->shape =
        (vastpix_shape){.width = width,
                        .height = height,
                        .channels = png_get_channels(png, reader->info),
                        .type = png_get_bit_depth(png, reader->info) == 16 ? VASTPIX_U16 : VASTPIX_U8};
    if (png_get_color_type(png, reader->info) == PNG_COLOR_TYPE_PALETTE) {
        read_palette(reader);
    } else {
        /* Only the few greys of such a picture are stretched to 8 bits. */
        const bool keeps_values =
            source->request.palette == VP_KEEP_PALETTE && !png_get_valid(png, reader->info, PNG_INFO_tRNS);
        (keeps_values ? png_set_packing : png_set_expand)(png);
        source->shape.channels += png_get_valid(png, reader->info, PNG_INFO_tRNS) != 0;
    }
    png_set_swap(png);
    reader->pixel_bytes = vp_pixel_bytes(&source->shape);
    /* libpng holds a row and the one above it. */
    source->share.held_bytes = (2 + is_interlaced(reader)) * vp_row_bytes(&source->shape);
    source->share.wanted_bytes = is_interlaced(reader) ? vp_shape_bytes(&source->shape) : 0;
    if (reader->palette.count)
        VP_TRY(vp_settle_palette(&reader->palette, source, error));
    source->metadata.has_alpha = source->shape.channels % 2 == 0;
    source->read_row = read_row;
    int orientation;
    VP_TRY(read_metadata(reader, error));
    VP_TRY(vp_sort_png_captions(source, &orientation, error));
    vp_turn_source(&reader->turner, source, orientation, read_stored_row);
    return VASTPIX_OK;
}

static vastpix_status open_png(vp_source *source, vastpix_error *error) {
    png_reader *const reader = calloc(1, sizeof *reader);
    if (!reader)
        return vp_no_memory(error);
    reader->source = source;
    reader->error = error;
    source->state = reader;
    source->release = release;
    reader->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, reader, on_error, on_warning);
    reader->info = png_create_info_struct(reader->png);
    if (!reader->info)
        return vp_no_memory(error);
    if (setjmp(png_jmpbuf(reader->png)))
        return error->status;
    return read_header(reader, error);
}

#else
#define open_png NULL
#define vp_create_png NULL
#endif

const vp_format vp_format_png = {.name = "PNG",
                                 .extensions = ".png ",
                                 .recognises = recognises,
                                 .refuses = refuses,
                                 .open = open_png,
                                 .create = vp_create_png,
                                 .packages = "libpng-dev and libexif-dev",
                                 .holds = VP_HOLDS_RESOLUTION | VP_HOLDS_ICC | VP_HOLDS_EXIF |
                                          VP_HOLDS_COLOUR_TABLE | VP_IMPLIES_ALPHA,
                                 .compressions = 1 << VP_UNCOMPRESSED | 1 << VP_DEFLATE};
