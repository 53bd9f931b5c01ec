/* The regions of one channel of a tile, by union-find over the runs of samples within words of 32. A node is
 * a run, numbered in the order of the samples, so that a region's root is its first run.
 *
 * A_TYPE. CHOOSES_BY is one of faces.h's ways. CORNERS touch. NUMBERS: it labels, and does not sift. PART is
 * one of component_args.h's. */
#include "forest.cuh"
#include "marks.cuh"

#include "faces.h"

#include "component_args.h"

constexpr u32 RUN_SLOTS = CHOOSES_BY == VP_BY_VALUE ? 32 : 16;
/* In a root's value, beside its weight or label. The latter is set by the summary, and by the answer. */
constexpr u32 SPOILT_BIT = 1U << 30, DECIDED_BIT = TOP_BIT;

struct Word {
    u32 members, starts;

    DEVICE u32 ends() const {
        return members & (~(members >> 1) | starts >> 1);
    }

    /* Which run holds a sample. */
    DEVICE u32 run_at(int place) const {
        return __popc(starts << (31 - place)) - 1;
    }

    /* Calls visit(the run's number, its bits). */
    template <class Visit> DEVICE void for_each_run(Visit visit) const {
        u32 number = 0;
        for (u32 first = starts, last = ends(); first; first &= first - 1, last &= last - 1)
            visit(number++, 2 * (last & -last) - (first & -first));
    }
};

struct Place {
    u32 column, y, z;
};

/* Each word's first runs lie together, then their second ones, so that neighbouring threads read neighbours.
 */
struct TileParents {
    static constexpr bool IS_SHARED = false;
    u32 *nodes, words;

    DEVICE u32 *of(u32 node) const {
        return nodes + 2 * ((u64)(node % RUN_SLOTS) * words + node / RUN_SLOTS);
    }
};

struct PatchParents {
    static constexpr bool IS_SHARED = true;
    u32 *nodes;

    DEVICE u32 *of(u32 node) const {
        return nodes + (node % RUN_SLOTS * THREADS + node / RUN_SLOTS);
    }
};

/* Words are numbered through all items of the launch. */
struct Tile {
    const vp_kernel_args &args;
    const vp_component_args &own;

    DEVICE u32 first_word() const {
        return own_plane() * own.item_words;
    }

    DEVICE u32 word_at(Place at) const {
        return first_word() + (at.z * own.extent[1] + at.y) * own.words_across + at.column;
    }

    DEVICE Place place_of(u32 in_item) const {
        const u32 row = in_item / own.words_across, z = own.extent[2] > 1 ? row / own.extent[1] : 0;
        return {in_item - row * own.words_across, row - z * own.extent[1], z};
    }

    DEVICE u32 &in(u64 array, u32 index) const {
        return reinterpret_cast<u32 *>(array)[index];
    }

    DEVICE Word word(u32 index) const {
        const u32 members = in(own.members, index);
        return {members, CHOOSES_BY == VP_BY_VALUE ? in(own.starts, index) : starts_of(members)};
    }

    DEVICE Forest<TileParents> forest() const {
        return {{reinterpret_cast<u32 *>(own.nodes), own.words}};
    }

    DEVICE u32 *value(u32 node) const {
        return forest().parent(node) + 1;
    }

    /* Once the forest is flat. */
    DEVICE u32 *value_of_root(u32 index, u32 run) const {
        return value(*forest().parent(index * RUN_SLOTS + run));
    }

    DEVICE A sample(Place at, int place) const {
        return load<A>(address_of(args.a, args.a.x0 + 32LL * at.column + place, args.a.y0 + at.y, 0) +
                       at.z * args.a.z_stride);
    }

    /* The samples before position `end` along x. */
    DEVICE u32 before(u32 column, int end) const {
        const int count = end - 32 * (int)column;
        return count >= 32 ? ALL_LANES : count <= 0 ? 0 : (1U << count) - 1;
    }

    DEVICE u32 owned(Place at) const {
        return (int)at.y < own.owned[1] && (int)at.z < own.owned[2] ? before(at.column, own.owned[0]) : 0;
    }

    DEVICE u32 on_edge(Place at) const {
        u32 bits = 0;
        for (int end = 0; end < 2; end++) {
            bits |= (int)at.y == own.edges[1][end] || (int)at.z == own.edges[2][end] ? ALL_LANES : 0;
            bits |= own.edges[0][end] >> 5 == (int)at.column ? 1U << (own.edges[0][end] & 31) : 0;
        }
        return bits;
    }

    /* The ranked roots before a word of the item, which may be the one after its last. */
    DEVICE u32 rank_at(u32 in_item) const {
        const u32 first_block = own_plane() * (own.item_blocks + 1);
        return in_item == own.item_words ? in(own.blocks, first_block + own.item_blocks)
                                         : in(own.blocks, first_block + in_item / VP_COUNTING_THREADS) +
                                               in(own.ranks, first_word() + in_item);
    }
};

struct Loaded {
    Word word;
    u32 weighty, spoiling;
};

DEVICE Loaded load_word(const Tile &tile, Place at) {
    Loaded loaded = {{0, 0}, ALL_LANES, tile.on_edge(at)};
    u32 &members = loaded.word.members;
    if constexpr (CHOOSES_BY == VP_BY_MASK || CHOOSES_BY == VP_BY_ZEROS) {
        members = load_marks(tile.args.a, at.column, at.y, at.z).region;
        members =
            (CHOOSES_BY == VP_BY_ZEROS ? ~members : members) & tile.before(at.column, tile.own.extent[0]);
    } else {
        loaded.weighty = CHOOSES_BY == VP_BY_CLASS ? 0 : ALL_LANES;
        A previous = 0;
#pragma unroll 8
        for (int i = 0; i < smaller(32, tile.own.extent[0] - 32 * (int)at.column); i++) {
            const A sample = tile.sample(at, i);
            members |= (u32)(sample != 0) << i;
            loaded.word.starts |= (u32)(sample != 0 && sample != previous) << i;
            loaded.weighty |= (u32)(sample == (A)VP_WEIGHTY_CLASS) << i;
            loaded.spoiling |= (u32)(CHOOSES_BY == VP_BY_CLASS && sample == (A)VP_SPOILING_CLASS) << i;
            previous = sample;
        }
    }
    loaded.word.starts = CHOOSES_BY == VP_BY_VALUE ? loaded.word.starts : starts_of(members);
    return loaded;
}

/* Calls touch(own run, dx, the other's run) for the runs that touch in an earlier row, or in the own one for
 * the word to the left. word_at(dx) gives that row's words, or an empty one where a word is no concern.
 * `bridges` are samples that lie between the two rows and touch both, so that their columns need no contact.
 */
template <class WordAt, class Touch>
DEVICE void for_each_contact(const Tile &tile, Place at, Word whole, int dy, int dz, u32 bridges,
                             WordAt word_at, Touch touch) {
    auto unbridged = [&](Word word) {
        return bridges ? Word{word.members & ~bridges, starts_of(word.members & ~bridges)} : word;
    };
    auto meet = [&](int place, int dx, Word other, int other_place) {
        if (CHOOSES_BY != VP_BY_VALUE ||
            tile.sample(at, place) == tile.sample({at.column + dx, at.y + dy, at.z + dz}, other_place))
            touch(whole.run_at(place), dx, other.run_at(other_place));
    };
    const bool is_own_row = !dy && !dz;
    const Word ahead = is_own_row ? Word{0, 0} : word_at(0), own = unbridged(whole), other = unbridged(ahead);
    const u32 from_left = CORNERS ? own.starts & other.ends() << 1 : 0,
              from_right = CORNERS ? other.starts & own.ends() << 1 : 0;
    const u32 straight = own.members & other.members & (own.starts | other.starts);
    if constexpr (CHOOSES_BY == VP_BY_VALUE) {
#pragma unroll 1
        for (int way = 0; way < 3; way++)
            for (u32 rest = way == 0 ? straight : way == 1 ? from_left : from_right; rest; rest &= rest - 1)
                meet(__ffs((int)rest) - 1 - (way == 2), 0, ahead, __ffs((int)rest) - 1 - (way == 1));
    } else {
        /* The place after a run's end still counts as that run. */
        for (u32 rest = straight | from_left | from_right; rest; rest &= rest - 1)
            meet(__ffs((int)rest) - 1, 0, ahead, __ffs((int)rest) - 1);
    }
    /* A word straight ahead leads on to its own neighbours. */
    const u32 reaching = own.members & ~(CHOOSES_BY == VP_BY_VALUE ? 0 : other.members);
#pragma unroll 1
    for (int dx = -1; dx <= (is_own_row ? -1 : 1) && (CORNERS || is_own_row); dx += 2) {
        const Word beside = reaching & (dx < 0 ? 1 : TOP_BIT) ? word_at(dx) : Word{0, 0};
        if (beside.members & (dx < 0 ? TOP_BIT : 1))
            meet(dx < 0 ? 0 : 31, dx, beside, dx < 0 ? 31 : 0);
    }
}

DEVICE void unite_in_patch(const Tile &tile) {
    __shared__ u32 members[THREADS], starts[THREADS], parents[RUN_SLOTS * THREADS],
        weights[NUMBERS ? 1 : RUN_SLOTS * THREADS];
    const vp_component_args &own = tile.own;
    const u32 thread = threadIdx.x, shift = own.patch_shift, wide = 1U << shift, tall = THREADS >> shift;
    const u32 z = blockIdx.x / own.plane_patches, patch = blockIdx.x - z * own.plane_patches;
    const u32 left = patch % own.patches_across * wide, top = patch / own.patches_across * tall;
    auto place_of = [&](u32 of) { return Place{left + (of & (wide - 1)), top + (of >> shift), z}; };
    const Place at = place_of(thread);
    const bool exists = at.column < own.words_across && (int)at.y < own.extent[1];
    const Loaded loaded = exists ? load_word(tile, at) : Loaded{{0, 0}, 0, 0};
    const Word word = loaded.word;
    const Forest<PatchParents> forest = {{parents}};
    const PatchParents weight = {weights};
    const u32 first = thread * RUN_SLOTS, count = __popc(word.starts);
    members[thread] = word.members;
    starts[thread] = word.starts;
    for (u32 node = first; node < first + count; node++) {
        *forest.parent(node) = node;
        if (!NUMBERS)
            *weight.of(node) = 0;
    }
    __syncthreads();
#pragma unroll 1
    for (int dy = count ? -1 : 1; dy <= 0; dy++) {
        for_each_contact(
            tile, at, word, dy, 0, 0,
            [&](int dx) {
                const bool is_within = (thread & (wide - 1)) + dx < wide && (thread >> shift) + dy < tall;
                return is_within ? Word{members[thread + dy * wide + dx], starts[thread + dy * wide + dx]}
                                 : Word{0, 0};
            },
            [&](u32 run, int dx, u32 other) {
                forest.unite(first + run, (thread + dy * wide + dx) * RUN_SLOTS + other);
            });
    }
    __syncthreads();
    if (!NUMBERS) {
        const u32 owned = tile.owned(at);
        word.for_each_run([&](u32 run, u32 bits) {
            u32 *const total = weight.of(forest.find(first + run));
            atomicAdd(total, (u32)__popc(bits & owned & loaded.weighty));
            if (bits & loaded.spoiling)
                atomicOr(total, SPOILT_BIT);
        });
        __syncthreads();
    }
    if (!exists)
        return;
    const u32 index = tile.word_at(at);
    for (u32 run = 0; run < count; run++) {
        const u32 root = forest.find(first + run);
        *reinterpret_cast<uint2 *>(tile.forest().parent(index * RUN_SLOTS + run)) = {
            tile.word_at(place_of(root / RUN_SLOTS)) * RUN_SLOTS + root % RUN_SLOTS,
            !NUMBERS && root == first + run ? *weight.of(root) : 0};
    }
    tile.in(own.members, index) = word.members;
    if (CHOOSES_BY == VP_BY_VALUE)
        tile.in(own.starts, index) = word.starts;
}

DEVICE void unite_across_patches(const Tile &tile, u32 in_item) {
    const vp_component_args &own = tile.own;
    const u32 index = tile.first_word() + in_item;
    const Word word = tile.word(index);
    if (!word.members)
        return;
    const Place at = tile.place_of(in_item);
    const u32 wide = 1U << own.patch_shift, tall = THREADS >> own.patch_shift;
    const Forest<TileParents> forest = tile.forest();
    /* Most runs of a word hang on one root of their patch, and so do their neighbours. */
    u32 last_own = 0, last_other = 0;
#pragma unroll 1
    for (int row = 0; row < (!at.z ? 2 : CORNERS ? 5 : 3); row++) {
        const int dz = row < 2 ? 0 : -1, dy = row == 4 ? 1 : -(row & 1);
        if (at.y + dy >= (u32)own.extent[1])
            continue;
        const u32 ahead = index + (dz * own.extent[1] + dy) * own.words_across;
        u32 bridges = 0;
        if (row > 2 && CHOOSES_BY != VP_BY_VALUE)
            bridges = tile.word(ahead - dy * own.words_across).members |
                      (dy < 0 ? tile.word(index - own.words_across).members : 0);
        if (!(word.members & ~bridges))
            continue;
        for_each_contact(
            tile, at, word, dy, dz, bridges,
            [&](int dx) {
                const bool is_elsewhere =
                    dz || (at.column & (wide - 1)) + dx >= wide || (at.y & (tall - 1)) + dy >= tall;
                return is_elsewhere && at.column + dx < own.words_across ? tile.word(ahead + dx) : Word{0, 0};
            },
            [&](u32 run, int dx, u32 other_run) {
                /* A parent from the cache may be out of date, but is still in the same tree. */
                const u32 mine = *forest.parent(index * RUN_SLOTS + run),
                          other = *forest.parent((ahead + dx) * RUN_SLOTS + other_run);
                if (mine != other && (mine != last_own || other != last_other))
                    forest.unite(mine, other);
                last_own = mine;
                last_other = other;
            });
    }
}

/* Only roots gain weight, and they give none. */
DEVICE void flatten(const Tile &tile, u32 in_item) {
    const u32 index = tile.first_word() + in_item;
    const Word word = tile.word(index);
    const u32 owned = NUMBERS && word.members ? tile.owned(tile.place_of(in_item)) : 0;
    const Forest<TileParents> forest = tile.forest();
    u32 ranked = 0;
    word.for_each_run([&](u32 run, u32 bits) {
        const u32 node = index * RUN_SLOTS + run, parent = *forest.parent(node);
        u32 root = parent;
        for (u32 above; (above = *forest.parent(root)) != root;)
            root = above;
        if (root != parent)
            *forest.parent(node) = root;
        ranked |= (u32)(root == node && bits & -bits & owned) << run;
        const u32 weight = NUMBERS || root == node ? 0 : *tile.value(node);
        const u32 so_far = weight ? *static_cast<volatile u32 *>(tile.value(root)) : SPOILT_BIT;
        if (weight & ~so_far & SPOILT_BIT)
            atomicOr(tile.value(root), SPOILT_BIT);
        else if (so_far < tile.own.enough)
            atomicAdd(tile.value(root), weight);
    });
    if (NUMBERS)
        tile.in(tile.own.chosen, index) = ranked;
}

/* The sum over the block's earlier threads. `all` gets that over all. */
DEVICE u32 sum_before(u32 count, u32 &all) {
    __shared__ u32 of_warps[32];
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    u32 sum = count, before = all = 0;
    for (int distance = 1; distance < 32; distance *= 2) {
        const u32 more = __shfl_up_sync(ALL_LANES, sum, distance);
        sum += lane >= (u32)distance ? more : 0;
    }
    if (lane == 31)
        of_warps[warp] = sum;
    __syncthreads();
    for (u32 other = 0; other < THREADS / 32; other++) {
        before += other < warp ? of_warps[other] : 0;
        all += of_warps[other];
    }
    return before + sum - count;
}

DEVICE void count_roots(const Tile &tile, u32 in_item) {
    const vp_component_args &own = tile.own;
    const bool exists = in_item < own.item_words;
    u32 all;
    const u32 before = sum_before(exists ? __popc(tile.in(own.chosen, tile.first_word() + in_item)) : 0, all);
    if (exists)
        tile.in(own.ranks, tile.first_word() + in_item) = before;
    if (threadIdx.x == 0)
        tile.in(own.blocks, own_plane() * (own.item_blocks + 1) + blockIdx.x) = all;
}

DEVICE void add_up_blocks(const Tile &tile) {
    const vp_component_args &own = tile.own;
    u32 *const counts = &tile.in(own.blocks, own_plane() * (own.item_blocks + 1));
    const u32 each = (own.item_blocks + THREADS - 1) / THREADS, first = threadIdx.x * each,
              end = smaller(first + each, own.item_blocks);
    u32 sum = 0, all;
    for (u32 i = first; i < end; i++)
        sum += counts[i];
    sum = sum_before(sum, all);
    for (u32 i = first; i < end; i++) {
        const u32 count = counts[i];
        counts[i] = sum;
        sum += count;
    }
    if (threadIdx.x == 0) {
        counts[own.item_blocks] = all;
        if (own.gives_total)
            tile.in(own.links, 0) = all;
    }
}

DEVICE void number_roots(const Tile &tile, u32 in_item) {
    const vp_component_args &own = tile.own;
    u32 ranked = tile.in(own.chosen, tile.first_word() + in_item);
    if (!ranked)
        return;
    u32 label = tile.rank_at(in_item);
    if (own.is_answered) {
        const Place at = tile.place_of(in_item);
        label += tile.in(own.links, own.places + at.z * own.faces.tile[1] + at.y) -
                 tile.rank_at(in_item - at.column);
    }
    for (; ranked; ranked &= ranked - 1)
        *tile.value((tile.first_word() + in_item) * RUN_SLOTS + __ffs((int)ranked) - 1) = ++label;
}

DEVICE void count_row(const Tile &tile, u32 row) {
    const vp_component_args &own = tile.own;
    const Place at = {0, row % own.faces.tile[1], row / own.faces.tile[1]};
    const u32 first = tile.word_at(at);
    tile.in(own.links, own.places + row) =
        tile.owned(at) ? tile.rank_at(first + own.words_across) - tile.rank_at(first) : 0;
}

/* A root's value gives way to the place that stands for its region. */
DEVICE i32 link_to(u32 *value, u32 place) {
    const u32 seen = *static_cast<volatile u32 *>(value);
    const u32 found = seen & DECIDED_BIT ? seen : atomicCAS(value, seen, DECIDED_BIT | place);
    if (found & DECIDED_BIT)
        return (i32)(found ^ DECIDED_BIT);
    return (NUMBERS ? !seen : seen & SPOILT_BIT) ? ~(i32)VP_SPOILT : ~(i32)(seen - NUMBERS);
}

DEVICE void exchange_link(const Tile &tile, u32 place) {
    const vp_component_args &own = tile.own;
    int at[3];
    const bool exists = vp_locate_place(&own.faces, own.extent, (int)place, at);
    const u32 index = exists ? tile.word_at({(u32)at[0] / 32, (u32)at[1], (u32)at[2]}) : 0;
    const Word word = exists ? tile.word(index) : Word{0, 0};
    const bool is_member = word.members >> at[0] % 32 & 1;
    const u32 root = is_member ? *tile.forest().parent(index * RUN_SLOTS + word.run_at(at[0] % 32)) : 0;
    u32 &link = tile.in(own.links, place);
    if (PART == VP_WRITE_LINKS) {
        link = is_member ? link_to(tile.value(root), place) : (i32)VP_NO_REGION;
    } else if (is_member && !NUMBERS) {
        *tile.value(root) = link ? DECIDED_BIT : SPOILT_BIT;
    } else if (is_member && link) {
        *tile.value(root) = link;
        atomicAnd(&tile.in(own.chosen, root / RUN_SLOTS), ~(1U << root % RUN_SLOTS));
    }
}

DEVICE void judge(const Tile &tile, u32 index) {
    const Word word = tile.word(index);
    u32 kept = CHOOSES_BY == VP_BY_ZEROS ? ~word.members : 0;
    word.for_each_run([&](u32 run, u32 bits) {
        const u32 weight = *tile.value_of_root(index, run);
        kept |= weight == DECIDED_BIT || (weight >= tile.own.min && weight < tile.own.limit) ? bits : 0;
    });
    tile.in(tile.own.chosen, index) = kept;
}

/* A thread writes four samples of a word. */
DEVICE void write_labels(const Tile &tile, u32 quad) {
    const vp_plane &out = tile.args.out;
    const Place at = tile.place_of(quad / 8);
    const int first = 4 * (int)(quad % 8), count = tile.own.written[0] - 32 * (int)at.column - first;
    if (count <= 0 || (int)at.y >= tile.own.written[1] || (int)at.z >= tile.own.written[2])
        return;
    const u32 index = tile.first_word() + quad / 8;
    const Word word = tile.word(index);
    u32 labels[4] = {};
    UNROLLED
    for (int i = 0; i < 4; i++)
        if (word.members >> (first + i) & 1)
            labels[i] = i && !(word.starts >> (first + i) & 1)
                            ? labels[i ? i - 1 : 0]
                            : *tile.value_of_root(index, word.run_at(first + i));
    const u64 address =
        address_of(out, out.x0 + 32LL * at.column + first, out.y0 + at.y, 0) + at.z * out.z_stride;
    if (count >= 4 && out.x_stride == 4 && address % 16 == 0) {
        store(address, uint4{labels[0], labels[1], labels[2], labels[3]});
        return;
    }
    UNROLLED
    for (int i = 0; i < 4; i++)
        if (i < count)
            store(address + i * out.x_stride, labels[i]);
}

KERNEL {
    const Tile tile = {args, own_args<vp_component_args>(args)};
    [[maybe_unused]] const u32 index = blockIdx.x * THREADS + threadIdx.x;
    if constexpr (PART == VP_IN_PATCHES)
        unite_in_patch(tile);
    else if constexpr (PART == VP_COUNT_ROOTS)
        count_roots(tile, index);
    else if constexpr (PART == VP_ADD_UP_BLOCKS)
        add_up_blocks(tile);
    else if (index >= args.count)
        return;
    else if constexpr (PART == VP_ACROSS_PATCHES)
        unite_across_patches(tile, index);
    else if constexpr (PART == VP_FLATTEN)
        flatten(tile, index);
    else if constexpr (PART == VP_NUMBER_ROOTS)
        number_roots(tile, index);
    else if constexpr (PART == VP_COUNT_ROWS)
        count_row(tile, index);
    else if constexpr (PART == VP_JUDGE)
        judge(tile, tile.first_word() + index);
    else if constexpr (PART == VP_WRITE_LABELS)
        write_labels(tile, index);
    else
        exchange_link(tile, index);
}
