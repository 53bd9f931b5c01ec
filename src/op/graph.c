#include "op/graph.h"

#include <string.h>

void *vp_graph_alloc(vp_graph *graph, size_t count, size_t size) {
    void *memory = graph->status ? NULL : vp_arena_alloc(graph->arena, count, size);
    if (!memory && !graph->status)
        graph->status = vp_no_memory(graph->error);
    return memory;
}

vastpix_status vp_start_graph(vp_graph *graph, int expected, vp_arena *arena, vastpix_error *error) {
    *graph = (vp_graph){.arena = arena, .capacity = expected, .error = error};
    graph->values = vp_graph_alloc(graph, expected, sizeof *graph->values);
    return graph->status;
}

static bool make_room(vp_graph *graph, int more) {
    if (graph->count + more > graph->capacity) {
        vp_value *values = vp_graph_alloc(graph, 2 * (size_t)(graph->count + more), sizeof *values);
        if (!values)
            return false;
        graph->values = memcpy(values, graph->values, graph->count * sizeof *values);
        graph->capacity = 2 * (graph->count + more);
    }
    return true;
}

int vp_add_input(vp_graph *graph, vp_value_kind kind, const vastpix_shape *shape) {
    graph->values[graph->count++] = (vp_value){.kind = kind, .shape = *shape};
    return graph->input_count++;
}

/* Makes `operands` point at a copy too. NULL after a failure. */
static const vp_op *keep(vp_graph *graph, const vp_op *op, vp_operands *operands) {
    vp_op *kept = vp_graph_alloc(graph, 1, sizeof *kept + operands->count * sizeof(int));
    if (!kept)
        return NULL;
    *kept = *op;
    kept->operand_count = operands->count;
    int *values = (int *)(kept + 1);
    for (int k = 0; k < operands->count; k++)
        values[k] = operands->values[k];
    operands->values = values;
    return kept;
}

int vp_add_node(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const vp_op *kept = keep(graph, op, &operands);
    if (!kept || !make_room(graph, 1 + op->more_output_count))
        return 0;
    const int first = graph->count;
    for (int result = 0; result <= op->more_output_count; result++)
        graph->values[graph->count++] =
            (vp_value){.kind = op->step->gives,
                       .shape = result ? op->more_outputs[result - 1] : op->output,
                       .op = kept,
                       .operands = operands,
                       .result = result};
    return first;
}

int vp_lower(vp_graph *graph, const vp_op *op, vp_operands operands) {
    return (op->step->lower ? op->step->lower : vp_add_node)(graph, op, operands);
}

int vp_add_step(vp_graph *graph, vp_op *op, vp_operands operands) {
    if (!graph->status && op->step->bind)
        graph->status = op->step->bind(op, graph->arena, graph->error);
    return graph->status ? 0 : vp_lower(graph, op, operands);
}

static void turn(vastpix_shape *shape) {
    const int64_t height = shape->height;
    shape->height = shape->depth;
    shape->depth = height;
}

int vp_add_turned(vp_graph *graph, const vp_op *op, int source) {
    vp_op *turned = vp_graph_alloc(graph, 1, sizeof *turned), node = *op;
    if (!turned)
        return 0;
    node.turned = memcpy(turned, op, sizeof *op);
    turn(&turned->input);
    turn(&turned->output);
    turned->params.size.height = op->params.size.depth;
    turned->params.size.depth = 1;
    turned->halo_y = op->halo_z;
    turned->extra_blank_y = op->extra_blank_z;
    turned->halo_z = turned->extra_blank_z = 0;
    return vp_add_node(graph, &node, VP_OPERANDS(source));
}

int vp_add_halves(vp_graph *graph, const vp_op *whole, const vp_op halves[2], int source) {
    const int first = vp_add_node(graph, &halves[0], VP_OPERANDS(source));
    const int second = vp_add_node(graph, &halves[1], VP_OPERANDS(first));
    return vp_offer_whole(graph, whole, second);
}

int vp_offer_whole(vp_graph *graph, const vp_op *whole, int last) {
    vp_op *joined = vp_graph_alloc(graph, 1, sizeof *joined);
    if (joined) {
        *joined = *whole;
        graph->values[last].joined[graph->values[last].joined[0] != NULL] = joined;
    }
    return last;
}

int vp_offer_shortcut(vp_graph *graph, int value, const vp_op *op, vp_operands operands) {
    graph->values[value].shortcut = keep(graph, op, &operands);
    graph->values[value].shortcut_operands = operands;
    return value;
}

void vp_join_halves(vp_graph *graph, bool (*has_kernel)(const vp_op *whole), bool keeps_seams) {
    for (vp_value *value = graph->values; value < graph->values + graph->count; value++) {
        if (value->shortcut && !(keeps_seams && vp_work_of(value) == VP_SEAM) &&
            !vp_is_further_result(graph, value->operands.values[0]) && has_kernel(value->shortcut)) {
            value->op = value->shortcut;
            value->operands = value->shortcut_operands;
        }
        while (value->joined[0] && has_kernel(value->joined[0])) {
            value->op = value->joined[0];
            value->joined[0] = value->joined[1];
            value->joined[1] = NULL;
            value->operands = graph->values[value->operands.values[0]].operands;
        }
    }
}
