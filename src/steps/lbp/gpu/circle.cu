/* lbp_circle with a small radius. GENERATED has a POINT for each bit. */
#include "circle.cuh"

#include "cell.cuh"

using Samples = Sum[UP + CELL_ROWS + DOWN][(LEFT + RIGHT) * STEP + CELL_SAMPLES];

template <int dx, int dy, i64 weight> DEVICE Sum add_term(Sum sum, const Samples &samples, int row, int x) {
    if constexpr (weight == 0)
        return sum;
    else
        return sum + (Sum)weight * (samples[UP + row + dy][x + (LEFT + dx) * STEP] -
                                    samples[UP + row][x + LEFT * STEP]);
}

template <int dx, int dy, i64 w0, i64 w1, i64 w2, i64 w3>
DEVICE Sum point_sum(const Samples &samples, int row, int x) {
    const Sum upper =
        add_term<dx + 1, dy, w1>(add_term<dx, dy, w0>((Sum)-0.0, samples, row, x), samples, row, x);
    return add_term<dx + 1, dy + 1, w3>(add_term<dx, dy + 1, w2>(upper, samples, row, x), samples, row, x);
}

COMPUTE {
    Samples samples;
    UNROLLED
    for (int row = -UP; row < CELL_ROWS + DOWN; row++)
        UNROLLED
    for (int x = -LEFT * STEP; x < CELL_SAMPLES + RIGHT * STEP; x++)
        samples[UP + row][LEFT * STEP + x] = widened<Sum>(a.at(row, x));
    FOR_EACH_OUTPUT(row, x, 1) {
        Circle circle;
        const auto at = [&](int dx, int dy) { return a.at(row + dy, x + dx * STEP); };
#define POINT(dx, dy, w0, w1, w2, w3, total) \
    if constexpr (sizeof(A) <= 2 && is_real<Sum>) \
        circle.add_exact<dx, dy, w0, w1, w2, w3>(at, total); \
    else \
        circle.add(point_sum<dx, dy, w0, w1, w2, w3>(samples, row, x), total);
        GENERATED
        out.set(row, x, circle.result<Out>());
    }
}
