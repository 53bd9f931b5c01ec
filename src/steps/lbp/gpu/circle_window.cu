/* lbp_circle with any radius. `constants` holds its points, and GENERATED has a POINT for each. */
#include "circle.cuh"
#include "window.cuh"

struct Point {
    int dx, dy;
    f64 weights[4], total;
};

DEVICE void prepare(const vp_kernel_args & /* args */) {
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
#define POINT(dx, dy, w0, w1, w2, w3, total) \
    FOR_EACH_OUTPUT(i) \
        circles[i].add_exact<dx, dy, w0, w1, w2, w3>([&](int x, int y) { return windows.at(i, x, y); }, \
                                                     total);
        GENERATED
    } else {
        add_points(args, windows, circles);
    }
    FOR_EACH_OUTPUT(i)
        results[i] = circles[i].template result<Out>();
}
