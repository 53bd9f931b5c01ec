#include "base/view.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int vp_frame(vp_rect outer, vp_rect inner, vp_rect parts[4]) {
    inner = vp_intersect(outer, inner);
    if (vp_is_empty(inner))
        inner = (vp_rect){outer.x, outer.y, 0, 0};
    const vp_rect sides[4] = {
        {outer.x, outer.y, outer.width, inner.y - outer.y},
        {outer.x, inner.y, inner.x - outer.x, inner.height},
        {vp_right(inner), inner.y, vp_right(outer) - vp_right(inner), inner.height},
        {outer.x, vp_bottom(inner), outer.width, vp_bottom(outer) - vp_bottom(inner)},
    };
    int count = 0;
    for (int i = 0; i < 4; i++)
        if (!vp_is_empty(sides[i]))
            parts[count++] = sides[i];
    return count;
}

int64_t vp_piece_count(vp_rect area, int64_t width, int64_t height) {
    return vp_is_empty(area) ? 0 : vp_mul(vp_ceil_div(area.width, width), vp_ceil_div(area.height, height));
}

vp_rect vp_piece(vp_rect area, int64_t width, int64_t height, int64_t index) {
    int64_t across = vp_max(vp_ceil_div(area.width, width), 1), row = index < across ? 0 : index / across;
    vp_rect piece = {area.x + (index - row * across) * width, area.y + row * height, width, height};
    return vp_intersect(piece, area);
}

vp_rect vp_run_start(const vastpix_shape *shape, int64_t first, int64_t count) {
    int64_t x = first % shape->width, y = first / shape->width;
    return x || count < shape->width ? (vp_rect){x, y, vp_min(count, shape->width - x), 1}
                                     : (vp_rect){0, y, shape->width, count / shape->width};
}

int64_t vp_shape_bytes(const vastpix_shape *shape) {
    return vp_mul(vp_mul(vp_row_bytes(shape), shape->height), vp_shape_planes(shape));
}

bool vp_same_extent(const vastpix_shape *a, const vastpix_shape *b) {
    return a->width == b->width && a->height == b->height && a->channels == b->channels &&
           vp_max(a->depth, 1) == vp_max(b->depth, 1) && vp_max(a->batch, 1) == vp_max(b->batch, 1);
}

vastpix_status vp_check_shape(const vastpix_shape *shape, vastpix_error *error) {
    if ((unsigned)shape->type >= VP_RESULT_TYPE_COUNT)
        return vp_usage(error, "%d is not a sample type; use VASTPIX_U8 to VASTPIX_F64", (int)shape->type);
    if (shape->width < 0 || shape->height < 0 || shape->width > VP_MAX_SIDE || shape->height > VP_MAX_SIDE)
        return vp_usage(error, "the size %" PRId64 "x%" PRId64 " is outside the limit of 0 to 2^40 a side",
                        shape->width, shape->height);
    if (shape->depth < 0 || shape->batch < 0 || shape->depth > VP_MAX_SIDE || shape->batch > VP_MAX_SIDE)
        return vp_usage(error,
                        "a depth of %" PRId64 " or a batch of %" PRId64 " is outside the limit of 0 to 2^40",
                        shape->depth, shape->batch);
    if (shape->channels < 1 || shape->channels > VP_MAX_CHANNELS)
        return vp_usage(error, "%d channels is outside the limit of 1 to %d", shape->channels,
                        VP_MAX_CHANNELS);
    if (shape->is_signal && (shape->height != 1 || shape->depth))
        return vp_usage(error, "a signal must have height 1 and no depth, not %" PRId64 " and %" PRId64,
                        shape->height, shape->depth);
    if (shape->mask_channels && shape->mask_channels != 1 && shape->mask_channels != shape->channels)
        return vp_usage(error, "a mask has 1 channel or all %d, not %d", shape->channels,
                        shape->mask_channels);
    if (vp_shape_bytes(shape) >= VP_HUGE)
        return vp_usage(error, "%s is over the limit of 2^61 bytes", vp_describe_shape(shape).text);
    return VASTPIX_OK;
}

vp_phrase vp_describe_shape(const vastpix_shape *shape) {
    vp_phrase phrase;
    const char *type = vp_type_name(shape->type);
    char *const text = phrase.text;
    const size_t room = sizeof phrase.text;
    int used = shape->batch ? snprintf(text, room, "a batch of %" PRId64 ", each ", shape->batch) : 0;
    if (shape->is_signal)
        used += snprintf(text + used, room - used, "a %" PRId64 "-sample %s signal", shape->width, type);
    else if (shape->depth)
        used += snprintf(text + used, room - used, "a %" PRId64 "x%" PRId64 "x%" PRId64 " %s volume",
                         shape->width, shape->height, shape->depth, type);
    else
        used += snprintf(text + used, room - used, "a %" PRId64 "x%" PRId64 " %s image", shape->width,
                         shape->height, type);
    if (shape->channels > 1)
        snprintf(text + used, room - used, " with %d channels", shape->channels);
    return phrase;
}

vp_phrase vp_describe_bytes(int64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < VP_COUNT(units); unit++)
        value /= 1024;
    vp_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.4g %s", value, units[unit]);
    return phrase;
}

vastpix_status vp_budget_too_small(int64_t budget, bool for_a_file, int64_t least, vastpix_error *error) {
    return vp_usage(error,
                    "a memory budget of %s is too small for %s; the smallest that works is %" PRId64
                    "K (%s), which --memory gives",
                    vp_describe_bytes(budget).text,
                    for_a_file ? "the rows, tiles or scans of this job's files, which cannot be streamed"
                               : "one tile of this job",
                    vp_ceil_div(least, VP_KIB), vp_describe_bytes(least).text);
}

vp_view vp_packed_view(void *data, const vastpix_shape *shape, vp_rect rect, int64_t row_stride) {
    int64_t pixel = vp_pixel_bytes(shape);
    return (vp_view){.data = data,
                     .rect = rect,
                     .row_stride = row_stride ? row_stride : rect.width * pixel,
                     .pixel_stride = pixel,
                     .channel_stride = vp_type_size(shape->type),
                     .channels = shape->channels,
                     .type = shape->type,
                     .z.length = 1,
                     .batch.length = 1};
}

vp_view vp_array_view(const vastpix_array *array) {
    /* The stride of an axis of length 1 means nothing, so it keeps its packed value. */
    vp_view view = vp_packed_view(array->data, &array->shape, vp_whole(&array->shape), 0);
    if (array->shape.height > 1)
        view.row_stride = array->row_stride;
    if (array->shape.width > 1)
        view.pixel_stride = array->pixel_stride;
    if (array->shape.channels > 1)
        view.channel_stride = array->channel_stride;
    if (array->shape.depth > 1)
        view.z = (vp_span){.length = array->shape.depth, .stride = array->plane_stride};
    if (array->shape.batch > 1)
        view.batch = (vp_span){.length = array->shape.batch, .stride = array->batch_stride};
    view.on_gpu = array->on_gpu;
    return view;
}

vp_view vp_channel_view(const vp_view *view, int first, int count) {
    vp_view part = *view;
    part.data += first * view->channel_stride;
    part.channels = count;
    return part;
}

bool vp_has_packed_pixels(const vp_view *view) {
    int64_t size = vp_type_size(view->type);
    return view->channel_stride == size && view->pixel_stride == size * view->channels;
}

bool vp_is_packed(const vp_view *view) {
    uintptr_t offsets =
        (uintptr_t)view->data | (uintptr_t)(view->row_stride | view->z.stride | view->batch.stride);
    return vp_has_packed_pixels(view) && offsets % vp_type_size(view->type) == 0;
}

bool vp_is_contiguous(const vp_view *view) {
    return vp_has_packed_pixels(view) &&
           (view->rect.height == 1 || view->row_stride == view->rect.width * view->pixel_stride);
}

bool vp_planes_to_rows(vp_view *view) {
    vp_view joined = *view;
    for (const vp_span *span = &view->z; span; span = span == &view->z ? &view->batch : NULL) {
        if (span->length > 1 && joined.rect.height == 1)
            joined.row_stride = span->stride;
        if (span->length > 1 && span->stride != joined.rect.height * joined.row_stride)
            return false;
        joined.rect.height *= vp_max(span->length, 1);
    }
    joined.z = joined.batch = (vp_span){.length = 1};
    *view = joined;
    return true;
}

void vp_view_bounds(const vp_view *view, uintptr_t *low, uintptr_t *high) {
    const int64_t spans[] = {
        (view->rect.height - 1) * view->row_stride, (view->rect.width - 1) * view->pixel_stride,
        (view->channels - 1) * view->channel_stride, (view->z.length - 1) * view->z.stride,
        (view->batch.length - 1) * view->batch.stride};
    *low = (uintptr_t)view->data;
    *high = *low + vp_type_size(view->type);
    for (size_t i = 0; i < VP_COUNT(spans); i++)
        *(spans[i] < 0 ? low : high) += spans[i];
}

/* Inlined for each constant `size`, which turns memcpy into one move. */
static inline __attribute__((always_inline)) void copy_samples(const vp_view *to, const vp_view *from,
                                                               size_t size) {
    /* A strip of columns at a time, so that a transposed view stays in the cache. */
    const int64_t strip = 256, to_step = to->pixel_stride, from_step = from->pixel_stride;
    for (int64_t left = 0; left < to->rect.width; left += strip) {
        int64_t count = vp_min(strip, to->rect.width - left);
        for (int64_t y = 0; y < to->rect.height; y++) {
            for (int c = 0; c < to->channels; c++) {
                uint8_t *out = to->data + y * to->row_stride + left * to_step + c * to->channel_stride;
                const uint8_t *in =
                    from->data + y * from->row_stride + left * from_step + c * from->channel_stride;
                for (int64_t x = 0; x < count; x++)
                    memcpy(out + x * to_step, in + x * from_step, size);
            }
        }
    }
}

/* Rows of `size` to 2 `size` bytes, as two moves that overlap. */
static inline __attribute__((always_inline)) void copy_short_rows(vp_view to, vp_view from, int64_t bytes,
                                                                  int64_t size) {
    for (int64_t y = 0; y < to.rect.height; y++) {
        uint8_t *out = to.data + y * to.row_stride;
        const uint8_t *in = from.data + y * from.row_stride;
        memcpy(out, in, size);
        memcpy(out + bytes - size, in + bytes - size, size);
    }
}

static void copy_rows(const vp_view *to, const vp_view *from, int64_t bytes) {
    if (bytes < 1 || bytes > 32)
        for (int64_t y = 0; y < to->rect.height; y++)
            memcpy(to->data + y * to->row_stride, from->data + y * from->row_stride, bytes);
    else if (bytes >= 16)
        copy_short_rows(*to, *from, bytes, 16);
    else if (bytes >= 8)
        copy_short_rows(*to, *from, bytes, 8);
    else if (bytes >= 4)
        copy_short_rows(*to, *from, bytes, 4);
    else if (bytes >= 2)
        copy_short_rows(*to, *from, bytes, 2);
    else
        copy_short_rows(*to, *from, 1, 1);
}

static void copy_plane(const vp_view *to, const vp_view *from) {
    int64_t row_bytes = to->rect.width * to->pixel_stride;
    if (vp_is_contiguous(to) && vp_is_contiguous(from)) {
        memcpy(to->data, from->data, row_bytes * to->rect.height);
    } else if (vp_has_packed_pixels(to) && vp_has_packed_pixels(from)) {
        copy_rows(to, from, row_bytes);
    } else {
        switch (vp_type_size(to->type)) {
        case 1: copy_samples(to, from, 1); break;
        case 2: copy_samples(to, from, 2); break;
        case 4: copy_samples(to, from, 4); break;
        default: copy_samples(to, from, 8); break;
        }
    }
}

void vp_copy_view(const vp_view *to, const vp_view *from) {
    if (vp_view_planes(to) <= 1) {
        copy_plane(to, from);
        return;
    }
    for (int64_t i = 0; i < vp_view_planes(to); i++) {
        const vp_view to_plane = vp_nth_plane(to, i), from_plane = vp_nth_plane(from, i);
        copy_plane(&to_plane, &from_plane);
    }
}
