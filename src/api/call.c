#include "api/call.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

vastpix_status vp_begin_call(vp_call *call, const vastpix_pipeline *pipeline, const vastpix_options *options,
                             vastpix_error *error) {
    VP_TRY(pipeline ? vp_read_options(options, &call->options, error) : vp_missing_argument(error));
    /* Not zeroed as a whole, because the arena is large. */
    call->pipeline = pipeline;
    call->listener = (vp_listener){.options = &call->options};
    call->inputs = NULL;
    memset(call->overwritten, 0, sizeof call->overwritten);
    call->is_in_folder = false;
    call->share = NULL;
    call->summary = NULL;
    call->output = (vp_port){0};
    call->jobs_to_come = call->budget_shares = 1;
    vp_arena_init(&call->arena);
    call->float_mode_changed = vp_enter_float_mode(&call->callers_float_mode);
    return VASTPIX_OK;
}

vastpix_status vp_end_call(vp_call *call, vastpix_status status) {
    vp_close_sink(call->output.sink);
    for (int i = 0; call->inputs && i < vp_input_count(call); i++)
        vp_close_source(call->inputs[i].source);
    if (call->inputs != call->few_inputs)
        free(call->inputs);
    vp_arena_clear(&call->arena);
    if (call->float_mode_changed)
        fesetenv(&call->callers_float_mode);
    return status;
}

vastpix_status vp_check_array(const vastpix_array *array, vastpix_error *error) {
    const vastpix_shape *shape = &array->shape;
    VP_TRY(vp_check_shape(shape, error));
    if (!array->data && !vp_is_empty(vp_whole(shape)))
        return vp_usage(error, "its data pointer is NULL");
    const int64_t strides[] = {array->row_stride, array->pixel_stride, array->channel_stride,
                               array->plane_stride, array->batch_stride};
    const int64_t lengths[] = {shape->height, shape->width, shape->channels, shape->depth, shape->batch};
    for (size_t i = 0; i < VP_COUNT(lengths); i++)
        if (lengths[i] > 1 && (strides[i] <= -VP_HUGE || vp_mul(llabs(strides[i]), lengths[i]) >= VP_HUGE))
            return vp_usage(error, "the stride %" PRId64 " reaches beyond any memory; strides are in bytes",
                            strides[i]);
    return VASTPIX_OK;
}

static vastpix_status bind_file(vp_call *call, int index, const char *path, vastpix_error *error) {
    vp_settle_threads(&call->options);
    vp_read_request request = vp_request_for(&call->listener);
    request.is_further_input = index > 0;
    vp_source **source = &call->inputs[index].source;
    if (vp_open_source(path, &request, source, error)) {
        if (index)
            vp_prefix_error(error, "other= names no earlier step, so it is read as a file");
        return error->status;
    }
    if (call->options.page && (!index || (*source)->page_count > 1))
        VP_TRY(vp_select_page(*source, call->options.page - 1, error));
    call->input_shapes[index] = (*source)->shape;
    return VASTPIX_OK;
}

static vastpix_status bind_input(vp_call *call, int index, const vastpix_input *input, vastpix_error *error) {
    if (!input->array == !input->path)
        return vp_usage(error, "the input '%.200s' needs either an array or a path", input->name);
    if (input->path)
        return bind_file(call, index, input->path, error);
    if (vp_check_array(input->array, error)) {
        vp_prefix_error(error, index ? input->name : "the input array");
        return error->status;
    }
    call->inputs[index].view = vp_array_view(input->array);
    call->input_shapes[index] = input->array->shape;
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

vastpix_status vp_bind_inputs(vp_call *call, const vastpix_input *main_input, vastpix_error *error) {
    int count = vp_input_count(call);
    call->inputs =
        count <= (int)VP_COUNT(call->few_inputs) ? call->few_inputs : malloc(count * sizeof *call->inputs);
    if (!call->inputs)
        return vp_no_memory(error);
    for (int i = 0; i < count; i++) {
        call->inputs[i] = (vp_port){0};
    }
    if (main_input)
        VP_TRY(bind_input(call, 0, main_input, error));
    for (int i = 1; i < count; i++)
        VP_TRY(bind_further_input(call, i, error));
    return VASTPIX_OK;
}

vastpix_status vp_make_graph(vp_call *call, vastpix_error *error) {
    vp_alpha chosen, alphas[VP_MAX_INPUTS];
    bool any_alpha = false;
    VP_TRY(vp_parse_alpha(&call->options, &chosen, error));
    for (int i = 0; i < vp_input_count(call); i++) {
        const vp_source *source = call->inputs[i].source;
        alphas[i] = source && source->metadata.has_alpha ? chosen : VP_ALPHA_FILTER;
        any_alpha |= alphas[i] != VP_ALPHA_FILTER;
    }
    vp_arena_clear(&call->arena);
    return vp_build_graph(call->pipeline, call->input_shapes, any_alpha ? alphas : NULL, &call->arena,
                          &call->graph, &call->meaning, error);
}
