#include "cuda/scan.h"

enum { BLOCKS_PER_MULTIPROCESSOR = 4, VECTOR_BYTES = 16 };

vastpix_status vp_launch_scan(const vp_launcher *launcher, vp_launch *launch, vp_view samples,
                              const vp_view *state, vp_scan_layout layout, vastpix_error *error) {
    if (vp_is_contiguous(&samples))
        samples.rect = (vp_rect){0, 0, samples.rect.width * samples.rect.height, 1};
    const bool has_vectors = samples.pixel_stride == layout.interleaved * vp_type_size(samples.type);
    vp_define(&launch->spec, "A_TYPE", samples.type);
    vp_define(&launch->spec, "VECTORS", has_vectors);
    vp_define(&launch->spec, "INTERLEAVED", layout.interleaved);
    launch->args.out = vp_pixel_plane(state);
    launch->args.channels = samples.channels / layout.interleaved;
    const int64_t team = (int64_t)launch->args.channels * layout.most_slices;
    const int64_t resident =
        vp_max((int64_t)launcher->multiprocessors *
                   (launch->spec.large_shared_bytes ? 1 : BLOCKS_PER_MULTIPROCESSOR) / team,
               1);
    const vp_window most = vp_launch_piece(launcher, samples.rect, 2 * samples.channels, layout.nanoseconds);
    for (int64_t i = 0; i < vp_piece_count(samples.rect, most.width, most.height); i++) {
        const vp_view piece = vp_subview(&samples, vp_piece(samples.rect, most.width, most.height, i));
        const int64_t per_row = has_vectors
                                    ? vp_ceil_div(piece.rect.width * piece.pixel_stride, VECTOR_BYTES) + 1
                                    : piece.rect.width;
        launch->args.a = vp_pixel_plane(&piece);
        launch->args.count = (unsigned)(per_row * piece.rect.height);
        launch->blocks =
            vp_min(vp_ceil_div(launch->args.count, 4 * (int64_t)launch->threads), resident) * team;
        VP_TRY(launcher->launch(launcher, launch, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_launch_finish(const vp_launcher *launcher, vp_launch *launch, const vp_task *task,
                                vastpix_error *error) {
    vp_define(&launch->spec, "A_TYPE", task->op->input.type);
    launch->args.a = vp_pixel_plane(&task->in[0]);
    launch->args.b = vp_pixel_plane(&task->in[1]);
    launch->args.out = vp_pixel_plane(task->out);
    launch->blocks = vp_max(launch->blocks, 1) * task->out->rect.height;
    return launcher->launch(launcher, launch, error);
}
