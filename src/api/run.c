/* The public functions that make and run pipelines. They check everything that a caller hands in. */
#include "api/call.h"
#include "base/pool.h"
#include "base/system.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Looking is much quicker than setting. */
static bool has_default_float_mode(void) {
#ifdef __x86_64__
    enum { CONTROL_BITS = 0xFFC0, DEFAULT_CONTROL = 0x1F80 };
    return (__builtin_ia32_stmxcsr() & CONTROL_BITS) == DEFAULT_CONTROL && fegetround() == FE_TONEAREST;
#else
    return false;
#endif
}

/* The caller may round differently or flush denormals, which would change results. */
#define IN_DEFAULT_FLOAT_MODE(status, call) \
    do { \
        fenv_t callers_mode; \
        bool changed = !has_default_float_mode() && !fegetenv(&callers_mode) && !fesetenv(FE_DFL_ENV); \
        (status) = (call); \
        if (changed) \
            fesetenv(&callers_mode); \
    } while (0)

vastpix_status vastpix_pipeline_parse(const char *text, vastpix_pipeline **pipeline, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vastpix_status status;
    IN_DEFAULT_FLOAT_MODE(status, text && pipeline ? vp_parse_text(text, pipeline, error)
                                                   : vp_missing_argument(error));
    return status;
}

vastpix_status vastpix_pipeline_from_words(const char *const *words, size_t count,
                                           vastpix_pipeline **pipeline, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    for (size_t i = 0; i < count; i++)
        if (!words || !words[i])
            return vp_missing_argument(error);
    vastpix_status status;
    IN_DEFAULT_FLOAT_MODE(status, pipeline ? vp_parse_words(words, count, pipeline, error)
                                           : vp_missing_argument(error));
    return status;
}

void vastpix_pipeline_free(vastpix_pipeline *pipeline) {
    vp_free_pipeline(pipeline);
}

const char *vastpix_pipeline_input(const vastpix_pipeline *pipeline, size_t index) {
    return pipeline && index < (size_t)pipeline->further_input_count ? pipeline->further_inputs[index] : NULL;
}

static vastpix_status read_options(const vastpix_options *given, vastpix_options *options,
                                   vastpix_error *error) {
    *options = (vastpix_options)VASTPIX_OPTIONS_INIT;
    if (given && given->size != sizeof *options)
        return vp_usage(error,
                        "options.size is %zu, but this library knows %zu; start from VASTPIX_OPTIONS_INIT, "
                        "with a header that is not newer than the library",
                        given->size, sizeof *options);
    if (given)
        *options = *given;
    if (options->threads < 0 || options->threads > VP_MAX_THREADS)
        return vp_usage(error, "%" PRId64 " threads is outside the limit of 1 to %d", options->threads,
                        VP_MAX_THREADS);
    if (options->tile_width < 0 || options->tile_height < 0)
        return vp_usage(error, "a tile's size cannot be negative; use 0 to leave it to the planner");
    if (options->input_count && !options->inputs)
        return vp_missing_argument(error);
    if (!options->device && !(options->device = vp_environment("VASTPIX_DEVICE")))
        options->device = "auto";
    return VASTPIX_OK;
}

static vastpix_status check_array(const vastpix_array *array, vastpix_error *error) {
    const vastpix_shape *shape = &array->shape;
    VP_TRY(vp_check_shape(shape, error));
    if (!array->data && !vp_is_empty(vp_whole(shape)))
        return vp_usage(error, "its data pointer is NULL");
    const int64_t strides[3] = {array->row_stride, array->pixel_stride, array->channel_stride};
    const int64_t lengths[3] = {shape->height, shape->width, shape->channels};
    for (int i = 0; i < 3; i++)
        if (lengths[i] > 1 && (strides[i] <= -VP_HUGE || vp_mul(llabs(strides[i]), lengths[i]) >= VP_HUGE))
            return vp_usage(error, "the stride %" PRId64 " reaches beyond any memory; strides are in bytes",
                            strides[i]);
    return VASTPIX_OK;
}

/* Requires each axis to step over all of the finer ones, which every slice or transpose of an array does. */
static bool overlaps_itself(const vp_view *view) {
    const int64_t strides[3] = {llabs(view->row_stride), llabs(view->pixel_stride),
                                llabs(view->channel_stride)};
    const int64_t lengths[3] = {view->rect.height, view->rect.width, view->channels};
    for (int i = 0; i < 3; i++) {
        int64_t finer = vp_type_size(view->type);
        for (int k = 0; k < 3; k++)
            if (k != i && strides[k] <= strides[i])
                finer += (lengths[k] - 1) * strides[k];
        if (lengths[i] > 1 && strides[i] < finer)
            return true;
    }
    return false;
}

static bool may_overlap(const vp_view *a, const vp_view *b) {
    uintptr_t a_low, a_high, b_low, b_high;
    vp_view_bounds(a, &a_low, &a_high);
    vp_view_bounds(b, &b_low, &b_high);
    return a->data && a_low < b_high && b_low < a_high;
}

static vastpix_status bind_input(vp_call *call, int index, const vastpix_input *input, vastpix_error *error) {
    vp_port *port = &call->inputs[index];
    if (!input->array == !input->path)
        return vp_usage(error, "the input '%.200s' needs either an array or a path", input->name);
    if (input->path) {
        if (vp_open_source(input->path, &port->source, error)) {
            if (index)
                vp_prefix_error(error, "other= names no earlier step, so it is read as a file");
            return error->status;
        }
        call->input_shapes[index] = port->source->shape;
    } else if (check_array(input->array, error)) {
        vp_prefix_error(error, index ? input->name : "the input array");
        return error->status;
    } else {
        port->view = vp_array_view(input->array);
        call->input_shapes[index] = input->array->shape;
    }
    return VASTPIX_OK;
}

static vastpix_status bind_further_input(vp_call *call, int index, vastpix_error *error) {
    const char *name = call->pipeline->further_inputs[index - 1];
    for (size_t i = 0; i < call->options.input_count; i++)
        if (call->options.inputs[i].name && !strcmp(call->options.inputs[i].name, name))
            return bind_input(call, index, &call->options.inputs[i], error);
    return vp_usage(error, "other=%.200s is no earlier name, number or bound input; add it to options.inputs",
                    name);
}

/* What a public function was asked for. With `output_shape`, nothing is run. */
typedef struct {
    vastpix_input input;
    const vastpix_shape *input_shape;
    const vastpix_array *output;
    const char *output_path;
    vastpix_shape *output_shape;
} request;

static vastpix_status build_graph(vp_call *call, const request *asked, vastpix_error *error) {
    int count = 1 + call->pipeline->further_input_count;
    call->inputs = vp_arena_alloc(&call->arena, count, sizeof *call->inputs);
    call->input_shapes = vp_arena_alloc(&call->arena, count, sizeof *call->input_shapes);
    call->overwritten = vp_arena_alloc(&call->arena, count, sizeof *call->overwritten);
    if (!call->inputs || !call->input_shapes || !call->overwritten)
        return vp_no_memory(error);
    if (asked->input_shape)
        call->input_shapes[0] = *asked->input_shape;
    VP_TRY(asked->input_shape ? vp_check_shape(asked->input_shape, error)
                              : bind_input(call, 0, &asked->input, error));
    for (int i = 1; i < count; i++)
        VP_TRY(bind_further_input(call, i, error));
    bool has_alpha[1 + VP_MAX_STAGES], any_alpha = false;
    for (int i = 0; i < count; i++)
        any_alpha |= has_alpha[i] = call->inputs[i].source && call->inputs[i].source->has_alpha;
    return vp_build_graph(call->pipeline, call->input_shapes, any_alpha ? has_alpha : NULL, &call->arena,
                          &call->graph, error);
}

static vastpix_status bind_output_array(vp_call *call, const vastpix_array *output, vastpix_error *error) {
    const vastpix_shape *result = vp_result_shape(&call->graph);
    if (check_array(output, error)) {
        vp_prefix_error(error, "the output array");
        return error->status;
    }
    if (!vp_same_extent(&output->shape, result) || output->shape.type != result->type)
        return vp_usage(
            error,
            "the result is %s, but the output array is %s; vastpix_pipeline_shape tells what it must be",
            vp_describe_shape(result).text, vp_describe_shape(&output->shape).text);
    vp_view *view = &call->output.view;
    *view = vp_array_view(output);
    if (vp_is_empty(view->rect)) {
        for (int i = 0; i < call->graph.input_count; i++)
            call->inputs[i].view.on_gpu = view->on_gpu = false;
        return VASTPIX_OK;
    }
    if (overlaps_itself(view))
        return vp_usage(error, "the output array's strides make its samples overlap; strides are in bytes");
    for (int i = 0; i < call->graph.input_count; i++)
        call->overwritten[i] = may_overlap(&call->inputs[i].view, view);
    return VASTPIX_OK;
}

static vastpix_status serve(vp_call *call, const request *asked, vastpix_error *error) {
    VP_TRY(build_graph(call, asked, error));
    if (asked->output_shape) {
        *asked->output_shape = *vp_result_shape(&call->graph);
        return VASTPIX_OK;
    }
    VP_TRY(asked->output
               ? bind_output_array(call, asked->output, error)
               : vp_open_sink(asked->output_path, vp_result_shape(&call->graph), &call->output.sink, error));
    VP_TRY(vp_dispatch(call, error));
    for (int i = 0; i < call->graph.input_count; i++)
        if (call->inputs[i].source)
            VP_TRY(vp_drain_source(call->inputs[i].source, error));
    if (call->options.progress && call->options.progress(call->options.context, 1))
        return vp_fail(error, VASTPIX_CANCELLED, "interrupted");
    return call->output.sink ? vp_commit_sink(call->output.sink, error) : VASTPIX_OK;
}

static vastpix_status make_call(const vastpix_pipeline *pipeline, bool complete, const request *asked,
                                const vastpix_options *options, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!pipeline || !complete)
        return vp_missing_argument(error);
    vp_call call; /* not zeroed as a whole, because the arena is large */
    call.pipeline = pipeline;
    call.inputs = NULL;
    call.output = (vp_port){0};
    vp_arena_init(&call.arena);
    VP_TRY(read_options(options, &call.options, error));
    vastpix_status status;
    IN_DEFAULT_FLOAT_MODE(status, serve(&call, asked, error));
    vp_close_sink(call.output.sink);
    for (int i = 0; call.inputs && i <= pipeline->further_input_count; i++)
        vp_close_source(call.inputs[i].source);
    vp_arena_clear(&call.arena);
    return status;
}

vastpix_status vastpix_pipeline_shape(const vastpix_pipeline *pipeline, const vastpix_shape *input,
                                      const vastpix_options *options, vastpix_shape *output,
                                      vastpix_error *error) {
    return make_call(pipeline, input && output, &(request){.input_shape = input, .output_shape = output},
                     options, error);
}

vastpix_status vastpix_run(const vastpix_pipeline *pipeline, const vastpix_array *input,
                           const vastpix_array *output, const vastpix_options *options,
                           vastpix_error *error) {
    return make_call(pipeline, input && output, &(request){.input = {"input", input, NULL}, .output = output},
                     options, error);
}

vastpix_status vastpix_run_file(const vastpix_pipeline *pipeline, const char *input_path,
                                const char *output_path, const vastpix_options *options,
                                vastpix_error *error) {
    return make_call(pipeline, input_path && output_path,
                     &(request){.input = {"input", NULL, input_path}, .output_path = output_path}, options,
                     error);
}

vastpix_status vastpix_filter(const char *text, const vastpix_array *input, const vastpix_array *output,
                              const vastpix_options *options, vastpix_error *error) {
    vastpix_pipeline *pipeline;
    VP_TRY(vastpix_pipeline_parse(text, &pipeline, error));
    vastpix_status status = vastpix_run(pipeline, input, output, options, error);
    vastpix_pipeline_free(pipeline);
    return status;
}
