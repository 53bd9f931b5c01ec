/* Any window of several rows and columns. The samples are replaced by their ranks. A window carries a pivot,
 * and how many of its ranks are below that; a move changes the count by two lines of comparisons. From the
 * pivot it walks through the sorted samples, testing their positions a vector at a time (after Weiss, 2025).
 *
 * Windows move along their longer side, v; lines run along the shorter one, u. A disc's edge is no line, so
 * there a vector has several windows. */
#include "steps/median/cpu/ranks.h"

typedef struct {
    int32_t pivot, below; /* the pivot is a multiple of a block's ranks */
    int32_t count, nans;
} window;

typedef struct {
    sorted_samples sorted;
    const int32_t *ranks; /* line after line */
    const uint8_t *us,
        *vs; /* the coordinates of each rank; for a disc, the first has both, as pairs of i16 */
    int64_t line_length, window_u, window_v, outputs_u, outputs_v, out_u, out_v;
    int16_t *indents; /* of each line of a disc, from either side of its square */
    vec tail;         /* the lanes of a line's last vector that are in the window */
} piece;

/* The kind of the coordinates is U8 or U16 for a rectangle. */
enum { DISC = I32 };

/* A block has 64 bytes of coordinates, and its mask a bit for each byte. */
INLINE int64_t block_ranks(lane_type kind) {
    return 64 / size_of(kind);
}

typedef struct {
    vec u, v, last_u, last_v; /* the window's corner, and its sides less 1; or a disc's centre in `u`, and its
                                 radius squared */
} bounds;

INLINE uint64_t members(const piece *p, lane_type kind, bounds within, int64_t first_rank) {
    uint64_t mask = 0;
    UNROLLED
    for (int64_t at = 0; at < 64; at += VECTOR_BYTES) {
        if (kind == DISC) {
            const vec offsets = subtract(I16, load(p->us + first_rank * size_of(kind) + at), within.u);
            mask |= byte_mask(at_least(I32, within.last_u, dot_i16_pairs(offsets, offsets))) << at;
            continue;
        }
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

INLINE void count_rank(const piece *p, window *w, int32_t sign, int32_t rank) {
    w->below += rank < w->pivot ? sign : 0;
    w->count += rank < (int32_t)p->sorted.count ? sign : 0;
    w->nans += rank > (int32_t)p->sorted.count ? sign : 0;
}

/* A window of the first row follows from the one before it. */
static void start_window(const piece *p, window *windows, int64_t u) {
    window w = u ? windows[u - 1] : (window){0};
    for (int64_t v = 0; v < p->window_v; v++) {
        const int64_t indent = p->indents ? p->indents[v] : 0, length = p->window_u - 2 * indent;
        const int32_t *line = p->ranks + v * p->line_length + u + indent;
        if (u)
            count_rank(p, &w, -1, line[-1]);
        for (int64_t i = u ? length - 1 : 0; i < length; i++)
            count_rank(p, &w, 1, line[i]);
    }
    windows[u] = w;
}

/* As gain_below, for the discs from (u, v) on. */
INLINE vi32 gains_of_discs(const piece *p, int64_t u, int64_t v, vi32 limits) {
    vec gains = {0};
    const int32_t *above = p->ranks + (v - 1) * p->line_length + u,
                  *last = above + p->window_v * p->line_length;
    for (int64_t i = 0; i < p->window_u; i++) {
        const int64_t indent = p->indents[i] * p->line_length;
        gains = add(I32, gains,
                    subtract(I32, greater(I32, (vec)limits, load((const uint8_t *)(above + indent + i))),
                             greater(I32, (vec)limits, load((const uint8_t *)(last - indent + i)))));
    }
    return (vi32)gains;
}

INLINE void move_discs(const piece *p, window *windows, int64_t u, int64_t v, bool has_gaps) {
    const int64_t count = vp_min(lanes_of(I32), p->outputs_u - u);
    const vi32 total = (vi32){0} + (int32_t)p->sorted.count;
    vi32 pivots = {0};
    for (int64_t i = 0; i < count; i++)
        pivots[i] = windows[u + i].pivot;
    const vi32 below = gains_of_discs(p, u, v, pivots),
               counted = has_gaps ? gains_of_discs(p, u, v, total) : (vi32){0},
               no_nans = has_gaps ? gains_of_discs(p, u, v, total + 1) : (vi32){0};
    for (int64_t i = 0; i < count; i++) {
        windows[u + i].below += below[i];
        windows[u + i].count += counted[i];
        windows[u + i].nans -= no_nans[i];
    }
}

INLINE void move_window(const piece *p, window *windows, int64_t u, int64_t v, bool has_gaps) {
    window *w = &windows[u];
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
    wanted result = what_is_wanted(run.op, vp_ranked_samples(run.op), 0);
    const int64_t radius = run.op->halo_x;
    bounds within = {.last_u = splat(kind, (double)(kind == DISC ? radius * radius : p.window_u - 1)),
                     .last_v = splat(kind, (double)(p.window_v - 1))};
    for (int64_t v = 0; v < p.outputs_v; v++, within.v = add(kind, within.v, splat(kind, 1))) {
        within.u = splat(kind, (double)(kind == DISC ? radius + ((radius + v) << 16) : 0));
        /* Apart from the searches, whose branches are hard to predict, the moves run at full speed. */
        for (int64_t u = 0; v && u < p.outputs_u; u += kind == DISC ? lanes_of(I32) : 1) {
            if (kind == DISC)
                move_discs(&p, windows, u, v, has_gaps);
            else
                move_window(&p, windows, u, v, has_gaps);
        }
        for (int64_t u = 0; u < p.outputs_u; u++, within.u = add(kind, within.u, splat(kind, 1))) {
            window *w = &windows[u];
            uint8_t *out = run.out.data + u * p.out_u + v * p.out_v;
            if (v == 0)
                start_window(shared, windows, u);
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
    uint8_t *xs = (uint8_t *)(ranks + area), *ys = kind == DISC ? xs : xs + area * size_of(kind);
    if (p->sorted.count < area)
        mark_gaps(run, ranks, x_step, y_step, p->sorted.count);
    const uint64_t reciprocal = ((uint64_t)1 << 40) / rect.width + 1, *entries = p->sorted.entries;
    for (int64_t i = 0, count = p->sorted.count; i < count; i++) {
        uint64_t y = (uint32_t)entries[i] * reciprocal >> 40, x = (uint32_t)entries[i] - y * rect.width;
        ranks[x * x_step + y * y_step] = (int32_t)i;
        x |= kind == DISC ? y << 16 : 0;
        memcpy(xs + i * size_of(kind), &x, size_of(kind));
        if (kind != DISC)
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
    int16_t indents[VP_MAX_IMAGE_WINDOW] = {0};
    const int64_t radius = run->op->halo_x;
    p.indents = vp_is_disk(run->op) ? indents : NULL;
    for (int64_t i = -radius; p.indents && i <= radius; i++)
        indents[i + radius] = (int16_t)(radius - vp_half_of_chord(radius, i * i));
    if (p.indents)
        filter_piece(run, &p, DISC, false);
    else if (rect.width <= 256 && rect.height <= 256)
        filter_piece(run, &p, U8, swapped);
    else
        filter_piece(run, &p, U16, swapped);
}
