/* The search for a plan that fits the budget. */
#include "plan/planner.h"

static const int64_t least_seam_bytes = 20 * VP_KIB;

static bool size_passes(vp_planner *p, int64_t host_budget, int64_t gpu_budget) {
    vp_plan *plan = p->plan;
    const bool is_gpu = p->request->backend->is_gpu;
    vp_box *boxes = vp_planner_alloc(p, plan->most_items, sizeof *boxes);
    int64_t *slot_ends = vp_planner_alloc(p, plan->most_items, sizeof *slot_ends);
    for (vp_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        const int64_t taken = pass->workers_offset;
        if (p->out_of_memory || taken > (is_gpu ? gpu_budget : host_budget) ||
            !vp_size_pass(p, pass, host_budget - (is_gpu ? 0 : taken), gpu_budget - taken, boxes, slot_ends))
            return false;
        plan->backend_bytes =
            vp_max(plan->backend_bytes, pass->slabs_offset + (is_gpu ? 0 : pass->slab_bytes));
        plan->slab_bytes = vp_max(plan->slab_bytes, is_gpu ? pass->slab_bytes : 0);
        plan->pinned_slot = vp_max(plan->pinned_slot, pass->pinned_slot);
        plan->workers = (int)vp_max(plan->workers, pass->workers);
        plan->copiers = p->request->threads / plan->workers;
    }
    return true;
}

static bool has_seams(const vp_planner *p) {
    for (int i = 0; i < p->graph->count; i++)
        if (vp_work_of(&p->graph->values[i]) == VP_SEAM)
            return true;
    return false;
}

static bool try_strategy(vp_planner *p, vp_strategy how, int64_t host_budget, int64_t gpu_budget) {
    const int64_t seam_bytes = has_seams(p) ? vp_max(host_budget / 8, least_seam_bytes) : 0;
    host_budget -= seam_bytes;
    for (int i = 0; i < p->graph->input_count; i++)
        p->is_read_twice[i] = false;
    do {
        *p->plan = (vp_plan){.seam_bytes = seam_bytes};
        vp_choose_stores(p, how, p->request->backend->is_gpu ? gpu_budget : host_budget);
    } while (!p->out_of_memory && !vp_make_passes(p));
    return !p->out_of_memory && size_passes(p, host_budget, gpu_budget);
}

static bool try_budget(vp_planner *p, int64_t host_budget, int64_t gpu_budget) {
    if ((host_budget -= p->request->held_bytes) < 0)
        return false;
    host_budget -= vp_min(p->request->codec_bytes, host_budget / 2);
    for (vp_strategy how = 0; how < VP_STRATEGY_COUNT; how++)
        if (try_strategy(p, how, host_budget, gpu_budget))
            return true;
    return false;
}

/* The least budget, in whole KiB, that works; VP_HUGE if none does. */
static int64_t least_budget(vp_planner *given) {
    vp_arena arena;
    vp_plan plan;
    vp_arena_init(&arena);
    vp_planner p = *given;
    p.arena = &arena;
    p.plan = &plan;
    int64_t fails = 0, works = VP_HUGE / VP_KIB;
    while (works - fails > 1 && !p.out_of_memory) {
        int64_t middle = vp_min(2 * fails + 64, fails + (works - fails) / 2);
        *(try_budget(&p, middle * VP_KIB, middle * VP_KIB) ? &works : &fails) = middle;
        vp_arena_clear(&arena);
    }
    given->out_of_memory = p.out_of_memory;
    return works * VP_KIB;
}

/* Whether the rows and chunks of files make the plan take more than a budget may grow to by itself. */
static bool holds_too_much(const vp_plan_request *request, const vp_plan *plan, bool has_grown) {
    int64_t slabs = 0;
    for (int i = 0; has_grown && i < plan->pass_count; i++)
        slabs = vp_max(slabs, plan->passes[i].slab_bytes);
    return request->most_held_bytes && vp_add(request->held_bytes, slabs) > request->most_held_bytes;
}

vastpix_status vp_make_plan(const vp_plan_request *request, vp_arena *arena, vp_plan *plan,
                            vastpix_error *error) {
    const vp_graph *graph = request->graph;
    vp_planner p = {.request = request,
                    .graph = graph,
                    .arena = arena,
                    .plan = plan,
                    .part = request->share ? request->share->part : vp_whole_job(graph)};
    vp_box *needed = vp_planner_alloc(&p, graph->count, sizeof *needed);
    p.is_read_twice = vp_planner_alloc(&p, graph->input_count, sizeof *p.is_read_twice);
    p.free_from = vp_planner_alloc(&p, graph->count, sizeof *p.free_from);
    if (p.out_of_memory)
        return vp_no_memory(error);
    vp_find_needed_boxes(graph, &p.part, needed);
    p.needed = needed;
    const bool fits = try_budget(&p, request->host_budget, request->gpu_budget);
    if (fits && !holds_too_much(request, plan, false))
        return VASTPIX_OK;
    const int64_t least = least_budget(&p);
    if (!fits && !request->budget_is_fixed) {
        if (!try_budget(&p, vp_max(request->host_budget, least), vp_max(request->gpu_budget, least)) &&
            !try_budget(&p, least, least))
            return vp_no_memory(error);
        if (!holds_too_much(request, plan, true))
            return VASTPIX_OK;
    }
    if (p.out_of_memory)
        return vp_no_memory(error);
    return vp_budget_too_small(request->budget_is_fixed ? request->host_budget : request->most_held_bytes,
                               request->held_bytes || !request->budget_is_fixed, least, error);
}
