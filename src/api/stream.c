#include "api/stream.h"

#include "api/dispatch.h"
#include "op/window.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static vastpix_status make_graph(vastpix_stream *stream, int64_t length, vastpix_error *error) {
    stream->call.input_shapes[0] = stream->shape;
    stream->call.input_shapes[0].width = length;
    return vp_make_graph(&stream->call, error);
}

static bool needs_the_end(const vp_call *call) {
    for (const vp_value *value = call->graph.values; value < call->graph.values + call->graph.count; value++)
        if (!vp_is_tiled(value) || (value->op && value->op->step->resamples))
            return true;
    return call->meaning.uses_length || vp_moves_pixels(call);
}

static vastpix_status check_steps(vastpix_stream *stream, vastpix_error *error) {
    vp_call *call = &stream->call;
    for (int i = 0; i < call->pipeline->stage_count; i++) {
        call->notes.last_stage = i + 1;
        VP_TRY(make_graph(stream, VP_ENDLESS, error));
        if (needs_the_end(call))
            return vp_usage(
                error,
                "%s needs the whole signal or its length, and a stream has no end; give it fixed "
                "numbers in the place of those that it would find, or run it on the complete signal",
                call->pipeline->stages[i].step->info.name);
    }
    call->notes.last_stage = 0;
    return make_graph(stream, VP_ENDLESS, error);
}

static vastpix_status start(vastpix_stream *stream, vastpix_error *error) {
    vp_call *call = &stream->call;
    VP_TRY(vp_check_shape(&stream->shape, error));
    if (!stream->shape.is_signal || stream->shape.batch || stream->shape.mask_channels)
        return vp_usage(error, "a stream is one signal without a mask; for frames, prepare a job");
    if (call->pipeline->further_input_count)
        return vp_usage(error,
                        "a signal that is streamed takes no further input, and %.200s names no earlier step; "
                        "make it a channel of the signal",
                        call->pipeline->further_inputs[0]);
    VP_TRY(vp_bind_inputs(call, NULL, error));
    call->notes.inputs = &stream->notes;
    VP_TRY(check_steps(stream, error));
    stream->result = call->meaning.shape;
    if (stream->result.mask_channels)
        vp_warn(&call->listener, "the result",
                "its missing samples are 0, because it has no value to spare for them; give it a float type "
                "to get NaN");
    stream->result.mask_channels = 0;
    return VASTPIX_OK;
}

vastpix_status vp_open_stream(const vastpix_pipeline *pipeline, const vastpix_shape *shape,
                              const char *const *channel_names, bool shows_nan,
                              const vastpix_options *options, vastpix_stream **stream, vastpix_error *error) {
    vastpix_stream *own = calloc(1, sizeof *own);
    *stream = NULL;
    if (own ? vp_begin_call(&own->call, pipeline, options, error) : vp_no_memory(error)) {
        free(own);
        return error->status;
    }
    own->shape = *shape;
    own->shape.width = VP_ENDLESS;
    own->notes.channel_names = channel_names;
    own->call.notes.shows_nan = shows_nan;
    own->call.options.progress = NULL;
    vp_settle_threads(&own->call.options);
    const vastpix_status status = start(own, error);
    /* The call lasts, but the floating-point mode is the caller's again between pushes. */
    if (own->call.float_mode_changed)
        fesetenv(&own->call.callers_float_mode);
    own->call.float_mode_changed = false;
    own->call.options.warn = NULL;
    if (status)
        vastpix_stream_close(own);
    else
        *stream = own;
    return status;
}

vastpix_status vastpix_stream_open(const vastpix_pipeline *pipeline, const vastpix_shape *shape,
                                   const vastpix_options *options, vastpix_stream **stream,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    return shape && stream ? vp_open_stream(pipeline, shape, NULL, false, options, stream, error)
                           : vp_missing_argument(error);
}

static vp_box stretch(int64_t start, int64_t end) {
    vp_box box = {.extent = vp_flat_extent(end - start, 1)};
    box.start[VP_X] = start;
    return box;
}

/* How many of a node's first outputs follow from so many first samples of an operand. */
static int64_t outputs_from(const vp_op *op, int operand, int64_t samples) {
    if (op->step->amends && operand == 0)
        return samples;
    if (!op->step->needs) {
        const bool turns = op->params.border == VP_REFLECT || op->params.border == VP_MIRROR;
        return turns && samples <= op->halo_x ? 0 : vp_max(samples - vp_reach_ahead(op), 0);
    }
    int64_t enough = 0;
    for (int64_t too_many = op->output.width + 1; too_many - enough > 1;) {
        const int64_t middle = enough + (too_many - enough) / 2;
        vp_box box = stretch(0, middle);
        op->step->needs(op, operand, false, &box);
        *(vp_box_end(&box, VP_X) <= samples ? &enough : &too_many) = middle;
    }
    /* An even window leaves the last sample of its halo unread. */
    const bool has_window = operand == 0 && enough && op->params.size.width == 2 * op->halo_x;
    return vp_max(enough + (has_window ? op->halo_x - vp_reach_ahead(op) : 0), 0);
}

static vastpix_status count_known(vastpix_stream *stream, int64_t *count, vastpix_error *error) {
    const vp_graph *graph = &stream->call.graph;
    int64_t *known = vp_arena_alloc(&stream->call.arena, graph->count, sizeof *known);
    if (!known)
        return vp_no_memory(error);
    for (int i = 0; i < graph->count; i++) {
        const vp_value *value = &graph->values[i];
        known[i] = i < graph->input_count ? stream->received : VP_HUGE;
        for (int k = 0; value->op && k < value->operands.count; k++)
            known[i] = vp_min(known[i], outputs_from(value->op, k, known[value->operands.values[k]]));
    }
    *count = vp_min(known[graph->result], stream->received);
    return VASTPIX_OK;
}

static vastpix_status find_needed(vastpix_stream *stream, const vp_box *part, vp_box *needed,
                                  vastpix_error *error) {
    vp_box *boxes = vp_arena_alloc(&stream->call.arena, stream->call.graph.count, sizeof *boxes);
    if (!boxes)
        return vp_no_memory(error);
    vp_find_needed_boxes(&stream->call.graph, part, boxes);
    *needed = boxes[0];
    return VASTPIX_OK;
}

/* Gives the results up to `end`. A halo may reach past the samples, where no window reads; it finds zeros. */
static vastpix_status compute(vastpix_stream *stream, int64_t end, vastpix_array *known,
                              vastpix_error *error) {
    vp_call *call = &stream->call;
    const vp_share share = {VASTPIX_PHASE_FILTER, stretch(stream->given, end)};
    vastpix_shape result = stream->result;
    result.width = vp_max(end - stream->given, 0);
    *known = vastpix_packed(stream->results.data, result);
    if (!result.width)
        return VASTPIX_OK;
    vp_box needed;
    VP_TRY(find_needed(stream, &share.part, &needed, error));
    const vp_box held = stretch(stream->first_kept, vp_max(vp_box_end(&needed, VP_X), stream->received));
    const int64_t pixel = vp_pixel_bytes(&stream->shape),
                  filled = (stream->received - stream->first_kept) * pixel,
                  bytes = held.extent.length[VP_X] * pixel;
    if (!vp_grow_blob(&stream->kept, bytes + 1) || !vp_grow_blob(&stream->results, vp_shape_bytes(&result)))
        return vp_no_memory(error);
    memset((uint8_t *)stream->kept.data + filled, 0, bytes - filled);
    call->inputs[0].view = vp_packed_box(stream->kept.data, &stream->shape, &held, 0);
    call->output.view = vp_packed_box(known->data = stream->results.data, &result, &share.part, 0);
    call->share = &share;
    const vastpix_status status = vp_dispatch(call, error);
    call->share = NULL;
    call->options.explain = NULL;
    stream->given = end;
    return status;
}

/* Drops the samples that no later result needs, once they are the greater part. */
static vastpix_status forget_old_samples(vastpix_stream *stream, vastpix_error *error) {
    const vp_box rest = stretch(stream->given, VP_ENDLESS);
    vp_box needed;
    VP_TRY(find_needed(stream, &rest, &needed, error));
    const int64_t first = vp_box_is_empty(&needed) ? stream->received
                                                   : vp_min(needed.start[VP_X], stream->received),
                  pixel = vp_pixel_bytes(&stream->shape), left = stream->received - first;
    if (first - stream->first_kept > left) {
        memmove(stream->kept.data, (uint8_t *)stream->kept.data + (first - stream->first_kept) * pixel,
                left * pixel);
        stream->first_kept = first;
    }
    return VASTPIX_OK;
}

static vastpix_status push(vastpix_stream *stream, const vastpix_array *samples, vastpix_array *known,
                           vastpix_error *error) {
    VP_TRY(make_graph(stream, VP_ENDLESS, error));
    VP_TRY(forget_old_samples(stream, error));
    const int64_t pixel = vp_pixel_bytes(&stream->shape),
                  filled = (stream->received - stream->first_kept) * pixel;
    if (!vp_grow_blob(&stream->kept, filled + samples->shape.width * pixel + 1))
        return vp_no_memory(error);
    const vp_view from = vp_array_view(samples),
                  to = vp_packed_view((uint8_t *)stream->kept.data + filled, &stream->shape, from.rect, 0);
    if (samples->shape.width)
        vp_copy_view(&to, &from);
    stream->received += samples->shape.width;
    int64_t end = 0;
    VP_TRY(count_known(stream, &end, error));
    return compute(stream, end, known, error);
}

static vastpix_status check_open(const vastpix_stream *stream, vastpix_error *error) {
    return stream->is_over ? vp_usage(error, "the stream has finished or failed; open another") : VASTPIX_OK;
}

vastpix_status vastpix_stream_push(vastpix_stream *stream, const vastpix_array *samples, vastpix_array *known,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    VP_TRY(stream && samples && known ? check_open(stream, error) : vp_missing_argument(error));
    VP_TRY(vp_check_array(samples, error));
    const vastpix_shape *shape = &samples->shape;
    if (shape->height != 1 || shape->depth || shape->batch || shape->channels != stream->shape.channels ||
        shape->type != stream->shape.type)
        return vp_usage(
            error, "the stream is a signal of %s with %d channels, but the samples are %s; keep them alike",
            vp_type_name(stream->shape.type), stream->shape.channels, vp_describe_shape(shape).text);
    if (samples->on_gpu || samples->mask)
        return vp_usage(
            error,
            "a stream takes samples on the host, and without a mask; mark missing ones with a no-data value");
    if (shape->width > VP_ENDLESS / 2 - stream->received)
        return vp_usage(error, "the stream is over the limit of %" PRId64 " samples; start another",
                        (int64_t)VP_ENDLESS / 2);
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, push(stream, samples, known, error));
    stream->is_over = status;
    return status;
}

static vastpix_status finish(vastpix_stream *stream, vastpix_array *rest, vastpix_error *error) {
    if (stream->given < stream->received)
        VP_TRY(make_graph(stream, stream->received, error));
    return compute(stream, stream->received, rest, error);
}

vastpix_status vastpix_stream_finish(vastpix_stream *stream, vastpix_array *rest, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    VP_TRY(stream && rest ? check_open(stream, error) : vp_missing_argument(error));
    stream->is_over = true;
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, finish(stream, rest, error));
    return status;
}

void vastpix_stream_close(vastpix_stream *stream) {
    if (!stream)
        return;
    vp_end_call(&stream->call, VASTPIX_OK);
    free(stream->kept.data);
    free(stream->results.data);
    free(stream);
}
