/* From a file to a file. Its parts are its series, or its pages where those stand alone. */
#include "api/batch.h"
#include "api/dispatch.h"
#include "api/replacing.h"
#include "api/series_job.h"
#include "io/format.h"
#include "io/mask.h"
#include "io/preview/preview.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    vp_call *call;
    vp_target target;
    const vp_source *replaced; /* the input that the target is, or NULL */
    int64_t first_part, part_count;
    vp_axes batch;             /* of the series that was entered last */
    vp_series_list *announced; /* the results, if they are series */
    /* Of even and of odd parts, since a page is finished only when the next one starts. */
    vp_metadata kept[2];
    vp_mask masks[2];
    bool has_lost_mask;
    vp_sink *preview_sink;
    vp_preview *preview;
} file_job;

static vp_source *main_source(const file_job *job) {
    return job->call->inputs[0].source;
}

/* A further input has a page for each of the main one's, or one for all of them. */
static vastpix_status enter_page(const file_job *job, int64_t page, vastpix_error *error) {
    vp_call *call = job->call;
    for (int i = 0; i < vp_input_count(call); i++) {
        vp_source *source = call->inputs[i].source;
        if (source && source->page_count > 1 && source->page_count != main_source(job)->page_count &&
            !call->options.page)
            return vp_usage(
                error,
                "%.300s has %" PRId64 " pages, but %.300s has %" PRId64 "; give other= as many pages, or one",
                source->path, source->page_count, main_source(job)->path, main_source(job)->page_count);
        if (source) {
            VP_TRY(vp_select_page(source, source->page_count > 1 ? page : 0, error));
            call->input_shapes[i] = source->shape;
        }
    }
    return VASTPIX_OK;
}

static vastpix_status enter_part(file_job *job, int64_t index, vastpix_error *error) {
    VP_TRY(main_source(job)->is_stack
               ? vp_enter_series(job->call, job->first_part + index, &job->batch, error)
               : enter_page(job, job->first_part + index, error));
    job->call->notes.batch = main_source(job)->is_stack ? &job->batch : NULL;
    VP_TRY(vp_bind_masks(job->call, error));
    return vp_make_graph(job->call, error);
}

static const vp_axes *batch_of_result(const file_job *job) {
    return &job->call->meaning.placing->batch;
}

/* True if the result is written as rows, with a column for each batch axis. */
static bool is_table_of_batch(const file_job *job) {
    const vp_graph *graph = &job->call->graph;
    return vp_result(graph)->kind != VP_ARRAY && vp_result_shape(graph)->batch &&
           (vp_columns_of(job->call->pipeline) || job->target.format->holds & VP_HOLDS_TABLE);
}

static vastpix_status announce_part(file_job *job, vastpix_error *error) {
    const vp_call *call = job->call;
    const vastpix_shape *result = vp_result_shape(&call->graph),
                        rows = is_table_of_batch(job) ? vp_table_of_batch(result, batch_of_result(job))
                                                      : *result;
    const bool has_alpha = vp_origin_of_result(call) && vp_origin_of_result(call)->metadata.has_alpha &&
                           !call->meaning.drops_alpha;
    job->target.has_masks |= call->meaning.shape.mask_channels;
    if (vp_columns_of(call->pipeline))
        return vp_announce_table(&job->target, &rows, error);
    if (!main_source(job)->is_stack || is_table_of_batch(job))
        return vp_announce_page(&job->target, &rows, has_alpha, error);
    if (!job->announced && !(job->announced = vp_new_series_list()))
        return vp_no_memory(error);
    vp_series series;
    VP_TRY(
        vp_result_series(call, vp_selected_series(main_source(job)), &job->announced->arena, &series, error));
    return vp_announce_series(&job->target, &series, has_alpha, job->announced, error);
}

static vastpix_status open_output(file_job *job, vastpix_error *error) {
    vp_sink **sink = &job->call->output.sink;
    VP_TRY(vp_open_sink(&job->target, sink, error));
    if (job->announced)
        return vp_stack_sink(sink, &job->call->listener, error);
    return is_table_of_batch(job) ? vp_batch_table_sink(sink, batch_of_result(job), error) : VASTPIX_OK;
}

static vastpix_status check_replacing(const file_job *job, vastpix_error *error) {
    return job->replaced ? vp_check_replacing(job->call, job->replaced, &job->target, error) : VASTPIX_OK;
}

/* Finds what any part would be refused for, before any work. Sets `heaviest` to the part whose inputs hold
 * most, if that is too much; else to -1. */
static vastpix_status check_parts(file_job *job, int64_t *heaviest, vastpix_error *error) {
    vp_call *call = job->call;
    int64_t most_held = vp_most_held_bytes(&call->options) / call->budget_shares;
    *heaviest = -1;
    for (int64_t i = 0; i < job->part_count; i++) {
        VP_TRY(enter_part(job, i, error));
        const vp_metadata *metadata = &main_source(job)->metadata;
        VP_TRY(announce_part(job, error));
        VP_TRY(vp_check_rate(&job->target, call->options.rate ? call->options.rate : metadata->sample_rate,
                             error));
        VP_TRY(check_replacing(job, error));
        call->listener.samples += vp_sample_count(&main_source(job)->shape);
        if (vp_held_bytes(call) > most_held) {
            most_held = vp_held_bytes(call);
            *heaviest = i;
        }
    }
    return VASTPIX_OK;
}

/* The preview shows the first item of the first part. */
static vastpix_status start_preview(file_job *job, const vp_metadata *metadata, vastpix_error *error) {
    vp_call *call = job->call;
    const vastpix_shape *result = vp_result_shape(&call->graph);
    if (vp_is_empty(vp_whole(result)) || vp_columns_of(call->pipeline))
        return vp_usage(error, "the result is %s, so it has no preview; leave out --preview",
                        vp_columns_of(call->pipeline) ? "a table" : "empty");
    VP_TRY(vp_check_preview_path(call, &job->target, error));
    job->preview = result->is_signal ? vp_new_plot(&main_source(job)->shape, result,
                                                   call->meaning.keeps_values && call->meaning.keeps_type)
                                     : vp_new_thumbnail(result, metadata);
    if (!job->preview)
        return vp_no_memory(error);
    vp_target target;
    VP_TRY(vp_choose_target(call->options.preview,
                            vp_is_standard_stream(call->options.preview) ? "png" : NULL, NULL, &target,
                            error));
    VP_TRY(vp_announce_page(&target, &job->preview->shape, false, error));
    return vp_open_sink(&target, &job->preview_sink, error);
}

static vastpix_status write_preview(const file_job *job, vastpix_error *error) {
    const vastpix_shape *shape = &job->preview->shape;
    uint8_t *pixels = malloc(vp_shape_bytes(shape));
    vastpix_status status = pixels && job->preview->draw(job->preview, pixels)
                                ? vp_start_page(job->preview_sink, shape, &(vp_metadata){0}, 1, VP_MIB, error)
                                : vp_no_memory(error);
    if (!status)
        status = vp_write_pixels(job->preview_sink, shape->width * shape->height, pixels, error);
    free(pixels);
    return status ? status : vp_complete_sink(job->preview_sink, error);
}

/* Runs the job for the result's mask alone. Only a TIFF can hold that, and only beside a page that stands
 * alone. */
static vastpix_status make_mask(file_job *job, int64_t index, vp_metadata *kept, vastpix_error *error) {
    vp_call *call = job->call;
    vp_mask *mask = &job->masks[index % 2];
    vp_sink *output = call->output.sink;
    const vp_series_list *all = job->announced;
    const bool is_kept = job->target.format->holds & VP_HOLDS_TIFF_TAGS && !job->target.omits_metadata &&
                         (!all || (all->count == 1 && vp_page_count(&vp_series_at(all, index)->axes) == 1));
    call->notes.gives_mask = true;
    VP_TRY(vp_make_graph(call, error));
    VP_TRY(vp_open_mask(mask, vp_result_shape(&call->graph), is_kept, error));
    call->listener.in_part /= 2;
    call->output.sink = &mask->sink;
    const vastpix_status status = vp_run_batch(call, error);
    call->output.sink = output;
    call->notes.gives_mask = false;
    call->listener.done_before += call->listener.in_part;
    VP_TRY(status);
    kept->mask = is_kept && mask->has_holes ? mask : NULL;
    if (!is_kept && mask->has_holes && job->replaced)
        return vp_usage(
            error,
            "%.400s: to replace it would destroy the mask of its missing samples; write to another name",
            job->replaced->path);
    if (!is_kept && mask->has_holes && !job->has_lost_mask)
        vp_warn(&call->listener, vp_target_name(&job->target),
                "the missing samples are written as 0, because %s cannot hold a mask; %s",
                job->target.omits_metadata                       ? "a file without metadata"
                : job->target.format->holds & VP_HOLDS_TIFF_TAGS ? "a stack"
                                                                 : job->target.format->name,
                job->target.format->holds & VP_HOLDS_TIFF_TAGS ? "give it a float type to get NaN"
                                                               : "write to .tif to lose nothing");
    job->has_lost_mask |= !is_kept && mask->has_holes;
    VP_TRY(vp_rewind_inputs(call, error));
    return vp_make_graph(call, error);
}

static vastpix_status filter_part(file_job *job, int64_t index, vastpix_error *error) {
    vp_call *call = job->call;
    vp_source *source = main_source(job);
    if (job->part_count > 1)
        VP_TRY(enter_part(job, index, error));
    vp_metadata *metadata = &job->kept[index % 2];
    vp_clear_metadata(metadata);
    VP_TRY(vp_carry_metadata(call, &job->target, job->announced ? vp_series_at(job->announced, index) : NULL,
                             job->replaced && job->replaced == vp_origin_of_result(call), metadata, error));
    if (index == 0 && call->options.preview)
        VP_TRY(start_preview(job, metadata, error));
    if (!call->output.sink)
        VP_TRY(open_output(job, error));
    call->listener.done_before += call->listener.in_part;
    call->listener.in_part = vp_sample_count(&source->shape);
    for (int i = 0; i < call->graph.input_count; i++)
        if (call->inputs[i].source && call->inputs[i].source->is_stack)
            VP_TRY(vp_prepare_planes(call->inputs[i].source, error));
    source->observer = (vp_observer){0};
    if (call->meaning.shape.mask_channels)
        VP_TRY(make_mask(job, index, metadata, error));

    if (job->announced)
        vp_set_batch(call->output.sink, batch_of_result(job));
    const bool is_shown = index == 0 && job->preview;
    source->observer = is_shown ? job->preview->input : (vp_observer){0};
    call->output.sink->observer = is_shown ? job->preview->result : (vp_observer){0};
    VP_TRY(vp_start_page(call->output.sink, vp_result_shape(&call->graph), metadata,
                         (int)call->options.threads, 0, error));
    VP_TRY(vp_run_batch(call, error));
    call->options.explain = NULL; /* the other parts would repeat it */
    return job->announced ? vp_finish_series(call->output.sink, error) : VASTPIX_OK;
}

/* No file changes until all are complete, and the inputs are known to have stayed as they were. */
static vastpix_status commit(const file_job *job, vastpix_error *error) {
    vp_call *call = job->call;
    VP_TRY(vp_complete_sink(call->output.sink, error));
    if (job->preview)
        VP_TRY(write_preview(job, error));
    for (int i = 0; i < call->graph.input_count; i++)
        if (call->inputs[i].source)
            VP_TRY(vp_check_unchanged(call->inputs[i].source, error));
    VP_TRY(check_replacing(job, error));
    vp_sink *const sinks[] = {job->preview_sink, call->output.sink};
    return job->preview ? vp_publish_sinks(sinks, 2, error) : vp_publish_sinks(sinks + 1, 1, error);
}

/* Of the files of a set that a folder holds, the first stands for all. Else this gives that one's name. */
static const char *first_of_set(const file_job *job) {
    if (!job->call->is_in_folder || !main_source(job)->is_stack)
        return NULL;
    const vp_series *series = vp_series_at(vp_series_in(main_source(job)), job->first_part);
    const char *name = series->run_count ? series->runs->file : NULL;
    /* A folder job passes over subfolders and hidden files. */
    return name && *name != '.' && !strchr(name, '/') ? name : NULL;
}

static vastpix_status filter_parts(file_job *job, vastpix_error *error) {
    vp_call *call = job->call;
    const vp_source *source = main_source(job);
    job->first_part = vp_max((source->is_stack ? call->options.series : call->options.page) - 1, 0);
    job->part_count = call->options.page || call->options.series ? 1
                      : source->is_stack                         ? vp_series_in(source)->count
                                                                 : source->page_count;
    int64_t heaviest;
    VP_TRY(vp_find_replaced_input(call, &job->target, &job->replaced, error));
    VP_TRY(check_parts(job, &heaviest, error));
    if (first_of_set(job)) {
        vp_warn(&call->listener, source->path,
                "it has no result of its own, because that of %s holds its whole set", first_of_set(job));
        return vp_report_progress(&call->listener, 1, error);
    }
    /* Planning that part fails, with the budget that would work. */
    if (heaviest >= 0)
        VP_TRY(filter_part(job, heaviest, error));
    int64_t files_to_come = call->jobs_to_come;
    for (int64_t i = 0; i < job->part_count; i++) {
        call->jobs_to_come = vp_mul(files_to_come, job->part_count) - i;
        VP_TRY(filter_part(job, i, error));
    }
    return commit(job, error);
}

/* An output that only repeats the extension of an input that cannot be read is not at fault. */
static vastpix_status refuse_target(vp_call *call, const vastpix_input *input, const char *output_path,
                                    vastpix_error *error) {
    const char *of_input = strrchr(input->path, '.'), *of_output = strrchr(output_path, '.');
    vastpix_error cause;
    if (of_input && of_output && !strcmp(of_input, of_output) && !call->options.format &&
        !call->options.compress && vp_bind_inputs(call, input, &cause))
        *error = cause;
    return error->status;
}

vastpix_status vp_filter_file(vp_call *call, const char *input_path, const char *output_path,
                              vastpix_error *error) {
    file_job job = {.call = call};
    const vastpix_input input = {.name = "input", .path = input_path};
    if (vp_choose_target(output_path, call->options.format, call->options.compress, &job.target, error))
        return refuse_target(call, &input, output_path, error);
    VP_TRY(vp_bind_inputs(call, &input, error));
    job.target.omits_metadata = main_source(&job)->request.metadata == VP_NO_METADATA;
    call->notes.shares_mask = true;
    call->notes.shows_nan = !(job.target.format->holds & VP_HOLDS_TIFF_TAGS) || job.target.omits_metadata;
    VP_TRY(vp_stack_inputs(call, &job.target, error));
    const vp_source *source = main_source(&job);
    if (call->options.column && !(source->format->holds & VP_HOLDS_TABLE))
        vp_warn(&call->listener, source->path, "--column has no effect, because it is %s and not a table",
                source->format->name);
    if (call->options.rate && !(job.target.format->holds & VP_HOLDS_RATE))
        vp_warn(&call->listener, vp_target_name(&job.target),
                "--rate has no effect, because %s holds no sample rate", job.target.format->name);
    vastpix_status status = filter_parts(&job, error);
    vp_close_sink(call->output.sink);
    call->output.sink = NULL;
    for (int i = 0; i < 2; i++) {
        vp_clear_metadata(&job.kept[i]);
        vp_close_mask(&job.masks[i]);
    }
    vp_free_series_list(job.announced);
    vp_close_sink(job.preview_sink);
    free(job.preview);
    return status;
}

vastpix_status vastpix_run_file(const vastpix_pipeline *pipeline, const char *input_path,
                                const char *output_path, const vastpix_options *options,
                                vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vp_call call;
    VP_TRY(input_path && output_path ? vp_begin_call(&call, pipeline, options, error)
                                     : vp_missing_argument(error));
    return vp_end_call(&call, vp_filter_file(&call, input_path, output_path, error));
}
