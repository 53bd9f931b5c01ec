/* Any window along a line: replace the samples by their ranks, then slide the window over a bit set of the
 * ranks, which keeps its place near the last result (after Suomela, 2014). */
#include "steps/median/cpu/ranks.h"

typedef struct {
    uint64_t *bits;
    int64_t word, below; /* `below` bits are set in the words before `word` */
} rank_set;

INLINE void toggle(rank_set *set, int64_t sign, int32_t rank) {
    set->bits[(uint32_t)rank / 64] ^= (uint64_t)1 << (uint32_t)rank % 64;
    set->below += rank < set->word * 64 ? sign : 0;
}

/* The member that has `order` others before it. */
INLINE int64_t find(rank_set *set, int64_t order) {
    while (set->below > order)
        set->below -= __builtin_popcountll(set->bits[--set->word]);
    while (set->below + __builtin_popcountll(set->bits[set->word]) <= order)
        set->below += __builtin_popcountll(set->bits[set->word++]);
    return set->word * 64 + position_of_bit(set->bits[set->word], order - set->below);
}

/* The two ranks that mark gaps lie after all others, so the search never reaches their bits. */
INLINE void slide(const vp_rank_run *given, sorted_samples sorted, const int32_t *ranks, rank_set set,
                  bool has_gaps) {
    const vp_rank_run run = *given;
    const int64_t window = vp_window_area(run.op), outputs = run.out.rect.width * run.out.rect.height;
    const int64_t out_step = run.out.rect.height > 1 ? run.out.row_stride : run.out.pixel_stride;
    const int32_t total = (int32_t)sorted.count;
    wanted result = what_is_wanted(run.op, window, 0);
    int64_t count = 0, nans = 0;
    for (int64_t i = 1 - window; i < outputs; i++) {
        int32_t entering = ranks[i + window - 1];
        toggle(&set, 1, entering);
        count += entering < total;
        nans += entering > total;
        if (i < 0)
            continue;
        uint8_t *out = run.out.data + i * out_step;
        if (has_gaps)
            result = what_is_wanted(run.op, count, nans);
        if (result.is_nan) {
            vp_store(run.out.type, out, __builtin_nan(""));
        } else if (result.is_mean) {
            uint64_t lower = sorted.entries[find(&set, result.rank - 1)];
            KERNEL(store_mean)(given, out, lower, sorted.entries[find(&set, result.rank)]);
        } else {
            store_sample(&run, out, sorted.entries[find(&set, result.rank)]);
        }
        toggle(&set, -1, ranks[i]);
        count -= ranks[i] < total;
        nans -= ranks[i] > total;
    }
}

void KERNEL(rank_line)(const vp_rank_run *run) {
    const vp_rect rect = run->padded.rect;
    const int64_t length = rect.width * rect.height;
    sorted_samples sorted = KERNEL(sort_samples)(run, rect);
    int32_t *ranks = (int32_t *)sorted.spare;
    if (sorted.count < length)
        mark_gaps(run, ranks, 1, rect.width, sorted.count);
    for (uint32_t i = 0; i < sorted.count; i++)
        ranks[(uint32_t)sorted.entries[i]] = (int32_t)i;
    rank_set set = {.bits = (uint64_t *)(ranks + vp_round_up(length, 2))};
    memset(set.bits, 0, ((sorted.count + 1) / 64 + 1) * sizeof *set.bits);
    if (sorted.count < length)
        slide(run, sorted, ranks, set, true);
    else
        slide(run, sorted, ranks, set, false);
}
