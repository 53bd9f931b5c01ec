#include "cpu/kernels/channels.h"
#include "steps/histogram/cpu/bytes.h"
#include "steps/range/percentiles.h"

/* The first loop goes into vectors, and leaves each sample's place among the counts, or -1. */
INLINE void count_digits(lane_type type, const vp_task *task, const channel_run *run) {
    enum { GROUP = 8 };
    const vp_selecting how = *vp_selecting_of(task->op);
    const vp_selected *before = vp_selected_before(task, run->channel),
                      starts = before ? *before : (vp_selected){0};
    const vp_word top = vp_top_bit((vastpix_type)type),
                  infinity = type == F32 ? 0x7F800000 : 0x7FF0000000000000;
    const uint8_t *samples = run->samples;
    const int count = (int)run->count;
    int32_t places[GATHERED_SAMPLES + GROUP];
    for (int64_t i = 0; i < count; i++) {
        vp_word bits = 0;
        memcpy(&bits, samples + i * size_of(type), size_of(type));
        const vp_word digits = vp_key_of_bits(bits, top, is_real(type), type >= I16) >> how.bits_below;
        const int rank = vp_rank_starting(&starts, VP_MOST_RANKS, digits >> how.digit_bits);
        const bool counts =
            rank >= 0 && rank < how.ranks && !(is_real(type) && (bits & infinity) == infinity);
        places[i] = counts ? (rank << how.digit_bits) + (int32_t)(digits & ((1U << how.digit_bits) - 1)) : -1;
    }
    for (int64_t i = 0; task->op->skips && i < count; i++)
        places[i] = vp_is_within(task->op->skipped, vp_load((vastpix_type)type, samples + i * size_of(type)))
                        ? -1
                        : places[i];
    memset(places + count, -1, GROUP * sizeof *places);
    uint64_t *counts = (uint64_t *)(task->out->data + run->channel * task->out->row_stride);
    for (const int32_t *group = places; group < places + count; group += GROUP) {
        int32_t differences = 0;
        for (int i = 1; i < GROUP; i++)
            differences |= group[i] ^ group[0];
        for (int i = 0; i < (differences ? GROUP : 1); i++)
            if (group[i] >= 0)
                counts[group[i]] += differences ? 1 : GROUP;
    }
}

INLINE void count_runs(const vp_task *task, const vp_view *samples, lane_type type) {
    channel_walk walk;
    for (start_walk(&walk, samples, GATHERED_SAMPLES); next_run(&walk, type);)
        count_digits(type, task, &walk.run);
}

static bool run_counts(const vp_task *task) {
    const vp_view samples = vp_ranged_samples(task);
    if (samples.pixel_stride == 1 && !task->op->skips)
        KERNEL(count_bytes)(&samples, (uint64_t *)task->out->data);
    else
        WITH_CONSTANT_TYPE(samples.type, count_runs(task, &samples, TYPE))
    return true;
}

CPU_KERNEL(digit_counts) = {.run = run_counts, .nanoseconds_per_byte = 0.4};
CPU_KERNEL(digit) = {.run = vp_select_digits};
