/* One call of the public API that runs a pipeline. These functions check everything that a caller hands in.
 */
#ifndef VP_CALL_H
#define VP_CALL_H

#include "api/described.h"
#include "api/options.h"
#include "cuda/cuda.h"
#include "engine/port.h"

enum { VP_MAX_INPUTS = 1 + VP_MAX_FURTHER_INPUTS };

typedef struct {
    vp_arena arena; /* for the graph and the job */
    const vastpix_pipeline *pipeline;
    vastpix_options options; /* with the defaults filled in */
    vp_listener listener;
    vp_port *inputs; /* the graph's: those of the pipeline, then the masks that they have */
    vp_port output;
    vp_port *further_outputs; /* for the graph's further results */
    vp_port *masks;           /* for each of the pipeline's inputs */
    vp_port few_ports[6];     /* spare most calls an allocation */
    vastpix_shape input_shapes[VP_MAX_INPUTS];
    vp_job_notes notes;                     /* vp_make_graph adds those of the inputs */
    vp_described *described[VP_MAX_INPUTS]; /* NULL but for an array with a description */

    int64_t jobs_to_come; /* like this one, itself included: they share the cost of starting a GPU */

    vp_graph graph;
    vp_meaning meaning;
    const vp_share *share;    /* NULL unless it is one machine's part of a split job */
    vastpix_message *summary; /* then these are as in vp_job_data */
    const vastpix_message *answer;
    struct vp_collector *collector; /* if set, a file job leaves its table there and writes none */
    vastpix_job *prepared;          /* if set, the work is only planned, and added to this */
    vp_gpu_use gpu;                 /* of the backend that was opened last */
    int compilers; /* the threads for that job's kernels; 0 if the process has compiled them */

    fenv_t callers_float_mode;
    int budget_shares;                   /* calls that run at once, and share the budget */
    bool overwritten[2 * VP_MAX_INPUTS]; /* as in vp_location */
    bool is_in_folder;
    bool float_mode_changed;
} vp_call;

vastpix_status vp_check_array(const vastpix_array *array, vastpix_error *error);

/* The steps of a call, in their order. If the first succeeds, the last must follow; it returns `status`. */
vastpix_status vp_begin_call(vp_call *call, const vastpix_pipeline *pipeline, const vastpix_options *options,
                             vastpix_error *error);
/* Without a main input, its shape has to be set afterwards. */
vastpix_status vp_bind_inputs(vp_call *call, const vastpix_input *main_input, vastpix_error *error);
/* Once the inputs have their shapes: declares what is missing in those that are files, and lists all masks.
 */
vastpix_status vp_bind_masks(vp_call *call, vastpix_error *error);
/* Builds `graph` and `meaning` for the present `input_shapes`, and frees the earlier ones. */
vastpix_status vp_make_graph(vp_call *call, vastpix_error *error);
/* Builds them in another arena, and leaves the call's own as they are. */
vastpix_status vp_make_graph_in(vp_call *call, vp_arena *arena, vp_graph *graph, vp_meaning *meaning,
                                vastpix_error *error);
/* For a second run over the same files. */
vastpix_status vp_rewind_inputs(vp_call *call, vastpix_error *error);
vastpix_status vp_end_call(vp_call *call, vastpix_status status);

/* Binds the further inputs, and makes the graph for a main input that has only a shape. */
vastpix_status vp_plan_for_shape(vp_call *call, const vastpix_shape *input, const char *description,
                                 vastpix_error *error);

/* The same for a main input that is an array. */
vastpix_status vp_plan_for_array(vp_call *call, const vastpix_array *input, vastpix_error *error);

/* Runs a call that has begun, from an array to an array. */
vastpix_status vp_filter_array(vp_call *call, const vastpix_array *input, const vastpix_array *output,
                               vastpix_error *error);

/* The same from a file to a file. */
vastpix_status vp_filter_file(vp_call *call, const char *input_path, const char *output_path,
                              vastpix_error *error);

/* Sets `stage`, from 1, to the one whose array the output asks for. */
vastpix_status vp_find_named_stage(const vastpix_pipeline *pipeline, const vastpix_output *also, int *stage,
                                   vastpix_error *error);

/* The file that the result's samples come from; NULL if that is an array. */
static inline const vp_source *vp_origin_of_result(const vp_call *call) {
    return call->inputs[call->meaning.placing->input].source;
}

/* True unless the result has its input's pixels. */
static inline bool vp_moves_pixels(const vp_call *call) {
    const vp_placing *placing = call->meaning.placing;
    const vastpix_shape *input = &call->input_shapes[placing->input], *result = &call->meaning.shape;
    return placing->mixes_items || input->width != result->width || input->height != result->height ||
           input->depth != result->depth || placing->space[VP_X].start != 0 ||
           placing->space[VP_Y].start != 0 || placing->space[VP_X].step != 1;
}

static inline bool vp_has_named_columns(const vp_call *call) {
    return vp_result(&call->graph)->kind == VP_ROWS ||
           (vp_result(&call->graph)->kind == VP_TABLE && vp_columns_of(call->pipeline));
}

/* Whether a text output has the rest of the main input's table. */
static inline bool vp_keeps_table(const vp_call *call) {
    return vp_result(&call->graph)->kind == VP_ARRAY &&
           vp_result_shape(&call->graph)->channels == call->input_shapes[0].channels &&
           !call->meaning.placing->input && !call->meaning.placing->channels && !vp_moves_pixels(call);
}

/* The graph's inputs, then the output, then the further ones. */
static inline vp_port *vp_port_at(const vp_call *call, int index) {
    const int output = index - call->graph.input_count;
    return output < 0 ? &call->inputs[index]
           : output   ? &call->further_outputs[output - 1]
                      : (vp_port *)&call->output;
}

static inline int vp_port_count(const vp_call *call) {
    return call->graph.input_count + 1 + call->graph.further_result_count;
}

/* The graph's value at that port. */
static inline int vp_value_at_port(const vp_graph *graph, int index) {
    const int output = index - graph->input_count;
    return output < 0 ? index : output ? graph->further_results[output - 1] : graph->result;
}

static inline bool vp_may_overlap(const vp_view *a, const vp_view *b) {
    uintptr_t a_low, a_high, b_low, b_high;
    vp_view_bounds(a, &a_low, &a_high);
    vp_view_bounds(b, &b_low, &b_high);
    return a->data && a_low < b_high && b_low < a_high;
}

static inline int vp_input_count(const vp_call *call) {
    return 1 + call->pipeline->further_input_count;
}

static inline double vp_sample_count(const vastpix_shape *shape) {
    return (double)shape->width * (double)shape->height * (double)vp_shape_planes(shape) * shape->channels;
}

#endif
