/* The GPU's median and percentile. */
#ifndef VP_CUDA_MEDIAN_H
#define VP_CUDA_MEDIAN_H

#include "cuda/kernel.h"
#include "steps/median/choice.h"
#include "steps/median/network.h"

/* The network as "program.inc". */
vp_program_text vp_network_text(const vp_network_spec *spec);

/* By a method that is no plain network, for a part of the task. With `only_nan`, tiles that have no NaN
 * output yet are left as they are; only bit planes can do that. */
vastpix_status vp_launch_median_tiles(const vp_launcher *launcher, const vp_task *task,
                                      vp_median_method method, vp_rect rect, bool only_nan,
                                      vastpix_error *error);

/* False if the GPU has too little shared memory for the op's histograms. */
bool vp_histograms_fit(const vp_launcher *launcher, const vp_op *op);
vastpix_status vp_launch_histograms(const vp_launcher *launcher, const vp_task *task, vastpix_error *error);

/* For a window with a halo along z. */
vastpix_status vp_launch_volume_median(const vp_launcher *launcher, const vp_task *task,
                                       vastpix_error *error);

#endif
