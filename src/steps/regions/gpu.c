/* The launches that find the regions of a tile; kernels/regions.cu says what each does. */
#include "cuda/cells.h"

enum { THREADS = 256, WORD = 32, RUNS_IN_A_WORD = WORD / 2 };
enum { IN_PATCHES, ACROSS_PATCHES, WEIGH, WRITE_LINKS, READ_LINKS, JUDGE };

/* Three bitmaps and room to align; then a parent and a weight for each run, and for one node more. */
int64_t vp_gpu_label_bytes(int64_t width, int64_t height) {
    return vp_add(vp_mul(vp_mul(vp_ceil_div(width, WORD), height), 16 + 8 * RUNS_IN_A_WORD), 8);
}

static vastpix_status launch_phase(const vp_launcher *launcher, const vp_launch *common, int phase,
                                   int64_t threads, vastpix_error *error) {
    vp_launch launch = *common;
    vp_define(&launch.spec, "PHASE", phase);
    launch.blocks = vp_ceil_div(threads, THREADS);
    return threads ? launcher->launch(launcher, &launch, error) : VASTPIX_OK;
}

/* `task` has one channel, which need not be packed. */
static vastpix_status write_kept(const vp_launcher *launcher, const vp_task *task,
                                 const vp_region_args *regions, vastpix_error *error) {
    vp_cell_kernel kernel = {
        .samples = vp_vector_samples(task->op), .rows = task->out.rect.height > 1 ? 2 : 1, .step = 1};
    kernel.planar = task->out.pixel_stride != task->out.channel_stride;
    vp_begin_launch(&kernel.launch, "kept.cu", THREADS);
    kernel.launch.args.b = vp_pixel_plane(&task->out);
    kernel.launch.args.own.regions = *regions;
    return vp_launch_cells(launcher, &kernel, task, error);
}

static vastpix_status label_channel(const vp_launcher *launcher, const vp_labelling *labelling, int channel,
                                    vastpix_error *error) {
    vp_op op = *labelling->task.op;
    op.input.channels = op.output.channels = 1;
    vp_task task = {.op = &op, .a = vp_channel_view(&labelling->task.a, channel, 1)};
    bool is_hysteresis = op.step->id == VP_STEP_hysteresis;
    int64_t across = vp_ceil_div(task.a.rect.width, WORD), height = task.a.rect.height,
            words = across * height;
    int64_t rim = vp_rim_length(labelling->rim), shift = 3;
    while (shift > 0 && across <= 1 << (shift - 1))
        shift--;
    while (shift < 8 && height <= THREADS >> (shift + 1))
        shift++;
    int64_t patches_across = vp_ceil_div(across, 1 << shift),
            patches = patches_across * vp_ceil_div(height, THREADS >> shift);

    vp_launch launch;
    vp_begin_launch(&launch, "regions.cu", THREADS);
    vp_define(&launch.spec, "A_TYPE", op.input.type);
    vp_define(&launch.spec, "HYSTERESIS", is_hysteresis);
    launch.args.a = vp_pixel_plane(&task.a);
    uintptr_t scratch = (uintptr_t)labelling->task.scratch;
    launch.args.own.regions = (vp_region_args){scratch,
                                               scratch + 16 * words,
                                               (uintptr_t)labelling->links + 4 * rim * channel,
                                               across,
                                               words,
                                               shift,
                                               patches_across,
                                               labelling->rim.across,
                                               labelling->rim.down,
                                               vp_min(op.params.min, INT32_MAX)};
    VP_TRY(launch_phase(launcher, &launch, IN_PATCHES, patches * THREADS, error));
    VP_TRY(launch_phase(launcher, &launch, ACROSS_PATCHES, words, error));
    VP_TRY(launch_phase(launcher, &launch, WEIGH, is_hysteresis ? 0 : words, error));
    if (labelling->surveys)
        return launch_phase(launcher, &launch, WRITE_LINKS, rim, error);
    VP_TRY(launch_phase(launcher, &launch, READ_LINKS, rim, error));
    VP_TRY(launch_phase(launcher, &launch, JUDGE, words, error));
    task.out = vp_channel_view(&labelling->task.out, channel, 1);
    task.a = is_hysteresis ? (vp_view){0} : task.a;
    return write_kept(launcher, &task, &launch.args.own.regions, error);
}

vastpix_status vp_launch_label(const vp_launcher *launcher, const vp_labelling *labelling,
                               vastpix_error *error) {
    for (int channel = 0; channel < labelling->task.a.channels; channel++)
        VP_TRY(label_channel(launcher, labelling, channel, error));
    return VASTPIX_OK;
}
