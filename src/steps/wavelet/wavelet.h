/* The Faber-Schauder steps, as their kernels see them.
 *
 * A kernel does at most VP_WAVELET_LEVELS levels. Deeper ones only involve every VP_LATTICE-th sample of each
 * axis, so they are run on that lattice first. Their result is the kernel's second operand: the anchors,
 * which replace the samples that the kernel would keep.
 *
 * wavelet_detail is the first half of wavelet_edges: |g| as u8 (from u8), u16 (from u16 and i16), f64 (from
 * i32) or the input's float type. A kept sample gives 0 in an integer type, and NaN in a float type. */
#ifndef VP_WAVELET_H
#define VP_WAVELET_H

#include "steps/threshold/threshold.h"

typedef struct {
    int levels;
    vp_level level; /* of wavelet_edges */
} vp_wavelet_params;
VP_OWN_PARAMS(vp_wavelet_params, vp_wavelet_of);

extern const vp_step vp_step_fsdwt, vp_step_ifsdwt, vp_step_wavelet_detail;
VP_DECLARE_KERNELS(fsdwt);
VP_DECLARE_KERNELS(ifsdwt);
VP_DECLARE_KERNELS(wavelet_detail);

enum { VP_WAVELET_LEVELS = 3, VP_LATTICE = 1 << VP_WAVELET_LEVELS };

/* `rect` of the lattice, in a view that starts with its first sample. */
static inline vp_view vp_lattice_view(vp_view view, vp_rect rect) {
    view.rect = rect;
    view.row_stride *= VP_LATTICE;
    view.pixel_stride *= VP_LATTICE;
    return view;
}

/* The distance from position `at` to its parents, or 2^levels if it is kept. For a pixel, pass x | y. */
static inline int64_t vp_wavelet_span(int64_t at, int levels) {
    at |= (int64_t)1 << levels;
    return at & -at;
}

/* The parent after `at` on an axis of `length`; the one before if that lies outside. */
static inline int64_t vp_far_parent(int64_t at, int64_t span, int64_t length) {
    return at + (at & span) < length ? at + (at & span) : at - (at & span);
}

/* The pixels whose inverse transform determines that of `rect`. */
vp_rect vp_wavelet_hull(const vp_op *op, vp_rect rect);

/* The output at `at`, ready for vp_put, given the samples of its parents: the input in a forward step, the
 * finished output in the inverse. */
double vp_wavelet_at(const vp_task *task, const vp_view *parents, vp_point at);

#endif
