/* Which directories of a TIFF are pages, and how many each stands for. */
#include "base/system.h"
#include "io/tiff/reader.h"
#include "io/tiff/tags.h"

#include <stdlib.h>
#include <string.h>

static bool is_plain(TIFF *tiff) {
    return vp_short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE &&
           !TIFFIsTiled(tiff);
}

/* tifffile puts its own description after the user's, and libtiff gives only the first. Leaves `text` as it
 * is if there is no second one. */
static void read_second_description(const vp_tiff *file, TIFF *tiff, char *text, int64_t size) {
    enum { MOST_ENTRIES_BEFORE = 12 };
    const vp_directory_layout layout = vp_layout_of_directories(tiff);
    const int field = layout.field_bytes;
    const bool big_endian = TIFFIsBigEndian(tiff);
    uint8_t entry[20];
    int64_t offset = (int64_t)TIFFCurrentDirOffset(tiff) + layout.lead_bytes;
    for (int i = 0, seen = 0;
         i < MOST_ENTRIES_BEFORE && vp_read_at(file->descriptor, entry, layout.entry_bytes, offset);
         i++, offset += layout.entry_bytes) {
        if (vp_get_bytes(entry, 2, big_endian) != TIFFTAG_IMAGEDESCRIPTION || !seen++)
            continue;
        const int64_t bytes = vp_clamp((int64_t)vp_get_bytes(entry + 4, field, big_endian), 0, size - 1);
        vp_read_at(file->descriptor, text, bytes,
                   (int64_t)vp_get_bytes(entry + 4 + field, field, big_endian));
        return;
    }
}

/* If it is asked to, tifffile writes only the first directory of each series. */
static int64_t planes_by_tifffile(const vp_tiff *file, TIFF *tiff) {
    char second[4096] = "";
    const char *description = vp_text_tag(tiff, TIFFTAG_IMAGEDESCRIPTION);
    if (is_plain(tiff) && *description && *description != '{')
        read_second_description(file, tiff, second, sizeof second);
    description = *second ? second : description;
    const char *shape = strstr(description, "\"shape\": [");
    if (!is_plain(tiff) || !shape || !strstr(description, "\"truncated\": true"))
        return 1;
    int64_t samples = 1, in_page = vp_mul(vp_long_tag(tiff, TIFFTAG_IMAGEWIDTH, 1),
                                          vp_long_tag(tiff, TIFFTAG_IMAGELENGTH, 1) *
                                              vp_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1));
    for (char *next = strchr(shape, '['); *next == '[' || *next == ',';)
        samples = vp_mul(samples, vp_clamp(strtoll(next + 1, &next, 10), 1, VP_HUGE));
    return vp_clamp(samples / vp_max(in_page, 1), 1, INT32_MAX);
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

/* Pyramids do not always mark their levels, so a directory narrower than `least_width` is no page either. */
static vastpix_status take_directory(vp_tiff_reader *reader, TIFF *tiff, int64_t least_width,
                                     vastpix_error *error) {
    vp_source *source = reader->source;
    const int64_t kind = vp_long_tag(tiff, TIFFTAG_SUBFILETYPE, 0);
    if (kind & FILETYPE_MASK) {
        source->unread = "its mask of valid pixels";
    } else if (kind & FILETYPE_REDUCEDIMAGE || vp_long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0) < least_width) {
        source->extras = "its overviews";
    } else {
        if (!vp_grow_blob(&reader->directories,
                          (reader->directory_count + 1) * (int64_t)sizeof(vp_tiff_directory)))
            return vp_no_memory(error);
        ((vp_tiff_directory *)reader->directories.data)[reader->directory_count++] =
            (vp_tiff_directory){.offset = TIFFCurrentDirOffset(tiff), .first_page = source->page_count};
        source->page_count += planes_by_tifffile(&reader->handle, tiff);
        if (vp_has_photoshop_layers(tiff))
            source->extras = "its Photoshop layers";
    }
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
        status = take_directory(reader, below.tiff, width, error);
    }
    vp_close_tiff(&below);
    return status;
}

vastpix_status vp_find_tiff_pages(vp_tiff_reader *reader, vastpix_error *error) {
    TIFF *tiff = reader->handle.tiff;
    reader->source->page_count = 0;
    /* An Aperio slide does not mark its levels, thumbnail and label, which may be the widest but has strips.
     */
    const bool is_slide = !strncmp(vp_text_tag(tiff, TIFFTAG_IMAGEDESCRIPTION), "Aperio ", 7);
    const int64_t slide_width = vp_long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0);
    for (int64_t least_width = 0;; least_width = !is_slide ? 0 : TIFFIsTiled(tiff) ? slide_width : VP_HUGE) {
        const int64_t pages_before = reader->source->page_count;
        VP_TRY(take_directory(reader, tiff, least_width, error));
        if (reader->source->page_count > pages_before)
            VP_TRY(take_subdirectories(reader, error));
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
    int64_t index = vp_min(page, reader->directory_count - 1);
    while (directories[index].first_page > page)
        index--;
    return directories[index];
}
