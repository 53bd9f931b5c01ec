/* The protocol of reductions: scan, merge, finish.
 *
 * The result of a reduction is its state: rows of 64-bit words, which start as zeros. The operand is divided
 * into zones, usually just one, and each zone has its own rows. A zone goes through all planes of a volume.
 * Each item of a batch has a state of its own, unless over=all. The step's kernel scans a tile into the
 * state, or into a partial one. Two states are merged word by word, by adding or by keeping the greatest, so
 * no result depends on the tiles or on their order. If the state is not yet what is wanted, the next node
 * finishes it: that one gives a vector or a table, and has the state as its first operand. */
#ifndef VP_REDUCE_H
#define VP_REDUCE_H

#include "op/graph.h"

/* The batch of the state, and of what finishes it. */
static inline int64_t vp_reduced_batch(const vp_op *op) {
    return op->params.over == VP_OVER_ALL ? 0 : op->input.batch;
}

/* For `bind`: sets the op's state, and its output to match. A zone without a width is the whole operand. */
void vp_bind_state(vp_op *op, vp_state_layout layout, int64_t words);

/* Adds the node of a bound reduction. An empty operand leaves the state at zero, and is not even computed. */
int vp_add_reduction(vp_graph *graph, const vp_op *op, vp_operands operands);

/* The zones that a rectangle of the operand touches, by column and row. */
static inline vp_rect vp_zones_of(const vp_op *op, vp_rect rect) {
    return vp_grid_over(rect, op->state.zone.width, op->state.zone.height);
}

static inline vp_rect vp_all_zones(const vp_op *op) {
    return op->operand_count ? vp_zones_of(op, vp_whole(&op->input)) : (vp_rect){0, 0, 1, 1};
}

static inline int64_t vp_zone_words(const vp_op *op) {
    return op->state.zone_rows * op->output.width;
}

/* The zones and the batch items of the state that a box of the operand touches. */
static inline vp_box vp_state_box(const vp_op *op, const vp_box *box) {
    vp_box zones = vp_whole_items(&op->output, box);
    vp_set_plane(&zones, vp_zones_of(op, vp_plane_of(box)));
    return zones;
}

/* A packed state for just these. */
vp_view vp_state_view(const vp_op *op, void *memory, const vp_box *zones);

/* Merges `count` words of packed rows. `first` is the place of the first of them, counted from any row's
 * start. */
void vp_merge_words(const vp_op *op, int64_t first, uint64_t *to, const uint64_t *from, int64_t count);

#endif
