/* Otsu's method for both devices: how samples are binned, and the exact comparison of two splits. It follows
 * ruler.h. */
#ifndef VP_OTSU_SPLIT_H
#define VP_OTSU_SPLIT_H

enum { VP_OTSU_BINS = 256, VP_LI_BINS = 8192, VP_OTSU_MAX_VALUES = 1 << 17 };

/* One channel's bins. */
typedef struct {
    double low, high; /* the finite range; low > high if there is no finite sample */
    double shrink;    /* a power of two that keeps count * (high - low) finite; 0 for a bin a value */
    int count;        /* unless there is a bin a value */
} vp_bins;

VP_ON_BOTH vp_bins vp_otsu_bins(vp_range range, bool whole_numbers, int count) {
    const double span = range.high - range.low;
    const bool by_value = range.low >= range.high || (whole_numbers && span < (double)VP_OTSU_MAX_VALUES);
    const vp_bins bins = {range.low, range.high,
                          by_value                           ? 0
                          : (double)count * span == INFINITY ? 0.25 / count
                                                             : 1,
                          count};
    return bins;
}

VP_ON_BOTH int vp_bin_count(const vp_bins *bins) {
    if (bins->low >= bins->high)
        return 1;
    return bins->shrink == 0 ? (int)(bins->high - bins->low) + 1 : bins->count;
}

/* The bin of a sample in the range. */
VP_ON_BOTH int vp_bin(const vp_bins *bins, double value) {
    if (bins->shrink == 0)
        return (int)(value - bins->low);
    const double low = bins->low * bins->shrink;
    const int bin =
        (int)((double)bins->count * (value * bins->shrink - low) / (bins->high * bins->shrink - low));
    return bin < bins->count ? bin : bins->count - 1;
}

/* The level above which exactly the samples in bins after `split` lie. */
VP_ON_BOTH double vp_otsu_level(const vp_bins *bins, int split) {
    if (bins->low > bins->high)
        return INFINITY;
    if (bins->shrink == 0)
        return bins->low + (double)split;
    /* Bins rise with the value, so bisection finds the last double in the split's bin. */
    vp_word inside = vp_order_key(bins->low), beyond = vp_order_key(bins->high) + 1;
    /* It lies within a few roundings of the bin's edge. */
    const double edge = bins->low + (bins->high - bins->low) * (split + 1) / bins->count,
                 doubt = (fabs(bins->low) + fabs(bins->high)) * 0x1p-50;
    for (int side = -1; side <= 1; side += 2) {
        const double guess = edge + side * doubt;
        if (guess > bins->low && guess < bins->high)
            *(vp_bin(bins, guess) <= split ? &inside : &beyond) = vp_order_key(guess);
    }
    while (beyond - inside > 1) {
        vp_word middle = inside + (beyond - inside) / 2;
        *(vp_bin(bins, vp_from_order_key(middle)) <= split ? &inside : &beyond) = middle;
    }
    return vp_from_order_key(inside);
}

/* The samples of some bins. The sum of their bins' numbers is high_moment * 2^28 + low_moment; neither
 * overflows. */
enum { VP_MOMENT_SHIFT = 28 };
typedef struct {
    vp_word count, low_moment, high_moment;
} vp_class;

VP_ON_BOTH void vp_add_bin(vp_class *to, int bin, vp_word count) {
    to->count += count;
    to->low_moment += (count & ((1U << VP_MOMENT_SHIFT) - 1)) * bin;
    to->high_moment += (count >> VP_MOMENT_SHIFT) * bin;
}

VP_ON_BOTH vp_class vp_rest_of(const vp_class *all, const vp_class *some) {
    const vp_class rest = {all->count - some->count, all->low_moment - some->low_moment,
                           all->high_moment - some->high_moment};
    return rest;
}

VP_ON_BOTH double vp_mean_bin(const vp_class *of) {
    return ((double)of->high_moment * (1 << VP_MOMENT_SHIFT) + (double)of->low_moment) / (double)of->count;
}

/* A split after `bin`. Its variance is that between its classes, to within `doubt`. It is 0 if nothing lies
 * above, and -1 for no split at all. */
typedef struct {
    vp_class below;
    double variance, doubt;
    int bin;
} vp_split;

/* Whole numbers that hold the cross products below, which stay under 2^418. */
enum { VP_WIDE_LIMBS = 14 };
typedef struct {
    unsigned limbs[VP_WIDE_LIMBS];
} vp_wide;

/* Adds a * b to `sum`. */
VP_SELDOM_ON_BOTH void vp_add_product(vp_wide *sum, const vp_wide *a, const vp_wide *b) {
    for (int i = 0; i < VP_WIDE_LIMBS; i++) {
        vp_word carry = 0;
        for (int j = 0; a->limbs[i] && i + j < VP_WIDE_LIMBS; j++) {
            carry += (vp_word)a->limbs[i] * b->limbs[j] + sum->limbs[i + j];
            sum->limbs[i + j] = (unsigned)carry;
            carry >>= 32;
        }
    }
}

VP_ON_BOTH vp_wide vp_widened(vp_word value) {
    const vp_wide wide = {{(unsigned)value, (unsigned)(value >> 32)}};
    return wide;
}

VP_ON_BOTH vp_wide vp_product(vp_wide a, vp_wide b) {
    vp_wide product = vp_widened(0);
    vp_add_product(&product, &a, &b);
    return product;
}

/* The class's sum of bins, times `count`. */
VP_ON_BOTH vp_wide vp_weighed_moment(const vp_class *of, vp_word count) {
    const vp_wide high = vp_widened(of->high_moment), unit = vp_widened(1U << VP_MOMENT_SHIFT);
    vp_wide moment = vp_widened(of->low_moment);
    vp_add_product(&moment, &high, &unit);
    return vp_product(moment, vp_widened(count));
}

/* The variance of a split is gap^2 / (below * above). This gives its side of a cross multiplication with
 * another's. */
VP_SELDOM_ON_BOTH void vp_cross_product(const vp_class *below, vp_word others_below, const vp_class *all,
                                        vp_wide *side) {
    const vp_class above = vp_rest_of(all, below);
    const vp_wide less = vp_weighed_moment(below, above.count);
    vp_wide gap = vp_weighed_moment(&above, below->count);
    vp_word borrow = 0;
    for (int i = 0; i < VP_WIDE_LIMBS; i++) {
        const vp_word difference = (vp_word)gap.limbs[i] - less.limbs[i] - borrow;
        gap.limbs[i] = (unsigned)difference;
        borrow = difference >> 63;
    }
    *side = vp_product(vp_product(gap, gap),
                       vp_product(vp_widened(others_below), vp_widened(all->count - others_below)));
}

VP_SELDOM_ON_BOTH bool vp_is_exactly_better(vp_class later, vp_class earlier, vp_class all) {
    vp_wide a, b;
    vp_cross_product(&later, earlier.count, &all, &a);
    vp_cross_product(&earlier, later.count, &all, &b);
    int i = VP_WIDE_LIMBS - 1;
    while (i > 0 && a.limbs[i] == b.limbs[i])
        i--;
    return a.limbs[i] > b.limbs[i];
}

/* Of two equal splits the earlier one is kept. */
VP_ON_BOTH bool vp_is_better_split(const vp_split *later, const vp_split *earlier, const vp_class *all) {
    if (earlier->variance <= 0 || fabs(later->variance - earlier->variance) > later->doubt + earlier->doubt)
        return later->variance > earlier->variance;
    return vp_is_exactly_better(later->below, earlier->below, *all);
}

/* A channel's counts. This many of those in its first bin are no data. */
typedef struct {
    const vp_word *counts;
    vp_word ignored;
    int bin_count;
} vp_counted;

VP_ON_BOTH vp_word vp_count_in(const vp_counted *counted, int bin) {
    return counted->counts[bin] - (bin ? 0 : counted->ignored);
}

VP_ON_BOTH vp_class vp_class_of(const vp_counted *counted, int first, int end) {
    vp_class sum = {0, 0, 0};
    for (int bin = first; bin < end; bin++)
        vp_add_bin(&sum, bin, vp_count_in(counted, bin));
    return sum;
}

/* The first split of the greatest variance, among those after an occupied bin from `first` to before `end`.
 * `below` is what lies before those. Without any, its bin is the last of all. */
VP_ON_BOTH vp_split vp_best_split(const vp_counted *counted, int first, int end, vp_class below,
                                  const vp_class *all) {
    vp_split best = {below, -1, 0, counted->bin_count - 1};
    for (int bin = first; bin < end; bin++) {
        const vp_word count = vp_count_in(counted, bin);
        if (!count)
            continue;
        vp_add_bin(&below, bin, count);
        const vp_class above = vp_rest_of(all, &below);
        const double gap = above.count ? vp_mean_bin(&above) - vp_mean_bin(&below) : 0;
        /* The means are below 2^17, so the gap is off by less than 2^-32. */
        const double slope = (double)below.count * (double)above.count * gap;
        const vp_split split = {below, slope * gap, slope * 0x1p-29, bin};
        if (vp_is_better_split(&split, &best, all))
            best = split;
    }
    return best;
}

#endif
