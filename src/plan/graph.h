/* A pipeline bound to the shapes of its inputs, and rewritten into nodes that kernels can run on a tile. */
#ifndef VP_GRAPH_H
#define VP_GRAPH_H

#include "base/arena.h"
#include "plan/pipeline.h"
#include "steps/range/range.h"
#include "steps/regions/regions.h"

enum { VP_NO_NODE = -1 };

typedef enum {
    VP_NODE_INPUT,
    VP_NODE_STEP,
    VP_NODE_LATTICE, /* every VP_LATTICE-th sample of each axis */
    VP_NODE_PICK,    /* some of the operand's channels, from `first_channel` */
    VP_NODE_JOIN     /* the channels of both operands */
} vp_node_kind;

typedef struct {
    vp_node_kind kind;
    vastpix_shape shape;
    int operands[2];    /* earlier nodes, or VP_NO_NODE */
    vp_op op;           /* of a step */
    const vp_op *whole; /* if this is the columns of a separable step, whose rows are its operand */
    int first_channel;
    /* In a split job, what earlier phases found out about the whole operand: Otsu's level for each channel,
     * or the finite range as -low and high. */
    const double *known;
} vp_node;

/* The inputs are the first nodes, in the pipeline's order, and the result is the last. */
typedef struct {
    vp_node *nodes;
    int count, input_count;
    vp_rect part;     /* what is wanted of the result; all of it, but in a split job */
    bool drops_alpha; /* the main input's last channel has no part in the result */
    /* The result is the main input, at most smoothed: on the same scale, or on that of its own type. */
    bool keeps_values, keeps_brightness;
} vp_graph;

/* `other` is NULL unless the stage's second operand is an array. */
vastpix_status vp_bind_stage(const vp_stage *stage, const vastpix_shape *input, const vastpix_shape *other,
                             vp_arena *arena, vp_op *op, vastpix_error *error);

/* The steps do not see an input's last channel unless it is VP_ALPHA_FILTER. With VP_ALPHA_KEEP, that of the
 * main input is put back after them, rescaled to the result's type, unless one of them is gray or histogram.
 */
typedef enum { VP_ALPHA_KEEP, VP_ALPHA_FILTER, VP_ALPHA_DROP } vp_alpha;

/* `alphas` has an entry for each input, or is NULL if none has alpha. */
vastpix_status vp_build_graph(const vastpix_pipeline *pipeline, const vastpix_shape *inputs,
                              const vp_alpha *alphas, vp_arena *arena, vp_graph *graph, vastpix_error *error);

/* Makes one node of the rows and the columns of each separable step for which `has_kernel` holds. */
void vp_join_lines(vp_graph *graph, bool (*has_kernel)(const vp_op *whole));

static inline const vastpix_shape *vp_result_shape(const vp_graph *graph) {
    return &graph->nodes[graph->count - 1].shape;
}

static inline bool vp_is_step(const vp_node *node, vp_step_id id) {
    return node->kind == VP_NODE_STEP && node->op.step->id == id;
}

static inline bool vp_needs_otsu(const vp_node *node) {
    return node->kind == VP_NODE_STEP && node->op.params.level.otsu && !node->known;
}

static inline bool vp_awaits_range(const vp_node *node) {
    return node->kind == VP_NODE_STEP && vp_needs_range(&node->op) && !node->known;
}

static inline bool vp_has_regions(const vp_node *node) {
    return node->kind == VP_NODE_STEP && vp_weighs_regions(&node->op);
}

/* True if all of its first operand must be seen before any of the node is of use. */
static inline bool vp_sees_whole_operand(const vp_node *node) {
    return node->kind == VP_NODE_LATTICE || vp_needs_otsu(node) || vp_awaits_range(node) ||
           vp_has_regions(node);
}

const char *vp_node_name(const vp_node *node);

/* What `rect` of the node needs of operand 0 or 1, before it is cut to the operand's extent. */
vp_rect vp_operand_rect(const vp_node *node, int operand, vp_rect rect);

#endif
