/* gaussian, box and convolve: sums over a window, as the op's `sums` describes them.
 *
 * The constants are weights of the sums' type. convolve has one for each sample of the window, row by row and
 * plane by plane, and skips those that are 0. gaussian has those of a row if the window is wider than 1, then
 * those of a column if it is taller, then those along z if it is deeper. box has none. */
#ifndef VP_WEIGHTED_H
#define VP_WEIGHTED_H

#include "op/graph.h"
#include "op/stretch.h"
#include "op/window.h"

#include <math.h>

/* How a step adds up its window, and turns the sum into an output. */
typedef struct {
    vastpix_type type;    /* of the weights and the sums: i32, f32 or f64 */
    bool is_exact;        /* whole numbers throughout, so that the order does not matter */
    bool has_fine_taps;   /* a Gaussian whose whole weights have more than 8 bits */
    bool is_by_stretches; /* a long box whose sums are rounded; see op/stretch.h */
    int shift;            /* the sum has this many binary places, and is rounded half up */
    int row_shift;        /* before that, the sum of each row is rounded likewise by this many places */
    double divisor;       /* 0 for none */
} vp_summing;

typedef struct {
    union {
        double sigma[VP_SPACE_AXES]; /* NaN where none was given, until it is bound */
        struct {
            const char *kernel;
            double scale, offset;
        };
    };
    vp_summing sums;
} vp_weighted_params;
VP_OWN_PARAMS(vp_weighted_params, vp_weighted_of);

static inline vp_summing *vp_sums_of(const vp_op *op) {
    return &vp_weighted_of(op)->sums;
}

extern const vp_step vp_step_gaussian, vp_step_box, vp_step_convolve;
VP_DECLARE_KERNELS(weighted);
VP_DECLARE_KERNELS(box);

static inline double vp_weight(const vp_op *op, int64_t index) {
    return op->constants ? vp_load(vp_sums_of(op)->type, (const uint8_t *)op->constants +
                                                             index * vp_type_size(vp_sums_of(op)->type))
                         : 1;
}

/* Packs `weights` in place into the sums' type, and makes them the constants. */
static inline void vp_set_weights(vp_op *op, double *weights, int64_t count) {
    const int64_t size = vp_type_size(vp_sums_of(op)->type);
    for (int64_t i = 0; i < count; i++)
        vp_store(vp_sums_of(op)->type, (uint8_t *)weights + i * size, weights[i]);
    op->constants = weights;
    op->constant_bytes = count * size;
}

static inline double vp_largest_magnitude(vastpix_type type) {
    return fmax(vp_type_max(type), -vp_type_min(type));
}

static inline int64_t vp_longest_side(const vp_op *op) {
    return vp_max(vp_max(op->params.size.width, op->params.size.height), op->params.size.depth);
}

/* A box with a longer side, whose sums are rounded, is summed by stretches: along z, then y, then x. A line
 * that lies wholly beyond a constant border is summed forwards. */
enum { VP_LONGEST_DIRECT_BOX = 16 };

/* shrinking.c: `lower` and `lower_holed` of box with border=shrink. The latter leaves holes out. */
int vp_lower_shrinking_box(vp_graph *graph, const vp_op *op, int array);
vp_holed vp_shrinking_box_holed(vp_graph *graph, const vp_holed_op *holed);

/* True if a sum can follow the window along, by adding what enters it and subtracting what leaves. */
static inline bool vp_has_running_sum(const vp_op *op) {
    return op->step == &vp_step_box && vp_sums_of(op)->is_exact;
}

/* A convolution from bytes to bytes or i16 may need only i16 sums: they start from offset / scale, and are
 * then divided by 2^places. Returns the places, 0 to 7 and only 0 for i16; or -1 if it needs more. */
int vp_short_sum_places(const vp_op *op);

#endif
