/* Copies rows of `width` bytes from `a` to `out`. A thread writes one aligned vector; `run` threads make a
 * row, and `count` all. */
#include "prelude.cuh"

KERNEL {
    const u32 thread = blockIdx.x * THREADS + threadIdx.x, row = thread / args.run;
    if (thread >= args.count)
        return;
    const u64 to_row = origin_of(args.out) + row * args.out.row_stride,
              from_row = origin_of(args.a) + row * args.a.row_stride;
    const i64 start = 16LL * (thread - row * args.run) - (i64)(to_row % 16);
    const u64 to = to_row + start, from = from_row + start;
    const auto skew = (i64)(from % 4);
    if (start - skew >= 0 && start + 16 + (skew ? 4 - skew : 0) <= args.width) {
        if (from % 16 == 0) {
            store(to, load<uint4>(from));
            return;
        }
        u32 words[5];
        UNROLLED
        for (int i = 0; i < 5; i++)
            words[i] = i < 4 || skew ? load<u32>(from - skew + 4LL * i) : 0;
        UNROLLED
        for (int i = 0; i < 4; i++)
            words[i] = __funnelshift_r(words[i], words[i + 1], 8 * (u32)skew);
        store(to, uint4{words[0], words[1], words[2], words[3]});
        return;
    }
    const int first = (int)larger<i64>(-start, 0), end = (int)smaller<i64>(args.width - start, 16);
    u8 bytes[16];
    UNROLLED
    for (int i = 0; i < 16; i++)
        bytes[i] = i >= first && i < end ? load<u8>(from + i) : 0;
    UNROLLED
    for (int i = 0; i < 16; i++)
        if (i >= first && i < end)
            store(to + i, bytes[i]);
}
