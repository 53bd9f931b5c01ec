/* Relaxes one channel of a tile in one launch. Blocks take bricks from a queue, bring each to rest in shared
 * memory, and queue the neighbours that it has something to offer. The queue is a ring, and starts with the
 * bricks whose states can rise at all. A block with a ticket waits only while another is at work, so any
 * number of them may run at once.
 *
 * `a` is the first operand, `b` the bounds, and `out` the states. A_TYPE. RULE. AXES. CORNERS touch. PART is
 * one of relax_args.h's. */
#include "prelude.cuh"

#include "rules.h"

#include "relax_args.h"

using A = SampleType<A_TYPE>;

constexpr u32 QUEUED = 1, RUNNING = 2, CLOSED = 4, NO_BRICK = ALL_LANES;
constexpr int SIDE_X = AXES == 1   ? 1024
                       : AXES == 2 ? 32
                                   : 16,
              SIDE_Y = AXES == 1   ? 1
                       : AXES == 2 ? 32
                                   : 8,
              SIDE_Z = AXES == 3 ? 8 : 1;
constexpr int PITCH_Y = SIDE_X + 2, PITCH_Z = PITCH_Y * (SIDE_Y + 2 * (AXES > 1)),
              FRAMED = PITCH_Z * (SIDE_Z + 2 * (AXES > 2));
/* A thread's states follow each other along y, or on a signal along x. */
constexpr int ALONG = AXES > 1, PITCH = ALONG ? PITCH_Y : 1, FOLLOWING = VP_ITSELF + (ALONG ? 3 : 1);

DEVICE A no_state() {
    if constexpr (RULE == VP_SPREAD)
        return 0;
    else if constexpr (is_real<A>)
        return (A)-INFINITY;
    else
        return least<A>;
}

DEVICE A higher(A a, A b) {
    if constexpr (same<A, f32>)
        return (A)fmaxf(a, b);
    else
        return larger(a, b);
}

struct Brick {
    const vp_relax_args &own;
    u32 at[3], item;
    int room[3]; /* the array's samples from the brick's first on, as far as they matter */

    DEVICE Brick(const vp_relax_args &args, u32 number) : own(args) {
        UNROLLED
        for (int axis = 0; axis < 3; axis++) {
            const u32 rest = axis < AXES ? number / own.bricks[axis] : number;
            at[axis] = number - rest * (axis < AXES ? own.bricks[axis] : 1);
            room[axis] =
                (int)smaller<i64>(own.extent[axis] - (i64)at[axis] * vp_brick_side(AXES, axis), 2048);
            number = rest;
        }
        item = number;
    }

    DEVICE bool has(int x, int y, int z) const {
        return (x >= 0 || at[0]) && (y >= 0 || at[1]) && (z >= 0 || at[2]) && x < room[0] && y < room[1] &&
               z < room[2];
    }

    DEVICE u64 address(const vp_plane &plane, int x, int y, int z) const {
        return plane.address + item * plane.batch_stride + ((i64)at[0] * SIDE_X + x) * plane.x_stride +
               ((i64)at[1] * SIDE_Y + y) * plane.row_stride +
               (AXES > 2 ? ((i64)at[2] * SIDE_Z + z) * plane.z_stride : 0);
    }

    DEVICE u32 neighbour(u32 number, int near) const {
        u32 step = 1;
        UNROLLED
        for (int axis = 0; axis < 3; step *= own.bricks[axis++]) {
            if (at[axis] + vp_offset_along(near, axis) >= own.bricks[axis])
                return NO_BRICK;
            number += vp_offset_along(near, axis) * step;
        }
        return number;
    }
};

/* Where a thread's state lies in its brick. */
struct Spot {
    int x, y, z;

    DEVICE explicit Spot(int which) {
        const int thread = (int)threadIdx.x, rows = SIDE_Y / VP_THREAD_STATES + !ALONG;
        x = ALONG ? thread % SIDE_X : VP_THREAD_STATES * thread + which;
        y = ALONG ? thread / SIDE_X % rows * VP_THREAD_STATES + which : 0;
        z = AXES > 2 ? thread / SIDE_X / rows : 0;
    }

    DEVICE int index() const {
        return x + 1 + (y + (AXES > 1)) * PITCH_Y + (z + (AXES > 2)) * PITCH_Z;
    }
};

DEVICE int offset_of(int near) {
    return vp_offset_along(near, 0) + vp_offset_along(near, 1) * PITCH_Y + vp_offset_along(near, 2) * PITCH_Z;
}

DEVICE bool is_open(A state, A bound) {
    return bound > (RULE == VP_RAISE ? state : 0);
}

DEVICE A offered(A state, A bound, int near, int cost) {
    if constexpr (RULE == VP_RAISE)
        return smaller(state, bound);
    else
        return bound > 0 && (i32)bound >> near & 1 ? state - cost : 0;
}

struct Queue {
    const vp_relax_args &own;

    DEVICE vp_relax_counters *counters() const {
        return reinterpret_cast<vp_relax_counters *>(own.counters);
    }

    DEVICE u32 *flags(u32 brick) const {
        return reinterpret_cast<u32 *>(own.flags) + brick;
    }

    DEVICE u32 *entry(u64 number) const {
        return reinterpret_cast<u32 *>(own.ring) + (number & own.ring_mask);
    }

    DEVICE void give(u32 brick) const {
        u32 *const place = entry(atomicAdd(&counters()->given, 1ULL));
        while (atomicCAS(place, 0U, brick + 1))
            continue;
    }

    DEVICE u32 wait_for(u32 *place) const {
        while (true) {
            if (const u32 found = *static_cast<volatile u32 *>(place) ? atomicExch(place, 0U) : 0)
                return found - 1;
            if (!*static_cast<volatile u64 *>(&counters()->pending))
                return NO_BRICK;
#if __CUDA_ARCH__ >= 700
            __nanosleep(200);
#endif
        }
    }

    DEVICE u32 take() const {
        const u32 brick = wait_for(entry(atomicAdd(&counters()->taken, 1ULL)));
        if (brick != NO_BRICK && atomicExch(flags(brick), RUNNING))
            __threadfence();
        return brick;
    }

    /* A brick that is being visited is queued again when that ends. */
    DEVICE void wake(u32 brick) const {
        if (atomicOr(flags(brick), QUEUED))
            return;
        atomicAdd(&counters()->pending, 1ULL);
        __threadfence();
        give(brick);
    }

    DEVICE void release(u32 brick) const {
        if (atomicAnd(flags(brick), ~RUNNING) & QUEUED)
            give(brick);
        else
            atomicAdd(&counters()->pending, ~0ULL);
    }
};

/* One round for a thread's states. Returns whether any has risen. */
DEVICE bool take_offers(const A *shared, A *states, const A *bounds, int cost) {
    bool has_risen = false;
    auto take = [&](int i, A offer) {
        has_risen |= offer > states[i];
        states[i] = higher(states[i], offer);
    };
    UNROLLED
    for (int i = 0; i < VP_THREAD_STATES; i++) {
        A best = no_state();
        UNROLLED
        for (int near = 0; near < VP_CUBE; near++) {
            if (!vp_touches(near, AXES, !CORNERS))
                continue;
            const A other = i && near == VP_CUBE - 1 - FOLLOWING ? states[i ? i - 1 : 0]
                                                                 : shared[i * PITCH + offset_of(near)];
            best = higher(best, RULE == VP_RAISE ? other : offered(other, bounds[i], near, cost));
        }
        take(i, RULE == VP_RAISE ? smaller(best, bounds[i]) : best);
    }
    UNROLLED
    for (int i = VP_THREAD_STATES - 2; i >= 0; i--)
        take(i, offered(states[i + 1], bounds[i], FOLLOWING, cost));
    return has_risen;
}

/* A bit for each neighbouring brick that has a lower state next to this one. */
DEVICE u32 bricks_below(const A *shared, Spot spot, A state) {
    u32 bricks = 0;
    UNROLLED
    for (int near = 0; near < VP_CUBE; near++) {
        const int x = spot.x + vp_offset_along(near, 0), y = spot.y + vp_offset_along(near, 1),
                  z = spot.z + vp_offset_along(near, 2);
        const int brick = VP_ITSELF + (x == SIDE_X) - (x < 0) + 3 * ((y == SIDE_Y) - (y < 0)) +
                          9 * ((z == SIDE_Z) - (z < 0));
        if (vp_touches(near, AXES, !CORNERS) && shared[spot.index() + offset_of(near)] < state)
            bricks |= 1U << brick;
    }
    return bricks & ~(1U << VP_ITSELF);
}

DEVICE void visit(const vp_kernel_args &args, const Brick &brick, A *shared, u32 *woken) {
    A states[VP_THREAD_STATES], before[VP_THREAD_STATES], bounds[VP_THREAD_STATES];
    UNROLLED
    for (int i = 0; i < VP_THREAD_STATES; i++) {
        const Spot spot(i);
        bounds[i] = brick.has(spot.x, spot.y, spot.z) ? load<A>(brick.address(args.b, spot.x, spot.y, spot.z))
                                                      : no_state();
    }
    UNROLLED
    for (int first = 0; first < FRAMED; first += THREADS) {
        const int index = first + (int)threadIdx.x;
        const int x = index % PITCH_Y - 1, y = index % PITCH_Z / PITCH_Y - (AXES > 1),
                  z = index / PITCH_Z - (AXES > 2);
        if (index < FRAMED)
            shared[index] = brick.has(x, y, z)
                                ? *reinterpret_cast<volatile A *>(brick.address(args.out, x, y, z))
                                : no_state();
    }
    __syncthreads();
    A *const own = shared + Spot(0).index();
    UNROLLED
    for (int i = 0; i < VP_THREAD_STATES; i++)
        states[i] = before[i] = own[i * PITCH];
    bool has_changed = false;
    while (true) {
        /* Without a cost, a sample has one link, and so rises once. */
        bool can_rise = false;
        UNROLLED
        for (int i = 0; i < VP_THREAD_STATES; i++)
            can_rise |= is_open(states[i], bounds[i]) && (RULE == VP_RAISE || brick.own.cost || !states[i]);
        const bool has_risen = can_rise && take_offers(own, states, bounds, brick.own.cost);
        if (!__syncthreads_or(has_risen))
            break;
        has_changed |= has_risen;
        UNROLLED
        for (int i = 0; i < VP_THREAD_STATES; i++)
            if (has_risen)
                own[i * PITCH] = states[i];
        __syncthreads();
    }
    if (!has_changed)
        return;
    u32 bricks = 0;
#pragma unroll 1
    for (int i = 0; i < VP_THREAD_STATES; i++) {
        const Spot spot(i);
        const A state = own[i * PITCH];
        if (state == (i == 0 ? before[0] : i == 1 ? before[1] : i == 2 ? before[2] : before[3]))
            continue;
        store(brick.address(args.out, spot.x, spot.y, spot.z), state);
        if (!spot.x || spot.x == SIDE_X - 1 || (AXES > 1 && (!spot.y || spot.y == SIDE_Y - 1)) ||
            (AXES > 2 && (!spot.z || spot.z == SIDE_Z - 1)))
            bricks |= bricks_below(shared, spot, state);
    }
    if (bricks)
        atomicOr(woken, bricks);
}

DEVICE void relax_bricks(const vp_kernel_args &args, const Queue &queue) {
    __shared__ A shared[FRAMED];
    __shared__ u32 taken, woken;
    while (true) {
        if (threadIdx.x == 0) {
            taken = queue.take();
            woken = 0;
        }
        __syncthreads();
        const u32 number = taken;
        if (number == NO_BRICK)
            return;
        const Brick brick(queue.own, number);
        visit(args, brick, shared, &woken);
        __syncthreads();
        /* The fence covers the whole block's stores, which the barrier has put before it. */
        if (threadIdx.x < VP_CUBE && woken >> threadIdx.x & 1 &&
            brick.neighbour(number, (int)threadIdx.x) != NO_BRICK) {
            __threadfence();
            queue.wake(brick.neighbour(number, (int)threadIdx.x));
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            queue.release(number);
        }
    }
}

/* Without a cost, a sample gets the state at the end of its links. Most ways are short, and quicker to walk
 * than to relax. Returns the last bound. */
DEVICE i32 walk_links(const vp_plane &bounds, const Brick &brick, Spot spot, i32 bound) {
    constexpr int MOST_STEPS = 48;
    const int first[] = {(int)brick.at[0] * SIDE_X, (int)brick.at[1] * SIDE_Y, (int)brick.at[2] * SIDE_Z};
    for (int step = 0; step < MOST_STEPS && bound > 0; step++) {
        const int near = __ffs(bound) - 1;
        spot.x += vp_offset_along(near, 0);
        spot.y += vp_offset_along(near, 1);
        spot.z += AXES > 2 ? vp_offset_along(near, 2) : 0;
        if (first[0] + spot.x < 0 || first[1] + spot.y < 0 || first[2] + spot.z < 0 ||
            spot.x >= brick.room[0] || spot.y >= brick.room[1] || spot.z >= brick.room[2])
            break;
        bound = load<i32>(brick.address(bounds, spot.x, spot.y, spot.z));
    }
    return bound;
}

/* A block for each brick. */
DEVICE void start_states(const vp_kernel_args &args, const Queue &queue) {
    const Brick brick(queue.own, blockIdx.x);
    A firsts[VP_THREAD_STATES], bounds[VP_THREAD_STATES];
    bool can_rise = false;
    UNROLLED
    for (int i = 0; i < VP_THREAD_STATES; i++) {
        const Spot spot(i);
        const bool exists = brick.has(spot.x, spot.y, spot.z);
        firsts[i] = exists ? load<A>(brick.address(args.a, spot.x, spot.y, spot.z)) : 0;
        bounds[i] =
            exists && RULE == VP_RAISE ? load<A>(brick.address(args.b, spot.x, spot.y, spot.z)) : firsts[i];
    }
    UNROLLED
    for (int i = 0; i < VP_THREAD_STATES; i++) {
        const Spot spot(i);
        if (RULE == VP_SPREAD && !queue.own.cost)
            bounds[i] = firsts[i] = (A)walk_links(args.a, brick, spot, (i32)firsts[i]);
        can_rise |= is_open(firsts[i], bounds[i]);
        if (brick.has(spot.x, spot.y, spot.z))
            store<A>(brick.address(args.out, spot.x, spot.y, spot.z), RULE == VP_RAISE ? firsts[i]
                                                                      : firsts[i] < 0  ? -1 - firsts[i]
                                                                                       : 0);
    }
    can_rise = __syncthreads_or(can_rise);
    if (threadIdx.x == 0)
        *queue.flags(blockIdx.x) = can_rise ? QUEUED : CLOSED;
    if (threadIdx.x == 0 && can_rise) {
        atomicAdd(&queue.counters()->pending, 1ULL);
        *queue.entry(atomicAdd(&queue.counters()->given, 1ULL)) = blockIdx.x + 1;
    }
}

KERNEL {
    const Queue queue = {own_args<vp_relax_args>(args)};
    if constexpr (PART == VP_CLEAR_QUEUE) {
        *queue.entry((u64)blockIdx.x * THREADS + threadIdx.x) = 0;
        if (threadIdx.x == 0 && blockIdx.x == 0)
            *queue.counters() = {0, 0, 0};
    } else if constexpr (PART == VP_START_STATES) {
        start_states(args, queue);
    } else {
        relax_bricks(args, queue);
    }
}
