/* What all launches share, and the one kernel that is no step: the copy. */
#include "cuda/launch.h"

#include "op/border.h"

#include <math.h>

static const int64_t max_launch_samples = (int64_t)1 << 30;
/* 100 ms on a GPU that is 50 times slower than the one that the estimates are for. */
static const double max_display_nanoseconds = 2e6;

void vp_begin_launch(vp_launch *launch, const char *file, int threads) {
    *launch = (vp_launch){.spec.file = file, .args.one = 1, .threads = threads};
    vp_define(&launch->spec, "THREADS", threads);
}

vp_plane vp_pixel_plane(const vp_view *view) {
    return (vp_plane){.address = (uintptr_t)view->data,
                      .row_stride = view->row_stride,
                      .x_stride = view->pixel_stride,
                      .channel_stride = view->channel_stride,
                      .x0 = view->rect.x,
                      .y0 = view->rect.y,
                      .x1 = vp_right(view->rect),
                      .y1 = vp_bottom(view->rect),
                      .z_stride = view->z.stride,
                      .batch_stride = view->batch.stride};
}

vp_volume_args vp_describe_volume(const vp_task *task, int64_t front, int64_t depth) {
    return (vp_volume_args){.z = task->out->z.start,
                            .depth = vp_max(task->op->input.depth, 1),
                            .planes = (int)task->out->z.length,
                            .window_z = (int)front,
                            .window_depth = (int)depth};
}

void vp_describe_borders(const vp_op *op, vp_kernel_args *args) {
    vp_rect unblanked = vp_unblanked(op);
    args->width = op->input.width;
    args->height = op->input.height;
    args->channels = op->input.channels;
    args->border = op->params.border;
    args->row_border = op->input.is_signal ? VP_NEAREST : op->params.border;
    args->blank_x = (int)unblanked.x;
    args->blank_y = (int)unblanked.y;
    args->border_value = vp_quantize(op->input.type, op->params.value);
    args->b_border_value = vp_quantize(op->other_type, op->params.value);
}

vp_window vp_launch_piece(const vp_launcher *launcher, vp_rect rect, int channels, double nanoseconds) {
    int64_t samples = max_launch_samples;
    if (launcher->drives_display)
        samples = (int64_t)fmin((double)samples, max_display_nanoseconds / nanoseconds);
    /* A piece keeps some height, so that it has cells away from its edges. */
    int64_t pixels = vp_max(samples / channels, 1),
            rows = vp_clamp((int64_t)sqrt((double)pixels), 1, vp_min(rect.height, 256));
    int64_t width = vp_clamp(rect.width, 1, vp_max(pixels / rows, 1));
    return (vp_window){.width = width, .height = pixels / width};
}

vp_extent vp_launch_planes(const vp_launcher *launcher, const vp_box *box, int channels, double nanoseconds) {
    vp_extent most = box->extent;
    double planes = launcher->drives_display ? max_display_nanoseconds / nanoseconds / channels /
                                                   (double)most.length[VP_X] / (double)most.length[VP_Y]
                                             : INFINITY;
    for (int axis = VP_Z; axis < VP_AXES; axis++) {
        most.length[axis] = vp_clamp((int64_t)fmin(planes, VP_MAX_LAUNCH_PLANES), 1, most.length[axis]);
        planes /= (double)most.length[axis];
    }
    return most;
}

static vastpix_status launch_for_each_plane(const vp_launcher *self, const vp_launch *launch,
                                            vastpix_error *error) {
    const vp_plane_launcher *planes = (const vp_plane_launcher *)self;
    vp_launch all = *launch;
    all.along_z = launch->along_z ? launch->along_z : planes->along_z;
    all.along_batch = launch->along_batch ? launch->along_batch : planes->along_batch;
    if (all.along_z * all.along_batch > 1)
        vp_define(&all.spec, "MANY_PLANES", true);
    return planes->inner->launch(planes->inner, &all, error);
}

vp_plane_launcher vp_launcher_for(const vp_launcher *launcher, const vp_extent *planes) {
    return (vp_plane_launcher){
        .launcher = {.launch = launch_for_each_plane,
                     .multiprocessors = (int)vp_ceil_div(launcher->multiprocessors, vp_plane_count(planes)),
                     .drives_display = launcher->drives_display,
                     .shared_bytes = launcher->shared_bytes},
        .inner = launcher,
        .along_z = planes->length[VP_Z],
        .along_batch = planes->length[VP_BATCH]};
}

vastpix_status vp_launch_zero_words(const vp_launcher *launcher, void *words, int64_t count,
                                    vastpix_error *error) {
    vp_launch launch;
    vp_begin_launch(&launch, "zero_words.cu", 128);
    launch.args.out.address = (uintptr_t)words;
    launch.args.count = (unsigned)count;
    launch.blocks = launch.along_z = launch.along_batch = 1;
    return launcher->launch(launcher, &launch, error);
}

static vastpix_status launch_watching(const vp_launcher *self, const vp_launch *launch,
                                      vastpix_error *error) {
    const vp_watching_launcher *watching = (const vp_watching_launcher *)self;
    const vp_task *task = watching->task;
    if ((*watching->has_lapsed |= !launch->can_watch))
        return watching->inner->launch(watching->inner, launch, error);
    if (!task->watch->is_kept)
        VP_TRY(vp_launch_zero_words(watching->inner, task->scratch, 1, error));
    task->watch->is_kept = true;
    vp_launch watchful = *launch;
    vp_define(&watchful.spec, "WATCHES", task->watch->suspects.lie_above ? 1 : -1);
    watchful.args.b.address = (uintptr_t)task->scratch;
    watchful.args.b_border_value = task->watch->suspects.limit;
    return watching->inner->launch(watching->inner, &watchful, error);
}

vp_watching_launcher vp_watching(const vp_launcher *launcher, const vp_task *task, bool *has_lapsed) {
    vp_watching_launcher watching = {*launcher, launcher, task, has_lapsed};
    watching.launcher.launch = launch_watching;
    return watching;
}

enum { VECTOR_BYTES = 16, LEAST_ROW_BYTES = 64 };

static int64_t row_offset_bits(const vp_view *view) {
    return (intptr_t)view->data | view->row_stride | view->z.stride | view->batch.stride;
}

static int64_t offset_bits(const vp_view *view) {
    return row_offset_bits(view) | view->pixel_stride | view->channel_stride;
}

static vastpix_status copy_planes(const vp_launcher *launcher, const vp_view *to, const vp_view *from,
                                  bool zeros, vastpix_error *error) {
    int64_t size = vp_type_size(to->type), offsets = offset_bits(to) | offset_bits(from);
    const bool by_rows = !zeros && vp_has_packed_pixels(to) && vp_has_packed_pixels(from) &&
                         to->rect.width * to->pixel_stride >= LEAST_ROW_BYTES;
    vp_launch launch;
    vp_begin_launch(&launch, by_rows ? "copy_rows.cu" : "copy.cu", 256);
    if (!by_rows) {
        vp_define(&launch.spec, "PART_BYTES", offsets % size ? 1 : size);
        vp_define(&launch.spec, "PARTS", offsets % size ? size : 1);
        vp_define(&launch.spec, "ZEROS", zeros);
    }
    launch.args.channels = to->channels;
    vp_view source = *from;
    source.rect = to->rect;
    vp_window most = vp_launch_piece(launcher, to->rect, to->channels, 0.01);
    for (int64_t i = 0; i < vp_piece_count(to->rect, most.width, most.height); i++) {
        vp_rect piece = vp_piece(to->rect, most.width, most.height, i);
        vp_view a = vp_subview(&source, piece), out = vp_subview(to, piece);
        launch.args.a = vp_pixel_plane(&a);
        launch.args.out = vp_pixel_plane(&out);
        launch.args.width = piece.width * to->pixel_stride;
        launch.args.run = (int)(by_rows ? vp_ceil_div(launch.args.width, VECTOR_BYTES) +
                                              (row_offset_bits(&out) % VECTOR_BYTES != 0)
                                        : piece.width * to->channels);
        launch.args.count = (unsigned)(launch.args.run * piece.height);
        launch.blocks = vp_ceil_div(launch.args.count, launch.threads);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_launch_copy(const vp_launcher *launcher, const vp_view *to, const vp_view *from,
                              vastpix_error *error) {
    const vp_box whole = vp_view_box(to);
    const vp_extent most = vp_launch_planes(launcher, &whole, to->channels, 0.01);
    vp_view source = from ? *from : *to;
    source.z.start = to->z.start;
    source.batch.start = to->batch.start;
    for (int64_t i = 0; i < vp_part_count(&whole.extent, &most); i++) {
        const vp_box box = vp_part(&whole, &most, i);
        const vp_plane_launcher planes = vp_launcher_for(launcher, &box.extent);
        vp_view out = *to, a = source;
        vp_cut_to_planes(&out, &box);
        vp_cut_to_planes(&a, &box);
        VP_TRY(copy_planes(&planes.launcher, &out, &a, !from, error));
    }
    return VASTPIX_OK;
}
