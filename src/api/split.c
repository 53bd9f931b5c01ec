/* The public functions of a job that is split over many machines. */
#include "plan/split.h"

#include "api/collector.h"
#include "api/dispatch.h"
#include "op/reduce.h"
#include "op/seam.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static vastpix_status make_phases(vastpix_split *split, const vastpix_shape *inputs,
                                  const vp_described *described, bool gives_mask, vastpix_error *error) {
    for (int i = 0; i <= split->pipeline->further_input_count; i++) {
        VP_TRY(vp_check_shape(&inputs[i], error));
        if (vp_is_empty(vp_whole(&inputs[i])))
            return vp_usage(error, "an empty array has no parts; use vastpix_run");
    }
    for (int axis = 0; axis < VP_AXES; axis++)
        if (split->largest_part.length[axis] < 1 || split->largest_part.length[axis] > VP_MAX_SIDE)
            return vp_usage(error, "a part's side is outside the limit of 1 to %" PRId64,
                            (int64_t)VP_MAX_SIDE);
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

/* Names and units are looked up while the graph is made, so the description need not last. */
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

static vastpix_status wrong_kind(size_t phase, vastpix_error *error) {
    return vp_usage(error, "phase %zu is not of the kind that this function takes; see vastpix_split_phase",
                    phase);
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
    if (!call->summary)
        call->output.view = kind == VASTPIX_PHASE_SCAN
                                ? vp_state_view(vp_result(graph)->op, arrays[last], &boxes[last])
                                : vp_packed_box(arrays[last], vp_result_shape(graph), &boxes[last], 0);
    /* The other kinds do too little with each sample to pay for its way to a GPU. */
    if (kind != VASTPIX_PHASE_FILTER)
        call->options.device = "cpu";
    return VASTPIX_OK;
}

/* `box` may be NULL. */
static vastpix_status check_message(const vastpix_message *message, const vp_box *box, vastpix_error *error) {
    const vp_message *content = message->data;
    if (!content || message->bytes < sizeof *content || content->count < 0 ||
        message->bytes != vp_message_bytes(content->count))
        return vp_usage(error, "a summary or an answer is not as it was made; pass on all of its bytes");
    return box && memcmp(box, &content->box, sizeof *box) != 0
               ? vp_usage(error, "the answer is that to another part")
               : VASTPIX_OK;
}

static vastpix_status check_answer(const vastpix_phase *phase, const vp_box *box,
                                   const vastpix_message *answer, vastpix_error *error) {
    for (int axis = 0; !answer && axis < phase->connected_axes; axis++)
        if (box->extent.length[axis] < phase->length[axis])
            return vp_usage(error,
                            "the part has neighbours, so it needs an answer; see vastpix_split_answer");
    return answer ? check_message(answer, box, error) : VASTPIX_OK;
}

static vastpix_status run_part(vp_call *call, const vastpix_split *split, size_t index,
                               const vastpix_box *given, void *const *arrays, vastpix_error *error) {
    VP_TRY(check_part(split, index, given, error));
    const vp_box part = box_of(given);
    const vp_split_phase *phase = &split->phases[index];
    const vastpix_phase_kind kind = phase->info.kind;
    if (!call->summary != (kind != VASTPIX_PHASE_SUMMARISE && kind != VASTPIX_PHASE_TALLY))
        return wrong_kind(index, error);
    if (kind == VASTPIX_PHASE_APPLY)
        VP_TRY(check_answer(&phase->info, &part, call->answer, error));
    for (size_t i = 0; i < phase->info.operand_count + !call->summary; i++)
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
                                 void *const *arrays, const vastpix_message *answer,
                                 const vastpix_options *options, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vp_call call;
    VP_TRY(split && part && arrays ? vp_begin_call(&call, split->pipeline, options, error)
                                   : vp_missing_argument(error));
    call.answer = answer;
    return vp_end_call(&call, run_part(&call, split, phase, part, arrays, error));
}

vastpix_status vastpix_split_summarise(const vastpix_split *split, size_t phase, const vastpix_box *part,
                                       void *const *arrays, vastpix_message *summary,
                                       const vastpix_options *options, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    vp_call call;
    if (!split || !part || !arrays || !summary)
        return vp_missing_argument(error);
    *summary = (vastpix_message){0};
    VP_TRY(vp_begin_call(&call, split->pipeline, options, error));
    call.summary = summary;
    return vp_end_call(&call, run_part(&call, split, phase, part, arrays, error));
}

static vastpix_status find_op(const vastpix_split *split, size_t phase, vastpix_phase_kind kind,
                              const vp_op **op, vastpix_error *error) {
    if (phase >= split->count || split->phases[phase].info.kind != kind)
        return wrong_kind(phase, error);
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

static vastpix_status check_summaries(const vastpix_message *summaries, size_t count, vastpix_error *error) {
    for (size_t i = 0; i < count; i++)
        VP_TRY(check_message(&summaries[i], NULL, error));
    return count ? VASTPIX_OK : vp_usage(error, "there are no summaries");
}

/* Fills `joined`, or if that is NULL, `answers`. */
static vastpix_status solve_parts(vp_seams *seams, const vastpix_phase *phase, vastpix_message *joined,
                                  const vastpix_message *answer, vastpix_message *answers,
                                  vastpix_error *error) {
    const vp_seam_solver *solver = seams->op->step->solver;
    const int64_t count = vp_pixel_count(&seams->grid);
    vp_listener nobody = {.options = &(vastpix_options)VASTPIX_OPTIONS_INIT};
    if (joined)
        return solver->summarise(seams, &nobody, joined, error);
    VP_TRY(check_answer(phase, &seams->area, answer, error));
    VP_TRY(solver->solve(seams, answer, &nobody, error));
    for (int64_t i = 0; i < count; i++)
        VP_TRY(solver->answer_part(seams, &seams->parts[i], &answers[i], error));
    return VASTPIX_OK;
}

static vastpix_status solve(const vastpix_split *split, size_t phase, const vastpix_message *summaries,
                            size_t count, vastpix_message *joined, const vastpix_message *answer,
                            vastpix_message *answers, vastpix_error *error) {
    const vp_op *op;
    VP_TRY(check_summaries(summaries, count, error));
    if (joined && !find_op(split, phase, VASTPIX_PHASE_TALLY, &op, error))
        return vp_join_tallies(op, summaries, (int64_t)count, joined, error);
    VP_TRY(find_op(split, phase, VASTPIX_PHASE_SOLVE, &op, error));
    vp_seams seams;
    vastpix_status status = vp_open_seams_of_parts(&seams, op, summaries, (int64_t)count, VP_GIB, error);
    status =
        status ? status : solve_parts(&seams, &split->phases[phase].info, joined, answer, answers, error);
    vp_close_seams(&seams);
    return status;
}

vastpix_status vastpix_split_join(const vastpix_split *split, size_t phase, const vastpix_message *summaries,
                                  size_t count, vastpix_message *joined, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!split || !summaries || !joined)
        return vp_missing_argument(error);
    *joined = (vastpix_message){0};
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, solve(split, phase, summaries, count, joined, NULL, NULL, error));
    return status;
}

vastpix_status vastpix_split_answer(const vastpix_split *split, size_t phase,
                                    const vastpix_message *summaries, size_t count,
                                    const vastpix_message *answer, vastpix_message *answers,
                                    vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (!split || !summaries || !answers)
        return vp_missing_argument(error);
    memset(answers, 0, count * sizeof *answers);
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, solve(split, phase, summaries, count, NULL, answer, answers, error));
    return status;
}

vastpix_status vastpix_split_table(const vastpix_split *split, const vastpix_message *summary,
                                   vastpix_table *table, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    const vp_op *op;
    VP_TRY(split && table ? find_op(split, split->count - 1, VASTPIX_PHASE_TALLY, &op, error)
                          : vp_missing_argument(error));
    vp_collector collector = vp_new_collector(table);
    if (!summary)
        return collector.taker.place(&collector.taker, op->columns, 0, &(vp_view){0}, error);
    VP_TRY(check_message(summary, NULL, error));
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, vp_finish_tally(op, summary, &collector.taker, error));
    return status;
}
