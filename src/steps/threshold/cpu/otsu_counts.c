/* The counts for a level, of i32 and floats. */
#include "cpu/kernels/channels.h"
#include "steps/threshold/levels.h"

/* Neighbouring samples often share a bin, so they have counts of their own and do not wait for each other. */
enum { WAYS = 4 };

INLINE vec is_finite(lane_type kind, vec v) {
    return greater(kind, splat(kind, __builtin_inf()), absolute(kind, v));
}

/* Sets the bins of `count` samples, which can be read to the end of their last vector. One that is not
 * counted gets -1. */
INLINE void find_bins(lane_type type, const vp_op *op, const uint8_t *samples, int64_t count, vp_bins bins,
                      int32_t *indexes) {
    const skipped_lanes skipped = lanes_to_skip(F64, op);
    const double low = bins.low * bins.shrink, span = bins.high * bins.shrink - low;
    for (int64_t i = 0; i < count; i += lanes_of(F64)) {
        vec v = load_as(F64, type, samples, i), bin = (vec)((vf64)v - bins.low);
        if (bins.shrink != 0)
            bin = floor_f64(minimum(F64, (vec)((double)bins.count * ((vf64)v * bins.shrink - low) / span),
                                    splat(F64, bins.count - 1)));
        store_low(
            (uint8_t *)&indexes[i], VECTOR_BYTES / 2,
            round_f64_to_i32(pick(is_finite(F64, v) & ~is_skipped(F64, &skipped, v), bin, splat(F64, -1))));
    }
}

/* The same for f32, in f32. A bin is sure if it stays the same when the factor errs either way by more than
 * all roundings can. */
INLINE void find_single_bins(const vp_op *op, const uint8_t *samples, int64_t count, vp_bins bins,
                             int32_t *indexes) {
    const skipped_lanes skipped = lanes_to_skip(F32, op);
    const double factor = bins.count / (bins.high - bins.low);
    const vec low = splat(F32, bins.low), half = splat(F32, 0.5), last = splat(F32, bins.count - 1),
              factors[] = {splat(F32, factor * (1 - 0x1p-20)), splat(F32, factor * (1 + 0x1p-20))};
    for (int64_t i = 0; i < count; i += lanes_of(F32)) {
        prefetch(samples, i * size_of(F32) + PREFETCH_BYTES);
        const vec v = load_as(F32, F32, samples, i),
                  counted = is_finite(F32, v) & ~is_skipped(F32, &skipped, v),
                  beyond = subtract(F32, v, low) & counted;
        vec ends[2];
        UNROLLED
        for (int k = 0; k < 2; k++)
            ends[k] =
                round_f32_to_i32(minimum(F32, subtract(F32, multiply(F32, beyond, factors[k]), half), last));
        store((uint8_t *)&indexes[i], ends[0] | ~counted);
        if (byte_mask(differs(I32, ends[0], ends[1])))
            find_bins(F32, op, samples + i * size_of(F32), lanes_of(F32), bins, indexes + i);
    }
}

INLINE void count_runs(const vp_task *task, lane_type type) {
    channel_walk walk;
    vp_bins bins = vp_bins_in_range(task, 0);
    const bool has_ways = task->in->channels == 1 && vp_bin_count(&bins) <= VP_OTSU_BINS;
    uint64_t ways[WAYS][1 + VP_OTSU_BINS] = {{0}};
    for (start_walk(&walk, &task->in[0], GATHERED_SAMPLES); next_run(&walk, type);) {
        const channel_run run = walk.run;
        int32_t indexes[GATHERED_SAMPLES];
        bins = task->in->channels > 1 ? vp_bins_in_range(task, run.channel) : bins;
        if (type == F32 && bins.shrink != 0 && bins.high - bins.low < 0x1p100 &&
            bins.high - bins.low > 0x1p-100)
            find_single_bins(task->op, run.samples, run.count, bins, indexes);
        else
            find_bins(type, task->op, run.samples, run.count, bins, indexes);
        uint64_t *counts = (uint64_t *)(task->out->data + run.channel * task->out->row_stride);
        int64_t i = 0;
        for (; has_ways && i + WAYS <= run.count; i += WAYS) {
            UNROLLED
            for (int way = 0; way < WAYS; way++)
                ways[way][1 + (int64_t)indexes[i + way]]++;
        }
        for (; i < run.count; i++)
            if (indexes[i] >= 0)
                counts[indexes[i]]++;
    }
    for (int way = 0; has_ways && way < WAYS; way++)
        for (int bin = 0; bin < vp_bin_count(&bins); bin++)
            ((uint64_t *)task->out->data)[bin] += ways[way][1 + bin];
}

static bool run_counts(const vp_task *task) {
    WITH_CONSTANT_TYPE(task->in->type, if (TYPE >= I32) count_runs(task, TYPE))
    return true;
}

CPU_KERNEL(otsu_counts) = {.run = run_counts, .nanoseconds_per_byte = 0.3};
CPU_KERNEL(otsu_level) = {.run = vp_find_levels};
CPU_KERNEL(level) = {.run = vp_find_levels};
