#include "plan/graph.h"

#include "steps/gradient/gradient.h"
#include "steps/morphology/morphology.h"
#include "steps/wavelet/wavelet.h"
#include "steps/weighted/weighted.h"

#include <math.h>

vastpix_status vp_bind_stage(const vp_stage *stage, const vastpix_shape *input, const vastpix_shape *other,
                             vp_arena *arena, vp_op *op, vastpix_error *error) {
    *op = (vp_op){.step = stage->step, .params = stage->params, .input = *input, .output = *input};
    vastpix_status status = VASTPIX_OK;
    if (input->type == VASTPIX_I64 || (other && other->type == VASTPIX_I64)) {
        status = vp_usage(error, "i64 is only for a histogram's counts; convert the array to f64 or i32");
    } else if (other) {
        op->has_other = true;
        op->other_type = other->type;
        if (!vp_same_extent(input, other))
            status = vp_usage(error,
                              "the operands differ in shape: %s and %s; make their sizes and channels equal",
                              vp_describe_shape(input).text, vp_describe_shape(other).text);
    } else if (stage->other.kind == VP_FROM_NUMBER) {
        double number = stage->other.number, stored = vp_quantize(input->type, number);
        bool exact = stored == number || isnan(stored);
        op->other_is_number = true;
        op->other_number = exact ? stored : number;
        op->other_type = exact ? input->type : VASTPIX_F64;
    }
    if (!status)
        status = stage->step->bind(op, arena, error);
    if (status)
        vp_prefix_error(error, stage->step->info.name);
    return status;
}

static int add_node(vp_graph *graph, vp_node_kind kind, vastpix_shape shape, int first, int second) {
    graph->nodes[graph->count] = (vp_node){.kind = kind, .shape = shape, .operands = {first, second}};
    return graph->count++;
}

static int add_op(vp_graph *graph, const vp_op *op, int first, int second) {
    int node =
        add_node(graph, VP_NODE_STEP, op->output, op->step->ignores_samples ? VP_NO_NODE : first, second);
    graph->nodes[node].op = *op;
    return node;
}

/* For the steps that rewriting inserts, which take any input and have no table. */
static int add_step(vp_graph *graph, const vp_step *step, vp_params params, int first, int second) {
    vp_op op;
    vastpix_error unused;
    vp_bind_stage(&(vp_stage){.step = step, .params = params}, &graph->nodes[first].shape, NULL, NULL, &op,
                  &unused);
    return add_op(graph, &op, first, second);
}

static int add_wavelet(vp_graph *graph, const vp_step *step, int levels, int source) {
    int anchors = VP_NO_NODE;
    vastpix_shape lattice = graph->nodes[source].shape;
    lattice.width = vp_ceil_div(lattice.width, VP_LATTICE);
    lattice.height = vp_ceil_div(lattice.height, VP_LATTICE);
    if (levels > VP_WAVELET_LEVELS && (lattice.width > 1 || lattice.height > 1))
        anchors = add_wavelet(graph, step, levels - VP_WAVELET_LEVELS,
                              add_node(graph, VP_NODE_LATTICE, lattice, source, VP_NO_NODE));
    return add_step(graph, step, (vp_params){.levels = (int)vp_min(levels, VP_WAVELET_LEVELS)}, source,
                    anchors);
}

static int add_wavelet_edges(vp_graph *graph, const vp_op *op, int source) {
    bool integers = !vp_is_float(op->input.type);
    /* Under a negative level a kept sample's 0 would count as an edge; from i32 it is NaN instead. */
    if (integers && !op->params.level.otsu && op->params.level.value < 0)
        source =
            add_step(graph, &vp_step_cast, (vp_params){.type = VASTPIX_I32, .scale = 1}, source, VP_NO_NODE);
    int detail = add_wavelet(graph, &vp_step_wavelet_detail, op->params.levels, source);
    int edges =
        add_step(graph, &vp_step_threshold, (vp_params){.level = op->params.level}, detail, VP_NO_NODE);
    vp_op *threshold = &graph->nodes[edges].op;
    threshold->whole_numbers = integers;
    int64_t cell = (int64_t)1 << op->params.levels;
    if (!vp_is_float(threshold->input.type))
        threshold->ignored_zeros = vp_ceil_div(op->input.width, cell) * vp_ceil_div(op->input.height, cell);
    return edges;
}

/* `op` has to last as long as the graph. */
static int add_window(vp_graph *graph, const vp_op *op, int source) {
    if (vp_is_line(op) || op->params.shape != VP_RECT)
        return add_op(graph, op, source, VP_NO_NODE);
    vp_op lines[2];
    (vp_is_smoothing(op) ? vp_split_smoothing : vp_split_extreme)(op, lines);
    int columns = add_op(graph, &lines[1], add_op(graph, &lines[0], source, VP_NO_NODE), VP_NO_NODE);
    graph->nodes[columns].whole = op;
    return columns;
}

static int add_canny(vp_graph *graph, const vp_op *op, int source) {
    vp_op parts[VP_CANNY_PARTS];
    vp_split_canny(op, parts);
    for (int i = 0; i < VP_CANNY_PARTS; i++)
        source = add_op(graph, &parts[i], source, VP_NO_NODE);
    return source;
}

/* `ops` is the stage's op and room for two more, and lasts as long as the graph. */
static int add_rewritten(vp_graph *graph, vp_op ops[3], int source, int other) {
    const vp_op *op = &ops[0];
    switch (op->step->id) {
    case VP_STEP_fsdwt:
    case VP_STEP_ifsdwt: return add_wavelet(graph, op->step, op->params.levels, source);
    case VP_STEP_wavelet_edges: return add_wavelet_edges(graph, op, source);
    case VP_STEP_gaussian:
    case VP_STEP_box:
    case VP_STEP_erode:
    case VP_STEP_dilate: return add_window(graph, op, source);
    case VP_STEP_open:
    case VP_STEP_close:
        vp_split_opening(op, &ops[1]);
        return add_window(graph, &ops[2], add_window(graph, &ops[1], source));
    case VP_STEP_canny: return add_canny(graph, op, source);
    default: return add_op(graph, op, source, other);
    }
}

/* A stage's nodes: at most two lines for each half of an opening, or two for each group of wavelet levels. */
static int64_t most_nodes_of(const vp_stage *stage) {
    return vp_max(4, 1 + 2 * vp_ceil_div(stage->params.levels, VP_WAVELET_LEVELS));
}

void vp_join_lines(vp_graph *graph, bool (*has_kernel)(const vp_op *whole)) {
    for (vp_node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (!node->whole || !has_kernel(node->whole))
            continue;
        node->op = *node->whole;
        node->whole = NULL;
        node->operands[0] = graph->nodes[node->operands[0]].operands[0];
    }
}

static int add_pick(vp_graph *graph, int source, int first_channel, int channels) {
    vastpix_shape shape = graph->nodes[source].shape;
    shape.channels = channels;
    int node = add_node(graph, VP_NODE_PICK, shape, source, VP_NO_NODE);
    graph->nodes[node].first_channel = first_channel;
    return node;
}

static double opaque(vastpix_type type) {
    return vp_is_float(type) ? 1 : vp_type_max(type);
}

static void put_alpha_back(vp_graph *graph) {
    int colours = graph->count - 1;
    vastpix_shape input = graph->nodes[0].shape, result = graph->nodes[colours].shape;
    int alpha = add_pick(graph, 0, input.channels - 1, 1);
    if (result.type != input.type)
        alpha = add_step(graph, &vp_step_cast,
                         (vp_params){.type = result.type, .scale = opaque(result.type) / opaque(input.type)},
                         alpha, VP_NO_NODE);
    result.channels++;
    add_node(graph, VP_NODE_JOIN, result, colours, alpha);
}

static int operand_node(vp_operand operand, const int *input_nodes, const int *stage_nodes) {
    if (operand.kind == VP_FROM_STAGE)
        return stage_nodes[operand.index];
    return operand.kind == VP_FROM_INPUT ? input_nodes[operand.index] : VP_NO_NODE;
}

/* Follows the result back through the stages that it was made from. */
static void trace_result(const vastpix_pipeline *pipeline, const int *stage_nodes, const int *input_nodes,
                         vp_graph *graph) {
    graph->keeps_values = graph->keeps_brightness = true;
    for (int i = pipeline->stage_count - 1; i >= 0;) {
        const vp_stage *stage = &pipeline->stages[i];
        vastpix_type from = graph->nodes[operand_node(stage->source, input_nodes, stage_nodes)].shape.type;
        vastpix_type to = graph->nodes[stage_nodes[i]].shape.type;
        bool smooths = stage->step->keeps_meaning && from == to;
        bool scales = stage->step->id == VP_STEP_cast && stage->params.offset == 0;
        graph->keeps_values &= smooths || (scales && from == to && stage->params.scale == 1);
        graph->keeps_brightness &=
            smooths || (scales && fabs(stage->params.scale * opaque(from) / opaque(to) - 1) < 0.01);
        graph->drops_alpha |= stage->step->id == VP_STEP_gray || stage->step->id == VP_STEP_histogram;
        i = stage->source.kind == VP_FROM_STAGE ? stage->source.index : -1;
    }
}

vastpix_status vp_build_graph(const vastpix_pipeline *pipeline, const vastpix_shape *inputs,
                              const vp_alpha *alphas, vp_arena *arena, vp_graph *graph,
                              vastpix_error *error) {
    *graph = (vp_graph){.input_count = 1 + pipeline->further_input_count};
    int64_t most_nodes = alphas ? 2 * (int64_t)graph->input_count + 3 : graph->input_count;
    for (int i = 0; i < pipeline->stage_count; i++)
        most_nodes += most_nodes_of(&pipeline->stages[i]);
    graph->nodes = vp_arena_alloc(arena, most_nodes, sizeof *graph->nodes);
    int *stage_nodes = vp_arena_alloc(arena, pipeline->stage_count, sizeof *stage_nodes);
    int *input_nodes = vp_arena_alloc(arena, graph->input_count, sizeof *input_nodes);
    if (!graph->nodes || !stage_nodes || !input_nodes)
        return vp_no_memory(error);

    for (int i = 0; i < graph->input_count; i++)
        input_nodes[i] = add_node(graph, VP_NODE_INPUT, inputs[i], VP_NO_NODE, VP_NO_NODE);
    for (int i = 0; alphas && i < graph->input_count; i++)
        if (alphas[i] == VP_ALPHA_DROP || (alphas[i] == VP_ALPHA_KEEP && pipeline->stage_count))
            input_nodes[i] = add_pick(graph, i, 0, inputs[i].channels - 1);
    for (int i = 0; i < pipeline->stage_count; i++) {
        const vp_stage *stage = &pipeline->stages[i];
        int source = operand_node(stage->source, input_nodes, stage_nodes),
            other = operand_node(stage->other, input_nodes, stage_nodes);
        vp_op *ops = vp_arena_alloc(arena, 3, sizeof *ops);
        if (!ops)
            return vp_no_memory(error);
        VP_TRY(vp_bind_stage(stage, &graph->nodes[source].shape,
                             other == VP_NO_NODE ? NULL : &graph->nodes[other].shape, arena, ops, error));
        stage_nodes[i] = add_rewritten(graph, ops, source, other);
    }
    trace_result(pipeline, stage_nodes, input_nodes, graph);
    if (alphas && alphas[0] == VP_ALPHA_KEEP && pipeline->stage_count && !graph->drops_alpha)
        put_alpha_back(graph);
    graph->drops_alpha |= alphas && alphas[0] == VP_ALPHA_DROP;
    graph->part = vp_whole(vp_result_shape(graph));
    return VASTPIX_OK;
}

const char *vp_node_name(const vp_node *node) {
    switch (node->kind) {
    case VP_NODE_INPUT: return "input";
    case VP_NODE_LATTICE: return "lattice";
    case VP_NODE_PICK: return "channels";
    case VP_NODE_JOIN: return "alpha";
    default: return node->op.step->info.name;
    }
}

vp_rect vp_operand_rect(const vp_node *node, int operand, vp_rect rect) {
    if (node->kind == VP_NODE_LATTICE)
        return (vp_rect){rect.x * VP_LATTICE, rect.y * VP_LATTICE, (rect.width - 1) * VP_LATTICE + 1,
                         (rect.height - 1) * VP_LATTICE + 1};
    /* A wavelet step's second operand is its anchors: those of every cell that the rectangle touches. */
    if (operand == 1 && node->op.params.levels)
        return (vp_rect){rect.x / VP_LATTICE, rect.y / VP_LATTICE, vp_ceil_div(rect.width, VP_LATTICE) + 2,
                         vp_ceil_div(rect.height, VP_LATTICE) + 2};
    return vp_grow(rect, node->op.halo_x, node->op.halo_y);
}
