/* What the methods for three dimensions need around their kernels. */
#include "cpu/blocks.h"
#include "op/border.h"
#include "steps/median/cpu/methods.h"

static bool has_network(const vp_op *op) {
    return vp_choose_median(op, false) == VP_TILED_NETWORK;
}

int64_t KERNEL(volume_median_bytes)(const vp_op *op) {
    if (!has_network(op))
        return KERNEL(rank_volume_bytes)(op);
    const vp_network_spec spec = vp_volume_network(op);
    return vp_max(vp_block_scratch_bytes(op) + vp_program_slots(&spec) * VP_SLOT_BYTES,
                  vp_may_have_gaps(op) ? KERNEL(rank_volume_bytes)(op) : 0);
}

/* With `only_nan`, just the pieces that have a NaN among their results. */
static void rank_pieces(const vp_task *task, vp_rect rect, bool only_nan) {
    const int64_t width = only_nan ? VP_VOLUME_PIECE_WIDTH / 4 : VP_VOLUME_PIECE_WIDTH,
                  height = only_nan ? VP_VOLUME_PIECE_HEIGHT / 4 : VP_VOLUME_PIECE_HEIGHT;
    for (int64_t i = 0; i < vp_piece_count(rect, width, height); i++) {
        const vp_view piece = vp_subview(task->out, vp_piece(rect, width, height, i));
        for (int c = 0, channels = !only_nan || KERNEL(has_nan)(&piece) ? piece.channels : 0; c < channels;
             c++) {
            const vp_view input = vp_channel_view(&task->in[0], c, 1), out = vp_channel_view(&piece, c, 1);
            KERNEL(rank_volume)(task, &input, &out);
        }
    }
}

bool KERNEL(volume_median)(const vp_task *task) {
    const vp_op *op = task->op;
    const int64_t z = task->out->z.start;
    const bool shrinks = op->params.border == VP_SHRINK;
    if (!has_network(op) || (shrinks && (z < op->halo_z || z >= op->input.depth - op->halo_z))) {
        rank_pieces(task, vp_blank_frame(task), false);
        return true;
    }
    /* Once it is made, the kernel is sure to find it. */
    const vp_network_spec spec = vp_volume_network(op);
    if (!vp_find_program(&spec))
        return false;
    vp_apply_blocks(task, KERNEL(volume_network));
    /* Networks take only full windows, so the outputs that have others are redone. */
    vp_rect rect = task->out->rect, interior = vp_intersect(rect, vp_interior(op)), frame[4];
    for (int i = 0, count = shrinks ? vp_frame(rect, interior, frame) : 0; i < count; i++)
        rank_pieces(task, frame[i], false);
    if (vp_omits_nan(op))
        rank_pieces(task, op->params.border >= VP_BLANK ? interior : rect, true);
    return true;
}
