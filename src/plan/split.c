#include "plan/split.h"

#include "steps/threshold/threshold.h"

#include <stdlib.h>

enum { MOST_PHASES_OF_A_NODE = 4 };

typedef struct {
    bool needed, is_cut;
    size_t array, knowledge; /* the phases of its samples, and of what it must know of its operand */
    int place;               /* in the graph of the current phase; VP_NO_NODE if it has none */
} node_state;

typedef struct {
    vastpix_split *split;
    const vp_node *nodes;
    node_state *states;
    size_t *operands; /* of the phase that is being made */
    size_t operand_count;
    bool failed;
} cutter;

static void add_operand(cutter *c, size_t phase) {
    c->operands[c->operand_count++] = phase;
}

/* `info` needs only its kind, size and type. */
static size_t add_phase(cutter *c, int node, vp_phase_work work, vastpix_phase info) {
    size_t *operands = vp_arena_alloc(&c->split->arena, c->operand_count, sizeof *operands);
    c->failed |= !operands;
    for (size_t i = 0; operands && i < c->operand_count; i++)
        operands[i] = c->operands[i];
    info.operands = operands;
    info.operand_count = c->operand_count;
    c->operand_count = 0;
    c->split->phases[c->split->count] = (vp_phase){info, work, .node = &c->nodes[node]};
    return c->split->count++;
}

static vastpix_phase samples_of(const vp_node *node, vastpix_phase_kind kind) {
    return (vastpix_phase){kind, node->shape.width, node->shape.height, node->shape.channels,
                           .type = node->shape.type};
}

static vastpix_phase one_pixel(vastpix_phase_kind kind, int64_t depth, vastpix_type type) {
    return (vastpix_phase){kind, 1, 1, depth, .type = type};
}

static size_t first_operand(const cutter *c, int node) {
    return c->states[c->nodes[node].operands[0]].array;
}

static size_t add_ranges(cutter *c, int node, int64_t channels) {
    add_operand(c, first_operand(c, node));
    return add_phase(c, node, VP_RANGES, one_pixel(VASTPIX_PHASE_GREATEST, 2 * channels, VASTPIX_F64));
}

static size_t add_levels(cutter *c, int node) {
    const vp_op *op = &c->nodes[node].op;
    const bool has_ranges = op->input.type != VASTPIX_U8;
    const size_t ranges = has_ranges ? add_ranges(c, node, op->input.channels) : 0;
    add_operand(c, first_operand(c, node));
    if (has_ranges)
        add_operand(c, ranges);
    const int64_t bins = op->input.channels * vp_most_otsu_bins(op);
    add_operand(c, add_phase(c, node, VP_OTSU_COUNTS, one_pixel(VASTPIX_PHASE_SUM, bins, VASTPIX_I64)));
    if (has_ranges)
        add_operand(c, ranges);
    return add_phase(c, node, VP_LEVELS, one_pixel(VASTPIX_PHASE_FILTER, op->input.channels, VASTPIX_F64));
}

static size_t add_histogram(cutter *c, int node) {
    const vp_op *op = &c->nodes[node].op;
    const vp_rect cells = vp_cells_of(op, vp_whole(&op->input));
    add_operand(c, first_operand(c, node));
    if (vp_needs_range(op))
        add_operand(c, c->states[node].knowledge);
    return add_phase(c, node, VP_CELL_COUNTS,
                     (vastpix_phase){VASTPIX_PHASE_SUM, cells.width, cells.height,
                                     op->input.channels * op->output.width, .type = VASTPIX_I64});
}

static size_t add_regions(cutter *c, int index) {
    const vp_node *node = &c->nodes[index];
    const int64_t links = vp_rim_length(vp_rim_of_parts(c->split, node)) * node->shape.channels;
    add_operand(c, first_operand(c, index));
    const size_t rims = add_phase(c, index, VP_RIMS, one_pixel(VASTPIX_PHASE_RIMS, links, VASTPIX_I32));
    add_operand(c, first_operand(c, index));
    add_operand(c, rims);
    return add_phase(c, index, VP_KEPT_REGIONS, samples_of(node, VASTPIX_PHASE_REGIONS));
}

static bool is_leaf(const cutter *c, int node, int target) {
    return c->nodes[node].kind == VP_NODE_INPUT || (node != target && c->states[node].is_cut);
}

/* Gives a place of 0 to the nodes that the target is made from, back to earlier phases. Returns how many. */
static int mark_nodes(cutter *c, int target) {
    int count = 0;
    for (int i = 0; i <= target; i++)
        c->states[i].place = i == target ? 0 : VP_NO_NODE;
    for (int i = target; i >= 0; i--) {
        count += c->states[i].place == 0;
        for (int k = 0; k < 2 && c->states[i].place == 0 && !is_leaf(c, i, target); k++)
            if (c->nodes[i].operands[k] != VP_NO_NODE)
                c->states[c->nodes[i].operands[k]].place = 0;
    }
    return count;
}

static size_t add_tiles(cutter *c, int target) {
    vp_graph graph = {.nodes = vp_arena_alloc(&c->split->arena, mark_nodes(c, target), sizeof *graph.nodes)};
    c->failed |= !graph.nodes;
    for (int i = 0; graph.nodes && i <= target; i++) {
        if (c->states[i].place == VP_NO_NODE || !is_leaf(c, i, target))
            continue;
        c->states[i].place = graph.input_count++;
        graph.nodes[graph.count++] =
            (vp_node){VP_NODE_INPUT, c->nodes[i].shape, .operands = {VP_NO_NODE, VP_NO_NODE}};
        add_operand(c, c->states[i].array);
    }
    for (int i = 0; graph.nodes && i <= target; i++) {
        if (c->states[i].place == VP_NO_NODE || is_leaf(c, i, target))
            continue;
        vp_node *node = &graph.nodes[c->states[i].place = graph.count++];
        *node = c->nodes[i];
        for (int k = 0; k < 2; k++)
            node->operands[k] =
                node->operands[k] == VP_NO_NODE ? VP_NO_NODE : c->states[node->operands[k]].place;
        if (vp_sees_whole_operand(node))
            add_operand(c, c->states[i].knowledge);
    }
    size_t phase = add_phase(c, target, VP_TILES, samples_of(&c->nodes[target], VASTPIX_PHASE_FILTER));
    c->split->phases[phase].graph = graph;
    return phase;
}

static void add_phases_of(cutter *c, int index) {
    const vp_node *node = &c->nodes[index];
    node_state *state = &c->states[index];
    if (vp_needs_otsu(node))
        state->knowledge = add_levels(c, index);
    if (vp_awaits_range(node))
        state->knowledge = add_ranges(c, index, 1);
    if (node->kind == VP_NODE_LATTICE) {
        add_operand(c, first_operand(c, index));
        state->array = add_phase(c, index, VP_SUBSAMPLES, samples_of(node, VASTPIX_PHASE_FILTER));
    } else if (vp_is_step(node, VP_STEP_histogram)) {
        state->array = add_histogram(c, index);
    } else if (state->is_cut) {
        state->array = (vp_has_regions(node) ? add_regions : add_tiles)(c, index);
    }
}

static void find_cuts(cutter *c, int count) {
    c->states[count - 1] = (node_state){.needed = true, .is_cut = true};
    for (int i = count - 1; i >= 0; i--) {
        const vp_node *node = &c->nodes[i];
        if (!c->states[i].needed)
            continue;
        c->states[i].is_cut |= node->kind == VP_NODE_LATTICE || vp_has_regions(node);
        for (int k = 0; k < 2; k++)
            if (node->operands[k] != VP_NO_NODE)
                c->states[node->operands[k]].needed = true;
        if (vp_sees_whole_operand(node) || vp_is_step(node, VP_STEP_histogram))
            c->states[node->operands[0]].is_cut = true;
    }
}

bool vp_cut_into_phases(vastpix_split *split) {
    const vp_graph *graph = &split->graph;
    cutter c = {split, graph->nodes, vp_arena_alloc(&split->arena, graph->count, sizeof *c.states),
                .operands = vp_arena_alloc(&split->arena, graph->count + 1, sizeof *c.operands)};
    split->phases =
        vp_arena_alloc(&split->arena, MOST_PHASES_OF_A_NODE * (size_t)graph->count, sizeof *split->phases);
    if (!c.states || !c.operands || !split->phases)
        return false;
    find_cuts(&c, graph->count);
    for (int i = 0; i < graph->input_count; i++)
        c.states[i].array = add_phase(&c, i, VP_GIVEN, samples_of(&graph->nodes[i], VASTPIX_PHASE_INPUT));
    /* Without steps, the result is a copy of the input. */
    for (int i = (int)vp_min(graph->input_count, graph->count - 1); i < graph->count; i++)
        if (c.states[i].needed)
            add_phases_of(&c, i);
    return !c.failed;
}

static bool find_input_rects(const vp_graph *graph, vp_rect part, vp_rect *inputs) {
    vp_rect *rects = calloc(graph->count, sizeof *rects);
    if (!rects)
        return false;
    rects[graph->count - 1] = part;
    for (int i = graph->count - 1; i >= 0; i--) {
        const vp_node *node = &graph->nodes[i];
        rects[i] = vp_intersect(rects[i], vp_whole(&node->shape));
        for (int k = 0; k < 2; k++)
            if (node->operands[k] != VP_NO_NODE)
                rects[node->operands[k]] =
                    vp_hull(rects[node->operands[k]], vp_operand_rect(node, k, rects[i]));
        if (i < graph->input_count)
            inputs[i] = rects[i];
    }
    free(rects);
    return true;
}

bool vp_phase_rects(const vp_phase *phase, vp_rect part, vp_rect *rects) {
    vp_rect *given = &rects[phase->info.operand_count];
    for (vp_rect *each = rects; each <= given; each++)
        *each = (vp_rect){0, 0, 1, 1};
    if (phase->info.kind == VASTPIX_PHASE_FILTER || phase->work == VP_KEPT_REGIONS)
        *given = part;
    if (phase->work == VP_CELL_COUNTS)
        *given = vp_cells_of(&phase->node->op, part);
    if (phase->work == VP_TILES)
        return find_input_rects(&phase->graph, part, rects);
    rects[0] = phase->work == VP_SUBSAMPLES ? vp_operand_rect(phase->node, 0, part) : part;
    return true;
}
