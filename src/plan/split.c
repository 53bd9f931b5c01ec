#include "plan/split.h"

#include "op/reduce.h"
#include "op/seam.h"

#include <stdlib.h>
#include <string.h>

/* Halos may add up to this share of a part's side. Beyond it, fetching them is cheaper than computing them.
 */
enum { PARTS_TO_A_HALO = 4, LEAST_PART_PIXELS = 4096 };

typedef struct {
    bool is_kept;
    size_t phase;                /* that gives it, if it is kept */
    int64_t halo[VP_SPACE_AXES]; /* of the steps since the last kept values */
    /* In the current phase: */
    bool is_used, is_computed;
    int number; /* in its graph */
} standing;

typedef struct {
    vastpix_split *split;
    const vp_graph *graph;
    standing *standings;
} cutter;

static bool is_too_much(int64_t so_far, int64_t more, int64_t part, int64_t whole) {
    return so_far && more && part < whole && so_far + more > part / PARTS_TO_A_HALO;
}

static void choose_kept_values(cutter *c, const vp_box *needed) {
    const int64_t *part = c->split->largest_part.length;
    for (int i = c->graph->input_count; i < c->graph->count; i++) {
        const vp_value *value = &c->graph->values[i];
        standing *own = &c->standings[i];
        if (vp_box_is_empty(&needed[i]))
            continue;
        own->is_kept = !vp_is_tiled(value) || i == c->graph->result;
        for (int k = 0; k < value->operands.count; k++) {
            standing *operand = &c->standings[value->operands.values[k]];
            operand->is_kept |= !vp_is_tiled(value);
            for (int axis = 0; axis < VP_SPACE_AXES; axis++)
                operand->is_kept |= is_too_much(operand->halo[axis], vp_halo_along(value->op, axis),
                                                part[axis], vp_whole_box(&value->shape).extent.length[axis]);
            for (int axis = 0; axis < VP_SPACE_AXES; axis++)
                own->halo[axis] = vp_max(own->halo[axis], vp_halo_along(value->op, axis) +
                                                              (operand->is_kept ? 0 : operand->halo[axis]));
        }
    }
}

static void mark_values(cutter *c, int target) {
    for (int i = 0; i < c->graph->count; i++)
        c->standings[i].is_used = c->standings[i].is_computed = false;
    c->standings[target].is_used = true;
    for (int i = target; i >= 0; i--) {
        const vp_value *value = &c->graph->values[i];
        standing *own = &c->standings[i];
        own->is_computed = own->is_used && value->op && (i == target || !own->is_kept);
        for (int k = 0; own->is_computed && k < value->operands.count; k++)
            c->standings[value->operands.values[k]].is_used = true;
    }
}

static int copy_node(const cutter *c, vp_graph *graph, const vp_value *value) {
    int operands[VP_MAX_OPERANDS];
    for (int k = 0; k < value->operands.count; k++)
        operands[k] = c->standings[value->operands.values[k]].number;
    const int first =
        vp_add_node(graph, value->op, (vp_operands){.values = operands, .count = value->operands.count});
    if (graph->status)
        return 0;
    /* Nodes can only be joined if all are in this phase. */
    const vp_value *earliest = value;
    for (size_t i = 0; i < VP_COUNT(value->joined) && value->joined[i] &&
                       c->standings[earliest->operands.values[0]].is_computed;
         i++) {
        graph->values[first].joined[i] = value->joined[i];
        earliest = &c->graph->values[earliest->operands.values[0]];
    }
    return first + value->result;
}

/* Makes the graph that computes the target from kept values, whose phases become the operands. */
static vastpix_status make_graph(cutter *c, int target, vp_split_phase *phase, vastpix_error *error) {
    int count = 0;
    mark_values(c, target);
    for (int i = 0; i <= target; i++)
        count += c->standings[i].is_used;
    vp_graph *graph = &phase->graph;
    size_t *operands = vp_arena_alloc(&c->split->arena, count, sizeof *operands);
    VP_TRY(operands ? vp_start_graph(graph, count, &c->split->arena, error) : vp_no_memory(error));
    for (int i = 0; i <= target; i++) {
        standing *own = &c->standings[i];
        if (own->is_used && !own->is_computed)
            operands[own->number = vp_add_input(graph, c->graph->values[i].kind, vp_shape_of(c->graph, i))] =
                own->phase;
    }
    for (int i = 0; i <= target; i++)
        if (c->standings[i].is_computed)
            c->standings[i].number = copy_node(c, graph, &c->graph->values[i]);
    graph->result = c->standings[target].number;

    phase->info.operands = operands;
    phase->info.operand_count = phase->info.kind == VASTPIX_PHASE_SOLVE ? 0 : graph->input_count;
    return graph->status;
}

/* Where halos would add more than two parts on each side, makes the part whole, and thinner along the others.
 */
static void span_long_halos(const int64_t halo[VP_SPACE_AXES], const vp_extent *whole, vp_extent *part) {
    const int64_t pixels = vp_pixel_count(part);
    bool is_whole[VP_AXES] = {false};
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        if ((is_whole[axis] = halo[axis] > 2 * part->length[axis] && 2 * halo[axis] >= whole->length[axis]))
            part->length[axis] = whole->length[axis];
    while (vp_pixel_count(part) > vp_max(pixels, LEAST_PART_PIXELS)) {
        int longest = -1;
        for (int axis = 0; axis < VP_AXES; axis++)
            if (!is_whole[axis] && part->length[axis] > (longest < 0 ? 1 : part->length[longest]))
                longest = axis;
        if (longest < 0)
            return;
        part->length[longest] = vp_ceil_div(part->length[longest], 2);
    }
}

static void describe(const cutter *c, vp_phase phase, vp_split_phase *added) {
    const vp_value *value = &c->graph->values[phase.value];
    vp_extent extent = vp_whole_box(&value->shape).extent, largest = c->split->largest_part;
    vastpix_phase *info = &added->info;
    *info = (vastpix_phase){.kind = phase.kind, .values = value->shape.channels, .type = value->shape.type};
    if (phase.kind == VASTPIX_PHASE_SCAN) {
        extent.length[VP_X] = vp_all_zones(value->op).width;
        extent.length[VP_Y] = vp_all_zones(value->op).height;
        info->values = vp_zone_words(value->op);
    }
    if (phase.kind == VASTPIX_PHASE_TALLY)
        extent = vp_whole_box(&value->op->input).extent;
    if (phase.kind >= VASTPIX_PHASE_SUMMARISE) {
        vp_fit_seam_tile(value->op, &largest);
        info->connected_axes = vp_connected_axes(value->op);
    }
    if (phase.kind == VASTPIX_PHASE_FILTER)
        span_long_halos(c->standings[phase.value].halo, &extent, &largest);
    memcpy(info->length, extent.length, sizeof info->length);
    memcpy(info->largest_part, largest.length, sizeof info->largest_part);
}

static vastpix_status add_phase(cutter *c, vp_phase phase, vastpix_error *error) {
    vp_split_phase *added = &c->split->phases[c->split->count];
    describe(c, phase, added);
    if (phase.kind != VASTPIX_PHASE_INPUT)
        VP_TRY(make_graph(c, phase.value, added, error));
    c->standings[phase.value].phase = c->split->count++;
    return VASTPIX_OK;
}

vastpix_status vp_split_graph(vastpix_split *split, const vp_graph *graph, vastpix_error *error) {
    cutter c = {.split = split,
                .graph = graph,
                .standings = vp_arena_alloc(&split->arena, graph->count, sizeof *c.standings)};
    vp_box *needed = vp_arena_alloc(&split->arena, graph->count, sizeof *needed);
    split->phases = vp_arena_alloc(&split->arena, VP_MOST_PHASES_OF_A_VALUE * (size_t)graph->count,
                                   sizeof *split->phases);
    if (!c.standings || !needed || !split->phases)
        return vp_no_memory(error);
    const vp_box whole = vp_whole_job(graph);
    vp_find_needed_boxes(graph, &whole, needed);
    choose_kept_values(&c, needed);
    for (int i = 0; i < graph->input_count; i++)
        VP_TRY(add_phase(&c, (vp_phase){.kind = VASTPIX_PHASE_INPUT, .value = i}, error));
    /* Without steps, the result is a copy of the input. */
    for (int i = (int)vp_min(graph->input_count, graph->result); i <= graph->result; i++) {
        vp_phase phases[VP_MOST_PHASES_OF_A_VALUE];
        const bool is_made = c.standings[i].is_kept || i == graph->result;
        for (int k = 0, count = is_made ? vp_phases_of(graph, i, phases) : 0; k < count; k++)
            VP_TRY(add_phase(&c, phases[k], error));
    }
    return VASTPIX_OK;
}

vp_share vp_share_of(const vp_split_phase *phase, const vp_box *part) {
    return (vp_share){.kind = phase->info.kind, .part = *part};
}

/* All that a phase's array has for the batch items of `part`. An array with one item serves for any. */
static vp_box items_of(const vastpix_phase *phase, const vp_box *part) {
    vp_box box = {0};
    memcpy(box.extent.length, phase->length, sizeof phase->length);
    if (phase->length[VP_BATCH] > 1)
        vp_set_range(&box, VP_BATCH, part->start[VP_BATCH], part->extent.length[VP_BATCH]);
    return box;
}

bool vp_phase_boxes(const vastpix_split *split, const vp_split_phase *phase, const vp_box *part,
                    vp_box *boxes) {
    const vp_graph *graph = &phase->graph;
    const vastpix_phase *info = &phase->info;
    vp_box *needed = calloc(graph->count, sizeof *needed);
    if (!needed)
        return false;
    vp_find_needed_boxes(graph, part, needed);
    for (size_t i = 0; i < info->operand_count; i++) {
        boxes[i] = graph->values[i].kind == VP_ARRAY ? needed[i]
                                                     : items_of(&split->phases[info->operands[i]].info, part);
    }
    free(needed);
    boxes[info->operand_count] =
        info->kind == VASTPIX_PHASE_SCAN ? vp_state_box(vp_result(graph)->op, part) : *part;
    return true;
}
