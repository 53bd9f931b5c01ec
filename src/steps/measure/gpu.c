#include "cuda/kernel.h"
#include "op/task.h"
#include "steps/measure/measure.h"

#include "steps/measure/gpu/measure_args.h"

enum { THREADS = 256, FINISHING_THREADS = 64 };

static vp_measure_args describe_rows(const vp_task *task) {
    return (vp_measure_args){.of = *vp_measuring_of(task->op),
                             .keys = (uintptr_t)task->tally->keys,
                             .rows = (uintptr_t)task->tally->rows,
                             .list = (uintptr_t)task->scratch,
                             .count = task->tally->count,
                             .item = task->tally->item};
}

/* A block for each band of `rows` rows of each plane. */
static vastpix_status launch_bands(const vp_launcher *launcher, vp_launch *launch, const vp_view *labels,
                                   int64_t height, int rows, vp_measure_args own, vastpix_error *error) {
    own.z = labels->z.start;
    own.blocks_across = vp_ceil_div(labels->rect.width, THREADS);
    own.plane_blocks = own.blocks_across * vp_ceil_div(height, rows);
    VP_SET_OWN_ARGS(launch, own);
    launch->args.a = vp_pixel_plane(labels);
    launch->blocks = own.plane_blocks * labels->z.length;
    launch->along_z = 1;
    return launcher->launch(launcher, launch, error);
}

static vastpix_status list_labels(const vp_launcher *launcher, const vp_task *task, const vp_view *labels,
                                  vastpix_error *error) {
    vp_launch launch;
    vp_begin_launch(&launch, "list_labels.cu", THREADS);
    vp_define(&launch.spec, "A_TYPE", labels->type);
    VP_TRY(vp_launch_zero_words(launcher, task->scratch, 2, error));
    return launch_bands(launcher, &launch, labels, labels->rect.height, VP_LISTED_ROWS, describe_rows(task),
                        error);
}

static vastpix_status add_to_rows(const vp_launcher *launcher, const vp_task *task, const vp_view *labels,
                                  vastpix_error *error) {
    vp_measure_args own = describe_rows(task);
    own.owned_width = (int)task->out->rect.width;
    own.owned_height = (int)task->out->rect.height;
    for (; own.channel < vp_max(own.of.channels, 1); own.channel++) {
        vp_launch launch;
        vp_begin_launch(&launch, "measure.cu", THREADS);
        vp_define(&launch.spec, "LABEL_TYPE", labels->type);
        vp_define(&launch.spec, "A_TYPE", own.of.channels ? task->in[1].type : VASTPIX_U8);
        vp_define(&launch.spec, "INTENSITIES", own.of.channels > 0);
        vp_define(&launch.spec, "SHAPES", !own.channel);
        vp_define(&launch.spec, "OUTLINES", !own.channel && own.of.has_outline);
        if (own.of.channels) {
            const vp_view channel = vp_channel_view(&task->in[1], own.channel, 1),
                          part = vp_subview(&channel, task->out->rect);
            launch.args.b = vp_pixel_plane(&part);
        }
        VP_TRY(launch_bands(launcher, &launch, labels, own.owned_height, VP_MEASURED_ROWS, own, error));
    }
    return VASTPIX_OK;
}

static vastpix_status finish_rows(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_measure_args own = describe_rows(task);
    vp_launch launch;
    vp_begin_launch(&launch, "finish_objects.cu", FINISHING_THREADS);
    VP_SET_OWN_ARGS(&launch, own);
    launch.args.out = vp_pixel_plane(task->out);
    launch.blocks = vp_ceil_div(own.count, FINISHING_THREADS);
    return launcher->launch(launcher, &launch, error);
}

/* After the components' own scratch come the labels that they write. */
static int64_t labels_offset(const vp_op *op, const vp_extent *tile) {
    return vp_round_up(vp_gpu_component_bytes(op, tile), VP_SCRATCH_ALIGNMENT);
}

static int64_t label_row_bytes(const vp_extent *extent) {
    return vp_round_up(extent->length[VP_X], 4) * (int64_t)sizeof(int32_t);
}

static vastpix_status launch_measure(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    if (task->summarises)
        return vp_launch_labels(launcher, task, NULL, error);
    if (task->tally->stage == VP_FINISH_ROWS)
        return finish_rows(launcher, task, error);
    vp_box box = vp_tile_of(task);
    const vp_extent tile = box.extent;
    box.extent = vp_measured_extent(task->op, &box);
    vp_view labels = vp_box_view(task->in, &box);
    if (task->tally->stage == VP_LIST_KEYS)
        return list_labels(launcher, task, &labels, error);
    if (task->op->step->solver) {
        labels = vp_packed_box(task->scratch + labels_offset(task->op, &tile),
                               &(vastpix_shape){.channels = 1, .type = VASTPIX_I32}, &box,
                               label_row_bytes(&box.extent));
        VP_TRY(vp_launch_labels(launcher, task, &labels, error));
    }
    return add_to_rows(launcher, task, &labels, error);
}

static int64_t scratch_bytes(const vp_op *op, const vp_extent *tile) {
    const vp_extent most = vp_measured_extent(op, &(vp_box){.extent = *tile});
    return op->step->solver
               ? vp_add(labels_offset(op, tile),
                        vp_mul(label_row_bytes(&most), vp_mul(most.length[VP_Y], most.length[VP_Z])))
               : vp_list_bytes(op, tile);
}

static double nanoseconds(const vp_op *op) {
    return 0.008 + 0.004 * vp_measuring_of(op)->channels;
}

static bool joins(const vp_op *whole) {
    (void)whole;
    return true;
}

const vp_gpu_kernel vp_gpu_measure = {.launch = launch_measure,
                                      .file = "measure.cu",
                                      .nanoseconds = nanoseconds,
                                      .tile_scratch_bytes = scratch_bytes,
                                      .joins = joins};
