/* From a file to files. Its parts are its series, or its pages where those stand alone. */
#include "api/batch.h"
#include "api/budget.h"
#include "api/collector.h"
#include "api/delegating.h"
#include "api/dispatch.h"
#include "api/output.h"
#include "api/previewing.h"
#include "api/replacing.h"
#include "api/series_job.h"
#include "io/format.h"
#include "io/layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    vp_call *call;
    vp_output *outputs; /* the pipeline's, then those of `also` */
    int output_count;
    int64_t first_part, part_count;
    vp_axes batch; /* of the series that was entered last */
    vp_previewing preview;
    vastpix_table table; /* the rows, until they are written */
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

/* Makes the graph give the output's array. */
static vastpix_status turn_to(const file_job *job, const vp_output *output, vastpix_error *error) {
    if (job->call->notes.last_stage == output->stage)
        return VASTPIX_OK;
    job->call->notes.last_stage = output->stage;
    return vp_make_graph(job->call, error);
}

/* A table that is collected has no shape for a file to start with. */
static bool is_collected(const file_job *job, const vp_output *output) {
    return !output->stage && (job->call->collector || vp_kind_of_result(job->call->pipeline) == VP_ROWS);
}

static vastpix_status check_output(const file_job *job, vp_output *output, vastpix_error *error) {
    vp_call *call = job->call;
    VP_TRY(turn_to(job, output, error));
    if (output->stage && vp_is_empty(vp_whole(vp_result_shape(&call->graph))))
        return vp_usage(error, "%.400s would be empty; leave out --also", vp_target_name(&output->target));
    VP_TRY(!output->stage && call->collector
               ? vp_announce_table(&output->target, vp_result_shape(&call->graph), error)
               : vp_announce_part(output, call, error));
    VP_TRY(vp_check_rate(&output->target,
                         call->options.rate ? call->options.rate : main_source(job)->metadata.sample_rate,
                         error));
    return vp_check_replaced(output, call, error);
}

/* Finds what any part would be refused for, before any work. Sets `heaviest` to the part whose inputs hold
 * most, if that is too much; else to -1. */
static vastpix_status check_parts(file_job *job, int64_t *heaviest, vastpix_error *error) {
    vp_call *call = job->call;
    int64_t most_held = vp_most_held_bytes(&call->options) / call->budget_shares;
    *heaviest = -1;
    for (int64_t i = 0; i < job->part_count; i++) {
        VP_TRY(enter_part(job, i, error));
        for (int k = job->output_count - 1; k >= 0; k--)
            VP_TRY(check_output(job, &job->outputs[k], error));
        call->listener.samples += vp_sample_count(&main_source(job)->shape);
        if (vp_held_bytes(call) > most_held) {
            most_held = vp_held_bytes(call);
            *heaviest = i;
        }
    }
    return VASTPIX_OK;
}

/* One run fills all outputs. */
static vastpix_status run_part(file_job *job, bool is_shown, vastpix_error *error) {
    vp_call *call = job->call;
    vp_output *main = job->outputs;
    vp_port ports[VP_MAX_FURTHER_OUTPUTS + 1];
    int stages[VP_COUNT(ports)], count = 0;
    for (const vp_output *output = main + 1; output < main + job->output_count; output++, count++) {
        ports[count] = (vp_port){.sink = output->sink};
        stages[count] = output->stage;
    }
    ports[count] = (vp_port){.sink = &job->preview.watcher};
    stages[count] = job->preview.stage;
    call->further_outputs = ports;
    call->notes.further_stages = stages;
    call->notes.further_count = count + (is_shown && job->preview.stage);
    call->output = (vp_port){.sink = main->sink};
    main_source(job)->observer = is_shown ? job->preview.picture->input : (vp_observer){0};
    if (!is_collected(job, main))
        main->sink->observer = is_shown ? job->preview.picture->result : (vp_observer){0};
    vp_collector own = vp_new_collector(&job->table);
    vastpix_status status = call->notes.further_count ? vp_make_graph(call, error) : VASTPIX_OK;
    if (!status)
        status = is_collected(job, main)
                     ? vp_collect_table(call, call->collector ? call->collector : &own, error)
                     : vp_run_batch(call, error);
    main_source(job)->observer = (vp_observer){0};
    call->notes.further_count = call->graph.further_result_count = 0;
    call->notes.further_stages = NULL;
    call->further_outputs = NULL;
    return status;
}

static vastpix_status filter_part(file_job *job, int64_t index, vastpix_error *error) {
    vp_call *call = job->call;
    vp_output *const main = job->outputs, *const last = main + job->output_count - 1;
    if (job->part_count > 1)
        VP_TRY(enter_part(job, index, error));
    for (vp_output *output = last; output >= main; output--) {
        VP_TRY(turn_to(job, output, error));
        VP_TRY(!output->stage && call->collector ? VASTPIX_OK : vp_describe_part(output, call, index, error));
    }
    if (index == 0 && call->options.preview)
        VP_TRY(vp_start_preview(&job->preview, call, main->kept, error));
    call->listener.done_before += call->listener.in_part;
    call->listener.in_part = vp_sample_count(&main_source(job)->shape);
    for (int i = 0; i < call->graph.input_count; i++)
        if (call->inputs[i].source && call->inputs[i].source->is_stack)
            VP_TRY(vp_prepare_planes(call->inputs[i].source, error));
    for (vp_output *output = last; output >= main; output--) {
        VP_TRY(turn_to(job, output, error));
        VP_TRY(is_collected(job, output) ? VASTPIX_OK : vp_start_part(output, call, index, error));
    }
    VP_TRY(run_part(job, index == 0 && job->preview.picture, error));
    call->options.explain = NULL; /* the other parts would repeat it */
    for (vp_output *output = main; output <= last; output++)
        VP_TRY(output->announced ? vp_finish_series(output->sink, error) : VASTPIX_OK);
    return VASTPIX_OK;
}

/* No file changes until all are complete, and the inputs are known to have stayed as they were. */
static vastpix_status commit(const file_job *job, vastpix_error *error) {
    vp_call *call = job->call;
    vp_sink *sinks[VP_MAX_FURTHER_OUTPUTS + 2] = {job->preview.sink};
    int count = job->preview.sink != NULL;
    for (const vp_output *output = job->outputs + job->output_count - 1; output >= job->outputs; output--) {
        if (!output->sink)
            continue;
        if (is_collected(job, output)) {
            VP_TRY(vp_start_table(&job->table, NULL, output->sink, error));
            VP_TRY(vp_write_rows(&job->table, output->sink, error));
        }
        VP_TRY(vp_complete_sink(output->sink, error));
        sinks[count++] = output->sink;
    }
    if (job->preview.sink)
        VP_TRY(vp_write_preview(&job->preview, error));
    for (int i = 0; i < call->graph.input_count; i++)
        if (call->inputs[i].source)
            VP_TRY(vp_check_unchanged(call->inputs[i].source, error));
    VP_TRY(vp_check_replaced(job->outputs, call, error));
    return vp_publish_sinks(sinks, count, error);
}

static vastpix_status check_paths(const file_job *job, vastpix_error *error) {
    const vp_call *call = job->call;
    VP_TRY(vp_find_replaced_input(call, &job->outputs->target, &job->outputs->replaced, error));
    for (int i = 0; i < job->output_count; i++) {
        const char *path = job->outputs[i].target.path;
        for (int k = i + 1; k < job->output_count; k++)
            VP_TRY(vp_check_further_path(call, "--also", job->outputs[k].target.path, path, error));
        if (call->options.preview)
            VP_TRY(vp_check_further_path(call, "the preview", call->options.preview, path, error));
    }
    return VASTPIX_OK;
}

/* In a folder job, the first file of a set gives the result for the whole set. For any other file of the set,
 * this gives the first one's name; else NULL. */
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
    VP_TRY(check_paths(job, error));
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

/* If the output only repeats the extension of an input that cannot be read, the input's error is the one to
 * report. */
static vastpix_status refuse_target(vp_call *call, const vastpix_input *input, const char *output_path,
                                    vastpix_error *error) {
    const char *of_input = strrchr(input->path, '.'), *of_output = strrchr(output_path, '.');
    vastpix_error cause;
    if (of_input && of_output && !strcmp(of_input, of_output) && !call->options.format &&
        !call->options.compress && vp_bind_inputs(call, input, &cause))
        *error = cause;
    return error->status;
}

vastpix_status vp_find_named_stage(const vastpix_pipeline *pipeline, const vastpix_output *also, int *stage,
                                   vastpix_error *error) {
    if (!also->name || !also->path)
        return vp_missing_argument(error);
    for (*stage = pipeline->stage_count; *stage; --*stage) {
        const vp_stage *each = &pipeline->stages[*stage - 1];
        if (each->name && !strcmp(each->name, also->name))
            return vp_gives_table(each->step)
                       ? vp_usage(error, "--also writes arrays, but '%.100s' is the table", also->name)
                       : VASTPIX_OK;
    }
    return vp_usage(error, "--also: no step is called '%.100s'; put name=%.100s after the one that is meant",
                    also->name, also->name);
}

/* A further output has the format of its extension, and the compression that was asked for if that has it. */
static vastpix_status choose_further_target(const vp_call *call, const vastpix_output *also,
                                            vp_output *output, vastpix_error *error) {
    VP_TRY(vp_find_named_stage(call->pipeline, also, &output->stage, error));
    if (vp_is_standard_stream(also->path))
        return vp_usage(error, "--also cannot write to standard output; name a file");
    return vp_choose_target(also->path, NULL, call->options.compress, &output->target, error)
               ? vp_choose_target(also->path, NULL, NULL, &output->target, error)
               : VASTPIX_OK;
}

static vastpix_status filter_file(file_job *job, const char *input_path, const char *output_path,
                                  vastpix_error *error) {
    vp_call *call = job->call;
    vp_target *target = &job->outputs->target;
    const vastpix_input input = {.name = "input", .path = input_path};
    const bool is_table = vp_kind_of_result(call->pipeline) != VP_ARRAY;
    if (vp_choose_target(output_path, call->options.format,
                         is_table && job->output_count > 1 ? NULL : call->options.compress, target, error))
        return refuse_target(call, &input, output_path, error);
    for (int i = 1; i < job->output_count; i++)
        VP_TRY(choose_further_target(call, &call->options.also[i - 1], &job->outputs[i], error));
    for (int i = 0; i < job->output_count; i++)
        VP_TRY(vp_choose_layout(&call->options, job->output_count == 1, &job->outputs[i].target, error));
    VP_TRY(vp_bind_inputs(call, &input, error));
    VP_TRY(call->options.delegate ? vp_check_delegation(call, target, error) : VASTPIX_OK);
    vp_target strictest = *target;
    bool needs_series = false;
    call->notes.shares_mask = true;
    for (int i = 0; i < job->output_count; i++) {
        vp_target *each = &job->outputs[i].target;
        each->omits_metadata = main_source(job)->request.metadata == VP_NO_METADATA;
        if (i || !is_table || job->output_count == 1)
            call->notes.shows_nan |= !(each->format->holds & VP_HOLDS_MEANING) || each->omits_metadata;
        needs_series |= each->is_ome || each->format == &vp_format_zarr ||
                        vp_wants_levels(each, main_source(job)->levels);
        strictest.is_ome |= each->is_ome || each->pyramid == VP_WITH_LEVELS;
        strictest.format = each->format->holds & VP_HOLDS_PAGES ? strictest.format : each->format;
    }
    VP_TRY(vp_stack_inputs(call, &strictest, needs_series, error));
    const vp_source *source = main_source(job);
    if (call->options.column && !(source->format->holds & VP_HOLDS_TABLE))
        vp_warn(&call->listener, source->path, "--column has no effect, because it is %s and not a table",
                source->format->name);
    if (call->options.rate && !(target->format->holds & VP_HOLDS_RATE) && job->output_count == 1)
        vp_warn(&call->listener, vp_target_name(target),
                "--rate has no effect, because %s holds no sample rate", target->format->name);
    return filter_parts(job, error);
}

vastpix_status vp_filter_file(vp_call *call, const char *input_path, const char *output_path,
                              vastpix_error *error) {
    file_job job = {.call = call, .output_count = 1 + (int)call->options.also_count};
    if (!(job.outputs = calloc(job.output_count, sizeof *job.outputs)))
        return vp_no_memory(error);
    const vastpix_status status = filter_file(&job, input_path, output_path, error);
    for (int i = 0; i < job.output_count; i++)
        vp_close_output(&job.outputs[i]);
    free(job.outputs);
    vp_close_preview(&job.preview);
    vastpix_table_free(&job.table);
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
