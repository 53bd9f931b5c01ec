#include "cuda/kernel.h"
#include "steps/flood/flood.h"

#include "steps/flood/gpu/relax_args.h"

enum { BLOCKS_PER_MULTIPROCESSOR = 8, MOST_BLOCKS = 4096, NEIGHBOUR_THREADS = 128, NEIGHBOUR_ROWS = 4 };

static void begin_launch(vp_launch *launch, const char *file, int threads, const vp_op *op) {
    vp_begin_launch(launch, file, threads);
    vp_define(&launch->spec, "A_TYPE", op->input.type);
    vp_define(&launch->spec, "RULE", vp_flood_of(op)->rule);
    vp_define(&launch->spec, "AXES", vp_flooded_axes(op));
}

static vp_relax_args lay_out_bricks(const vp_op *op, const vp_extent *tile) {
    vp_relax_args own = {.brick_count = (unsigned)tile->length[VP_BATCH],
                         .ring_mask = VP_RELAXING_THREADS - 1,
                         .cost = vp_flood_of(op)->cost};
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        own.extent[axis] = tile->length[axis];
        own.brick_count *= own.bricks[axis] =
            vp_ceil_div(tile->length[axis], vp_brick_side(vp_flooded_axes(op), axis));
    }
    /* Each brick and each block's ticket may have an entry at once. */
    while (own.ring_mask < own.brick_count + vp_min(own.brick_count, MOST_BLOCKS))
        own.ring_mask = 2 * own.ring_mask + 1;
    return own;
}

static int64_t queue_bytes(const vp_op *op, const vp_extent *tile) {
    const vp_relax_args own = lay_out_bricks(op, tile);
    return (int64_t)sizeof(vp_relax_counters) + 4 * ((int64_t)own.brick_count + own.ring_mask + 1);
}

static vp_plane channel_plane(const vp_view *view, const vp_box *tile, int channel) {
    const vp_view part = vp_box_view(view, tile), own = vp_channel_view(&part, channel, 1);
    return vp_pixel_plane(&own);
}

static vastpix_status relax_channel(const vp_launcher *launcher, const vp_task *task, const vp_view *states,
                                    int channel, vastpix_error *error) {
    const vp_box tile = vp_tile_of(task);
    vp_relax_args own = lay_out_bricks(task->op, &tile.extent);
    own.counters = (uintptr_t)task->scratch;
    own.flags = own.counters + sizeof(vp_relax_counters);
    own.ring = own.flags + 4ULL * own.brick_count;
    const int64_t resident = vp_min(
        launcher->multiprocessors * vp_plane_count(&tile.extent) * BLOCKS_PER_MULTIPROCESSOR, MOST_BLOCKS);
    for (int part = VP_CLEAR_QUEUE; part <= VP_RELAX_BRICKS; part++) {
        vp_launch launch;
        begin_launch(&launch, "relax.cu", VP_RELAXING_THREADS, task->op);
        vp_define(&launch.spec, "CORNERS",
                  part == VP_RELAX_BRICKS && vp_flood_of(task->op)->connectivity == VP_FULL);
        vp_define(&launch.spec, "PART", part);
        VP_SET_OWN_ARGS(&launch, own);
        launch.args.a = channel_plane(task->in, &tile, channel);
        launch.args.b = channel_plane(vp_bounds_of(task), &tile, channel);
        launch.args.out = channel_plane(states, &tile, channel);
        launch.blocks = part == VP_CLEAR_QUEUE    ? (own.ring_mask + 1) / VP_RELAXING_THREADS
                        : part == VP_START_STATES ? own.brick_count
                                                  : vp_min(own.brick_count, resident);
        launch.along_z = launch.along_batch = 1;
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

static vastpix_status launch_relax(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_box tile = vp_tile_of(task);
    const bool has_seams = vp_face_samples(task->faces);
    const vp_view states = has_seams ? vp_summarised(task->op, &tile, task->summary, false) : *task->out;
    if (has_seams && !task->summarises)
        return vp_launch_copy(launcher, task->out, &states, error);
    for (int channel = 0; channel < states.channels; channel++)
        VP_TRY(relax_channel(launcher, task, &states, channel, error));
    if (!has_seams)
        return VASTPIX_OK;
    const vp_view to = vp_summarised(task->op, &tile, task->summary, true),
                  from = vp_box_view(vp_bounds_of(task), &tile);
    return vp_launch_copy(launcher, &to, &from, error);
}

static double relax_nanoseconds(const vp_op *op) {
    return 0.012 * vp_flooded_axes(op);
}

const vp_gpu_kernel vp_gpu_relax = {.launch = launch_relax,
                                    .file = "relax.cu",
                                    .nanoseconds = relax_nanoseconds,
                                    .tile_scratch_bytes = queue_bytes};

static vastpix_status launch_neighbours(const vp_launcher *launcher, const vp_task *task,
                                        vastpix_error *error) {
    const vp_op *op = task->op;
    vp_launch launch;
    begin_launch(&launch, "neighbours.cu", NEIGHBOUR_THREADS, op);
    vp_define(&launch.spec, "CORNERS", vp_flood_of(op)->connectivity == VP_FULL);
    vp_describe_borders(op, &launch.args);
    launch.args.volume = vp_describe_volume(task, -1, 3);
    launch.args.a = vp_pixel_plane(task->in);
    launch.args.b = vp_pixel_plane(&task->in[1]);
    const vp_plane seeds = vp_pixel_plane(&task->in[op->operand_count - 1]);
    VP_SET_OWN_ARGS(&launch, seeds);
    const vp_rect rect = task->out->rect;
    const vp_window most = vp_launch_piece(launcher, rect, task->out->channels, vp_gpu_cost(op));
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++) {
        const vp_view out = vp_subview(task->out, vp_piece(rect, most.width, most.height, i));
        launch.args.out = vp_pixel_plane(&out);
        launch.args.run = (int)vp_ceil_div(out.rect.width * out.channels, NEIGHBOUR_THREADS);
        launch.blocks = launch.args.run * vp_ceil_div(out.rect.height, NEIGHBOUR_ROWS);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

const vp_gpu_kernel vp_gpu_neighbours = {.launch = launch_neighbours, .file = "neighbours.cu"};
