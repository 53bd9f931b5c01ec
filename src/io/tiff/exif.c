/* EXIF's directories are copied entry by entry, because libtiff would round their fractions and leave out the
 * tags that it does not know. */
#include "io/tiff/exif.h"

#include "base/system.h"
#include "io/captions.h"
#include "io/encoding.h"
#include "io/failure.h"
#include "io/tiff/tags.h"

#include <stdlib.h>
#include <string.h>

static const uint32_t text_tags[] = {TIFFTAG_IMAGEDESCRIPTION, TIFFTAG_MAKE,         TIFFTAG_MODEL,
                                     TIFFTAG_SOFTWARE,         TIFFTAG_DATETIME,     TIFFTAG_ARTIST,
                                     TIFFTAG_COPYRIGHT,        TIFFTAG_DOCUMENTNAME, TIFFTAG_HOSTCOMPUTER};
static const uint32_t directory_tags[] = {TIFFTAG_EXIFIFD, TIFFTAG_GPSIFD};
static const uint32_t caption_tags[] = {TIFFTAG_XMLPACKET, TIFFTAG_RICHTIFFIPTC, TIFFTAG_PHOTOSHOP};

/* A description of the samples' layout, by ImageJ, OME or tifffile, may not be true of the result. */
static const char *kept_text(TIFF *tiff, uint32_t tag) {
    const char *text = vp_text_tag(tiff, tag);
    bool is_layout = !strncmp(text, "ImageJ=", 7) || strstr(text, "<OME") || strstr(text, "\"shape\": [");
    return is_layout ? "" : text;
}

static uint64_t directory_at(TIFF *tiff, uint32_t tag) {
    uint64_t offset = 0;
    TIFFGetField(tiff, tag, &offset);
    return offset;
}

const char *vp_tiff_caption(TIFF *tiff) {
    return kept_text(tiff, TIFFTAG_IMAGEDESCRIPTION);
}

bool vp_has_tiff_exif(TIFF *tiff, bool counts_software) {
    bool found = directory_at(tiff, TIFFTAG_EXIFIFD) || directory_at(tiff, TIFFTAG_GPSIFD);
    for (size_t i = 0; i < VP_COUNT(text_tags); i++)
        found |= *kept_text(tiff, text_tags[i]) && (counts_software || text_tags[i] != TIFFTAG_SOFTWARE);
    for (size_t i = 0; i < VP_COUNT(caption_tags); i++)
        found |= TIFFGetField(tiff, caption_tags[i], &(uint32_t){0}, &(void *){NULL});
    return found;
}

static bool copy_caption(TIFF *from, uint32_t tag, TIFF *to) {
    enum { IPTC_MARKER = 0x1C };
    uint32_t count;
    const uint8_t *data;
    if (!TIFFGetField(from, tag, &count, &data) || !count)
        return true;
    /* Older versions of libtiff count IPTC in words. */
    const int64_t width = TIFFDataWidth(TIFFFieldDataType(TIFFFieldWithTag(from, tag)));
    vp_blob caption = {0};
    bool set = vp_set_blob(&caption, data, count * width);
    /* Photoshop declares IPTC's bytes as words, which libtiff then swaps. The first byte is a marker. */
    if (set && tag == TIFFTAG_RICHTIFFIPTC && caption.bytes >= 4 && data[0] != IPTC_MARKER &&
        data[3] == IPTC_MARKER)
        vp_swap_bytes(caption.data, caption.bytes / 4, 4);
    if (set && tag == TIFFTAG_XMLPACKET)
        vp_update_xmp(&caption, false);
    if (set && tag == TIFFTAG_PHOTOSHOP)
        vp_update_photoshop_resources(&caption);
    set = set && (!caption.bytes || TIFFSetField(to, tag, (uint32_t)(caption.bytes / width), caption.data));
    free(caption.data);
    return set;
}

static vastpix_status cannot_keep(vastpix_error *error) {
    return vp_usage(error, "its EXIF is damaged, and cannot be kept; write to another name");
}

static vastpix_status fetch(const vp_tiff *from, uint64_t offset, void *data, int64_t bytes,
                            vastpix_error *error) {
    if (offset > (uint64_t)from->length || bytes > from->length - (int64_t)offset)
        return cannot_keep(error);
    return vp_read_at(from->descriptor, data, bytes, (int64_t)offset) ? VASTPIX_OK : vp_read_failed(error);
}

static vastpix_status append(vp_tiff *to, const void *data, int64_t bytes, uint64_t *offset,
                             vastpix_error *error) {
    *offset = to->length + to->length % 2;
    to->length = (int64_t)*offset + bytes;
    return vp_write_at(to->descriptor, data, bytes, (int64_t)*offset) ? VASTPIX_OK : vp_write_failed(error);
}

static vastpix_status copy_directory(const vp_tiff *from, uint64_t offset, bool is_nested, vp_tiff *to,
                                     uint64_t *copy, vastpix_error *error);

static vastpix_status copy_entry(const vp_tiff *from, uint64_t offset, bool is_nested, vp_tiff *to,
                                 uint8_t *copy, vastpix_error *error) {
    const vp_directory_layout layout = vp_layout_of_directories(from->tiff);
    const int field = layout.field_bytes, new_field = vp_layout_of_directories(to->tiff).field_bytes;
    const bool big_endian = TIFFIsBigEndian(from->tiff);
    uint8_t entry[20];
    VP_TRY(fetch(from, offset, entry, layout.entry_bytes, error));
    uint16_t head[2] = {(uint16_t)vp_get_bytes(entry, 2, big_endian),
                        (uint16_t)vp_get_bytes(entry + 2, 2, big_endian)};
    uint64_t count = vp_get_bytes(entry + 4, field, big_endian),
             value = vp_get_bytes(entry + 4 + field, field, big_endian);
    const int64_t width = vp_max(TIFFDataWidth(head[1]), 1),
                  bytes = vp_mul(width, (int64_t)(count % VP_HUGE));
    VP_TRY(bytes > from->length ? cannot_keep(error) : vp_check_metadata_bytes(bytes, error));
    uint8_t *data = calloc(bytes + sizeof value, 1);
    vastpix_status status = data ? fetch(from, bytes > field ? value : offset + 4 + field, data, bytes, error)
                                 : vp_no_memory(error);
    if (!status) {
        const int64_t unit = head[1] == TIFF_RATIONAL || head[1] == TIFF_SRATIONAL ? 4 : width;
        vp_swap_bytes(data, big_endian ? bytes / unit : 0, unit);
        /* A maker's note may hold offsets, so it keeps its place if that is free and near. */
        if (head[0] == EXIFTAG_MAKERNOTE && bytes > field && value - to->length < VP_MIB)
            to->length = (int64_t)value;
        memcpy(&value, data, sizeof value);
        if (head[0] == TIFFTAG_INTEROPERABILITYIFD && !is_nested) {
            head[1] = new_field == 4 ? TIFF_LONG : TIFF_IFD8;
            status = copy_directory(from, value, true, to, &value, error);
        } else if (bytes > new_field) {
            status = append(to, data, bytes, &value, error);
        }
    }
    free(data);
    memcpy(copy, head, sizeof head);
    memcpy(copy + 4, &count, new_field);
    memcpy(copy + 4 + new_field, &value, new_field);
    return status;
}

static vastpix_status copy_directory(const vp_tiff *from, uint64_t offset, bool is_nested, vp_tiff *to,
                                     uint64_t *copy, vastpix_error *error) {
    const vp_directory_layout layout = vp_layout_of_directories(from->tiff),
                              new_layout = vp_layout_of_directories(to->tiff);
    uint8_t stored[8];
    VP_TRY(fetch(from, offset, stored, layout.lead_bytes, error));
    const int64_t count = (uint16_t)vp_get_bytes(stored, layout.lead_bytes, TIFFIsBigEndian(from->tiff));
    const int64_t bytes = new_layout.lead_bytes + count * new_layout.entry_bytes + new_layout.field_bytes;
    uint8_t *directory = calloc(bytes, 1);
    if (!directory)
        return vp_no_memory(error);
    memcpy(directory, &count, new_layout.lead_bytes);
    vastpix_status status = VASTPIX_OK;
    for (int64_t i = 0; i < count && !status; i++)
        status = copy_entry(from, offset + layout.lead_bytes + i * layout.entry_bytes, is_nested, to,
                            directory + new_layout.lead_bytes + i * new_layout.entry_bytes, error);
    if (!status)
        status = append(to, directory, bytes, copy, error);
    free(directory);
    return status;
}

/* Programs copy the offset of a directory without the directory. Its first entry then has no type. */
static bool is_stale(const vp_tiff *from, uint64_t offset) {
    uint8_t type[2];
    const uint64_t place = offset + vp_layout_of_directories(from->tiff).lead_bytes + 2;
    return offset >= (uint64_t)from->length || place + sizeof type > (uint64_t)from->length ||
           (vp_read_at(from->descriptor, type, sizeof type, (int64_t)place) &&
            vp_get_bytes(type, 2, TIFFIsBigEndian(from->tiff)) - TIFF_BYTE >= TIFF_IFD8);
}

vastpix_status vp_copy_tiff_exif(const vp_tiff *from, vp_tiff *to, vastpix_error *error) {
    bool set = vp_copy_private_exif_tags(from->tiff, to->tiff);
    for (size_t i = 0; i < VP_COUNT(text_tags); i++) {
        const char *text = kept_text(from->tiff, text_tags[i]);
        set = set && (!*text || TIFFSetField(to->tiff, text_tags[i], text));
    }
    for (size_t i = 0; i < VP_COUNT(caption_tags); i++)
        set = set && copy_caption(from->tiff, caption_tags[i], to->tiff);
    for (size_t i = 0; i < VP_COUNT(directory_tags); i++) {
        uint64_t offset = directory_at(from->tiff, directory_tags[i]);
        if (offset && !is_stale(from, offset)) {
            VP_TRY(copy_directory(from, offset, false, to, &offset, error));
            set = set && TIFFSetField(to->tiff, directory_tags[i], offset);
        }
    }
    return vp_tiff_was_written(to, set, error);
}
