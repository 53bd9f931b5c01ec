#include "io/exif.h"

#if defined VP_HAVE_PNG || defined VP_HAVE_JPEG

#include <libexif/exif-data.h>
#include <stdlib.h>

/* What a JPEG's segment holds, and libexif reads. */
enum { MAX_BYTES = 65533 };

/* With every tag as it is. NULL if memory ran out. */
static ExifData *load(const vp_blob *exif) {
    ExifData *data = exif_data_new();
    if (data) {
        exif_data_unset_option(data,
                               EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS | EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
        exif_data_set_option(data, EXIF_DATA_OPTION_DONT_CHANGE_MAKER_NOTE);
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

vastpix_status vp_exif_orientation(const vp_blob *exif, int *orientation, vastpix_error *error) {
    *orientation = VP_UPRIGHT;
    if (!exif->bytes)
        return VASTPIX_OK;
    ExifData *data = load(exif);
    if (!data)
        return vp_no_memory(error);
    const ExifEntry *entry = find_number(data, EXIF_IFD_0, EXIF_TAG_ORIENTATION);
    const ExifByteOrder order = exif_data_get_byte_order(data);
    ExifLong value = !entry                               ? 0
                     : entry->format == EXIF_FORMAT_SHORT ? exif_get_short(entry->data, order)
                                                          : exif_get_long(entry->data, order);
    if (value >= 1 && value <= 8)
        *orientation = (int)value;
    exif_data_unref(data);
    return VASTPIX_OK;
}

static void update_number(ExifData *data, ExifIfd directory, ExifTag tag, int64_t value) {
    const ExifEntry *entry = find_number(data, directory, tag);
    if (entry && entry->format == EXIF_FORMAT_SHORT)
        exif_set_short(entry->data, exif_data_get_byte_order(data), (ExifShort)value);
    else if (entry)
        exif_set_long(entry->data, exif_data_get_byte_order(data), (ExifLong)value);
}

static void drop_thumbnail(ExifData *data) {
    ExifContent *tags = data->ifd[EXIF_IFD_1];
    for (unsigned left = tags->count; left; left--)
        exif_content_remove_entry(tags, tags->entries[0]);
    free(data->data);
    data->data = NULL;
    data->size = 0;
}

vastpix_status vp_exif_for_result(const vp_blob *exif, const vastpix_shape *shape, vp_blob *result,
                                  vastpix_error *error) {
    *result = (vp_blob){0};
    ExifData *data = load(exif);
    if (!data)
        return vp_no_memory(error);
    drop_thumbnail(data);
    update_number(data, EXIF_IFD_0, EXIF_TAG_ORIENTATION, VP_UPRIGHT);
    update_number(data, EXIF_IFD_0, EXIF_TAG_IMAGE_WIDTH, shape->width);
    update_number(data, EXIF_IFD_0, EXIF_TAG_IMAGE_LENGTH, shape->height);
    update_number(data, EXIF_IFD_EXIF, EXIF_TAG_PIXEL_X_DIMENSION, shape->width);
    update_number(data, EXIF_IFD_EXIF, EXIF_TAG_PIXEL_Y_DIMENSION, shape->height);
    unsigned char *saved = NULL;
    unsigned bytes = 0;
    exif_data_save_data(data, &saved, &bytes);
    exif_data_unref(data);
    *result = (vp_blob){saved, bytes};
    if (!saved || !bytes)
        return vp_no_memory(error);
    if (vp_max(exif->bytes, bytes) > MAX_BYTES)
        return vp_usage(error,
                        "its EXIF is over 64 KiB, so a part of it would be lost; write to another name");
    return VASTPIX_OK;
}

#endif
