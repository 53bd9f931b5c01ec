/* Copies `count` samples from `a` to `out`, with any strides. A sample is PARTS parts of PART_BYTES. ZEROS:
 * there is no `a`. */
#include "prelude.cuh"

using Part = Choose<PART_BYTES == 1, u8, Choose<PART_BYTES == 2, u16, Choose<PART_BYTES == 4, u32, u64>>>;

KERNEL {
    u32 index = blockIdx.x * THREADS + threadIdx.x;
    if (index >= args.count)
        return;
    u32 pixel = index / args.channels, columns = (u32)(args.out.x1 - args.out.x0);
    u32 x = pixel % columns, y = pixel / columns;
    int channel = (int)(index % args.channels);
    u64 from = address_of(args.a, args.a.x0 + x, args.a.y0 + y, channel);
    u64 to = address_of(args.out, args.out.x0 + x, args.out.y0 + y, channel);
    for (u64 offset = 0; offset < (u64)PARTS * PART_BYTES; offset += PART_BYTES)
        store(to + offset, ZEROS ? (Part)0 : load<Part>(from + offset));
}
