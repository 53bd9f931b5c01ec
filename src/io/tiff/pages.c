/* Which directories of a TIFF are pages, and how many each stands for. */
#include "io/tiff/conventions.h"
#include "io/tiff/exif.h"
#include "io/tiff/reader.h"
#include "io/tiff/tags.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_plain(TIFF *tiff) {
    return vp_short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE &&
           !TIFFIsTiled(tiff);
}

/* MetaMorph writes one directory for a stack, and so does ImageJ past 4 GiB. */
static vastpix_status count_planes_of_only_directory(vp_tiff_reader *reader, vastpix_error *error) {
    TIFF *tiff = reader->handle.tiff;
    VP_TRY(vp_enter_tiff_directory(&reader->handle, vp_directory_of_page(reader, 0).offset, error));
    const char *description = vp_text_tag(tiff, TIFFTAG_IMAGEDESCRIPTION);
    const char *images =
        !strncmp(description, "ImageJ=", 7) && is_plain(tiff) ? strstr(description, "\nimages=") : NULL;
    const int64_t planes =
        images ? vp_min(strtoll(images + 8, NULL, 10), INT32_MAX) : vp_metamorph_planes(tiff);
    if (planes > 1 && !is_plain(tiff))
        return vp_unsupported(error, "it is a compressed MetaMorph stack of %" PRId64 " planes", planes);
    reader->source->page_count = vp_max(reader->source->page_count, planes);
    return VASTPIX_OK;
}

/* Notes whether the page is like the first, and what it has that a series of pages would not keep. */
static void compare_with_first(vp_tiff_reader *reader, TIFF *tiff) {
    const int photometric = vp_short_tag(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    const int64_t traits[VP_PAGE_TRAITS] = {vp_long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0),
                                            vp_long_tag(tiff, TIFFTAG_IMAGELENGTH, 0),
                                            vp_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1),
                                            vp_max(vp_short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1), 8),
                                            vp_short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
                                            photometric == PHOTOMETRIC_PALETTE ||
                                                photometric == PHOTOMETRIC_SEPARATED};
    if (!reader->directory_count)
        reader->is_microscopy = vp_is_imagej_or_ome(vp_text_tag(tiff, TIFFTAG_IMAGEDESCRIPTION));
    if (!reader->directory_count)
        memcpy(reader->first_traits, traits, sizeof traits);
    reader->source->pages_differ |= memcmp(reader->first_traits, traits, sizeof traits) != 0;
    if (reader->directory_count ? vp_has_tiff_exif(tiff, false) : *vp_tiff_caption(tiff))
        reader->source->page_notes = "the captions or EXIF of its pages";
}

/* NULL before the first. */
static vp_tiff_directory *last_page(const vp_tiff_reader *reader) {
    return reader->directory_count
               ? (vp_tiff_directory *)reader->directories.data + reader->directory_count - 1
               : NULL;
}

vp_tiff_directory vp_directory_of_level(const vp_tiff_reader *reader, vp_tiff_directory page, int level) {
    return level ? ((const vp_tiff_directory *)reader->levels.data)[page.first_level + level - 1] : page;
}

/* A mask follows its page, or the level that it belongs to. */
static void take_mask(vp_tiff_reader *reader, vp_tiff_directory mask, bool is_reduced) {
    vp_tiff_directory *page = last_page(reader), *levels = reader->levels.data;
    for (int64_t i = 0; is_reduced && page && i < page->level_count; i++)
        if (levels[page->first_level + i].width == mask.width)
            levels[page->first_level + i].mask = mask.offset;
    if (is_reduced)
        return;
    if (!page || page->mask) {
        reader->source->unread = "a mask that belongs to no page";
        return;
    }
    page->mask = mask.offset;
    reader->source->has_any_mask = !reader->source->request.reads;
}

/* A level is smaller than the one before, in the page's proportions. Unlike a thumbnail it has tiles, unless
 * the file is OME's. */
static vastpix_status take_reduced(vp_tiff_reader *reader, TIFF *tiff, vp_tiff_directory reduced,
                                   vastpix_error *error) {
    vp_tiff_directory *page = last_page(reader);
    const vp_tiff_directory before =
        page ? vp_directory_of_level(reader, *page, (int)page->level_count) : reduced;
    const double skew = page ? fabs((double)reduced.width * (double)page->height -
                                    (double)reduced.height * (double)page->width)
                             : 0;
    if (!page || !(TIFFIsTiled(tiff) || reader->is_microscopy) || reduced.samples != page->samples ||
        reduced.width < 1 || reduced.height < 1 || reduced.width > before.width ||
        reduced.height > before.height || reduced.width + reduced.height == before.width + before.height ||
        skew > 2 * (double)(page->width + page->height) || page->level_count + 1 == VP_MAX_LEVELS) {
        reader->source->extras = "its thumbnails or further pictures";
        return VASTPIX_OK;
    }
    if (!vp_grow_blob(&reader->levels, (reader->level_count + 1) * (int64_t)sizeof reduced))
        return vp_no_memory(error);
    ((vp_tiff_directory *)reader->levels.data)[reader->level_count++] = reduced;
    page->level_count++;
    return VASTPIX_OK;
}

/* Pyramids do not always mark their levels, so a directory narrower than `least_width` is no page either. */
static vastpix_status take_directory(vp_tiff_reader *reader, const vp_tiff *file, int64_t least_width,
                                     vastpix_error *error) {
    TIFF *tiff = file->tiff;
    vp_source *source = reader->source;
    const int64_t kind = vp_long_tag(tiff, TIFFTAG_SUBFILETYPE, 0);
    const vp_tiff_directory directory = {.offset = TIFFCurrentDirOffset(tiff),
                                         .first_page = source->page_count,
                                         .place = reader->chain_length,
                                         .width = vp_long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0),
                                         .height = vp_long_tag(tiff, TIFFTAG_IMAGELENGTH, 0),
                                         .samples = vp_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1),
                                         .first_level = reader->level_count};
    if (kind & FILETYPE_MASK) {
        take_mask(reader, directory, kind & FILETYPE_REDUCEDIMAGE);
        return VASTPIX_OK;
    }
    if (kind & FILETYPE_REDUCEDIMAGE || directory.width < least_width)
        return take_reduced(reader, tiff, directory, error);
    if (!vp_grow_blob(&reader->directories, (reader->directory_count + 1) * (int64_t)sizeof directory))
        return vp_no_memory(error);
    compare_with_first(reader, tiff);
    ((vp_tiff_directory *)reader->directories.data)[reader->directory_count++] = directory;
    source->page_count += is_plain(tiff) ? vp_tifffile_planes(file) : 1;
    if (vp_has_photoshop_layers(tiff))
        source->extras = "its Photoshop layers";
    return VASTPIX_OK;
}

/* They are listed, or the last that is listed starts a chain. One that cannot be read does not spoil the
 * page: programs copy the list without what it points to. */
static vastpix_status take_subdirectories(vp_tiff_reader *reader, vastpix_error *error) {
    uint16_t count = 0;
    const uint64_t *offsets;
    if (!TIFFGetField(reader->handle.tiff, TIFFTAG_SUBIFD, &count, &offsets) || !count)
        return VASTPIX_OK;
    const int64_t width = vp_long_tag(reader->handle.tiff, TIFFTAG_IMAGEWIDTH, 0);
    vp_tiff below = {.descriptor = reader->handle.descriptor, .length = reader->handle.length};
    vastpix_status status = vp_tiff_was_read(&below, vp_open_tiff(&below, "rhmcD"), error);
    for (int i = 0; !status && (i < count || !TIFFLastDirectory(below.tiff)); i++) {
        if (!(i < count ? TIFFSetSubDirectory(below.tiff, offsets[i]) : TIFFReadDirectory(below.tiff))) {
            reader->source->unread = "the subdirectories that libtiff cannot follow";
            break;
        }
        status = take_directory(reader, &below, width, error);
    }
    vp_close_tiff(&below);
    return status;
}

vastpix_status vp_find_tiff_pages(vp_tiff_reader *reader, vastpix_error *error) {
    TIFF *tiff = reader->handle.tiff;
    reader->source->page_count = 0;
    /* An Aperio slide does not mark its levels, thumbnail and label, which may be the widest but has strips.
     */
    const bool is_slide = vp_is_aperio(vp_text_tag(tiff, TIFFTAG_IMAGEDESCRIPTION));
    const int64_t slide_width = vp_long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0);
    for (int64_t least_width = 0;; least_width = !is_slide ? 0 : TIFFIsTiled(tiff) ? slide_width : VP_HUGE) {
        const int64_t pages_before = reader->source->page_count;
        VP_TRY(take_directory(reader, &reader->handle, least_width, error));
        if (reader->source->page_count > pages_before)
            VP_TRY(take_subdirectories(reader, error));
        reader->chain_length++;
        if (TIFFLastDirectory(tiff))
            break;
        VP_TRY(vp_tiff_directory_was_read(&reader->handle, TIFFReadDirectory(tiff), error));
    }
    if (!reader->directory_count)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "it has only thumbnails or masks for pages; export the image as a plain TIFF");
    return reader->directory_count == 1 ? count_planes_of_only_directory(reader, error) : VASTPIX_OK;
}

vp_tiff_directory vp_directory_of_page(const vp_tiff_reader *reader, int64_t page) {
    const vp_tiff_directory *directories = reader->directories.data;
    int64_t low = 0;
    for (int64_t high = reader->directory_count; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(directories[middle].first_page <= page ? &low : &high) = middle;
    }
    return directories[low];
}

int64_t vp_tiff_page_at(const vp_source *source, int64_t place) {
    const vp_tiff_reader *reader = source->state;
    const vp_tiff_directory *directories = reader->directories.data;
    int64_t before = -1, found = reader->directory_count;
    while (found - before > 1) {
        const int64_t middle = (before + found) / 2;
        *(directories[middle].place < place ? &before : &found) = middle;
    }
    return found < reader->directory_count && directories[found].place == place
               ? directories[found].first_page
               : -1;
}
