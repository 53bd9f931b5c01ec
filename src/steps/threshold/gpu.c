#include "cuda/scan.h"
#include "steps/threshold/levels.h"

#include "steps/threshold/gpu/otsu_args.h"

enum { SHARED_COUNTS = VP_USUAL_SHARED_BYTES / sizeof(uint32_t), BANKS = 32 };

static bool threshold_cells(vp_cell_kernel *kernel, const vp_task *task) {
    const vp_threshold_params *params = vp_threshold_of(task->op);
    const int channels = task->op->input.channels;
    vp_begin_pointwise(kernel, task->op, "threshold.cu", 1.5, 3);
    kernel->needs_channels = params->level.method;
    kernel->stands_alone = params->level.method && channels > VP_MAX_INTERLEAVED;
    vp_define(&kernel->launch.spec, "INVERT", params->invert);
    vp_define(&kernel->launch.spec, "LEVELS",
              !params->level.method            ? 0
              : channels <= VP_MAX_INTERLEAVED ? channels
                                               : kernel->samples);
    vp_describe_skipped(task->op, &kernel->launch);
    kernel->launch.args.numbers[0] = params->sample_level;
    kernel->launch.args.b = vp_pixel_plane(&task->in[1]);
    return true;
}

static vastpix_status launch_otsu_counts(const vp_launcher *launcher, const vp_task *task,
                                         vastpix_error *error) {
    const vp_threshold_params *params = vp_threshold_of(task->op);
    const int slices = (int)vp_ceil_div(task->out->rect.width, SHARED_COUNTS),
              bins = vp_real_bins(params->level);
    vp_launch launch;
    vp_begin_launch(&launch, "otsu_counts.cu", VP_SCAN_THREADS);
    vp_define(&launch.spec, "SHARED_COUNTS", SHARED_COUNTS);
    vp_define(&launch.spec, "COPIES", params->whole_numbers ? 0 : params->level.method == VP_LI ? 1 : BANKS);
    vp_define(&launch.spec, "MAX_REGISTERS", task->op->input.type == VASTPIX_F32 ? 64 : 0);
    VP_SET_OWN_ARGS(&launch, bins);
    vp_describe_skipped(task->op, &launch);
    launch.args.b = vp_pixel_plane(&task->in[1]);
    return vp_launch_scan(
        launcher, &launch, task->in[0], task->out,
        (vp_scan_layout){.interleaved = 1, .most_slices = slices, .nanoseconds = 0.005 * slices}, error);
}

/* One block would take longer over a bin for each value than the whole GPU takes to count them. */
static int64_t otsu_parts(const vp_op *op) {
    const bool has_few_bins = op->input.type == VASTPIX_U8 ||
                              (op->input.type >= VASTPIX_I32 && !vp_threshold_of(op)->whole_numbers);
    return has_few_bins ? 1 : 128;
}

static int64_t part_bytes(const vp_op *op, const vp_extent *tile) {
    return otsu_parts(op) > 1 ? vp_pixel_count(tile) * otsu_parts(op) * (int64_t)sizeof(vp_otsu_part) : 0;
}

static vastpix_status launch_otsu_level(const vp_launcher *launcher, const vp_task *task,
                                        vastpix_error *error) {
    const vp_threshold_params *params = vp_threshold_of(task->op);
    const vp_otsu_args own = {.ignored = params->ignored_zeros, .parts = (uintptr_t)task->scratch};
    /* Many channels fill the GPU as they are. */
    const int64_t parts = task->out->rect.height < launcher->multiprocessors ? otsu_parts(task->op) : 1;
    for (int stage = parts > 1 ? VP_SUM_PARTS : VP_CHOOSE_PART; stage < VP_OTSU_STAGES; stage++) {
        vp_launch launch;
        vp_begin_launch(&launch, "otsu_level.cu", VP_OTSU_BINS);
        vp_define(&launch.spec, "WHOLE_NUMBERS", params->whole_numbers);
        vp_define(&launch.spec, "PARTS", parts);
        VP_SET_OWN_ARGS(&launch, own);
        launch.args.run = stage;
        launch.blocks = stage == VP_CHOOSE_PART ? 1 : parts;
        VP_TRY(vp_launch_finish(launcher, &launch, task, error));
    }
    return VASTPIX_OK;
}

static vastpix_status launch_level(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    const vp_threshold_params *params = vp_threshold_of(task->op);
    const vp_word own = params->level.method == VP_MEAN_LEVEL ? vp_channel_samples(task->op)
                                                              : (vp_word)vp_real_bins(params->level);
    vp_launch launch;
    vp_begin_launch(&launch, "level.cu", VP_BIN_RUNS);
    vp_define(&launch.spec, "WHOLE_NUMBERS", params->whole_numbers);
    vp_define(&launch.spec, "METHOD", params->level.method);
    VP_SET_OWN_ARGS(&launch, own);
    return vp_launch_finish(launcher, &launch, task, error);
}

const vp_gpu_kernel vp_gpu_level = {.launch = launch_level, .file = "level.cu"};
const vp_gpu_kernel vp_gpu_threshold = {.cells = threshold_cells};
const vp_gpu_kernel vp_gpu_otsu_counts = {.launch = launch_otsu_counts, .file = "otsu_counts.cu"};
const vp_gpu_kernel vp_gpu_otsu_level = {
    .launch = launch_otsu_level, .file = "otsu_level.cu", .tile_scratch_bytes = part_bytes};
