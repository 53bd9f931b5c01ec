#include "steps/median/cpu/ranks.h"
#include "steps/median/cpu/middle.h"

enum { MAX_DIGIT_BITS = 11, MAX_PASSES = 3, FEW = 24 };

/* Unsigned, and in the order of the samples. */
INLINE uint64_t key_at(lane_type type, const uint8_t *samples, uint64_t entry) {
    uint64_t bits = 0, sign = (uint64_t)1 << (8 * size_of(type) - 1);
    memcpy(&bits, samples + (uint32_t)entry * size_of(type), size_of(type));
    if (!is_real(type))
        return type >= I16 ? bits ^ sign : bits;
    return bits ^ (sign | (-(bits >> (8 * size_of(type) - 1)) & (sign - 1)));
}

INLINE bool is_nan_at(lane_type type, const uint8_t *samples, int64_t position) {
    float single = 0;
    double value = 0;
    if (is_real(type))
        memcpy(type == F32 ? (void *)&single : &value, samples + position * size_of(type), size_of(type));
    return __builtin_isnan(single) || __builtin_isnan(value);
}

/* Without a branch that depends on the data: each entry goes to the place after those that are less. */
INLINE void sort_few(lane_type type, const uint8_t *samples, uint64_t *entries, int64_t count) {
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

typedef struct {
    uint64_t least, most;
} key_range;

INLINE void widen(key_range *range, uint64_t key) {
    range->least = key < range->least ? key : range->least;
    range->most = key > range->most ? key : range->most;
}

INLINE key_range range_of(lane_type type, const uint8_t *samples, const uint64_t *entries, int64_t count) {
    key_range range = {UINT64_MAX, 0};
    for (int64_t i = 0; i < count; i++)
        widen(&range, key_at(type, samples, entries[i]));
    return range;
}

/* An entry's high half becomes `passes` digits: its key's distance from the least, less `dropped` low bits.
 */
typedef struct {
    uint64_t least;
    int dropped, passes, digit_bits;
    uint32_t counts[MAX_PASSES][1 << MAX_DIGIT_BITS];
} radix;

INLINE void put_digits(lane_type type, const uint8_t *samples, uint64_t *entries, int64_t count,
                       radix *plan) {
    const uint64_t least = plan->least, mask = (1U << plan->digit_bits) - 1;
    const int dropped = plan->dropped, passes = plan->passes, bits = plan->digit_bits;
    for (int64_t i = 0; i < count; i++) {
        uint64_t digits = (key_at(type, samples, entries[i]) - least) >> dropped;
        entries[i] = digits << 32 | (uint32_t)entries[i];
        plan->counts[0][digits & mask]++;
        if (passes > 1)
            plan->counts[1][digits >> bits & mask]++;
        if (passes > 2)
            plan->counts[2][digits >> 2 * bits]++;
    }
}

static void place_by_digit(uint64_t *to, const uint64_t *from, int64_t count, uint32_t *starts, int shift,
                           int bits) {
    const uint32_t mask = (1U << bits) - 1;
    for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
        uint32_t length = starts[digit];
        starts[digit] = start;
        start += length;
    }
    for (int64_t i = 0; i < count; i++)
        to[starts[from[i] >> shift & mask]++] = from[i];
}

/* By enough of the keys' top bits to part nearly all of them. Sets `has_ties` if there were more bits. */
static __attribute__((noinline)) uint64_t *radix_sort(lane_type type, const uint8_t *samples,
                                                      uint64_t *entries, uint64_t *spare, int64_t count,
                                                      key_range range, bool *has_ties) {
    int bits = 64 - __builtin_clzll(range.most - range.least);
    int most_digit_bits = (int)vp_clamp(64 - __builtin_clzll(count), 8, MAX_DIGIT_BITS);
    radix plan;
    plan.least = range.least;
    plan.dropped = (int)vp_max(bits - (count > 8192 ? 32 : 2 * most_digit_bits), 0);
    plan.passes = (int)vp_ceil_div(bits - plan.dropped, most_digit_bits);
    plan.digit_bits = (int)vp_ceil_div(bits - plan.dropped, plan.passes);
    for (int pass = 0; pass < plan.passes; pass++)
        memset(plan.counts[pass], 0, sizeof(uint32_t) << plan.digit_bits);
    WITH_CONSTANT_TYPE(type, put_digits(TYPE, samples, entries, count, &plan))
    for (int pass = 0; pass < plan.passes; pass++) {
        place_by_digit(spare, entries, count, plan.counts[pass], 32 + pass * plan.digit_bits,
                       plan.digit_bits);
        uint64_t *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    *has_ties = plan.dropped;
    return entries;
}

/* Each run that the radix sort leaves tied is sorted again. Returns the buffer that has the result. */
static uint64_t *sort_entries(lane_type type, const uint8_t *samples, uint64_t *entries, uint64_t *spare,
                              int64_t count, key_range range) {
    if (range.least >= range.most)
        return entries;
    if (count <= FEW) {
        WITH_CONSTANT_TYPE(type, sort_few(TYPE, samples, entries, count))
        return entries;
    }
    bool has_ties;
    uint64_t *sorted = radix_sort(type, samples, entries, spare, count, range, &has_ties);
    spare = sorted == entries ? spare : entries;
    for (int64_t start = 0; has_ties && start + 1 < count; start++) {
        if ((sorted[start] ^ sorted[start + 1]) >> 32)
            continue;
        int64_t length = 2;
        while (start + length < count && (sorted[start + length] ^ sorted[start]) >> 32 == 0)
            length++;
        WITH_CONSTANT_TYPE(type, range = range_of(TYPE, samples, sorted + start, length))
        if (sort_entries(type, samples, sorted + start, spare + start, length, range) != sorted + start)
            memcpy(sorted + start, spare + start, length * sizeof *sorted);
        start += length - 1;
    }
    return sorted;
}

INLINE uint32_t list_samples(const vp_rank_run *run, lane_type type, vp_rect part, key_range *found) {
    const vp_rect rect = run->padded.rect;
    const uint8_t *samples = run->padded.data;
    uint64_t *entries = run->buffers[0];
    key_range range = {UINT64_MAX, 0};
    uint32_t count = 0;
    for (int64_t y = part.y - rect.y; y < vp_bottom(part) - rect.y; y++) {
        for (int64_t at = y * rect.width + part.x - rect.x, end = at + part.width; at < end; at++) {
            if (!is_nan_at(type, samples, at))
                widen(&range, key_at(type, samples, entries[count++] = (uint64_t)at));
        }
    }
    *found = range;
    return count;
}

sorted_samples KERNEL(sort_samples)(const vp_rank_run *run, vp_rect rect) {
    uint32_t count = 0;
    key_range range;
    WITH_CONSTANT_TYPE(run->out.type,
                       count = list_samples(run, TYPE, vp_intersect(rect, existing_part(run)), &range))
    uint64_t *entries =
        sort_entries(run->out.type, run->padded.data, run->buffers[0], run->buffers[1], count, range);
    return (sorted_samples){entries, (uint8_t *)run->buffers[entries == run->buffers[0]], count};
}

INLINE void store_mean_of(lane_type type, uint8_t *out, const uint8_t *samples, uint64_t lower,
                          uint64_t upper) {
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
                    KERNEL(sort_samples)(run, (vp_rect){x - op->halo_x, y - op->halo_y, op->params.size.width,
                                                        op->params.size.height});
                wanted result = what_is_wanted(op, window.count, 0);
                if (!result.is_nan && result.is_mean)
                    KERNEL(store_mean)
                (run, sample, window.entries[result.rank - 1], window.entries[result.rank]);
                else if (!result.is_nan) store_sample(run, sample, window.entries[result.rank]);
            }
        }
    }
    return nans <= most;
}
