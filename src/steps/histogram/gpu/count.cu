/* The step histogram. `out` is the counts, and starts at the cell (x0, y0). The numbers are a ruler, then the
 * least and the greatest sample that counts. A block takes one piece.
 *
 * A_TYPE. WHOLE_NUMBERS: a bin is a value. SHARED_COUNTS: the room for a group's counts; 0 if there is none.
 */
#include "prelude.cuh"

using A = SampleType<A_TYPE>;

/* -1 for a sample that is not counted. */
DEVICE int bin_of(const vp_kernel_args &args, A sample) {
    if constexpr (WHOLE_NUMBERS) {
        const i32 low = (i32)args.numbers[4], high = (i32)args.numbers[5], value = (i32)sample;
        return value >= low && value <= high ? smaller(value - low, args.bin_count - 1) : -1;
    }
    const f64 value = to_f64(sample);
    return value >= args.numbers[4] && value <= args.numbers[5]
               ? smaller((int)measure(args, value), args.bin_count - 1)
               : -1;
}

/* Splits off the next coordinate of a block's number. */
DEVICE u32 take(u32 &number, u32 count) {
    const u32 taken = number % count;
    number /= count;
    return taken;
}

KERNEL {
    __shared__ u32 shared[SHARED_COUNTS ? SHARED_COUNTS : 1];
    const vp_count_args &grid = args.own.counts;
    const vp_plane &a = args.a;
    u32 number = blockIdx.x;
    const u32 piece_x = take(number, grid.pieces_across), group = take(number, grid.groups_across);
    const u32 piece_y = take(number, grid.pieces_down);
    const i64 column = grid.first_column + (i64)group * grid.group_cells, row = grid.first_row + number;
    const i64 left = larger(column * grid.cell_width, a.x0) + (i64)piece_x * grid.piece_width;
    const i64 top = larger(row * grid.cell_height, a.y0) + (i64)piece_y * grid.piece_height;
    const i64 right =
        smaller(smaller((column + grid.group_cells) * grid.cell_width, a.x1), left + grid.piece_width);
    const i64 bottom = smaller(smaller((row + 1) * grid.cell_height, a.y1), top + grid.piece_height);
    if (left >= right || top >= bottom)
        return;
    const u64 table =
        args.out.address + ((row - args.out.y0) * grid.columns_in_table + column - args.out.x0) *
                               args.channels * args.out.row_stride;
    auto count_at = [&](u32 table_row, u32 bin) {
        return reinterpret_cast<u64 *>(table + table_row * args.out.row_stride) + bin;
    };

    const u32 counts = SHARED_COUNTS ? grid.group_cells * args.channels * args.bin_count : 0;
    for (u32 i = threadIdx.x; i < counts; i += THREADS)
        shared[i] = 0;
    __syncthreads();
    const u32 span = 1U << grid.span_shift, samples = (u32)(right - left) * args.channels;
    for (u32 sample = threadIdx.x % span; sample < samples; sample += span) {
        const u32 cell =
            grid.group_cells == 1
                ? 0
                : ((u32)(left - column * grid.cell_width) + sample / args.channels) / (u32)grid.cell_width;
        const u32 table_row = cell * args.channels + sample % args.channels;
        const u64 start = address_of(a, left, top, 0) + sample * sizeof(A);
#pragma unroll 4
        for (u32 y = threadIdx.x >> grid.span_shift; y < (u32)(bottom - top);
             y += THREADS >> grid.span_shift) {
            const int bin = bin_of(args, load<A>(start + y * a.row_stride));
            if (bin >= 0 && SHARED_COUNTS)
                atomicAdd(&shared[table_row * args.bin_count + bin], 1U);
            else if (bin >= 0)
                atomicAdd(count_at(table_row, bin), 1ULL);
        }
    }
    __syncthreads();
    for (u32 i = threadIdx.x; i < counts; i += THREADS)
        if (shared[i])
            atomicAdd(count_at(i / args.bin_count, i % args.bin_count), (u64)shared[i]);
}
