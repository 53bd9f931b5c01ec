/* Writes what regions.cu or components.cu has kept: the sample, or without an input 255. `b` gives the tile's
 * place. */
#include "cell.cuh"

#include "faces.h"

#include "region_args.h"

/* The marks from a sample onward. Those beyond the tile are arbitrary. */
template <bool rim> DEVICE u32 marks_from(const vp_kernel_args &args, i64 x, i64 y) {
    const vp_region_args &regions = own_args<vp_region_args>(args);
    const int first = (int)(x - args.b.x0), last_word = (int)regions.words_across - 1;
    const u64 row = regions.marks + 4ULL * regions.plane_words * own_plane() +
                    4ULL * regions.words_across * ((rim ? smaller(y, args.b.y1 - 1) : y) - args.b.y0);
    return __funnelshift_r(load<u32>(row + 4LL * larger(first >> 5, 0)),
                           load<u32>(row + 4LL * smaller((first >> 5) + 1, last_word)), first);
}

COMPUTE {
    UNROLLED
    for (int row = 0; row < CELL_ROWS; row++) {
        const u32 marks = marks_from<rim>(args, cell.x, cell.y + row);
        UNROLLED
        for (int x = 0; x < CELL_SAMPLES; x += same<A, u8> ? 4 : 1) {
            if constexpr (same<A, u8>)
                out.set_word(row, x,
                             ((marks >> x & 15) * 0x00204081 & 0x01010101) * 255 &
                                 (A_SPAN ? a.word(row, x) : ALL_LANES));
            else
                out.set(row, x, marks >> x & 1 ? stored<Out>(a.at(row, x)) : 0);
        }
    }
}
