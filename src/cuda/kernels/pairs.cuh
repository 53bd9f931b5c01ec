/* Bytes in the two 16-bit lanes of a word, so that one instruction serves two samples. */
#include "cell.cuh"

/* Keeps both 16-bit lanes of a word positive, so that they never borrow from each other. */
constexpr u32 BIAS = 0x10001000;

/* From lanes that are BIAS more than their values, to i16. */
DEVICE u32 two_signed(u32 biased) {
    return (biased + (0x80008000 - BIAS)) ^ 0x80008000;
}

/* The bytes x and x + 2. */
template <class T> DEVICE u32 two_bytes(const T &tile, int row, int x) {
    auto of_word = [&](int at) { return __byte_perm(tile.home(row, at), 0, at & 1 ? 0x4341 : 0x4240); };
    return x & 2 ? __byte_perm(of_word(x), of_word(x + 2), 0x5432) : of_word(x);
}

/* From the results for x and x + 2, and those for x + 1 and x + 3. */
DEVICE void set_four(TileOut &out, int row, int x, u32 even, u32 odd) {
    if constexpr (same<Out, u8>) {
        out.set_word(row, x, __byte_perm(even, odd, 0x6240));
    } else {
        out.set_word(row, x, __byte_perm(even, odd, 0x5410));
        out.set_word(row, x + 2, __byte_perm(even, odd, 0x7632));
    }
}
