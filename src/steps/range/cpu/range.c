#include "cpu/kernels/channels.h"
#include "steps/range/cpu/ruler.h"

/* `count` is at least a vector. */
INLINE void extend_range(lane_type type, const vp_op *op, const uint8_t *samples, int64_t count,
                         uint64_t keys[2]) {
    const vec top = splat(type, is_real(type) ? __builtin_inf() : greatest(type));
    const vec bottom = splat(type, is_real(type) ? -__builtin_inf() : least(type));
    const skipped_lanes skipped = lanes_to_skip(type, op);
    vec low = top, high = bottom;
    FOR_EACH_VECTOR(i, type, count) {
        prefetch(samples, i * size_of(type) + PREFETCH_BYTES);
        vec v = load_as(type, type, samples, i);
        vec finite = is_real(type) ? greater(type, top, absolute(type, v)) : ~(vec){0};
        finite &= ~is_skipped(type, &skipped, v);
        low = minimum(type, low, pick(finite, v, top));
        high = maximum(type, high, pick(finite, v, bottom));
    }
    uint8_t ends[2][VECTOR_BYTES];
    store(ends[0], low);
    store(ends[1], high);
    double least_seen = __builtin_inf(), greatest_seen = -__builtin_inf();
    for (int64_t at = 0; at < VECTOR_BYTES; at += size_of(type)) {
        least_seen = fmin(least_seen, vp_load(type, &ends[0][at]));
        greatest_seen = fmax(greatest_seen, vp_load(type, &ends[1][at]));
    }
    const uint64_t found[2] = {~vp_order_key(least_seen), vp_order_key(greatest_seen)};
    for (int end = 0; end < 2 && least_seen <= greatest_seen; end++)
        keys[end] = found[end] > keys[end] ? found[end] : keys[end];
}

INLINE void find_ranges(const vp_task *task, lane_type type) {
    const vp_view samples = vp_ranged_samples(task);
    channel_walk walk;
    for (start_walk(&walk, &samples, VP_GIB); next_run(&walk, type);)
        extend_range(type, task->op, walk.run.samples, vp_max(walk.run.count, lanes_of(type)),
                     (uint64_t *)vp_at(task->out, 0, walk.run.channel));
}

static bool run_range(const vp_task *task) {
    WITH_CONSTANT_TYPE(task->op->input.type, find_ranges(task, TYPE))
    return true;
}

INLINE void normalize_block(const vp_block *block, lane_type from, lane_type to) {
    const vp_stretch stretch = vp_make_stretch(vp_range_in_row(&block->task->in[1], 0),
                                               vp_normal_range(block->task->op->output.type));
    const skipped_lanes skipped = lanes_to_skip(F64, block->task->op);
    FOR_EACH_ROW(row, block) {
        FOR_EACH_VECTOR(i, F64, row.count) {
            const vec v = load_as(F64, from, row.a, i),
                      place = measure(stretch.ruler, v | is_skipped(F64, &skipped, v));
            store_as(F64, to, row.out, i, (vec)((vf64)place + stretch.least));
        }
    }
}

static void run_normalize(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (op->output.type == VASTPIX_U8)
        WITH_CONSTANT_TYPE(op->input.type, normalize_block(block, TYPE, U8))
    else
        WITH_CONSTANT_TYPE(op->input.type, normalize_block(block, TYPE, op->output.type))
}

CPU_KERNEL(range) = {.run = run_range, .nanoseconds_per_byte = 0.03};
CPU_KERNEL(normalize) = {.block = run_normalize, .nanoseconds_per_byte = 0.6};
