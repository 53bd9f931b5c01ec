/* What steps make their `lower_holed` of; see op/holes.h. Nearly all of it is formulas and morphology of
 * masks. */
#ifndef VP_MISSING_H
#define VP_MISSING_H

#include "op/holes.h"

/* The masks that are made here are u8, 1 in the holes and else 0. No no-data value has their interval. */
#define VP_MASK_INTERVAL ((vp_interval){.low = 0.5, .high = 1})
#define VP_NAN_INTERVAL ((vp_interval){.low = INFINITY, .high = -INFINITY})

static inline vp_holed vp_under_mask(int samples, int mask) {
    return (vp_holed){.samples = samples, .marker = mask, .interval = VP_MASK_INTERVAL};
}

static inline vp_holed vp_under_nans(int samples, int floats) {
    return (vp_holed){.samples = samples, .marker = floats, .interval = VP_NAN_INTERVAL};
}

/* Other samples with the same holes. */
static inline vp_holed vp_with_samples(vp_holed array, int samples) {
    array.samples = samples;
    array.holds_zeros = false;
    return array;
}

/* The same, for samples that already have NaN in the holes, or 0 if they are integers. */
static inline vp_holed vp_with_blanked_samples(const vp_graph *graph, vp_holed array, int samples) {
    if (vp_is_float(vp_shape_of(graph, samples)->type))
        return vp_under_nans(samples, samples);
    array.samples = samples;
    array.holds_zeros = true;
    return array;
}

/* ---- marking.c ---- */

int vp_add_holes(vp_graph *graph, vp_holed array);
/* Of two masks of one shape. */
int vp_add_union(vp_graph *graph, int first, int second);
/* The samples, with the nearest value to this that their type has in the holes. */
int vp_add_filled(vp_graph *graph, vp_holed array, double value);
/* The same in a float type that holds them. */
int vp_add_filled_floats(vp_graph *graph, vp_holed array, double value);

static inline int vp_add_nans(vp_graph *graph, vp_holed array) {
    return vp_add_filled_floats(graph, array, NAN);
}

/* Sets the op's input type and what it skips, so that the holes count as NaN. Returns its operand. */
int vp_skip_holes(vp_graph *graph, vp_op *op, vp_holed array);

/* f32: NaN in the holes, else 0. A step's arithmetic carries that to just the results that read a hole. */
int vp_add_probe(vp_graph *graph, vp_holed array);

/* Writes the no-data value into the holes, and moves valid samples off it. */
vp_holed vp_marked(vp_graph *graph, vp_holed array, double no_data);

/* The op for masks, beyond whose edges lie no holes. */
vp_op vp_op_on_holes(const vp_op *op);

/* The op's step with its parameters, bound anew to another array. Its result has this type, if it takes
 * type=. */
int vp_add_rebound(vp_graph *graph, const vp_op *op, int array, vastpix_type type);

/* ---- reach.c ---- */

/* 1 where any sample of the op's window is a hole; or with `all`, where each is. `shape` is morphology's. */
int vp_add_reach(vp_graph *graph, const vp_op *op, int shape, bool all, int holes);

/* Each of these runs the op as if nothing were missing. A result is missing if a hole lies in its halo; in
 * the op's window; or wherever the probe finds. */
vp_holed vp_propagated(vp_graph *graph, const vp_holed_op *holed);
vp_holed vp_propagated_by_window(vp_graph *graph, const vp_holed_op *holed, const vp_op *window, int shape);
vp_holed vp_probed(vp_graph *graph, const vp_holed_op *holed);

/* For a step that gives a table, and leaves NaN out of it. */
vp_holed vp_counted_without_holes(vp_graph *graph, const vp_holed_op *holed);

/* ---- trailing.c: what vp_lower and `lower_holed` do, for an op that trails ---- */

int vp_lower_trailing(vp_graph *graph, const vp_op *trailing, int signal);
vp_holed vp_trailing_holed(vp_graph *graph, const vp_holed_op *holed);

/* ---- frame.c ---- */

/* The `lower` of a step whose `lower_holed` serves for operands without holes too. */
int vp_lower_without_holes(vp_graph *graph, const vp_op *op, vp_operands operands);

extern const vp_frame_steps vp_frame_steps_for_holes;

#endif
