/* What all launches share, and the two kernels that are no step: tallies and copies. */
#include "cuda/launch.h"

#include "op/border.h"

#include <math.h>
#include <string.h>

static const int64_t max_launch_samples = (int64_t)1 << 30;
/* 100 ms on a GPU that is 50 times slower than the one that the estimates are for. */
static const double max_display_nanoseconds = 2e6;

void vp_begin_launch(vp_launch *launch, const char *file, int threads) {
    *launch = (vp_launch){.spec.file = file, .args.one = 1, .threads = threads};
    vp_define(&launch->spec, "THREADS", threads);
}

vp_plane vp_pixel_plane(const vp_view *view) {
    return (vp_plane){(uintptr_t)view->data, view->row_stride, view->pixel_stride,   view->channel_stride,
                      view->rect.x,          view->rect.y,     vp_right(view->rect), vp_bottom(view->rect)};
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

void vp_describe_ruler(vp_ruler ruler, vp_kernel_args *args) {
    memcpy(args->numbers, &ruler, sizeof ruler);
}

vp_window vp_launch_piece(const vp_launcher *launcher, vp_rect rect, int channels, double nanoseconds) {
    int64_t samples = max_launch_samples;
    if (launcher->drives_display)
        samples = (int64_t)fmin((double)samples, max_display_nanoseconds / nanoseconds);
    /* A piece keeps some height, so that it has cells away from its edges. */
    int64_t pixels = vp_max(samples / channels, 1),
            rows = vp_clamp((int64_t)sqrt((double)pixels), 1, vp_min(rect.height, 256));
    int64_t width = vp_clamp(rect.width, 1, vp_max(pixels / rows, 1));
    return (vp_window){width, pixels / width};
}

static int64_t offset_bits(const vp_view *view) {
    return (intptr_t)view->data | view->row_stride | view->pixel_stride | view->channel_stride;
}

vastpix_status vp_launch_copy(const vp_launcher *launcher, const vp_view *to, const vp_view *from,
                              vastpix_error *error) {
    int64_t size = vp_type_size(to->type), offsets = offset_bits(to) | offset_bits(from);
    vp_launch launch;
    vp_begin_launch(&launch, "copy.cu", 256);
    vp_define(&launch.spec, "PART_BYTES", offsets % size ? 1 : size);
    vp_define(&launch.spec, "PARTS", offsets % size ? size : 1);
    launch.args.channels = to->channels;
    vp_view source = *from;
    source.rect = to->rect;
    vp_window most = vp_launch_piece(launcher, to->rect, to->channels, 0.01);
    for (int64_t i = 0; i < vp_piece_count(to->rect, most.width, most.height); i++) {
        vp_rect piece = vp_piece(to->rect, most.width, most.height, i);
        vp_view a = vp_subview(&source, piece), out = vp_subview(to, piece);
        launch.args.a = vp_pixel_plane(&a);
        launch.args.out = vp_pixel_plane(&out);
        launch.args.count = (unsigned)(piece.width * piece.height * to->channels);
        launch.blocks = vp_ceil_div(launch.args.count, launch.threads);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_launch_tally(const vp_launcher *launcher, const vp_tally *tally, vastpix_error *error) {
    enum { SHARED_COUNTS = 12288, BLOCKS_PER_MULTIPROCESSOR = 4 };
    vp_view samples = tally->samples;
    if (vp_is_contiguous(&samples))
        samples.rect = (vp_rect){0, 0, samples.rect.width * samples.rect.height, 1};
    bool together = samples.type == VASTPIX_U8 && samples.channels <= VP_MAX_INTERLEAVED &&
                    tally->channel_count == samples.channels;
    int interleaved = together ? samples.channels : 1, channels = tally->channel_count / interleaved;
    int64_t bins = tally->bin_count * interleaved, copies = 32;
    /* Each lane of a warp gets its own counts if they fit. Otherwise bytes get fewer copies; wider samples
     * get one, or a slice of one. */
    while (together && copies * bins > SHARED_COUNTS)
        copies /= 2;
    if (copies * bins > SHARED_COUNTS)
        copies = 1;
    int64_t slices = vp_max(vp_ceil_div(bins, SHARED_COUNTS), 1), team = channels * slices;
    bool vectors = samples.channels == interleaved;
    vp_launch launch;
    vp_begin_launch(&launch, "tally.cu", 512);
    vp_define(&launch.spec, "A_TYPE", samples.type);
    vp_define(&launch.spec, "COUNTS", tally->bin_count > 0);
    vp_define(&launch.spec, "VECTORS", vectors);
    vp_define(&launch.spec, "SHARED_COUNTS", SHARED_COUNTS);
    vp_define(&launch.spec, "COPIES", copies);
    vp_define(&launch.spec, "SLICED", slices > 1);
    vp_define(&launch.spec, "INTERLEAVED", interleaved);
    launch.args.out.address = (uintptr_t)tally->table;
    launch.args.constants = (uintptr_t)tally->bins;
    launch.args.channels = channels;
    launch.args.first_channel = tally->first_channel;
    launch.args.bin_count = (int)bins;
    launch.args.run = (int)slices;
    vp_window most = vp_launch_piece(launcher, samples.rect, 2 * samples.channels, 0.005 * (double)slices);
    for (int64_t i = 0; i < vp_piece_count(samples.rect, most.width, most.height); i++) {
        vp_view piece = vp_subview(&samples, vp_piece(samples.rect, most.width, most.height, i));
        int64_t per_row =
            vectors ? vp_ceil_div(piece.rect.width * piece.pixel_stride, 16) + 1 : piece.rect.width;
        launch.args.a = vp_pixel_plane(&piece);
        launch.args.count = (unsigned)(per_row * piece.rect.height);
        int64_t resident = vp_max((int64_t)launcher->multiprocessors * BLOCKS_PER_MULTIPROCESSOR / team, 1);
        launch.blocks = vp_min(vp_ceil_div(launch.args.count, 4 * (int64_t)launch.threads), resident) * team;
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}
