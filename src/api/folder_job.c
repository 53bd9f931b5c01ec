/* From a folder to a folder, or to one table. Each thread takes a file at a time; when none is left, it helps
 * with the others.
 */
#include "api/folder_table.h"
#include "api/listing.h"
#include "base/letters.h"
#include "base/pool.h"
#include "io/zarr/groups.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const int64_t least_share = 16 * VP_MIB;
static const char further_format[] = "tif";

typedef struct {
    const vastpix_pipeline *pipeline;
    vastpix_options options;
    vp_listing listing;
    const char *output;
    vp_sink *sink; /* of the one table; else these two are NULL */
    vp_file_table *tables;
    int at_once;
    bool *postponed; /* for each file: it was refused, perhaps only for its share of the budget */

    pthread_mutex_t lock; /* for the callbacks, and what follows */
    double weight, weight_done;
    int64_t samples, failures;
    bool cancelled;
} folder_job;

/* The context of one file's callbacks. */
typedef struct {
    folder_job *folder;
    const vp_listed_file *file;
    double fraction;
    int64_t samples;
} file_context;

static bool pass_on_progress(void *context, double fraction, int64_t samples) {
    file_context *file = context;
    folder_job *job = file->folder;
    pthread_mutex_lock(&job->lock);
    job->weight_done += (fraction - file->fraction) * (double)(file->file->bytes + 1);
    job->samples += samples - file->samples;
    file->fraction = fraction;
    file->samples = samples;
    if (job->options.progress && !job->cancelled)
        job->cancelled = job->options.progress(job->options.context, fmin(job->weight_done / job->weight, 1),
                                               job->samples);
    bool cancelled = job->cancelled;
    pthread_mutex_unlock(&job->lock);
    return cancelled;
}

static void pass_on(folder_job *job, void (*callback)(void *context, const char *line), const char *line) {
    pthread_mutex_lock(&job->lock);
    callback(job->options.context, line);
    pthread_mutex_unlock(&job->lock);
}

static void pass_on_warning(void *context, const char *message) {
    folder_job *job = ((file_context *)context)->folder;
    pass_on(job, job->options.warn, message);
}

static void pass_on_explanation(void *context, const char *line) {
    folder_job *job = ((file_context *)context)->folder;
    pass_on(job, job->options.explain, line);
}

static vastpix_status filter_with(file_context *context, int64_t index, const vastpix_input *inputs,
                                  const vastpix_output *also, vastpix_error *error) {
    const folder_job *job = context->folder;
    vastpix_options options = job->options;
    options.inputs = inputs;
    options.also = also;
    options.context = context;
    options.progress = pass_on_progress;
    options.warn = options.warn ? pass_on_warning : NULL;
    options.explain = options.explain && index == 0 ? pass_on_explanation : NULL;
    vp_call call;
    VP_TRY(vp_begin_call(&call, job->pipeline, &options, error));
    call.jobs_to_come = job->listing.count - index;
    call.budget_shares = job->at_once;
    call.is_in_folder = true;
    if (!job->tables)
        return vp_end_call(&call, vp_filter_file(&call, context->file->input, context->file->output, error));
    vp_file_table *own = &job->tables[index];
    own->collector = vp_new_collector(&own->table);
    call.collector = &own->collector;
    const vastpix_status status =
        vp_end_call(&call, vp_filter_file(&call, context->file->input, job->output, error));
    if (status)
        vastpix_table_free(&own->table);
    return status;
}

/* A further input that is a folder gives its file of the same name. A further output is a folder too. */
static vastpix_status filter_listed(file_context *context, int64_t index, vastpix_error *error) {
    const vastpix_options *options = &context->folder->options;
    vastpix_input *inputs = calloc(options->input_count + 1, sizeof *inputs);
    vastpix_status status = inputs ? VASTPIX_OK : vp_no_memory(error);
    size_t count = 0;
    for (; count < options->input_count && !status; count++) {
        inputs[count] = options->inputs[count];
        if (inputs[count].path && vastpix_is_folder(inputs[count].path) &&
            !(inputs[count].path = vp_path_in(inputs[count].path, context->file->name)))
            status = vp_no_memory(error);
    }
    vastpix_output also[VP_MAX_FURTHER_OUTPUTS];
    for (size_t i = 0; i < options->also_count; i++) {
        also[i] = (vastpix_output){
            .name = options->also[i].name,
            .path = vp_result_path(options->also[i].path, context->file->name, further_format)};
        status = also[i].path ? status : vp_no_memory(error);
    }
    if (!status)
        status = filter_with(context, index, inputs, also, error);
    for (size_t i = 0; i < options->also_count; i++)
        free((char *)also[i].path);
    for (size_t i = 0; i < count; i++)
        if (inputs[i].path != options->inputs[i].path)
            free((char *)inputs[i].path);
    free(inputs);
    return status;
}

static void report_failure(folder_job *job, const char *path, vastpix_error *error) {
    char shown[VP_PREFIX_BYTES];
    vp_escape(shown, sizeof shown, path);
    if (strncmp(error->message, shown, strlen(shown)) != 0)
        vp_prefix_error(error, path);
    pthread_mutex_lock(&job->lock);
    job->failures++;
    if (job->options.file_failed)
        job->options.file_failed(job->options.context, error);
    pthread_mutex_unlock(&job->lock);
}

/* Fails only for what would stop every file. */
static vastpix_status take_file(void *context, int worker, int64_t index, vastpix_error *error) {
    (void)worker;
    folder_job *job = context;
    file_context file = {job, &job->listing.files[index], 0, 0};
    vastpix_status status = filter_listed(&file, index, error);
    if (!status || status == VASTPIX_CANCELLED || status == VASTPIX_ERROR_DEVICE)
        return status;
    job->postponed[index] =
        job->at_once > 1 && (status == VASTPIX_ERROR_MEMORY || status == VASTPIX_ERROR_USAGE);
    if (job->postponed[index])
        return VASTPIX_OK;
    report_failure(job, file.file->input, error);
    return pass_on_progress(&file, 1, file.samples) ? vp_fail(error, VASTPIX_CANCELLED, "interrupted")
                                                    : VASTPIX_OK;
}

static vastpix_status check_options(const vastpix_options *options, const char *output_folder,
                                    vastpix_error *error) {
    if (options->preview)
        return vp_usage(error, "a preview shows one file; leave it out for a folder");
    for (size_t i = 0; i < options->input_count; i++)
        if (options->inputs[i].path && vp_is_standard_stream(options->inputs[i].path))
            return vp_usage(error, "standard input cannot be read again for each file; save it to a file");
    vp_alpha alpha;
    vp_target target;
    vp_read_request request;
    VP_TRY(vp_request_for(&(vp_listener){.options = options}, &request, error));
    VP_TRY(vp_parse_alpha(options, &alpha, error));
    return options->format ? vp_choose_target(output_folder, options->format,
                                              options->also_count ? NULL : options->compress, &target, error)
                           : VASTPIX_OK;
}

/* Fails if two results in this --also folder would be one file, or one would replace an input. */
static vastpix_status check_further_folder(const folder_job *job, const char *input_folder,
                                           const vastpix_output *also, vastpix_error *error) {
    int stage;
    VP_TRY(vp_find_named_stage(job->pipeline, also, &stage, error));
    vastpix_options options = job->options;
    options.format = further_format;
    options.warn = NULL;
    vp_listing listing = {0};
    const vastpix_status status =
        vp_list_folder(input_folder, also->path, &(vp_listener){.options = &options}, &listing, error);
    vp_free_listing(&listing);
    return status;
}

static vastpix_status open_table(folder_job *job, vastpix_error *error) {
    vp_target target;
    struct stat table, input;
    const bool exists = !stat(job->output, &table);
    VP_TRY(vp_choose_target(job->output, job->options.format,
                            job->options.also_count ? NULL : job->options.compress, &target, error));
    VP_TRY(vp_announce_table(&target, &(vastpix_shape){0}, error));
    if (!(job->tables = calloc(job->listing.count, sizeof *job->tables)))
        return vp_no_memory(error);
    for (int64_t i = 0; i < job->listing.count; i++) {
        job->tables[i].name = job->listing.files[i].name;
        if (exists && !stat(job->listing.files[i].input, &input) && vp_is_same_file(&table, &input))
            return vp_usage(error,
                            "the table would replace %.400s, which is one of the inputs; write it outside "
                            "the folder, or remove that first",
                            job->listing.files[i].input);
    }
    return vp_open_sink(&target, &job->sink, error);
}

/* A file whose table is unlike the first has failed. */
static vastpix_status write_table(folder_job *job, vastpix_error *error) {
    const vp_file_table *first = NULL;
    vp_sort_tables(job->tables, job->listing.count);
    for (vp_file_table *each = job->tables; each < job->tables + job->listing.count; each++) {
        first = first || !each->table.columns ? first : each;
        if (each->table.columns && vp_check_alike(first, each, error)) {
            report_failure(job, each->name, error);
            vastpix_table_free(&each->table);
        }
    }
    return first ? vp_write_tables(job->tables, job->listing.count, job->sink, error) : VASTPIX_OK;
}

static vastpix_status filter_folder(folder_job *job, const char *input_folder, const char *output_folder,
                                    vastpix_error *error) {
    const bool is_table = vp_is_one_table(job->pipeline, output_folder);
    if (!is_table && vp_is_standard_stream(output_folder))
        return vp_usage(error, "a folder cannot go to standard output; name a folder");
    if (!is_table && (vp_is_store(output_folder) || vp_is_named_as_store(output_folder)) &&
        !job->options.format)
        return vp_usage(
            error,
            "%.400s is the name of one store, but each file gives one; name a folder, and add --format zarr",
            output_folder);
    VP_TRY(check_options(&job->options, output_folder, error));
    VP_TRY(vp_list_folder(input_folder, is_table ? NULL : output_folder,
                          &(vp_listener){.options = &job->options}, &job->listing, error));
    int64_t count = job->listing.count;
    if (!(job->postponed = calloc(count, sizeof *job->postponed)))
        return vp_no_memory(error);
    for (size_t i = 0; i < job->options.also_count; i++)
        VP_TRY(check_further_folder(job, input_folder, &job->options.also[i], error));
    VP_TRY(is_table ? open_table(job, error) : vp_make_folder(output_folder, error));
    for (size_t i = 0; i < job->options.also_count; i++)
        VP_TRY(vp_make_folder(job->options.also[i].path, error));
    for (int64_t i = 0; i < count; i++)
        job->weight += (double)(job->listing.files[i].bytes + 1);
    job->at_once =
        (int)vp_clamp(vp_host_budget(&job->options) / least_share, 1, vp_min(job->options.threads, count));
    VP_TRY(vp_for_each(job->at_once, count, take_file, job, error));
    job->at_once = 1;
    for (int64_t i = 0; i < count; i++)
        if (job->postponed[i])
            VP_TRY(take_file(job, 0, i, error));
    VP_TRY(is_table ? write_table(job, error) : VASTPIX_OK);
    if (job->failures)
        return vp_fail(error, VASTPIX_ERROR_FILE, "%" PRId64 " of the %" PRId64 " files in %.400s failed%s",
                       job->failures, count, input_folder,
                       job->failures < count ? "; the others are done" : "");
    return VASTPIX_OK;
}

vastpix_status vastpix_run_folder(const vastpix_pipeline *pipeline, const char *input_folder,
                                  const char *output_folder, const vastpix_options *options,
                                  vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!pipeline || !input_folder || !output_folder)
        return vp_missing_argument(error);
    if (!*output_folder)
        return vp_usage(error, "the output folder has no name; name one");
    folder_job job = {.pipeline = pipeline, .output = output_folder, .lock = PTHREAD_MUTEX_INITIALIZER};
    VP_TRY(vp_read_options(options, &job.options, error));
    vp_settle_threads(&job.options);
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, filter_folder(&job, input_folder, output_folder, error));
    vp_close_sink(job.sink);
    for (int64_t i = 0; job.tables && i < job.listing.count; i++)
        vastpix_table_free(&job.tables[i].table);
    free(job.tables);
    vp_free_listing(&job.listing);
    free(job.postponed);
    pthread_mutex_destroy(&job.lock);
    return status;
}
