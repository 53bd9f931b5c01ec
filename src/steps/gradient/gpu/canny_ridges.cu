/* From canny_gradient.cu's samples to 0, weak or strong. The numbers are the two thresholds. */
#include "cell.cuh"

/* Positive floats compare as their bits do. */
using Bits = Choose<is_real<A>, i64, i32>;

template <class T> DEVICE Bits bits_of(T sample) {
    if constexpr (is_real<A>)
        return (Bits)__double_as_longlong(absolute(sample));
    else
        return (Bits)sample;
}

/* The same in two 16-bit lanes, where 4 is added to the other side instead. The outputs are the high bytes.
 */
DEVICE u32 two_outputs(const TileA &a, int row, int x, u32 low, u32 high) {
    constexpr u32 BOTH = 0x00010001, TOP = 0x8000 * BOTH;
    auto at = [&](int dx, int dy) { return a.word(row + dy, x + dx * STEP); };
    auto pick = [](u32 mask, u32 if_set, u32 if_clear) { return (mask & if_set) | (~mask & if_clear); };
    const u32 is_odd = (at(0, 0) & BOTH) * 0xFFFF, is_diagonal = (at(0, 0) >> 1 & BOTH) * 0xFFFF;
    const u32 straight =
        pick(is_odd, __vmaxu2(at(0, -1) + 4 * BOTH, at(0, 1)), __vmaxu2(at(-1, 0) + 4 * BOTH, at(1, 0)));
    const u32 diagonal =
        pick(is_odd, __vmaxu2(at(1, -1), at(-1, 1)), __vmaxu2(at(-1, -1), at(1, 1))) + 4 * BOTH;
    const u32 own = at(0, 0) | TOP | 3 * BOTH;
    const u32 is_ridge = (own - __vmaxu2(pick(is_diagonal, diagonal, straight), (low + 4) * BOTH)) & TOP;
    const u32 is_strong = (own - (high + 4) * BOTH) & is_ridge;
    return (is_ridge >> 7) + (is_strong >> 14) * 0x7F00;
}

DEVICE void compute_singly(const vp_kernel_args &args, const TileA &a, TileOut &out) {
    const Bits low = bits_of(args.numbers[0]), high = bits_of(args.numbers[1]);
    FOR_EACH_OUTPUT(row, x, 1) {
        auto at = [&](int dx, int dy) { return bits_of(a.at(row + dy, x + dx * STEP)); };
        const Bits magnitude = at(0, 0) & ~3;
        const bool is_odd = at(0, 0) & 1, is_diagonal = at(0, 0) & 2;
        /* What the magnitude must exceed. In a row or a column it may tie with the second neighbour. */
        const Bits across = larger(at(-1, 0), at(1, 0) - 4), downward = larger(at(0, -1), at(0, 1) - 4);
        const Bits falling = larger(at(-1, -1), at(1, 1)), rising = larger(at(1, -1), at(-1, 1));
        const Bits rival = is_diagonal ? (is_odd ? rising : falling) : (is_odd ? downward : across);
        out.set(row, x, magnitude <= larger(rival, low) ? 0 : magnitude > high ? 255 : 1);
    }
}

COMPUTE {
    if constexpr (same<A, i16>) {
        /* No magnitude comes near this. */
        const u32 low = smaller((u32)args.numbers[0], 0x7000U), high = smaller((u32)args.numbers[1], 0x7000U);
        FOR_EACH_OUTPUT(row, x, 4) {
            out.set_word(row, x,
                         __byte_perm(two_outputs(a, row, x, low, high), two_outputs(a, row, x + 2, low, high),
                                     0x7531));
        }
    } else {
        compute_singly(args, a, out);
    }
}
