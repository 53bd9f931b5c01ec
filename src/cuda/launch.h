/* Turning work into kernel launches. The code that does so is pure: it hands each launch to a vp_launcher,
 * which is a GPU stream, or in tests just a compiler. */
#ifndef VP_CUDA_LAUNCH_H
#define VP_CUDA_LAUNCH_H

#include "cuda/compiler.h"
#include "cuda/kernels/args.h"
#include "plan/backend.h"

#include <string.h>

typedef struct {
    vp_kernel_spec spec;
    vp_kernel_args args;
    int threads;
    int64_t blocks;
    /* The grid's further axes. A step leaves them 0, and gets those blocks for each plane of its task. */
    int64_t along_z, along_batch;
    const vp_kernel_args *const *stages; /* of a chain */
    int stage_count;
    bool can_watch; /* its kernel follows suspects.cuh */
} vp_launch;

typedef struct vp_launcher {
    vastpix_status (*launch)(const struct vp_launcher *self, const vp_launch *launch, vastpix_error *error);
    int multiprocessors;
    bool drives_display;
    int shared_bytes; /* the most that a block can ask for */
} vp_launcher;

/* Repeats each launch for several planes, as further axes of its grid. To those who use it, the GPU is as
 * much smaller. */
typedef struct {
    vp_launcher launcher;
    const vp_launcher *inner;
    int64_t along_z, along_batch;
} vp_plane_launcher;

/* The most planes of `box` that one launch may take, if a sample takes that long. */
vp_extent vp_launch_planes(const vp_launcher *launcher, const vp_box *box, int channels, double nanoseconds);
vp_plane_launcher vp_launcher_for(const vp_launcher *launcher, const vp_extent *planes);

/* Makes each launch look for the suspects of a task's watch, if it can. */
typedef struct {
    vp_launcher launcher;
    const vp_launcher *inner;
    const vp_task *task;
    bool *has_lapsed; /* a launch could not */
} vp_watching_launcher;

vp_watching_launcher vp_watching(const vp_launcher *launcher, const vp_task *task, bool *has_lapsed);

/* One launch, even under a vp_plane_launcher. */
vastpix_status vp_launch_zero_words(const vp_launcher *launcher, void *words, int64_t count,
                                    vastpix_error *error);

/* Both views are on the GPU. Without `from`, it writes zeros. */
vastpix_status vp_launch_copy(const vp_launcher *launcher, const vp_view *to, const vp_view *from,
                              vastpix_error *error);

/* The most channels that a kernel takes together. */
enum { VP_MAX_INTERLEAVED = 4 };

/* Names the kernel and defines THREADS. */
void vp_begin_launch(vp_launch *launch, const char *file, int threads);

/* Hands a struct of the step's own to its kernel, where `own_args` gives it. */
#define VP_SET_OWN_ARGS(launch, given) \
    do { \
        _Static_assert(sizeof(given) <= sizeof(launch)->args.own, "a step's own arguments fit"); \
        memcpy(&(launch)->args.own, &(given), sizeof(given)); \
    } while (0)

/* x counts pixels. */
vp_plane vp_pixel_plane(const vp_view *view);

/* For vp_kernel_args.volume. `front` and `depth` are the window's. */
vp_volume_args vp_describe_volume(const vp_task *task, int64_t front, int64_t depth);

/* The array's size and its border rule. */
void vp_describe_borders(const vp_op *op, vp_kernel_args *args);

/* Defines SKIPS, and sets what `is_skipped` reads. */
static inline void vp_describe_skipped(const vp_op *op, vp_launch *launch) {
    vp_define(&launch->spec, "SKIPS", op->skips);
    launch->args.numbers[2] = op->skipped.low;
    launch->args.numbers[3] = op->skipped.high;
}

/* For one sample of an op on an H100. `work` is what its step adds to moving the bytes. */
static inline double vp_gpu_nanoseconds(const vp_op *op, double work) {
    const int64_t written = vp_scans(op) ? 0 : vp_type_size(op->output.type);
    return 0.0005 * (double)(vp_type_size(op->input.type) + written) + work;
}

/* The pieces of `rect` that one launch each may take: few enough samples for 32-bit indexes, and on a GPU
 * that drives a display, few enough to keep the desktop moving. */
vp_window vp_launch_piece(const vp_launcher *launcher, vp_rect rect, int channels, double nanoseconds);

#endif
