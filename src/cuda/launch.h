/* Turning work into kernel launches. The code that does so is pure: it hands each launch to a vp_launcher,
 * which is a GPU stream, or in tests just a compiler. */
#ifndef VP_CUDA_LAUNCH_H
#define VP_CUDA_LAUNCH_H

#include "cuda/compiler.h"
#include "cuda/kernels/args.h"
#include "plan/backend.h"

typedef struct {
    vp_kernel_spec spec;
    vp_kernel_args args;
    int threads;
    int64_t blocks;
    const vp_kernel_args *const *stages; /* of a chain */
    int stage_count;
} vp_launch;

typedef struct vp_launcher {
    vastpix_status (*launch)(const struct vp_launcher *self, const vp_launch *launch, vastpix_error *error);
    int multiprocessors;
    bool drives_display;
} vp_launcher;

vastpix_status vp_launch_task(const vp_launcher *launcher, const vp_task *task, vastpix_error *error);
/* For two or more tasks that vp_gpu_fuses accepts. */
vastpix_status vp_launch_chain(const vp_launcher *launcher, const vp_task *tasks, int count,
                               vastpix_error *error);
vastpix_status vp_launch_tally(const vp_launcher *launcher, const vp_tally *tally, vastpix_error *error);
vastpix_status vp_launch_count(const vp_launcher *launcher, const vp_counting *counting,
                               vastpix_error *error);
vastpix_status vp_launch_label(const vp_launcher *launcher, const vp_labelling *labelling,
                               vastpix_error *error);
/* Both views are on the GPU. */
vastpix_status vp_launch_copy(const vp_launcher *launcher, const vp_view *to, const vp_view *from,
                              vastpix_error *error);

/* On an H100. */
double vp_gpu_nanoseconds(const vp_op *op);
vp_phrase vp_describe_gpu_kernel(const vp_op *op);

/* As in vp_backend_model. */
int64_t vp_gpu_constant_bytes(const vp_op *op);
bool vp_gpu_joins_lines(const vp_op *whole);
bool vp_gpu_fuses(const vp_op *const *ops, int count, vp_fusion policy);
int64_t vp_gpu_label_bytes(int64_t width, int64_t height);

/* ---- For the files that implement the above ---- */

/* The most channels that a kernel takes together. */
enum { VP_MAX_INTERLEAVED = 4 };

/* Names the kernel and defines THREADS. */
void vp_begin_launch(vp_launch *launch, const char *file, int threads);

/* x counts pixels. */
vp_plane vp_pixel_plane(const vp_view *view);

/* The array's size and its border rule. */
void vp_describe_borders(const vp_op *op, vp_kernel_args *args);

/* Into the first four numbers, for `measure`. */
void vp_describe_ruler(vp_ruler ruler, vp_kernel_args *args);

/* The pieces of `rect` that one launch each may take: few enough samples for 32-bit indexes, and on a GPU
 * that drives a display, few enough to keep the desktop moving. */
vp_window vp_launch_piece(const vp_launcher *launcher, vp_rect rect, int channels, double nanoseconds);

#endif
