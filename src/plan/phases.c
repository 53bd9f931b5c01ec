#include "plan/phases.h"

int vp_phases_of(const vp_graph *graph, int value, vp_phase *phases) {
    const vp_value *made = &graph->values[value];
    switch (vp_work_of(made)) {
    case VP_REDUCE: phases[0] = (vp_phase){.kind = VASTPIX_PHASE_SCAN, .value = value}; return 1;
    case VP_TALLY: phases[0] = (vp_phase){.kind = VASTPIX_PHASE_TALLY, .value = value}; return 1;
    case VP_SEAM:
        phases[0] = (vp_phase){.kind = VASTPIX_PHASE_SUMMARISE, .value = value};
        phases[1] = (vp_phase){.kind = VASTPIX_PHASE_SOLVE, .value = value};
        phases[2] = (vp_phase){.kind = VASTPIX_PHASE_APPLY, .value = value};
        return 3;
    default:
        phases[0] = (vp_phase){.kind = made->kind == VP_ARRAY ? VASTPIX_PHASE_FILTER : VASTPIX_PHASE_FINISH,
                               .value = value};
        return 1;
    }
}

vp_box vp_whole_job(const vp_graph *graph) {
    const vp_value *result = vp_result(graph);
    return vp_whole_box(vp_scans(result->op) ? &result->op->input : &result->shape);
}

void vp_find_needed_boxes(const vp_graph *graph, const vp_box *part, vp_box *boxes) {
    for (int i = 0; i < graph->count; i++)
        boxes[i] = (vp_box){0};
    boxes[graph->result] = *part;
    for (int i = 0; i < graph->further_result_count; i++)
        boxes[graph->further_results[i]] = vp_whole_box(vp_shape_of(graph, graph->further_results[i]));
    for (int i = graph->count - 1; i >= 0; i--) {
        const vp_value *value = &graph->values[i];
        if (i != graph->result && vp_box_is_empty(&boxes[i]))
            continue;
        const bool is_window = value->kind == VP_ARRAY && vp_work_of(value) == VP_WINDOW;
        /* A value that pools a batch is not tied to the items that want it. */
        const vp_box wanted = boxes[i];
        if (is_window || (i == graph->result && value->kind == VP_ARRAY))
            vp_clip_to_shape(&boxes[i], &value->shape);
        else
            boxes[i] = vp_whole_items(&value->shape, &wanted);
        const bool has_items = value->shape.batch || i == graph->result;
        for (int k = 0; k < value->operands.count; k++) {
            const vp_value *operand = &graph->values[value->operands.values[k]];
            vp_box needed =
                has_items ? vp_whole_items(&operand->shape, &wanted) : vp_whole_box(&operand->shape);
            if (operand->kind == VP_ARRAY && (is_window || i == graph->result)) {
                needed = is_window ? boxes[i] : *part;
                vp_operand_box(value->op, k, false, &needed);
            }
            vp_widen_box(&boxes[value->operands.values[k]], &needed);
        }
    }
}
