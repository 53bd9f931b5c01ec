/* The public functions that make pipelines, and run them on arrays. */
#include "api/batch.h"
#include "api/collector.h"
#include "api/prepared.h"
#include "api/series_job.h"
#include "io/description.h"
#include "steps/list.h"

#include <stdlib.h>
#include <string.h>

vastpix_status vastpix_pipeline_parse(const char *text, vastpix_pipeline **pipeline, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, text && pipeline ? vp_parse_text(&vp_steps, text, pipeline, error)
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
    VP_IN_DEFAULT_FLOAT_MODE(status, pipeline ? vp_parse_words(&vp_steps, words, count, pipeline, error)
                                              : vp_missing_argument(error));
    return status;
}

void vastpix_pipeline_free(vastpix_pipeline *pipeline) {
    vp_free_pipeline(pipeline);
}

const char *vastpix_pipeline_input(const vastpix_pipeline *pipeline, size_t index) {
    return pipeline && index < (size_t)pipeline->further_input_count ? pipeline->further_inputs[index] : NULL;
}

const vastpix_column *vastpix_pipeline_column(const vastpix_pipeline *pipeline, size_t index) {
    for (const vastpix_column *column = pipeline ? vp_columns_of(pipeline) : NULL; column && column->name;
         column++)
        if (index-- == 0)
            return column;
    return NULL;
}

bool vastpix_pipeline_gives_rows(const vastpix_pipeline *pipeline) {
    return pipeline && vp_kind_of_result(pipeline) == VP_ROWS;
}

/* The last stage that does more to the result than make a mask of a mask; or else the first of those that do.
 */
static const vp_stage *maker_of_mask(const vastpix_pipeline *pipeline) {
    const vp_stage *stage = &pipeline->stages[pipeline->stage_count - 1];
    while (stage->step->keeps_masks && stage->params.type == VP_TYPE_UNSET &&
           stage->source.kind == VP_FROM_STAGE)
        stage = &pipeline->stages[stage->source.index];
    return stage;
}

bool vastpix_pipeline_gives_truths(const vastpix_pipeline *pipeline) {
    const vp_stage *stage = pipeline && pipeline->stage_count ? maker_of_mask(pipeline) : NULL;
    return stage && stage->step->gives_truths && stage->step->gives_truths(&(vp_op){.params = stage->params});
}

bool vastpix_pipeline_keeps_masks(const vastpix_pipeline *pipeline) {
    if (!pipeline || !pipeline->stage_count)
        return false;
    const vp_stage *stage = maker_of_mask(pipeline);
    return stage->step->keeps_masks && stage->params.type == VP_TYPE_UNSET && stage->source.index == 0;
}

bool vastpix_pipeline_moves_samples(const vastpix_pipeline *pipeline) {
    for (int i = 0; pipeline && i < pipeline->stage_count; i++) {
        const vp_stage *stage = &pipeline->stages[i];
        const bool may_name_channels =
            stage->step->reads_any_channels && stage->text && strchr(stage->text, '.');
        if (stage->step->moves_samples || may_name_channels ||
            (stage->source.kind == VP_FROM_INPUT && stage->source.index))
            return true;
    }
    return false;
}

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
    if (vp_check_array(output, error)) {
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
        call->overwritten[i] = vp_may_overlap(&call->inputs[i].view, view);
    return VASTPIX_OK;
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

static vastpix_status find_shape(vp_call *call, const vastpix_shape *input, vastpix_shape *output,
                                 vastpix_error *error) {
    VP_TRY(vp_plan_for_shape(call, input, call->options.description, error));
    *output = call->meaning.shape;
    return VASTPIX_OK;
}

vastpix_status vastpix_pipeline_shape(const vastpix_pipeline *pipeline, const vastpix_shape *input,
                                      const vastpix_options *options, vastpix_shape *output,
                                      vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vp_call call;
    VP_TRY(input && output ? vp_begin_call(&call, pipeline, options, error) : vp_missing_argument(error));
    return vp_end_call(&call, find_shape(&call, input, output, error));
}

/* For each axis of the result, the input's that it comes from, and where its samples start and how far they
 * are apart. */
static json_t *origins_of(const vp_placing *placing) {
    json_t *origins = json_object();
    int failures = 0;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        const vp_placed_axis *along = &placing->space[axis];
        if (along->name)
            failures += json_object_set_new(origins, (char[]){(char)('x' + axis), 0},
                                            json_pack("[s#ff]", &along->name, 1, along->start, along->step));
    }
    for (int i = 0; i < placing->batch.rank; i++) {
        const char name[] = {placing->batch.at[i].name, 0};
        failures += json_object_set_new(origins, name,
                                        json_pack("[sff]", name, (double)placing->batch_starts[i], 1.0));
    }
    if (failures)
        json_decref(origins);
    return failures ? NULL : origins;
}

/* For each channel of the result, its input and its place there; or null. */
static json_t *channel_origins_of(const vp_meaning *meaning) {
    const vp_placing *placing = meaning->placing;
    const int count = meaning->shape.channels - (meaning->appends_alpha && placing->channels);
    json_t *list = json_array();
    for (int i = 0; list && i < meaning->shape.channels; i++) {
        const int channel = i < count ? vp_channel_in_input(placing, i) : VP_FOREIGN_CHANNEL;
        if (json_array_append_new(
                list, channel == VP_FOREIGN_CHANNEL
                          ? json_null()
                          : json_pack("[ii]", channel / VP_MAX_CHANNELS, channel % VP_MAX_CHANNELS))) {
            json_decref(list);
            list = NULL;
        }
    }
    return list;
}

static vastpix_status describe_result(vp_call *call, const vastpix_shape *input, char **text,
                                      vastpix_error *error) {
    VP_TRY(
        vp_plan_for_shape(call, input, call->options.description ? call->options.description : "{}", error));
    const vp_meaning *meaning = &call->meaning;
    vp_series series;
    vp_metadata metadata = {0};
    if (!vp_result_series(call, &call->described[0]->series, &call->arena, &series, error) &&
        !vp_follow_steps(call, &metadata, error)) {
        json_t *json = vp_description(&series, &metadata);
        if (!json_object_set_new(json, "origins", origins_of(meaning->placing)) &&
            !json_object_set_new(json, "channel_origins", channel_origins_of(meaning)) &&
            !json_object_set_new(json, "input", json_integer(meaning->placing->input)) &&
            !json_object_set_new(json, "keeps_values", json_boolean(meaning->keeps_values)))
            *text = json_dumps(json, 0);
        json_decref(json);
        if (!*text)
            (void)vp_no_memory(error);
    }
    vp_clear_metadata(&metadata);
    return *text ? VASTPIX_OK : error->status;
}

vastpix_status vastpix_pipeline_describe(const vastpix_pipeline *pipeline, const vastpix_shape *input,
                                         const vastpix_options *options, char **json, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vp_call call;
    VP_TRY(input && json ? vp_begin_call(&call, pipeline, options, error) : vp_missing_argument(error));
    *json = NULL;
    return vp_end_call(&call, describe_result(&call, input, json, error));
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

static vastpix_status plan_for_array(vp_call *call, const vastpix_array *input, bool takes_rows,
                                     vastpix_error *error) {
    if (takes_rows != vastpix_pipeline_gives_rows(call->pipeline))
        return vp_usage(error, takes_rows ? "the result's shape is known beforehand; use vastpix_run"
                                          : "the result's rows depend on the samples; use vastpix_run_table");
    if (call->options.also_count)
        return vp_usage(error, "options.also is for jobs on files; leave it out");
    VP_TRY(vp_bind_inputs(
        call, &(vastpix_input){.name = "input", .array = input, .description = call->options.description},
        error));
    VP_TRY(vp_bind_masks(call, error));
    VP_TRY(vp_make_graph(call, error));
    call->listener.samples = call->listener.in_part = vp_sample_count(&input->shape);
    return VASTPIX_OK;
}

vastpix_status vp_filter_array(vp_call *call, const vastpix_array *input, const vastpix_array *output,
                               vastpix_error *error) {
    VP_TRY(plan_for_array(call, input, false, error));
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
    const vastpix_status status = plan_for_array(&call, input, true, error);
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
