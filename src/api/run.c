/* The public functions that run a pipeline on arrays. */
#include "api/batch.h"
#include "api/collector.h"
#include "api/prepared.h"

#include <stdlib.h>

/* Requires each axis to step over all of the finer ones, which every slice or transpose of an array does. */
static bool overlaps_itself(const vp_view *view) {
    enum { AXES = 5 };
    const int64_t strides[AXES] = {llabs(view->row_stride), llabs(view->pixel_stride),
                                   llabs(view->channel_stride), llabs(view->z.stride),
                                   llabs(view->batch.stride)};
    const int64_t lengths[AXES] = {view->rect.height, view->rect.width, view->channels, view->z.length,
                                   view->batch.length};
    for (int i = 0; i < AXES; i++) {
        int64_t finer = vp_type_size(view->type);
        for (int k = 0; k < AXES && lengths[i] > 1; k++)
            if (k != i && strides[k] <= strides[i])
                finer += (lengths[k] - 1) * strides[k];
        if (lengths[i] > 1 && strides[i] < finer)
            return true;
    }
    return false;
}

static vastpix_status bind_output_array(vp_call *call, const vastpix_array *output, vastpix_error *error) {
    const vastpix_shape *result = vp_result_shape(&call->graph);
    VP_TRY(vp_blame("the output array", vp_check_array(output, error), error));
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
        call->overwritten[i] = vp_may_overlap(&call->inputs[i].view, view);
    return VASTPIX_OK;
}

/* The mask comes first, because the samples may overwrite their input. */
static vastpix_status fill_mask(vp_call *call, const vastpix_array *output, vastpix_error *error) {
    VP_TRY(bind_output_array(call, output, error));
    call->notes.gives_mask = true;
    call->notes.shares_mask = output->mask->shape.channels == 1;
    VP_TRY(vp_make_graph(call, error));
    VP_TRY(bind_output_array(call, output->mask, error));
    for (int i = 0; i < call->graph.input_count; i++)
        if (call->overwritten[i])
            return vp_usage(error, "the output's mask overlaps an input; give it memory of its own");
    call->listener.in_part /= 2;
    VP_TRY(vp_run_batch(call, error));
    call->listener.done_before = call->listener.in_part;
    call->notes.gives_mask = false;
    VP_TRY(vp_rewind_inputs(call, error));
    return vp_make_graph(call, error);
}

static vastpix_status check_and_plan(vp_call *call, const vastpix_array *input, bool takes_rows,
                                     vastpix_error *error) {
    if (takes_rows != vastpix_pipeline_gives_rows(call->pipeline))
        return vp_usage(error, takes_rows ? "the result's shape is known beforehand; use vastpix_run"
                                          : "the result's rows depend on the samples; use vastpix_run_table");
    if (call->options.also_count)
        return vp_usage(error, "options.also is for jobs on files; leave it out");
    VP_TRY(vp_plan_for_array(call, input, error));
    call->listener.samples = call->listener.in_part = vp_sample_count(&input->shape);
    return VASTPIX_OK;
}

vastpix_status vp_filter_array(vp_call *call, const vastpix_array *input, const vastpix_array *output,
                               vastpix_error *error) {
    VP_TRY(check_and_plan(call, input, false, error));
    if (output->mask)
        VP_TRY(fill_mask(call, output, error));
    else if (call->meaning.shape.mask_channels)
        vp_warn(&call->listener, "the result",
                "its missing samples are 0, because it has no value to spare for them and no mask; give it a "
                "float type to get NaN");
    VP_TRY(bind_output_array(call, output, error));
    return vp_run_batch(call, error);
}

vastpix_status vastpix_run(const vastpix_pipeline *pipeline, const vastpix_array *input,
                           const vastpix_array *output, const vastpix_options *options,
                           vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vp_call call;
    VP_TRY(input && output ? vp_begin_call(&call, pipeline, options, error) : vp_missing_argument(error));
    const vastpix_status status = vp_end_call(&call, vp_filter_array(&call, input, output, error));
    return call.gpu.is_capturing ? vp_capture_call(pipeline, input, output, &call.options, error) : status;
}

vastpix_status vastpix_run_table(const vastpix_pipeline *pipeline, const vastpix_array *input,
                                 vastpix_table *table, const vastpix_options *options, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vp_call call;
    VP_TRY(input && table ? vp_begin_call(&call, pipeline, options, error) : vp_missing_argument(error));
    vp_collector collector = vp_new_collector(table);
    const vastpix_status status = check_and_plan(&call, input, true, error);
    return vp_end_call(&call, status ? status : vp_collect_table(&call, &collector, error));
}

vastpix_status vastpix_filter(const char *text, const vastpix_array *input, const vastpix_array *output,
                              const vastpix_options *options, vastpix_error *error) {
    vastpix_pipeline *pipeline;
    VP_TRY(vastpix_pipeline_parse(text, &pipeline, error));
    vastpix_status status = vastpix_run(pipeline, input, output, options, error);
    vastpix_pipeline_free(pipeline);
    return status;
}
