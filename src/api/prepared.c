#include "api/prepared.h"

#include "api/devices.h"
#include "api/dispatch.h"
#include "cuda/capture.h"

#include <math.h>
#include <stdlib.h>

/* A plan, which all rounds of the same size share. A CPU's backend stays open. A GPU's is borrowed for each
 * round, so that jobs share their scratch, and vastpix_release_memory finds it. */
typedef struct planned {
    vp_arena arena;
    vp_graph graph;
    vp_plan plan;
    vp_job job;
    vp_backend *cpu;
    int ordinal; /* of the GPU, if `cpu` is NULL */
    bool gives_mask;
    int64_t items;
    const struct round *first;
    struct planned *next;
} planned;

/* A view of one of the caller's arrays. */
typedef struct {
    int array;
    int64_t offset;
    vp_view view;
} part_of_array;

typedef struct round {
    planned *with;
    struct round *next;
    part_of_array ports[]; /* the graph's inputs, then the output */
} job_round;

/* The caller's arrays are numbered as the graph's inputs are; then come the output, and its mask. */
enum { MAX_ARRAYS = 2 * VP_MAX_INPUTS + 2 };

struct vastpix_job {
    const vastpix_pipeline *pipeline;
    vastpix_options options; /* only `stream` and `wait` */
    bool has_gpu_arrays, has_host_arrays;
    int array_count, input_count;
    vastpix_array *arrays; /* as they were prepared */
    vp_port *inputs;
    planned *plans;
    job_round *rounds, **end_of_rounds;
    int64_t round_count;
    vp_arena arena;
};

/* Returns how many there are, or 0 if a further input is no array. */
static int list_arrays(const vastpix_pipeline *pipeline, const vastpix_array *input,
                       const vastpix_array *output, const vastpix_options *options,
                       const vastpix_array *arrays[MAX_ARRAYS]) {
    const int inputs = 1 + pipeline->further_input_count;
    int count = inputs;
    for (int i = 0; i < inputs; i++) {
        const vastpix_input *further = i ? vp_find_input(options, pipeline->further_inputs[i - 1]) : NULL;
        if (!(arrays[i] = !i ? input : further ? further->array : NULL))
            return 0;
        if (arrays[i]->mask)
            arrays[count++] = arrays[i]->mask;
    }
    arrays[count++] = output;
    if (output->mask)
        arrays[count++] = output->mask;
    return count;
}

static vastpix_status add_plan(vp_call *call, planned **added, vastpix_error *error) {
    vastpix_job *job = call->prepared;
    planned *p = *added = calloc(1, sizeof *p);
    if (!p)
        return vp_no_memory(error);
    p->gives_mask = call->notes.gives_mask;
    p->items = call->input_shapes[0].batch;
    p->next = job->plans;
    job->plans = p;
    vp_backend *backend;
    VP_TRY(vp_make_graph_in(call, &p->arena, &p->graph, NULL, error));
    VP_TRY(vp_open_backend(call, &p->arena, &backend, error));
    const vastpix_status status = vp_plan_job(call, &p->graph, &p->arena, backend, &p->plan, &p->job, error);
    p->ordinal = call->gpu.ordinal;
    p->cpu = backend->model.is_gpu ? NULL : backend;
    return p->cpu ? status : backend->close(backend, status, error);
}

/* Whether the round can use this plan. Its views must be packed where the plan's are, which may differ
 * between channels that lie an odd number of bytes apart. */
static bool serves(const planned *plan, const vp_call *call) {
    for (int i = 0; i <= call->graph.input_count; i++)
        if (vp_is_packed(&plan->first->ports[i].view) != vp_is_packed(&vp_port_at(call, i)->view))
            return false;
    return plan->gives_mask == call->notes.gives_mask && plan->items == call->input_shapes[0].batch;
}

vastpix_status vp_add_round(vp_call *call, vastpix_error *error) {
    vastpix_job *job = call->prepared;
    if (vp_is_empty(vp_whole(vp_result_shape(&call->graph))))
        return VASTPIX_OK;
    planned *with = job->plans;
    while (with && !serves(with, call))
        with = with->next;
    if (!with)
        VP_TRY(add_plan(call, &with, error));
    job_round *round =
        vp_arena_alloc(&job->arena, 1, sizeof *round + (job->input_count + 1) * sizeof *round->ports);
    if (!round)
        return vp_no_memory(error);
    round->with = with;
    with->first = with->first ? with->first : round;
    for (int i = 0; i <= job->input_count; i++) {
        const vp_view *view = &vp_port_at(call, i)->view;
        const int array = i + (i == job->input_count && with->gives_mask);
        round->ports[i] = (part_of_array){array, view->data - (uint8_t *)job->arrays[array].data, *view};
    }
    *job->end_of_rounds = round;
    job->end_of_rounds = &round->next;
    job->round_count++;
    return VASTPIX_OK;
}

static vastpix_status keep_arrays(vastpix_job *job, const vastpix_array *input, const vastpix_array *output,
                                  const vastpix_options *options, vastpix_error *error) {
    const vastpix_array *arrays[MAX_ARRAYS];
    if (!(job->array_count = list_arrays(job->pipeline, input, output, options, arrays)))
        return vp_usage(
            error,
            "a job that is prepared or captured needs an array in options.inputs for each further input");
    job->input_count = job->array_count - 1 - (output->mask != NULL);
    job->arrays = vp_arena_alloc(&job->arena, job->array_count, sizeof *job->arrays);
    job->inputs = vp_arena_alloc(&job->arena, job->input_count, sizeof *job->inputs);
    if (!job->arrays || !job->inputs)
        return vp_no_memory(error);
    for (int i = 0; i < job->array_count; i++) {
        job->arrays[i] = *arrays[i];
        *(arrays[i]->on_gpu ? &job->has_gpu_arrays : &job->has_host_arrays) = true;
    }
    job->options =
        (vastpix_options){.size = sizeof *options, .stream = options->stream, .wait = options->wait};
    return VASTPIX_OK;
}

/* `is_capturing` says whether the stream is known to be, and is set if it turns out to be. */
static vastpix_status prepare(const vastpix_pipeline *pipeline, const vastpix_array *input,
                              const vastpix_array *output, const vastpix_options *options, int64_t runs,
                              bool *is_capturing, vastpix_job **made, vastpix_error *error) {
    vp_call call;
    VP_TRY(vp_begin_call(&call, pipeline, options, error));
    vastpix_job *job = call.prepared = calloc(1, sizeof *job);
    if (!job)
        return vp_end_call(&call, vp_no_memory(error));
    job->pipeline = pipeline;
    job->end_of_rounds = &job->rounds;
    call.options.progress = NULL;
    call.jobs_to_come = runs;
    call.gpu.is_capturing = *is_capturing;
    vastpix_status status = keep_arrays(job, input, output, &call.options, error);
    status = vp_end_call(&call, status ? status : vp_filter_array(&call, input, output, error));
    *is_capturing = call.gpu.is_capturing;
    if (status)
        vastpix_job_free(job);
    else
        *made = job;
    return status;
}

vastpix_status vp_prepare_for_runs(const vastpix_pipeline *pipeline, const vastpix_array *input,
                                   const vastpix_array *output, const vastpix_options *options, int64_t runs,
                                   vastpix_job **job, vastpix_error *error) {
    bool is_capturing = false;
    *job = NULL;
    const vastpix_status status = prepare(pipeline, input, output, options, runs, &is_capturing, job, error);
    return is_capturing ? prepare(pipeline, input, output, options, runs, &is_capturing, job, error) : status;
}

vastpix_status vastpix_job_prepare(const vastpix_pipeline *pipeline, const vastpix_array *input,
                                   const vastpix_array *output, const vastpix_options *options,
                                   vastpix_job **job, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    return input && output && job ? vp_prepare_for_runs(pipeline, input, output, options, 1, job, error)
                                  : vp_missing_argument(error);
}

static bool is_alike(const vastpix_array *a, const vastpix_array *b) {
    const vastpix_shape *x = &a->shape, *y = &b->shape;
    const bool misses_alike =
        x->has_no_data == y->has_no_data && x->mask_channels == y->mask_channels && !a->mask == !b->mask &&
        (!x->has_no_data || x->no_data == y->no_data || (isnan(x->no_data) && isnan(y->no_data)));
    return vp_same_extent(x, y) && x->type == y->type && x->is_signal == y->is_signal && misses_alike &&
           a->on_gpu == b->on_gpu && !a->data == !b->data &&
           ((uintptr_t)a->data - (uintptr_t)b->data) % vp_type_size(x->type) == 0 &&
           a->row_stride == b->row_stride && a->pixel_stride == b->pixel_stride &&
           a->channel_stride == b->channel_stride && a->plane_stride == b->plane_stride &&
           a->batch_stride == b->batch_stride;
}

/* How far apart two arrays start, if they overlap; else INT64_MIN. */
static int64_t overlap_of(const vastpix_array *input, const vastpix_array *output) {
    const vp_view a = vp_array_view(input), b = vp_array_view(output);
    return vp_may_overlap(&a, &b) ? (int64_t)((uintptr_t)a.data - (uintptr_t)b.data) : INT64_MIN;
}

static bool list_if_alike(const vastpix_job *job, const vastpix_array *input, const vastpix_array *output,
                          const vastpix_options *options, const vastpix_array *arrays[MAX_ARRAYS]) {
    if (list_arrays(job->pipeline, input, output, options, arrays) != job->array_count)
        return false;
    for (int i = 0; i < job->array_count; i++)
        if (!is_alike(&job->arrays[i], arrays[i]))
            return false;
    for (int k = job->input_count; k < job->array_count && job->rounds; k++)
        for (int i = 0; i < job->input_count; i++)
            if (overlap_of(arrays[i], arrays[k]) != overlap_of(&job->arrays[i], &job->arrays[k]))
                return false;
    return true;
}

bool vastpix_job_fits(const vastpix_job *job, const vastpix_array *input, const vastpix_array *output,
                      const vastpix_options *given) {
    vastpix_options options;
    vastpix_error error;
    const vastpix_array *arrays[MAX_ARRAYS];
    return job && input && output && !vp_read_options(given, &options, &error) &&
           list_if_alike(job, input, output, &options, arrays);
}

/* One run of a job. */
typedef struct {
    vastpix_job *job;
    const vastpix_array *arrays[MAX_ARRAYS];
    vastpix_options options;
    vp_listener listener;
} job_run;

/* The round's job has its backend and its memory. */
static vastpix_status run_round(job_run *run, const job_round *round, vastpix_error *error) {
    vp_job_data data = {.inputs = run->job->inputs, .listener = &run->listener};
    for (int i = 0; i <= run->job->input_count; i++) {
        const part_of_array *part = &round->ports[i];
        vp_view *view = i < run->job->input_count ? &run->job->inputs[i].view : &data.output.view;
        *view = part->view;
        view->data = view->data ? (uint8_t *)run->arrays[part->array]->data + part->offset : NULL;
    }
    return vp_run_job(&round->with->job, &data, error);
}

static vastpix_status move_to(vp_job *job, vp_backend *backend, vastpix_error *error) {
    job->backend = backend;
    VP_TRY(backend->reserve(backend, job->plan, &job->memory, error));
    return vp_upload_constants(job, error);
}

static vastpix_status rehearse_and_queue(job_run *run, vp_backend *backend, vastpix_error *error) {
    for (planned *each = run->job->plans; each; each = each->next)
        VP_TRY(move_to(&each->job, backend, error));
    for (const job_round *round = run->job->rounds; round; round = round->next)
        VP_TRY(run_round(run, round, error));
    VP_TRY(vp_end_rehearsal(backend, error));
    for (const job_round *round = run->job->rounds; round; round = round->next)
        VP_TRY(run_round(run, round, error));
    return VASTPIX_OK;
}

static vastpix_status capture(job_run *run, vastpix_error *error) {
    if (run->job->has_host_arrays || run->options.wait)
        return vp_refuse_capture(error,
                                 run->options.wait ? "it is asked to wait" : "an array is on the host");
    vp_arena arena;
    vp_backend *backend;
    vp_arena_init(&arena);
    run->options.progress = NULL;
    vastpix_status status =
        vp_open_capture(run->job->plans->ordinal, run->options.stream, &arena, &backend, error);
    if (!status)
        status = backend->close(backend, rehearse_and_queue(run, backend, error), error);
    vp_arena_clear(&arena);
    return status;
}

static vastpix_status check_gpu_arrays(const job_run *run, vastpix_error *error) {
    for (int i = 0; i < run->job->array_count && run->job->rounds; i++) {
        const vp_view view = vp_array_view(run->arrays[i]);
        int ordinal = run->job->plans->ordinal;
        if (view.on_gpu && view.data)
            VP_TRY(vp_locate_array(&view, i < run->job->input_count, &ordinal, error));
    }
    return VASTPIX_OK;
}

static vastpix_status run_rounds(job_run *run, vastpix_error *error) {
    const vastpix_job *job = run->job;
    VP_TRY(check_gpu_arrays(run, error));
    run->listener = (vp_listener){.options = &run->options, .samples = vp_sample_count(&job->arrays->shape)};
    run->listener.in_part = run->listener.samples / (double)vp_max(job->round_count, 1);
    for (const job_round *round = job->rounds; round; round = round->next) {
        planned *with = round->with;
        vp_gpu_use use = {.ordinal = with->ordinal,
                          .has_stream = job->has_gpu_arrays,
                          .stream = run->options.stream,
                          .finishes = job->has_host_arrays || run->options.wait};
        vp_backend *backend;
        if (with->cpu) {
            VP_TRY(run_round(run, round, error));
        } else if (vp_open_cuda(&use, &backend, error)) {
            return use.is_capturing ? capture(run, error) : error->status;
        } else {
            const vastpix_status status = move_to(&with->job, backend, error);
            VP_TRY(backend->close(backend, status ? status : run_round(run, round, error), error));
        }
        run->listener.done_before += run->listener.in_part;
    }
    return vp_report_progress(&run->listener, 1, error);
}

vastpix_status vastpix_job_run(vastpix_job *job, const vastpix_array *input, const vastpix_array *output,
                               const vastpix_options *options, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    job_run run;
    run.job = job;
    VP_TRY(job && input && output ? vp_read_options(options ? options : &job->options, &run.options, error)
                                  : vp_missing_argument(error));
    run.options.explain = NULL;
    if (!list_if_alike(job, input, output, &run.options, run.arrays))
        return vp_usage(
            error, "the arrays differ from those that the job was prepared for, in shape, type, strides, "
                   "alignment, device or overlap, or one is not in options.inputs; prepare another job");
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, run_rounds(&run, error));
    return status;
}

void vastpix_job_free(vastpix_job *job) {
    if (!job)
        return;
    for (planned *each = job->plans, *next; each; each = next) {
        next = each->next;
        vp_release_job(&each->job);
        if (each->cpu)
            each->cpu->close(each->cpu, VASTPIX_OK, NULL);
        vp_arena_clear(&each->arena);
        free(each);
    }
    vp_arena_clear(&job->arena);
    free(job);
}

vastpix_status vp_capture_call(const vastpix_pipeline *pipeline, const vastpix_array *input,
                               const vastpix_array *output, const vastpix_options *options,
                               vastpix_error *error) {
    if (options->explain)
        return vp_refuse_capture(error, "explaining waits for it");
    vastpix_options quiet = *options;
    quiet.warn = NULL; /* the first attempt has given the warnings */
    bool is_capturing = true;
    vastpix_job *job = NULL;
    VP_TRY(prepare(pipeline, input, output, &quiet, 1, &is_capturing, &job, error));
    const vastpix_status status = vastpix_job_run(job, input, output, &quiet, error);
    vastpix_job_free(job);
    return status;
}
