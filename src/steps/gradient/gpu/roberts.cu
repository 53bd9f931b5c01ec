#include "gradient.cuh"

/* |p - q|, at most 255, in two 16-bit lanes. */
DEVICE u32 lane_distance(u32 p, u32 q) {
    return __vminu2(__vmaxu2(p, q) - __vminu2(p, q), 0x00FF00FF);
}

DEVICE u32 four_bytes(u32 a, u32 b, u32 c, u32 d) {
    if constexpr (NORM == SUM) {
        auto even = [](u32 word) { return word & 0x00FF00FF; };
        auto odd = [](u32 word) { return __byte_perm(word, 0, 0x4341); };
        return lane_distance(even(a) + even(c), even(b) + even(d)) +
               (lane_distance(odd(a) + odd(c), odd(b) + odd(d)) << 8);
    }
    u32 g = __vabsdiffu4(a, d), k = __vabsdiffu4(c, b);
    if constexpr (NORM == L1)
        return __vaddus4(g, k);
    const u32 even = __byte_perm(g, k, 0x6240), odd = __byte_perm(g, k, 0x7351);
    return __byte_perm(two_byte_lengths(even & 0xFFFF, even >> 16), two_byte_lengths(odd & 0xFFFF, odd >> 16),
                       0x6240);
}

COMPUTE {
    if constexpr (same<A, u8> && same<Out, u8>) {
        FOR_EACH_OUTPUT(row, x, 4) {
            out.set_word(row, x,
                         four_bytes(a.word(row, x), a.word(row, x + STEP), a.word(row + 1, x),
                                    a.word(row + 1, x + STEP)));
        }
    } else {
        FOR_EACH_OUTPUT(row, x, 1) {
            Gradient g = (Gradient)a.at(row, x) - (Gradient)a.at(row + 1, x + STEP);
            Gradient k = (Gradient)a.at(row + 1, x) - (Gradient)a.at(row, x + STEP);
            out.set(row, x, NORM == SUM ? stored<Out>(absolute(g + k)) : strength(g, k));
        }
    }
}
