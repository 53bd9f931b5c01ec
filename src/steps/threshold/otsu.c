#include "steps/threshold/otsu.h"

#include <math.h>
#include <stdlib.h>

__extension__ typedef unsigned __int128 u128;

/* Wide enough for the cross products below, which reach 2^418. */
enum { LIMBS = 7 };
typedef struct {
    uint64_t limb[LIMBS];
} wide;

static wide widen(u128 value) {
    return (wide){{(uint64_t)value, (uint64_t)(value >> 64)}};
}

static wide multiply(wide a, wide b) {
    wide product = {{0}};
    for (int i = 0; i < LIMBS; i++) {
        u128 carry = 0;
        for (int j = 0; i + j < LIMBS; j++) {
            carry += (u128)a.limb[i] * b.limb[j] + product.limb[i + j];
            product.limb[i + j] = (uint64_t)carry;
            carry >>= 64;
        }
    }
    return product;
}

static wide subtract(wide a, wide b) {
    u128 borrow = 0;
    for (int i = 0; i < LIMBS; i++) {
        u128 difference = (u128)a.limb[i] - b.limb[i] - borrow;
        a.limb[i] = (uint64_t)difference;
        borrow = difference >> 127;
    }
    return a;
}

static bool greater(wide a, wide b) {
    int i = LIMBS - 1;
    while (i > 0 && a.limb[i] == b.limb[i])
        i--;
    return a.limb[i] > b.limb[i];
}

/* The counts and the sums of bin numbers of the two classes. */
typedef struct {
    uint64_t below, above;
    u128 below_sum, above_sum;
} classes;

/* The variance of `split` is gap^2 / (below * above); this is its side of a cross multiplication. */
static wide cross_product(const classes *split, const classes *other) {
    wide gap = subtract(multiply(widen(split->above_sum), widen(split->below)),
                        multiply(widen(split->below_sum), widen(split->above)));
    return multiply(multiply(gap, gap), widen((u128)other->below * other->above));
}

/* The means are below 2^17 and at least 1 apart, so the relative error is under 2^-30. */
static double rough_variance(const classes *split) {
    double below = (double)split->below, above = (double)split->above;
    double gap = (double)split->above_sum / above - (double)split->below_sum / below;
    return below * above * gap * gap;
}

int64_t vp_otsu_split(const uint64_t *counts, int64_t bin_count) {
    classes split = {0}, best = {0};
    for (int64_t bin = 0; bin < bin_count; bin++) {
        split.above += counts[bin];
        split.above_sum += (u128)counts[bin] * bin;
    }
    int64_t best_bin = bin_count - 1;
    double best_variance = 0;
    for (int64_t bin = 0; bin < bin_count; bin++) {
        if (!counts[bin])
            continue;
        split.below += counts[bin];
        split.above -= counts[bin];
        split.below_sum += (u128)counts[bin] * bin;
        split.above_sum -= (u128)counts[bin] * bin;
        if (!split.above)
            return best.below ? best_bin : bin;
        double variance = rough_variance(&split), doubt = best_variance * 0x1p-28;
        if (variance > best_variance + doubt ||
            (variance >= best_variance - doubt &&
             greater(cross_product(&split, &best), cross_product(&best, &split)))) {
            best = split;
            best_bin = bin;
            best_variance = variance;
        }
    }
    return best_bin;
}

vp_bins vp_otsu_bins(double low, double high, bool whole_numbers) {
    if (low >= high || (whole_numbers && high - low < VP_OTSU_MAX_VALUES))
        return (vp_bins){low, high, 0};
    return (vp_bins){low, high, isinf(VP_OTSU_BINS * (high - low)) ? 0x1p-10 : 1};
}

int64_t vp_bin_count(const vp_bins *bins) {
    if (bins->low >= bins->high)
        return 1;
    return bins->shrink == 0 ? (int64_t)(bins->high - bins->low) + 1 : VP_OTSU_BINS;
}

double vp_otsu_level(const vp_bins *bins, int64_t split) {
    if (bins->low > bins->high)
        return INFINITY;
    if (bins->shrink == 0)
        return bins->low + (double)split;
    /* Bins rise with the value, so bisection finds the last double in the split's bin. */
    uint64_t inside = vp_order_key(bins->low), beyond = vp_order_key(bins->high) + 1;
    while (beyond - inside > 1) {
        uint64_t middle = inside + (beyond - inside) / 2;
        *(vp_bin(bins, vp_from_order_key(middle)) <= split ? &inside : &beyond) = middle;
    }
    return vp_from_order_key(inside);
}

bool vp_otsu_classify(double *samples, int64_t count, bool whole_numbers) {
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(samples[i])) {
            low = fmin(low, samples[i]);
            high = fmax(high, samples[i]);
        }
    }
    vp_bins bins = vp_otsu_bins(low, high, whole_numbers);
    uint64_t *counts = calloc(vp_bin_count(&bins), sizeof *counts);
    if (!counts)
        return false;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(samples[i]))
            counts[vp_bin(&bins, samples[i])]++;
    int64_t split = vp_otsu_split(counts, vp_bin_count(&bins));
    free(counts);
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(samples[i]))
            samples[i] = vp_bin(&bins, samples[i]) > split;
        else if (isinf(samples[i]))
            samples[i] = samples[i] > 0 && low <= high;
    }
    return true;
}
