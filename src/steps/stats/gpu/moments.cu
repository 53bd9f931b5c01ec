/* The state of `stats`. A thread adds in registers, a block in shared memory, and then the block adds to the
 * state. */
#include "key_range.cuh"

#include "ruler.h"

#include "moments.h"

/* The block's words have 32 bits, for which shared memory has quick atomics. */
struct vp_row {
    i32 *of_block;
    u64 *of_state;
};

DEVICE void vp_add_to_word(vp_row row, int index, int amount) {
    const i64 sum = (i64)(i32)atomicAdd((u32 *)&row.of_block[index], (u32)amount) + amount;
    if (sum != (i32)sum)
        atomicAdd(&row.of_state[index], (u64)(sum - (i32)sum));
}

#include "exact_sums.h"

DEVICE vp_moment_layout layout() {
    return vp_lay_out_moments(is_real<A> ? bytes_of<A> : 0);
}

template <class T> DEVICE T sum_of_warp(T value) {
    for (int distance = 1; distance < 32; distance *= 2)
        value += shuffle_xor(value, distance);
    return value;
}

/* For samples of up to 16 bits. */
struct ShortSums {
    i64 sum = 0;
    u64 squares = 0;

    DEVICE void add(vp_row /* row */, A sample) {
        sum += (i32)sample;
        squares += (u64)((u32)(i32)sample * (u32)(i32)sample);
    }

    DEVICE void finish(vp_row row) const {
        const i64 all = sum_of_warp(sum), all_squares = (i64)sum_of_warp(squares);
        if (threadIdx.x % 32 == 0) {
            vp_add_term(row, VP_SUM_WORD, all, 0);
            vp_add_term(row, layout().square_word, all_squares, 0);
        }
    }
};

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

struct Moments {
    vp_row row;
    Choose<sizeof(A) <= 2, ShortSums, FramedSums> sums;
    KeyRange range;
    u32 missing = 0;

    DEVICE void add(A sample, u32 /* channel */) {
        if (is_real<A> && to_f64(sample) != to_f64(sample)) {
            missing++;
            return;
        }
        range.add(sample);
        sums.add(row, sample);
    }
};

KERNEL {
    __shared__ i32 of_block[3 * VP_MOST_SUM_LIMBS];
    u64 *const of_state = row_of(args.out, own_channel(args));
    for (int i = (int)threadIdx.x; i < layout().range_word; i += THREADS)
        of_block[i] = 0;
    __syncthreads();
    Moments moments = {{of_block, of_state}, {}, {}};
    add_all(args, moments);
    moments.sums.finish(moments.row);
    moments.range.merge_into(of_state + layout().range_word);
    const u32 missing = sum_of_warp(moments.missing);
    if (threadIdx.x % 32 == 0 && missing)
        atomicAdd(&of_state[VP_MISSING_WORD], (u64)missing);
    __syncthreads();
    for (int i = (int)threadIdx.x; i < layout().range_word; i += THREADS)
        if (of_block[i])
            atomicAdd(&of_state[i], (u64)(i64)of_block[i]);
}
