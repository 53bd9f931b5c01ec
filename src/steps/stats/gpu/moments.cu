/* The state of `stats`. A thread adds in registers, a block in shared memory, and then the block adds to the
 * state. */
#include "key_range.cuh"

#include "block_sums.cuh"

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
