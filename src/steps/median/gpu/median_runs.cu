/* Middle windows along a row, with keys of up to 32 bits. A thread has RUN outputs. The core that their
 * windows share is RUNS sorted runs, all but the last of them shared with other threads. Only RUN of the
 * core's ranks can be a result; the thread picks those from the runs, and "program.inc" does the rest as for
 * a window of 2 * RUN - 1.
 *
 * It takes only full windows. AVERAGES: each result is a mean, so the core has one rank more. */
#include "order.cuh"

constexpr int RUN = 32, SHARED_RUNS = THREADS + RUNS + 1;

using Lane = u32;
/* A last key that is never wanted follows each run, and keeps the threads in different banks. */
using Run = Lane[RUN + 1];
constexpr Lane BEYOND = ~0U;

DEVICE Lane lower(Lane a, Lane b) {
    return min(a, b);
}

DEVICE Lane higher(Lane a, Lane b) {
    return max(a, b);
}

/* A stage of a bitonic network. */
template <int partner> DEVICE void exchange(Lane (&keys)[RUN]) {
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        const Lane a = keys[i], b = keys[i ^ partner];
        if (i < (i ^ partner))
            keys[i] = lower(a, b), keys[i ^ partner] = higher(a, b);
    }
}

template <int size> DEVICE void sort_bitonic(Lane (&keys)[RUN]) {
    if constexpr (size > 1) {
        exchange<size / 2>(keys);
        sort_bitonic<size / 2>(keys);
    }
}

template <int size> DEVICE void sort(Lane (&keys)[RUN]) {
    if constexpr (size > 1) {
        sort<size / 2>(keys);
        exchange<size - 1>(keys);
        sort_bitonic<size / 2>(keys);
    }
}

DEVICE bool is_nan(Lane key) {
    return is_nan_key<A>((Key<A>)(key - KEY_BIAS));
}

struct Core {
    const Run *shared, *own;

    DEVICE Lane at(int run, int position) const {
        return (run == RUNS - 1 ? *own : shared[run])[smaller(position, RUN)];
    }
};

/* Finds where each run is when the `count` least keys of all have been passed. While enough are left, the run
 * whose next `step` keys end lowest can safely pass them. */
DEVICE void pass_least(const Core &core, int count, int (&positions)[RUNS]) {
#pragma unroll 1
    for (int step = RUN / 2; step; step /= 2) {
        Lane ends[RUNS];
#pragma unroll
        for (int i = 0; i < RUNS; i++)
            ends[i] = core.at(i, positions[i] + step - 1);
#pragma unroll 1
        for (; count > RUNS * (step - 1); count -= step) {
            int best = 0, position = positions[0];
            Lane least = ends[0];
#pragma unroll
            for (int i = 1; i < RUNS; i++)
                if (ends[i] < least)
                    best = i, position = positions[i], least = ends[i];
            const Lane end = core.at(best, position + 2 * step - 1);
#pragma unroll
            for (int i = 0; i < RUNS; i++)
                if (i == best)
                    positions[i] += step, ends[i] = end;
        }
    }
}

/* The core's ranks from `first` on; those below 0 get the least key. Returns the next one after them. */
DEVICE Lane pick_ranks(const Core &core, int first, Lane (&picked)[RUN]) {
    int positions[RUNS] = {};
    pass_least(core, first, positions);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        picked[i] = first + i < 0 ? 0 : BEYOND;
    Lane next = BEYOND;
#pragma unroll 1
    for (int run = 0; run < RUNS; run++) {
        int position = 0;
#pragma unroll
        for (int i = 0; i < RUNS; i++)
            position = i == run ? positions[i] : position;
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            const Lane key = core.at(run, position + RUN - 1 - i);
            next = lower(next, higher(picked[i], key));
            picked[i] = lower(picked[i], key);
        }
        sort_bitonic<RUN>(picked);
    }
    return next;
}

#define INPUT(x, y) line[x]
#define OUTPUT(x, y, low, high, largest) put(x, low, high)

KERNEL {
    __shared__ Run runs[SHARED_RUNS + THREADS];
    const Tile tile = this_tile(args);
    /* Shifted by one, so that a thread's core starts a run. */
    region_of(args, tile).for_each([&](Sample sample, int dx, int dy) {
        if (dy == 0)
            runs[(dx + 1) / RUN][(dx + 1) % RUN] = (Lane)sample.key;
    });
    __syncthreads();

    const int thread = (int)threadIdx.x, last_length = args.window_width + 1 - RUNS * RUN;
    Run &own = runs[SHARED_RUNS + thread];
    Lane line[3 * RUN - 2 + AVERAGES]; /* before the core, its picked ranks, after it */
    constexpr int AFTER = 2 * RUN - 1 + AVERAGES;
    u32 nans = 0; /* a bit for each output */
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        own[i] = i < last_length ? runs[thread + RUNS][i] : BEYOND;
    }
#pragma unroll
    for (int i = 0; i < RUN - 1; i++) {
        line[i] = runs[thread][i + 1];
        line[AFTER + i] = runs[thread + RUNS + (last_length + i) / RUN][(last_length + i) % RUN];
        nans |= (is_nan(line[i]) ? bits_between(0, i + 1) : 0) |
                (is_nan(line[AFTER + i]) ? bits_between(i + 1, RUN) : 0);
    }
    __syncthreads();
#pragma unroll 1
    for (int run = thread; run < SHARED_RUNS + THREADS; run += THREADS) {
        Lane keys[RUN];
#pragma unroll
        for (int i = 0; i < RUN; i++)
            keys[i] = runs[run][i];
        sort<RUN>(keys);
#pragma unroll
        for (int i = 0; i <= RUN; i++)
            runs[run][i] = i < RUN ? keys[i % RUN] : BEYOND;
    }
    __syncthreads();

    const Core core = {runs + thread + 1, &own};
    for (int run = 0; run < RUNS; run++)
        nans |= is_nan(core.at(run, (run == RUNS - 1 ? last_length : RUN) - 1)) ? ~0U : 0;
    Lane picked[RUN];
    const Lane next = pick_ranks(core, full_rank(args) - (RUN - 1) - AVERAGES, picked);
#pragma unroll
    for (int i = 0; i < RUN + AVERAGES; i++)
        line[RUN - 1 + i] = i < RUN ? +picked[i % RUN] : +next;
    const auto put = [&](int x, Lane low, Lane high) {
        const A value = AVERAGES ? middle_mean(sample_of(low), sample_of(high)) : sample_of(high);
        own[x] = is_real<A> ? __float_as_int(nans >> x & 1 ? quiet_nan<f32>() : (f32)value) : (i32)value;
    };
#include "program.inc"
    __syncthreads();
#pragma unroll 4
    for (int dx = thread; dx < tile.width; dx += THREADS) {
        const i32 bits = (i32)runs[SHARED_RUNS + dx / RUN][dx % RUN];
        put_result(args, tile, dx, 0, is_real<A> ? (A)__int_as_float(bits) : (A)bits);
    }
}
