#include "steps/list.h"

#include "steps/missing/missing.h"

/* In the order in which users see them. */
/* clang-format off */
#define EACH_STEP(X) \
    X(fill) \
    X(cast) \
    X(normalize) \
    X(gray) \
    X(pick) \
    X(merge) \
    X(crop) \
    X(resize) \
    X(project) \
    X(subtract) \
    X(threshold) \
    X(local_threshold) \
    X(median) \
    X(percentile) \
    X(hampel) \
    X(gaussian) \
    X(box) \
    X(bilateral) \
    X(convolve) \
    X(roberts) \
    X(sobel) \
    X(scharr) \
    X(prewitt) \
    X(laplacian) \
    X(canny) \
    X(fsdwt) \
    X(ifsdwt) \
    X(wavelet_edges) \
    X(erode) \
    X(dilate) \
    X(open) \
    X(close) \
    X(tophat) \
    X(despeckle) \
    X(fill_holes) \
    X(label) \
    X(distance) \
    X(reconstruct) \
    X(maxima) \
    X(watershed) \
    X(separate) \
    X(measure) \
    X(lbp) \
    X(lbp_circle) \
    X(histogram) \
    X(stats) \
    X(expr)
/* clang-format on */

#define DECLARE(name) extern const vp_step vp_step_##name;
EACH_STEP(DECLARE)

#define ADDRESS(name) &vp_step_##name,
static const vp_step *const steps[] = {EACH_STEP(ADDRESS)};

const vp_step_list vp_steps = {.steps = steps, .count = VP_COUNT(steps), .frame = &vp_frame_steps_for_holes};
