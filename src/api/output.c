#include "api/output.h"

#include "api/batch.h"
#include "api/metadata.h"
#include "api/replacing.h"
#include "api/series_job.h"
#include "io/format.h"

static const vp_axes *batch_of_result(const vp_call *call) {
    return &call->meaning.placing->batch;
}

/* True if the result is written as rows, with a column for each batch axis. */
static bool is_table_of_batch(const vp_output *output, const vp_call *call) {
    const vp_graph *graph = &call->graph;
    return vp_result(graph)->kind == VP_TABLE && vp_result_shape(graph)->batch &&
           (vp_columns_of(call->pipeline) || output->target.format->holds & VP_HOLDS_TABLE);
}

vastpix_status vp_announce_part(vp_output *output, const vp_call *call, vastpix_error *error) {
    const vastpix_shape *result = vp_result_shape(&call->graph),
                        rows = is_table_of_batch(output, call)
                                   ? vp_table_of_batch(result, batch_of_result(call))
                                   : *result;
    const vp_source *origin = vp_origin_of_result(call);
    const bool has_alpha = origin && origin->metadata.has_alpha && !call->meaning.drops_alpha;
    output->target.has_masks |= call->meaning.shape.mask_channels;
    output->target.replaces_input = output->replaced;
    output->target.has_tiled_input |= origin && origin->chunk.length[VP_Y];
    output->target.is_map = origin && vp_has_place(&origin->metadata) &&
                            vp_keeps_plane_axes(call->meaning.placing) &&
                            vp_result(&call->graph)->kind == VP_ARRAY;
    if (vp_has_named_columns(call))
        return vp_announce_table(&output->target, &rows, error);
    if (!call->inputs[0].source->is_stack || is_table_of_batch(output, call))
        return vp_announce_page(&output->target, &rows, has_alpha, error);
    if (!output->announced && !(output->announced = vp_new_series_list()))
        return vp_no_memory(error);
    vp_series series;
    VP_TRY(vp_result_series(call, vp_selected_series(call->inputs[0].source), &output->announced->arena,
                            &series, error));
    return vp_announce_series(&output->target, &series, has_alpha, output->announced, error);
}

static vastpix_status open_file(vp_output *output, vp_call *call, vastpix_error *error) {
    vp_sink **sink = &output->sink;
    VP_TRY(vp_open_sink(&output->target, sink, error));
    if (output->announced)
        return vp_stack_sink(sink, &call->listener, error);
    return is_table_of_batch(output, call) ? vp_batch_table_sink(sink, batch_of_result(call), error)
                                           : VASTPIX_OK;
}

vastpix_status vp_check_replaced(const vp_output *output, const vp_call *call, vastpix_error *error) {
    return output->replaced ? vp_check_replacing(call, output->replaced, &output->target, error) : VASTPIX_OK;
}

/* Runs the job for the result's mask alone. Only a TIFF can hold that, and only beside a page that stands
 * alone. */
static vastpix_status make_mask(vp_output *output, vp_call *call, int64_t part, vp_metadata *kept,
                                vastpix_error *error) {
    vp_mask *mask = &output->masks[part % 2];
    const vp_series_list *all = output->announced;
    const bool is_kept = output->target.format->holds & VP_HOLDS_TIFF_TAGS &&
                         !output->target.omits_metadata &&
                         (!all || (all->count == 1 && vp_page_count(&vp_series_at(all, part)->axes) == 1));
    call->notes.gives_mask = true;
    VP_TRY(vp_make_graph(call, error));
    VP_TRY(vp_open_mask(mask, vp_result_shape(&call->graph), is_kept, error));
    const double left = call->listener.in_part;
    call->listener.in_part /= 2;
    call->output = (vp_port){.sink = &mask->sink};
    /* A cluster writes no mask. To run the job again just to see whether any sample is missing would cost too
     * much, so some are assumed to be. */
    mask->has_holes = call->options.delegate;
    const vastpix_status status = call->options.delegate ? VASTPIX_OK : vp_run_batch(call, error);
    call->output.sink = NULL;
    call->notes.gives_mask = false;
    call->listener.done_before += call->listener.in_part;
    call->listener.in_part = left - call->listener.in_part;
    VP_TRY(status);
    kept->mask = is_kept && mask->has_holes ? mask : NULL;
    const bool is_lost = !is_kept && mask->has_holes;
    if (is_lost && output->replaced)
        return vp_usage(
            error,
            "%.400s: to replace it would destroy the mask of its missing samples; write to another name",
            output->replaced->path);
    if (is_lost && !output->has_lost_mask)
        vp_warn(&call->listener, vp_target_name(&output->target),
                "the missing samples are written as 0, because %s cannot hold a mask; %s",
                output->target.omits_metadata                       ? "a file without metadata"
                : output->target.format->holds & VP_HOLDS_TIFF_TAGS ? "a stack"
                                                                    : output->target.format->name,
                output->target.format->holds & VP_HOLDS_TIFF_TAGS ? "give it a float type to get NaN"
                                                                  : "write to .tif to lose nothing");
    output->has_lost_mask |= is_lost;
    VP_TRY(vp_rewind_inputs(call, error));
    return vp_make_graph(call, error);
}

vastpix_status vp_describe_part(vp_output *output, vp_call *call, int64_t part, vastpix_error *error) {
    vp_metadata *kept = &output->kept[part % 2];
    vp_clear_metadata(kept);
    VP_TRY(vp_carry_metadata(call, &output->target,
                             output->announced ? vp_series_at(output->announced, part) : NULL,
                             output->replaced && output->replaced == vp_origin_of_result(call), kept, error));
    return output->sink ? VASTPIX_OK : open_file(output, call, error);
}

vastpix_status vp_start_part(vp_output *output, vp_call *call, int64_t part, vastpix_error *error) {
    vp_metadata *kept = &output->kept[part % 2];
    if (call->meaning.shape.mask_channels)
        VP_TRY(make_mask(output, call, part, kept, error));
    if (output->announced)
        vp_set_batch(output->sink, batch_of_result(call));
    return vp_start_page(output->sink, vp_result_shape(&call->graph), kept, (int)call->options.threads, 0,
                         error);
}

void vp_close_output(vp_output *output) {
    vp_close_sink(output->sink);
    for (int i = 0; i < 2; i++) {
        vp_clear_metadata(&output->kept[i]);
        vp_close_mask(&output->masks[i]);
    }
    vp_free_series_list(output->announced);
}
