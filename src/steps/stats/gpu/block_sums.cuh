/* How threads add samples of the type A to the exact sums of moments.h. */
#pragma once

#include "ruler.h"

#include "moments.h"

/* The block's words have 32 bits, for which shared memory has quick atomics. A block may have none. */
struct vp_row {
    i32 *of_block;
    u64 *of_state;
};

DEVICE void vp_add_to_word(vp_row row, int index, int amount) {
    if (!row.of_block) {
        atomicAdd(&row.of_state[index], (u64)(i64)amount);
        return;
    }
    const i64 sum = (i64)(i32)atomicAdd((u32 *)&row.of_block[index], (u32)amount) + amount;
    if (sum != (i32)sum)
        atomicAdd(&row.of_state[index], (u64)(sum - (i32)sum));
}

#include "exact_sums.h"

DEVICE vp_moment_layout layout() {
    return vp_lay_out_moments(is_real<A> ? bytes_of<A> : 0);
}

constexpr int FRAME_DIGITS = same<A, f64> ? VP_MOST_DIGITS : 2;

/* The sums of a frame, as exact_sums.h describes it. */
struct DigitSums {
    f64 sums[FRAME_DIGITS], products[FRAME_DIGITS][FRAME_DIGITS];
};

static __device__ __noinline__ void add_frame(vp_row row, int frame, DigitSums of) {
    UNROLLED
    for (int k = 0; k < FRAME_DIGITS; k++) {
        vp_add_digits(row, layout(), frame, k, (i64)(of.sums[k] * (1 / vp_digit_unit(k))));
        UNROLLED
        for (int j = 0; j <= k; j++)
            vp_add_products(row, layout(), frame, j, k,
                            (i64)(of.products[j][k] * (1 / (vp_digit_unit(j) * vp_digit_unit(k)))));
    }
}

/* A thread does not know its largest sample beforehand, so its frame moves up when one does not fit. */
struct FramedSums {
    static constexpr int SPARE_BITS = 4;
    DigitSums so_far = {};
    f64 scale = 0, limit = 0;
    int frame = 0, count = 0;

    DEVICE void finish(vp_row row) {
        if (count)
            add_frame(row, frame, so_far);
        so_far = {};
        count = 0;
    }

    DEVICE void add(vp_row row, A sample) {
        const f64 value = to_f64(sample);
        if (!(fabs(value) < limit) || count == VP_MOST_IN_A_FRAME) {
            if (!is_finite(sample))
                return;
            finish(row);
            if (fabs(value) >= limit) {
                frame = vp_frame_for(layout(), FRAME_DIGITS, fabs(value), SPARE_BITS);
                scale = ldexp(1.0, -frame);
                limit = ldexp(1.0, frame + FRAME_DIGITS * VP_DIGIT_BITS);
            }
        }
        const f64 scaled = value * scale;
        f64 digits[FRAME_DIGITS], rest = scaled;
        UNROLLED
        for (int k = FRAME_DIGITS - 1; k >= 0; k--) {
            digits[k] = rest + vp_digit_rounder(k) - vp_digit_rounder(k);
            rest -= digits[k];
        }
        if (is_real<A> && (rest != 0 || (same<A, f64> && scaled == 0 && value != 0))) {
            vp_add_sample(row, layout(), value);
            return;
        }
        count++;
        UNROLLED
        for (int k = 0; k < FRAME_DIGITS; k++) {
            so_far.sums[k] += digits[k];
            /* These are exact, so fusing them changes nothing. */
            UNROLLED
            for (int j = 0; j <= k; j++)
                so_far.products[j][k] = __fma_rn(digits[j], digits[k], so_far.products[j][k]);
        }
    }
};
