/* A Gaussian with sums in f32, rows and columns at once. A block is one warp, which marches down a strip. It
 * sums each row once, and adds that to the HEIGHT sums down each column that are under way, in the window's
 * order.
 *
 * WINDOW_WIDTH, WINDOW_HEIGHT. STEP: the channels. THREAD_SAMPLES: of a row. `run` is a block's rows. */
#include "sums.cuh"
#include "suspects.cuh"

using A = SampleType<A_TYPE>;
using Out = SampleType<OUT_TYPE>;

constexpr int WIDTH = WINDOW_WIDTH, HEIGHT = WINDOW_HEIGHT, RUN = THREAD_SAMPLES;
constexpr int SAMPLES = 32 * RUN, HALO = (WIDTH - 1) * STEP, LOADS = RUN + (HALO + 31) / 32;
/* So many rows are on their way from memory. */
constexpr int AHEAD = WIDTH == 1 ? 4 : 2;
constexpr i32 OUTSIDE = least<i32>;

template <class T, int count> struct alignas(sizeof(T) * count < 16 ? sizeof(T) * count : 16) Samples {
    T at[count];
};

struct Shared {
    Samples<f32, 32 * LOADS> rows[2];
    Samples<Out, SAMPLES> results;
    i32 row_places[MOST_ROWS + HEIGHT + 2 * AHEAD]; /* from the block's first row */
};

/* Mirrored weights are the same, so that the compiler shares their products. */
DEVICE f32 weight(const vp_kernel_args &args, int first, int count, int k) {
    return args.own.f32[first + smaller(k, count - 1 - k)];
}

struct Strip {
    u64 start;         /* of its first sample in the block's first row */
    i32 places[LOADS]; /* of the thread's samples, from there */
    u32 outside;       /* a bit for each that is a constant */

    DEVICE Strip(const vp_kernel_args &args, i64 first, i64 y)
        : start(address_of(args.a, 0, y, 0) + first * sizeof(A)), outside(0) {
        UNROLLED
        for (int k = 0; k < LOADS; k++) {
            const i64 sample = smaller(first + (k * 32 + (int)threadIdx.x), args.out.x1 * STEP - 1 + HALO);
            const i64 x = border_index(args.border, (i64)((u64)sample / STEP) - WIDTH / 2, args.width);
            places[k] = x < 0 ? 0 : (i32)(x * STEP + (i64)((u64)sample % STEP) - first);
            outside |= (u32)(x < 0) << k;
        }
    }

    DEVICE void fetch(const vp_kernel_args &args, i32 row, A (&samples)[LOADS]) const {
        const u64 address = start + (row == OUTSIDE ? 0 : row) * args.a.row_stride;
        UNROLLED
        for (int k = 0; k < LOADS; k++)
            samples[k] = load<A>(address + (i64)places[k] * (i64)sizeof(A));
    }
};

/* A thread has loaded every 32nd sample, and now takes RUN neighbours. */
DEVICE void sum_row(const vp_kernel_args &args, Samples<f32, 32 * LOADS> &row, u32 outside,
                    f32 (&values)[LOADS]) {
    UNROLLED
    for (int k = 0; k < LOADS; k++)
        row.at[k * 32 + threadIdx.x] = values[k];
#pragma unroll 1
    for (; outside; outside &= outside - 1)
        row.at[(__ffs((int)outside) - 1) * 32 + threadIdx.x] = (f32)(A)args.border_value;
    __syncthreads();
    Samples<f32, 4> near[(RUN + HALO + 3) / 4];
    UNROLLED
    for (int k = 0; k < (RUN + HALO + 3) / 4; k++)
        near[k] = reinterpret_cast<const Samples<f32, 4> *>(&row)[threadIdx.x * (RUN / 4) + k];
    UNROLLED
    for (int i = 0; i < RUN; i++) {
        values[i] = weight(args, 0, WIDTH, 0) * near[i / 4].at[i % 4];
        UNROLLED
        for (int k = 1; k < WIDTH; k++)
            values[i] += weight(args, 0, WIDTH, k) * near[(i + k * STEP) / 4].at[(i + k * STEP) % 4];
    }
}

/* Gives the sum that this completes. */
DEVICE f32 add_to_column(const vp_kernel_args &args, f32 (&sums)[HEIGHT - 1], f32 value) {
    constexpr int FIRST = WIDTH > 1 ? WIDTH : 0;
    const f32 complete = sums[0] + weight(args, FIRST, HEIGHT, 0) * value;
    UNROLLED
    for (int k = 1; k < HEIGHT - 1; k++)
        sums[k - 1] = sums[k] + weight(args, FIRST, HEIGHT, k) * value;
    sums[HEIGHT - 2] = weight(args, FIRST, HEIGHT, 0) * value;
    return complete;
}

/* The conversion can saturate by itself. */
DEVICE Out stored_sum(f32 sum) {
#if __CUDA_ARCH__ >= 500
    if constexpr (same<Out, u16>) {
        u16 sample;
        asm("cvt.rni.u16.f32 %0, %1;" : "=h"(sample) : "f"(sum));
        return sample;
    }
#endif
    return stored<Out>(sum);
}

DEVICE void put_row(Shared &shared, u64 address, int count, bool is_aligned,
                    const Samples<Out, RUN> &results) {
    const int lane = (int)threadIdx.x;
    if (WIDTH > 1 && is_aligned) {
        constexpr int BYTES = alignof(Samples<Out, RUN>);
        using Vector = Choose<BYTES == 16, uint4, Choose<BYTES == 8, uint2, u32>>;
        union {
            Samples<Out, RUN> samples;
            Vector vectors[sizeof results / BYTES];
        } packed = {results};
        UNROLLED
        for (u32 k = 0; k < sizeof results / BYTES; k++)
            store(address + lane * sizeof results + k * sizeof(Vector), packed.vectors[k]);
        return;
    }
    if (WIDTH > 1) {
        reinterpret_cast<Samples<Out, RUN> *>(&shared.results)[lane] = results;
        __syncthreads();
    }
    UNROLLED
    for (int i = 0; i < RUN; i++)
        if (i * 32 + lane < count)
            store<Out>(address + lane * sizeof(Out) + i * sizeof(Out) * 32,
                       WIDTH > 1 ? shared.results.at[i * 32 + lane] : results.at[i]);
}

KERNEL {
    __shared__ Shared shared;
    const vp_plane &out = args.out;
    const u32 strips = (u32)((out.x1 - out.x0) * STEP - 1) / SAMPLES + 1;
    const i64 first = out.x0 * STEP + (i64)(blockIdx.x % strips) * SAMPLES,
              y = out.y0 + (i64)(blockIdx.x / strips) * args.run;
    const int rows = (int)smaller<i64>(args.run, out.y1 - y) + HEIGHT - 1,
              count = (int)smaller<i64>(SAMPLES, out.x1 * STEP - first);
    for (int i = (int)threadIdx.x; i < rows + 2 * AHEAD; i += 32) {
        const i64 place = border_index(args.row_border, y + smaller(i, rows - 1) - HEIGHT / 2, args.height);
        shared.row_places[i] = place < 0 ? OUTSIDE : (i32)(place - y);
    }
    const Strip strip(args, first, y);
    __syncthreads();

    [[maybe_unused]] const f32 constant = (f32)(A)args.border_value;

    u64 address = address_of(out, 0, y, 0) + first * sizeof(Out);
    const bool is_aligned = count == SAMPLES && (address | out.row_stride) % alignof(Samples<Out, RUN>) == 0;
    A ahead[AHEAD][LOADS];
    UNROLLED
    for (int turn = 0; turn < AHEAD; turn++)
        strip.fetch(args, shared.row_places[turn], ahead[turn]);
    f32 sums[RUN][HEIGHT - 1] = {};
    Lookout<f32> lookout = {(f32)args.b_border_value};
#pragma unroll 1
    for (int done = 0; done < rows; done += AHEAD) {
        UNROLLED
        for (int turn = 0; turn < AHEAD; turn++) {
            const int row = done + turn;
            f32 values[LOADS];
            UNROLLED
            for (int k = 0; k < LOADS; k++)
                values[k] = (f32)ahead[turn][k];
            UNROLLED
            for (int k = 0; k < LOADS && WATCHES; k++)
                lookout.see(values[k]);
            const bool is_constant = shared.row_places[row] == OUTSIDE;
            strip.fetch(args, shared.row_places[row + AHEAD], ahead[turn]);
            if constexpr (WIDTH > 1) {
                sum_row(args, shared.rows[turn % 2], is_constant ? (1U << LOADS) - 1 : strip.outside, values);
            } else {
                UNROLLED
                for (int k = 0; k < LOADS; k++)
                    values[k] = is_constant ? constant : values[k];
            }
            Samples<Out, RUN> results;
            UNROLLED
            for (int i = 0; i < RUN; i++)
                results.at[i] = stored_sum(add_to_column(args, sums[i], values[i]));
            if (row >= HEIGHT - 1 && row < rows) {
                put_row(shared, address, count, is_aligned, results);
                address += out.row_stride;
            }
        }
    }
    if constexpr (WATCHES)
        lookout.report(args);
}
