#include "io/jpeg/jpeg_file.h"

#ifdef VP_HAVE_JPEG

#include "base/system.h"
#include "io/encoding.h"
#include "io/exif.h"
#include "io/orientation.h"
#include "io/trailer.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    vp_jpeg_codec codec;
    const vp_source *source;
    int64_t padding_checked; /* up to this byte */
    int64_t listed_bytes;    /* of the further pictures in its index, which follow its end */
    bool is_container;       /* its XMP says that files follow its end, such as a depth map */
    uint8_t *inks;           /* a row of a CMYK image */
    vp_turner turner;
    boolean (*fill_buffer)(j_decompress_ptr jpeg); /* libjpeg's own */
} jpeg_reader;

static int64_t position(const jpeg_reader *reader) {
    return ftello(reader->source->file) - (int64_t)reader->codec.jpeg.in.src->bytes_in_buffer;
}

/* libjpeg has found `unused` bytes before the marker at its position, or before those since its last such
 * warning. Cameras pad with zeros there. Other bytes mean that damage made it end a run of pixels early, and
 * so do more zeros than that: it then took some for pixels. */
static bool is_padding(jpeg_reader *reader, int64_t unused) {
    enum { MOST_READ_AHEAD = 12 };
    uint8_t bytes[4096], before = 0;
    int64_t zeros = 0, run = 0;
    const int64_t end = position(reader);
    for (int64_t count; (count = vp_min(end - reader->padding_checked, sizeof bytes)) > 0;
         reader->padding_checked += count) {
        if (!vp_read_at(fileno(reader->source->file), bytes, count, reader->padding_checked))
            return false;
        for (int64_t i = 0; i < count; before = bytes[i++]) {
            /* A zero after 0xFF belongs to the pixels; anything else there is a marker. */
            zeros += before == 0xFF && bytes[i] ? run : 0;
            run = before == 0xFF ? 0 : bytes[i] == 0xFF ? run : bytes[i] ? 0 : run + 1;
        }
    }
    return unused <= zeros + run && run <= unused + MOST_READ_AHEAD;
}

/* libjpeg only warns when it makes up pixels, so every warning is an error but those about labels, and about
 * stray bytes that cost no pixel. */
static void on_message(j_common_ptr jpeg, int level) {
    jpeg_reader *reader = (jpeg_reader *)jpeg;
    const int code = jpeg->err->msg_code;
    if (level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL ||
        code == JWRN_BOGUS_ICC)
        return;
    bool in_header = reader->codec.jpeg.in.input_scan_number == 0;
    if (code != JWRN_EXTRANEOUS_DATA || !(in_header || is_padding(reader, jpeg->err->msg_parm.i[0])))
        jpeg->err->error_exit(jpeg);
}

static void release(void *state) {
    jpeg_reader *reader = state;
    jpeg_destroy(&reader->codec.jpeg.common);
    free(reader->inks);
    vp_close_turner(&reader->turner);
    free(reader);
}

/* A JPEG right after this one is a second image, unless XMP announces it, or it is a camera's preview: that
 * has no header of its own, where the photograph has EXIF. */
static vastpix_status check_end(vp_source *source, const jpeg_reader *reader, vastpix_error *error) {
    int64_t next = position(reader) + reader->listed_bytes;
    const vp_format *format;
    uint8_t start[4] = {0};
    VP_TRY(vp_find_next_file(source, &next, &format, error));
    const bool is_preview = format == source->format && source->metadata.exif.bytes &&
                            vp_read_at(fileno(source->file), start, sizeof start, next) &&
                            start[3] < JPEG_APP0;
    if (is_preview)
        source->extras = "its preview";
    else if (format && reader->is_container)
        source->unread = "the pictures that are attached to it";
    else
        return vp_check_trailer(source, next, error);
    return VASTPIX_OK;
}

/* Adobe's CMYK, which is the only kind in use, stores each ink inverted. */
static vastpix_status read_stored_row(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error) {
    jpeg_reader *reader = source->state;
    struct jpeg_decompress_struct *jpeg = &reader->codec.jpeg.in;
    reader->codec.error = error;
    if (setjmp(reader->codec.escape))
        return error->status;
    if (y == 0)
        jpeg_start_decompress(jpeg);
    jpeg_read_scanlines(jpeg, reader->inks ? &reader->inks : (JSAMPROW[]){row}, 1);
    for (size_t x = 0; reader->inks && x < jpeg->output_width; x++)
        for (size_t c = 0; c < 3; c++)
            row[3 * x + c] = (uint8_t)((reader->inks[4 * x + c] * reader->inks[4 * x + 3] + 127) / 255);
    if (jpeg->output_scanline < jpeg->output_height)
        return VASTPIX_OK;
    jpeg_finish_decompress(jpeg);
    return check_end(source, reader, error);
}

static vastpix_status read_row(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error) {
    return vp_read_upright_row(&((jpeg_reader *)source->state)->turner, source, y, row, error);
}

/* A number of the small TIFF in a multi-picture index; 0 outside it. */
static int64_t index_number(jpeg_saved_marker_ptr index, int64_t offset, int size) {
    const uint8_t *tiff = index->data + sizeof "MPF";
    return (int64_t)sizeof "MPF" + offset + size <= index->data_length
               ? (int64_t)vp_get_bytes(tiff + offset, size, *tiff == 'M')
               : 0;
}

/* Cameras list previews there, but also a second view, a depth map or a gain map. */
static void read_picture_index(jpeg_reader *reader, vp_source *source, jpeg_saved_marker_ptr index) {
    enum { TAG_BYTES = 12, PICTURES_TAG = 0xB002, PICTURE_BYTES = 16, PREVIEW_CLASS = 1 };
    const int64_t directory = index_number(index, 4, 4), tags = index_number(index, directory, 2);
    for (int64_t tag = directory + 2; tag < directory + 2 + tags * TAG_BYTES; tag += TAG_BYTES) {
        if (index_number(index, tag, 2) != PICTURES_TAG)
            continue;
        const int64_t bytes = vp_min(index_number(index, tag + 4, 4), index->data_length),
                      first = index_number(index, tag + 8, 4);
        for (int64_t picture = first + PICTURE_BYTES; picture < first + bytes; picture += PICTURE_BYTES) {
            const int64_t size = index_number(index, picture + 4, 4);
            /* An editor may have kept the index without the pictures. */
            if (index_number(index, picture + 8, 4) + size >= source->file_bytes)
                continue;
            reader->listed_bytes += size;
            if ((index_number(index, picture, 4) >> 16 & 0xFF) != PREVIEW_CLASS)
                source->unread = "its further frames";
        }
    }
}

static bool mentions(jpeg_saved_marker_ptr marker, const char *text) {
    return memmem(marker->data, marker->data_length, text, strlen(text));
}

static vastpix_status read_metadata(vp_source *source, jpeg_reader *reader, vastpix_error *error) {
    struct jpeg_decompress_struct *jpeg = &reader->codec.jpeg.in;
    vp_metadata *metadata = &source->metadata;
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
        if (marker->marker == JPEG_COM || marker->marker == VP_JPEG_PHOTOSHOP)
            continue;
        if (!metadata->exif.bytes && vp_is_jpeg_segment(marker, VP_EXIF_SIGNATURE, VP_EXIF_SIGNATURE_BYTES) &&
            !vp_set_blob(&metadata->exif, marker->data, marker->data_length))
            return vp_no_memory(error);
        reader->is_container |= mentions(marker, "Container:");
        if (mentions(marker, "GImage:") || mentions(marker, "GDepth:"))
            source->extras = "the pictures in its XMP";
        if (vp_is_jpeg_segment(marker, "MPF", sizeof "MPF"))
            read_picture_index(reader, source, marker);
    }
    if (jpeg->saw_JFIF_marker && jpeg->density_unit <= VP_CENTIMETRE)
        vp_set_resolution(metadata, jpeg->X_density, jpeg->Y_density, jpeg->density_unit);
    JOCTET *profile;
    unsigned profile_bytes;
    if (jpeg_read_icc_profile(jpeg, &profile, &profile_bytes))
        metadata->icc_profile = (vp_blob){.data = profile, .bytes = profile_bytes};
    return VASTPIX_OK;
}

/* libjpeg walks its whole list for each segment that it saves, so even a short one counts as 16 KiB. */
static boolean fill_buffer_within_limit(j_decompress_ptr jpeg) {
    jpeg_reader *reader = (jpeg_reader *)jpeg;
    int64_t bytes = 0;
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        bytes += vp_max(marker->data_length, 16 << 10);
    if (vp_check_metadata_bytes(bytes, reader->codec.error))
        longjmp(reader->codec.escape, 1);
    return reader->fill_buffer(jpeg);
}

static void read_segments(jpeg_reader *reader) {
    static const int saved[] = {JPEG_APP0 + 1, JPEG_APP0 + 2, VP_JPEG_PHOTOSHOP, JPEG_COM};
    struct jpeg_decompress_struct *jpeg = &reader->codec.jpeg.in;
    for (size_t i = 0; i < VP_COUNT(saved); i++)
        jpeg_save_markers(jpeg, saved[i], UINT16_MAX);
    reader->fill_buffer = jpeg->src->fill_input_buffer;
    jpeg->src->fill_input_buffer = fill_buffer_within_limit;
    jpeg_read_header(jpeg, TRUE);
    jpeg->src->fill_input_buffer = reader->fill_buffer;
    for (size_t i = 0; i < VP_COUNT(saved); i++)
        jpeg_save_markers(jpeg, saved[i], 0);
}

static vastpix_status read_header(vp_source *source, jpeg_reader *reader, vastpix_error *error) {
    struct jpeg_decompress_struct *jpeg = &reader->codec.jpeg.in;
    jpeg_create_decompress(jpeg);
    jpeg_stdio_src(jpeg, source->file);
    read_segments(reader);
    reader->padding_checked = position(reader);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return vp_fail(error, VASTPIX_ERROR_FILE, "its colours are not grey, RGB or CMYK; convert it to RGB");
    /* Huffman codes spend at least a bit on each block. */
    if (!jpeg->arith_code &&
        (int64_t)jpeg->comp_info->width_in_blocks * jpeg->comp_info->height_in_blocks / 8 >
            source->file_bytes)
        return vp_too_many_pixels(error);
    /* For a file of several scans, such as a progressive one, libjpeg holds all blocks at once. */
    for (int c = 0; c < jpeg->num_components && jpeg_has_multiple_scans(jpeg); c++)
        source->share.held_bytes += (int64_t)sizeof(JBLOCK) * jpeg->comp_info[c].width_in_blocks *
                                    jpeg->comp_info[c].height_in_blocks;
    if (jpeg->out_color_space == JCS_CMYK && !(reader->inks = calloc(jpeg->image_width, 4)))
        return vp_no_memory(error);
    source->shape = (vastpix_shape){.width = jpeg->image_width,
                                    .height = jpeg->image_height,
                                    .channels = jpeg->num_components == 1 ? 1 : 3,
                                    .type = VASTPIX_U8};
    int orientation;
    VP_TRY(read_metadata(source, reader, error));
    VP_TRY(vp_exif_orientation(&source->metadata.exif, &orientation, error));
    if (!vp_read_jpeg_captions(jpeg->marker_list, orientation != VP_UPRIGHT, &source->metadata.captions))
        return vp_no_memory(error);
    vp_turn_source(&reader->turner, source, orientation, read_stored_row);
    return VASTPIX_OK;
}

vastpix_status vp_open_jpeg(vp_source *source, vastpix_error *error) {
    jpeg_reader *const reader = source->state = calloc(1, sizeof *reader);
    if (!reader)
        return vp_no_memory(error);
    vp_start_jpeg_codec(&reader->codec, error);
    reader->codec.errors.emit_message = on_message;
    reader->source = source;
    source->release = release;
    source->read_row = read_row;
    if (setjmp(reader->codec.escape))
        return error->status;
    return read_header(source, reader, error);
}

#endif
