/* The public functions of a job that is split over many machines. */
#include "api/call.h"
#include "cpu/cpu.h"
#include "engine/phases.h"
#include "steps/regions/forest.h"

#include <stdlib.h>

static vastpix_status make_phases(vastpix_split *split, const vastpix_shape *inputs, vastpix_error *error) {
    for (int i = 0; i <= split->pipeline->further_input_count; i++) {
        VP_TRY(vp_check_shape(&inputs[i], error));
        if (vp_is_empty(vp_whole(&inputs[i])))
            return vp_usage(error, "an empty array has no parts; use vastpix_run");
    }
    if (split->part_width < 1 || split->part_height < 1 || split->part_width > VP_MAX_SIDE ||
        vp_mul(vp_round_up(split->part_width, 64), split->part_height) > vp_cpu_model.most_label_pixels)
        return vp_usage(error, "a part's size is outside the limit of 1 to 2^30 pixels; cut the array finer");
    VP_TRY(vp_build_graph(split->pipeline, inputs, NULL, &split->arena, &split->graph, error));
    return vp_cut_into_phases(split) ? VASTPIX_OK : vp_no_memory(error);
}

vastpix_status vastpix_split_open(const vastpix_pipeline *pipeline, const vastpix_shape *inputs,
                                  int64_t part_width, int64_t part_height, vastpix_split **split,
                                  vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!pipeline || !inputs || !split)
        return vp_missing_argument(error);
    if (!(*split = malloc(sizeof **split)))
        return vp_no_memory(error);
    **split = (vastpix_split){.pipeline = pipeline, .part_width = part_width, .part_height = part_height};
    vp_arena_init(&(*split)->arena);
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, make_phases(*split, inputs, error));
    if (status) {
        vastpix_split_close(*split);
        *split = NULL;
    }
    return status;
}

void vastpix_split_close(vastpix_split *split) {
    if (split)
        vp_arena_clear(&split->arena);
    free(split);
}

const vastpix_phase *vastpix_split_phase(const vastpix_split *split, size_t phase) {
    return split && phase < split->count ? &split->phases[phase].info : NULL;
}

static vastpix_status check_part(const vastpix_split *split, size_t index, vp_rect part,
                                 vastpix_error *error) {
    const vastpix_phase *phase = vastpix_split_phase(split, index);
    if (!phase || phase->kind == VASTPIX_PHASE_INPUT)
        return vp_usage(error, "phase %zu does not exist, or is an input; see vastpix_split_phase", index);
    const vastpix_phase *whole =
        phase->kind == VASTPIX_PHASE_FILTER ? phase : &split->phases[phase->operands[0]].info;
    if (vp_is_empty(part) || part.x < 0 || part.y < 0 || part.width > whole->width - part.x ||
        part.height > whole->height - part.y)
        return vp_usage(error, "the part is empty, or reaches outside its array; see vastpix_split_phase");
    if (phase->kind >= VASTPIX_PHASE_RIMS &&
        (part.width > split->part_width || part.height > split->part_height))
        return vp_usage(error, "the part is larger than vastpix_split_open was told; cut the array finer");
    return VASTPIX_OK;
}

vastpix_status vastpix_split_rects(const vastpix_split *split, size_t phase, vastpix_rect part,
                                   vastpix_rect *rects, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    VP_TRY(split && rects ? check_part(split, phase, part, error) : vp_missing_argument(error));
    return vp_phase_rects(&split->phases[phase], part, rects) ? VASTPIX_OK : vp_no_memory(error);
}

static vastpix_status run_tiles(vp_call *call, const vp_phase *phase, const vp_rect *rects,
                                void *const *arrays, vastpix_error *error) {
    vp_graph *graph = &call->graph;
    *graph = phase->graph;
    graph->part = rects[phase->info.operand_count];
    graph->nodes = vp_arena_alloc(&call->arena, graph->count, sizeof *graph->nodes);
    vp_port *inputs = vp_arena_alloc(&call->arena, graph->input_count, sizeof *inputs);
    if (!graph->nodes || !inputs)
        return vp_no_memory(error);
    for (int i = 0, next = graph->input_count; i < graph->count; i++) {
        vp_node *node = &graph->nodes[i];
        *node = phase->graph.nodes[i];
        if (i < graph->input_count)
            inputs[i].view = vp_packed_view(arrays[i], &node->shape, rects[i], 0);
        node->known = vp_sees_whole_operand(node) ? arrays[next++] : NULL;
    }
    call->output.view =
        vp_packed_view(arrays[phase->info.operand_count], &phase->node->shape, graph->part, 0);
    call->inputs = inputs;
    vastpix_status status = vp_dispatch(call, error);
    call->inputs = NULL;
    return status;
}

static vastpix_status run_part(vp_call *call, const vastpix_split *split, size_t index, vp_rect part,
                               void *const *arrays, vastpix_error *error) {
    VP_TRY(check_part(split, index, part, error));
    const vp_phase *phase = &split->phases[index];
    for (size_t i = 0; i <= phase->info.operand_count; i++)
        if (!arrays[i])
            return vp_missing_argument(error);
    vp_rect *rects = vp_arena_alloc(&call->arena, phase->info.operand_count + 1, sizeof *rects);
    if (!rects || !vp_phase_rects(phase, part, rects))
        return vp_no_memory(error);
    if (phase->work == VP_TILES)
        return run_tiles(call, phase, rects, arrays, error);
    vp_backend *backend;
    VP_TRY(vp_open_cpu(call->options.isa, &call->arena, &backend, error));
    return backend->close(backend, vp_run_phase(backend, split, phase, rects, arrays, &call->arena, error),
                          error);
}

vastpix_status vastpix_split_run(const vastpix_split *split, size_t phase, vastpix_rect part,
                                 void *const *arrays, const vastpix_options *options, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vp_call call;
    VP_TRY(split && arrays ? vp_begin_call(&call, split->pipeline, options, error)
                           : vp_missing_argument(error));
    return vp_end_call(&call, run_part(&call, split, phase, part, arrays, error));
}

static bool covers(vp_cuts cuts, int64_t most, int64_t whole) {
    int64_t left = whole;
    for (int64_t i = 0; i < cuts.length; left -= cuts.lengths[i++])
        if (cuts.lengths[i] < 1 || cuts.lengths[i] > vp_min(most, left))
            return false;
    /* If one part may span the axis, the rims have no room for a seam across it. */
    return left == 0 && (cuts.length == 1 || most < whole);
}

vastpix_status vastpix_split_unite(const vastpix_split *split, size_t phase, const int64_t *widths,
                                   size_t columns, const int64_t *heights, size_t rows, int32_t *rims,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!split || !widths || !heights || !rims)
        return vp_missing_argument(error);
    if (phase >= split->count || split->phases[phase].work != VP_RIMS)
        return vp_usage(error, "phase %zu has no rims; see vastpix_split_phase", phase);
    const vp_node *node = split->phases[phase].node;
    const vp_cuts x = {(int64_t)columns, .lengths = widths}, y = {(int64_t)rows, .lengths = heights};
    if (!covers(x, split->part_width, node->shape.width) ||
        !covers(y, split->part_height, node->shape.height))
        return vp_usage(
            error, "the parts must add up to the array, and the largest be what vastpix_split_open was told");
    vp_seams seams;
    vp_listener nobody = {.options = &(vastpix_options)VASTPIX_OPTIONS_INIT};
    vastpix_status status =
        vp_open_seams(&seams, &node->op, x, y, vp_rim_of_parts(split, node), VP_GIB, error);
    const int64_t count = x.length * y.length * seams.tile_links;
    if (count && !status && !(status = vp_plant_links(&seams, 0, rims, count, error)) &&
        !(status = vp_unite_seams(&seams, &nobody, error)))
        status = vp_judge_links(&seams, 0, rims, count, error);
    vp_close_seams(&seams);
    return status;
}
