#include "cpu/kernels/ranks.h"
#include "cpu/kernels/keys.h"

enum { MAX_DIGIT_BITS = 11, FEW = 24 };

/* Unsigned, and in the order of the samples. */
INLINE uint64_t key_at(lane type, const uint8_t *samples, uint64_t entry) {
    uint64_t bits = 0, sign = (uint64_t)1 << (8 * size_of(type) - 1);
    memcpy(&bits, samples + (uint32_t)entry * size_of(type), size_of(type));
    if (!is_real(type))
        return type >= I16 ? bits ^ sign : bits;
    return bits ^ (sign | (-(bits >> (8 * size_of(type) - 1)) & (sign - 1)));
}

INLINE bool is_nan_at(lane type, const uint8_t *samples, int64_t position) {
    float single = 0;
    double value = 0;
    if (is_real(type))
        memcpy(type == F32 ? (void *)&single : &value, samples + position * size_of(type), size_of(type));
    return __builtin_isnan(single) || __builtin_isnan(value);
}

/* Without a branch that depends on the data: each entry goes to the place after those that are less. */
INLINE void sort_few(lane type, const uint8_t *samples, uint64_t *entries, int64_t count) {
    uint64_t keys[FEW], given[FEW];
    for (int64_t i = 0; i < count; i++)
        keys[i] = key_at(type, samples, given[i] = entries[i]);
    for (int64_t i = 0; i < count; i++) {
        int64_t place = 0;
        for (int64_t k = 0; k < count; k++)
            place += (keys[k] < keys[i]) | ((keys[k] == keys[i]) & (k < i));
        entries[place] = given[i];
    }
}

/* Puts the top bits of each key's distance from the least into its entry. Returns how many there are, and
 * sets `are_all` if the keys have no others. */
INLINE int put_digits(lane type, const uint8_t *samples, uint64_t *entries, int64_t count, int most_bits,
                      bool *are_all) {
    uint64_t least = UINT64_MAX, most = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = key_at(type, samples, entries[i]);
        least = key < least ? key : least;
        most = key > most ? key : most;
    }
    int bits = most > least ? 64 - __builtin_clzll(most - least) : 0,
        shift = (int)vp_max(bits - most_bits, 0);
    for (int64_t i = 0; i < count; i++)
        entries[i] = (key_at(type, samples, entries[i]) - least) >> shift << 32 | (uint32_t)entries[i];
    *are_all = !shift;
    return bits - shift;
}

static void place_by_digit(uint64_t *to, const uint64_t *from, int64_t count, int shift, int bits) {
    uint32_t starts[1 << MAX_DIGIT_BITS], mask = (1U << bits) - 1;
    memset(starts, 0, sizeof *starts << bits);
    for (int64_t i = 0; i < count; i++)
        starts[from[i] >> shift & mask]++;
    for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
        uint32_t length = starts[digit];
        starts[digit] = start;
        start += length;
    }
    for (int64_t i = 0; i < count; i++)
        to[starts[from[i] >> shift & mask]++] = from[i];
}

/* A radix sort on enough of the keys' top bits to part nearly all of them, and then the same for each run
 * that is still tied. Returns the buffer that has the result. */
static uint64_t *sort_entries(lane type, const uint8_t *samples, uint64_t *entries, uint64_t *spare,
                              int64_t count) {
    if (count <= FEW) {
        WITH_CONSTANT_TYPE(type, sort_few(TYPE, samples, entries, count))
        return entries;
    }
    int digit_bits = (int)vp_clamp(64 - __builtin_clzll(count), 8, MAX_DIGIT_BITS), bits = 0;
    bool are_all = false;
    WITH_CONSTANT_TYPE(
        type, bits = put_digits(TYPE, samples, entries, count, count > 8192 ? 32 : 2 * digit_bits, &are_all))
    for (int passes = (int)vp_ceil_div(bits, digit_bits), done = 0; passes; passes--) {
        int width = (int)vp_ceil_div(bits - done, passes);
        place_by_digit(spare, entries, count, 32 + done, width);
        done += width;
        uint64_t *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    for (int64_t start = 0, end; !are_all && start + 1 < count; start = end) {
        for (end = start + 1; end < count && (entries[end] ^ entries[start]) >> 32 == 0;)
            end++;
        if (end - start > 1 &&
            sort_entries(type, samples, entries + start, spare + start, end - start) != entries + start)
            memcpy(entries + start, spare + start, (end - start) * sizeof *entries);
    }
    return entries;
}

INLINE uint32_t list_samples(const vp_rank_run *run, lane type, vp_rect part) {
    const vp_rect rect = run->padded.rect;
    const uint8_t *samples = run->padded.data;
    uint64_t *entries = run->buffers[0];
    uint32_t count = 0;
    for (int64_t y = part.y - rect.y; y < vp_bottom(part) - rect.y; y++) {
        for (int64_t at = y * rect.width + part.x - rect.x, end = at + part.width; at < end; at++) {
            entries[count] = (uint64_t)at;
            count += !is_nan_at(type, samples, at);
        }
    }
    return count;
}

sorted_samples KERNEL(sort_samples)(const vp_rank_run *run, vp_rect rect) {
    uint32_t count = 0;
    WITH_CONSTANT_TYPE(run->out.type, count = list_samples(run, TYPE, vp_intersect(rect, existing_part(run))))
    uint64_t *entries =
        sort_entries(run->out.type, run->padded.data, run->buffers[0], run->buffers[1], count);
    return (sorted_samples){entries, (uint8_t *)run->buffers[entries == run->buffers[0]], count};
}

INLINE void store_mean_of(lane type, uint8_t *out, const uint8_t *samples, uint64_t lower, uint64_t upper) {
    vec result = mean(type, load_low(samples + (uint32_t)lower * size_of(type), size_of(type)),
                      load_low(samples + (uint32_t)upper * size_of(type), size_of(type)));
    store_low(out, size_of(type), result);
}

void KERNEL(store_mean)(const vp_rank_run *run, uint8_t *out, uint64_t lower, uint64_t upper) {
    WITH_CONSTANT_TYPE(run->out.type, store_mean_of(TYPE, out, run->padded.data, lower, upper))
}

bool KERNEL(mend_nans)(const vp_rank_run *run, int64_t most) {
    const vp_op *op = run->op;
    const vp_view *out = &run->out;
    int64_t nans = 0;
    for (int mends = 0; mends < 2 && nans <= most; mends++) {
        for (int64_t y = out->rect.y; y < vp_bottom(out->rect); y++) {
            uint8_t *sample = vp_at(out, out->rect.x, y);
            for (int64_t x = out->rect.x; x < vp_right(out->rect); x++, sample += out->pixel_stride) {
                bool is_gap =
                    out->type == VASTPIX_F32 ? is_nan_at(F32, sample, 0) : is_nan_at(F64, sample, 0);
                nans += is_gap && !mends;
                if (!mends || !is_gap)
                    continue;
                sorted_samples window =
                    KERNEL(sort_samples)(run, (vp_rect){x - op->reach_x, y - op->reach_y,
                                                        op->params.size.width, op->params.size.height});
                wanted result = what_is_wanted(op, window.count, 0);
                if (!result.is_nan && result.is_mean)
                    KERNEL(store_mean)
                    (run, sample, window.entries[result.rank - 1], window.entries[result.rank]);
                else if (!result.is_nan)
                    store_sample(run, sample, window.entries[result.rank]);
            }
        }
    }
    return nans <= most;
}
