/* The two kinds of node that flood.h describes. */
#include "op/reference.h"
#include "op/window.h"
#include "steps/flood/flood.h"

vp_view vp_summarised(const vp_op *op, const vp_box *tile, const int32_t *summary, bool bounds) {
    const int64_t bytes = vp_pixel_count(&tile->extent) * vp_pixel_bytes(&op->output);
    return vp_packed_box((uint8_t *)summary + bounds * bytes, &op->output, tile, 0);
}

static const vp_step relax_step = {.info = {.name = "relax"},
                                   .spans_planes = true,
                                   .work = VP_SEAM,
                                   .spilled_nanoseconds = 25,
                                   .solver = &vp_block_solver,
                                   VP_KERNELS(relax)};

int vp_add_relaxing(vp_graph *graph, vp_flood_params params, vp_operands operands) {
    vp_op op = vp_new_op(&relax_step, vp_shape_of(graph, operands.values[0]));
    *vp_flood_of(&op) = params;
    return vp_add_node(graph, &op, operands);
}

typedef struct {
    bool has_higher, has_lower, has_equal_without_class;
    int32_t equal, best; /* a bit for each such neighbour */
} surroundings;

static surroundings look_around(const vp_task *task, vp_point at) {
    const vp_flood_params *params = vp_flood_of(task->op);
    const bool has_second = params->rule == VP_SPOIL_PEAKS || params->rule == VP_LINK_UPWARDS;
    const double own = vp_get(task->in, at);
    double best_height = own, best_second = has_second ? vp_get(&task->in[1], at) : 0;
    vp_view whole = {.rect = vp_whole(&task->op->input), .z.length = vp_max(task->op->input.depth, 1)};
    surroundings found = {0};
    at.plane += task->out->z.start;
    for (int index = 0; index < VP_CUBE; index++) {
        vp_point near;
        if (!vp_find_neighbour(&whole, at, index, params->connectivity == VP_FACES, &near))
            continue;
        near.plane -= task->out->z.start;
        const double height = vp_get(task->in, near), second = has_second ? vp_get(&task->in[1], near) : 0;
        found.has_higher |= height > own;
        found.has_lower |= height < own;
        found.has_equal_without_class |= height == own && second == 0;
        found.equal |= (height == own) << index;
        if (height > best_height || (height == best_height && second > best_second)) {
            best_height = height;
            best_second = second;
            found.best = 1 << index;
        }
    }
    return found;
}

static double neighbours_at(const vp_task *task, vp_point at) {
    const int rule = vp_flood_of(task->op)->rule;
    const surroundings around = look_around(task, at);
    if (rule == VP_FIND_PEAKS)
        return around.has_higher || !(vp_get(task->in, at) > vp_lowest(task->in->type)) ? 0
               : around.has_lower                                                       ? VP_WEIGHTY_CLASS
                                                                                        : VP_WEIGHTLESS_CLASS;
    const double second = vp_get(&task->in[1], at);
    if (rule == VP_SPOIL_PEAKS)
        return second != 0 && around.has_equal_without_class ? VP_SPOILING_CLASS : second;
    if (rule == VP_LINK_LEVELS)
        return second < 0 ? 0 : second > 0 || around.has_higher ? ~VP_STARTING_STATE : around.equal;
    const int32_t seed = (int32_t)vp_get(&task->in[2], at);
    return seed > 0 ? ~seed : second == 0 ? 0 : around.best;
}

static bool neighbours_reference(const vp_task *task) {
    return vp_apply_to_all(task, neighbours_at);
}

static const vp_step neighbours_step = {.info = {.name = "neighbours"},
                                        .spans_planes = true,
                                        .reference = neighbours_reference,
                                        VP_KERNELS(neighbours)};

int vp_add_neighbours(vp_graph *graph, int rule, int connectivity, vp_operands operands) {
    vp_op op = vp_new_op(&neighbours_step, vp_shape_of(graph, operands.values[0]));
    *vp_flood_of(&op) = (vp_flood_params){.connectivity = connectivity, .rule = rule};
    op.output.type = rule < VP_LINK_LEVELS ? VASTPIX_U8 : VASTPIX_I32;
    vp_set_halo_of_one(&op);
    return vp_add_node(graph, &op, operands);
}
