#include "api/call.h"

#include "io/bands.h"
#include "io/stack/stack.h"
#include "io/text/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

vastpix_status vp_begin_call(vp_call *call, const vastpix_pipeline *pipeline, const vastpix_options *options,
                             vastpix_error *error) {
    VP_TRY(pipeline ? vp_read_options(options, &call->options, error) : vp_missing_argument(error));
    /* Not zeroed as a whole, because the arena is large. */
    call->pipeline = pipeline;
    call->listener = (vp_listener){.options = &call->options};
    call->inputs = call->masks = NULL;
    call->notes = (vp_job_notes){0};
    for (int i = 0; i < vp_input_count(call); i++)
        call->described[i] = NULL;
    memset(call->overwritten, 0, sizeof call->overwritten);
    call->is_in_folder = false;
    call->share = NULL;
    call->summary = NULL;
    call->answer = NULL;
    call->collector = NULL;
    call->prepared = NULL;
    call->gpu = (vp_gpu_use){0};
    call->further_outputs = NULL;
    call->output = (vp_port){0};
    call->jobs_to_come = call->budget_shares = 1;
    vp_arena_init(&call->arena);
    call->float_mode_changed = vp_enter_float_mode(&call->callers_float_mode);
    return VASTPIX_OK;
}

vastpix_status vp_end_call(vp_call *call, vastpix_status status) {
    for (int i = 0; call->inputs && i < vp_input_count(call); i++) {
        vp_close_source(call->masks[i].source);
        vp_close_source(call->inputs[i].source);
    }
    if (call->inputs != call->few_ports)
        free(call->inputs);
    for (int i = 0; i < vp_input_count(call); i++)
        vp_free_described(call->described[i]);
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
    if (!array->mask)
        return VASTPIX_OK;
    vastpix_shape masked = *shape;
    masked.mask_channels = array->mask->shape.channels;
    const vastpix_shape wanted = vp_mask_shape(&masked);
    VP_TRY(vp_check_shape(&masked, error));
    if (array->mask->mask || array->mask->shape.type != VASTPIX_U8 ||
        !vp_same_extent(&array->mask->shape, &wanted))
        return vp_usage(error, "its mask must be %s, without a mask of its own",
                        vp_describe_shape(&wanted).text);
    return vp_check_array(array->mask, error);
}

/* A further input is read at level 0 if that is as wide as the main input's chosen level, or if it lacks that
 * level. */
static vastpix_status open_at_level(const vp_call *call, const char *path, vp_read_request request,
                                    vp_source **source, vastpix_error *error) {
    const int level = request.level;
    request.level = request.is_further_input ? 0 : level;
    VP_TRY(vp_open_source(path, &request, source, error));
    if (request.level == level || (*source)->levels <= level ||
        (*source)->shape.width == call->input_shapes[0].width)
        return VASTPIX_OK;
    vp_close_source(*source);
    request.level = level;
    return vp_open_source(path, &request, source, error);
}

static vastpix_status bind_file(vp_call *call, int index, const char *path, vastpix_error *error) {
    vp_settle_threads(&call->options);
    vp_read_request request;
    VP_TRY(vp_request_for(&call->listener, &request, error));
    request.keeps_no_data = true;
    request.is_further_input = index > 0;
    request.holds_labels &= !index;
    vp_source **source = &call->inputs[index].source;
    if (open_at_level(call, path, request, source, error)) {
        if (index)
            vp_prefix_error(error, "an operand names no earlier step, so it is read as a file");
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
    VP_TRY(vp_blame(index ? input->name : "the input array", vp_check_array(input->array, error), error));
    call->inputs[index].view = vp_array_view(input->array);
    call->input_shapes[index] = input->array->shape;
    if (input->array->shape.mask_channels && !input->array->mask)
        return vp_usage(error, "the shape of '%.200s' has mask_channels, but its array has no mask",
                        input->name);
    if (input->array->mask) {
        call->masks[index].view = vp_array_view(input->array->mask);
        call->input_shapes[index].mask_channels = input->array->mask->shape.channels;
    }
    return vp_read_described(input->description, &input->array->shape, &call->described[index], error);
}

static vastpix_status bind_further_input(vp_call *call, int index, vastpix_error *error) {
    const char *name = call->pipeline->further_inputs[index - 1];
    const vastpix_input *input = vp_find_input(&call->options, name);
    if (input)
        return bind_input(call, index, input, error);
    vp_speller speller = {.word = name};
    vp_speller_offer(&speller, "input");
    for (int i = 0; i < call->pipeline->stage_count; i++)
        if (call->pipeline->stages[i].name && strcmp(call->pipeline->stages[i].name, name) != 0)
            vp_speller_offer(&speller, call->pipeline->stages[i].name);
    return vp_usage(
        error,
        "%.200s is no earlier name, number or bound input; add it to options.inputs, or name a step; %s",
        name, vp_speller_hint(&speller));
}

vastpix_status vp_bind_inputs(vp_call *call, const vastpix_input *main_input, vastpix_error *error) {
    int count = vp_input_count(call);
    const size_t ports = 3 * (size_t)count;
    call->inputs =
        ports <= VP_COUNT(call->few_ports) ? call->few_ports : malloc(ports * sizeof *call->inputs);
    if (!call->inputs)
        return vp_no_memory(error);
    call->masks = call->inputs + ports - count;
    for (int i = 0; i < count; i++)
        call->inputs[i] = call->masks[i] = (vp_port){0};
    if (main_input)
        VP_TRY(bind_input(call, 0, main_input, error));
    for (int i = 1; i < count; i++)
        VP_TRY(bind_further_input(call, i, error));
    return VASTPIX_OK;
}

static vastpix_status enter_mask(const vp_source *source, vp_source **mask, vastpix_error *error) {
    if (source->is_stack || !*mask) {
        vp_close_source(*mask);
        VP_TRY(vp_open_mask_of(vp_file_of(source), mask, error));
    }
    if (!*mask)
        return VASTPIX_OK;
    VP_TRY(source->is_stack ? vp_stack_mask(source, mask, error)
                            : vp_select_page(*mask, source->page, error));
    vastpix_shape applied = (*mask)->shape;
    applied.channels = applied.channels == 1 ? source->shape.channels : applied.channels;
    return vp_same_extent(&applied, &source->shape)
               ? VASTPIX_OK
               : vp_fail(error, VASTPIX_ERROR_FILE,
                         "%.300s: the mask is %s, but the raster is %s; remove it, or add --nodata none",
                         (*mask)->path, vp_describe_shape(&(*mask)->shape).text,
                         vp_describe_shape(&source->shape).text);
}

vastpix_status vp_bind_masks(vp_call *call, vastpix_error *error) {
    vp_port *next = call->inputs + vp_input_count(call);
    for (int i = 0; i < vp_input_count(call); i++) {
        const vp_source *source = call->inputs[i].source;
        vastpix_shape *shape = &call->input_shapes[i];
        if (source) {
            VP_TRY(enter_mask(source, &call->masks[i].source, error));
            shape->has_no_data = source->metadata.has_no_data;
            shape->no_data = source->metadata.no_data;
            shape->mask_channels = call->masks[i].source ? call->masks[i].source->shape.channels : 0;
        }
        if (shape->mask_channels)
            *next++ = call->masks[i];
    }
    return VASTPIX_OK;
}

/* A table that is read without its axes still has names above its columns. */
static bool note_file(vp_source *source, vp_arena *arena, vp_input_notes *notes) {
    vp_series columns = {0};
    const vp_series *series = source->is_stack ? vp_selected_series(source) : &columns;
    return (source->is_stack || !source->name_channels ||
            source->name_channels(source, arena, &columns.channel_names)) &&
           vp_note_input(series, &source->metadata, source->shape.channels, arena, notes) &&
           (vp_file_of(source)->request.missing != VP_DECLARED_NO_DATA ||
            vp_no_data_pixel(&source->metadata.band_notes, &source->shape, arena, &notes->no_data_pixel));
}

vastpix_status vp_make_graph_in(vp_call *call, vp_arena *arena, vp_graph *graph, vp_meaning *meaning,
                                vastpix_error *error) {
    vp_job_notes notes = call->notes;
    vp_input_notes *inputs = NULL;
    VP_TRY(vp_parse_alpha(&call->options, &notes.alpha, error));
    for (int i = 0; i < vp_input_count(call); i++) {
        vp_source *source = call->inputs[i].source;
        const vp_described *described = call->described[i];
        if (!source && !described)
            continue;
        notes.inputs = inputs = inputs ? inputs : vp_arena_alloc(arena, vp_input_count(call), sizeof *inputs);
        if (!inputs || !(source ? note_file(source, arena, &inputs[i])
                                : vp_note_described(described, &call->input_shapes[i], arena, &inputs[i])))
            return vp_no_memory(error);
    }
    notes.batch = call->described[0] ? &call->described[0]->batch : notes.batch;
    return vp_build_graph(call->pipeline, call->input_shapes, &notes, arena, graph, meaning, error);
}

vastpix_status vp_make_graph(vp_call *call, vastpix_error *error) {
    vp_arena_clear(&call->arena);
    return vp_make_graph_in(call, &call->arena, &call->graph, &call->meaning, error);
}

vastpix_status vp_plan_for_shape(vp_call *call, const vastpix_shape *input, const char *description,
                                 vastpix_error *error) {
    VP_TRY(vp_check_shape(input, error));
    VP_TRY(vp_bind_inputs(call, NULL, error));
    call->input_shapes[0] = *input;
    VP_TRY(vp_read_described(description, input, call->described, error));
    VP_TRY(vp_bind_masks(call, error));
    return vp_make_graph(call, error);
}

vastpix_status vp_plan_for_array(vp_call *call, const vastpix_array *input, vastpix_error *error) {
    const vastpix_input main_input = {
        .name = "input", .array = input, .description = call->options.description};
    VP_TRY(vp_bind_inputs(call, &main_input, error));
    VP_TRY(vp_bind_masks(call, error));
    return vp_make_graph(call, error);
}

vastpix_status vp_rewind_inputs(vp_call *call, vastpix_error *error) {
    for (int i = 0; i < call->graph.input_count; i++)
        if (call->inputs[i].source)
            VP_TRY(vp_select_page(call->inputs[i].source, call->inputs[i].source->page, error));
    return VASTPIX_OK;
}
