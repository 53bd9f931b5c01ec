/* What --explain says about a plan and its run. */
#include "engine/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *purpose(const vp_pass *pass) {
    switch (pass->kind) {
    case VP_PASS_OUTPUT: return "to the output";
    case VP_PASS_OTSU: return "to Otsu's histogram";
    case VP_PASS_RANGE: return "for its range";
    case VP_PASS_COUNT:
        return vp_is_file(pass->counts) ? "to a histogram in a temporary file" : "to a histogram";
    default: return vp_is_file(pass->destination) ? "to a temporary file" : "kept in memory";
    }
}

static void explain_kernel(const vp_job *job, const vp_pass *pass, int last) {
    int chain[VP_MAX_CHAIN], count = vp_chain_of(pass, last, chain);
    char steps[VP_MAX_CHAIN * 24] = "", kernels[VP_MAX_CHAIN * (sizeof(vp_phrase) + 3)] = "";
    for (int i = 0; i < count; i++) {
        const vp_node *node = &job->graph->nodes[pass->items[chain[i]].node];
        size_t named = strlen(steps), described = strlen(kernels);
        snprintf(steps + named, sizeof steps - named, "%s%s", i ? " + " : "", vp_node_name(node));
        snprintf(kernels + described, sizeof kernels - described, "%s%s", i ? " + " : "",
                 job->backend->describe(job->backend, &node->op).text);
    }
    vp_explain(job->listener->options, "  kernel: %s, %s to %s, %s%s", steps,
               vp_type_name(job->graph->nodes[pass->items[chain[0]].node].op.input.type),
               vp_type_name(job->graph->nodes[pass->items[last].node].shape.type), kernels,
               count > 1 ? ", fused" : "");
}

void vp_explain_plan(const vp_run *run) {
    const vp_job *job = run->job;
    const vp_plan *plan = job->plan;
    if (!job->backend->model.is_gpu)
        vp_explain(job->listener->options, "memory: %s", vp_describe_bytes(plan->backend_bytes).text);
    else
        vp_explain(job->listener->options,
                   "memory: %s on the GPU; on the host, %s of file buffers and %s pinned",
                   vp_describe_bytes(plan->backend_bytes).text, vp_describe_bytes(plan->block_bytes).text,
                   vp_describe_bytes(2 * plan->pinned_slot * plan->workers).text);
    for (int index = 0; index < plan->pass_count; index++) {
        const vp_pass *pass = &plan->passes[index];
        const vp_node *target = &job->graph->nodes[vp_target_node(pass)];
        vp_explain(job->listener->options,
                   "pass %d: %s %s; tiles of %" PRId64 "x%" PRId64 " in blocks of %" PRId64 "x%" PRId64
                   ", %d at a time",
                   index + 1, vp_node_name(target), purpose(pass), pass->tile_width, pass->tile_height,
                   pass->block_width, pass->block_height, pass->workers);
        for (int i = 0; i < pass->item_count; i++)
            if (job->graph->nodes[pass->items[i].node].kind == VP_NODE_STEP &&
                pass->items[i].place == VP_NOWHERE && !pass->items[i].is_fused)
                explain_kernel(job, pass, i);
    }
}

void vp_explain_times(const vp_run *run, double seconds) {
    static const char *const others[VP_OTHER_TIMES] = {"reading", "writing", "copying", "histograms"};
    const vp_graph *graph = run->job->graph;
    vp_explain(run->job->listener->options,
               "time: %.3f ms; by stage, added over the threads:", seconds * 1e3);
    for (int i = 0; i < graph->count + VP_OTHER_TIMES; i++)
        if (run->nanoseconds[i])
            vp_explain(run->job->listener->options, "  %-15s %10.3f ms",
                       i < graph->count ? vp_node_name(&graph->nodes[i]) : others[i - graph->count],
                       (double)run->nanoseconds[i] * 1e-6);
}
