/* Lists the pieces of `out` whose windows may have suspects in the marker `b`, for mend.cu. The own argument
 * is a vp_mend_args, and `b_border_value` the limit. A warp searches `run` pieces by VP_MEND_SEARCHED_ROWS
 * rows, and `count` warps lie side by side. B_TYPE, LOOKS_ABOVE. */
#include "suspects.cuh"

#include "mending.h"

using Marker = SampleType<B_TYPE>;
constexpr int SIZE = sizeof(Marker), PIECE_BYTES = VP_MEND_PIECE_SAMPLES * SIZE,
              PIECE_ROWS = VP_MEND_PIECE_ROWS;
constexpr int ROWS_OF_PIECES = VP_MEND_SEARCHED_ROWS / PIECE_ROWS, AT_ONCE = 9;

/* Bytes and rows count from the warp's first output. */
struct Search {
    const vp_kernel_args &args;
    int reach, pieces, rows;
    u32 marks[ROWS_OF_PIECES]; /* a bit for each piece of a row of pieces */

    DEVICE Lookout<Marker, LOOKS_ABOVE> lookout() const {
        return {(Marker)args.b_border_value};
    }

    DEVICE void mark(int first_byte, int last_byte, int first_row, int last_row) {
        const int first = larger(first_byte - reach, 0) / PIECE_BYTES,
                  last = smaller(larger(last_byte + reach, 0) / PIECE_BYTES, pieces - 1);
        UNROLLED
        for (int i = 0; i < ROWS_OF_PIECES; i++)
            if (first <= last && i * PIECE_ROWS < rows && first_row + args.window_y < (i + 1) * PIECE_ROWS &&
                last_row - args.window_y >= i * PIECE_ROWS)
                marks[i] |= ((2U << last) - 1) >> first << first;
    }

    /* Each lane goes down columns of aligned vectors. Those that are not wholly from `start` to `end` are
     * left out. */
    DEVICE void search_vectors(u64 origin, int from, int to, int start, int end, int top, int bottom) {
        const int skew = args.b.row_stride % 16 ? 15 : 0;
        for (int byte = from + 16 * (int)(threadIdx.x % 32); byte < to + 15; byte += 16 * 32) {
            int first = greatest<i32>, last = least<i32>;
            for (int y = top; y < bottom; y += AT_ONCE) {
                uint4 vectors[AT_ONCE] = {};
                u32 are_whole = 0, found = 0;
                UNROLLED
                for (int i = 0; i < AT_ONCE; i++) {
                    const u64 row = origin + (y + i) * args.b.row_stride;
                    const int at = byte - (int)((row + byte) % 16);
                    if (y + i < bottom && at >= start && at + 16 <= end) {
                        vectors[i] = load<uint4>(row + at);
                        are_whole |= 1U << i;
                    }
                }
                UNROLLED
                for (int i = 0; i < AT_ONCE; i++) {
                    auto own = lookout();
                    own.see_words({vectors[i].x, vectors[i].y, vectors[i].z, vectors[i].w});
                    found |= (u32)own.has_found() << i;
                }
                if (found &= are_whole) {
                    first = smaller(first, y + __ffs((int)found) - 1);
                    last = y + 31 - __clz((int)found);
                }
            }
            const int at = byte - (skew ? skew : (int)((origin + byte) % 16));
            if (first <= last)
                mark(at, at + 15 + skew, first, last);
        }
    }

    /* Each lane takes rows. */
    DEVICE void search_samples(u64 origin, int from, int to, int top, int bottom) {
        for (int y = top + (int)(threadIdx.x % 32); y < bottom && from < to; y += 32) {
            auto own = lookout();
            for (int byte = from; byte < to; byte += SIZE)
                own.see(load<Marker>(origin + y * args.b.row_stride + byte));
            if (own.found)
                mark(from, to - 1, y, y);
        }
    }
};

KERNEL {
    const vp_mend_args &own = own_args<vp_mend_args>(args);
    const vp_plane &plane = args.b;
    const u32 warp = blockIdx.x * (THREADS / 32) + threadIdx.x / 32, lane = threadIdx.x % 32,
              band = warp / args.count, column = (warp - band * args.count) * args.run;
    const i64 y = args.out.y0 + (i64)band * VP_MEND_SEARCHED_ROWS, z = own_z(args),
              blank = args.border == BLANK ? -args.volume.window_z : 0;
    if (y >= args.out.y1 || z < blank || z >= args.volume.depth - blank ||
        (own.watch && !load<u32>(own.watch)))
        return;
    Search search = {args,
                     (int)(-args.window_x * plane.x_stride),
                     (int)smaller<u32>(args.run, own.across - column),
                     (int)smaller<i64>(VP_MEND_SEARCHED_ROWS, args.out.y1 - y),
                     {}};
    const i64 skipped = (args.out.x0 - plane.x0) * plane.x_stride + (i64)column * PIECE_BYTES;
    const int start = (int)-smaller<i64>(skipped, 1 << 30),
              end = (int)smaller<i64>((plane.x1 - plane.x0) * plane.x_stride - skipped, 1 << 30);
    const int from = larger(-search.reach, start),
              to = smaller(search.pieces * PIECE_BYTES + search.reach, end);
    const int top = (int)larger<i64>(args.window_y, plane.y0 - y),
              bottom = (int)smaller<i64>(search.rows - args.window_y, plane.y1 - y);
    for (i64 dz = larger<i64>(args.volume.window_z, -z);
         dz <= -args.volume.window_z && z + dz < args.volume.depth; dz++) {
        const u64 origin = address_of(plane, plane.x0, y, 0) + dz * plane.z_stride + skipped;
        search.search_vectors(origin, from, to, start, end, top, bottom);
        if ((origin + start | origin + end | plane.row_stride) % 16) {
            search.search_samples(origin, from, smaller(start + 16, to), top, bottom);
            search.search_samples(origin, larger(end - 16, from), to, top, bottom);
        }
    }
    u32 count = 0;
    UNROLLED
    for (u32 &marks : search.marks) {
        UNROLLED
        for (int step = 1; step < 32; step *= 2)
            marks |= __shfl_xor_sync(ALL_LANES, marks, step);
        count += __popc(marks);
    }
    u32 place = lane == 0 && count ? atomicAdd(reinterpret_cast<u32 *>(own.counts) + own_plane(), count) : 0;
    place = __shfl_sync(ALL_LANES, place, 0);
    UNROLLED
    for (int i = 0; i < ROWS_OF_PIECES; i++) {
        if (search.marks[i] >> lane & 1)
            store<u32>(own.lists + 4 * ((u64)own_plane() * own.room + place +
                                        __popc(search.marks[i] & ((1U << lane) - 1))),
                       (band * ROWS_OF_PIECES + i) * own.across + column + lane);
        place += __popc(search.marks[i]);
    }
}
