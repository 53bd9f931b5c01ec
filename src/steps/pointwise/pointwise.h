/* Steps whose output depends on one pixel: fill, cast, gray and subtract. */
#ifndef VP_POINTWISE_H
#define VP_POINTWISE_H

#include "op/graph.h"

typedef struct {
    double value;
} vp_fill_params;
VP_OWN_PARAMS(vp_fill_params, vp_fill_of);

typedef struct {
    double scale, offset;
} vp_cast_params;
VP_OWN_PARAMS(vp_cast_params, vp_cast_of);

enum { VP_SIGNED, VP_ABS, VP_SATURATE };
typedef struct {
    int mode;
} vp_subtract_params;
VP_OWN_PARAMS(vp_subtract_params, vp_subtract_of);

extern const vp_step vp_step_cast, vp_step_subtract;
VP_DECLARE_KERNELS(fill);
VP_DECLARE_KERNELS(cast);
VP_DECLARE_KERNELS(gray);
VP_DECLARE_KERNELS(subtract);

int vp_add_cast(vp_graph *graph, int source, vastpix_type type, double scale);

static inline int vp_as_type(vp_graph *graph, int source, vastpix_type type) {
    return vp_shape_of(graph, source)->type == type ? source : vp_add_cast(graph, source, type, 1);
}

#endif
