/* A count for each value of u8, u16 or i16. */
#include "steps/histogram/cpu/bytes.h"
#include "steps/histogram/histogram.h"

enum { BYTE_TABLES = 12, BYTE_GROUP = 4 * BYTE_TABLES, LEAST_FOR_PAIRS = 100000 };

/* Neighbouring samples are often equal, so they go to different tables and do not wait for each other.
 * The channels must divide BYTE_TABLES; their counts lie `apart`. */
static void count_singly(const vp_view *view, uint64_t *counts, int64_t apart) {
    uint32_t tables[BYTE_TABLES][BYTE_VALUES + 8] = {{0}};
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
        for (int bin = 0; bin < BYTE_VALUES; bin++)
            counts[table % view->channels * apart + bin] += tables[table][bin];
}

/* True if VP_MAX_VECTOR bytes are their first word over and over. */
INLINE bool is_flat_run(const uint8_t *run, uint16_t *word) {
    memcpy(word, run, sizeof *word);
    const vec first = (vec)((vu16){0} + *word);
    vec same = ~(vec){0};
    UNROLLED
    for (int i = 0; i < VP_MAX_VECTOR; i += VECTOR_BYTES)
        same &= equal(U8, load(run + i), first);
    return byte_mask(same) == UINT64_MAX >> (64 - VECTOR_BYTES);
}

/* `counts` is that of the value 0. */
INLINE uint64_t *count_of(lane_type type, const uint8_t *sample, uint64_t *counts) {
    uint16_t bits = 0;
    memcpy(&bits, sample, size_of(type));
    return counts + (type == U8 ? *sample : type == I16 ? (int16_t)bits : bits);
}

/* A core makes one increment a cycle, so each counts two samples. A counter of pairs is a byte, to stay in
 * the cache, and passes on what it overflows. */
static void count_pairs(const vp_view *view, uint64_t counts[BYTE_VALUES]) {
    uint8_t table[1 << 16] = {0};
    uint16_t pair;
    for (int64_t y = 0; y < view->rect.height; y++) {
        const uint8_t *row = view->data + y * view->row_stride, *end = row + view->rect.width;
        for (; end - row >= VP_MAX_VECTOR; row += VP_MAX_VECTOR) {
            prefetch(row, PREFETCH_BYTES);
            if (is_flat_run(row, &pair)) {
                counts[row[0]] += VP_MAX_VECTOR / 2;
                counts[row[1]] += VP_MAX_VECTOR / 2;
                continue;
            }
            for (const uint8_t *part = row; part < row + VP_MAX_VECTOR; part += 32) {
                UNROLLED
                for (int i = 0; i < 32; i += 2) {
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
    if (VECTOR_BYTES == 64 && area >= LEAST_FOR_PAIRS)
        count_pairs(&rows, counts);
    else
        count_singly(&rows, counts, 0);
}

INLINE void count_pixels(lane_type type, const vp_view view, uint64_t *counts, int64_t apart) {
    for (int64_t y = 0; y < view.rect.height; y++) {
        const uint8_t *pixel = view.data + y * view.row_stride;
        for (int64_t x = 0; x < view.rect.width; x++, pixel += view.pixel_stride)
            for (int64_t c = 0; c < view.channels; c++)
                ++*count_of(type, pixel + c * size_of(type), counts + c * apart);
    }
}

/* One channel of 16 bits. Equal samples would wait for each other, so a flat run is counted at once. */
INLINE void count_words(lane_type type, const vp_view view, uint64_t *counts) {
    for (int64_t y = 0; y < view.rect.height; y++) {
        const uint8_t *row = view.data + y * view.row_stride, *end = row + 2 * view.rect.width;
        for (uint16_t first; end - row >= VP_MAX_VECTOR; row += VP_MAX_VECTOR) {
            prefetch(row, PREFETCH_BYTES);
            if (is_flat_run(row, &first)) {
                *count_of(type, row, counts) += VP_MAX_VECTOR / 2;
                continue;
            }
            for (const uint8_t *part = row; part < row + VP_MAX_VECTOR; part += 32) {
                UNROLLED
                for (int i = 0; i < 32; i += 8) {
                    uint64_t word; /* loading samples would compete with the increments */
                    memcpy(&word, part + i, sizeof word);
                    UNROLLED
                    for (int shift = 0; shift < 64; shift += 16)
                        counts[type == I16 ? (int16_t)(word >> shift) : (uint16_t)(word >> shift)]++;
                }
            }
        }
        for (; row < end; row += 2)
            ++*count_of(type, row, counts);
    }
}

static bool run_value_counts(const vp_task *task) {
    const vp_view *samples = &task->in[0];
    uint64_t *counts = (uint64_t *)task->out->data - (int64_t)vp_type_min(samples->type);
    const int64_t apart = task->out->row_stride / (int64_t)sizeof *counts;
    if (samples->type == VASTPIX_U8 && samples->pixel_stride == 1)
        KERNEL(count_bytes)(samples, counts);
    else if (samples->type == VASTPIX_U8 && vp_is_packed(samples) && BYTE_TABLES % samples->channels == 0)
        count_singly(samples, counts, apart);
    else if (samples->type != VASTPIX_U8 && samples->pixel_stride == 2)
        WITH_CONSTANT_TYPE(samples->type, if (size_of(TYPE) == 2) count_words(TYPE, *samples, counts))
    else
        WITH_CONSTANT_TYPE(samples->type, if (TYPE < I32) count_pixels(TYPE, *samples, counts, apart))
    for (int64_t c = 0; task->op->skips && c < samples->channels; c++)
        counts[c * apart + (int64_t)task->op->skipped.low] = 0;
    return true;
}

CPU_KERNEL(value_counts) = {.run = run_value_counts, .nanoseconds_per_byte = 0.3};
