/* Adding to the exact sums of moments.h, for both devices. Before this comes the device's type `vp_row`, and
 * its vp_add_to_word(row, index, amount).
 *
 * That is too slow for each sample, so kernels first add in a frame. They scale the samples until the largest
 * has a few digits of 22 bits, and split each into those. Digits, and the products of two, add up exactly in
 * doubles, 512 at a time. Only a sample with bits below the lowest digit takes the slow way. */
#ifndef VP_EXACT_SUMS_H
#define VP_EXACT_SUMS_H

enum { VP_DIGIT_BITS = 22, VP_MOST_DIGITS = 4, VP_MOST_IN_A_FRAME = 512 };

/* Adds value * 2^place to the number that starts at `word`. */
VP_ON_BOTH void vp_add_term(vp_row row, int word, long long value, int place) {
    vp_word rest = value < 0 ? 0 - (vp_word)value : (vp_word)value;
    word += place / VP_LIMB_BITS;
    for (int shift = place % VP_LIMB_BITS; rest; rest >>= VP_LIMB_BITS - shift, shift = 0, word++) {
        const int limb = (int)(rest << shift & VP_LIMB_MASK);
        if (limb)
            vp_add_to_word(row, word, value < 0 ? -limb : limb);
    }
}

/* The slow way, for a finite sample. */
VP_SELDOM_ON_BOTH void vp_add_sample(vp_row row, vp_moment_layout layout, double sample) {
    enum { SIGNIFICANT_BITS = 53, LOW_BITS = 26 };
    int exponent = 0;
    frexp(sample, &exponent);
    const int place =
        exponent - SIGNIFICANT_BITS > layout.unit ? exponent - SIGNIFICANT_BITS - layout.unit : 0;
    const long long whole = (long long)ldexp(sample, -place - layout.unit);
    const long long high = whole / (1 << LOW_BITS), low = whole % (1 << LOW_BITS);
    vp_add_term(row, VP_SUM_WORD, whole, place);
    vp_add_term(row, layout.square_word, low * low, 2 * place);
    vp_add_term(row, layout.square_word, 2 * high * low, 2 * place + LOW_BITS);
    vp_add_term(row, layout.square_word, high * high, 2 * (place + LOW_BITS));
}

/* The exponent of the lowest digit of a frame that holds `largest`, with `spare` bits above it. */
VP_ON_BOTH int vp_frame_for(vp_moment_layout layout, int digits, double largest, int spare) {
    enum { LEAST_WITH_AN_INVERSE = -1000 };
    const int least = layout.unit > LEAST_WITH_AN_INVERSE ? layout.unit : (int)LEAST_WITH_AN_INVERSE;
    int exponent = 0;
    frexp(largest, &exponent);
    exponent += spare - digits * VP_DIGIT_BITS;
    return largest != 0 && exponent > least ? exponent : least;
}

/* What digit k of a scaled sample counts in. */
VP_ON_BOTH double vp_digit_unit(int k) {
    return k == 0 ? 1 : k == 1 ? 0x1p22 : k == 2 ? 0x1p44 : 0x1p66;
}

/* To add this and subtract it again rounds to a multiple of that. */
VP_ON_BOTH double vp_digit_rounder(int k) {
    return 0x1.8p52 * vp_digit_unit(k);
}

/* These two take a frame's sum of digit k, and of the products of the digits j <= k, each in its own units.
 */
VP_ON_BOTH void vp_add_digits(vp_row row, vp_moment_layout layout, int frame, int k, long long sum) {
    vp_add_term(row, VP_SUM_WORD, sum, frame - layout.unit + k * VP_DIGIT_BITS);
}

VP_ON_BOTH void vp_add_products(vp_row row, vp_moment_layout layout, int frame, int j, int k, long long sum) {
    vp_add_term(row, layout.square_word, sum, 2 * (frame - layout.unit) + (j + k) * VP_DIGIT_BITS + (j < k));
}

#endif
