/* The own arguments of relax.cu. */
#ifndef VP_RELAX_ARGS_H
#define VP_RELAX_ARGS_H

enum { VP_CLEAR_QUEUE, VP_START_STATES, VP_RELAX_BRICKS };
enum { VP_RELAXING_THREADS = 256, VP_THREAD_STATES = 4 };

/* The side of a brick along an axis, where so many axes have neighbours. */
VP_ON_BOTH int vp_brick_side(int axes, int axis) {
    return axis >= axes ? 1 : axes == 1 ? 1024 : axes == 2 ? 32 : axis ? 8 : 16;
}

typedef struct {
    unsigned long long taken, given,
        pending; /* tickets, entries of the ring, and bricks that are not at rest */
} vp_relax_counters;

typedef struct {
    unsigned long long counters, flags, ring; /* addresses */
    long long extent[3];
    unsigned bricks[3], brick_count, ring_mask;
    int cost;
} vp_relax_args;

#endif
