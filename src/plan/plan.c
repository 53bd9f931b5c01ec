/* The planner's first half: which passes there are, and what they store. */
#include "plan/plan.h"

#include "plan/tiling.h"
#include "steps/threshold/otsu.h"

#include <inttypes.h>

static const int64_t least_seam_bytes = 20 * VP_KIB;

/* Tried in this order, until one fits the budget. */
typedef enum { STORE_IN_MEMORY, STORE_IN_FILES, SPILL_SEQUENTIAL_FILES, STRATEGY_COUNT } strategy;

typedef struct {
    bool needed;
    bool whole_array_operand; /* a pass of its own reads it before its consumer does */
    bool after_sequential;    /* computing it again would read a sequential file again */
    vp_place place, store;    /* where it is now, and where it will be kept */
    int item, last_use, passes_reading;
    int uses;      /* in the current pass */
    bool is_fused; /* likewise */
} node_state;

typedef struct {
    const vp_plan_request *request;
    const vp_graph *graph;
    vp_arena *arena;
    vp_plan *plan;
    node_state *nodes;
    int64_t store_allowance;
    bool out_of_memory;
} planner;

static void *allocate(planner *p, int64_t count, size_t size) {
    void *memory = vp_arena_alloc(p->arena, count, size);
    p->out_of_memory |= !memory;
    return memory;
}

static bool usable_in_place(const planner *p, vp_place place) {
    return p->request->backend->is_gpu ? place == VP_GPU_PACKED
                                       : place == VP_HOST_PACKED || vp_is_file(place);
}

static int64_t reserve(planner *p, int64_t bytes) {
    int64_t offset = p->plan->workers_offset;
    p->plan->workers_offset = vp_add(offset, vp_round_up(bytes, VP_SCRATCH_ALIGNMENT));
    return offset;
}

/* Keeps the node in memory if it fits; otherwise in a temporary file if it is `required`. */
static void keep(planner *p, int node, bool required) {
    const vastpix_shape *shape = &p->graph->nodes[node].shape;
    int64_t bytes = vp_scratch_bytes(shape, shape->width, shape->height);
    if (p->nodes[node].store != VP_NOWHERE)
        return;
    if (bytes <= p->store_allowance) {
        p->store_allowance -= bytes;
        p->plan->store_offsets[node] = reserve(p, bytes);
        p->nodes[node].store = p->request->backend->is_gpu ? VP_GPU_PACKED : VP_HOST_PACKED;
    } else if (required) {
        p->nodes[node].store = VP_FILE_RANDOM;
    }
}

/* Regions and counts cannot be computed for just any rectangle, so they are stored unless they are written
 * straight to the output. */
static bool must_be_stored(const planner *p, int index) {
    const vp_node *node = &p->graph->nodes[index];
    if (vp_is_step(node, VP_STEP_histogram))
        return vp_is_file(p->request->output) || !usable_in_place(p, p->request->output);
    return node->kind == VP_NODE_LATTICE || (vp_has_regions(node) && index < p->graph->count - 1);
}

/* The last step's regions can be weighed in place, which saves computing its operand for each sweep. */
static bool fits_in_output(const planner *p, int index) {
    const vp_node *last = &p->graph->nodes[p->graph->count - 1];
    return vp_has_regions(last) && last->operands[0] == index &&
           p->graph->nodes[index].kind == VP_NODE_STEP && p->request->output == VP_HOST_PACKED &&
           !p->request->backend->is_gpu;
}

static void mark_needed(planner *p) {
    p->nodes[p->graph->count - 1].needed = true;
    for (int i = p->graph->count - 1; i >= 0; i--) {
        const vp_node *node = &p->graph->nodes[i];
        for (int k = 0; k < 2 && p->nodes[i].needed; k++)
            if (node->operands[k] != VP_NO_NODE)
                p->nodes[node->operands[k]].needed = true;
        if (p->nodes[i].needed && vp_sees_whole_operand(node))
            p->nodes[node->operands[0]].whole_array_operand = true;
    }
}

static void choose_stores(planner *p, strategy how) {
    for (int i = 0; i < p->graph->count; i++) {
        const vp_node *node = &p->graph->nodes[i];
        node_state *state = &p->nodes[i];
        if (!state->needed)
            continue;
        if (node->kind == VP_NODE_INPUT) {
            state->place = p->request->inputs[i];
            state->after_sequential = state->place == VP_FILE_SEQUENTIAL;
            if ((p->request->overwritten && p->request->overwritten[i]) ||
                (state->after_sequential && how == SPILL_SEQUENTIAL_FILES))
                keep(p, i, true);
        }
        for (int k = 0; k < 2; k++)
            state->after_sequential |=
                node->operands[k] != VP_NO_NODE && p->nodes[node->operands[k]].after_sequential;
        if (fits_in_output(p, i))
            state->store = VP_HOST_PACKED;
        else if (must_be_stored(p, i))
            keep(p, i, true);
        else if (state->whole_array_operand && (state->after_sequential || !usable_in_place(p, state->place)))
            keep(p, i, state->after_sequential);
        if (state->store != VP_NOWHERE)
            state->after_sequential = false;
        if (node->kind == VP_NODE_STEP && node->op.params.level.otsu)
            p->plan->table_offsets[i] = reserve(p, node->shape.channels * (int64_t)sizeof(vp_bins));
        else if (node->kind == VP_NODE_STEP)
            p->plan->table_offsets[i] = reserve(p, p->request->backend->constant_bytes(&node->op));
    }
}

/* Sets `last_use` of every node in the pass to its last consumer, and of all others to VP_NO_NODE. */
static int mark_pass(planner *p, int target) {
    for (int i = 0; i <= target; i++) {
        p->nodes[i].last_use = VP_NO_NODE;
        p->nodes[i].uses = 0;
        p->nodes[i].is_fused = false;
    }
    p->nodes[target].last_use = target;
    int count = 0;
    for (int i = target; i >= 0; i--) {
        if (p->nodes[i].last_use == VP_NO_NODE)
            continue;
        count++;
        for (int k = 0; k < 2 && p->nodes[i].place == VP_NOWHERE; k++) {
            int operand = p->graph->nodes[i].operands[k];
            if (operand != VP_NO_NODE && !p->nodes[operand].uses++)
                p->nodes[operand].last_use = i;
        }
    }
    return count;
}

static bool can_be_fused(const planner *p, int node) {
    /* A wavelet step's anchors are no tile. */
    if (node == VP_NO_NODE ||
        (p->graph->nodes[node].operands[1] != VP_NO_NODE && !p->graph->nodes[node].op.has_other))
        return false;
    return p->nodes[node].last_use != VP_NO_NODE && p->nodes[node].place == VP_NOWHERE &&
           p->graph->nodes[node].kind == VP_NODE_STEP;
}

/* Adds the node to the chain that ends with its operand, if the backend wants that. */
static void try_to_fuse(planner *p, int node) {
    const vp_node *nodes = p->graph->nodes;
    int operand = nodes[node].operands[0], members[VP_MAX_CHAIN], first = VP_MAX_CHAIN;
    if (!can_be_fused(p, node) || !can_be_fused(p, operand) || p->nodes[operand].uses > 1)
        return;
    const vp_op *ops[VP_MAX_CHAIN];
    for (int at = node; at == node || at == operand || (at != VP_NO_NODE && p->nodes[at].is_fused);
         at = nodes[at].operands[0]) {
        if (!first--)
            return;
        members[first] = at;
        ops[first] = &nodes[at].op;
    }
    if (!p->request->backend->fuses(ops + first, VP_MAX_CHAIN - first, p->request->fusion))
        return;
    p->nodes[operand].is_fused = true;
    /* Whatever the chain reads has to last until its end. */
    for (int i = first; i < VP_MAX_CHAIN; i++) {
        for (int k = 0; k < 2; k++) {
            int read = nodes[members[i]].operands[k];
            if (read != VP_NO_NODE)
                p->nodes[read].last_use = (int)vp_max(p->nodes[read].last_use, node);
        }
    }
}

int vp_chain_of(const vp_pass *pass, int last, int chain[VP_MAX_CHAIN]) {
    int operand = pass->items[last].operands[0];
    int count =
        operand != VP_NO_NODE && pass->items[operand].is_fused ? vp_chain_of(pass, operand, chain) : 0;
    chain[count] = last;
    return count + 1;
}

/* The lowest slot whose items have all had their last use before `node`. */
static int free_slot(const planner *p, const vp_pass *pass, int node) {
    for (int slot = 0;; slot++) {
        int i = pass->item_count - 1;
        while (i >= 0 && pass->items[i].slot != slot)
            i--;
        if (i < 0 || p->nodes[pass->items[i].node].last_use < node)
            return slot;
    }
}

static void add_pass(planner *p, vp_pass pass, int target) {
    pass.labels = vp_has_regions(&p->graph->nodes[target]) && p->nodes[target].place == VP_NOWHERE;
    pass.area = pass.kind == VP_PASS_OUTPUT ? p->graph->part : vp_whole(&p->graph->nodes[target].shape);
    pass.items = allocate(p, mark_pass(p, target), sizeof *pass.items);
    for (int i = 0; i <= target && p->request->backend->fuses && p->request->fusion != VP_NEVER_FUSE; i++)
        try_to_fuse(p, i);
    for (int i = 0; pass.items && i <= target; i++) {
        node_state *state = &p->nodes[i];
        if (state->last_use == VP_NO_NODE)
            continue;
        vp_item item = {i, {VP_NO_NODE, VP_NO_NODE}, state->place, VP_NO_SLOT, 0, 0, 0, state->is_fused};
        bool leaf = state->place != VP_NOWHERE;
        for (int k = 0; k < 2 && !leaf; k++)
            if (p->graph->nodes[i].operands[k] != VP_NO_NODE)
                item.operands[k] = p->nodes[p->graph->nodes[i].operands[k]].item;
        if (!item.is_fused && !usable_in_place(p, leaf          ? state->place
                                                  : i == target ? pass.destination
                                                                : VP_NOWHERE)) {
            item.slot = free_slot(p, &pass, i);
            pass.slot_count = (int)vp_max(pass.slot_count, item.slot + 1);
        }
        state->passes_reading += state->place == VP_FILE_SEQUENTIAL;
        state->item = pass.item_count;
        pass.items[pass.item_count++] = item;
    }
    p->plan->passes[p->plan->pass_count++] = pass;
}

static void add_passes(planner *p) {
    p->plan->pass_count = 0;
    for (int i = 0; i < p->graph->count; i++)
        p->nodes[i].place = i < p->graph->input_count ? p->request->inputs[i] : VP_NOWHERE;
    for (int i = 0; i < p->graph->count; i++) {
        const vp_node *node = &p->graph->nodes[i];
        node_state *state = &p->nodes[i];
        if (state->needed && vp_needs_otsu(node))
            add_pass(p, (vp_pass){.kind = VP_PASS_OTSU, .consumer = i}, node->operands[0]);
        if (state->needed && vp_awaits_range(node))
            add_pass(p, (vp_pass){.kind = VP_PASS_RANGE, .consumer = i}, node->operands[0]);
        bool is_stored = state->store != VP_NOWHERE;
        if (vp_is_step(node, VP_STEP_histogram)) {
            vp_pass pass = {.kind = VP_PASS_COUNT, .consumer = i, .uses_output = !is_stored};
            pass.counts = is_stored ? state->store : p->request->output;
            add_pass(p, pass, node->operands[0]);
            if (!is_stored)
                return;
        } else if (is_stored) {
            add_pass(p,
                     (vp_pass){.kind = VP_PASS_STORE,
                               .destination = state->store,
                               .uses_output = fits_in_output(p, i)},
                     i);
        }
        state->place = is_stored ? state->store : state->place;
    }
    add_pass(p, (vp_pass){.kind = VP_PASS_OUTPUT, .destination = p->request->output}, p->graph->count - 1);
}

static bool size_passes(planner *p, int64_t host_budget, int64_t gpu_budget) {
    vp_plan *plan = p->plan;
    vp_rect *sizes = allocate(p, p->graph->count, sizeof *sizes);
    int64_t *slot_ends = allocate(p, p->graph->count, sizeof *slot_ends);
    *(p->request->backend->is_gpu ? &gpu_budget : &host_budget) -= plan->workers_offset;
    for (int i = 0; i < plan->pass_count; i++) {
        vp_pass *pass = &plan->passes[i];
        if (p->out_of_memory || !vp_size_pass(p->request, pass, host_budget, gpu_budget, sizes, slot_ends))
            return false;
        int64_t end = plan->workers_offset + pass->workers * pass->worker_bytes;
        if (p->request->backend->is_gpu)
            plan->block_bytes = vp_max(plan->block_bytes, pass->block_bytes);
        else
            end += pass->block_bytes;
        plan->backend_bytes = vp_max(plan->backend_bytes, end);
        plan->pinned_slot = vp_max(plan->pinned_slot, pass->pinned_slot);
        plan->workers = (int)vp_max(plan->workers, pass->workers);
    }
    return true;
}

static bool try_strategy(planner *p, strategy how, int64_t host_budget, int64_t gpu_budget) {
    const vp_graph *graph = p->graph;
    int most_passes = 2 * graph->count + 1;
    *p->plan = (vp_plan){.passes = allocate(p, most_passes, sizeof(vp_pass)),
                         .store_offsets = allocate(p, graph->count, sizeof(int64_t)),
                         .table_offsets = allocate(p, graph->count, sizeof(int64_t))};
    p->nodes = allocate(p, graph->count, sizeof *p->nodes);
    if (p->out_of_memory)
        return false;
    for (int i = 0; i < graph->count; i++)
        if (vp_has_regions(&graph->nodes[i]))
            p->plan->seam_bytes = vp_max(host_budget / 8, least_seam_bytes);
    host_budget -= p->plan->seam_bytes;
    p->store_allowance =
        how == STORE_IN_MEMORY ? (p->request->backend->is_gpu ? gpu_budget : host_budget) / 2 : 0;
    mark_needed(p);
    choose_stores(p, how);
    if (how == SPILL_SEQUENTIAL_FILES && p->request->output == VP_FILE_SEQUENTIAL)
        keep(p, graph->count - 1, true);
    add_passes(p);

    /* A sequential file can be read only once. */
    bool again = false;
    for (int i = 0; i < graph->input_count; i++) {
        if (p->nodes[i].passes_reading > 1) {
            keep(p, i, true);
            again = true;
        }
    }
    if (again)
        add_passes(p);
    return size_passes(p, host_budget, gpu_budget);
}

static bool try_budget(planner *p, int64_t host_budget, int64_t gpu_budget) {
    if ((host_budget -= p->request->held_bytes) < 0)
        return false;
    host_budget -= vp_min(p->request->codec_bytes, host_budget / 2);
    for (strategy how = 0; how < STRATEGY_COUNT; how++)
        if (try_strategy(p, how, host_budget, gpu_budget))
            return true;
    return false;
}

/* The least budget, in whole KiB, that works; VP_HUGE if none does. */
static int64_t least_budget(const vp_plan_request *request) {
    vp_arena arena;
    vp_plan plan;
    vp_arena_init(&arena);
    planner p = {.request = request, .graph = request->graph, .arena = &arena, .plan = &plan};
    int64_t fails = 0, works = VP_HUGE / VP_KIB;
    while (works - fails > 1) {
        int64_t middle = vp_min(2 * fails + 64, fails + (works - fails) / 2);
        *(try_budget(&p, middle * VP_KIB, middle * VP_KIB) ? &works : &fails) = middle;
        vp_arena_clear(&arena);
    }
    return works * VP_KIB;
}

/* Whether the rows and chunks of files make the plan take more than a budget may grow to by itself. */
static bool holds_too_much(const vp_plan_request *request, const vp_plan *plan, bool has_grown) {
    int64_t blocks = 0;
    for (int i = 0; has_grown && i < plan->pass_count; i++)
        blocks = vp_max(blocks, plan->passes[i].block_bytes);
    return request->most_held_bytes && vp_add(request->held_bytes, blocks) > request->most_held_bytes;
}

vastpix_status vp_make_plan(const vp_plan_request *request, vp_arena *arena, vp_plan *plan,
                            vastpix_error *error) {
    planner p = {.request = request, .graph = request->graph, .arena = arena, .plan = plan};
    const bool fits = try_budget(&p, request->host_budget, request->gpu_budget);
    if (fits && !holds_too_much(request, plan, false))
        return VASTPIX_OK;
    const int64_t least = least_budget(request);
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
