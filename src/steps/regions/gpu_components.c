/* The launches that label or sift the regions of a tile; gpu/component_args.h says what each does. */
#include "op/task.h"
#include "steps/regions/gpu.h"

#include "steps/regions/gpu/component_args.h"

enum { WORD_ARRAYS = 4, NODE_BYTES = 8, MOST_WEIGHT = 1 << 30 };

static int64_t run_slots(const vp_op *op) {
    return vp_regions_of(op)->by == VP_BY_VALUE ? VP_MARK_WORD : VP_MARK_WORD / 2;
}

/* So that a patch's nodes fit shared memory. */
static int patch_threads(const vp_op *op) {
    return (int)(4096 / run_slots(op));
}

static int64_t item_words(const vp_extent *extent) {
    return vp_mul(vp_mul(vp_ceil_div(extent->length[VP_X], VP_MARK_WORD), extent->length[VP_Y]),
                  extent->length[VP_Z]);
}

int64_t vp_gpu_component_bytes(const vp_op *op, const vp_extent *tile) {
    const vp_extent most = vp_overlapping_extent(op, &(vp_box){.extent = *tile});
    const int64_t words = item_words(&most), blocks = vp_ceil_div(words, VP_COUNTING_THREADS) + 1;
    return vp_mul(vp_add(vp_mul(words, run_slots(op) * NODE_BYTES + WORD_ARRAYS * 4L), 4 * blocks),
                  tile->length[VP_BATCH]);
}

static vp_component_args describe_tile(const vp_task *task, int channel) {
    const vp_op *op = task->op;
    const vp_region_params *params = vp_regions_of(op);
    const vp_box tile = vp_tile_of(task), whole = vp_whole_box(&op->input);
    const vp_extent extent = vp_overlapping_extent(op, &tile);
    const int64_t across = vp_ceil_div(extent.length[VP_X], VP_MARK_WORD),
                  words = item_words(&extent) * tile.extent.length[VP_BATCH];
    const int shift = vp_patch_shift(patch_threads(op), across, extent.length[VP_Y]);
    const uintptr_t arrays = (uintptr_t)task->scratch + words * run_slots(op) * NODE_BYTES;
    vp_component_args args = {
        .nodes = (uintptr_t)task->scratch,
        .members = arrays,
        .starts = arrays + 4 * words,
        .chosen = arrays + 8 * words,
        .ranks = arrays + 12 * words,
        .blocks = arrays + 16 * words,
        .links = (uintptr_t)task->summary + 4 * vp_region_words(op, task->faces) * channel,
        .words_across = across,
        .item_words = item_words(&extent),
        .words = words,
        .item_blocks = vp_ceil_div(item_words(&extent), VP_COUNTING_THREADS),
        .patch_shift = shift,
        .patches_across = vp_ceil_div(across, 1 << shift),
        .plane_patches =
            vp_ceil_div(across, 1 << shift) * vp_ceil_div(extent.length[VP_Y], patch_threads(op) >> shift),
        .min = vp_min(params->min, MOST_WEIGHT),
        .limit = vp_min(params->limit, MOST_WEIGHT),
        .enough = vp_min(params->limit < VP_HUGE ? params->limit : params->min, MOST_WEIGHT),
        .places = vp_face_samples(task->faces),
        .is_answered = !task->summarises && vp_face_samples(task->faces),
        .gives_total = task->summarises && !vp_face_samples(task->faces),
        .faces = vp_lay_out_faces(task->faces)};
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        const bool spoils = params->edge == VP_DROPS_EDGE && axis < vp_space_axes(&op->input);
        args.extent[axis] = (int)extent.length[axis];
        args.owned[axis] = (int)tile.extent.length[axis];
        args.edges[axis][0] = spoils && !tile.start[axis] ? 0 : -1;
        args.edges[axis][1] =
            spoils && vp_box_end(&tile, axis) == whole.extent.length[axis] ? args.owned[axis] - 1 : -1;
    }
    return args;
}

typedef struct {
    const vp_launcher *launcher;
    const vp_task *task;
    vp_view samples; /* one channel of the tile with its overlap */
    const vp_view *labels;
    vp_component_args args;
} channel_launches;

static vastpix_status launch_part(const channel_launches *all, int part, int64_t threads,
                                  vastpix_error *error) {
    const vp_op *op = all->task->op;
    const bool reads_samples =
        part == VP_IN_PATCHES || (part == VP_ACROSS_PATCHES && vp_regions_of(op)->by == VP_BY_VALUE);
    vp_launch launch;
    vp_begin_launch(&launch, "components.cu",
                    part == VP_COUNT_ROOTS || part == VP_ADD_UP_BLOCKS ? VP_COUNTING_THREADS
                                                                       : patch_threads(op));
    /* A part that need not know something is compiled once for all. */
    vp_define(&launch.spec, "A_TYPE", reads_samples ? op->input.type : VASTPIX_U8);
    vp_define(&launch.spec, "CHOOSES_BY", vp_regions_of(op)->by);
    vp_define(&launch.spec, "CORNERS",
              part <= VP_ACROSS_PATCHES && vp_regions_of(op)->connectivity == VP_FULL);
    vp_define(&launch.spec, "NUMBERS", vp_numbers_regions(op));
    vp_define(&launch.spec, "PART", part);
    launch.args.a = vp_pixel_plane(&all->samples);
    if (all->labels)
        launch.args.out = vp_pixel_plane(all->labels);
    VP_SET_OWN_ARGS(&launch, all->args);
    launch.args.count = (unsigned)threads;
    launch.blocks = vp_ceil_div(threads, launch.threads);
    launch.along_z = 1;
    return threads ? all->launcher->launch(all->launcher, &launch, error) : VASTPIX_OK;
}

static channel_launches launches_for(const vp_launcher *launcher, const vp_task *task, int channel) {
    channel_launches all = {.launcher = launcher, .task = task, .args = describe_tile(task, channel)};
    const vp_view own = vp_channel_view(task->in, channel, 1);
    all.samples = vp_subview(
        &own, (vp_rect){task->out->rect.x, task->out->rect.y, all.args.extent[VP_X], all.args.extent[VP_Y]});
    return all;
}

static vastpix_status find_regions(const channel_launches *all, vastpix_error *error) {
    const vp_component_args *args = &all->args;
    VP_TRY(launch_part(all, VP_IN_PATCHES,
                       (int64_t)args->plane_patches * args->extent[VP_Z] * patch_threads(all->task->op),
                       error));
    VP_TRY(launch_part(all, VP_ACROSS_PATCHES, args->item_words, error));
    VP_TRY(launch_part(all, VP_FLATTEN, args->item_words, error));
    return launch_part(all, VP_READ_LINKS, args->is_answered ? args->places : 0, error);
}

static vastpix_status label_channel(channel_launches all, const vp_view *labels, vastpix_error *error) {
    const vp_task *task = all.task;
    if (!task->resumes) {
        VP_TRY(find_regions(&all, error));
        VP_TRY(launch_part(&all, VP_COUNT_ROOTS, all.args.item_words, error));
        VP_TRY(launch_part(&all, VP_ADD_UP_BLOCKS, VP_COUNTING_THREADS, error));
        VP_TRY(launch_part(&all, VP_NUMBER_ROOTS, all.args.item_words, error));
    }
    if (task->summarises) {
        VP_TRY(launch_part(&all, VP_WRITE_LINKS, all.args.places, error));
        return launch_part(&all, VP_COUNT_ROWS,
                           all.args.places ? task->faces->tile[VP_Y] * task->faces->tile[VP_Z] : 0, error);
    }
    const vp_box written = vp_view_box(all.labels = labels);
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        all.args.written[axis] = (int)written.extent.length[axis];
    return launch_part(&all, VP_WRITE_LABELS, 8 * (int64_t)all.args.item_words, error);
}

vastpix_status vp_launch_labels(const vp_launcher *launcher, const vp_task *task, const vp_view *labels,
                                vastpix_error *error) {
    return label_channel(launches_for(launcher, task, 0), labels, error);
}

static vastpix_status sift_channel(channel_launches all, const vp_view *out, vastpix_error *error) {
    const vp_op *op = all.task->op;
    VP_TRY(find_regions(&all, error));
    if (all.task->summarises)
        return launch_part(&all, VP_WRITE_LINKS, all.args.places, error);
    VP_TRY(launch_part(&all, VP_JUDGE, all.args.item_words, error));
    const vp_region_args marks = {.marks = all.args.chosen,
                                  .words_across = all.args.words_across,
                                  .plane_words = all.args.words_across * all.args.extent[VP_Y]};
    return vp_launch_kept(all.launcher, op, vp_regions_of(op)->by >= VP_BY_ZEROS ? NULL : &all.samples, out,
                          &marks, error);
}

static vastpix_status launch_components(const vp_launcher *launcher, const vp_task *task,
                                        vastpix_error *error) {
    for (int channel = 0; channel < task->in->channels; channel++) {
        const vp_view out = task->summarises ? (vp_view){0} : vp_channel_view(task->out, channel, 1);
        VP_TRY((vp_numbers_regions(task->op) ? label_channel : sift_channel)(
            launches_for(launcher, task, channel), &out, error));
    }
    return VASTPIX_OK;
}

static double nanoseconds(const vp_op *op) {
    return vp_joins_planes(op) ? 0.008 : 0.003;
}

const vp_gpu_kernel vp_gpu_components = {.launch = launch_components,
                                         .file = "components.cu",
                                         .nanoseconds = nanoseconds,
                                         .tile_scratch_bytes = vp_gpu_component_bytes};
