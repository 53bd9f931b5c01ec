/* A formula of bytes whose every term fits 16 bits, as GENERATED for two samples at once.
 *
 * A pair is the number first + 65536 * second, so sums and multiples of pairs are plain arithmetic. A
 * negative first borrows from the second; `lift` is then added to part the lanes, and is 0 where that cannot
 * happen. */
#include "pairs.cuh"

constexpr u32 BOTH = 0x00010001, LIFT = 0x8000 * BOTH;

DEVICE u32 to_lanes(u32 pair, u32 lift) {
    return (pair + lift) ^ lift;
}

DEVICE u32 from_lanes(u32 lanes, u32 lift) {
    return (lanes ^ lift) - lift;
}

#define ON_PAIRS(name, result) \
    DEVICE u32 on_pairs_##name([[maybe_unused]] u32 lift, u32 a, [[maybe_unused]] u32 b = 0, \
                               [[maybe_unused]] u32 c = 0) { \
        return result; \
    }

ON_PAIRS(NEGATE, -a)
ON_PAIRS(ADD, a + b)
ON_PAIRS(SUBTRACT, a - b)
ON_PAIRS(MIN, __vminu2(a + lift, b + lift) - lift)
ON_PAIRS(MAX, __vmaxu2(a + lift, b + lift) - lift)
ON_PAIRS(ABS, on_pairs_MAX(LIFT, a, -a))
ON_PAIRS(AND, from_lanes(to_lanes(a, lift) & to_lanes(b, lift), lift))
ON_PAIRS(OR, from_lanes(to_lanes(a, lift) | to_lanes(b, lift), lift))
ON_PAIRS(XOR, from_lanes(to_lanes(a, lift) ^ to_lanes(b, lift), lift))
ON_PAIRS(SELECT, (((b + lift) & a * 0xFFFF) | ((c + lift) & ~(a * 0xFFFF))) - lift)

/* The difference of the operands fits 16 bits too. */
ON_PAIRS(AT_MOST, (b - a + LIFT) >> 15 & BOTH)
ON_PAIRS(LESS, on_pairs_AT_MOST(lift, a + BOTH, b))
ON_PAIRS(EQUAL, on_pairs_AT_MOST(lift, a, b) & on_pairs_AT_MOST(lift, b, a))
ON_PAIRS(UNEQUAL, on_pairs_EQUAL(lift, a, b) ^ BOTH)

/* `b` is a constant; for a shift it is from 0 to 15. */
ON_PAIRS(MULTIPLY, a *(u32)(i16)b)
ON_PAIRS(SHIFT_LEFT, a << (u16)b)
ON_PAIRS(SHIFT_RIGHT, ((a + lift) >> (u16)b & (0xFFFFU >> (u16)b) * BOTH) - (lift >> (u16)b))

DEVICE u32 stored_pair(u32 pair, int low, int high) {
    const u32 lift = low < 0 ? LIFT : 0;
    if constexpr (!same<Out, u8>)
        return to_lanes(pair, lift);
    pair = low < 0 ? __vmaxu2(pair + lift, lift) : pair;
    return high > 255 ? __vminu2(pair, lift + 255 * BOTH) : pair;
}

DEVICE u32 two_results([[maybe_unused]] const vp_kernel_args &args, [[maybe_unused]] const TileA &a,
                       [[maybe_unused]] const TileB &b, [[maybe_unused]] int row,
                       [[maybe_unused]] int x){GENERATED}

COMPUTE {
    FOR_EACH_OUTPUT(row, x, 4) {
        set_four(out, row, x, two_results(args, a, b, row, x), two_results(args, a, b, row, x + 1));
    }
}
