/* The graph that steps lower themselves into. A node is an op with its operands, and it gives one or more
 * values. Values are numbered, and each depends only on earlier ones. */
#ifndef VP_GRAPH_H
#define VP_GRAPH_H

#include "op/step.h"

typedef struct {
    vp_value_kind kind;
    vastpix_shape shape;
    const vp_op *op; /* NULL for an input */
    vp_operands operands;
    int result; /* which of its node's results it is. Those have consecutive numbers */
    /* An op that equals this node and the one that gives its operand, and one that takes in the node before
     * those too. Or NULL. */
    const vp_op *joined[2];
    /* Another op that gives the same from other operands, if a backend has a kernel for it. Or NULL. */
    const vp_op *shortcut;
    vp_operands shortcut_operands;
    /* Later nodes read it from a store, and do not compute it on their way. */
    bool is_stored;
} vp_value;

struct vp_graph {
    vp_value *values;
    int count, input_count; /* the inputs come first */
    int result;
    const int *further_results; /* arrays that go to outputs of their own */
    int further_result_count;

    /* While it grows. After a failure nothing more is added, and value 0 stands in for each new one, so that
     * a step's `lower` needs no checks. */
    vp_arena *arena;
    int capacity;
    vastpix_status status;
    vastpix_error *error;
};

#define VP_OPERANDS(...) \
    ((vp_operands){.values = (const int[]){__VA_ARGS__}, \
                   .count = (int)VP_COUNT(((const int[]){__VA_ARGS__}))})

/* The graph lives in `arena`. `expected` is a guess at the number of values, and at least that of the inputs.
 */
vastpix_status vp_start_graph(vp_graph *graph, int expected, vp_arena *arena, vastpix_error *error);

/* Each of these returns the value of its first result. */
int vp_add_input(vp_graph *graph, vp_value_kind kind, const vastpix_shape *shape);
/* Adds a bound op as one node. */
int vp_add_node(vp_graph *graph, const vp_op *op, vp_operands operands);
/* Adds a bound op as the nodes that its step lowers it to. */
int vp_lower(vp_graph *graph, const vp_op *op, vp_operands operands);
/* Binds an op from vp_new_op, and lowers it. */
int vp_add_step(vp_graph *graph, vp_op *op, vp_operands operands);

/* For a value that is much smaller than its operands, or whose boxes lie elsewhere than those of its fellow
 * operands. Returns it. */
static inline int vp_stored(vp_graph *graph, int value) {
    graph->values[value].is_stored = graph->values[value].op != NULL;
    return value;
}

/* NULL after a failure, this one or an earlier one. */
void *vp_graph_alloc(vp_graph *graph, size_t count, size_t size);

/* Adds an op whose window is one row high, so that the kernels for images can run it across the planes. */
int vp_add_turned(vp_graph *graph, const vp_op *op, int source);

/* Adds two nodes in a row that together equal `whole`, such as the rows and the columns of a separable step.
 */
int vp_add_halves(vp_graph *graph, const vp_op *whole, const vp_op halves[2], int source);
/* Says that `whole` equals the value `last`, or its halves, and the node before. Returns `last`. */
int vp_offer_whole(vp_graph *graph, const vp_op *whole, int last);
/* Says that `op` gives the value from these operands too, without the nodes between. Returns the value. */
int vp_offer_shortcut(vp_graph *graph, int value, const vp_op *op, vp_operands operands);
/* Makes one node of such halves, and takes the shortcuts, wherever a backend has one kernel for the whole.
 * With `keeps_seams`, no shortcut replaces a seam step. */
void vp_join_halves(vp_graph *graph, bool (*has_kernel)(const vp_op *whole), bool keeps_seams);

static inline const vastpix_shape *vp_shape_of(const vp_graph *graph, int value) {
    return &graph->values[value].shape;
}

static inline const vp_value *vp_result(const vp_graph *graph) {
    return &graph->values[graph->result];
}

static inline const vastpix_shape *vp_result_shape(const vp_graph *graph) {
    return &vp_result(graph)->shape;
}

static inline bool vp_is_further_result(const vp_graph *graph, int value) {
    for (int i = 0; i < graph->further_result_count; i++)
        if (graph->further_results[i] == value)
            return true;
    return false;
}

/* An input counts as a window, since any box of it can be had. */
static inline vp_work vp_work_of(const vp_value *value) {
    return value->op ? value->op->step->work : VP_WINDOW;
}

static inline const char *vp_value_name(const vp_value *value) {
    return value->op ? value->op->step->info.name : "input";
}

#endif
