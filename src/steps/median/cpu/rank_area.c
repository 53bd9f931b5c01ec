/* Any window of several rows and columns. The samples are replaced by their ranks. A window carries a pivot,
 * and how many of its ranks are below that; a move changes the count by two lines of comparisons. From the
 * pivot it walks through the sorted samples, testing their positions a vector at a time (after Weiss, 2025).
 *
 * Windows move along their longer side, v; lines run along the shorter one, u. */
#include "steps/median/cpu/ranks.h"

typedef struct {
    int32_t pivot, below; /* the pivot is a multiple of a block's ranks */
    int32_t count, nans;
} window;

typedef struct {
    sorted_samples sorted;
    const int32_t *ranks;   /* line after line */
    const uint8_t *us, *vs; /* the coordinates of each rank */
    int64_t line_length, window_u, window_v, outputs_u, outputs_v, out_u, out_v;
    vec tail; /* the lanes of a line's last vector that are in the window */
} piece;

/* A block has 64 bytes of coordinates, and its mask a bit for each byte. */
INLINE int64_t block_ranks(lane_type kind) {
    return 64 / size_of(kind);
}

typedef struct {
    vec u, v, last_u, last_v; /* the window's corner, and its sides less 1 */
} bounds;

INLINE uint64_t members(const piece *p, lane_type kind, bounds within, int64_t first_rank) {
    uint64_t mask = 0;
    UNROLLED
    for (int64_t at = 0; at < 64; at += VECTOR_BYTES) {
        vec u = subtract(kind, load(p->us + first_rank * size_of(kind) + at), within.u);
        vec v = subtract(kind, load(p->vs + first_rank * size_of(kind) + at), within.v);
        mask |= byte_mask(equal(kind, minimum(kind, u, within.last_u), u) &
                          equal(kind, minimum(kind, v, within.last_v), v))
                << at;
    }
    return mask;
}

INLINE uint64_t find(const piece *p, lane_type kind, bounds within, window *w, int64_t order) {
    int64_t pivot = w->pivot, below = w->below * size_of(kind), target = order * size_of(kind);
    uint64_t mask;
    if (below > target) {
        do
            below -= __builtin_popcountll(mask = members(p, kind, within, pivot -= block_ranks(kind)));
        while (below > target);
    } else {
        for (; below + __builtin_popcountll(mask = members(p, kind, within, pivot)) <= target;
             pivot += block_ranks(kind))
            below += __builtin_popcountll(mask);
    }
    w->pivot = (int32_t)pivot;
    w->below = (int32_t)(below / size_of(kind));
    return p->sorted.entries[pivot + position_of_bit(mask, target - below) / size_of(kind)];
}

/* How many more of the entering line's ranks are below `limit` than of the leaving one's. */
INLINE int32_t gain_below(const piece *p, const int32_t *leaving, const int32_t *entering, int32_t limit) {
    const vec limits = (vec)((vi32){0} + limit);
    vec gain = {0};
    int64_t i = 0;
    for (; i + lanes_of(I32) < p->window_u; i += lanes_of(I32))
        gain = add(I32, gain,
                   subtract(I32, greater(I32, limits, load((const uint8_t *)(leaving + i))),
                            greater(I32, limits, load((const uint8_t *)(entering + i)))));
    gain = add(I32, gain,
               p->tail & subtract(I32, greater(I32, limits, load((const uint8_t *)(leaving + i))),
                                  greater(I32, limits, load((const uint8_t *)(entering + i)))));
    return sum_i32(gain);
}

/* Adds (+1) or removes (-1) the first row's window's samples at one u. */
INLINE void change_column(const piece *p, window *w, int32_t sign, int64_t u) {
    const int32_t total = (int32_t)p->sorted.count;
    for (int64_t v = 0; v < p->window_v; v++) {
        int32_t rank = p->ranks[v * p->line_length + u];
        w->below += rank < w->pivot ? sign : 0;
        w->count += rank < total ? sign : 0;
        w->nans += rank > total ? sign : 0;
    }
}

INLINE void move_window(const piece *p, window *windows, int64_t u, int64_t v, bool has_gaps) {
    window *w = &windows[u];
    if (v == 0) {
        *w = u ? w[-1] : (window){0};
        if (u)
            change_column(p, w, -1, u - 1);
        for (int64_t i = u ? p->window_u - 1 : 0; i < p->window_u; i++)
            change_column(p, w, 1, u + i);
        return;
    }
    const int32_t *leaving = p->ranks + (v - 1) * p->line_length + u,
                  *entering = leaving + p->window_v * p->line_length;
    w->below += gain_below(p, leaving, entering, w->pivot);
    if (has_gaps) {
        w->count += gain_below(p, leaving, entering, (int32_t)p->sorted.count);
        w->nans -= gain_below(p, leaving, entering, (int32_t)p->sorted.count + 1);
    }
}

INLINE void slide(const vp_rank_run *given, const piece *shared, lane_type kind, bool has_gaps) {
    const vp_rank_run run = *given;
    const piece p = *shared;
    window windows[VP_MAX_RANK_PIECE];
    wanted result = what_is_wanted(run.op, vp_window_area(run.op), 0);
    bounds within = {.last_u = splat(kind, (double)(p.window_u - 1)),
                     .last_v = splat(kind, (double)(p.window_v - 1))};
    for (int64_t v = 0; v < p.outputs_v; v++, within.v = add(kind, within.v, splat(kind, 1))) {
        within.u = (vec){0};
        /* Apart from the searches, whose branches are hard to predict, the moves run at full speed. */
        for (int64_t u = 0; v && u < p.outputs_u; u++)
            move_window(&p, windows, u, v, has_gaps);
        for (int64_t u = 0; u < p.outputs_u; u++, within.u = add(kind, within.u, splat(kind, 1))) {
            window *w = &windows[u];
            uint8_t *out = run.out.data + u * p.out_u + v * p.out_v;
            if (v == 0)
                move_window(&p, windows, u, 0, has_gaps);
            if (has_gaps)
                result = what_is_wanted(run.op, w->count, w->nans);
            if (result.is_nan) {
                vp_store(run.out.type, out, __builtin_nan(""));
            } else if (result.is_mean) {
                uint64_t lower = find(&p, kind, within, w, result.rank - 1);
                KERNEL(store_mean)(given, out, lower, find(&p, kind, within, w, result.rank));
            } else {
                store_sample(&run, out, find(&p, kind, within, w, result.rank));
            }
        }
    }
}

/* Coordinates after the last rank are arbitrary: no search goes beyond a window's last member. */
INLINE void index_ranks(const vp_rank_run *run, piece *p, lane_type kind, bool swapped) {
    const vp_rect rect = run->padded.rect;
    const int64_t area = rect.width * rect.height, x_step = swapped ? rect.height : 1,
                  y_step = swapped ? 1 : rect.width;
    int32_t *ranks = (int32_t *)p->sorted.spare;
    uint8_t *xs = (uint8_t *)(ranks + area), *ys = xs + area * size_of(kind);
    if (p->sorted.count < area)
        mark_gaps(run, ranks, x_step, y_step, p->sorted.count);
    const uint64_t reciprocal = ((uint64_t)1 << 40) / rect.width + 1, *entries = p->sorted.entries;
    for (int64_t i = 0, count = p->sorted.count; i < count; i++) {
        uint64_t y = (uint32_t)entries[i] * reciprocal >> 40, x = (uint32_t)entries[i] - y * rect.width;
        ranks[x * x_step + y * y_step] = (int32_t)i;
        memcpy(xs + i * size_of(kind), &x, size_of(kind));
        memcpy(ys + i * size_of(kind), &y, size_of(kind));
    }
    p->ranks = ranks;
    p->us = swapped ? ys : xs;
    p->vs = swapped ? xs : ys;
}

INLINE void filter_piece(const vp_rank_run *run, piece *p, lane_type kind, bool swapped) {
    index_ranks(run, p, kind, swapped);
    if (p->sorted.count < run->padded.rect.width * run->padded.rect.height)
        slide(run, p, kind, true);
    else
        slide(run, p, kind, false);
}

void KERNEL(rank_area)(const vp_rank_run *run) {
    const vp_window size = run->op->params.size;
    const vp_view *out = &run->out;
    const vp_rect rect = run->padded.rect;
    const bool swapped = size.width > size.height;
    piece p = swapped ? (piece){.line_length = rect.height,
                                size.height,
                                size.width,
                                out->rect.height,
                                out->rect.width,
                                out->row_stride,
                                out->pixel_stride}
                      : (piece){.line_length = rect.width,
                                size.width,
                                size.height,
                                out->rect.width,
                                out->rect.height,
                                out->pixel_stride,
                                out->row_stride};
    p.sorted = KERNEL(sort_samples)(run, rect);
    vi32 tail = {0};
    for (int64_t i = 0; i <= (p.window_u - 1) % lanes_of(I32); i++)
        tail[i] = -1;
    p.tail = (vec)tail;
    if (rect.width <= 256 && rect.height <= 256)
        filter_piece(run, &p, U8, swapped);
    else
        filter_piece(run, &p, U16, swapped);
}
