#include "api/previewing.h"

#include <stdlib.h>

static vastpix_status keep_nothing(vp_sink *sink, const vp_view *view, vastpix_error *error) {
    (void)sink, (void)view, (void)error;
    return VASTPIX_OK;
}

static vp_preview *new_outlines(const vp_call *call) {
    const bool lies_over_input = !call->meaning.placing->input && !vp_moves_pixels(call);
    return vp_new_outlines(vp_result_shape(&call->graph), lies_over_input ? &call->input_shapes[0] : NULL,
                           &call->inputs[0].source->metadata);
}

static vastpix_status watch_labels(vp_previewing *preview, vp_call *call, vastpix_error *error) {
    static char name[] = "the preview";
    const vp_origin labels = call->pipeline->stages[call->pipeline->stage_count - 1].source;
    if (labels.kind != VP_FROM_STAGE && labels.index)
        return vp_usage(error,
                        "the labels are a further input, so they have no preview; leave out --preview");
    if (labels.kind != VP_FROM_STAGE) {
        if (!(preview->picture = vp_new_outlines(&call->input_shapes[0], NULL, NULL)))
            return vp_no_memory(error);
        preview->picture->input = preview->picture->result;
        return VASTPIX_OK;
    }
    call->notes.last_stage = preview->stage = labels.index + 1;
    VP_TRY(vp_make_graph(call, error));
    if (!(preview->picture = new_outlines(call)))
        return vp_no_memory(error);
    preview->watcher = (vp_sink){.shape = *vp_result_shape(&call->graph),
                                 .random_access = true,
                                 .write_view = keep_nothing,
                                 .path = name,
                                 .observer = preview->picture->result};
    call->notes.last_stage = 0;
    return vp_make_graph(call, error);
}

vastpix_status vp_start_preview(vp_previewing *preview, vp_call *call, const vp_metadata *metadata,
                                vastpix_error *error) {
    const vp_value *result = vp_result(&call->graph);
    const bool is_table = vp_columns_of(call->pipeline);
    if (is_table || vp_is_empty(vp_whole(result->kind == VP_ROWS ? &result->op->input : &result->shape)))
        return vp_usage(error, "the result is %s, so it has no preview; leave out --preview",
                        is_table ? "a table" : "empty");
    if (result->kind == VP_ROWS)
        VP_TRY(watch_labels(preview, call, error));
    else if (result->shape.is_signal)
        preview->picture = vp_new_plot(&call->input_shapes[0], &result->shape,
                                       call->meaning.keeps_values && call->meaning.keeps_type);
    else
        preview->picture =
            call->meaning.holds_objects ? new_outlines(call) : vp_new_thumbnail(&result->shape, metadata);
    if (!preview->picture)
        return vp_no_memory(error);
    vp_target target;
    VP_TRY(vp_choose_target(call->options.preview,
                            vp_is_standard_stream(call->options.preview) ? "png" : NULL, NULL, &target,
                            error));
    VP_TRY(vp_announce_page(&target, &preview->picture->shape, false, error));
    return vp_open_sink(&target, &preview->sink, error);
}

vastpix_status vp_write_preview(const vp_previewing *preview, vastpix_error *error) {
    const vastpix_shape *shape = &preview->picture->shape;
    uint8_t *pixels = malloc(vp_shape_bytes(shape));
    vastpix_status status = pixels && preview->picture->draw(preview->picture, pixels)
                                ? vp_start_page(preview->sink, shape, &(vp_metadata){0}, 1, VP_MIB, error)
                                : vp_no_memory(error);
    if (!status)
        status = vp_write_pixels(preview->sink, shape->width * shape->height, pixels, error);
    free(pixels);
    return status ? status : vp_complete_sink(preview->sink, error);
}

void vp_close_preview(vp_previewing *preview) {
    vp_close_sink(preview->sink);
    if (preview->picture)
        free(preview->picture->background);
    free(preview->picture);
}
