/* JPEG through libjpeg-turbo. */
#include "io/exif.h"
#include "io/format.h"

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
#include <setjmp.h>
#include <stdlib.h>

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
    uint8_t *inks;  /* a row of a CMYK image */
    uint8_t *whole; /* an image that has to be turned */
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

/* libjpeg only warns when it makes up pixels, so every warning is an error but those about labels. */
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
        on_error(jpeg);
}

static void release(void *state) {
    jpeg_codec *codec = state;
    jpeg_destroy(&codec->jpeg.common);
    free(codec->inks);
    free(codec->whole);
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

static vastpix_status read_upright_row(const vastpix_shape *shape, jpeg_codec *codec, int64_t y, uint8_t *row,
                                       vastpix_error *error) {
    if (codec->orientation == VP_UPRIGHT) {
        decode_row(codec, row);
        return VASTPIX_OK;
    }
    if (!codec->whole) {
        if (!(codec->whole = malloc(vp_shape_bytes(shape))))
            return vp_fail(error, VASTPIX_ERROR_MEMORY,
                           "a JPEG that EXIF turns is decoded whole, and %s of memory is not free; free some",
                           vp_describe_bytes(vp_shape_bytes(shape)).text);
        for (int64_t line = 0; line < codec->jpeg.in.image_height; line++)
            decode_row(codec, codec->whole + line * codec->jpeg.in.image_width * shape->channels);
    }
    vp_view upright = vp_upright_view(codec->whole, shape, codec->orientation);
    vp_view to = vp_packed_view(row, shape, (vp_rect){0, y, shape->width, 1}, 0),
            from = vp_subview(&upright, to.rect);
    vp_copy_view(&to, &from);
    return VASTPIX_OK;
}

static vastpix_status read_row(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error) {
    jpeg_codec *codec = source->state;
    codec->error = error;
    if (setjmp(codec->escape))
        return error->status;
    return read_upright_row(&source->shape, codec, y, row, error);
}

static vastpix_status read_header(vp_source *source, jpeg_codec *codec, vastpix_error *error) {
    struct jpeg_decompress_struct *jpeg = &codec->jpeg.in;
    jpeg_create_decompress(jpeg);
    jpeg_stdio_src(jpeg, source->file);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return vp_fail(error, VASTPIX_ERROR_FILE, "its colours are not grey, RGB or CMYK; convert it to RGB");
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

static void start_writing(vp_sink *sink, struct jpeg_compress_struct *jpeg) {
    jpeg_create_compress(jpeg);
    jpeg_stdio_dest(jpeg, sink->output.file);
    jpeg->image_width = (JDIMENSION)sink->shape.width;
    jpeg->image_height = (JDIMENSION)sink->shape.height;
    jpeg->input_components = sink->shape.channels;
    jpeg->in_color_space = sink->shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    jpeg_start_compress(jpeg, TRUE);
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

const vp_format vp_format_jpeg = {"JPEG",    ".jpg .jpeg ", recognises,   refuses,
                                  open_jpeg, create_jpeg,   "libjpeg-dev"};
