/* The round windows of median_sweep.cu. A warp has a band of the tile's rows. In each of them, the outputs
 * whose discs hold a sample form a run. So a lane adds its sample's bit where that run starts, and takes it
 * away where it ends; the sums along the row are then each output's members among 32 samples. */
#include "sweep_outputs.cuh"

struct Discs {
    static constexpr int MOST_SIDE = 1023, BAND = TILE_HEIGHT / WARPS, QUEUE = 64;

    Chord chords[BAND + MOST_SIDE + BAND]; /* from a band above the window to one below it */
    union {
        u16 before[WARPS][TILE_WIDTH + MOST_SIDE + 1]; /* the counts in a row, up to each column */
        alignas(16) u32 changes[TILE_HEIGHT][TILE_WIDTH + 4];
    };
    u16 queues[WARPS][QUEUE]; /* rings of the chunk's slots whose samples are near the band */

    /* A thread has a part of a row. */
    static DEVICE int own_x(int index) {
        return lane() / BAND * OWN + index;
    }

    static DEVICE int own_y(int /* index */) {
        return warp() * BAND + lane() % BAND;
    }

    DEVICE void list_chords(const vp_kernel_args &args) {
#pragma unroll 1
        for (int i = (int)threadIdx.x; i < args.window_height + 2 * BAND; i += THREADS)
            chords[i] = chord_of(args, i - BAND);
        __syncthreads();
    }

    template <class Test> DEVICE void count(const Region &region, Test is_wanted, Counts &counts) {
        u16 *const own = before[warp()];
        list_chords(region.args);
#pragma unroll 1
        for (int dy = warp(); dy < region.height; dy += WARPS) {
            __syncwarp();
#pragma unroll 1
            for (int dx = lane(), count = 0; dx - lane() < TILE_WIDTH + region.args.window_width; dx += 32) {
                const u32 counted = __ballot_sync(ALL_LANES, is_wanted(region.at(dx, dy)));
                own[dx] = (u16)(count + __popc(counted & bits_between(0, lane())));
                count += __popc(counted);
            }
            __syncwarp();
#pragma unroll 4
            for (int y = larger(dy - region.args.window_height + 1, 0); y <= smaller(dy, TILE_HEIGHT - 1);
                 y++) {
                const Chord chord = chords[BAND + dy - y];
#pragma unroll
                for (int x = 0; x < TILE_WIDTH; x += 32)
                    atomicAdd(&counts[y][x + lane()],
                              own[x + lane() + chord.end] - own[x + lane() + chord.first]);
            }
        }
    }

    DEVICE uint4 *own_changes() {
        return reinterpret_cast<uint4 *>(&changes[own_y(0)][own_x(0)]);
    }

    /* The lane's sample lies just left of the column `after`, and in the row `dy` of the band's region. The
     * first thread of each row gets the samples whose runs start before the row and reach it. */
    DEVICE u32 mark_runs(int after, int dy) {
        const u32 bit = 1U << threadIdx.x % 32;
        auto *const band = changes + warp() * BAND;
        u32 first_members = 0;
#pragma unroll
        for (int row = 0; row < BAND; row++) {
            const Chord chord = chords[BAND + dy - row];
            const int first = after - chord.end, end = after - chord.first;
            /* Adding 0 is quicker than a branch. */
            atomicAdd(&band[row][(u32)first % TILE_WIDTH], (u32)first < TILE_WIDTH ? bit : 0);
            atomicAdd(&band[row][(u32)end % TILE_WIDTH], (u32)end < TILE_WIDTH ? -bit : 0);
            const u32 members = __ballot_sync(ALL_LANES, (first ^ end) < 0);
            first_members = lane() == row ? members : first_members;
        }
        __syncwarp();
        return first_members;
    }

    /* Uses up the changes. */
    DEVICE void sum_runs(u32 first_members, u32 (&members)[OWN]) {
        u32 own_sum = first_members;
#pragma unroll
        for (int i = 0; i < OWN; i += 4) {
            const uint4 four = own_changes()[i / 4];
            own_changes()[i / 4] = {};
            members[i] = own_sum += four.x;
            members[i + 1] = own_sum += four.y;
            members[i + 2] = own_sum += four.z;
            members[i + 3] = own_sum += four.w;
        }
        const u32 before = running_sum<BAND>(own_sum) - own_sum;
#pragma unroll
        for (u32 &each : members)
            each += before;
    }

    /* Passes the samples of `count` slots in the queue, or of the first 32. */
    DEVICE void pass_word(const vp_kernel_args &args, const Tile &tile, const Entry *chunk, const u16 *slots,
                          int count, Outputs &outputs) {
        const u32 place = lane() < count ? chunk[slots[lane()]].place + 1 - (warp() * BAND << 16) : 0;
        u32 members[OWN];
        sum_runs(mark_runs((int)(place & 0xFFFF), (int)(place >> 16)), members);
        int counts[OWN];
#pragma unroll
        for (int i = 0; i < OWN; i++)
            counts[i] = __popc(members[i]);
        outputs.pass(counts, [&](int index, int state, bool is_mean) {
            u32 own = 0;
#pragma unroll
            for (int i = 0; i < OWN; i++)
                own = i == index ? members[i] : own;
            for_each_wanted(state, [&](int later, bool waits) {
                take_result(args, tile, own_x(index), own_y(index),
                            chunk[slots[position_of_bit(own, __popc(own) - 1 - later)]].key, waits, is_mean);
            });
        });
    }

    /* Inlined among calls, it would keep the states in local memory. */
    __device__ __noinline__ void pass_chunk(const vp_kernel_args &args, const Tile &given_tile,
                                            const Entry *chunk, int count, Outputs &given) {
        Outputs outputs = given;
        const Tile tile = given_tile;
        u16 *const queue = queues[warp()];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < OWN / 4; i++)
            own_changes()[i] = {};
        list_chords(args);
#pragma unroll 1
        for (int slot = lane(), head = 0, tail = 0;
             (slot - lane() < count || head < tail) &&
             __any_sync(ALL_LANES, is_waiting(outputs.least_to_pass()));
             head += 32) {
            __syncwarp();
#pragma unroll 1
            for (; tail - head < 32 && slot - lane() < count; slot += 32) {
                const bool is_near = slot < count && (chunk[slot].place >> 16) - warp() * BAND <
                                                         (u32)args.window_height + BAND - 1;
                const u32 near = __ballot_sync(ALL_LANES, is_near);
                if (is_near)
                    queue[(u32)(tail + __popc(near & bits_between(0, lane()))) % QUEUE] = (u16)slot;
                tail += __popc(near);
            }
            __syncwarp();
            pass_word(args, tile, chunk, queue + (u32)head % QUEUE, tail - head, outputs);
        }
        given = outputs;
    }
};

static_assert(!ROUND || 32 / Discs::BAND * OWN == TILE_WIDTH, "a warp has whole rows");
