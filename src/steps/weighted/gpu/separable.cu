/* gaussian and box, whole or along one axis. WEIGHTED: there are weights. PAIRED_SUMS: bytes whose sums down
 * a column fit 16 bits, and whose weights fit 8. */
#include "cell.cuh"
#include "sums.cuh"

constexpr int WIDTH = LEFT + 1 + RIGHT, HEIGHT = UP + 1 + DOWN, AREA = WIDTH * HEIGHT;
/* The mean of a few bytes, odd in number, is further from a half than a product with 24 binary places errs.
 */
constexpr bool HAS_NO_TIES = FINISH == DIVIDE_WHOLE_BY_FEW && same<Out, u8> && AREA % 2 && AREA < 256;

DEVICE Sum row_weight(const vp_kernel_args &args, int index) {
    return WEIGHTED && WIDTH > 1 ? small_weight(args, index) : 1;
}

DEVICE Sum column_weight(const vp_kernel_args &args, int index) {
    return WEIGHTED && HEIGHT > 1 ? small_weight(args, (WIDTH > 1 ? WIDTH : 0) + index) : 1;
}

/* The sums down the columns x and x + 1, for an even x. The weights are symmetric. */
DEVICE u32 two_columns(const vp_kernel_args &args, const TileA &a, int row, int x) {
    auto two_bytes = [&](int k) { return __byte_perm(a.home(row - UP + k, x), 0, x & 2 ? 0x4342 : 0x4140); };
    u32 sums = HEIGHT % 2 ? two_bytes(UP) * (u32)column_weight(args, UP) : 0;
    UNROLLED
    for (int k = 0; k < HEIGHT / 2; k++)
        sums += (two_bytes(k) + two_bytes(HEIGHT - 1 - k)) * (u32)column_weight(args, k);
    return sums;
}

/* Whole numbers can be added in any order, and columns first suits the lanes. */
DEVICE void smooth_bytes(const vp_kernel_args &args, const TileA &a, TileOut &out, int row) {
    constexpr int FIRST = -(LEFT * STEP + 1) / 2 * 2, PAIRS = (CELL_SAMPLES + RIGHT * STEP - FIRST + 1) / 2;
    u32 columns[PAIRS];
    UNROLLED
    for (int pair = 0; pair < PAIRS; pair++)
        columns[pair] = two_columns(args, a, row, FIRST + 2 * pair);
    UNROLLED
    for (int x = 0; x < CELL_SAMPLES; x++) {
        u32 sum = 1 << SHIFT >> 1;
        UNROLLED
        for (int k = 0; k < WIDTH; k++) {
            const int at = x + (k - LEFT) * STEP - FIRST;
            const auto weight = (u32)row_weight(args, k);
            if (at % 2 == 0)
                sum = add_two_products(
                    sum, columns[at / 2],
                    weight | (STEP == 1 && k + 1 < WIDTH ? (u32)row_weight(args, k + 1) << 8 : 0));
            else if (STEP > 1 || k == 0)
                sum = add_two_products(sum, columns[at / 2], weight << 8);
        }
        if constexpr (SHIFT > 0)
            out.set_bytes(row, x, sum, SHIFT / 8);
        else if constexpr (HAS_NO_TIES)
            out.set_bytes(row, x, sum * (((1 << 24) + AREA / 2) / AREA) + (1 << 23), 3);
        else
            out.set(row, x, finish<Out>(args, (Sum)sum));
    }
}

DEVICE void smooth_column(const vp_kernel_args &args, const TileA &a, TileOut &out, int x) {
    Sum rows[CELL_ROWS + HEIGHT - 1];
    UNROLLED
    for (int row = 0; row < CELL_ROWS + HEIGHT - 1; row++) {
        rows[row] = row_weight(args, 0) * widened<Sum>(a.at(row - UP, x - LEFT * STEP));
        UNROLLED
        for (int k = 1; k < WIDTH; k++)
            rows[row] += row_weight(args, k) * widened<Sum>(a.at(row - UP, x + (k - LEFT) * STEP));
    }
    UNROLLED
    for (int row = 0; row < CELL_ROWS; row++) {
        Sum sum = column_weight(args, 0) * rows[row];
        UNROLLED
        for (int k = 1; k < HEIGHT; k++)
            sum += column_weight(args, k) * rows[row + k];
        out.set(row, x, finish<Out>(args, sum));
    }
}

COMPUTE {
    UNROLLED
    for (int i = 0; i < (PAIRED_SUMS ? CELL_ROWS : CELL_SAMPLES); i++) {
        if constexpr (PAIRED_SUMS)
            smooth_bytes(args, a, out, i);
        else
            smooth_column(args, a, out, i);
    }
}
