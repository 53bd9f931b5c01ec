/* OR_EQUAL: a neighbour that equals the centre sets its bit. */
#include "cell.cuh"

/* Bit 0 is the left neighbour; the bits go up anticlockwise. */
DEVICE int ring_x(int bit) {
    return bit <= 1 || bit == 7 ? -STEP : bit == 2 || bit == 6 ? 0 : STEP;
}

DEVICE int ring_y(int bit) {
    return bit % 4 == 0 ? 0 : bit < 4 ? 1 : -1;
}

/* The compiler splits these into more instructions when it sees them written out. */
DEVICE u32 majority_with_complement(u32 a, u32 complemented, u32 c) {
#if __CUDA_ARCH__ >= 500
    u32 result;
    asm("lop3.b32 %0, %1, %2, %3, 0xB2;" : "=r"(result) : "r"(a), "r"(complemented), "r"(c));
    return result;
#else
    return (a & ~complemented) | (c & (a | ~complemented));
#endif
}

DEVICE u32 top_bits_from(u32 top, u32 rest) {
#if __CUDA_ARCH__ >= 500
    u32 result;
    asm("lop3.b32 %0, %1, %2, 0x80808080, 0xE4;" : "=r"(result) : "r"(top), "r"(rest));
    return result;
#else
    return (top & 0x80808080) | (rest & 0x7F7F7F7F);
#endif
}

/* Four bytes a word: n > c is the carry out of n + ~c, found without letting it cross into the next byte. */
DEVICE u32 four_codes(const TileA &a, int row, int x) {
    constexpr u32 LOW_BITS = 0x7F7F7F7F;
    u32 centre = a.word(row, x), addend = (OR_EQUAL ? 0x80808080 : LOW_BITS) - (centre & LOW_BITS), codes = 0;
    UNROLLED
    for (int bit = 0; bit < 8; bit++) {
        u32 neighbour = a.word(row + ring_y(bit), x + ring_x(bit));
        u32 carries = majority_with_complement(neighbour, centre, (neighbour & LOW_BITS) + addend);
        codes = bit ? top_bits_from(carries, codes >> 1) : carries;
    }
    return codes;
}

/* For the 16-bit samples x and x + 1. A neighbour that is clamped between the centre and the next value
 * differs from the centre by its bit. */
DEVICE u32 two_codes(const TileA &a, int row, int x) {
    constexpr u32 ONES = 0x00010001;
    auto unsigned_at = [&](int y, int at) { return a.word(y, at) ^ (same<A, i16> ? 0x80008000 : 0); };
    const u32 centre = unsigned_at(row, x);
    const u32 low = OR_EQUAL ? __vmaxu2(centre, ONES) - ONES : centre;
    const u32 high = OR_EQUAL ? centre : __vminu2(centre, ~ONES) + ONES;
    u32 codes = 255 * (OR_EQUAL * ONES - centre);
    UNROLLED
    for (int bit = 0; bit < 8; bit++)
        codes += __vminu2(__vmaxu2(unsigned_at(row + ring_y(bit), x + ring_x(bit)), low), high) << bit;
    return codes;
}

/* In the low byte. Adding the bits as floats leaves the integer unit to the comparisons. */
DEVICE u32 one_code(const TileA &a, int row, int x) {
    const A centre = a.at(row, x);
    f32 code = 0x1p23F;
    UNROLLED
    for (int bit = 0; bit < 8; bit++) {
        const A neighbour = a.at(row + ring_y(bit), x + ring_x(bit));
        code = __fmaf_rn((OR_EQUAL ? neighbour >= centre : neighbour > centre) ? 1.0F : 0.0F, (f32)(1 << bit),
                         code);
    }
    return __float_as_int(code);
}

COMPUTE {
    FOR_EACH_OUTPUT(row, x, 4) {
        if constexpr (same<A, u8>) {
            out.set_word(row, x, four_codes(a, row, x));
        } else if constexpr (sizeof(A) == 2) {
            out.set_word(row, x, __byte_perm(two_codes(a, row, x), two_codes(a, row, x + 2), 0x6420));
        } else {
            UNROLLED
            for (int i = x; i < x + 4; i++)
                out.set_bytes(row, i, one_code(a, row, i), 0);
        }
    }
}
