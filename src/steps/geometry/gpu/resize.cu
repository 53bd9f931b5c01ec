/* SUM_TYPE. With FACTOR_X, that many samples of one channel make an
 * output, and they are read as vectors. FACTOR_Y and FACTOR_Z are the factors of those axes, or 0 if they are
 * left to the loops. */
#include "resized_holes.cuh"

using Sum = SampleType<SUM_TYPE>;
constexpr int COLUMNS = FACTOR_X ? PACK * FACTOR_X : 1;

/* Adds up the columns from `x` on over z and y, and notes whether it meets a hole. */
DEVICE void sum_columns(const vp_kernel_args &args, const Outputs &own, i64 x, const vp_taps &rows,
                        const vp_taps &planes, Sum *columns, bool &has_holes) {
    const vp_resized_axis *axes = own_args<vp_resize_args>(args).resizing.axes;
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
            for (int i = 0; i < COLUMNS; i++) {
                columns[i] += weight * widened<Sum>(row.samples[i]);
                has_holes |= is_hole(args, row.samples[i]);
            }
        }
    }
}

/* Nothing is needed after this call, so that it costs no registers where there is no hole. */
static __device__ __noinline__ void mend_outputs(const vp_kernel_args &args) {
    Outputs own;
    find_outputs(args, (i64)args.numbers[0], own);
    int holes[PACK] = {};
    constexpr int TAPS = FACTOR_X * FACTOR_Y * FACTOR_Z;
    for (int row = 0; row < (TAPS ? FACTOR_Y * FACTOR_Z : 0); row++) {
        Packed<A, COLUMNS> loaded;
        loaded.read(address_in(args.a, own.x * FACTOR_X, own.y * FACTOR_Y + row % larger(FACTOR_Y, 1),
                               own.z * FACTOR_Z + row / larger(FACTOR_Y, 1), own.item, own.channel));
        UNROLLED
        for (int i = 0; i < COLUMNS; i++)
            holes[i * PACK / COLUMNS] += is_hole(args, loaded.samples[i]);
    }
    UNROLLED
    for (int i = 0; i < PACK; i++) {
        const int sample = own.channel + i, pixel = args.channels == 1 ? i : sample / args.channels;
        const u64 address = own.address + i * sizeof(Out);
        if (TAPS && holes[i] == TAPS)
            store(address, stored<Out>(own_args<vp_resize_args>(args).holes.no_data));
        else if (!TAPS || holes[i])
            mend(args, own.x + pixel, own.y, sample - pixel * args.channels, address);
    }
}

KERNEL {
    const vp_resized_axis *axes = own_args<vp_resize_args>(args).resizing.axes;
    Outputs own;
    if (!find_outputs(args, (i64)args.numbers[0], own))
        return;
    const vp_taps rows = vp_taps_of(&axes[1], own.y), planes = vp_taps_of(&axes[2], own.z),
                  taps = vp_taps_of(axes, own.x);
    Sum columns[COLUMNS];
    bool has_holes = false;
    Packed<Out, PACK> results;
    if constexpr (FACTOR_X > 0) {
        sum_columns(args, own, own.x * FACTOR_X, rows, planes, columns, has_holes);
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
            sum_columns(args, own, vp_tap_place(axes, &taps, k), rows, planes, columns, has_holes);
            sum += (Sum)vp_tap_weight(axes, &taps, k) * columns[0];
        }
        results.samples[0] = stored<Out>(sum);
    }
    UNROLLED
    for (Out &result : results.samples)
        result = off_no_data(args, result);
    results.write(own.address);
    if (has_holes)
        mend_outputs(args);
}
