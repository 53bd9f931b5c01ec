/* With each row of three sorted, the median of nine is the middle of the greatest low, the middle middle and
 * the least high. Each sorted row serves three windows. */
#include "cell_lanes.cuh"

#if __CUDA_ARCH__ >= 900
constexpr bool HAS_THREE_WAY = same<Lane, u32> || same<Lane, i32>;
#else
constexpr bool HAS_THREE_WAY = false;
#endif

DEVICE Lane lowest(Lane a, Lane b, Lane c) {
    return lower(lower(a, b), c);
}

DEVICE Lane highest(Lane a, Lane b, Lane c) {
    return higher(higher(a, b), c);
}

/* Calls that have the same `a` and `b` share half of their work. */
DEVICE Lane middle(Lane a, Lane b, Lane c) {
    return higher(lower(a, b), lower(higher(a, b), c));
}

/* Written out, the compiler would factor the products into additions again. */
DEVICE u32 multiply_add(u32 a, u32 b, u32 c) {
#if __CUDA_ARCH__ >= 500
    asm("mad.lo.u32 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    return c;
#else
    return a * b + c;
#endif
}

struct Triple {
    Lane low, middle, high;
};

/* Where the least and the greatest of three take one instruction each, the middle is what they leave of the
 * sum. */
template <class T> DEVICE Triple sort(T a, T b, T c, u32 one) {
    Lane low = lowest(a, b, c), high = highest(a, b, c);
    if constexpr (HAS_THREE_WAY && !is_real<T>)
        return {low,
                (Lane)multiply_add(high, -one,
                                   multiply_add(low, -one, multiply_add(c, one, multiply_add(b, one, a)))),
                high};
    else
        return {low, middle(a, b, c), high};
}

struct Column {
    Lane medians[CELL_ROWS], largest[CELL_ROWS];
};

DEVICE Column column_of_medians(const TileA &a, int x, u32 one) {
    Triple rows[CELL_ROWS + 2];
    UNROLLED
    for (int row = -1; row <= CELL_ROWS; row++) {
        Lane left = lane_at(a, row, x - STEP), centre = lane_at(a, row, x), right = lane_at(a, row, x + STEP);
        rows[row + 1] = x / STEP % 2 ? sort(left, centre, right, one) : sort(centre, right, left, one);
    }
    Column column;
    UNROLLED
    for (int row = 0; row < CELL_ROWS; row++) {
        const Triple &p = rows[row | 1], &q = rows[(row | 1) + 1], &r = rows[row % 2 ? row + 2 : row];
        column.medians[row] = sort(highest(p.low, q.low, r.low), lowest(p.high, q.high, r.high),
                                   middle(p.middle, q.middle, r.middle), one)
                                  .middle;
        column.largest[row] = highest(p.high, q.high, r.high);
    }
    return column;
}

COMPUTE {
    UNROLLED
    for (int x = 0; x < CELL_SAMPLES; x += PAIRED ? 4 / bytes_of<A> : 1) {
        Column first = column_of_medians(a, x, args.one),
               second = same<A, u8> ? column_of_medians(a, x + 1, args.one) : first;
        UNROLLED
        for (int row = 0; row < CELL_ROWS; row++) {
            if constexpr (same<A, u8>)
                out.set_word(row, x, __byte_perm((u32)first.medians[row], (u32)second.medians[row], 0x7351));
            else if constexpr (PAIRED)
                out.set_word(row, x, (u32)first.medians[row]);
            else
                out.set(row, x, from_lane(first.medians[row], first.largest[row]));
        }
    }
}
