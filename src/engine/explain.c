/* What --explain says about a plan and its run. */
#include "base/system.h"
#include "engine/passes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_SHOWN_ROWS = 4, MOST_SHOWN_COLUMNS = 8 };

static const vastpix_options *options_of(const vp_job *job) {
    return job->data.listener->options;
}

static const char *purpose(const vp_job *job, const vp_pass *pass) {
    const vp_store_plan *store = &job->plan->stores[pass->phase.value];
    if (pass->phase.kind == VASTPIX_PHASE_SUMMARISE)
        return "to summaries of its tiles";
    if (pass->output)
        return "to a further output";
    if (pass->is_last_copy || store->is_output)
        return "to the output";
    return vp_is_file(store->place) ? "to a temporary file" : "kept in memory";
}

static void explain_kernel(const vp_job *job, const vp_op *const *ops, int count) {
    char steps[VP_MAX_CHAIN * 24] = "", kernels[VP_MAX_CHAIN * (sizeof(vp_phrase) + 3)] = "";
    for (int i = 0; i < count; i++) {
        size_t named = strlen(steps), described = strlen(kernels);
        snprintf(steps + named, sizeof steps - named, "%s%s", i ? " + " : "", ops[i]->step->info.name);
        snprintf(kernels + described, sizeof kernels - described, "%s%s", i ? " + " : "",
                 job->backend->describe(job->backend, vp_kernel_op(ops[i])).text);
    }
    vp_explain(options_of(job), "  kernel: %s, %s to %s, %s%s", steps, vp_type_name(ops[0]->input.type),
               vp_type_name(ops[count - 1]->output.type), kernels,
               count > 1        ? ", fused"
               : ops[0]->turned ? ", along z"
                                : "");
}

/* As "64x16", with a volume's depth, and a batch's items if there are several. */
static vp_phrase describe_extent(const vp_extent *extent, const vastpix_shape *shape) {
    const int64_t *length = extent->length;
    vp_phrase phrase;
    int used = snprintf(phrase.text, sizeof phrase.text, "%" PRId64 "x%" PRId64, length[VP_X], length[VP_Y]);
    if (shape->depth)
        used += snprintf(phrase.text + used, sizeof phrase.text - used, "x%" PRId64, length[VP_Z]);
    if (length[VP_BATCH] > 1)
        snprintf(phrase.text + used, sizeof phrase.text - used, " of %" PRId64 " items", length[VP_BATCH]);
    return phrase;
}

static void explain_sweep(const vp_job *job, const vp_pass *pass, int number) {
    const vastpix_shape *shape = pass->items[pass->target].shape;
    vp_explain(options_of(job), "pass %d: %s %s; tiles of %s in slabs of %s, %d at a time", number,
               vp_value_name(&job->graph->values[pass->phase.value]), purpose(job, pass),
               describe_extent(&pass->tile, shape).text, describe_extent(&pass->slab, shape).text,
               pass->workers);
    const int group = job->plan->stores[pass->phase.value].channel_group;
    if (group && pass->phase.kind == VASTPIX_PHASE_SCAN)
        vp_explain(options_of(job), "  channels: %d at a time", group);
    for (int i = 0; i < pass->item_count; i++) {
        const vp_item *item = &pass->items[i];
        if (!item->op || item->op->step->copy || item->is_fused)
            continue;
        int chain[VP_MAX_CHAIN];
        const vp_op *ops[VP_MAX_CHAIN] = {item->op};
        const int count = vp_chain_of(pass, i, chain);
        for (int k = 0; k < count; k++)
            ops[k] = pass->items[chain[k]].op;
        explain_kernel(job, ops, count);
    }
}

void vp_explain_plan(const vp_job *job) {
    const vp_plan *plan = job->plan;
    if (!job->backend->model.is_gpu)
        vp_explain(options_of(job), "memory: %s", vp_describe_bytes(plan->backend_bytes).text);
    else
        vp_explain(options_of(job), "memory: %s on the GPU; on the host, %s of file buffers and %s pinned",
                   vp_describe_bytes(plan->backend_bytes).text, vp_describe_bytes(plan->slab_bytes).text,
                   vp_describe_bytes(2 * plan->pinned_slot * plan->workers).text);
    int number = 0;
    for (const vp_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        if (pass->phase.kind == VASTPIX_PHASE_FINISH)
            explain_kernel(job, &job->graph->values[pass->phase.value].op, 1);
        else if (pass->item_count &&
                 (pass->phase.kind != VASTPIX_PHASE_SUMMARISE || vp_face_samples(&pass->faces)))
            explain_sweep(job, pass, ++number);
    }
}

vastpix_status vp_explain_vector(const vp_job *job, int value, vastpix_error *error) {
    const vp_op *op = job->graph->values[value].op;
    if (!op || !op->step->explain)
        return VASTPIX_OK;
    uint64_t numbers[MOST_SHOWN_ROWS * MOST_SHOWN_COLUMNS];
    const vp_rect shown =
        vp_intersect(vp_whole(&op->output), (vp_rect){0, 0, MOST_SHOWN_COLUMNS, MOST_SHOWN_ROWS});
    const vp_view rows = vp_packed_view(numbers, &op->output, shown, 0),
                  first = vp_nth_plane(&job->ports[value].view, 0), kept = vp_subview(&first, shown);
    VP_TRY(job->backend->copy(job->backend, 0, &rows, &kept, error));
    op->step->explain(op, &rows, options_of(job));
    return VASTPIX_OK;
}

double vp_start_clock(const vp_job *job) {
    return job->nanoseconds ? vp_now() : 0;
}

vastpix_status vp_stop_clock(const vp_job *job, int worker, int account, double start, vastpix_error *error) {
    if (!job->nanoseconds)
        return VASTPIX_OK;
    VP_TRY(job->backend->wait(job->backend, worker, error));
    atomic_fetch_add(&job->nanoseconds[account], (long long)((vp_now() - start) * 1e9));
    return VASTPIX_OK;
}

void vp_explain_times(const vp_job *job, double seconds) {
    static const char *const others[VP_OTHER_TIMES] = {"reading", "writing", "copying"};
    const vp_graph *graph = job->graph;
    vp_explain(options_of(job), "time: %.3f ms; by stage, added over the threads:", seconds * 1e3);
    for (int i = 0; i < graph->count + VP_OTHER_TIMES; i++)
        if (job->nanoseconds[i])
            vp_explain(options_of(job), "  %-15s %10.3f ms",
                       i < graph->count ? vp_value_name(&graph->values[i]) : others[i - graph->count],
                       (double)job->nanoseconds[i] * 1e-6);
}
