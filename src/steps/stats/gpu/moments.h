/* The state of `stats`, and the table's row that follows from it, for both devices. It follows ruler.h.
 *
 * The sum of the finite samples and that of their squares are exact, so no order of adding can change them.
 * Each is a long whole number, in units of the type's least step or of its square. A word holds a limb of 16
 * bits, with a sign and with room for carries, which are made only at the end. */
#ifndef VP_MOMENTS_H
#define VP_MOMENTS_H

enum {
    VP_LIMB_BITS = 16,
    VP_LIMB_MASK = (1 << VP_LIMB_BITS) - 1,
    VP_COUNT_LIMBS = 4,
    VP_MOST_SUM_LIMBS = 137
};

/* A row holds the number of NaNs, the sum, the squares, and the keys of the range with its infinities. */
enum { VP_MISSING_WORD = 0, VP_SUM_WORD = 1 };
typedef struct {
    int unit; /* the least step is 2^unit */
    int sum_limbs, square_word, range_word, words;
} vp_moment_layout;

/* For samples of `real_bytes`, which is 0 for whole numbers. */
VP_ON_BOTH vp_moment_layout vp_lay_out_moments(int real_bytes) {
    const int unit = real_bytes == 8 ? -1074
                     : real_bytes    ? -149
                                     : 0,
              top = real_bytes == 8 ? 1024
                    : real_bytes    ? 128
                                    : 32;
    const int limbs = (top - unit + VP_LIMB_BITS - 1) / VP_LIMB_BITS + VP_COUNT_LIMBS + 1;
    const int range_word = VP_SUM_WORD + 3 * limbs - VP_COUNT_LIMBS;
    const vp_moment_layout layout = {unit, limbs, VP_SUM_WORD + limbs, range_word, range_word + 2};
    return layout;
}

/* Leaves each limb within its 16 bits, and the number without its sign. Returns whether it was negative. */
VP_SELDOM_ON_BOTH bool vp_carry_limbs(long long *limbs, int count) {
    long long carry = 0;
    for (int i = 0; i < count; i++) {
        carry += limbs[i];
        limbs[i] = carry & VP_LIMB_MASK;
        carry = (carry - limbs[i]) / (VP_LIMB_MASK + 1);
    }
    const bool is_negative = carry < 0;
    carry = 1;
    for (int i = 0; is_negative && i < count; i++) {
        carry += limbs[i] ^ VP_LIMB_MASK;
        limbs[i] = carry & VP_LIMB_MASK;
        carry >>= VP_LIMB_BITS;
    }
    return is_negative;
}

/* value * 2^exponent, which need not be within the range of a double. */
typedef struct {
    double value;
    int exponent;
} vp_scaled;

/* Rounds to the nearest. */
VP_ON_BOTH vp_scaled vp_round_limbs(const long long *limbs, int count) {
    while (count && !limbs[count - 1])
        count--;
    int bits = count * VP_LIMB_BITS;
    long long top = 0;
    for (; bits && top < 1LL << (61 - VP_LIMB_BITS); bits -= VP_LIMB_BITS)
        top = top << VP_LIMB_BITS | limbs[bits / VP_LIMB_BITS - 1];
    for (; bits && top < 1LL << 61; bits--)
        top = 2 * top + (limbs[(bits - 1) / VP_LIMB_BITS] >> (bits - 1) % VP_LIMB_BITS & 1);
    /* Whatever lies below can only break a tie. */
    bool has_more = bits && (limbs[bits / VP_LIMB_BITS] & ((1 << bits % VP_LIMB_BITS) - 1));
    for (int i = 0; i < bits / VP_LIMB_BITS; i++)
        has_more = has_more || limbs[i];
    const vp_scaled scaled = {(double)(top | (long long)has_more), bits};
    return scaled;
}

/* Turns the squares into count * squares - sum^2, which is count^2 times the variance. They have twice the
 * limbs. */
VP_SELDOM_ON_BOTH void vp_spread_of(long long *squares, const long long *sum, int limbs, vp_word count) {
    vp_carry_limbs(squares, 2 * limbs);
    for (int i = 2 * limbs - VP_COUNT_LIMBS - 1; i >= 0; i--) {
        const long long limb = squares[i];
        squares[i] = 0;
        for (int k = 0; limb && k < VP_COUNT_LIMBS; k++)
            squares[i + k] += limb * (long long)(count >> VP_LIMB_BITS * k & VP_LIMB_MASK);
    }
    for (int i = 0; i < limbs; i++)
        for (int k = 0; sum[i] && k < limbs; k++)
            squares[i + k] -= sum[i] * sum[k];
    vp_carry_limbs(squares, 2 * limbs);
}

/* A row of the table. */
typedef struct {
    double count, missing, min, max, mean, std, sum;
} vp_stats;

/* `samples` is how many a channel has. `room` is three times the limbs of the sum. */
VP_ON_BOTH vp_stats vp_stats_of(const vp_word *row, vp_moment_layout layout, vp_word samples,
                                long long *room) {
    const double nan = vp_from_order_key(0xFFF8000000000000ULL);
    const vp_word count = samples - row[VP_MISSING_WORD];
    const vp_range range = vp_range_of(row + layout.range_word);
    vp_stats stats = {(double)count, (double)row[VP_MISSING_WORD], nan, nan, nan, nan, 0};
    if (!count)
        return stats;
    /* Adding 0 makes every zero positive, whichever came first. */
    stats.min = range.low + 0;
    stats.max = range.high + 0;
    if (range.low == -INFINITY || range.high == INFINITY) {
        stats.mean = stats.sum = range.high != INFINITY   ? range.low
                                 : range.low != -INFINITY ? range.high
                                                          : nan;
        return stats;
    }
    const int limbs = layout.sum_limbs;
    for (int i = 0; i < 3 * limbs; i++)
        room[i] = VP_SUM_WORD + i < layout.range_word ? (long long)row[VP_SUM_WORD + i] : 0;
    const double sign = vp_carry_limbs(room, limbs) ? -1 : 1;
    const vp_scaled sum = vp_round_limbs(room, limbs);
    stats.sum = ldexp(sign * sum.value, sum.exponent + layout.unit);
    /* It is rounded twice, which could take it just outside the range. */
    const double mean = ldexp(sign * sum.value / stats.count, sum.exponent + layout.unit);
    stats.mean = mean < stats.min ? stats.min : mean > stats.max ? stats.max : mean;
    vp_spread_of(room + limbs, room, limbs, count);
    const vp_scaled spread = vp_round_limbs(room + limbs, 2 * limbs);
    stats.std = ldexp(sqrt(spread.value * (1 + spread.exponent % 2)) / stats.count,
                      spread.exponent / 2 + layout.unit);
    return stats;
}

#endif
