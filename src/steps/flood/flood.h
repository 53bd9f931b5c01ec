/* reconstruct, maxima, watershed and separate. They are made of two kinds of node, on i32, f32 or f64 without
 * NaN or -0: `relax`, which lets states rise until nothing changes, and `neighbours`. gpu/rules.h defines
 * both.
 *
 * `relax` is a seam step. The states only rise, so their end does not depend on the order. A tile's summary
 * is its states once they have come to rest, and then its bounds; and the answer is its final states. */
#ifndef VP_FLOOD_H
#define VP_FLOOD_H

#include "op/task.h"
#include "steps/regions/regions.h"

#include "steps/flood/gpu/rules.h"

typedef struct {
    int connectivity;
    int rule; /* of either kind of node */
    int cost;
    bool starts_dense; /* most states are expected to rise a little, and not few to spread far */
} vp_flood_params;
VP_OWN_PARAMS(vp_flood_params, vp_flood_of);

VP_DECLARE_KERNELS(relax);
VP_DECLARE_KERNELS(neighbours);
extern const vp_seam_solver vp_block_solver;

/* The type that the nodes take such samples in, and the least of that. */
static inline vastpix_type vp_flooded_type(vastpix_type type) {
    return vp_is_float(type) ? type : VASTPIX_I32;
}

static inline double vp_lowest(vastpix_type type) {
    return vp_type_min(vp_flooded_type(type));
}

/* Those along which a sample can have neighbours. */
static inline int vp_flooded_axes(const vp_op *op) {
    return op->input.depth > 1 ? 3 : op->input.height > 1 ? 2 : 1;
}

/* Each returns its result. The operands are as the rule says; a vector may follow them. */
int vp_add_relaxing(vp_graph *graph, vp_flood_params params, vp_operands operands);
int vp_add_neighbours(vp_graph *graph, int rule, int connectivity, vp_operands operands);

/* u8: 255 in the plateaus that have no higher neighbour; unless `min` is 0, only if they have a lower one. */
int vp_add_peaks(vp_graph *graph, int heights, int connectivity, int64_t min);
/* The reconstruction of the heights less `h` under themselves. */
int vp_add_lowered(vp_graph *graph, int heights, double h, int connectivity);

static inline const vp_view *vp_bounds_of(const vp_task *task) {
    return &task->in[vp_flood_of(task->op)->rule == VP_RAISE];
}

/* The states, or the bounds after them, in the summary of a tile. */
vp_view vp_summarised(const vp_op *op, const vp_box *tile, const int32_t *summary, bool bounds);

/* ---- reference.c. The task of each covers the whole array. ---- */

bool vp_reconstruct_reference(const vp_task *task);
bool vp_maxima_reference(const vp_task *task);
/* Its operands are the heights, the seeds, and a mask if there is one. */
bool vp_watershed_reference(const vp_task *task);

/* The parameters of those three. */
typedef struct {
    int connectivity;
    double h;
} vp_flooding_params;
VP_OWN_PARAMS(vp_flooding_params, vp_flooding_of);

#endif
