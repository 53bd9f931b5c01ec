/* The public functions of a job that is split over many machines. */
#include "plan/split.h"

#include "api/dispatch.h"
#include "cpu/cpu.h"
#include "op/reduce.h"
#include "op/seam.h"

#include <stdlib.h>
#include <string.h>

static vastpix_status make_phases(vastpix_split *split, const vastpix_shape *inputs, vastpix_error *error) {
    for (int i = 0; i <= split->pipeline->further_input_count; i++) {
        VP_TRY(vp_check_shape(&inputs[i], error));
        if (vp_is_empty(vp_whole(&inputs[i])))
            return vp_usage(error, "an empty array has no parts; use vastpix_run");
    }
    const int64_t width = split->largest_part.length[VP_X], height = split->largest_part.length[VP_Y];
    if (width < 1 || height < 1 || width > VP_MAX_SIDE || height > VP_MAX_SIDE ||
        vp_mul(vp_round_up(width, 64), height) > vp_cpu_model.most_seam_pixels)
        return vp_usage(error, "a part's size is outside the limit of 1 to 2^30 pixels; cut the array finer");
    vp_graph graph;
    VP_TRY(vp_build_graph(split->pipeline, inputs, NULL, &split->arena, &graph, NULL, error));
    return vp_split_graph(split, &graph, error);
}

vastpix_status vastpix_split_open(const vastpix_pipeline *pipeline, const vastpix_shape *inputs,
                                  int64_t part_width, int64_t part_height, vastpix_split **split,
                                  vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!pipeline || !inputs || !split)
        return vp_missing_argument(error);
    if (!(*split = malloc(sizeof **split)))
        return vp_no_memory(error);
    **split = (vastpix_split){.pipeline = pipeline, .largest_part = vp_flat_extent(part_width, part_height)};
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

static bool lies_within(vp_rect part, int64_t width, int64_t height) {
    return !vp_is_empty(part) && part.x >= 0 && part.y >= 0 && part.width <= width - part.x &&
           part.height <= height - part.y;
}

static vastpix_status check_part(const vastpix_split *split, size_t index, vp_rect part,
                                 vastpix_error *error) {
    const vastpix_phase *phase = vastpix_split_phase(split, index);
    if (!phase || phase->kind == VASTPIX_PHASE_INPUT || phase->kind == VASTPIX_PHASE_SOLVE)
        return vp_usage(error, "phase %zu does not exist, or is not run on parts; see vastpix_split_phase",
                        index);
    const vp_box whole = vp_whole_job(&split->phases[index].graph);
    if (!lies_within(part, whole.extent.length[VP_X], whole.extent.length[VP_Y]))
        return vp_usage(error, "the part is empty, or reaches outside its array; see vastpix_split_phase");
    if (phase->kind == VASTPIX_PHASE_FINISH && (part.width < phase->width || part.height < phase->height))
        return vp_usage(error, "phase %zu finishes a reduction, so its part is all of its array", index);
    const int64_t *largest = split->largest_part.length;
    if (phase->kind >= VASTPIX_PHASE_SUMMARISE && (part.width > largest[VP_X] || part.height > largest[VP_Y]))
        return vp_usage(error, "the part is larger than vastpix_split_open was told; cut the array finer");
    return VASTPIX_OK;
}

vastpix_status vastpix_split_rects(const vastpix_split *split, size_t phase, vastpix_rect part,
                                   vastpix_rect *rects, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    VP_TRY(split && rects ? check_part(split, phase, part, error) : vp_missing_argument(error));
    return vp_phase_rects(split, &split->phases[phase], part, rects) ? VASTPIX_OK : vp_no_memory(error);
}

/* Threads share the phase's graph, and a backend may join halves in it, so the call gets a copy. */
static vastpix_status bind_part(vp_call *call, const vp_split_phase *phase, const vp_rect *rects,
                                void *const *arrays, vp_port *inputs, vastpix_error *error) {
    vp_graph *graph = &call->graph;
    *graph = phase->graph;
    if (!(graph->values = vp_arena_alloc(&call->arena, graph->count, sizeof *graph->values)))
        return vp_no_memory(error);
    memcpy(graph->values, phase->graph.values, graph->count * sizeof *graph->values);
    for (int i = 0; i < graph->input_count; i++) {
        const vp_value *input = &graph->values[i];
        inputs[i].view = vp_packed_view(arrays[i], &input->shape,
                                        input->kind == VP_ARRAY ? rects[i] : vp_whole(&input->shape), 0);
    }
    const size_t last = phase->info.operand_count;
    const vastpix_phase_kind kind = phase->info.kind;
    call->output.view = kind == VASTPIX_PHASE_SCAN
                            ? vp_state_view(vp_result(graph)->op, arrays[last], rects[last])
                            : vp_packed_view(arrays[last], vp_result_shape(graph), rects[last], 0);
    if (kind >= VASTPIX_PHASE_SUMMARISE)
        call->summary = arrays[kind == VASTPIX_PHASE_APPLY ? last - 1 : last];
    /* The other kinds do too little with each sample to pay for its way to a GPU. */
    if (kind != VASTPIX_PHASE_FILTER)
        call->options.device = "cpu";
    return VASTPIX_OK;
}

static vastpix_status run_part(vp_call *call, const vastpix_split *split, size_t index, vp_rect part,
                               void *const *arrays, vastpix_error *error) {
    VP_TRY(check_part(split, index, part, error));
    const vp_split_phase *phase = &split->phases[index];
    for (size_t i = 0; i <= phase->info.operand_count; i++)
        if (!arrays[i])
            return vp_missing_argument(error);
    vp_rect *rects = vp_arena_alloc(&call->arena, phase->info.operand_count + 1, sizeof *rects);
    vp_port *inputs = vp_arena_alloc(&call->arena, phase->graph.input_count, sizeof *inputs);
    if (!rects || !inputs || !vp_phase_rects(split, phase, part, rects))
        return vp_no_memory(error);
    VP_TRY(bind_part(call, phase, rects, arrays, inputs, error));
    const vp_share share = vp_share_of(split, phase, part);
    call->share = &share;
    call->inputs = inputs;
    const vastpix_status status = vp_dispatch(call, error);
    call->share = NULL;
    call->inputs = NULL;
    return status;
}

vastpix_status vastpix_split_run(const vastpix_split *split, size_t phase, vastpix_rect part,
                                 void *const *arrays, const vastpix_options *options, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vp_call call;
    VP_TRY(split && arrays ? vp_begin_call(&call, split->pipeline, options, error)
                           : vp_missing_argument(error));
    return vp_end_call(&call, run_part(&call, split, phase, part, arrays, error));
}

static vastpix_status find_op(const vastpix_split *split, size_t phase, vastpix_phase_kind kind,
                              const vp_op **op, vastpix_error *error) {
    if (phase >= split->count || split->phases[phase].info.kind != kind)
        return vp_usage(
            error, "phase %zu is not of the kind that this function takes; see vastpix_split_phase", phase);
    *op = vp_result(&split->phases[phase].graph)->op;
    return VASTPIX_OK;
}

vastpix_status vastpix_split_merge(const vastpix_split *split, size_t phase, vastpix_rect to_rect, void *to,
                                   vastpix_rect from_rect, const void *from, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    const vp_op *op;
    VP_TRY(split && to && from ? find_op(split, phase, VASTPIX_PHASE_SCAN, &op, error)
                               : vp_missing_argument(error));
    const vastpix_phase *whole = &split->phases[phase].info;
    if (!lies_within(to_rect, whole->width, whole->height) ||
        !lies_within(from_rect, whole->width, whole->height))
        return vp_usage(error, "a rectangle is empty, or reaches outside its array; see vastpix_split_phase");
    const vp_rect both = vp_intersect(to_rect, from_rect);
    for (int64_t y = both.y; y < vp_bottom(both) && both.width; y++) {
        const int64_t to_zone = (y - to_rect.y) * to_rect.width + both.x - to_rect.x;
        const int64_t from_zone = (y - from_rect.y) * from_rect.width + both.x - from_rect.x;
        vp_merge_words(op, 0, (uint64_t *)to + to_zone * whole->depth,
                       (const uint64_t *)from + from_zone * whole->depth, both.width * whole->depth);
    }
    return VASTPIX_OK;
}

static bool covers(vp_cuts cuts, int64_t most, int64_t whole) {
    int64_t left = whole;
    for (int64_t i = 0; i < cuts.length; left -= cuts.lengths[i++])
        if (cuts.lengths[i] < 1 || cuts.lengths[i] > vp_min(most, left))
            return false;
    /* If one part may span the axis, the faces have no room for a seam across it. */
    return left == 0 && (cuts.length == 1 || most < whole);
}

static vastpix_status solve(vp_seams *seams, int32_t *words, vastpix_error *error) {
    const int64_t count = seams->columns * seams->rows * seams->tile_words;
    vp_listener nobody = {.options = &(vastpix_options)VASTPIX_OPTIONS_INIT};
    VP_TRY(vp_accept_summary(seams, 0, words, count, error));
    VP_TRY(vp_solve_seams(seams, &nobody, error));
    return vp_fetch_answer(seams, 0, words, count, error);
}

vastpix_status vastpix_split_solve(const vastpix_split *split, size_t phase, const int64_t *widths,
                                   size_t columns, const int64_t *heights, size_t rows, void *pixels,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    const vp_op *op;
    VP_TRY(split && widths && heights && pixels ? find_op(split, phase, VASTPIX_PHASE_SOLVE, &op, error)
                                                : vp_missing_argument(error));
    const vp_cuts x = {.length = (int64_t)columns, .lengths = widths},
                  y = {.length = (int64_t)rows, .lengths = heights};
    if (!covers(x, split->largest_part.length[VP_X], op->output.width) ||
        !covers(y, split->largest_part.length[VP_Y], op->output.height))
        return vp_usage(
            error, "the parts must add up to the array, and the largest be what vastpix_split_open was told");
    vp_seams seams;
    vastpix_status status =
        vp_open_seams(&seams, op, x, y, vp_faces_of(&split->largest_part, &op->output), VP_GIB, error);
    if (!status && seams.tile_words)
        status = solve(&seams, pixels, error);
    vp_close_seams(&seams);
    return status;
}
