#include "io/metadata.h"

#include "base/number.h"
#include "base/system.h"
#include "io/failure.h"
#include "io/place.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOBS = 7 + VP_GEO_TAGS };

static vp_blob *blob_at(const vp_metadata *metadata, int index) {
    const vp_blob *const others[] = {&metadata->icc_profile, &metadata->band_notes,   &metadata->exif,
                                     &metadata->captions,    &metadata->colour_table, &metadata->description,
                                     &metadata->date};
    return (vp_blob *)(index < VP_GEO_TAGS ? &metadata->geo_tags[index] : others[index - VP_GEO_TAGS]);
}

bool vp_copy_metadata(vp_metadata *to, const vp_metadata *from) {
    bool copied = true;
    *to = *from;
    for (int i = 0; i < BLOBS; i++) {
        const vp_blob *blob = blob_at(from, i);
        *blob_at(to, i) = (vp_blob){0};
        copied = copied && (!blob->bytes || vp_set_blob(blob_at(to, i), blob->data, blob->bytes));
    }
    return copied;
}

void vp_clear_metadata(vp_metadata *metadata) {
    for (int i = 0; i < BLOBS; i++)
        free(blob_at(metadata, i)->data);
    *metadata = (vp_metadata){0};
}

int64_t vp_metadata_bytes(const vp_metadata *metadata) {
    int64_t bytes = 0;
    for (int i = 0; i < BLOBS; i++)
        bytes += blob_at(metadata, i)->bytes;
    return bytes;
}

vastpix_status vp_check_metadata_bytes(int64_t bytes, vastpix_error *error) {
    return bytes > VP_MAX_METADATA_BYTES
               ? vp_fail(error, VASTPIX_ERROR_FILE,
                         "its metadata is over the limit of 64 MiB; save it with less")
               : VASTPIX_OK;
}

vastpix_status vp_read_metadata_file(const char *path, vp_blob *text, vastpix_error *error) {
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat info = {0};
    vastpix_status status =
        file < 0 || fstat(file, &info) ? vp_read_failed(error) : vp_check_metadata_bytes(info.st_size, error);
    if (!status && !(text->data = calloc((text->bytes = info.st_size) + 1, 1)))
        status = vp_no_memory(error);
    if (!status && !vp_read_at(file, text->data, text->bytes, 0))
        status = vp_read_failed(error);
    if (file >= 0)
        close(file);
    return status;
}

bool vp_move_metadata(vp_metadata *metadata, const double start[2], const double step[2]) {
    /* A slide's description gives its size and its microns a pixel. */
    if (metadata->description.bytes && vp_is_aperio(metadata->description.data))
        metadata->description.bytes = 0;
    for (int axis = 0; axis < 2; axis++)
        metadata->resolution[axis] /= step[axis];
    return vp_move_place(metadata, start, step);
}

bool vp_has_place(const vp_metadata *metadata) {
    for (int i = 0; i < VP_GEO_TAGS; i++)
        if (metadata->geo_tags[i].bytes)
            return true;
    return false;
}

bool vp_has_classes(const vp_metadata *metadata) {
    const int64_t count = metadata->colour_table.bytes / 3 / (int64_t)sizeof(uint16_t);
    for (int c = 0; c < 3; c++) {
        const uint16_t *shades = count ? (const uint16_t *)metadata->colour_table.data + c * count : NULL;
        bool rises = false, falls = false;
        for (int64_t i = 1; i < count; i++) {
            rises |= shades[i] > shades[i - 1];
            falls |= shades[i] < shades[i - 1];
        }
        if (rises && falls)
            return true;
    }
    return metadata->holds_labels || (count && vp_has_place(metadata));
}

bool vp_parse_gdal_number(const char *text, size_t length, double *value) {
    char room[400];
    snprintf(room, sizeof room, "%.*s", (int)vp_min((int64_t)length, sizeof room), text);
    char *number = room + strspn(room, " \t\r\n"), *comma = strchr(number, ',');
    number[strcspn(number, " \t\r\n")] = '\0';
    if (comma)
        *comma = '.';
    if (!strchr(number, '#'))
        return vp_parse_number(number, value);
    *value = !strstr(number, "#INF") ? NAN : *number == '-' ? -INFINITY : INFINITY;
    return true;
}

void vp_set_resolution(vp_metadata *metadata, double across, double down, int unit) {
    if (across > 0 && down > 0 && isfinite(across + down) &&
        (unit != VP_NO_UNIT || across != 1 || down != 1)) {
        metadata->resolution[0] = across;
        metadata->resolution[1] = down;
        metadata->unit = unit;
    }
}

uint32_t vp_pixels_per_metre(const vp_metadata *metadata, int axis) {
    double value = metadata->resolution[axis];
    bool whole = metadata->resolution[0] == floor(metadata->resolution[0]) &&
                 metadata->resolution[1] == floor(metadata->resolution[1]);
    double factor = metadata->unit == VP_INCH         ? 1 / 0.0254
                    : metadata->unit == VP_CENTIMETRE ? 100
                    : whole                           ? 1
                                                      : 1e4;
    return (uint32_t)fmin(fmax(round(value * factor), 1), INT32_MAX);
}

#define REPLACE_EACH(view, real, condition, value) \
    for (int64_t y = 0; y < (view)->rect.height; y++) { \
        typedef real sample_type; \
        sample_type *row = (sample_type *)((view)->data + y * (view)->row_stride); \
        for (int64_t i = 0, count = (view)->rect.width * (view)->channels; i < count; i++) \
            row[i] = (condition) ? (sample_type)(value) : row[i]; \
    }

void vp_no_data_to_nan(const vp_view *view, double no_data) {
    const vp_interval holes = vp_no_data_interval(view->type, no_data);
    if (view->type == VASTPIX_F32) {
        REPLACE_EACH(view, float, row[i] >= (float)holes.low && row[i] <= (float)holes.high, NAN)
    } else {
        REPLACE_EACH(view, double, row[i] >= holes.low && row[i] <= holes.high, NAN)
    }
}

void vp_nan_to_no_data(const vp_view *view, double no_data) {
    const double sample = vp_no_data_sample(view->type, no_data);
    if (view->type == VASTPIX_F32) {
        REPLACE_EACH(view, float, isnan(row[i]), sample)
    } else {
        REPLACE_EACH(view, double, isnan(row[i]), sample)
    }
}
