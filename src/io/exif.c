#include "io/exif.h"

#if defined VP_HAVE_PNG || defined VP_HAVE_JPEG

#include <libexif/exif-data.h>
#include <string.h>

/* What a JPEG's segment holds, and libexif reads. */
enum { MAX_BYTES = 65533 };
/* An entry is a tag, a format, a count and a value. */
enum { VALUE = 8, ENTRY_BYTES = 12 };

/* With every tag as it is. NULL if memory ran out. */
static ExifData *load(const vp_blob *exif) {
    ExifData *data = exif_data_new();
    if (data) {
        exif_data_unset_option(data,
                               EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS | EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
        exif_data_load_data(data, exif->data, (unsigned)exif->bytes);
    }
    return data;
}

/* NULL unless the tag is there, and holds a whole number. */
static ExifEntry *find_number(const ExifData *data, ExifIfd directory, ExifTag tag) {
    ExifEntry *entry = exif_content_get_entry(data->ifd[directory], tag);
    return entry && (entry->format == EXIF_FORMAT_SHORT || entry->format == EXIF_FORMAT_LONG) &&
                   entry->size >= exif_format_get_size(entry->format)
               ? entry
               : NULL;
}

static int64_t number_of(ExifData *data, const ExifEntry *entry, size_t index) {
    const ExifByteOrder order = exif_data_get_byte_order(data);
    const unsigned char *number = entry->data + index * exif_format_get_size(entry->format);
    return entry->format == EXIF_FORMAT_SHORT ? exif_get_short(number, order) : exif_get_long(number, order);
}

vastpix_status vp_exif_orientation(const vp_blob *exif, int *orientation, vastpix_error *error) {
    *orientation = VP_UPRIGHT;
    if (!exif->bytes)
        return VASTPIX_OK;
    ExifData *data = load(exif);
    if (!data)
        return vp_no_memory(error);
    const ExifEntry *entry = find_number(data, EXIF_IFD_0, EXIF_TAG_ORIENTATION);
    const int64_t value = entry ? number_of(data, entry, 0) : 0;
    if (value >= 1 && value <= 8)
        *orientation = (int)value;
    exif_data_unref(data);
    return VASTPIX_OK;
}

/* libexif does not tell where an entry was, so it is found by its bytes. */
static void update_number(ExifData *data, ExifIfd directory, ExifTag tag, int64_t value,
                          const vp_blob *tiff) {
    const ExifEntry *entry = find_number(data, directory, tag);
    if (!entry)
        return;
    const ExifByteOrder order = exif_data_get_byte_order(data);
    const size_t size = exif_format_get_size(entry->format);
    unsigned char stored[ENTRY_BYTES], *const end = (unsigned char *)tiff->data + tiff->bytes;
    exif_set_short(stored, order, tag);
    exif_set_short(stored + 2, order, entry->format);
    exif_set_long(stored + 4, order, 1);
    memcpy(stored + VALUE, entry->data, size);
    for (unsigned char *at = tiff->data; (at = memmem(at, end - at, stored, VALUE + size)); at += VALUE) {
        if (entry->format == EXIF_FORMAT_SHORT)
            exif_set_short(at + VALUE, order, (ExifShort)value);
        else
            exif_set_long(at + VALUE, order, (ExifLong)value);
    }
}

static void wipe(vp_blob *tiff, int64_t offset, int64_t bytes) {
    if (offset + bytes > tiff->bytes)
        return;
    memset((char *)tiff->data + offset, 0, bytes);
    tiff->bytes = offset + bytes == tiff->bytes ? offset : tiff->bytes;
}

/* It is a JPEG, or strips; and its directory follows the first one. */
static void drop_thumbnail(ExifData *data, vp_blob *tiff) {
    const ExifByteOrder order = exif_data_get_byte_order(data);
    const unsigned char *start = tiff->data,
                        *jpeg = data->size ? memmem(start, tiff->bytes, data->data, data->size) : NULL;
    const int64_t first = tiff->bytes >= 8 ? exif_get_long(start + 4, order) : tiff->bytes;
    const int64_t link = first + 2 <= tiff->bytes
                             ? first + 2 + (int64_t)ENTRY_BYTES * exif_get_short(start + first, order)
                             : tiff->bytes;
    if (link + 4 <= tiff->bytes)
        exif_set_long((unsigned char *)tiff->data + link, order, 0);
    if (jpeg)
        wipe(tiff, jpeg - start, data->size);
    const ExifEntry *offsets = find_number(data, EXIF_IFD_1, EXIF_TAG_STRIP_OFFSETS),
                    *lengths = find_number(data, EXIF_IFD_1, EXIF_TAG_STRIP_BYTE_COUNTS);
    for (size_t i = 0; offsets && lengths && i < offsets->components && i < lengths->components; i++)
        wipe(tiff, number_of(data, offsets, i), number_of(data, lengths, i));
}

/* The copy is changed where it lies. Saved anew, its parts would move, and most makers' notes hold offsets.
 */
vastpix_status vp_exif_for_result(const vp_blob *exif, const vastpix_shape *shape, vp_blob *result,
                                  vastpix_error *error) {
    *result = (vp_blob){0};
    if (exif->bytes > MAX_BYTES)
        return vp_usage(error, "its EXIF is over 64 KiB, and cannot be kept; write to another name");
    ExifData *data = vp_set_blob(result, exif->data, exif->bytes) ? load(exif) : NULL;
    if (!data)
        return vp_no_memory(error);
    vp_blob tiff = {.data = (char *)result->data + VP_EXIF_SIGNATURE_BYTES,
                    .bytes = result->bytes - VP_EXIF_SIGNATURE_BYTES};
    update_number(data, EXIF_IFD_0, EXIF_TAG_ORIENTATION, VP_UPRIGHT, &tiff);
    update_number(data, EXIF_IFD_0, EXIF_TAG_IMAGE_WIDTH, shape->width, &tiff);
    update_number(data, EXIF_IFD_0, EXIF_TAG_IMAGE_LENGTH, shape->height, &tiff);
    update_number(data, EXIF_IFD_EXIF, EXIF_TAG_PIXEL_X_DIMENSION, shape->width, &tiff);
    update_number(data, EXIF_IFD_EXIF, EXIF_TAG_PIXEL_Y_DIMENSION, shape->height, &tiff);
    drop_thumbnail(data, &tiff);
    result->bytes = VP_EXIF_SIGNATURE_BYTES + tiff.bytes;
    exif_data_unref(data);
    return VASTPIX_OK;
}

#endif
