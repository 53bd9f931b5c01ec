/* The launches that find the regions of a tile; gpu/regions.cu says what each does. */
#include "steps/regions/gpu.h"

enum { THREADS = 256, WORD = VP_MARK_WORD, RUNS_IN_A_WORD = WORD / 2 };
enum { IN_PATCHES, ACROSS_PATCHES, WEIGH, WRITE_LINKS, READ_LINKS, JUDGE };

/* Three bitmaps and room to align; then a parent and a weight for each run, and for one node more. */
static int64_t forest_bytes(const vp_op *op, const vp_extent *tile) {
    (void)op;
    const int64_t width = tile->length[VP_X], height = vp_mul(tile->length[VP_Y], vp_plane_count(tile));
    return vp_add(vp_mul(vp_mul(vp_ceil_div(width, WORD), height), 16 + 8 * RUNS_IN_A_WORD), 8);
}

static vastpix_status launch_part(const vp_launcher *launcher, const vp_launch *common, int part,
                                  int64_t threads, vastpix_error *error) {
    vp_launch launch = *common;
    vp_define(&launch.spec, "PART", part);
    launch.blocks = vp_ceil_div(threads, THREADS);
    launch.args.count = (unsigned)threads;
    /* The faces are those of all planes together. */
    launch.along_z = part == WRITE_LINKS || part == READ_LINKS;
    return threads ? launcher->launch(launcher, &launch, error) : VASTPIX_OK;
}

int vp_patch_shift(int threads, int64_t words_across, int64_t height) {
    int shift = 3;
    while (shift > 0 && words_across <= 1 << (shift - 1))
        shift--;
    while (2 << shift <= threads && height <= threads >> (shift + 1))
        shift++;
    return shift;
}

vastpix_status vp_launch_kept(const vp_launcher *launcher, const vp_op *of, const vp_view *samples,
                              const vp_view *out, const vp_region_args *marks, vastpix_error *error) {
    vp_op op = *of;
    op.input.channels = op.output.channels = 1;
    op.input.type = op.output.type;
    op.operand_count = samples != NULL;
    const vp_view in[2] = {samples ? *samples : (vp_view){0}};
    vp_cell_kernel kernel = {
        .samples = vp_vector_samples(&op), .rows = out->rect.height > 1 ? 2 : 1, .step = 1};
    kernel.planar = out->pixel_stride != out->channel_stride;
    vp_begin_launch(&kernel.launch, "kept.cu", THREADS);
    kernel.launch.args.b = vp_pixel_plane(out);
    VP_SET_OWN_ARGS(&kernel.launch, *marks);
    return vp_launch_cells(launcher, &kernel, &(vp_task){.op = &op, .in = in, .out = out}, error);
}

static vastpix_status label_channel(const vp_launcher *launcher, const vp_task *all, int channel,
                                    vastpix_error *error) {
    const vp_op op = *all->op;
    const vp_view in[] = {vp_channel_view(&all->in[0], channel, 1)};
    bool is_hysteresis = op.step == &vp_step_hysteresis;
    int64_t across = vp_ceil_div(in[0].rect.width, WORD), height = in[0].rect.height, words = across * height;
    const int64_t faces = vp_face_samples(all->faces);
    const int shift = vp_patch_shift(THREADS, across, height);
    int64_t patches_across = vp_ceil_div(across, 1 << shift),
            patches = patches_across * vp_ceil_div(height, THREADS >> shift);

    vp_launch launch;
    vp_begin_launch(&launch, "regions.cu", THREADS);
    vp_define(&launch.spec, "A_TYPE", op.input.type);
    vp_define(&launch.spec, "HYSTERESIS", is_hysteresis);
    launch.args.a = vp_pixel_plane(&in[0]);
    uintptr_t scratch = (uintptr_t)all->scratch;
    const vp_region_args regions = {.marks = scratch,
                                    .nodes = scratch + 16 * words * vp_view_planes(in),
                                    .links = (uintptr_t)all->summary + 4 * faces * channel,
                                    .words_across = across,
                                    .plane_words = words,
                                    .words = words * vp_view_planes(in),
                                    .patch_shift = shift,
                                    .patches_across = patches_across,
                                    .depth = vp_joins_planes(&op) ? in->z.length : 0,
                                    .faces = vp_lay_out_faces(all->faces),
                                    .enough = vp_min(vp_regions_of(&op)->min, INT32_MAX)};
    VP_SET_OWN_ARGS(&launch, regions);
    VP_TRY(launch_part(launcher, &launch, IN_PATCHES, patches * THREADS, error));
    VP_TRY(launch_part(launcher, &launch, ACROSS_PATCHES, words, error));
    VP_TRY(launch_part(launcher, &launch, WEIGH, is_hysteresis ? 0 : words, error));
    if (all->summarises)
        return launch_part(launcher, &launch, WRITE_LINKS, faces, error);
    VP_TRY(launch_part(launcher, &launch, READ_LINKS, faces, error));
    VP_TRY(launch_part(launcher, &launch, JUDGE, words, error));
    const vp_view out = vp_channel_view(all->out, channel, 1);
    /* Hysteresis writes the same value wherever it keeps a sample, so it need not read them again. */
    return vp_launch_kept(launcher, &op, is_hysteresis ? NULL : in, &out, &regions, error);
}

static vastpix_status launch_regions(const vp_launcher *launcher, const vp_task *task, vastpix_error *error) {
    for (int channel = 0; channel < task->in[0].channels; channel++)
        VP_TRY(label_channel(launcher, task, channel, error));
    return VASTPIX_OK;
}

static double nanoseconds(const vp_op *op) {
    (void)op;
    return 0.005;
}

const vp_gpu_kernel vp_gpu_regions = {.launch = launch_regions,
                                      .file = "regions.cu",
                                      .nanoseconds = nanoseconds,
                                      .tile_scratch_bytes = forest_bytes};
