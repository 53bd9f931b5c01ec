#include "cuda/bricks.h"

#include "op/window.h"

#include <stdlib.h>

/* The rest of shared memory lists the planes. A thread has a bit of one word for each sample that it fetches
 * of a plane. */
enum { RING_BYTES = 47 << 10, BRICK_PLANES = 32, MOST_FETCHED = 64 };

/* A brick's rows are at least 128 bytes long. */
static int threads_across(const vp_brick *brick) {
    return brick->halves * brick->lane_bytes == 4 ? 64 : 32;
}

static int brick_rows(const vp_brick *brick) {
    return VP_BRICK_THREADS / threads_across(brick) * brick->cell_rows;
}

static bool fits(const vp_op *op, const vp_brick *brick) {
    const vp_window size = op->params.size;
    const int64_t lanes = (threads_across(brick) + size.width - 1) * (brick_rows(brick) + size.height - 1);
    return lanes * brick->lane_bytes * (size.depth - 1 + brick->cell_planes) <= RING_BYTES &&
           lanes * brick->halves <= (int64_t)MOST_FETCHED * VP_BRICK_THREADS;
}

bool vp_fit_brick(const vp_op *op, vp_brick *brick) {
    while (!fits(op, brick)) {
        int *longer = brick->cell_planes >= brick->cell_rows ? &brick->cell_planes : &brick->cell_rows;
        if (!(*longer /= 2))
            return false;
    }
    return true;
}

vastpix_status vp_launch_bricks(const vp_launcher *launcher, const vp_task *task, const vp_brick *brick,
                                const vp_launch *begun, vastpix_error *error) {
    const vp_op *op = task->op;
    const vp_rect rect = task->out->rect, window = vp_window_rect(op);
    const int64_t turns = BRICK_PLANES / brick->cell_planes, front = vp_window_front(op);
    vp_launch launch = *begun;
    vp_kernel_spec *spec = &launch.spec;
    vp_define(spec, "A_TYPE", op->input.type);
    vp_define(spec, "OUT_TYPE", op->output.type);
    vp_define(spec, "ROW_THREADS", threads_across(brick));
    vp_define(spec, "HALVES", brick->halves);
    vp_define(spec, "CELL_ROWS", brick->cell_rows);
    vp_define(spec, "CELL_PLANES", brick->cell_planes);
    vp_define(spec, "TURNS", turns);
    vp_define(spec, "LEFT", -window.x);
    vp_define(spec, "RIGHT", vp_right(window) - 1);
    vp_define(spec, "UP", -window.y);
    vp_define(spec, "DOWN", vp_bottom(window) - 1);
    vp_define(spec, "FRONT", -front);
    vp_define(spec, "BACK", front + op->params.size.depth - 1);
    const int64_t reach = vp_mul(llabs(task->in[0].row_stride) + task->in[0].pixel_stride,
                                 2 * (window.height + window.width + VP_BRICK_THREADS));
    vp_define(spec, "NEAR", reach <= INT32_MAX);
    vp_describe_borders(op, &launch.args);
    launch.args.volume = vp_describe_volume(task, front, op->params.size.depth);
    launch.args.a = vp_pixel_plane(&task->in[0]);
    launch.along_z = vp_ceil_div(task->out->z.length, turns * brick->cell_planes);
    const vp_window most = vp_launch_piece(launcher, rect, op->input.channels, vp_gpu_nanoseconds(op, 0.01));
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++) {
        const vp_view out = vp_subview(task->out, vp_piece(rect, most.width, most.height, i));
        launch.args.out = vp_pixel_plane(&out);
        launch.blocks =
            vp_piece_count(out.rect, (int64_t)threads_across(brick) * brick->halves, brick_rows(brick)) *
            out.channels;
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}
