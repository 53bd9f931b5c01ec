/* From a pipeline and the shapes of its inputs to a graph. */
#ifndef VP_LOWERING_H
#define VP_LOWERING_H

#include "op/graph.h"
#include "plan/pipeline.h"

/* `other` is NULL unless the stage's second operand is an array. */
vastpix_status vp_bind_stage(const vp_stage *stage, const vastpix_shape *input, const vastpix_shape *other,
                             vp_arena *arena, vp_op *op, vastpix_error *error);

/* The steps do not see an input's last channel unless it is VP_ALPHA_FILTER. With VP_ALPHA_KEEP, that of the
 * main input is put back after them, unless the result has no place for it. */
typedef enum { VP_ALPHA_KEEP, VP_ALPHA_FILTER, VP_ALPHA_DROP } vp_alpha;

/* What the result has to do with the main input. */
typedef struct {
    bool drops_alpha; /* the input's last channel has no part in it */
    /* It is the input, at most smoothed: on the same scale, or on that of its own type. */
    bool keeps_values, keeps_brightness;
} vp_meaning;

/* `alphas` has an entry for each input, or is NULL if none has alpha. `meaning` may be NULL. */
vastpix_status vp_build_graph(const vastpix_pipeline *pipeline, const vastpix_shape *inputs,
                              const vp_alpha *alphas, vp_arena *arena, vp_graph *graph, vp_meaning *meaning,
                              vastpix_error *error);

#endif
