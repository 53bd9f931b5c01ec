/* A live job on frames. A Y4M's planes are filtered one by one if the steps keep their values' meaning, as
 * smoothing and cropping do; otherwise only its luma is. */
#include "api/collector.h"
#include "api/live.h"
#include "api/prepared.h"
#include "io/description.h"
#include "io/stack/stack.h"

#include <stdlib.h>

/* A stream is taken to be this long, where a GPU's start is weighed and steps along t are looked for. */
enum { MANY_FRAMES = 100000 };
/* The ring has more than three slots only while they hold less than this. */
enum { RING_BYTES = 4 << 20 };

/* What the pipeline makes of frames of one shape. */
typedef struct {
    vastpix_shape shape, result;
    bool had_alpha, has_alpha;
    bool keeps_values, moves_pixels;
    char *description;
    vastpix_job *job;
} filtering;

typedef struct {
    vp_video_frame given, result; /* the latter borrows its metadata */
    vastpix_table table;
    bool keeps_values;
} frame_slot;

typedef struct {
    vp_live *live;
    vp_frame_reader *reader;
    frame_slot slots[VP_MOST_SLOTS];

    /* The computing stage's. */
    vastpix_options options;
    vastpix_input inputs[VP_MAX_FURTHER_INPUTS];
    vp_video_frame *further, enlarged;
    filtering of_plane[2]; /* the first, and the others */

    /* The writing stage's. */
    int64_t frames_written;
    vastpix_shape first_result;
    vp_y4m y4m;
    vp_blob spare;
    vastpix_column *columns;
} frame_job;

static bool gives_table(const frame_job *job) {
    return vp_kind_of_result(job->live->pipeline) != VP_ARRAY;
}

static vastpix_status read_frame(void *context, int index, bool *is_last, vastpix_error *error) {
    frame_job *job = context;
    vp_video_frame *frame = &job->slots[index].given;
    const vastpix_status status = vp_read_frame(job->reader, frame, error);
    frame->count = status ? 0 : frame->count;
    *is_last = !frame->count;
    return vp_conclude_feeding(job->live, status, error);
}

/* NULL if memory ran out. */
static char *describe(const vastpix_shape *shape, bool has_alpha) {
    vp_series series = {.axes = vp_axes_of_shape(shape), .type = shape->type};
    if (shape->batch)
        series.axes.at[0].name = 't';
    json_t *json = vp_description(&series, &(vp_metadata){.has_alpha = has_alpha});
    char *text = json_dumps(json, 0);
    json_decref(json);
    return text;
}

static vastpix_status examine(vp_call *call, filtering *how, vastpix_error *error) {
    vastpix_shape frames = how->shape;
    frames.batch = MANY_FRAMES;
    char *description = describe(&frames, how->had_alpha);
    const vastpix_status status =
        description ? vp_plan_for_shape(call, &frames, description, error) : vp_no_memory(error);
    free(description);
    VP_TRY(status);
    const vp_meaning *meaning = &call->meaning;
    const vp_axes *batch = &meaning->placing->batch;
    if (meaning->mixes_items || batch->rank != 1 || batch->at[0].length != MANY_FRAMES)
        return vp_usage(error,
                        "a step works along t, which needs the end of the frames, and a stream has none; "
                        "filter each frame alone, or leave out --stream");
    if (meaning->shape.has_no_data && !isnan(meaning->shape.no_data) &&
        vp_result(&call->graph)->kind == VP_ARRAY)
        vp_warn(&call->listener, "the stream",
                "frames cannot hold the no-data tag, so their missing samples are just the value %g",
                meaning->shape.no_data);
    how->result = meaning->shape;
    how->result.batch = how->result.mask_channels = 0;
    how->has_alpha = how->had_alpha && !meaning->drops_alpha;
    how->moves_pixels = vp_moves_pixels(call);
    how->keeps_values = meaning->keeps_values && meaning->keeps_type && !meaning->placing->input &&
                        how->result.channels == how->shape.channels &&
                        vp_result(&call->graph)->kind == VP_ARRAY;
    for (int i = 0; i < call->pipeline->stage_count; i++)
        how->keeps_values &= !call->pipeline->stages[i].step->merges_channels;
    return (how->description = describe(&how->shape, how->had_alpha)) ? VASTPIX_OK : vp_no_memory(error);
}

static void forget(filtering *how) {
    free(how->description);
    vastpix_job_free(how->job);
    *how = (filtering){0};
}

/* Pictures may change their size from one to the next. */
static vastpix_status adapt(frame_job *job, const vastpix_shape *shape, bool has_alpha, filtering *how,
                            vastpix_error *error) {
    if (how->description && vp_same_extent(shape, &how->shape) && shape->type == how->shape.type &&
        has_alpha == how->had_alpha && shape->has_no_data == how->shape.has_no_data &&
        !(shape->no_data < how->shape.no_data || shape->no_data > how->shape.no_data))
        return VASTPIX_OK;
    forget(how);
    how->shape = *shape;
    how->had_alpha = has_alpha;
    vp_call call;
    VP_TRY(vp_begin_call(&call, job->live->pipeline, &job->options, error));
    return vp_end_call(&call, examine(&call, how, error));
}

static vastpix_status collect_table(vp_call *call, const vastpix_array *frame, vastpix_table *table,
                                    vastpix_error *error) {
    vp_collector collector = vp_new_collector(table);
    call->jobs_to_come = MANY_FRAMES;
    VP_TRY(vp_plan_for_array(call, frame, error));
    return vp_collect_table(call, &collector, error);
}

static vastpix_status filter_plane(frame_job *job, filtering *how, const vastpix_array *plane,
                                   const vastpix_array *result, vastpix_error *error) {
    job->options.description = how->description;
    if (!how->job)
        VP_TRY(vp_prepare_for_runs(job->live->pipeline, plane, result, &job->options, MANY_FRAMES, &how->job,
                                   error));
    job->options.explain = NULL;
    return vastpix_job_run(how->job, plane, result, &job->options, error);
}

/* Sets how many planes are filtered. Chroma is enlarged first if the steps move pixels or read a further
 * input. */
static vastpix_status choose_planes(frame_job *job, const vp_video_frame **given, int *count,
                                    vastpix_error *error) {
    const filtering *first = job->of_plane;
    const vp_target *target = &job->live->outlet.target;
    *count = first->keeps_values ? (*given)->count : 1;
    if (*count > 1 && target->format && target->format != &vp_format_raw)
        return vp_usage(error,
                        "%.400s: a Y4M does not say how its colours become RGB; write Y4M, feed PPM frames, "
                        "or start with the step gray",
                        vp_target_name(target));
    if (*count == 1 || (!first->moves_pixels && !job->options.input_count))
        return VASTPIX_OK;
    VP_TRY(vp_enlarge_chroma(&job->reader->y4m, *given, &job->enlarged, error));
    *given = &job->enlarged;
    return VASTPIX_OK;
}

static vastpix_status filter_frame(void *context, int index, vastpix_error *error) {
    frame_job *job = context;
    frame_slot *slot = &job->slots[index];
    const vp_video_frame *given = &slot->given;
    vp_video_frame *result = &slot->result;
    filtering *first = job->of_plane;
    if (!given->count)
        return VASTPIX_OK;
    VP_TRY(adapt(job, &given->planes->shape, given->metadata.has_alpha, first, error));
    if (gives_table(job)) {
        vp_call call;
        vastpix_table_free(&slot->table);
        job->options.description = first->description;
        VP_TRY(vp_begin_call(&call, job->live->pipeline, &job->options, error));
        job->options.explain = NULL;
        return vp_end_call(&call, collect_table(&call, given->planes, &slot->table, error));
    }
    slot->keeps_values = first->keeps_values;
    result->metadata = first->keeps_values && !first->moves_pixels
                           ? given->metadata
                           : (vp_metadata){.orientation = given->metadata.orientation};
    result->metadata.has_alpha = first->has_alpha;
    if (job->reader->request.metadata != VP_ALL_METADATA)
        result->metadata.exif = (vp_blob){0};
    result->metadata.captions = (vp_blob){0};
    VP_TRY(choose_planes(job, &given, &result->count, error));
    for (int i = 0; i < result->count; i++) {
        VP_TRY(i ? adapt(job, &given->planes[i].shape, false, first + 1, error) : VASTPIX_OK);
        result->planes[i].shape = first[i > 0].result;
    }
    VP_TRY(vp_lay_out_frame(result, error));
    for (int i = 0; i < result->count; i++)
        VP_TRY(filter_plane(job, &first[i > 0], &given->planes[i], &result->planes[i], error));
    return VASTPIX_OK;
}

static vastpix_status write_rows(frame_job *job, const vastpix_table *table, vastpix_error *error) {
    vp_outlet *outlet = &job->live->outlet;
    if (!outlet->text) {
        vp_axes time = {0};
        vp_add_axis(&time, (vp_axis){.name = 't'});
        job->first_result = vastpix_image(NULL, VASTPIX_F64, 1 + table->column_count, VP_MAX_SIDE, 1).shape;
        VP_TRY((job->columns = vp_table_columns(&time, table->columns, 0))
                   ? vp_open_within(outlet, &job->first_result, &(vp_metadata){.columns = job->columns}, 1,
                                    &outlet->text, error)
                   : vp_no_memory(error));
    }
    if (1 + table->column_count != job->first_result.width)
        return vp_usage(
            error, "frame %" PRId64 " gives other columns than the first; keep the frames' channels alike",
            job->frames_written + 1);
    const double number = (double)job->frames_written;
    for (int64_t row = 0; row < table->row_count; row++) {
        VP_TRY(vp_write_pixels(outlet->text, 1, (const uint8_t *)&number, error));
        VP_TRY(vp_write_pixels(outlet->text, table->column_count,
                               (const uint8_t *)(table->numbers + row * table->column_count), error));
    }
    return vp_flush_text(outlet, error);
}

static vastpix_status write_picture(frame_job *job, const vp_video_frame *frame, vp_sink **sink,
                                    vastpix_error *error) {
    const vastpix_shape shape = vp_bare_shape(frame->planes->shape);
    VP_TRY(vp_open_within(&job->live->outlet, &shape, &frame->metadata, (int)job->live->options.threads, sink,
                          error));
    VP_TRY(vp_write_pixels(*sink, shape.width * shape.height, frame->memory.data, error));
    return vp_complete_sink(*sink, error);
}

/* Raw frames and Y4M cannot tell of a change in size. */
static vastpix_status write_bare(frame_job *job, const frame_slot *slot, vastpix_error *error) {
    const vp_video_frame *frame = &slot->result;
    const vastpix_shape *shape = &frame->planes->shape;
    vp_outlet *outlet = &job->live->outlet;
    const bool is_first = !job->frames_written;
    if (is_first)
        job->first_result = *shape;
    if (!vp_same_extent(shape, &job->first_result) || shape->type != job->first_result.type)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "frame %" PRId64
                       " gives %s, but the first gave %s; resize them alike, or write PNM or PNG",
                       job->frames_written + 1, vp_describe_shape(shape).text,
                       vp_describe_shape(&job->first_result).text);
    if (outlet->target.format)
        return vp_put_bytes(outlet, frame->memory.data, vp_frame_bytes(frame), error);
    if (is_first)
        VP_TRY(vp_describe_y4m(&job->y4m, frame, slot->keeps_values && job->y4m.bits, error));
    return vp_write_y4m(outlet, &job->y4m, frame, is_first, &job->spare, error);
}

static vastpix_status write_frame(void *context, int index, vastpix_error *error) {
    frame_job *job = context;
    const frame_slot *slot = &job->slots[index];
    const vp_format *format = job->live->outlet.target.format;
    vp_sink *picture = NULL;
    if (!slot->given.count)
        return VASTPIX_OK;
    const vastpix_status status = gives_table(job) ? write_rows(job, &slot->table, error)
                                  : !format || format == &vp_format_raw
                                      ? write_bare(job, slot, error)
                                      : write_picture(job, &slot->result, &picture, error);
    job->frames_written++;
    /* Closing writes too, so it belongs on the thread that has SIGPIPE blocked. */
    vp_close_sink(picture);
    return status;
}

static vastpix_status check_format(const frame_job *job, vastpix_error *error) {
    const vp_target *target = &job->live->outlet.target;
    const vp_format *format = target->format;
    if (gives_table(job) ? format == &vp_format_text
                         : !format || format == &vp_format_raw || format == &vp_format_pnm ||
                               format == &vp_format_png || format == &vp_format_jpeg)
        return VASTPIX_OK;
    return vp_usage(error, "%.400s: %s; choose that, or leave out --stream", vp_target_name(target),
                    gives_table(job) ? "the tables of frames are streamed as csv or tsv"
                                     : "frames are streamed as y4m, raw, pnm, png or jpg");
}

/* A further input is one image for all frames, so it is read once. */
static vastpix_status load_further_inputs(frame_job *job, vastpix_error *error) {
    vastpix_options *options = &job->options;
    if (options->input_count > VP_COUNT(job->inputs) ||
        !(job->further = calloc(options->input_count + 1, sizeof *job->further)))
        return vp_no_memory(error);
    vp_read_request request = job->live->request;
    request.is_further_input = true;
    for (size_t i = 0; i < options->input_count; i++) {
        vastpix_input *input = &job->inputs[i];
        vp_source *source;
        *input = options->inputs[i];
        if (!input->path)
            continue;
        VP_TRY(vp_open_source(input->path, &request, &source, error));
        const vastpix_status status =
            source->page_count > 1 || source->is_flat || source->metadata.has_alpha || vp_has_masks(source)
                ? vp_usage(error,
                           "%.400s: beside frames, a further input is one image without alpha or a mask; "
                           "save it so",
                           input->path)
                : vp_read_picture(source, job->live->feed.most_bytes, &job->further[i], error);
        vp_close_source(source);
        VP_TRY(status);
        *input = (vastpix_input){.name = input->name, .array = job->further[i].planes};
    }
    options->inputs = job->inputs;
    return VASTPIX_OK;
}

static vastpix_status run_frames(frame_job *job, vastpix_error *error) {
    vp_live *live = job->live;
    VP_TRY(check_format(job, error));
    VP_TRY(load_further_inputs(job, error));
    if (live->options.rate)
        snprintf(job->y4m.rate, sizeof job->y4m.rate, "%" PRId64 ":1", live->options.rate);
    vp_relay relay = {read_frame, filter_frame, write_frame, job, 3, &live->outlet, &live->reading};
    if (job->reader->kind != VP_PICTURES) {
        const vastpix_shape shape = vp_first_plane(job->reader);
        VP_TRY(adapt(job, &shape, false, job->of_plane, error));
        relay.slots = (int)vp_clamp(RING_BYTES / vp_shape_bytes(&shape), relay.slots, VP_MOST_SLOTS);
    }
    return vp_run_relay(&relay, &live->listener, error);
}

vastpix_status vp_filter_frames(vp_live *live, vp_frame_reader *reader, vastpix_error *error) {
    frame_job *job = calloc(1, sizeof *job);
    if (!job)
        return vp_no_memory(error);
    job->live = live;
    job->reader = reader;
    job->options = live->options;
    job->options.progress = NULL;
    job->y4m = reader->y4m;
    const vastpix_status status = run_frames(job, error);
    for (frame_slot *slot = job->slots; slot < job->slots + VP_MOST_SLOTS; slot++) {
        vp_free_frame(&slot->given);
        free(slot->result.memory.data);
        vastpix_table_free(&slot->table);
    }
    for (size_t i = 0; job->further && i < job->options.input_count; i++)
        vp_free_frame(&job->further[i]);
    forget(&job->of_plane[0]);
    forget(&job->of_plane[1]);
    vp_free_frame(&job->enlarged);
    free(job->further);
    free(job->spare.data);
    free(job->columns);
    free(job);
    return status;
}
