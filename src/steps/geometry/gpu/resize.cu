/* The own argument is a vp_resizing. SUM_TYPE. With FACTOR_X, that many samples of one channel make an
 * output, and they are read as vectors. FACTOR_Y and FACTOR_Z are the factors of those axes, or 0 if they are
 * left to the loops. */
#include "outputs.cuh"

#include "taps.h"

using Sum = SampleType<SUM_TYPE>;
constexpr int COLUMNS = FACTOR_X ? PACK * FACTOR_X : 1;

/* Adds up the columns from `x` on over z and y. */
DEVICE void sum_columns(const vp_kernel_args &args, const Outputs &own, i64 x, const vp_taps &rows,
                        const vp_taps &planes, Sum *columns) {
    const vp_resized_axis *axes = own_args<vp_resizing>(args).axes;
    UNROLLED
    for (int i = 0; i < COLUMNS; i++)
        columns[i] = (Sum)-0.0;
    for (int k = 0; k < (FACTOR_Z ? FACTOR_Z : planes.count); k++) {
        for (int j = 0; j < (FACTOR_Y ? FACTOR_Y : rows.count); j++) {
            const i64 y = FACTOR_Y ? own.y * FACTOR_Y + j : vp_tap_place(&axes[1], &rows, j);
            const i64 z = FACTOR_Z ? own.z * FACTOR_Z + k : vp_tap_place(&axes[2], &planes, k);
            const auto weight = (Sum)((FACTOR_Z ? axes[2].grow : vp_tap_weight(&axes[2], &planes, k)) *
                                      (FACTOR_Y ? axes[1].grow : vp_tap_weight(&axes[1], &rows, j)));
            Packed<A, COLUMNS> row;
            row.read(address_in(args.a, x, y, z, own.item, own.channel));
            UNROLLED
            for (int i = 0; i < COLUMNS; i++)
                columns[i] += weight * widened<Sum>(row.samples[i]);
        }
    }
}

KERNEL {
    const vp_resized_axis *axes = own_args<vp_resizing>(args).axes;
    Outputs own;
    if (!find_outputs(args, (i64)args.numbers[0], own))
        return;
    const vp_taps rows = vp_taps_of(&axes[1], own.y), planes = vp_taps_of(&axes[2], own.z),
                  taps = vp_taps_of(axes, own.x);
    Sum columns[COLUMNS];
    Packed<Out, PACK> results;
    if constexpr (FACTOR_X > 0) {
        sum_columns(args, own, own.x * FACTOR_X, rows, planes, columns);
        UNROLLED
        for (int i = 0; i < PACK; i++) {
            auto sum = (Sum)-0.0;
            UNROLLED
            for (int k = 0; k < FACTOR_X; k++)
                sum += (Sum)axes->grow * columns[i * FACTOR_X + k];
            results.samples[i] = stored<Out>(sum);
        }
    } else {
        auto sum = (Sum)-0.0;
        for (i64 k = 0; k < taps.count; k++) {
            sum_columns(args, own, vp_tap_place(axes, &taps, k), rows, planes, columns);
            sum += (Sum)vp_tap_weight(axes, &taps, k) * columns[0];
        }
        results.samples[0] = stored<Out>(sum);
    }
    results.write(own.address);
}
