#include "io/jpeg/jpeg_file.h"

#ifdef VP_HAVE_JPEG

#include "io/exif.h"

#include <math.h>
#include <stdlib.h>

enum { QUALITY = 95 };

typedef struct {
    vp_jpeg_codec codec;
    vp_blob exif;
} jpeg_writer;

static void release(void *state) {
    jpeg_writer *writer = state;
    jpeg_destroy(&writer->codec.jpeg.common);
    free(writer->exif.data);
    free(writer);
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
    const vp_blob *exif = &((jpeg_writer *)sink->state)->exif, *profile = &sink->metadata.icc_profile;
    if (exif->bytes)
        jpeg_write_marker(jpeg, JPEG_APP0 + 1, exif->data, (unsigned)exif->bytes);
    vp_write_jpeg_captions(jpeg, &sink->metadata.captions);
    if (profile->bytes)
        jpeg_write_icc_profile(jpeg, profile->data, (unsigned)profile->bytes);
}

static vastpix_status write_row(vp_sink *sink, int64_t y, const uint8_t *row, vastpix_error *error) {
    vp_jpeg_codec *codec = sink->state;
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

vastpix_status vp_create_jpeg(vp_sink *sink, vastpix_error *error) {
    jpeg_writer *writer = sink->state = calloc(1, sizeof *writer);
    if (!writer)
        return vp_no_memory(error);
    vp_start_jpeg_codec(&writer->codec, error);
    sink->release = release;
    sink->write_row = write_row;
    return sink->metadata.exif.bytes
               ? vp_exif_for_result(&sink->metadata.exif, &sink->shape, &writer->exif, error)
               : VASTPIX_OK;
}

#endif
