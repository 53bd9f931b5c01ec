/* A thread's outputs in median_sweep.cu, and how far the sweep is from each one's result. */
#pragma once

#include "chunk.cuh"

constexpr int OWN = 16;
constexpr int DONE = 1 << 30; /* more samples than will ever pass */
static_assert(TILE_WIDTH * TILE_HEIGHT == THREADS * OWN, "the threads share out the tile");

/* A number for each output of the tile. */
using Counts = int[TILE_HEIGHT][TILE_WIDTH + 4];

/* An output's state is the number of samples that must still pass, doubled; 1 more means that the next one
 * after those is averaged with it. In between, that first one waits in the output. A state is below 0 just
 * after a wanted sample has passed, and this gives the one to go on with. */
DEVICE int settled(int state) {
    return AVERAGES && state == -1 ? 0 : (int)smaller<u32>(state, DONE);
}

/* For a state below 0. Calls take(later, waits) for each wanted sample that has just passed; `later` more of
 * the window's have followed it. */
template <class Take> DEVICE void for_each_wanted(int state, Take take) {
    const int last = ~state >> 1, wants_two = AVERAGES ? state & 1 : 0;
#pragma unroll 1
    for (int later = last; later >= larger(last - wants_two, 0); later--)
        take(later, wants_two && later == last);
}

DEVICE void take_result(const vp_kernel_args &args, const Tile &tile, int dx, int dy, K key, bool waits,
                        bool is_mean) {
    A *const output = output_at(args, tile, dx, dy);
    if (AVERAGES && waits)
        *output = sample_of(key);
    else
        put_result(args, tile, dx, dy,
                   AVERAGES && is_mean ? middle_mean(*output, sample_of(key)) : sample_of(key));
}

DEVICE int position_of_bit(u32 word, int rank) {
    int position = 0;
#pragma unroll
    for (int width = 16; width; width /= 2) {
        const int passed = __popc(word >> position & ((1U << width) - 1));
        position += passed <= rank ? width : 0;
        rank -= passed <= rank ? passed : 0;
    }
    return position;
}

struct Outputs {
    int states[OWN];
    u32 means; /* a bit for each whose result is a mean */

    DEVICE int least_to_pass() const {
        int least = DONE;
#pragma unroll
        for (int i = 0; i < OWN; i++)
            least = smaller(least, states[i]);
        return least / 2;
    }

    /* Calls take(index, state below 0, is it a mean) for each output that wants one of the samples that pass.
     */
    template <class Take> DEVICE void pass(const int (&counts)[OWN], Take take) {
        u32 wanting = 0;
#pragma unroll
        for (int i = OWN - 1; i >= 0; i--) {
            states[i] -= 2 * counts[i];
            wanting = __funnelshift_l(states[i], wanting, 1);
        }
        for (; wanting; wanting &= wanting - 1) {
            const int index = __ffs((i32)wanting) - 1;
            int state = 0;
#pragma unroll
            for (int i = 0; i < OWN; i++)
                state = i == index ? states[i] : state;
            take(index, state, means >> index & 1);
        }
#pragma unroll
        for (int i = 0; i < OWN; i++)
            states[i] = settled(states[i]);
    }
};

DEVICE bool is_waiting(int to_pass) {
    return to_pass < DONE / 4;
}
