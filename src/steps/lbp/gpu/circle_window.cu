/* lbp_circle with any radius. `constants` holds its points, and GENERATED has a POINT for each. */
#include "circle.cuh"
#include "window.cuh"

struct Point {
    int dx, dy;
    f64 weights[4], total;
};

DEVICE void prepare(const vp_kernel_args & /* args */) {
}

/* Where only the sign of a sum matters, a sample can be the low bits of a denormal, which needs no
 * conversion. The weights add up to 0, so an offset changes nothing. */
DEVICE f64 as_term(A sample) {
    return METHOD == VARIANCE ? to_f64(sample) : __hiloint2double(0, (i32)sample - least<A>);
}

template <i64 weight>
DEVICE Sum add_exact_term(Sum sum, const Windows<false> &windows, int output, int dx, int dy) {
    if constexpr (weight == 0)
        return sum;
    else if constexpr (is_real<Sum>)
        return __fma_rn((f64)weight, as_term(windows.at(output, dx, dy)), sum);
    else
        return (Sum)((u32)sum + (u32)weight * (u32)(i32)windows.at(output, dx, dy));
}

/* Sums of samples of up to 16 bits are exact, so the centre can be subtracted once. Neighbouring points share
 * their loads. */
template <i64 w0, i64 w1, i64 w2, i64 w3>
DEVICE void add_exact_point(const Windows<false> &windows, int dx, int dy, f64 total, Circle *circles) {
    FOR_EACH_OUTPUT(i) {
        Sum sum = add_exact_term<-(w0 + w1 + w2 + w3)>(0, windows, i, 0, 0);
        sum = add_exact_term<w0>(sum, windows, i, dx, dy);
        sum = add_exact_term<w1>(sum, windows, i, dx + 1, dy);
        sum = add_exact_term<w2>(sum, windows, i, dx, dy + 1);
        circles[i].add_exact(add_exact_term<w3>(sum, windows, i, dx + 1, dy + 1), total);
    }
}

template <bool rim>
DEVICE void add_points(const vp_kernel_args &args, const Windows<rim> &windows, Circle *circles) {
    Sum centres[OUTPUTS];
    FOR_EACH_OUTPUT(i)
        centres[i] = widened<Sum>(windows.at(i, 0, 0));
#pragma unroll 1
    for (int bit = 0; bit < POINTS; bit++) {
        const Point point = reinterpret_cast<const Point *>(args.constants)[bit];
        Sum sums[OUTPUTS] = {};
        UNROLLED
        for (int k = 0; k < 4; k++)
            if (point.weights[k] != 0)
                FOR_EACH_OUTPUT(i) {
                    sums[i] += (Sum)point.weights[k] *
                               (widened<Sum>(windows.at(i, point.dx + k % 2, point.dy + k / 2)) - centres[i]);
                }
        FOR_EACH_OUTPUT(i)
            circles[i].add(sums[i], point.total);
    }
}

FILTER {
    Circle circles[OUTPUTS];
    if constexpr (!rim && sizeof(A) <= 2) {
#define POINT(dx, dy, w0, w1, w2, w3, total) add_exact_point<w0, w1, w2, w3>(windows, dx, dy, total, circles);
        GENERATED
    } else {
        add_points(args, windows, circles);
    }
    FOR_EACH_OUTPUT(i)
        results[i] = circles[i].template result<Out>();
}
