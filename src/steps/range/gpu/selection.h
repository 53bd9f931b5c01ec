/* Exact percentiles, for both devices. Each lies between the samples of two ranks. Their keys are found a
 * digit at a time, from the top: a pass counts the next digit of the samples that start as a key does so far.
 */
#ifndef VP_SELECTION_H
#define VP_SELECTION_H

enum { VP_MOST_RANKS = 4, VP_MOST_DIGIT_BITS = 11 };

typedef struct {
    double percents[VP_MOST_RANKS / 2];
    int ranks;                  /* two for each percent */
    int bits_below, digit_bits; /* of this pass's digit */
} vp_selecting;

/* What a pass leaves for the next one. */
typedef struct {
    vp_word keys[VP_MOST_RANKS];  /* their digits so far */
    vp_word ranks[VP_MOST_RANKS]; /* among the samples that start so */
    vp_word count;                /* of the finite samples */
} vp_selected;

/* Keys are in the order of their samples. `top` is a sample's highest bit. */
VP_ON_BOTH vp_word vp_key_of_bits(vp_word bits, vp_word top, bool is_real, bool has_sign) {
    return bits ^ (is_real && bits & top ? top - 1 + top : has_sign ? top : 0);
}

VP_ON_BOTH vp_word vp_bits_of_key(vp_word key, vp_word top, bool is_real, bool has_sign) {
    return key ^ (is_real && !(key & top) ? top - 1 + top : has_sign ? top : 0);
}

/* Ranks whose keys start alike share the counts of the first of them. -1 if none starts so. */
VP_ON_BOTH int vp_rank_starting(const vp_selected *before, int ranks, vp_word start) {
    int found = -1;
    for (int rank = VP_MOST_RANKS - 1; rank >= 0; rank--)
        found = rank < ranks && before->keys[rank] == start ? rank : found;
    return found;
}

VP_ON_BOTH double vp_place_of_percent(double percent, vp_word count) {
    return count ? (double)(count - 1) * (percent / 100) : 0;
}

/* Sets one rank of `after`. `before` is NULL in the first pass. */
VP_ON_BOTH void vp_select_digit(const vp_selecting *how, const vp_word *counts, const vp_selected *before,
                                int rank, vp_selected *after) {
    const int digits = 1 << how->digit_bits;
    vp_word count = before ? before->count : 0, below = 0, passed = 0, digit = 0;
    for (int i = 0; !before && i < digits; i++)
        count += counts[i];
    vp_word wanted = before ? before->ranks[rank]
                            : (vp_word)vp_place_of_percent(how->percents[rank / 2], count) + rank % 2;
    wanted = count && wanted >= count ? count - 1 : wanted;
    counts += before ? vp_rank_starting(before, how->ranks, before->keys[rank]) * digits : 0;
    for (int i = 0; i < digits - 1; i++) {
        passed += counts[i];
        digit += passed <= wanted;
        below = passed <= wanted ? passed : below;
    }
    after->keys[rank] = (before ? before->keys[rank] << how->digit_bits : 0) + digit;
    after->ranks[rank] = wanted - below;
    if (rank == 0)
        after->count = count;
}

/* NumPy's linear method, from the samples of the percent's two ranks. */
VP_ON_BOTH double vp_percentile_between(double low, double high, double percent, vp_word count) {
    const double place = vp_place_of_percent(percent, count), share = place - floor(place), span = high - low;
    if (span == INFINITY)
        return low * (1 - share) + high * share;
    return (share < 0.5 ? low + span * share : high - span * (1 - share)) + 0;
}

#endif
