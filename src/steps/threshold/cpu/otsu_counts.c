/* Ranges, and the histograms of Otsu's method. */
#include "cpu/kernels/vector.h"

#include <math.h>

enum { RUN = 256, BYTE_TABLES = 12, BYTE_GROUP = 4 * BYTE_TABLES, LEAST_FOR_PAIRS = 100000 };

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

static void count_interleaved_bytes(const vp_tally *tally) {
    const vp_view view = tally->samples;
    const int64_t channels = tally->channel_count;
    uint64_t *table = tally->table;
    for (int64_t y = 0; y < view.rect.height; y++) {
        const uint8_t *pixel = view.data + y * view.row_stride + tally->first_channel;
        for (int64_t x = 0; x < view.rect.width; x++, pixel += view.pixel_stride)
            for (int64_t c = 0; c < channels; c++)
                table[c * VP_OTSU_BINS + pixel[c]]++;
    }
}

INLINE vec is_finite(lane_type type, vec v) {
    return is_real(type) ? greater(F64, splat(F64, __builtin_inf()), absolute(F64, v)) : ~(vec){0};
}

/* `count` is at least a vector. */
INLINE void extend_range(lane_type type, const uint8_t *samples, int64_t count, uint64_t keys[2]) {
    const vec top = splat(type, is_real(type) ? __builtin_inf() : greatest(type));
    const vec bottom = splat(type, is_real(type) ? -__builtin_inf() : least(type));
    vec low = top, high = bottom;
    FOR_EACH_VECTOR(i, type, count) {
        prefetch(samples, i * size_of(type) + PREFETCH_BYTES);
        vec v = load_as(type, type, samples, i);
        vec finite = is_real(type) ? greater(type, top, absolute(type, v)) : ~(vec){0};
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

/* `samples` can be read to the end of the last vector. */
INLINE void count_samples(lane_type type, const uint8_t *samples, int64_t count, vp_bins bins,
                          uint64_t *counts) {
    if (size_of(type) == 2 && bins.shrink == 0) {
        for (int64_t i = 0, low = (int64_t)bins.low, last = (int64_t)(bins.high - bins.low); i < count; i++) {
            uint16_t bits;
            memcpy(&bits, samples + 2 * i, sizeof bits);
            const int64_t bin = (type == I16 ? (int16_t)bits : bits) - low;
            if ((uint64_t)bin <= (uint64_t)last)
                counts[bin]++;
        }
        return;
    }
    int32_t indexes[RUN];
    const double low = bins.low * bins.shrink, span = bins.high * bins.shrink - low;
    for (int64_t i = 0; i < count; i += lanes_of(F64)) {
        vec v = load_as(F64, type, samples, i), bin = (vec)((vf64)v - bins.low);
        if (bins.shrink != 0)
            bin = floor_f64(minimum(F64, (vec)(VP_OTSU_BINS * ((vf64)v * bins.shrink - low) / span),
                                    splat(F64, VP_OTSU_BINS - 1)));
        store_low((uint8_t *)&indexes[i], VECTOR_BYTES / 2,
                  round_f64_to_i32(pick(is_finite(type, v), bin, splat(F64, -1))));
    }
    for (int64_t i = 0; i < count; i++)
        if (indexes[i] >= 0)
            counts[indexes[i]]++;
}

INLINE void tally_runs(const vp_tally *tally, lane_type type) {
    vp_view view = tally->samples;
    const int64_t size = size_of(type), unit = lanes_of(tally->bin_count ? F64 : type);
    if (vp_is_contiguous(&view))
        view.rect = (vp_rect){0, 0, view.rect.width * view.rect.height, 1};
    /* A range needs no buffer for whole rows. */
    const bool whole_rows = !tally->bin_count && view.channels == 1 && view.rect.width >= unit;
    const int64_t length = whole_rows ? view.rect.width : RUN;
    for (int64_t index = 0, runs = vp_piece_count(view.rect, length, 1); index < runs; index++) {
        vp_rect run = vp_piece(view.rect, length, 1, index);
        for (int64_t c = 0; c < tally->channel_count; c++) {
            const uint8_t *samples = vp_at(&view, run.x, run.y) + (tally->first_channel + c) * size;
            uint8_t gathered[RUN * 8];
            if (!whole_rows && (view.channels > 1 || run.width % unit)) {
                for (int64_t i = 0; i < vp_round_up(run.width, unit); i++)
                    memcpy(gathered + i * size, samples + (i < run.width ? i : 0) * view.pixel_stride, size);
                samples = gathered;
            }
            if (!tally->bin_count)
                extend_range(type, samples, vp_max(run.width, unit), tally->table + 2 * c);
            else if (type != U8)
                count_samples(type, samples, run.width, tally->bins[tally->first_channel + c],
                              tally->table + c * tally->bin_count);
        }
    }
}

void KERNEL(tally)(const vp_tally *tally) {
    if (tally->samples.type != VASTPIX_U8 || !tally->bin_count)
        WITH_CONSTANT_TYPE(tally->samples.type, tally_runs(tally, TYPE))
    else if (tally->samples.channels == 1)
        KERNEL(count_bytes)(&tally->samples, tally->table);
    else if (tally->channel_count == tally->samples.channels && BYTE_TABLES % tally->channel_count == 0)
        count_singly(&tally->samples, tally->table);
    else
        count_interleaved_bytes(tally);
}
