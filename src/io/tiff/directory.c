#include "base/system.h"
#include "io/tiff/conventions.h"
#include "io/tiff/exif.h"
#include "io/tiff/reader.h"
#include "io/tiff/tags.h"
#include "io/trailer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void vp_set_tiff_colour_mode(TIFF *tiff, const vp_tiff_page *page) {
    if (page->compression == COMPRESSION_JPEG && page->photometric == PHOTOMETRIC_YCBCR &&
        page->method != VP_AS_RGBA)
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    if (page->compression == COMPRESSION_SGILOG || page->compression == COMPRESSION_SGILOG24)
        TIFFSetField(tiff, TIFFTAG_SGILOGDATAFMT, SGILOGDATAFMT_FLOAT);
}

static bool needs_rgba(TIFF *tiff, const vp_tiff_page *page) {
    if (page->photometric == PHOTOMETRIC_YCBCR)
        return page->compression != COMPRESSION_JPEG ||
               vp_short_tag(tiff, TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_SEPARATE;
    return page->compression == COMPRESSION_OJPEG;
}

static vp_tiff_method usual_method(const vp_tiff_page *page) {
    int bits = page->encoding.bits;
    bool whole_words = bits >= 8 && !(bits & (bits - 1));
    bool deflate = page->compression == COMPRESSION_ADOBE_DEFLATE || page->compression == COMPRESSION_DEFLATE;
    if (page->has_low_bits_first)
        return VP_BY_LIBTIFF;
    if (page->compression == COMPRESSION_NONE)
        return VP_IN_PLACE;
    bool known = page->predictor >= PREDICTOR_NONE && page->predictor <= PREDICTOR_FLOATINGPOINT;
    return deflate && known && (whole_words || (page->predictor == PREDICTOR_NONE && bits != 24))
               ? VP_BY_LIBDEFLATE
               : VP_BY_LIBTIFF;
}

static vastpix_status describe_samples(TIFF *tiff, vp_tiff_page *page, vastpix_error *error) {
    int format = vp_short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
        bits = vp_short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    page->stored.channels = vp_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    page->grid.planes =
        vp_short_tag(tiff, TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_SEPARATE ? page->stored.channels : 1;
    page->samples = page->grid.planes > 1 ? 1 : page->stored.channels;
    if (page->method == VP_AS_RGBA) {
        char reason[1024];
        if (!TIFFRGBAImageOK(tiff, reason))
            return vp_fail(error, VASTPIX_ERROR_FILE,
                           "libtiff cannot convert its colours (%.200s); save it as RGB", reason);
        page->encoding = (vp_encoding){.kind = 'u', .bits = 8, .big_endian = false};
        page->samples = page->stored.channels = page->stored.channels < 3 ? 1 : 3;
        page->grid.planes = 1;
        return VASTPIX_OK;
    }
    page->encoding.kind =
        (char)(format == SAMPLEFORMAT_IEEEFP                                                  ? 'f'
               : format == SAMPLEFORMAT_INT                                                   ? 'i'
               : page->photometric == PHOTOMETRIC_PALETTE || (page->keeps_values && bits < 8) ? 'p'
                                                                                              : 'u');
    page->encoding.bits = bits;
    if (format > SAMPLEFORMAT_VOID || !vp_encoding_type(page->encoding, &page->stored.type))
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "its samples (%d bits, format %d) are not plain integers or reals; convert it first",
                       bits, format);
    page->has_low_bits_first = vp_short_tag(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB;
    page->method = usual_method(page);
    bool swapped_by_codec = page->method != VP_IN_PLACE && (bits <= 32 || bits == 64);
    page->encoding.big_endian = TIFFIsBigEndian(tiff) && !swapped_by_codec;
    return VASTPIX_OK;
}

static vastpix_status describe_grid(TIFF *tiff, vp_tiff_page *page, vastpix_error *error) {
    vp_grid *grid = &page->grid;
    grid->width = page->stored.width = vp_long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0);
    grid->height = page->stored.height = vp_long_tag(tiff, TIFFTAG_IMAGELENGTH, 0);
    grid->tiled = TIFFIsTiled(tiff);
    grid->chunk_width = grid->tiled ? vp_long_tag(tiff, TIFFTAG_TILEWIDTH, 0) : grid->width;
    grid->chunk_height = grid->tiled
                             ? vp_long_tag(tiff, TIFFTAG_TILELENGTH, 0)
                             : vp_min(vp_long_tag(tiff, TIFFTAG_ROWSPERSTRIP, UINT32_MAX), grid->height);
    grid->row_bytes = vp_ceil_div(grid->chunk_width * page->samples * page->encoding.bits, 8);
    if (vp_check_shape(&page->stored, error))
        return error->status = VASTPIX_ERROR_FILE;
    if (vp_long_tag(tiff, TIFFTAG_IMAGEDEPTH, 1) > 1)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "it holds a volume in one page; save it with a page for each slice");
    bool sound =
        grid->width && grid->height && grid->chunk_width && grid->chunk_height && grid->row_bytes &&
        (page->method == VP_AS_RGBA ||
         grid->row_bytes == (int64_t)(grid->tiled ? TIFFTileRowSize64(tiff) : TIFFScanlineSize64(tiff)));
    return sound ? VASTPIX_OK : vp_corrupt(error, "%s", "the sizes in its directory make no sense");
}

/* A palette has 16 bits an entry, but some programs store 8-bit values in it. */
static vastpix_status describe_palette(vp_source *source, TIFF *tiff, vp_tiff_page *page,
                                       vastpix_error *error) {
    uint16_t **map = page->colour_map;
    if (page->encoding.bits > 16 || !TIFFGetField(tiff, TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]))
        return vp_corrupt(error, "%s", "it has no palette");
    for (int i = 0; i < 1 << page->encoding.bits && page->stored.type == VASTPIX_U8; i++)
        if ((map[0][i] | map[1][i] | map[2][i]) > UINT8_MAX)
            page->colour_shift = 8;
    const int64_t count = (int64_t)1 << page->encoding.bits,
                  room = (int64_t)vp_type_max(page->stored.type) + 1;
    if (!page->keeps_values) {
        const bool is_grey =
            !memcmp(map[0], map[1], count * sizeof **map) && !memcmp(map[0], map[2], count * sizeof **map);
        page->colours = VP_PALETTE;
        page->shown_channels = is_grey ? 1 : 3;
        source->shape.channels += page->shown_channels - 1;
        return VASTPIX_OK;
    }
    uint16_t *table = source->metadata.colour_table.data = calloc(3 * room, sizeof *table);
    source->metadata.colour_table.bytes = table ? 3 * room * (int64_t)sizeof *table : 0;
    const int factor = page->stored.type == VASTPIX_U8 && !page->colour_shift ? 257 : 1;
    for (int64_t i = 0; table && i < 3 * count; i++)
        table[i / count * room + i % count] = (uint16_t)(map[i / count][i % count] * factor);
    return table ? VASTPIX_OK : vp_no_memory(error);
}

static vastpix_status describe_lab(vp_source *source, TIFF *tiff, vp_tiff_page *page, vastpix_error *error) {
    const int bits = page->encoding.bits, channels = page->stored.channels;
    if (page->encoding.kind == 'f' || !(bits == 8 ? channels >= 3 : bits == 16 && channels == 3))
        return vp_unsupported(error, "its colours are Lab in %d channels of %d bits", channels, bits);
    page->colours = VP_LAB;
    page->encoding.kind = 'u';
    vp_encoding_type(page->encoding, &page->stored.type);
    source->shape.type = VASTPIX_U8;
    const float *white = NULL;
    TIFFGetField(tiff, TIFFTAG_WHITEPOINT, &white);
    page->lab = vp_describe_lab(bits, page->photometric == PHOTOMETRIC_ICCLAB, white);
    return VASTPIX_OK;
}

static vastpix_status describe_colours(vp_source *source, TIFF *tiff, vp_tiff_page *page,
                                       vastpix_error *error) {
    source->shape = page->stored;
    if (page->method == VP_AS_RGBA)
        return VASTPIX_OK;
    uint16_t extra_count = 0, *extras = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    int last = extra_count && extra_count < page->stored.channels ? extras[extra_count - 1]
                                                                  : EXTRASAMPLE_UNSPECIFIED;
    source->metadata.has_alpha = last != EXTRASAMPLE_UNSPECIFIED;
    source->metadata.premultiplied = last == EXTRASAMPLE_ASSOCALPHA;
    page->shown_channels = 3;
    if (page->encoding.kind == 'p' && page->photometric == PHOTOMETRIC_PALETTE)
        return describe_palette(source, tiff, page, error);
    if (page->photometric == PHOTOMETRIC_CIELAB ||
        (page->photometric == PHOTOMETRIC_ICCLAB && page->stored.channels >= 3))
        return describe_lab(source, tiff, page, error);
    if (page->photometric == PHOTOMETRIC_SEPARATED && page->stored.channels - extra_count == 4 &&
        vp_short_tag(tiff, TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK) {
        page->colours = VP_CMYK;
        source->shape.channels--;
    } else if (page->photometric == PHOTOMETRIC_LOGLUV && page->stored.channels == 3) {
        page->colours = VP_XYZ;
    } else if (page->photometric != PHOTOMETRIC_RGB && page->photometric != PHOTOMETRIC_YCBCR) {
        const bool is_min_white = page->photometric == PHOTOMETRIC_MINISWHITE;
        source->metadata.is_min_white = is_min_white && (page->keeps_values || page->encoding.kind == 'f');
        page->colours = is_min_white && !source->metadata.is_min_white ? VP_MIN_IS_WHITE : VP_AS_STORED;
        source->metadata.not_colour = page->stored.channels >= 3;
    }
    return VASTPIX_OK;
}

/* The tag is a stored value, so it changes as the samples do. */
static void convert_no_data(vp_source *source, const vp_tiff_page *page) {
    vp_metadata *metadata = &source->metadata;
    if (metadata->has_no_data && page->colours > VP_MIN_IS_WHITE) {
        vp_warn(source->request.listener, source->path,
                "its no-data tag is dropped, because its samples are converted to RGB");
        metadata->has_no_data = false;
    }
    if (page->encoding.kind == 'u' && page->encoding.bits < 8)
        metadata->no_data = round(metadata->no_data * 255 / ((1 << page->encoding.bits) - 1));
    if (page->colours == VP_MIN_IS_WHITE)
        metadata->no_data = vp_white_plus_black(page->encoding) - metadata->no_data;
}

/* GDAL orders the three bytes of an integer the other way round from libtiff. */
static void settle_24_bits(vp_source *source, vp_tiff_page *page) {
    if (page->encoding.bits != 24 || page->encoding.kind == 'f')
        return;
    bool is_from_gdal =
        vp_has_place(&source->metadata) || source->metadata.band_notes.bytes || source->metadata.has_no_data;
    page->encoding.big_endian ^= is_from_gdal;
    vp_warn(source->request.listener, source->path,
            "programs disagree on the byte order of 24-bit samples, and %s is assumed; check the values",
            is_from_gdal ? "GDAL's" : "libtiff's");
}

/* No codec but the fax ones packs more than this many bytes into one; zstd comes nearest. */
enum { MAX_PACKING_RATIO = 1 << 17 };

/* A TIFF does not mark its end. If files were joined, the next one follows the last page and directory, after
 * a few unused bytes at most. A JPEG there may be a thumbnail or a tile of this one. */
static vastpix_status check_end(const vp_tiff_reader *reader, int64_t end_of_chunks, vastpix_error *error) {
    enum { MOST_UNUSED_BYTES = 256 };
    vp_source *source = reader->source;
    int64_t next = vp_max(end_of_chunks, reader->handle.furthest_read);
    const vp_format *format;
    VP_TRY(vp_find_next_file(source, &next, &format, error));
    if (format && format != &vp_format_jpeg)
        return vp_file_follows(format, next, error);
    if (format && !source->extras)
        source->extras = "the picture at its end";
    uint8_t rest[MOST_UNUSED_BYTES];
    const int64_t bytes = vp_clamp(source->file_bytes - next, 0, sizeof rest);
    if (!vp_read_at(reader->handle.descriptor, rest, bytes, next))
        return vp_read_failed(error);
    for (int64_t i = 0; i < bytes && !format; i++)
        if (source->format->recognises(rest + i, bytes - i))
            return vp_file_follows(source->format, next + i, error);
    return VASTPIX_OK;
}

static vastpix_status check_chunks(vp_tiff_reader *reader, vastpix_error *error) {
    vp_tiff_page *page = &reader->page;
    const vp_grid *grid = &page->grid;
    vp_source *source = reader->source;
    TIFF *tiff = reader->handle.tiff;
    int64_t count = grid->tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff), absent = 0, end = 0;
    if (!TIFFGetField(tiff, TIFFTAG_STRIPOFFSETS, &reader->offsets) ||
        !TIFFGetField(tiff, TIFFTAG_STRIPBYTECOUNTS, &reader->byte_counts) || !reader->offsets ||
        !reader->byte_counts)
        return page->compression == COMPRESSION_OJPEG ? VASTPIX_OK
                                                      : vp_tiff_was_read(&reader->handle, false, error);
    VP_TRY(vp_tiff_directory_was_read(&reader->handle, true, error));
    for (int64_t i = 0; i < count; i++) {
        if (vp_is_absent(reader, (uint32_t)i)) {
            absent += !reader->offsets[i];
            continue;
        }
        vp_chunk chunk = {.row = i / vp_chunks_across(grid) % vp_chunks_down(grid)};
        int64_t needed = vp_mul(vp_chunk_rect(grid, chunk).height, grid->row_bytes);
        uint64_t room = source->file_bytes - page->shift, offset = reader->offsets[i],
                 bytes = reader->byte_counts[i];
        if (page->method == VP_IN_PLACE && bytes >= (uint64_t)needed)
            bytes = needed;
        else if (page->method == VP_IN_PLACE || !bytes ||
                 (page->encoding.bits > 1 && page->compression != COMPRESSION_LERC &&
                  (uint64_t)needed / MAX_PACKING_RATIO > bytes))
            return vp_corrupt(error, "its %s %" PRId64 " is too short for its pixels",
                              grid->tiled ? "tile" : "strip", i);
        if (page->shift > source->file_bytes || !offset || offset > room || bytes > room - offset)
            return vp_corrupt(error, "its %s %" PRId64 " lies outside it", grid->tiled ? "tile" : "strip", i);
        if ((int64_t)bytes > page->packed_bytes) {
            page->packed_bytes = (int64_t)bytes;
            page->largest_chunk = (int64_t)offset;
        }
        end = vp_max(end, (int64_t)(offset + bytes) + page->shift);
    }
    if (absent)
        vp_warn(source->request.listener, source->path,
                "%" PRId64 " of its %" PRId64 " tiles or strips were never written; they are read as %s",
                absent, count, source->metadata.has_no_data ? "no-data" : "0");
    return source->page + 1 < source->page_count || source->request.reads || source->request.level
               ? VASTPIX_OK
               : check_end(reader, end, error);
}

/* For a file without the tag. */
static uint16_t usual_photometric(TIFF *tiff, int compression) {
    if (vp_is_fax(compression))
        return PHOTOMETRIC_MINISWHITE;
    return vp_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
}

/* Data keeps its stored values, and a picture is turned into brightness. */
static bool keeps_stored_values(const vp_tiff_reader *reader) {
    const vp_source *source = reader->source;
    if (source->request.palette)
        return source->request.palette == VP_KEEP_PALETTE;
    return reader->is_microscopy || vp_has_place(&source->metadata) || source->metadata.has_no_data ||
           source->side_files.has_world_file || vp_xml_find(source->side_files.auxiliary, "GeoTransform");
}

/* GDAL leaves a page grey if it is given a colour table after its samples, and still reads it as a palette.
 */
static bool shows_greys_in_colours(TIFF *tiff, const vp_tiff_page *page) {
    uint16_t *map[3];
    return page->photometric == PHOTOMETRIC_MINISBLACK &&
           vp_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) == 1 &&
           vp_short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT) == SAMPLEFORMAT_UINT &&
           vp_short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1) <= 16 &&
           TIFFGetField(tiff, TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]);
}

/* A page that has no mask where others have one is valid throughout. */
static vastpix_status read_valid(vp_source *source, const vp_view *view, vastpix_error *error) {
    (void)source, (void)error;
    for (int64_t y = 0; y < view->rect.height; y++)
        memset(view->data + y * view->row_stride, 1, view->rect.width);
    return VASTPIX_OK;
}

/* A level has the metadata of its page. */
static vastpix_status choose_level(vp_tiff_reader *reader, vp_tiff_directory *directory,
                                   vastpix_error *error) {
    vp_source *source = reader->source;
    source->levels = directory->level_count ? 1 + (int)directory->level_count : 0;
    VP_TRY(vp_check_level(source, error));
    if (!source->request.level)
        return VASTPIX_OK;
    const vp_tiff_directory full = *directory;
    *directory = vp_directory_of_level(reader, full, source->request.level);
    if (full.mask && !directory->mask && source->request.reads)
        return vp_usage(error, "only level 0 has its mask; leave out --level, or add --nodata none");
    VP_TRY(vp_enter_tiff_directory(&reader->handle, full.offset, error));
    if (!vp_read_tiff_tags(reader->handle.tiff, &source->metadata))
        return vp_no_memory(error);
    /* GDAL spreads an overview over the whole raster. */
    const bool is_map =
        vp_has_place(&source->metadata) || source->side_files.has_world_file || source->side_files.auxiliary;
    source->level_steps[0] =
        is_map ? (double)full.width / (double)directory->width : vp_level_step(full.width, directory->width);
    source->level_steps[1] = is_map ? (double)full.height / (double)directory->height
                                    : vp_level_step(full.height, directory->height);
    directory->first_page = source->page;
    return VASTPIX_OK;
}

static vastpix_status open_page(vp_source *source, vastpix_error *error) {
    vp_tiff_reader *reader = source->state;
    vp_tiff_page *page = &reader->page;
    TIFF *tiff = reader->handle.tiff;
    vp_stop_unpacking(reader);
    vp_tiff_directory directory = vp_directory_of_page(reader, source->page);
    VP_TRY(choose_level(reader, &directory, error));
    const bool reads_mask = source->request.reads == VP_READS_INNER_MASK;
    *page = (vp_tiff_page){.directory = reads_mask && directory.mask ? directory.mask : directory.offset};
    VP_TRY(vp_enter_tiff_directory(&reader->handle, page->directory, error));
    if (reads_mask && !directory.mask) {
        source->shape = (vastpix_shape){.width = vp_long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0),
                                        .height = vp_long_tag(tiff, TIFFTAG_IMAGELENGTH, 0),
                                        .channels = 1};
        source->random_access = true;
        source->read_view = read_valid;
        return VASTPIX_OK;
    }
    if (reader->handle.ignored_tag)
        return vp_corrupt(error, "its %s tag is malformed", reader->handle.ignored_tag);
    /* ImageJ gives deeper samples a table of 256 colours to show them in, which says nothing of their values.
     */
    if (reader->handle.guessed_tag &&
        !(strstr(reader->handle.guessed_tag, "ColorMap") && vp_short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1) > 8))
        vp_warn(source->request.listener, source->path,
                "its %s tag is wrong and was ignored, so samples may be wrong too; check the result",
                reader->handle.guessed_tag);
    page->compression = vp_short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    page->photometric = vp_short_tag(tiff, TIFFTAG_PHOTOMETRIC, usual_photometric(tiff, page->compression));
    if (!TIFFIsCODECConfigured((uint16_t)page->compression))
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "this libtiff lacks its compression, number %d; save it with deflate or LZW",
                       page->compression);
    const TIFFField *predictor = TIFFFindField(tiff, TIFFTAG_PREDICTOR, TIFF_ANY);
    page->predictor = predictor && !TIFFFieldPassCount(predictor)
                          ? vp_short_tag(tiff, TIFFTAG_PREDICTOR, PREDICTOR_NONE)
                          : PREDICTOR_NONE;
    page->method = needs_rgba(tiff, page) ? VP_AS_RGBA : VP_BY_LIBTIFF;
    vp_set_tiff_colour_mode(tiff, page);
    if (!source->request.level && !vp_read_tiff_tags(tiff, &source->metadata))
        return vp_no_memory(error);
    page->keeps_values = keeps_stored_values(reader);
    if (shows_greys_in_colours(tiff, page)) {
        page->photometric = PHOTOMETRIC_PALETTE;
        page->keeps_values |= !source->request.palette;
    }
    VP_TRY(describe_samples(tiff, page, error));
    VP_TRY(describe_grid(tiff, page, error));
    VP_TRY(describe_colours(source, tiff, page, error));
    if (!vp_read_imagej_scale(vp_text_tag(tiff, TIFFTAG_IMAGEDESCRIPTION), source->shape.channels,
                              &source->metadata))
        return vp_no_memory(error);
    VP_TRY(vp_check_metadata_bytes((int64_t)strlen(vp_text_tag(tiff, TIFFTAG_IMAGEDESCRIPTION)), error));
    source->metadata.tiff_exif = vp_has_tiff_exif(tiff, true) ? &reader->handle : NULL;
    convert_no_data(source, page);
    settle_24_bits(source, page);
    source->has_expanded_palette = page->colours > VP_MIN_IS_WHITE;
    page->shift = vp_mul(source->page - directory.first_page,
                         vp_mul(page->grid.row_bytes * page->grid.planes, page->grid.height));
    VP_TRY(check_chunks(reader, error));
    VP_TRY(vp_measure_decoder(reader, error));

    vp_tiff_page unlimited = *page;
    source->share.wanted_bytes = vp_plan_unpacking(&unlimited, source->share.threads, VP_HUGE);
    source->share.held_bytes = vp_held_tiff_bytes(page);
    source->chunk = vp_tile_extent(&page->grid);
    source->is_planar = page->grid.planes > 1 && page->colours <= VP_MIN_IS_WHITE;
    source->random_access = page->method == VP_IN_PLACE;
    source->read_view = vp_read_tiff_view;
    return VASTPIX_OK;
}

static void release(void *state) {
    vp_tiff_reader *reader = state;
    vp_stop_unpacking(reader);
    vp_close_tiff(&reader->handle);
    free(reader->directories.data);
    free(reader->levels.data);
    free(reader);
}

vastpix_status vp_open_tiff_source(vp_source *source, vastpix_error *error) {
    vp_tiff_reader *reader = source->state = calloc(1, sizeof *reader);
    if (!reader)
        return vp_no_memory(error);
    source->release = release;
    source->open_page = open_page;
    source->list_series = vp_list_tiff_series;
    source->page_at = vp_tiff_page_at;
    source->skips = true;
    reader->source = source;
    reader->handle = (vp_tiff){.descriptor = fileno(source->file), .length = source->file_bytes};
    /* "c": strips as they are in the file; "D": their offsets only when they are asked for. */
    VP_TRY(vp_tiff_directory_was_read(&reader->handle, vp_open_tiff(&reader->handle, "rmcD"), error));
    VP_TRY(vp_find_tiff_pages(reader, error));
    return open_page(source, error);
}
