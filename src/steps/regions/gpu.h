/* What the launches of both kinds of kernel share. */
#ifndef VP_REGIONS_GPU_H
#define VP_REGIONS_GPU_H

#include "cuda/kernel.h"
#include "steps/regions/regions.h"

#include "steps/regions/gpu/region_args.h"

enum { VP_MARK_WORD = 32 };

/* A block takes a patch of so many words, which is 1 << shift of them wide. */
int vp_patch_shift(int threads, int64_t words_across, int64_t height);

/* Writes one channel where `marks` has its bits, and else 0: the samples, or 255 if those are NULL. */
vastpix_status vp_launch_kept(const vp_launcher *launcher, const vp_op *of, const vp_view *samples,
                              const vp_view *out, const vp_region_args *marks, vastpix_error *error);

#endif
