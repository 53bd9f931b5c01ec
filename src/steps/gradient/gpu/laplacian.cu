#include "pairs.cuh"

using Sum = Choose<is_real<A> && !same<Out, f32>, f64, Wide<A>>;

DEVICE u32 two_outputs(const TileA &a, int row, int x) {
    return two_signed(BIAS + two_bytes(a, row, x - STEP) + two_bytes(a, row, x + STEP) +
                      two_bytes(a, row - 1, x) + two_bytes(a, row + 1, x) - 4 * two_bytes(a, row, x));
}

COMPUTE {
    if constexpr (same<A, u8> && same<Out, i16>) {
        FOR_EACH_OUTPUT(row, x, 4) {
            set_four(out, row, x, two_outputs(a, row, x), two_outputs(a, row, x + 1));
        }
    } else {
        FOR_EACH_OUTPUT(row, x, 1) {
            Sum across = (Sum)a.at(row, x - STEP) + (Sum)a.at(row, x + STEP);
            Sum down = (Sum)a.at(row - 1, x) + (Sum)a.at(row + 1, x);
            out.set(row, x, stored<Out>(across + down - 4 * (Sum)a.at(row, x)));
        }
    }
}
