/* USED_LOW and USED_HIGH have 31 bits each, for the weights that are not 0. PAIRED_SUMS: bytes whose sums fit
 * 16 bits, with numbers[2] added, and are then divided by 2^PLACES. */
#include "pairs.cuh"
#include "sums.cuh"

constexpr int WIDTH = LEFT + 1 + RIGHT, AREA = WIDTH * (UP + 1 + DOWN);
constexpr u64 USED = (u64)USED_HIGH << 31 | USED_LOW;

DEVICE Out one_output(const vp_kernel_args &args, const TileA &a, int row, int x) {
    Sum sum = NO_SUM;
    UNROLLED
    for (int k = 0; k < AREA; k++)
        if (USED >> k & 1)
            sum += small_weight(args, k) *
                   widened<Sum>(a.at(row + k / WIDTH - UP, x + (k % WIDTH - LEFT) * STEP));
    return finish<Out>(args, sum);
}

/* For the bytes x and x + 2. Each lane is ZERO more than its value. */
DEVICE u32 two_outputs(const vp_kernel_args &args, const TileA &a, int row, int x) {
    constexpr u32 ONES = 0x00010001, ZERO = 0x8000 * ONES;
    u32 sums = ZERO + (i32)args.numbers[2] * ONES;
    UNROLLED
    for (int k = 0; k < AREA; k++)
        if (USED >> k & 1)
            sums += args.own.i32[k] * two_bytes(a, row + k / WIDTH - UP, x + (k % WIDTH - LEFT) * STEP);
    if constexpr (same<Out, i16>)
        return sums ^ ZERO;
    if constexpr (PLACES > 0)
        sums += ((1 << PLACES >> 1) - 1) * ONES + (sums >> PLACES & ONES);
    return __vminu2(__vmaxu2(sums, ZERO), ZERO + (255 << PLACES) * ONES) >> PLACES;
}

COMPUTE {
    FOR_EACH_OUTPUT(row, x, PAIRED_SUMS ? 4 : 1) {
        if constexpr (PAIRED_SUMS)
            set_four(out, row, x, two_outputs(args, a, row, x), two_outputs(args, a, row, x + 1));
        else
            out.set(row, x, one_output(args, a, row, x));
    }
}
