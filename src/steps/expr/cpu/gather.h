/* The samples that a run of a formula reads from one of many arrays. */
#ifndef VP_GATHER_H
#define VP_GATHER_H

#include "cpu/kernels/vector.h"
#include "op/border.h"
#include "steps/expr/expr.h"

INLINE void gather_inside(const uint8_t *from, int64_t pixel_stride, int64_t channels, int64_t count,
                          int64_t size, uint8_t *restrict to) {
    if (channels > 1) {
        for (int64_t i = 0; i < count; i++)
            for (int64_t c = 0; c < channels; c++)
                memcpy(to + (i * channels + c) * size, from + i * size, size);
    } else if (pixel_stride == 4 * size) {
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * size, from + 4 * i * size, size);
    } else {
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * size, from + i * pixel_stride, size);
    }
}

/* Gives what a term of A or B reads for `pixels` outputs from x and y on, packed: where it lies, if that has
 * at least VP_MAX_VECTOR samples, or else in `room`. */
INLINE const uint8_t *gather(const vp_task *task, const vp_term *term, int64_t size, int64_t x, int64_t y,
                             int64_t pixels, uint8_t *room) {
    const vp_op *op = task->op;
    const vp_read read = term->value.read;
    const vp_view *array = &task->in[read.array];
    const int64_t row = vp_border_row(op, y + term->operands[1]),
                  planes = vp_border_plane(op, task->out->z.start, term->operands[2]);
    const int64_t channels = task->out->channels, left = x + term->operands[0];
    const bool exists = row >= 0 && planes != VP_NO_PLANE, is_packed = array->channels == channels;
    const int64_t first = exists ? vp_clamp(-left, 0, pixels) : 0,
                  end = exists ? vp_clamp(op->input.width - left, first, pixels) : 0;
    const int64_t offset =
        exists ? planes * array->z.stride + (read.channel ? read.channel - 1 : 0) * size : 0;
    if (is_packed && end - first == pixels && pixels * channels >= VP_MAX_VECTOR)
        return vp_at(array, left, row) + offset;
    if (is_packed && first < end)
        memcpy(room + first * channels * size, vp_at(array, left + first, row) + offset,
               (end - first) * channels * size);
    else if (first < end)
        gather_inside(vp_at(array, left + first, row) + offset, array->pixel_stride, channels, end - first,
                      size, room + first * channels * size);
    for (int64_t i = first ? 0 : end; i < pixels; i = i + 1 == first ? end : i + 1) {
        const int64_t column = exists ? vp_border_index(op->params.border, left + i, op->input.width) : -1;
        for (int64_t c = 0; c < channels; c++) {
            uint8_t *to = room + (i * channels + c) * size;
            if (column < 0)
                vp_store(read.type, to, op->params.value);
            else
                memcpy(to, vp_at(array, column, row) + offset + is_packed * c * size, size);
        }
    }
    return room;
}

#endif
