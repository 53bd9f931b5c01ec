/* distance, as a node for each axis. Each is a window whose halo is as long as its axis, or as max= calls
 * for.
 *
 * `distance_rows` gives the distance to the nearest zero of each row, in u16 or i32. `distance_columns` gives
 * the least squared distance along y, or turned along z, in i32 or f64. The last node gives the result
 * instead. What lies beyond the halo is left out, and what has nothing within it is far. */
#ifndef VP_DISTANCE_H
#define VP_DISTANCE_H

#include "op/holes.h"

#include "steps/distance/gpu/passes.h"

typedef struct {
    double spacing[VP_SPACE_AXES]; /* the first is 0 if none was given */
    double max;                    /* 0 if there is none */
} vp_distance_params;
VP_OWN_PARAMS(vp_distance_params, vp_distance_of);

typedef struct {
    vp_distance_pass pass;
    bool has_short_squares; /* all that matter are below VP_FAR_WHOLE */
} vp_axis_params;
VP_OWN_PARAMS(vp_axis_params, vp_axis_of);

extern const vp_step vp_step_distance;
VP_DECLARE_KERNELS(distance_rows);
VP_DECLARE_KERNELS(distance_columns);

vastpix_status vp_parse_spacing(const vp_param *param, const char *text, vp_params *params,
                                vastpix_error *error);
/* For a step whose own parameters start with vp_distance_params. */
#define VP_SPACING_PARAM \
    { \
        .info = VP_OPTIONAL("spacing", "NUMBER|XxY|XxYxZ", NULL, \
                            "between samples; by default the data's, or else 1"), \
        .kind = VP_PARAM_OWN, .offset = VP_OWN_OFFSET(vp_distance_params, spacing), \
        .parse = vp_parse_spacing \
    }
/* Gives the op a spacing along each axis. */
vastpix_status vp_bind_spacing(vp_op *op, vastpix_error *error);

/* Returns f32, with the spacing and the limit of such an op. A missing sample is no zero. */
int vp_add_distance(vp_graph *graph, const vp_op *op, vp_holed mask);

/* The part of a task's operand that it looks at. */
static inline vp_view vp_searched_view(const vp_task *task) {
    const vp_op *op = task->op;
    return vp_subview(task->in,
                      vp_intersect(vp_grow(task->out->rect, op->halo_x, op->halo_y), vp_whole(&op->input)));
}

/* The most that it is for a tile. */
vp_extent vp_searched_extent(const vp_op *op, const vp_extent *tile);

/* Both take VP_FAR. */
void vp_store_row_distance(const vp_op *op, void *sample, int64_t distance);
void vp_store_square(const vp_op *op, void *sample, int64_t square);

static inline int64_t vp_square_of(const vp_op *op, double sample) {
    const int64_t weight = vp_axis_of(op)->pass.first_weight;
    const double far = op->input.type == VASTPIX_U16   ? VP_FAR_SHORT
                       : op->input.type == VASTPIX_I32 ? VP_FAR_WHOLE
                                                       : (double)INFINITY;
    return sample >= far ? VP_FAR : weight ? weight * (int64_t)sample * (int64_t)sample : (int64_t)sample;
}

#endif
