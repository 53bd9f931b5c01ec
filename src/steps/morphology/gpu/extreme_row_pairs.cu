/* As extreme_chords.cu, for images of up to 16 bits. A block has two rows of outputs, one in each half of a
 * register. Their windows share all rows but two, so each row is loaded once for both. */
#include "extreme.cuh"

using A = SampleType<A_TYPE>;
constexpr int SPAN = ITEMS * THREADS;

/* As 16 bits without a sign, the better sample is the greater. It is its own inverse. */
DEVICE u32 flipped(u32 bits) {
    return (bits ^ (same<A, i16> ? 0x8000 : 0) ^ (GREATEST ? 0 : 0xFFFF)) & 0xFFFF;
}

KERNEL {
    __shared__ u32 shared[2][SPAN];
    const vp_plane &a = args.a, &out = args.out;
    const int radius = -args.window_x, channel = (int)(blockIdx.x % args.channels);
    const u32 across = ((u32)(out.x1 - out.x0) + args.run - 1) / args.run, place = blockIdx.x / args.channels;
    const i64 left = out.x0 + (i64)(place % across) * args.run - radius,
              y = out.y0 + 2 * (i64)(place / across);
    const A constant = (A)args.border_value;
    u64 tops[ITEMS]; /* 0 for a column of constants */
    FOR_EACH_ITEM(i, at) {
        const i64 x = border_index(args.border, smaller(left + at, out.x1 + radius - 1), args.width);
        tops[i] = x < 0 ? 0 : address_of(a, x, a.y0, channel);
    }
    /* The last row that only an unwanted second output needs may not be in memory. */
    auto fetch = [&](int dy, A(&samples)[ITEMS]) {
        const i64 row = border_index(args.row_border, smaller(y + dy, out.y1 + radius - 1), args.height);
        const u64 offset = (row - a.y0) * a.row_stride;
        FOR_EACH_ITEM(i, at)
            samples[i] = row < 0 || !tops[i] ? constant : load<A>(tops[i] + offset);
    };
    /* The rows dy above and below both outputs, and those that come next. */
    u32 above[ITEMS], below[ITEMS], results[ITEMS];
    A higher[ITEMS], lower[ITEMS];
    fetch(0, higher);
    fetch(1, lower);
    FOR_EACH_ITEM(i, at)
        results[i] = above[i] = below[i] = flipped((u32)higher[i]) | flipped((u32)lower[i]) << 16;
    for (int dy = 0, half = radius, turn = 0; dy <= radius; dy++) {
        if (dy < radius) {
            fetch(-dy - 1, higher);
            fetch(dy + 2, lower);
        }
        int narrower = 0;
        while (half > 0 && !holds(radius, half, dy + 1))
            half--, narrower++;
        if (narrower) {
            u32 *const row = shared[turn++ % 2];
            FOR_EACH_ITEM(i, at)
                row[at] = results[i];
            __syncthreads();
            for (int dx = 1; dx <= narrower; dx++)
                FOR_EACH_ITEM(i, at) {
                    results[i] =
                        __vmaxu2(results[i], __vmaxu2(row[max(at - dx, 0)], row[min(at + dx, SPAN - 1)]));
                }
        }
        if (dy < radius)
            FOR_EACH_ITEM(i, at) {
                above[i] = above[i] << 16 | flipped((u32)higher[i]);
                below[i] = below[i] >> 16 | flipped((u32)lower[i]) << 16;
                results[i] = __vmaxu2(results[i], __vmaxu2(above[i], below[i]));
            }
    }
    for (int k = 0; k < 2 && y + k < out.y1; k++)
        FOR_EACH_ITEM(i, at) {
            if (at >= radius && at < SPAN - radius && left + at < out.x1)
                store<A>(address_of(out, left + at, y + k, channel),
                         is_blank(args, left + at, y + k) ? 0 : (A)flipped(results[i] >> 16 * k));
        }
}
