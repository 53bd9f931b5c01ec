/* One call of the public API that runs a pipeline. */
#ifndef VP_CALL_H
#define VP_CALL_H

#include "engine/engine.h"

typedef struct {
    const vastpix_pipeline *pipeline;
    vastpix_options options; /* with the defaults filled in */
    vp_port *inputs, output;
    vastpix_shape *input_shapes;
    bool *overwritten;
    vp_graph graph;
    vp_arena arena;
} vp_call;

/* Public functions take NULL for the error. */
#define VP_ERROR_OR_SPARE(error) \
    vastpix_error spare_error; \
    (error) = (error) ? (error) : &spare_error

#define vp_missing_argument(error) vp_usage(error, "a required argument is NULL")

/* Chooses a backend, plans the call for it, and runs the plan. */
vastpix_status vp_dispatch(vp_call *call, vastpix_error *error);

#endif
