/* Distances along rows, from the runs of samples that are not 0. */
#include "steps/distance/distance.h"
#include "steps/regions/cpu/runs.h"

/* So that the runs of a piece fit the stack, and their ends 32 bits. */
enum { PIECE = 4096 };

/* Between two zeros, either of which may be far away. `out` is the sample at position 0. */
INLINE void write_between(const vp_op *op, lane_type type, uint8_t *out, int64_t stride, int64_t before,
                          int64_t after, int64_t first, int64_t end) {
    const vp_distance_pass pass = vp_axis_of(op)->pass;
    for (int64_t x = vp_max(before + 1, first), stop = vp_min(after, end); x < stop; x++) {
        const int64_t distance = vp_min(x - before, after - x);
        const bool is_far = distance > op->halo_x;
        if (type == U16)
            *(uint16_t *)(out + x * stride) = is_far ? VP_FAR_SHORT : (uint16_t)distance;
        else if (type == I32)
            *(int32_t *)(out + x * stride) = is_far ? VP_FAR_WHOLE : (int32_t)distance;
        else
            *(float *)(out + x * stride) = vp_last_distance(&pass, is_far ? INFINITY : (double)distance);
    }
}

/* The outputs from `first` to `end` are 0 already. */
INLINE void write_row(const vp_op *op, lane_type type, const vp_view *searched, const uint8_t *row,
                      uint8_t *out, int64_t first, int64_t end) {
    const int64_t stride = op->output.channels * size_of(type), width = searched->rect.width;
    int64_t before = -VP_FAR;
    for (int64_t left = 0; left < width; left += PIECE) {
        run zeros[PIECE / 2 + 1];
        int64_t count;
        WITH_CONSTANT_TYPE(searched->type, count = list_mask_runs(TYPE, row + left * searched->pixel_stride,
                                                                  searched->pixel_stride,
                                                                  vp_min(PIECE, width - left), true, zeros))
        for (int64_t i = 0; i < count; before = left + zeros[i++].end - 1)
            write_between(op, type, out - first * stride, stride, before, left + zeros[i].start, first, end);
    }
    write_between(op, type, out - first * stride, stride, before, VP_FAR, first, end);
}

static bool run_rows(const vp_task *task) {
    const vp_view searched = vp_searched_view(task), *out = task->out;
    const int64_t first = out->rect.x - searched.rect.x, end = first + out->rect.width;
    for (int64_t y = 0; y < out->rect.height; y++) {
        memset(out->data + y * out->row_stride, 0, out->rect.width * out->pixel_stride);
        for (int channel = 0; channel < out->channels; channel++) {
            const uint8_t *row = searched.data + y * searched.row_stride + channel * searched.channel_stride;
            uint8_t *results = out->data + y * out->row_stride + channel * out->channel_stride;
            if (out->type == VASTPIX_U16)
                write_row(task->op, U16, &searched, row, results, first, end);
            else
                write_row(task->op, out->type == VASTPIX_I32 ? I32 : F32, &searched, row, results, first,
                          end);
        }
    }
    return true;
}

CPU_KERNEL(distance_rows) = {.run = run_rows, .nanoseconds_per_byte = 0.2};
