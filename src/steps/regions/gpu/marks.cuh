/* One channel of a row as words with a bit for each of 32 samples, the first one lowest. A_TYPE. */
#pragma once

#include "prelude.cuh"

using A = SampleType<A_TYPE>;
constexpr u32 TOP_BIT = 0x80000000U;

DEVICE u32 starts_of(u32 marks) {
    return marks & ~(marks << 1);
}

/* The samples that are not 0, and the bytes that are 255. Of other bytes than 0, 1 and 255 the latter is
 * arbitrary. */
struct Marks {
    u32 region, weighty;
};

DEVICE u32 gather_top_bits(u32 bytes) {
    return (bytes & 0x80808080) * 0x00204081 >> 28;
}

DEVICE Marks load_marks(const vp_plane &a, u32 column, u32 row, u32 plane) {
    const i64 x = a.x0 + 32LL * column;
    const u64 start = address_of(a, x, a.y0 + row, 0) + plane * a.z_stride;
    Marks marks = {0, 0};
    /* Unaligned, the words reach three bytes beyond the samples on either side. */
    if (same<A, u8> && a.x_stride == 1 && (start % 16 ? column > 0 && x + 36 <= a.x1 : x + 32 <= a.x1)) {
        u32 words[9] = {};
        if (start % 16 == 0) {
            const uint4 low = load<uint4>(start), high = load<uint4>(start + 16);
            words[0] = low.x, words[1] = low.y, words[2] = low.z, words[3] = low.w;
            words[4] = high.x, words[5] = high.y, words[6] = high.z, words[7] = high.w;
        } else {
            UNROLLED
            for (int i = 0; i < 9; i++)
                words[i] = load<u32>((start & ~3ULL) + 4LL * i);
        }
        UNROLLED
        for (int i = 0; i < 8; i++) {
            const u32 bytes = __funnelshift_r(words[i], words[i + 1], 8 * (u32)start);
            marks.region |= gather_top_bits(((bytes & 0x7F7F7F7F) + 0x7F7F7F7F) | bytes) << 4 * i;
            marks.weighty |= gather_top_bits(bytes) << 4 * i;
        }
    } else {
#pragma unroll 8
        for (int i = 0; i < (int)smaller<i64>(32, a.x1 - x); i++) {
            const A sample = load<A>(start + i * a.x_stride);
            marks.region |= (u32)(sample != 0) << i;
            marks.weighty |= (u32)(sample == 255) << i;
        }
    }
    return marks;
}
