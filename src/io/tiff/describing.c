#include "io/tiff/describing.h"

#include "io/bands.h"
#include "io/format.h"
#include "io/tiff/conventions.h"
#include "io/tiff/exif.h"
#include "io/tiff/pack.h"
#include "io/tiff/tags.h"

#include <stdlib.h>

static bool set_fields(TIFF *tiff, const uint32_t (*fields)[2], size_t count) {
    bool set = true;
    for (size_t i = 0; i < count; i++)
        set = set && TIFFSetField(tiff, fields[i][0], fields[i][1]);
    return set;
}

static bool describe_grid(TIFF *tiff, const vp_grid *grid, uint32_t kind) {
    const uint32_t fields[][2] = {
        {TIFFTAG_IMAGEWIDTH, (uint32_t)grid->width},
        {TIFFTAG_IMAGELENGTH, (uint32_t)grid->height},
        {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
        {grid->tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, (uint32_t)grid->chunk_height}};
    return set_fields(tiff, fields, VP_COUNT(fields)) &&
           (!grid->tiled || TIFFSetField(tiff, TIFFTAG_TILEWIDTH, (uint32_t)grid->chunk_width)) &&
           (!kind || TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, kind));
}

static bool describe_samples(TIFF *tiff, const vp_sink *sink, const vastpix_shape *shape) {
    const vp_metadata *metadata = &sink->metadata;
    const bool is_jpeg = vp_tiff_compression(sink) == VP_JPEG;
    int format = vp_is_float(shape->type)       ? SAMPLEFORMAT_IEEEFP
                 : vp_type_min(shape->type) < 0 ? SAMPLEFORMAT_INT
                                                : SAMPLEFORMAT_UINT;
    int colours = shape->channels - metadata->has_alpha;
    bool rgb = (!metadata->not_colour || is_jpeg) && (colours == 3 || colours == 4);
    int extra_count = shape->channels - (rgb ? 3 : 1);
    const bool has_table = vp_holds_colour_table(sink->target.format, shape, metadata);
    const uint16_t *table = metadata->colour_table.data;
    const int64_t shades = metadata->colour_table.bytes / 3 / (int64_t)sizeof *table;
    uint16_t extras[VP_MAX_CHANNELS] = {EXTRASAMPLE_UNSPECIFIED};
    if (metadata->has_alpha)
        extras[extra_count - 1] = metadata->premultiplied ? EXTRASAMPLE_ASSOCALPHA : EXTRASAMPLE_UNASSALPHA;
    const uint32_t fields[][2] = {
        {TIFFTAG_SAMPLESPERPIXEL, (uint32_t)shape->channels},
        {TIFFTAG_BITSPERSAMPLE, (uint32_t)(8 * vp_type_size(shape->type))},
        {TIFFTAG_SAMPLEFORMAT, (uint32_t)format},
        {TIFFTAG_PHOTOMETRIC, rgb                      ? is_jpeg ? PHOTOMETRIC_YCBCR : PHOTOMETRIC_RGB
                              : has_table              ? PHOTOMETRIC_PALETTE
                              : metadata->is_min_white ? PHOTOMETRIC_MINISWHITE
                                                       : PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_COMPRESSION, (uint32_t)vp_tiff_compression_tag(vp_tiff_compression(sink))}};
    return set_fields(tiff, fields, VP_COUNT(fields)) && (!is_jpeg || vp_set_jpeg_tags(tiff, rgb)) &&
           (!has_table || TIFFSetField(tiff, TIFFTAG_COLORMAP, table, table + shades, table + 2 * shades)) &&
           (!extra_count || TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, extra_count, extras));
}

/* OpenSlide and tifffile would look for the levels where Aperio's scanners put them. */
static bool describe_full_level(TIFF *tiff, const vp_metadata *metadata) {
    vp_metadata own = *metadata;
    vp_string description = {0};
    if (own.series && own.series->levels && own.description.bytes && vp_is_aperio(own.description.data)) {
        vp_append(&description, "From %s", (const char *)own.description.data);
        own.description = (vp_blob){.data = description.text, .bytes = (int64_t)description.length + 1};
    }
    own.band_notes = (vp_blob){0};
    const bool is_set =
        !description.failed &&
        (!metadata->band_notes.bytes ||
         vp_set_blob(&own.band_notes, metadata->band_notes.data, metadata->band_notes.bytes)) &&
        (!own.holds_labels || vp_note_labels(&own.band_notes)) && vp_write_tiff_tags(tiff, &own);
    free(own.band_notes.data);
    free(description.text);
    return is_set;
}

vastpix_status vp_describe_tiff_page(vp_tiff *handle, const vp_sink *sink, const vastpix_shape *page,
                                     const vp_grid *grid, int64_t page_in_series, int level,
                                     vastpix_error *error) {
    const vp_metadata *metadata = &sink->metadata;
    const vp_metadata of_level = {.orientation = metadata->orientation,
                                  .has_no_data = metadata->has_no_data,
                                  .no_data = metadata->no_data};
    TIFF *tiff = handle->tiff;
    VP_TRY(vp_tiff_was_written(
        handle,
        describe_grid(tiff, grid, level ? FILETYPE_REDUCEDIMAGE : 0) && describe_samples(tiff, sink, page) &&
            (level ? vp_write_tiff_tags(tiff, &of_level) : describe_full_level(tiff, metadata)),
        error));
    if (metadata->tiff_exif && !page_in_series && !level)
        VP_TRY(vp_copy_tiff_exif(metadata->tiff_exif, handle, error));
    return level ? VASTPIX_OK : vp_describe_tiff_series(sink, page_in_series, handle, error);
}

vastpix_status vp_describe_tiff_mask(vp_tiff *handle, const vp_grid *grid, int level, vastpix_error *error) {
    static const uint32_t fields[][2] = {{TIFFTAG_SAMPLESPERPIXEL, 1},
                                         {TIFFTAG_BITSPERSAMPLE, 1},
                                         {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MASK},
                                         {TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE},
                                         {TIFFTAG_ZIPQUALITY, 1}};
    return vp_tiff_was_written(
        handle,
        describe_grid(handle->tiff, grid, FILETYPE_MASK | (level ? FILETYPE_REDUCEDIMAGE : 0)) &&
            set_fields(handle->tiff, fields, VP_COUNT(fields)),
        error);
}

/* libtiff puts a chunk at the file's end. It is told that the end is where the chunk belongs, and what it
 * writes is dropped. */
vastpix_status vp_place_tiff_chunk(vp_tiff *handle, uint32_t number, int64_t offset, int64_t bytes,
                                   vastpix_error *error) {
    const int64_t end = handle->length;
    handle->length = offset;
    handle->discards = true;
    const tmsize_t written = (TIFFIsTiled(handle->tiff) ? TIFFWriteRawTile : TIFFWriteRawStrip)(
        handle->tiff, number, (char[1]){0}, bytes);
    handle->discards = false;
    handle->length = end;
    return vp_tiff_was_written(handle, written == bytes, error);
}
