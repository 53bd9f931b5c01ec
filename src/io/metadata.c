#include "io/metadata.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { BLOBS = 4 + VP_GEO_TAGS };

static vp_blob *blob_at(const vp_metadata *metadata, int index) {
    const vp_blob *const others[] = {&metadata->icc_profile, &metadata->band_notes, &metadata->exif,
                                     &metadata->captions};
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

bool vp_has_place(const vp_metadata *metadata) {
    for (int i = 0; i < VP_GEO_TAGS; i++)
        if (metadata->geo_tags[i].bytes)
            return true;
    return false;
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
    /* The ends of f32's range are favourite markers, and are often printed with too few digits. */
    float single = (float)no_data;
    float end = fabs(fabs(no_data) / FLT_MAX - 1) < 1e-5 ? copysignf(FLT_MAX, single) : single;
    if (isinf(single) && isfinite(end))
        single = end;
    if (view->type == VASTPIX_F32) {
        REPLACE_EACH(view, float, row[i] == single || row[i] == end, NAN)
    } else {
        REPLACE_EACH(view, double, row[i] == no_data, NAN)
    }
}

void vp_nan_to_no_data(const vp_view *view, double no_data) {
    if (view->type == VASTPIX_F32) {
        float single = (float)(isfinite(no_data) ? fmax(fmin(no_data, FLT_MAX), -FLT_MAX) : no_data);
        REPLACE_EACH(view, float, isnan(row[i]), single)
    } else {
        REPLACE_EACH(view, double, isnan(row[i]), no_data)
    }
}
