/* The counts of Otsu's method. */
#include "cpu/kernels/channels.h"
#include "steps/threshold/cpu/bytes.h"
#include "steps/threshold/levels.h"

enum { BYTE_TABLES = 12, BYTE_GROUP = 4 * BYTE_TABLES, LEAST_FOR_PAIRS = 100000 };

/* Neighbouring samples are often equal, so they go to different tables and do not wait for each other.
 * The channels must divide BYTE_TABLES; each has 256 of the counts. */
static void count_singly(const vp_view *view, uint64_t *counts) {
    uint32_t tables[BYTE_TABLES][VP_OTSU_BINS + 8] = {{0}};
    for (int64_t y = 0; y < view->rect.height; y++) {
        const uint8_t *row = view->data + y * view->row_stride,
                      *end = row + view->rect.width * view->channels;
        for (; end - row >= BYTE_GROUP; row += BYTE_GROUP) {
            prefetch(row, PREFETCH_BYTES);
            UNROLLED
            for (int i = 0; i < BYTE_GROUP; i += 4) {
                uint32_t word; /* loading bytes would compete with the increments */
                memcpy(&word, row + i, sizeof word);
                UNROLLED
                for (int byte = 0; byte < 4; byte++)
                    tables[(i + byte) % BYTE_TABLES][(uint8_t)(word >> 8 * byte)]++;
            }
        }
        for (int i = 0; i < end - row; i++)
            tables[i % BYTE_TABLES][row[i]]++;
    }
    for (int table = 0; table < BYTE_TABLES; table++)
        for (int bin = 0; bin < VP_OTSU_BINS; bin++)
            counts[table % view->channels * VP_OTSU_BINS + bin] += tables[table][bin];
}

INLINE bool is_flat_run(const uint8_t *run) {
    const vec first = (vec)((vu8){0} + run[0]);
    vec same = ~(vec){0};
    UNROLLED
    for (int i = 0; i < VP_MAX_VECTOR; i += VECTOR_BYTES)
        same &= equal(U8, load(run + i), first);
    return byte_mask(same) == UINT64_MAX >> (64 - VECTOR_BYTES);
}

/* A core makes one increment a cycle, so each counts two samples. A counter of pairs is a byte, to stay in
 * the cache, and passes on what it overflows. */
static void count_pairs(const vp_view *view, uint64_t counts[256]) {
    uint8_t table[1 << 16] = {0};
    for (int64_t y = 0; y < view->rect.height; y++) {
        const uint8_t *row = view->data + y * view->row_stride, *end = row + view->rect.width;
        for (; end - row >= VP_MAX_VECTOR; row += VP_MAX_VECTOR) {
            prefetch(row, PREFETCH_BYTES);
            if (is_flat_run(row)) {
                counts[*row] += VP_MAX_VECTOR;
                continue;
            }
            for (const uint8_t *part = row; part < row + VP_MAX_VECTOR; part += 32) {
                UNROLLED
                for (int i = 0; i < 32; i += 2) {
                    uint16_t pair;
                    memcpy(&pair, part + i, sizeof pair);
                    if (__builtin_expect(!++table[pair], 0)) {
                        counts[part[i]] += 256;
                        counts[part[i + 1]] += 256;
                    }
                }
            }
        }
        for (; row < end; row++)
            counts[*row]++;
    }
    uint16_t columns[256] = {0};
    for (int high = 0; high < 256; high++) {
        uint32_t sum = 0;
        for (int low = 0; low < 256; low++) {
            sum += table[high * 256 + low];
            columns[low] += table[high * 256 + low];
        }
        counts[high] += sum;
    }
    for (int low = 0; low < 256; low++)
        counts[low] += columns[low];
}

void KERNEL(count_bytes)(const vp_view *view, uint64_t counts[256]) {
    vp_view rows = *view;
    const int64_t area = rows.rect.width * rows.rect.height;
    if (vp_is_contiguous(view))
        rows.rect = (vp_rect){0, 0, area, 1};
    /* The table of pairs loses with an L1 cache of 32 KiB, which most cores without AVX-512 have. */
    (VECTOR_BYTES == 64 && area >= LEAST_FOR_PAIRS ? count_pairs : count_singly)(&rows, counts);
}

static void count_interleaved_bytes(vp_view view, uint64_t *counts) {
    for (int64_t y = 0; y < view.rect.height; y++) {
        const uint8_t *pixel = view.data + y * view.row_stride;
        for (int64_t x = 0; x < view.rect.width; x++, pixel += view.pixel_stride)
            for (int64_t c = 0; c < view.channels; c++)
                counts[c * VP_OTSU_BINS + pixel[c]]++;
    }
}

INLINE vec is_finite(lane_type type, vec v) {
    return is_real(type) ? greater(F64, splat(F64, __builtin_inf()), absolute(F64, v)) : ~(vec){0};
}

/* `samples` can be read to the end of the last vector. */
INLINE void count_samples(lane_type type, const vp_op *op, const uint8_t *samples, int64_t count,
                          vp_bins bins, uint64_t *counts) {
    if (size_of(type) == 2 && bins.shrink == 0) {
        for (int64_t i = 0, low = (int64_t)bins.low, last = (int64_t)(bins.high - bins.low); i < count; i++) {
            uint16_t bits;
            memcpy(&bits, samples + 2 * i, sizeof bits);
            const int64_t bin = (type == I16 ? (int16_t)bits : bits) - low;
            if ((uint64_t)bin <= (uint64_t)last)
                counts[bin]++;
        }
        if (op->skips && op->skipped.low >= bins.low && op->skipped.low <= bins.high)
            counts[(int64_t)(op->skipped.low - bins.low)] = 0;
        return;
    }
    const skipped_lanes skipped = lanes_to_skip(F64, op);
    int32_t indexes[GATHERED_SAMPLES];
    const double low = bins.low * bins.shrink, span = bins.high * bins.shrink - low;
    for (int64_t i = 0; i < count; i += lanes_of(F64)) {
        vec v = load_as(F64, type, samples, i), bin = (vec)((vf64)v - bins.low);
        if (bins.shrink != 0)
            bin = floor_f64(minimum(F64, (vec)((double)bins.count * ((vf64)v * bins.shrink - low) / span),
                                    splat(F64, bins.count - 1)));
        store_low(
            (uint8_t *)&indexes[i], VECTOR_BYTES / 2,
            round_f64_to_i32(pick(is_finite(type, v) & ~is_skipped(F64, &skipped, v), bin, splat(F64, -1))));
    }
    for (int64_t i = 0; i < count; i++)
        if (indexes[i] >= 0)
            counts[indexes[i]]++;
}

INLINE void count_runs(const vp_task *task, lane_type type) {
    channel_walk walk;
    const vp_bins first = vp_bins_in_row(task, 0);
    for (start_walk(&walk, &task->in[0], GATHERED_SAMPLES); next_run(&walk, type);) {
        const int channel = walk.run.channel;
        count_samples(type, task->op, walk.run.samples, walk.run.count,
                      channel ? vp_bins_in_row(task, channel) : first,
                      (uint64_t *)(task->out->data + channel * task->out->row_stride));
    }
}

/* A row of 256 counts has no gap after it. */
static bool run_counts(const vp_task *task) {
    const vp_view *samples = &task->in[0];
    uint64_t *counts = (uint64_t *)task->out->data;
    if (samples->type != VASTPIX_U8)
        WITH_CONSTANT_TYPE(samples->type, if (TYPE != U8) count_runs(task, TYPE))
    else if (samples->pixel_stride == 1)
        KERNEL(count_bytes)(samples, counts);
    else if (vp_is_packed(samples) && BYTE_TABLES % samples->channels == 0)
        count_singly(samples, counts);
    else
        count_interleaved_bytes(*samples, counts);
    for (int64_t c = 0; samples->type == VASTPIX_U8 && task->op->skips && c < samples->channels; c++)
        counts[c * VP_OTSU_BINS + (int64_t)task->op->skipped.low] = 0;
    return true;
}

CPU_KERNEL(otsu_counts) = {.run = run_counts, .nanoseconds_per_byte = 0.3};
CPU_KERNEL(otsu_level) = {.run = vp_find_levels};
CPU_KERNEL(level) = {.run = vp_find_levels};
