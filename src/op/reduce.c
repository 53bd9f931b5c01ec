#include "op/reduce.h"

void vp_bind_state(vp_op *op, vp_state_layout layout, int64_t words) {
    const vp_window whole = {.width = vp_max(op->input.width, 1), .height = vp_max(op->input.height, 1)};
    const bool is_whole = !layout.zone.width;
    layout.zone = is_whole ? whole
                           : (vp_window){.width = vp_min(layout.zone.width, whole.width),
                                         .height = vp_min(layout.zone.height, whole.height)};
    op->state = layout;
    const vp_rect zones = is_whole ? (vp_rect){0, 0, 1, 1} : vp_zones_of(op, vp_whole(&op->input));
    op->output = (vastpix_shape){.width = words,
                                 .height = vp_mul(vp_mul(zones.width, zones.height), layout.zone_rows),
                                 .channels = 1,
                                 .type = VASTPIX_I64,
                                 .batch = vp_reduced_batch(op)};
}

int vp_add_reduction(vp_graph *graph, const vp_op *op, vp_operands operands) {
    return vp_add_node(graph, op, vp_is_empty(vp_whole(&op->input)) ? (vp_operands){0} : operands);
}

vp_view vp_state_view(const vp_op *op, void *memory, const vp_box *zones) {
    vp_box rows = *zones;
    vp_set_plane(&rows,
                 (vp_rect){0, 0, op->output.width,
                           zones->extent.length[VP_X] * zones->extent.length[VP_Y] * op->state.zone_rows});
    return vp_packed_box(memory, &op->output, &rows, 0);
}

void vp_merge_words(const vp_op *op, int64_t first, uint64_t *to, const uint64_t *from, int64_t count) {
    const int64_t words = op->output.width;
    for (int64_t row = -(first % words), i = 0; i < count; row += words) {
        for (const int64_t end = vp_min(row + op->state.added_words, count); i < end; i++)
            to[i] += from[i];
        for (const int64_t end = vp_min(row + words, count); i < end; i++)
            to[i] = from[i] > to[i] ? from[i] : to[i];
    }
}
