/* `out` is the state, and starts at the zone (x0, y0). `b` is the samples' range, if that is needed. A block
 * takes one piece.
 *
 * A_TYPE. WHOLE_NUMBERS: a bin is a value. SHARED_COUNTS: the room for a group's counts; 0 if there is none.
 */
#include "prelude.cuh"

#include "ruler.h"

#include "binning.h"

using A = SampleType<A_TYPE>;

/* -1 for a sample that is not counted. */
DEVICE int bin_of(const vp_binning &binning, int bins, A sample) {
    if constexpr (WHOLE_NUMBERS) {
        const i32 low = (i32)binning.counted.low, high = (i32)binning.counted.high, value = (i32)sample;
        return value >= low && value <= high ? smaller(value - low, bins - 1) : -1;
    }
    return vp_histogram_bin(&binning, bins, to_f64(sample));
}

/* Splits off the next coordinate of a block's number. */
DEVICE u32 take(u32 &number, u32 count) {
    const u32 taken = number % count;
    number /= count;
    return taken;
}

KERNEL {
    __shared__ u32 shared[SHARED_COUNTS ? SHARED_COUNTS : 1];
    const auto &grid = own_args<vp_histogram_args>(args);
    const int bins = grid.choice.bins;
    const vp_binning binning = vp_make_binning(
        &grid.choice, !WHOLE_NUMBERS && args.b.address ? vp_range_of(row_of(args.b, 0)) : grid.choice.limits);
    const vp_plane &a = args.a;
    u32 number = blockIdx.x;
    const u32 piece_x = take(number, grid.pieces_across), group = take(number, grid.groups_across);
    const u32 piece_y = take(number, grid.pieces_down);
    const i64 column = grid.first_column + (i64)group * grid.group_zones, row = grid.first_row + number;
    const i64 left = larger(column * grid.zone_width, a.x0) + (i64)piece_x * grid.piece_width;
    const i64 top = larger(row * grid.zone_height, a.y0) + (i64)piece_y * grid.piece_height;
    const i64 right =
        smaller(smaller((column + grid.group_zones) * grid.zone_width, a.x1), left + grid.piece_width);
    const i64 bottom = smaller(smaller((row + 1) * grid.zone_height, a.y1), top + grid.piece_height);
    if (left >= right || top >= bottom)
        return;
    const u64 state =
        origin_of(args.out) + ((row - args.out.y0) * grid.columns_in_state + column - args.out.x0) *
                                  args.channels * args.out.row_stride;
    auto count_at = [&](u32 state_row, u32 bin) {
        return reinterpret_cast<u64 *>(state + state_row * args.out.row_stride) + bin;
    };

    const u32 counts = SHARED_COUNTS ? grid.group_zones * args.channels * bins : 0;
    for (u32 i = threadIdx.x; i < counts; i += THREADS)
        shared[i] = 0;
    __syncthreads();
    const u32 span = 1U << grid.span_shift, samples = (u32)(right - left) * args.channels;
    for (u32 sample = threadIdx.x % span; sample < samples; sample += span) {
        const u32 zone =
            grid.group_zones == 1
                ? 0
                : ((u32)(left - column * grid.zone_width) + sample / args.channels) / (u32)grid.zone_width;
        const u32 state_row = zone * args.channels + sample % args.channels;
        const u64 start = address_of(a, left, top, 0) + sample * sizeof(A);
#pragma unroll 4
        for (u32 y = threadIdx.x >> grid.span_shift; y < (u32)(bottom - top);
             y += THREADS >> grid.span_shift) {
            const int bin = bin_of(binning, bins, load<A>(start + y * a.row_stride));
            if (bin >= 0 && SHARED_COUNTS)
                atomicAdd(&shared[state_row * bins + bin], 1U);
            else if (bin >= 0)
                atomicAdd(count_at(state_row, bin), 1ULL);
        }
    }
    __syncthreads();
    for (u32 i = threadIdx.x; i < counts; i += THREADS)
        if (shared[i])
            atomicAdd(count_at(i / bins, i % bins), (u64)shared[i]);
}
