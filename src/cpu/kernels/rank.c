/* Medians for any window: replace a piece's samples by their ranks, then slide the window over a bit set of
 * the ranks, which keeps its place near the last median (after Suomela, 2014). */
#include "cpu/kernels/vector.h"
#include "steps/median.h"

/* An entry is a 32-bit digit of a sample's key above the sample's position. */
static uint64_t *sort_entries(uint64_t *entries, uint64_t *spare, int64_t count, int64_t key_bytes) {
    for (int shift = 32; shift < 32 + 8 * key_bytes && count; shift += 8) {
        uint32_t starts[256] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[entries[i] >> shift & 255]++;
        if (starts[entries[0] >> shift & 255] == count)
            continue;
        for (uint32_t digit = 0, start = 0; digit < 256; digit++) {
            start += starts[digit];
            starts[digit] = start - starts[digit];
        }
        for (int64_t i = 0; i < count; i++)
            spare[starts[entries[i] >> shift & 255]++] = entries[i];
        uint64_t *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    return entries;
}

static const uint64_t nan_key = UINT64_MAX;

INLINE uint64_t key_at(lane type, const uint8_t *samples, int64_t position) {
    uint64_t bits = 0, sign = (uint64_t)1 << (8 * size_of(type) - 1);
    memcpy(&bits, samples + position * size_of(type), size_of(type));
    if (!is_real(type))
        return type >= I16 ? bits ^ sign : bits;
    if ((bits & ~sign) > (type == F32 ? 0x7F800000U : 0x7FF0000000000000U))
        return nan_key;
    return bits & sign ? bits ^ (2 * sign - 1) : bits | sign;
}

typedef struct {
    const uint64_t *sorted;
    const uint32_t *ranks; /* by position; `total` for a sample beyond a shrinking border, one more for NaN */
    uint64_t *bits;
    uint32_t total;
    int64_t word, below; /* `below` bits are set in the words before `word` */
    int64_t count, nans;
} window;

INLINE window rank_samples(const vp_rank_run *run, lane type) {
    const vp_rect rect = run->padded.rect;
    const vp_rect valid =
        run->op->params.border == VP_SHRINK ? vp_intersect(rect, vp_whole(&run->op->input)) : rect;
    const uint8_t *samples = run->padded.data;
    uint64_t *entries = run->buffers[0];
    uint32_t total = 0;
    for (int64_t y = valid.y - rect.y; y < vp_bottom(valid) - rect.y; y++) {
        for (int64_t at = y * rect.width + valid.x - rect.x, end = at + valid.width; at < end; at++) {
            uint64_t key = key_at(type, samples, at);
            entries[total] = key << 32 | (uint64_t)at;
            total += key != nan_key;
        }
    }
    entries = sort_entries(entries, run->buffers[1], total, vp_min(size_of(type), 4));
    if (type == F64) {
        for (uint32_t i = 0; i < total; i++)
            entries[i] = key_at(type, samples, (uint32_t)entries[i]) >> 32 << 32 | (uint32_t)entries[i];
        entries = sort_entries(entries, run->buffers[entries == run->buffers[0]], total, 4);
    }

    int64_t area = rect.width * rect.height;
    uint64_t *spare = run->buffers[entries == run->buffers[0]];
    uint32_t *ranks = (uint32_t *)spare;
    for (int64_t at = 0; total < area && at < area; at++)
        ranks[at] = total + !vp_is_empty(vp_intersect(
                                valid, (vp_rect){rect.x + at % rect.width, rect.y + at / rect.width, 1, 1}));
    for (uint32_t i = 0; i < total; i++)
        ranks[(uint32_t)entries[i]] = i;
    uint64_t *bits = memset(spare + (area + 1) / 2, 0, ((total + 1) / 64 + 1) * sizeof *bits);
    return (window){.sorted = entries, .ranks = ranks, .bits = bits, .total = total};
}

/* Adds (+1) or removes (-1) a line of samples. */
INLINE void change(window *w, int64_t sign, int64_t first, int64_t step, int64_t length) {
    const uint32_t pivot = (uint32_t)vp_min(w->word * 64, w->total);
    int64_t below = 0, count = 0, nans = 0;
    for (int64_t i = 0; i < length; i++) {
        uint32_t rank = w->ranks[first + i * step];
        w->bits[rank / 64] ^= (uint64_t)1 << rank % 64;
        below += rank < pivot;
        count += rank < w->total;
        nans += rank > w->total;
    }
    w->below += sign * below;
    w->count += sign * count;
    w->nans += sign * nans;
}

/* The position of the window's sample that has `order` others before it. */
INLINE int64_t find(window *w, int64_t order) {
    while (w->below > order)
        w->below -= __builtin_popcountll(w->bits[--w->word]);
    while (w->below + __builtin_popcountll(w->bits[w->word]) <= order)
        w->below += __builtin_popcountll(w->bits[w->word++]);
    uint64_t bits = w->bits[w->word];
    int64_t skip = order - w->below, bit = 0;
    UNROLLED
    for (int width = 32; width; width /= 2) {
        int64_t passed = __builtin_popcountll(bits >> bit & (((uint64_t)1 << width) - 1));
        int64_t beyond = -(int64_t)(passed <= skip);
        skip -= passed & beyond;
        bit += width & beyond;
    }
    return (uint32_t)w->sorted[w->word * 64 + bit];
}

INLINE void write_median(const vp_rank_run *run, lane type, window *w, uint8_t *out) {
    const vp_params *params = &run->op->params;
    if (!w->count || (w->nans && params->nan == VP_NAN_PROPAGATE)) {
        vp_store(run->out.type, out, __builtin_nan(""));
        return;
    }
    const uint8_t *upper = run->padded.data + find(w, w->count / 2) * size_of(type);
    if (w->count % 2 || params->even == VP_EVEN_UPPER) {
        memcpy(out, upper, size_of(type));
        return;
    }
    const uint8_t *lower = run->padded.data + find(w, w->count / 2 - 1) * size_of(type);
    vp_store(run->out.type, out,
             vp_middle_mean(vp_load(run->out.type, lower), vp_load(run->out.type, upper)));
}

typedef struct {
    int64_t outputs, window, step, out_step;
} axis;

/* The window winds to and fro along the axis on which a move changes fewer samples. */
INLINE void slide(const vp_rank_run *run, lane type) {
    const vp_window size = run->op->params.size;
    const axis x = {run->out.rect.width, size.width, 1, run->out.pixel_stride};
    const axis y = {run->out.rect.height, size.height, run->padded.rect.width, run->out.row_stride};
    const axis along = size.width > size.height ? x : y, across = size.width > size.height ? y : x;
    window w = rank_samples(run, type);
    for (int64_t i = 0; i < across.window - 1; i++)
        change(&w, 1, i * across.step, along.step, along.window);
    for (int64_t line = 0, at = 0; line < across.outputs; line++) {
        int64_t corner = line * across.step + at * along.step;
        if (line)
            change(&w, -1, corner - across.step, along.step, along.window);
        change(&w, 1, corner + (across.window - 1) * across.step, along.step, along.window);
        for (int64_t done = 1, direction = line % 2 ? -1 : 1;; done++, at += direction) {
            write_median(run, type, &w, run->out.data + line * across.out_step + at * along.out_step);
            if (done == along.outputs)
                break;
            int64_t near = line * across.step + (at - (direction < 0)) * along.step;
            change(&w, -direction, near, across.step, across.window);
            change(&w, direction, near + along.window * along.step, across.step, across.window);
        }
    }
}

void KERNEL(rank)(const vp_rank_run *run) {
    WITH_CONSTANT_TYPE(run->out.type, slide(run, TYPE))
}
