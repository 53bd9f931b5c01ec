/* Ranges and histograms for Otsu's method. */
#include "cpu/kernels/vector.h"

enum { RUN = 256, BYTE_TABLES = 8 };
static const int64_t bytes_between_flushes = VP_GIB;

/* Neighbouring samples are often equal, so they go to different tables and do not wait for each other. */
static void count_bytes(const vp_view *view, uint64_t *counts) {
    vp_rect rect = view->rect;
    int64_t width = vp_min(rect.width, bytes_between_flushes), height = bytes_between_flushes / width;
    for (int64_t index = 0; index < vp_piece_count(rect, width, height); index++) {
        vp_rect piece = vp_piece(rect, width, height, index);
        uint32_t tables[BYTE_TABLES][VP_OTSU_BINS + 8] = {{0}};
        for (int64_t y = piece.y; y < vp_bottom(piece); y++) {
            const uint8_t *row = vp_at(view, piece.x, y), *end = row + piece.width;
            for (; end - row >= BYTE_TABLES; row += BYTE_TABLES) {
                uint16_t pairs[BYTE_TABLES / 2];
                prefetch(row, PREFETCH_BYTES);
                memcpy(pairs, row, sizeof pairs);
                UNROLLED
                for (int table = 0; table < BYTE_TABLES; table++)
                    tables[table][pairs[table / 2] >> table % 2 * 8 & 255]++;
            }
            for (; row < end; row++)
                tables[0][*row]++;
        }
        for (int table = 0; table < BYTE_TABLES; table++)
            for (int bin = 0; bin < VP_OTSU_BINS; bin++)
                counts[bin] += tables[table][bin];
    }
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

INLINE vec is_finite(lane type, vec v) {
    return is_real(type) ? greater(F64, splat(F64, __builtin_inf()), absolute(F64, v)) : ~(vec){0};
}

/* `samples` can be read to the end of the last vector, where the first sample is repeated. */
INLINE void extend_range(lane type, const uint8_t *samples, int64_t count, uint64_t keys[2]) {
    const vec infinity = splat(F64, __builtin_inf()), minus_infinity = splat(F64, -__builtin_inf());
    vec low = infinity, high = minus_infinity;
    for (int64_t i = 0; i < count; i += lanes_of(F64)) {
        vec v = load_as(F64, type, samples, i), finite = is_finite(type, v);
        low = minimum(F64, low, pick(finite, v, infinity));
        high = maximum(F64, high, pick(finite, v, minus_infinity));
    }
    double least_seen = __builtin_inf(), greatest_seen = -__builtin_inf();
    for (int i = 0; i < lanes_of(F64); i++) {
        least_seen = ((vf64)low)[i] < least_seen ? ((vf64)low)[i] : least_seen;
        greatest_seen = ((vf64)high)[i] > greatest_seen ? ((vf64)high)[i] : greatest_seen;
    }
    const uint64_t found[2] = {~vp_order_key(least_seen), vp_order_key(greatest_seen)};
    for (int end = 0; end < 2 && least_seen <= greatest_seen; end++)
        keys[end] = found[end] > keys[end] ? found[end] : keys[end];
}

INLINE void count_samples(lane type, const uint8_t *samples, int64_t count, vp_bins bins, uint64_t *counts) {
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

INLINE void tally_runs(const vp_tally *tally, lane type) {
    const vp_view view = tally->samples;
    const int64_t size = size_of(type);
    for (int64_t index = 0, runs = vp_piece_count(view.rect, RUN, 1); index < runs; index++) {
        vp_rect run = vp_piece(view.rect, RUN, 1, index);
        for (int64_t c = 0; c < tally->channel_count; c++) {
            const uint8_t *samples = vp_at(&view, run.x, run.y) + (tally->first_channel + c) * size;
            uint8_t gathered[RUN * 8];
            if (view.channels > 1 || run.width % lanes_of(F64)) {
                for (int64_t i = 0; i < vp_round_up(run.width, lanes_of(F64)); i++)
                    memcpy(gathered + i * size, samples + (i < run.width ? i : 0) * view.pixel_stride, size);
                samples = gathered;
            }
            if (tally->bin_count)
                count_samples(type, samples, run.width, tally->bins[tally->first_channel + c],
                              tally->table + c * tally->bin_count);
            else
                extend_range(type, samples, run.width, tally->table + 2 * c);
        }
    }
}

void KERNEL(tally)(const vp_tally *tally) {
    if (tally->samples.type != VASTPIX_U8)
        WITH_CONSTANT_TYPE(tally->samples.type, if (TYPE != U8) tally_runs(tally, TYPE))
    else if (tally->samples.channels == 1)
        count_bytes(&tally->samples, tally->table);
    else
        count_interleaved_bytes(tally);
}
