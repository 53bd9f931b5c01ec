#include "cpu/kernels/vector.h"

const vp_cpu_kernels KERNEL(kernels) = {
    .blocks = {[VP_STEP_cast] = KERNEL(cast),
               [VP_STEP_gray] = KERNEL(gray),
               [VP_STEP_subtract] = KERNEL(subtract),
               [VP_STEP_threshold] = KERNEL(threshold),
               [VP_STEP_roberts] = KERNEL(roberts),
               [VP_STEP_lbp] = KERNEL(lbp),
               [VP_STEP_median] = KERNEL(median)},
    .median_square = KERNEL(median_square),
    .program = KERNEL(program),
    .transpose = KERNEL(transpose),
    .rank_line = KERNEL(rank_line),
    .rank_area = KERNEL(rank_area),
    .histograms = KERNEL(histograms),
    .mend_nans = KERNEL(mend_nans),
    .has_nan = KERNEL(has_nan),
    .forward_wavelet = KERNEL(forward_wavelet),
    .inverse_wavelet = KERNEL(inverse_wavelet),
    .tally = KERNEL(tally),
};
