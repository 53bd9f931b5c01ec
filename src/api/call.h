/* One call of the public API that runs a pipeline. These functions check everything that a caller hands in.
 */
#ifndef VP_CALL_H
#define VP_CALL_H

#include "engine/engine.h"

#include <fenv.h>

enum { VP_MAX_INPUTS = 1 + VP_MAX_STAGES };

typedef struct {
    vp_arena arena; /* for the graph and the job */
    const vastpix_pipeline *pipeline;
    vastpix_options options; /* with the defaults filled in */
    vp_listener listener;
    vp_port *inputs, output;
    vp_port few_inputs[4]; /* spare most calls an allocation */
    vastpix_shape input_shapes[VP_MAX_INPUTS];

    int64_t jobs_to_come; /* like this one, itself included: they share the cost of starting a GPU */

    vp_graph graph;

    fenv_t callers_float_mode;
    int budget_shares; /* calls that run at once, and share the budget */
    bool *overwritten; /* as in vp_plan_request */
    bool float_mode_changed;
} vp_call;

/* Public functions take NULL for the error. */
#define VP_ERROR_OR_SPARE(error) \
    vastpix_error spare_error; \
    (error) = (error) ? (error) : &spare_error

#define vp_missing_argument(error) vp_usage(error, "a required argument is NULL")

/* The caller may round differently or flush denormals, which would change results. Returns whether the mode
 * has to be put back. */
bool vp_enter_float_mode(fenv_t *callers_mode);

#define VP_IN_DEFAULT_FLOAT_MODE(status, call) \
    do { \
        fenv_t callers_mode; \
        bool changed = vp_enter_float_mode(&callers_mode); \
        (status) = (call); \
        if (changed) \
            fesetenv(&callers_mode); \
    } while (0)

vastpix_status vp_read_options(const vastpix_options *given, vastpix_options *options, vastpix_error *error);
/* Counting the cores takes a system call, so it is done only where the host has work. */
void vp_settle_threads(vastpix_options *options);
/* These two need the threads settled. */
int64_t vp_host_budget(const vastpix_options *options);
vp_read_request vp_request_for(vp_listener *listener);
/* The limit on the rows and chunks of files that cannot be streamed. */
int64_t vp_most_held_bytes(const vastpix_options *options);
vastpix_status vp_parse_alpha(const vastpix_options *options, vp_alpha *alpha, vastpix_error *error);
vastpix_status vp_check_array(const vastpix_array *array, vastpix_error *error);

/* The steps of a call, in their order. If the first succeeds, the last must follow; it returns `status`. */
vastpix_status vp_begin_call(vp_call *call, const vastpix_pipeline *pipeline, const vastpix_options *options,
                             vastpix_error *error);
/* Without a main input, its shape has to be set afterwards. */
vastpix_status vp_bind_inputs(vp_call *call, const vastpix_input *main_input, vastpix_error *error);
/* For the pages that the files are at. */
vastpix_status vp_make_graph(vp_call *call, vastpix_error *error);
vastpix_status vp_run_call(vp_call *call, vastpix_error *error);
vastpix_status vp_end_call(vp_call *call, vastpix_status status);

/* What the codecs of the files that are open cannot stream. */
int64_t vp_held_bytes(const vp_call *call);

/* Chooses a backend, plans the graph for it, and runs the plan. */
vastpix_status vp_dispatch(vp_call *call, vastpix_error *error);

/* A call that has begun, from a file to a file. */
vastpix_status vp_filter_file(vp_call *call, const char *input_path, const char *output_path,
                              vastpix_error *error);

/* What the result keeps of the main input's metadata, in a file of this format. Warns of what it loses. */
vp_metadata vp_carry_metadata(vp_call *call, const vp_target *target, bool replaces_input);

/* Whether a text output has the rest of the main input's table. */
static inline bool vp_keeps_table(const vp_call *call) {
    const vastpix_shape *result = vp_result_shape(&call->graph);
    return result->type != VASTPIX_I64 && result->channels == call->input_shapes[0].channels;
}

static inline int vp_input_count(const vp_call *call) {
    return 1 + call->pipeline->further_input_count;
}

static inline double vp_sample_count(const vastpix_shape *shape) {
    return (double)shape->width * (double)shape->height * shape->channels;
}

#endif
