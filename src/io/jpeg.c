/* JPEG through libjpeg-turbo. */
#include "io/exif.h"
#include "io/format.h"
#include "io/spool.h"

#include <string.h>

enum { MAX_SIDE = 65500, QUALITY = 95 };

static bool recognises(const uint8_t *head, int64_t length) {
    return length >= 3 && !memcmp(head, "\xFF\xD8\xFF", 3);
}

static const char *refuses(const vastpix_shape *shape, const char *extension) {
    (void)extension;
    if (shape->type != VASTPIX_U8 || (shape->channels != 1 && shape->channels != 3))
        return "u8 with 1 or 3 channels";
    if (vp_is_empty(vp_whole(shape)) || shape->width > MAX_SIDE || shape->height > MAX_SIDE)
        return "1 to 65500 pixels a side";
    return NULL;
}

#ifdef VP_HAVE_JPEG

#include <jpeglib.h>

#include <jerror.h>
#include <math.h>
#include <setjmp.h>
#include <stdlib.h>

static const int64_t max_band_bytes = 4 * VP_MIB;

typedef struct {
    union {
        struct jpeg_common_struct common;
        struct jpeg_decompress_struct in;
        struct jpeg_compress_struct out;
    } jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    vastpix_error *error; /* of the call in progress */
    bool started;
    int orientation;
    uint8_t *inks;   /* a row of a CMYK image */
    vp_stash stored; /* an image that has to be turned */
    uint8_t *part;   /* of that, for some upright rows */
    vp_view band;    /* those rows, in `part` */
} jpeg_codec;

static void on_error(j_common_ptr jpeg) {
    jpeg_codec *codec = (jpeg_codec *)jpeg;
    char message[JMSG_LENGTH_MAX];
    if (jpeg->err->msg_code == JERR_FILE_WRITE) {
        vp_write_failed(codec->error);
    } else if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY) {
        (void)vp_no_memory(codec->error);
    } else {
        jpeg->err->format_message(jpeg, message);
        (void)vp_corrupt(codec->error, "%s", message);
    }
    longjmp(codec->escape, 1);
}

/* libjpeg only warns when it makes up pixels, so every warning is an error but those about labels, and
 * about stray bytes before the pixels. */
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    bool in_header = jpeg->is_decompressor && ((j_decompress_ptr)jpeg)->input_scan_number == 0;
    if (level < 0 && !(in_header && code == JWRN_EXTRANEOUS_DATA) && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL && code != JWRN_BOGUS_ICC)
        on_error(jpeg);
}

static void release(void *state) {
    jpeg_codec *codec = state;
    jpeg_destroy(&codec->jpeg.common);
    free(codec->inks);
    free(codec->part);
    vp_close_stash(&codec->stored);
    free(codec);
}

static jpeg_codec *new_codec(vastpix_error *error) {
    jpeg_codec *codec = calloc(1, sizeof *codec);
    if (codec) {
        codec->jpeg.common.err = jpeg_std_error(&codec->errors);
        codec->errors.error_exit = on_error;
        codec->errors.emit_message = on_message;
        codec->error = error;
    }
    return codec;
}

/* Adobe's CMYK, which is the only kind in use, stores each ink inverted. */
static void decode_row(jpeg_codec *codec, uint8_t *row) {
    struct jpeg_decompress_struct *jpeg = &codec->jpeg.in;
    if (!codec->started)
        jpeg_start_decompress(jpeg);
    codec->started = true;
    jpeg_read_scanlines(jpeg, codec->inks ? &codec->inks : &row, 1);
    for (size_t x = 0; codec->inks && x < jpeg->output_width; x++)
        for (size_t c = 0; c < 3; c++)
            row[3 * x + c] = (uint8_t)((codec->inks[4 * x + c] * codec->inks[4 * x + 3] + 127) / 255);
    if (jpeg->output_scanline == jpeg->output_height)
        jpeg_finish_decompress(jpeg);
}

static int64_t band_rows(const vp_source *source) {
    int64_t bytes = vp_min(source->share.allowance / 2, max_band_bytes);
    return vp_clamp(bytes / (source->shape.width * source->shape.channels), 1, source->shape.height);
}

static vastpix_status stash_image(const vp_source *source, jpeg_codec *codec, vastpix_error *error) {
    int64_t stride = (int64_t)codec->jpeg.in.image_width * source->shape.channels;
    int64_t part_bytes = vp_max(band_rows(source) * source->shape.width * source->shape.channels, stride);
    VP_TRY(vp_open_stash(&codec->stored, vp_shape_bytes(&source->shape), source->share.allowance - part_bytes,
                         error));
    if (!(codec->part = malloc(part_bytes)))
        return vp_no_memory(error);
    for (int64_t y = 0; y < codec->jpeg.in.image_height; y++) {
        decode_row(codec, codec->part);
        VP_TRY(vp_stash_put(&codec->stored, y * stride, codec->part, stride, error));
    }
    return VASTPIX_OK;
}

static vastpix_status load_band(const vp_source *source, jpeg_codec *codec, int64_t y, vastpix_error *error) {
    const vastpix_shape *shape = &source->shape;
    vp_rect rect = vp_intersect((vp_rect){0, y, shape->width, band_rows(source)}, vp_whole(shape));
    vp_rect part = vp_stored_rect(rect, shape, codec->orientation);
    int64_t bytes = part.width * shape->channels;
    for (int64_t row = 0; row < part.height; row++)
        VP_TRY(vp_stash_get(&codec->stored,
                            ((part.y + row) * codec->jpeg.in.image_width + part.x) * shape->channels,
                            codec->part + row * bytes, bytes, error));
    codec->band = vp_upright_view(codec->part, shape, rect, codec->orientation);
    return VASTPIX_OK;
}

static vastpix_status read_upright_row(const vp_source *source, jpeg_codec *codec, int64_t y, uint8_t *row,
                                       vastpix_error *error) {
    if (codec->orientation == VP_UPRIGHT) {
        decode_row(codec, row);
        return VASTPIX_OK;
    }
    if (y == 0)
        VP_TRY(stash_image(source, codec, error));
    if (y == vp_bottom(codec->band.rect))
        VP_TRY(load_band(source, codec, y, error));
    vp_view to = vp_packed_view(row, &source->shape, (vp_rect){0, y, source->shape.width, 1}, 0);
    vp_view from = vp_subview(&codec->band, to.rect);
    vp_copy_view(&to, &from);
    return VASTPIX_OK;
}

static vastpix_status read_row(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error) {
    jpeg_codec *codec = source->state;
    codec->error = error;
    if (setjmp(codec->escape))
        return error->status;
    return read_upright_row(source, codec, y, row, error);
}

static vastpix_status read_header(vp_source *source, jpeg_codec *codec, vastpix_error *error) {
    struct jpeg_decompress_struct *jpeg = &codec->jpeg.in;
    jpeg_create_decompress(jpeg);
    jpeg_stdio_src(jpeg, source->file);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_save_markers(jpeg, JPEG_APP0 + 2, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return vp_fail(error, VASTPIX_ERROR_FILE, "its colours are not grey, RGB or CMYK; convert it to RGB");
    /* For a progressive file libjpeg allocates all blocks at once. Huffman codes spend at least a bit on
     * each. */
    if (!jpeg->arith_code &&
        (int64_t)jpeg->comp_info->width_in_blocks * jpeg->comp_info->height_in_blocks / 8 >
            source->file_bytes)
        return vp_too_many_pixels(error);
    if (jpeg->out_color_space == JCS_CMYK && !(codec->inks = calloc(jpeg->image_width, 4)))
        return vp_no_memory(error);
    codec->orientation = VP_UPRIGHT;
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker && codec->orientation == VP_UPRIGHT;
         marker = marker->next)
        codec->orientation = vp_exif_orientation(marker->data, marker->data_length);
    bool swaps = vp_swaps_axes(codec->orientation);
    source->shape = (vastpix_shape){swaps ? jpeg->image_height : jpeg->image_width,
                                    swaps ? jpeg->image_width : jpeg->image_height,
                                    jpeg->num_components == 1 ? 1 : 3, VASTPIX_U8, false};
    if (codec->orientation != VP_UPRIGHT)
        source->share.wanted_bytes = vp_shape_bytes(&source->shape) + max_band_bytes;
    if (jpeg->saw_JFIF_marker && jpeg->density_unit <= VP_CENTIMETRE)
        vp_set_resolution(&source->metadata, swaps ? jpeg->Y_density : jpeg->X_density,
                          swaps ? jpeg->X_density : jpeg->Y_density, jpeg->density_unit);
    JOCTET *profile;
    unsigned profile_bytes;
    if (jpeg_read_icc_profile(jpeg, &profile, &profile_bytes))
        source->metadata.icc_profile = (vp_blob){profile, profile_bytes};
    return VASTPIX_OK;
}

static vastpix_status open_jpeg(vp_source *source, vastpix_error *error) {
    jpeg_codec *const codec = new_codec(error);
    if (!codec)
        return vp_no_memory(error);
    source->state = codec;
    source->release = release;
    source->read_row = read_row;
    if (setjmp(codec->escape))
        return error->status;
    return read_header(source, codec, error);
}

/* JFIF has only whole numbers, so it gets the unit in which they lose least. Its units are numbered as ours.
 */
static void set_density(const vp_metadata *metadata, struct jpeg_compress_struct *jpeg) {
    double least_loss = 1;
    for (int unit = VP_NO_UNIT; unit <= VP_CENTIMETRE && metadata->resolution[0] > 0; unit++) {
        double factor = unit == (int)metadata->unit ? 1 : unit == VP_INCH ? 2.54 : 1 / 2.54;
        double across = metadata->resolution[0] * factor, down = metadata->resolution[1] * factor;
        double loss = fabs(round(across) / across - 1) + fabs(round(down) / down - 1);
        if (!unit != !metadata->unit || fmax(across, down) > UINT16_MAX || loss >= least_loss - 1e-9)
            continue;
        least_loss = loss;
        jpeg->density_unit = (UINT8)unit;
        jpeg->X_density = (UINT16)round(across);
        jpeg->Y_density = (UINT16)round(down);
    }
}

static void start_writing(vp_sink *sink, struct jpeg_compress_struct *jpeg) {
    jpeg_create_compress(jpeg);
    jpeg_stdio_dest(jpeg, sink->output.file);
    jpeg->image_width = (JDIMENSION)sink->shape.width;
    jpeg->image_height = (JDIMENSION)sink->shape.height;
    jpeg->input_components = sink->shape.channels;
    jpeg->in_color_space = sink->shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    set_density(&sink->metadata, jpeg);
    jpeg_start_compress(jpeg, TRUE);
    const vp_blob *profile = &sink->metadata.icc_profile;
    if (profile->bytes)
        jpeg_write_icc_profile(jpeg, profile->data, (unsigned)profile->bytes);
}

static vastpix_status write_row(vp_sink *sink, int64_t y, const uint8_t *row, vastpix_error *error) {
    jpeg_codec *codec = sink->state;
    codec->error = error;
    if (setjmp(codec->escape))
        return error->status;
    if (y == 0)
        start_writing(sink, &codec->jpeg.out);
    jpeg_write_scanlines(&codec->jpeg.out, (JSAMPROW[]){(JSAMPROW)row}, 1);
    if (y == sink->shape.height - 1)
        jpeg_finish_compress(&codec->jpeg.out);
    return VASTPIX_OK;
}

static vastpix_status create_jpeg(vp_sink *sink, vastpix_error *error) {
    sink->state = new_codec(error);
    if (!sink->state)
        return vp_no_memory(error);
    sink->release = release;
    sink->write_row = write_row;
    return VASTPIX_OK;
}

#else
#define open_jpeg NULL
#define create_jpeg NULL
#endif

const vp_format vp_format_jpeg = {.name = "JPEG",
                                  .extensions = ".jpg .jpeg ",
                                  .recognises = recognises,
                                  .refuses = refuses,
                                  .open = open_jpeg,
                                  .create = create_jpeg,
                                  .packages = "libjpeg-dev",
                                  .holds = VP_HOLDS_RESOLUTION | VP_HOLDS_ICC};
