#include "io/tiff/pack.h"

#include "io/tiff/predictor.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

/* Higher levels take several times as long, for a few percent. The differences of a picture gain nothing even
 * from deflate's second. */
enum { DEFLATE_LEVEL = 2, DIFFERENCES_LEVEL = 1, ZSTD_LEVEL = 1, JPEG_QUALITY = 90 };

int vp_tiff_compression_tag(vp_compression compression) {
    static const int tags[] = {COMPRESSION_NONE, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_ZSTD, COMPRESSION_LZW,
                               COMPRESSION_JPEG};
    return tags[compression];
}

bool vp_set_jpeg_tags(TIFF *tiff, bool is_rgb) {
    static const float ranges[] = {0, 255, 128, 255, 128, 255};
    return TIFFSetField(tiff, TIFFTAG_JPEGTABLESMODE, 0) &&
           (!is_rgb || (TIFFSetField(tiff, TIFFTAG_YCBCRSUBSAMPLING, 2, 2) &&
                        TIFFSetField(tiff, TIFFTAG_REFERENCEBLACKWHITE, ranges)));
}

void vp_pad_chunk(const vp_view *chunk, const vp_grid *grid, vp_compression compression) {
    const vp_rect rect = chunk->rect;
    const int64_t pixel = chunk->pixel_stride, row_bytes = rect.width * pixel,
                  used = vp_min(rect.width, grid->width - rect.x) * pixel;
    for (int64_t y = used < row_bytes ? rect.y : vp_max(rect.y, grid->height); y < vp_bottom(rect); y++) {
        uint8_t *row = vp_at(chunk, rect.x, y);
        const int64_t first = y < grid->height ? used : 0,
                      back = y < grid->height ? pixel : chunk->row_stride;
        for (int64_t i = first; compression == VP_JPEG && i < row_bytes; i++)
            row[i] = row[i - back];
        if (compression != VP_JPEG)
            memset(row + first, 0, row_bytes - first);
    }
}

static vastpix_status deflate_chunk(vp_packer *packer, const vp_view *chunk, bool has_differences,
                                    vp_packed_chunk *packed, vastpix_error *error) {
    struct libdeflate_compressor **deflater = &packer->deflaters[has_differences];
    size_t bytes = chunk->row_stride * chunk->rect.height;
    if (!*deflater &&
        !(*deflater = libdeflate_alloc_compressor(has_differences ? DIFFERENCES_LEVEL : DEFLATE_LEVEL)))
        return vp_no_memory(error);
    if (!vp_grow_blob(&packed->buffer, (int64_t)libdeflate_zlib_compress_bound(*deflater, bytes)))
        return vp_no_memory(error);
    packed->data = packed->buffer.data;
    packed->bytes = (int64_t)libdeflate_zlib_compress(*deflater, chunk->data, bytes, packed->buffer.data,
                                                      packed->buffer.bytes);
    return packed->bytes ? VASTPIX_OK
                         : vp_fail(error, VASTPIX_ERROR_FILE, "libdeflate failed; choose another --compress");
}

static bool describe_for_jpeg(TIFF *tiff, const vp_view *chunk) {
    const bool is_rgb = chunk->channels == 3;
    return TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)chunk->rect.width) &&
           TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)chunk->rect.height) &&
           TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, chunk->channels) &&
           TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) &&
           TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, is_rgb ? PHOTOMETRIC_YCBCR : PHOTOMETRIC_MINISBLACK) &&
           vp_set_jpeg_tags(tiff, is_rgb) && TIFFSetField(tiff, TIFFTAG_JPEGQUALITY, JPEG_QUALITY) &&
           TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
}

/* libtiff's codecs serve one handle, so the chunk becomes the one strip of a TIFF in memory. */
static vastpix_status encode_chunk(const vp_view *chunk, vp_compression compression, vp_packed_chunk *packed,
                                   vastpix_error *error) {
    vp_tiff handle = {.memory = &packed->buffer};
    bool made = vp_open_tiff(&handle, "w8") && TIFFSetField(handle.tiff, TIFFTAG_IMAGEWIDTH, 1) &&
                TIFFSetField(handle.tiff, TIFFTAG_IMAGELENGTH, 1) &&
                TIFFSetField(handle.tiff, TIFFTAG_BITSPERSAMPLE, 8) &&
                TIFFSetField(handle.tiff, TIFFTAG_COMPRESSION, vp_tiff_compression_tag(compression)) &&
                (compression != VP_ZSTD || TIFFSetField(handle.tiff, TIFFTAG_ZSTD_LEVEL, ZSTD_LEVEL)) &&
                (compression != VP_JPEG || describe_for_jpeg(handle.tiff, chunk));
    int64_t header = handle.length;
    made = made &&
           TIFFWriteEncodedStrip(handle.tiff, 0, chunk->data, chunk->row_stride * chunk->rect.height) > 0;
    vastpix_status status = vp_tiff_was_written(&handle, made, error);
    if (!status) {
        packed->data = (uint8_t *)packed->buffer.data + header;
        packed->bytes = handle.length - header;
    }
    vp_close_tiff(&handle);
    return status;
}

vastpix_status vp_pack_chunk(vp_packer *packer, const vp_view *chunk, vp_compression compression,
                             int predictor, vp_packed_chunk *packed, vastpix_error *error) {
    vp_view input = *chunk;
    if (predictor != PREDICTOR_NONE) {
        if (!vp_grow_blob(&packer->differences, chunk->row_stride * chunk->rect.height))
            return vp_no_memory(error);
        input.data = packer->differences.data;
        for (int64_t offset = 0; offset < chunk->row_stride * chunk->rect.height; offset += chunk->row_stride)
            (predictor == PREDICTOR_HORIZONTAL ? vp_take_differences : vp_take_float_differences)(
                input.data + offset, chunk->data + offset, chunk->rect.width * chunk->channels,
                (int)chunk->channel_stride, chunk->channels);
    }
    return compression == VP_DEFLATE
               ? deflate_chunk(packer, &input, predictor != PREDICTOR_NONE, packed, error)
               : encode_chunk(&input, compression, packed, error);
}

void vp_free_packer(vp_packer *packer) {
    for (size_t i = 0; i < VP_COUNT(packer->deflaters); i++)
        libdeflate_free_compressor(packer->deflaters[i]);
    free(packer->differences.data);
}
