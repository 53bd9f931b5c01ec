/* The skeleton of reductions that have one zone. A step supplies a type with `add(sample, channel)`, hands
 * one to `add_all` in each thread, and merges what those found into its row of the state, atomically.
 *
 * A block takes one of `channels` channels, or all of INTERLEAVED channels. A_TYPE. VECTORS: the rows are
 * single runs of samples, and `count` is their aligned vectors; otherwise it is the pixels. */
#pragma once

#include "prelude.cuh"

using A = SampleType<A_TYPE>;

DEVICE int own_channel(const vp_kernel_args &args) {
    return (int)(blockIdx.x % args.channels);
}

/* Only a vector that lies wholly inside its row is loaded as one. */
template <class Scanner> DEVICE void add_vector(const vp_plane &a, u32 index, u32 per_row, Scanner &scanner) {
    u32 row = a.y1 - a.y0 > 1 ? index / per_row : 0;
    u64 start = origin_of(a) + row * a.row_stride, end = start + (a.x1 - a.x0) * a.x_stride;
    u64 address = (start & ~15ULL) + 16ULL * (index - row * per_row);
    if (address >= start && address + 16 <= end) {
        union {
            uint4 vector;
            A samples[16 / sizeof(A)];
        } loaded = {load<uint4>(address)};
        u32 first = (u32)(address - start) % INTERLEAVED;
#pragma unroll
        for (int i = 0; i < 16 / bytes_of<A>; i++)
            scanner.add(loaded.samples[i], (first + i % INTERLEAVED) % INTERLEAVED);
    } else {
        for (u64 at = larger(address, start); at < smaller(address + 16, end); at += sizeof(A))
            scanner.add(load<A>(at), (u32)(at - start) % INTERLEAVED);
    }
}

/* Takes the vectors of a single row that follow `index`, as long as they are whole. Returns the last one's.
 */
template <int AT_ONCE, class Scanner>
DEVICE u32 add_whole_vectors(const vp_kernel_args &args, u32 index, u32 apart, Scanner &scanner) {
    const u64 start = origin_of(args.a) & ~15ULL;
#pragma unroll 1
    for (; args.a.y1 - args.a.y0 == 1 && index + AT_ONCE * apart + 2 < args.count; index += AT_ONCE * apart) {
        uint4 vectors[AT_ONCE];
        UNROLLED
        for (int i = 0; i < AT_ONCE; i++)
            vectors[i] = load<uint4>(start + 16ULL * (index + (i + 1) * apart));
        UNROLLED
        for (const uint4 &vector : vectors)
            scanner.add_vector(vector);
    }
    return index;
}

/* `slices` blocks in a row of each channel get the same samples. A kernel with few threads keeps AT_ONCE
 * loads in flight, and its scanner has `add_vector` for those. */
template <int AT_ONCE = 0, class Scanner>
DEVICE void add_all(const vp_kernel_args &args, Scanner &scanner, u32 slices = 1) {
    const vp_plane &a = args.a;
    const u32 per_row = args.count / (u32)(a.y1 - a.y0), team = args.channels * slices,
              teams = gridDim.x / team;
    const int channel = own_channel(args);
    if (blockIdx.x >= teams * team)
        return;
    for (u32 index = blockIdx.x / team * THREADS + threadIdx.x; index < args.count;
         index += teams * THREADS) {
        if constexpr (VECTORS)
            add_vector(a, index, per_row, scanner);
        else
            scanner.add(load<A>(address_of(a, a.x0 + index % per_row, a.y0 + index / per_row, channel)), 0);
        if constexpr (VECTORS && AT_ONCE > 0)
            index = add_whole_vectors<AT_ONCE>(args, index, teams * THREADS, scanner);
    }
}

/* Adds up the `copies` sets, a power of two, of counts that a block has in shared memory, a bin's side by
 * side, and hands each total that is not 0 to `pass_on` with its bin. */
template <class PassOn> DEVICE void sum_copies(const u32 *shared, u32 bins, u32 copies, PassOn pass_on) {
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < bins; bin += THREADS) {
        u32 total = 0;
        for (u32 copy = 0; copy < copies; copy++)
            total += shared[bin * copies + ((copy + bin) & (copies - 1))];
        if (total)
            pass_on(bin, (u64)total);
    }
}
