#include "steps/threshold/threshold.h"

#include "cpu/blocks.h"
#include "cpu/kernels/vector.h"

INLINE void threshold_block(const vp_block *block, lane_type type) {
    const lane_type kind = type == U8 || type == I16 || is_real(type) ? type : I32;
    const vec level = block->b ? (vec){0} : splat(kind, vp_threshold_of(block->task->op)->sample_level),
              set = splat(kind, 255);
    const bool invert = vp_threshold_of(block->task->op)->invert;
    const skipped_lanes skipped = lanes_to_skip(kind, block->task->op);
    FOR_EACH_ROW(row, block) {
        FOR_EACH_VECTOR(i, kind, row.count) {
            prefetch(row.a, i * size_of(type) + PREFETCH_BYTES);
            prefetch(row.out, i + PREFETCH_BYTES);
            vec a = load_as(kind, type, row.a, i), limit = row.b ? load_as(kind, type, row.b, i) : level;
            store_as(kind, U8, row.out, i,
                     (invert ? at_least(kind, limit, a) : greater(kind, a, limit)) & set &
                         ~is_skipped(kind, &skipped, a));
        }
    }
}

static void compare_block(const vp_block *block) {
    WITH_CONSTANT_TYPE(block->task->op->input.type, threshold_block(block, TYPE))
}

/* Levels that differ by channel become a second array: one row of them, used for every row. */
static vp_op with_row_of_levels(const vp_op *op) {
    vp_op changed = *op;
    changed.has_other = true;
    changed.other_type = op->input.type;
    return changed;
}

static double level_of(const vp_task *task, int channel) {
    return vp_get(&task->in[1], (vp_point){.y = channel});
}

static void compare_by_channel(const vp_task *task) {
    const vp_op op = with_row_of_levels(task->op);
    const vp_rect rect = task->out->rect;
    const int64_t size = vp_type_size(op.input.type), pixel = vp_pixel_bytes(&op.input),
                  width = vp_min(VP_BLOCK_BUFFER / pixel, rect.width);
    uint8_t *row = task->scratch + vp_block_scratch_bytes(&op);
    for (int c = 0; c < op.input.channels; c++)
        vp_store(op.input.type, row + c * size, level_of(task, c));
    vp_repeat(row, pixel, width * pixel);
    for (int64_t i = 0; i < vp_piece_count(rect, width, rect.height); i++) {
        const vp_view out = vp_subview(task->out, vp_piece(rect, width, rect.height, i));
        vp_view in[2] = {task->in[0], vp_packed_view(row, &op.input, out.rect, 0)};
        in[1].row_stride = 0;
        vp_apply_blocks(&(vp_task){.op = &op, .in = in, .out = &out, .scratch = task->scratch},
                        compare_block);
    }
}

static bool run_threshold(const vp_task *task) {
    vp_op op = *task->op;
    vp_threshold_params *params = vp_threshold_of(&op);
    if (params->level.method)
        params->sample_level = level_of(task, 0);
    if (params->level.method && op.input.channels > 1)
        compare_by_channel(task);
    else if (params->sample_level < vp_type_min(op.input.type))
        vp_fill_view(task->out, params->invert ? 0 : 255);
    else
        vp_apply_blocks(&(vp_task){.op = &op, .in = task->in, .out = task->out, .scratch = task->scratch},
                        compare_block);
    return true;
}

static int64_t scratch_bytes(const vp_op *op) {
    const vp_op changed = with_row_of_levels(op);
    return vp_block_scratch_bytes(&changed) + VP_BLOCK_BUFFER;
}

CPU_KERNEL(threshold) = {.run = run_threshold, .scratch_bytes = scratch_bytes, .nanoseconds_per_byte = 0.12};
