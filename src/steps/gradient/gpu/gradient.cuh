/* What the gradients share. NORM is one of the following. */
#include "pairs.cuh"

#include "length.cuh"

constexpr bool IS_WHOLE = !is_real<A> && (NORM != L2 || (sizeof(A) <= 2 && !is_real<Out>));
using Gradient = Choose<IS_WHOLE, Wide<A>, Choose<same<A, f32> && same<Out, f32>, f32, f64>>;

/* The low half is the rounded length of the two low bytes of `pair`. No root of an integer below 2^16 is
 * within 1/2048 of a half, so the rough one rounds as the true one does. */
DEVICE u32 byte_length(u32 pair) {
    const f32 square = __int_as_float((i32)add_four_products(0x4B000000, pair, pair)) - 0x1p23F;
    return __float_as_int(rough_root(square) + 0x1p23F);
}

/* Two of those in 16-bit lanes, as far as a byte holds them. */
DEVICE u32 two_byte_lengths(u32 first, u32 second) {
    return __vminu2(__byte_perm(byte_length(first), byte_length(second), 0x5410), 0x00FF00FF);
}

/* Of the two gradients, by NORM. */
DEVICE Out strength(Gradient g, Gradient k) {
    if constexpr (NORM != L2)
        return stored<Out>(absolute(g) + absolute(k));
    else if constexpr (is_real<Gradient>)
        return stored<Out>(length(g, k));
    else
        return stored<Out>(rounded_length((i32)g, (i32)k));
}

/* The gradient down the rows or along them, with differences weighed by `outer`, `middle` and `outer`. */
template <class T> DEVICE T gradient_at(const TileA &a, int row, int x, bool down, int outer, int middle) {
    T differences[3];
    UNROLLED
    for (int i = -1; i <= 1; i++)
        differences[i + 1] = widened<T>(down ? a.at(row + 1, x + i * STEP) : a.at(row + i, x + STEP)) -
                             widened<T>(down ? a.at(row - 1, x + i * STEP) : a.at(row + i, x - STEP));
    return (differences[0] + differences[2]) * (T)outer + differences[1] * (T)middle;
}

/* Two gradients of bytes, those of x and x + 2. Each is BIAS more than its value. */
struct Gradients {
    u32 across, down;
};

DEVICE Gradients two_gradients(const TileA &a, int row, int x, u32 outer, u32 middle) {
    auto difference = [&](int y) { return two_bytes(a, y, x + STEP) - two_bytes(a, y, x - STEP); };
    auto sum = [&](int y) {
        return (two_bytes(a, y, x - STEP) + two_bytes(a, y, x + STEP)) * outer + two_bytes(a, y, x) * middle;
    };
    return {BIAS + (difference(row - 1) + difference(row + 1)) * outer + difference(row) * middle,
            BIAS + sum(row + 1) - sum(row - 1)};
}

/* These are BIAS more too. */
DEVICE u32 two_magnitudes(u32 gradients) {
    return __vmaxu2(gradients, 2 * BIAS - gradients);
}
