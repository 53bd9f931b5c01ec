/* The public functions of a job that is split over many machines. */
#include "plan/split.h"

#include "api/dispatch.h"
#include "cpu/cpu.h"
#include "op/reduce.h"
#include "op/seam.h"

#include <stdlib.h>
#include <string.h>

static vastpix_status make_phases(vastpix_split *split, const vastpix_shape *inputs,
                                  const vp_described *described, bool gives_mask, vastpix_error *error) {
    for (int i = 0; i <= split->pipeline->further_input_count; i++) {
        VP_TRY(vp_check_shape(&inputs[i], error));
        if (vp_is_empty(vp_whole(&inputs[i])))
            return vp_usage(error, "an empty array has no parts; use vastpix_run");
    }
    vp_extent rounded = split->largest_part;
    bool is_valid = true;
    for (int axis = 0; axis < VP_AXES; axis++)
        is_valid &= rounded.length[axis] >= 1 && rounded.length[axis] <= VP_MAX_SIDE;
    rounded.length[VP_X] = is_valid ? vp_round_up(rounded.length[VP_X], 64) : 0;
    if (!is_valid || vp_pixel_count(&rounded) > vp_cpu_model.most_seam_pixels)
        return vp_usage(error, "a part's size is outside the limit of 1 to 2^30 pixels; cut the array finer");
    vp_graph graph;
    vp_input_notes *notes =
        vp_arena_alloc(&split->arena, 1 + split->pipeline->further_input_count, sizeof *notes);
    if (!notes || (described && !vp_note_described(described, inputs, &split->arena, notes)))
        return vp_no_memory(error);
    VP_TRY(vp_build_graph(split->pipeline, inputs,
                          &(vp_job_notes){.inputs = notes,
                                          .batch = described ? &described->batch : NULL,
                                          .gives_mask = gives_mask},
                          &split->arena, &graph, NULL, error));
    return vp_split_graph(split, &graph, error);
}

/* Names are looked up while the graph is made, so the description need not last. */
static vastpix_status open_described(vastpix_split *split, const vastpix_shape *inputs,
                                     const char *description, bool gives_mask, vastpix_error *error) {
    vp_described *described;
    vastpix_status status = vp_read_described(description, inputs, &described, error);
    status = status ? status : make_phases(split, inputs, described, gives_mask, error);
    vp_free_described(described);
    return status;
}

vastpix_status vastpix_split_open(const vastpix_pipeline *pipeline, const vastpix_shape *inputs,
                                  const int64_t largest_part[VASTPIX_AXES], const char *description,
                                  bool gives_mask, vastpix_split **split, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!pipeline || !inputs || !largest_part || !split)
        return vp_missing_argument(error);
    if (!(*split = malloc(sizeof **split)))
        return vp_no_memory(error);
    **split = (vastpix_split){.pipeline = pipeline};
    memcpy((*split)->largest_part.length, largest_part, sizeof(vp_extent));
    vp_arena_init(&(*split)->arena);
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, open_described(*split, inputs, description, gives_mask, error));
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

static vp_box box_of(const vastpix_box *given) {
    vp_box box;
    memcpy(box.start, given->start, sizeof box.start);
    memcpy(box.extent.length, given->length, sizeof box.extent.length);
    return box;
}

static bool lies_within(const vastpix_box *part, const int64_t whole[VP_AXES]) {
    for (int axis = 0; axis < VP_AXES; axis++)
        if (part->start[axis] < 0 || part->length[axis] < 1 ||
            part->length[axis] > whole[axis] - part->start[axis])
            return false;
    return true;
}

static vastpix_status check_part(const vastpix_split *split, size_t index, const vastpix_box *part,
                                 vastpix_error *error) {
    const vastpix_phase *phase = vastpix_split_phase(split, index);
    if (!phase || phase->kind == VASTPIX_PHASE_INPUT || phase->kind == VASTPIX_PHASE_SOLVE)
        return vp_usage(error, "phase %zu does not exist, or is not run on parts; see vastpix_split_phase",
                        index);
    const vp_box whole = vp_whole_job(&split->phases[index].graph);
    if (!lies_within(part, whole.extent.length))
        return vp_usage(error, "the part is empty, or reaches outside its array; see vastpix_split_phase");
    if (phase->kind == VASTPIX_PHASE_FINISH &&
        (part->length[VP_X] < phase->length[VP_X] || part->length[VP_Y] < phase->length[VP_Y]))
        return vp_usage(error, "phase %zu finishes a reduction, so its part is all of its array's rows",
                        index);
    for (int axis = 0; axis < VP_AXES && phase->kind >= VASTPIX_PHASE_SUMMARISE; axis++)
        if (part->length[axis] > phase->largest_part[axis])
            return vp_usage(error, "the part is larger than the phase's largest_part; cut the array finer");
    return VASTPIX_OK;
}

vastpix_status vastpix_split_boxes(const vastpix_split *split, size_t phase, const vastpix_box *part,
                                   vastpix_box *boxes, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    VP_TRY(split && part && boxes ? check_part(split, phase, part, error) : vp_missing_argument(error));
    const size_t count = split->phases[phase].info.operand_count + 1;
    const vp_box own = box_of(part);
    vp_box *found = calloc(count, sizeof *found);
    const bool are_found = found && vp_phase_boxes(split, &split->phases[phase], &own, found);
    for (size_t i = 0; are_found && i < count; i++) {
        memcpy(boxes[i].start, found[i].start, sizeof boxes->start);
        memcpy(boxes[i].length, found[i].extent.length, sizeof boxes->length);
    }
    free(found);
    return are_found ? VASTPIX_OK : vp_no_memory(error);
}

/* Threads share the phase's graph, and a backend may join halves in it, so the call gets a copy. */
static vastpix_status bind_part(vp_call *call, const vp_split_phase *phase, const vp_box *boxes,
                                void *const *arrays, vp_port *inputs, vastpix_error *error) {
    vp_graph *graph = &call->graph;
    *graph = phase->graph;
    if (!(graph->values = vp_arena_alloc(&call->arena, graph->count, sizeof *graph->values)))
        return vp_no_memory(error);
    memcpy(graph->values, phase->graph.values, graph->count * sizeof *graph->values);
    for (int i = 0; i < graph->input_count; i++) {
        const vp_value *input = &graph->values[i];
        const vp_box box = input->kind == VP_ARRAY ? boxes[i] : vp_whole_items(&input->shape, &boxes[i]);
        inputs[i].view = vp_packed_box(arrays[i], &input->shape, &box, 0);
    }
    const size_t last = phase->info.operand_count;
    const vastpix_phase_kind kind = phase->info.kind;
    call->output.view = kind == VASTPIX_PHASE_SCAN
                            ? vp_state_view(vp_result(graph)->op, arrays[last], &boxes[last])
                            : vp_packed_box(arrays[last], vp_result_shape(graph), &boxes[last], 0);
    if (kind >= VASTPIX_PHASE_SUMMARISE)
        call->summary = arrays[kind == VASTPIX_PHASE_APPLY ? last - 1 : last];
    /* The other kinds do too little with each sample to pay for its way to a GPU. */
    if (kind != VASTPIX_PHASE_FILTER)
        call->options.device = "cpu";
    return VASTPIX_OK;
}

static vastpix_status run_part(vp_call *call, const vastpix_split *split, size_t index,
                               const vastpix_box *given, void *const *arrays, vastpix_error *error) {
    VP_TRY(check_part(split, index, given, error));
    const vp_box part = box_of(given);
    const vp_split_phase *phase = &split->phases[index];
    for (size_t i = 0; i <= phase->info.operand_count; i++)
        if (!arrays[i])
            return vp_missing_argument(error);
    vp_box *boxes = vp_arena_alloc(&call->arena, phase->info.operand_count + 1, sizeof *boxes);
    vp_port *inputs = vp_arena_alloc(&call->arena, phase->graph.input_count, sizeof *inputs);
    if (!boxes || !inputs || !vp_phase_boxes(split, phase, &part, boxes))
        return vp_no_memory(error);
    VP_TRY(bind_part(call, phase, boxes, arrays, inputs, error));
    const vp_share share = vp_share_of(phase, &part);
    call->share = &share;
    call->inputs = inputs;
    const vastpix_status status = vp_dispatch(call, error);
    call->share = NULL;
    call->inputs = NULL;
    return status;
}

vastpix_status vastpix_split_run(const vastpix_split *split, size_t phase, const vastpix_box *part,
                                 void *const *arrays, const vastpix_options *options, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vp_call call;
    VP_TRY(split && part && arrays ? vp_begin_call(&call, split->pipeline, options, error)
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

static int64_t pixel_number(const vp_box *box, const vp_box *at) {
    int64_t number = 0;
    for (int axis = VP_AXES - 1; axis >= 0; axis--)
        number = number * box->extent.length[axis] + at->start[axis] - box->start[axis];
    return number;
}

vastpix_status vastpix_split_merge(const vastpix_split *split, size_t phase, const vastpix_box *to_box,
                                   void *to, const vastpix_box *from_box, const void *from,
                                   vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    const vp_op *op;
    VP_TRY(split && to_box && to && from_box && from ? find_op(split, phase, VASTPIX_PHASE_SCAN, &op, error)
                                                     : vp_missing_argument(error));
    const vastpix_phase *whole = &split->phases[phase].info;
    if (!lies_within(to_box, whole->length) || !lies_within(from_box, whole->length))
        return vp_usage(error, "a box is empty, or reaches outside its array; see vastpix_split_phase");
    const vp_box target = box_of(to_box), source = box_of(from_box);
    vp_box both = target;
    vp_clip_box(&both, &source);
    const vp_extent one_row = vp_flat_extent(whole->length[VP_X], 1);
    for (int64_t i = 0; i < vp_part_count(&both.extent, &one_row); i++) {
        const vp_box row = vp_part(&both, &one_row, i);
        vp_merge_words(op, 0, (uint64_t *)to + pixel_number(&target, &row) * whole->values,
                       (const uint64_t *)from + pixel_number(&source, &row) * whole->values,
                       row.extent.length[VP_X] * whole->values);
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
    const int64_t count = vp_pixel_count(&seams->grid) * seams->tile_words;
    vp_listener nobody = {.options = &(vastpix_options)VASTPIX_OPTIONS_INIT};
    VP_TRY(vp_accept_summary(seams, 0, words, count, error));
    VP_TRY(vp_solve_seams(seams, &nobody, error));
    return vp_fetch_answer(seams, 0, words, count, error);
}

vastpix_status vastpix_split_solve(const vastpix_split *split, size_t phase,
                                   const int64_t *const lengths[VASTPIX_AXES],
                                   const size_t counts[VASTPIX_AXES], void *pixels, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    const vp_op *op;
    VP_TRY(split && lengths && counts && pixels ? find_op(split, phase, VASTPIX_PHASE_SOLVE, &op, error)
                                                : vp_missing_argument(error));
    const vp_split_phase *solving = &split->phases[phase];
    vp_cuts cuts[VP_AXES];
    for (int axis = 0; axis < VP_AXES; axis++) {
        cuts[axis] = (vp_cuts){.length = (int64_t)counts[axis], .lengths = lengths[axis]};
        if (!lengths[axis] || !covers(cuts[axis], solving->info.largest_part[axis],
                                      vp_whole_box(&op->output).extent.length[axis]))
            return vp_usage(
                error, "the parts must add up to the array, and the largest be the phase's largest_part");
    }
    vp_seams seams;
    vastpix_status status = vp_open_seams(&seams, op, cuts, &solving->faces, VP_GIB, error);
    if (!status && seams.tile_words)
        status = solve(&seams, pixels, error);
    vp_close_seams(&seams);
    return status;
}
