/* The regions of one channel of a tile, by union-find over the runs of samples within words of 32.
 *
 * `marks` is three bitmaps: the samples that are kept; those that are open, which is undecided; and those
 * whose runs have numbers. `nodes` has a parent and a weight for each open run; node 0 stands for all that is
 * kept. A_TYPE. HYSTERESIS: only the strong samples weigh. PART is one of the following. */
#include "forest.cuh"
#include "marks.cuh"

#include "faces.h"

#include "region_args.h"

enum {
    IN_PATCHES,     /* a block labels a patch in shared memory, and decides all that it can */
    ACROSS_PATCHES, /* open runs are united with their neighbours in other patches */
    WEIGH,          /* the roots get the weights of their trees */
    WRITE_LINKS,    /* the tile's summary, and the answer to it */
    READ_LINKS,
    JUDGE /* the open runs that are heavy enough are marked as kept */
};

constexpr int RUNS_IN_A_WORD = 16;
constexpr u32 KEPT = 0;

/* A parent is `SPACING` words from the next. */
template <int SPACING> struct SpacedParents {
    static constexpr bool IS_SHARED = SPACING == 1;
    u32 *parents;

    DEVICE u32 *of(u32 node) const {
        return parents + (u64)node * SPACING;
    }
};

/* Which of the word's runs is the last to start at or before `bit`, a mask. */
DEVICE u32 run_at(u32 marks, u32 bit) {
    return __popc(starts_of(marks) & (2 * bit - 1)) - 1;
}

/* Calls visit(the run's number, its bits). */
template <class Visit> DEVICE void for_each_run(u32 marks, Visit visit) {
    for (u32 number = 0; marks; number++) {
        const u32 rest = marks & (marks + (marks & -marks));
        visit(number, marks ^ rest);
        marks = rest;
    }
}

/* Calls touch(own bit, dx, dy, the neighbour's marks, its bit) once for each run that one of `own` touches in
 * the word to its left or the three above it. marks_at(dx, dy) gives those. A bit is a run's, or the one
 * after it. */
template <class Marks, class Touch> DEVICE void for_each_contact(u32 own, Marks marks_at, Touch touch) {
    const u32 above = marks_at(0, -1);
    for (u32 rest = (starts_of(own) & (above | above << 1)) | (starts_of(above) & (own | own << 1)); rest;
         rest &= rest - 1)
        touch(rest & -rest, 0, -1, above, rest & -rest);
#pragma unroll 1
    for (int side = own & 1 ? 0 : 2; side < (own & TOP_BIT ? 3 : 2); side++) {
        const int dx = side == 2 ? 1 : -1, dy = side ? -1 : 0;
        const u32 marks = marks_at(dx, dy), bit = side == 2 ? 1 : TOP_BIT;
        if (marks & bit)
            touch(side == 2 ? TOP_BIT : 1, dx, dy, marks, bit);
    }
}

struct Tile {
    const vp_region_args &regions;

    DEVICE u32 &kept(u32 word) const {
        return reinterpret_cast<u32 *>(regions.marks)[word];
    }

    DEVICE u32 &open(u32 word) const {
        return kept(regions.words + word);
    }

    DEVICE u32 &numbered(u32 word) const {
        return kept(2 * regions.words + word);
    }

    /* Every run on the edge of a patch is among these. */
    DEVICE u32 region(u32 word) const {
        return kept(word) | open(word);
    }

    DEVICE Forest<SpacedParents<2>> forest() const {
        return {{reinterpret_cast<u32 *>(regions.nodes)}};
    }

    DEVICE u32 *weight(u32 node) const {
        return forest().parent(node) + 1;
    }

    DEVICE u32 node(u32 word, u32 run) const {
        return 1 + run * regions.words + word;
    }

    DEVICE u32 node_at(u32 word, u32 bit) const {
        return open(word) & (region(word) & bit ? bit : bit >> 1) ? node(word, run_at(numbered(word), bit))
                                                                  : KEPT;
    }
};

/* Extends `seeds` to the ends of the runs of `within` that they lie in. */
DEVICE u32 fill_runs(u32 seeds, u32 within) {
    const u32 reversed = __brev(within);
    return seeds | (within & ~(within + seeds)) | __brev(reversed & ~(reversed + __brev(seeds)));
}

/* Most of what is kept lies near a strong sample or a solid block, and a few rounds of flooding find them for
 * much less than uniting runs would. Returns them, and leaves the rest in `marks`, with those that touch them
 * as its weighty ones. `shared` has a word for each thread. */
DEVICE u32 flood_from_strong(Marks &marks, u32 *shared, u32 x, u32 wide) {
    constexpr int MOST_ROUNDS = 6;
    const u32 own = threadIdx.x;
    auto column = [&](u32 at) {
        return (own >= wide ? shared[at - wide] : 0) | shared[at] |
               (own + wide < THREADS ? shared[at + wide] : 0);
    };
    u32 reached = 0;
    for (int round = 0; round < MOST_ROUNDS && __syncthreads_or(marks.weighty != 0); round++) {
        shared[own] = reached |= fill_runs(marks.weighty, marks.region);
        marks.region &= ~reached;
        __syncthreads();
        marks.weighty = 0;
        if (marks.region) {
            const u32 middle = column(own);
            marks.weighty =
                marks.region & (middle | middle << 1 | middle >> 1 | (x ? column(own - 1) >> 31 : 0) |
                                (x + 1 < wide ? column(own + 1) << 31 : 0));
        }
    }
    return reached;
}

/* The top of each solid block that alone weighs enough. `shared` has a word for each thread. */
DEVICE u32 solid_blocks(u32 region, u32 *shared, u32 wide, u32 enough) {
    constexpr u32 BLOCK_WIDTH = 16, MOST_ROWS = 8, HALF = 0xFFFF;
    const u32 rows = (enough - 1) / BLOCK_WIDTH + 1;
    shared[threadIdx.x] = region;
    __syncthreads();
    u32 solid = rows <= MOST_ROWS && threadIdx.x + (rows - 1) * wide < THREADS ? region : 0;
    for (u32 row = 1; solid && row < rows; row++)
        solid &= shared[threadIdx.x + row * wide];
    return ((solid & HALF) == HALF ? HALF : 0) | (solid >> BLOCK_WIDTH == HALF ? ~HALF : 0);
}

DEVICE void label_patch(const vp_kernel_args &args, const Tile &tile) {
    /* A root's entry is its weight, plus ON_EDGE for each of its runs that may go on in another patch. It has
     * TOUCHES_KEPT if flooding would have reached it. */
    constexpr u32 ON_EDGE = 1 << 16, TOUCHES_KEPT = 1 << 15;
    __shared__ u32 all_marks[THREADS], parents[RUNS_IN_A_WORD * THREADS], weights[RUNS_IN_A_WORD * THREADS];
    const vp_region_args &regions = tile.regions;
    const u32 own = threadIdx.x, shift = regions.patch_shift, wide = 1U << shift, tall = THREADS >> shift;
    const u32 x = own & (wide - 1), y = own >> shift, height = (u32)(args.a.y1 - args.a.y0);
    const u32 left = blockIdx.x % regions.patches_across * wide,
              top = blockIdx.x / regions.patches_across * tall;
    const bool exists = left + x < regions.words_across && top + y < height;
    Marks marks = exists ? load_marks(args.a, left + x, top + y, 0) : Marks{0, 0};
    if constexpr (!HYSTERESIS)
        marks.weighty = solid_blocks(marks.region, weights, wide, regions.enough);
    u32 kept = flood_from_strong(marks, weights, x, wide), open = 0;
    __syncthreads();
    const Forest<SpacedParents<1>> forest = {{parents}};
    all_marks[own] = marks.region;
    for (u32 node = own; node < __popc(starts_of(marks.region)) * THREADS; node += THREADS) {
        parents[node] = node;
        weights[node] = 0;
    }
    __syncthreads();
    for_each_contact(
        marks.region,
        [&](int dx, int dy) { return x + dx < wide && y + dy < tall ? all_marks[own + dy * wide + dx] : 0; },
        [&](u32 bit, int dx, int dy, u32 others, u32 other_bit) {
            forest.unite(run_at(marks.region, bit) * THREADS + own,
                         run_at(others, other_bit) * THREADS + own + dy * wide + dx);
        });
    __syncthreads();
    const bool has_rows = height > 1 || regions.faces.samples[1];
    const u32 last_bit = left + x + 1 == regions.words_across ? 1U << (u32)(args.a.x1 - args.a.x0 - 1) % 32
                         : x + 1 == wide                      ? TOP_BIT
                                                              : 0;
    const u32 edge = regions.depth || (has_rows && (y == 0 || y + 1 == tall || top + y + 1 == height))
                         ? ALL_LANES
                         : last_bit | (x == 0);
    for_each_run(marks.region, [&](u32 run, u32 bits) {
        u32 *weight = &weights[forest.find(run * THREADS + own)];
        atomicAdd(weight, __popc(HYSTERESIS ? bits & marks.weighty : bits) + (bits & edge ? ON_EDGE : 0));
        if (!HYSTERESIS && bits & marks.weighty)
            atomicOr(weight, TOUCHES_KEPT);
    });
    __syncthreads();
    auto word_of = [&](u32 thread) {
        return own_plane() * regions.plane_words + (top + (thread >> shift)) * regions.words_across + left +
               (thread & (wide - 1));
    };
    for_each_run(marks.region, [&](u32 run, u32 bits) {
        const u32 root = forest.find(run * THREADS + own), weight = weights[root] % ON_EDGE;
        if (weight >= regions.enough) {
            kept |= bits;
        } else if (weights[root] >= ON_EDGE) {
            open |= bits;
            const u32 parent = tile.node(word_of(root % THREADS), root / THREADS),
                      node = tile.node(word_of(own), run);
            *reinterpret_cast<uint2 *>(tile.forest().parent(node)) = {parent, node == parent ? weight : 0};
        }
    });
    if (blockIdx.x == 0 && own == 0 && own_plane() == 0)
        *reinterpret_cast<uint2 *>(tile.forest().parent(KEPT)) = {KEPT, regions.enough};
    if (exists) {
        tile.kept(word_of(own)) = kept;
        tile.open(word_of(own)) = open;
        tile.numbered(word_of(own)) = marks.region;
    }
}

/* With the three rows around the word in the plane before. */
DEVICE void unite_planes(const Tile &tile, u32 word, u32 x, u32 y) {
    const vp_region_args &regions = tile.regions;
    const u32 across = regions.words_across, own = tile.region(word);
    for (int dy = y ? -1 : 0; own && dy <= 1 && (y + dy) * across < regions.plane_words; dy++) {
        const u32 behind = word - regions.plane_words + dy * across;
        for_each_contact(
            own, [&](int dx, int above) { return above && x + dx < across ? tile.region(behind + dx) : 0; },
            [&](u32 bit, int dx, int, u32, u32 other_bit) {
                const u32 node = tile.node_at(word, bit), other = tile.node_at(behind + dx, other_bit);
                if (node != other)
                    tile.forest().unite(node, other);
            });
    }
}

DEVICE void unite_patches(const Tile &tile, u32 word, u32 in_plane) {
    const vp_region_args &regions = tile.regions;
    const u32 across = regions.words_across, y = in_plane / across, x = in_plane - y * across;
    const u32 wide = 1U << regions.patch_shift, tall = THREADS >> regions.patch_shift;
    auto marks_at = [&](int dx, int dy) {
        const bool is_elsewhere = (x & (wide - 1)) + dx >= wide || (y & (tall - 1)) + dy >= tall;
        const u32 other = word + dy * across + dx;
        return is_elsewhere && x + dx < across && (y || !dy) ? tile.region(other) : 0;
    };
    /* Where all is decided there is nothing to unite, and these loads do not wait for each other. */
    const u32 above = y ? word - across : word, left = x > 0, right = x + 1 < across;
    const u32 undecided = tile.open(word) | tile.open(word - left) | tile.open(above - left) |
                          tile.open(above) | tile.open(above + right);
    for_each_contact(
        undecided ? tile.region(word) : 0, marks_at, [&](u32 bit, int dx, int dy, u32, u32 other_bit) {
            const u32 own = tile.node_at(word, bit), other = tile.node_at(word + dy * across + dx, other_bit);
            if (own != other)
                tile.forest().unite(own, other);
        });
    if (MANY_PLANES && regions.depth && blockIdx.y)
        unite_planes(tile, word, x, y);
}

/* Calls visit(its node, its bits). */
template <class Visit> DEVICE void for_each_open_run(const Tile &tile, u32 word, Visit visit) {
    const u32 open = tile.open(word), marks = open ? tile.numbered(word) : 0;
    for_each_run(open, [&](u32, u32 bits) { visit(tile.node(word, run_at(marks, bits & -bits)), bits); });
}

/* Only roots gain weight, and they give none. */
DEVICE void weigh(const Tile &tile, u32 word) {
    for_each_open_run(tile, word, [&](u32 node, u32) {
        const u32 weight = *tile.weight(node), root = weight ? tile.forest().find(node) : node;
        if (root != node && *static_cast<volatile u32 *>(tile.weight(root)) < tile.regions.enough)
            atomicAdd(tile.weight(root), weight);
    });
}

DEVICE void judge(const Tile &tile, u32 word) {
    u32 kept = 0;
    for_each_open_run(tile, word, [&](u32 node, u32 bits) {
        kept |= *tile.weight(tile.forest().find(node)) >= tile.regions.enough ? bits : 0;
    });
    if (kept)
        tile.kept(word) |= kept;
}

/* A root's weight gives way to the place that stands for its region, marked by the top bit. */
DEVICE i32 link_to(const Tile &tile, u32 root, u32 place) {
    if (root == KEPT)
        return ~(i32)tile.regions.enough;
    const u32 weight = *static_cast<volatile u32 *>(tile.weight(root));
    const u32 found = weight & TOP_BIT ? weight : atomicCAS(tile.weight(root), weight, TOP_BIT | place);
    return (i32)(found & TOP_BIT ? found ^ TOP_BIT : ~weight);
}

DEVICE void exchange_link(const vp_kernel_args &args, const Tile &tile, u32 place) {
    const vp_region_args &regions = tile.regions;
    const int extent[3] = {(int)(args.a.x1 - args.a.x0), (int)(args.a.y1 - args.a.y0),
                           (int)larger(regions.depth, 1U)};
    int at[3];
    const bool exists = vp_locate_place(&regions.faces, extent, (int)place, at);
    const u32 word = at[2] * regions.plane_words + at[1] * regions.words_across + at[0] / 32,
              bit = 1U << at[0] % 32;
    const bool in_region = exists && tile.region(word) & bit;
    const u32 root = in_region ? tile.forest().find(tile.node_at(word, bit)) : KEPT;
    i32 &link = reinterpret_cast<i32 *>(regions.links)[place];
    if constexpr (PART == WRITE_LINKS)
        link = in_region ? link_to(tile, root, place) : (i32)VP_NO_REGION;
    else if (link)
        *tile.weight(root) = regions.enough;
}

KERNEL {
    const Tile tile = {own_args<vp_region_args>(args)};
    [[maybe_unused]] const u32 item = blockIdx.x * THREADS + threadIdx.x;
    if constexpr (PART == IN_PATCHES) {
        label_patch(args, tile);
    } else if constexpr (PART == WRITE_LINKS || PART == READ_LINKS) {
        if (item < args.count)
            exchange_link(args, tile, item);
    } else if (item < tile.regions.plane_words) {
        const u32 word = own_plane() * tile.regions.plane_words + item;
        if constexpr (PART == ACROSS_PATCHES)
            unite_patches(tile, word, item);
        else if constexpr (PART == WEIGH)
            weigh(tile, word);
        else
            judge(tile, word);
    }
}
