/* The public functions that make a pipeline, and tell what it would give. */
#include "api/metadata.h"
#include "api/series_job.h"
#include "io/description.h"
#include "steps/list.h"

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

/* Goes back from the last stage past those that keep a mask a mask, but not past the first stage. */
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
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        const vp_placed_axis *along = &placing->space[axis];
        if (along->name)
            vp_put_json(&origins, (char[]){(char)('x' + axis), 0},
                        json_pack("[s#ff]", &along->name, 1, along->start, along->step));
    }
    for (int i = 0; i < placing->batch.rank; i++) {
        const char name[] = {placing->batch.at[i].name, 0};
        vp_put_json(&origins, name, json_pack("[sff]", name, (double)placing->batch_starts[i], 1.0));
    }
    return origins;
}

/* For each channel of the result, its input and its place there; or null. */
static json_t *channel_origins_of(const vp_meaning *meaning) {
    const vp_placing *placing = meaning->placing;
    const int count = meaning->shape.channels - (meaning->appends_alpha && placing->channels);
    json_t *list = json_array();
    for (int i = 0; list && i < meaning->shape.channels; i++) {
        const int channel = i < count ? vp_channel_in_input(placing, i) : VP_FOREIGN_CHANNEL;
        vp_append_json(&list, channel == VP_FOREIGN_CHANNEL
                                  ? json_null()
                                  : json_pack("[ii]", channel / VP_MAX_CHANNELS, channel % VP_MAX_CHANNELS));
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
        vp_put_json(&json, "origins", origins_of(meaning->placing));
        vp_put_json(&json, "channel_origins", channel_origins_of(meaning));
        vp_put_json(&json, "input", json_integer(meaning->placing->input));
        vp_put_json(&json, "keeps_values", json_boolean(meaning->keeps_values));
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
