/* Magnitudes with their directions, as gradient.h describes them. */
#include "gradient.cuh"

enum { ACROSS, DOWNWARD, FALLING, RISING };
constexpr int TANGENT = 13573, ONE = 1 << 15;

/* The tangent is odd, so its product with a run is never whole, and can be rounded down. Without a gradient
 * the direction is arbitrary. Bit 12 of a lane is set where it has not fallen below BIAS. */
DEVICE u32 two_outputs(const TileA &a, int row, int x) {
    const Gradients gradients = two_gradients(a, row, x, 1, 2);
    const u32 run = two_magnitudes(gradients.across) - BIAS, rise = two_magnitudes(gradients.down) - BIAS;
    const u32 limit = __byte_perm((run & 0xFFFF) * (2 * TANGENT), (run >> 16) * (2 * TANGENT), 0x7632);
    const u32 is_flat = BIAS + limit - rise, is_not_steep = is_flat + 2 * run,
              rises = gradients.across ^ gradients.down;
    const u32 is_diagonal = ~is_flat & is_not_steep & BIAS,
              is_odd = ~is_flat & (~is_not_steep | rises) & BIAS;
    return 4 * (run + rise) + ((2 * is_diagonal + is_odd) >> 12);
}

DEVICE void compute_singly(const TileA &a, TileOut &out) {
    using T = Choose<is_real<Out>, f64, i32>;
    FOR_EACH_OUTPUT(row, x, 1) {
        T across = gradient_at<T>(a, row, x, false, 1, 2), down = gradient_at<T>(a, row, x, true, 1, 2);
        T run = absolute(across), rise = absolute(down),
          magnitude = NORM == L1 ? run + rise : run * run + rise * rise;
        int direction = rise * ONE < run * TANGENT               ? ACROSS
                        : rise * ONE > run * (TANGENT + 2 * ONE) ? DOWNWARD
                        : (across < 0) == (down < 0)             ? FALLING
                                                                 : RISING;
        if constexpr (is_real<Out>)
            out.set(row, x,
                    is_finite(magnitude)
                        ? (Out)__longlong_as_double((__double_as_longlong(magnitude) & ~3LL) | direction)
                        : 0);
        else
            out.set(row, x, (Out)(4 * magnitude + direction));
    }
}

COMPUTE {
    if constexpr (same<Out, i16>) {
        FOR_EACH_OUTPUT(row, x, 4) {
            set_four(out, row, x, two_outputs(a, row, x), two_outputs(a, row, x + 1));
        }
    } else {
        compute_singly(a, out);
    }
}
