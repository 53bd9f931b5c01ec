/* despeckle and Canny's hysteresis, as seam steps. A region is a set of non-zero samples of one channel that
 * touch at sides or corners, for despeckle also across the planes of a volume. It is kept if its weight
 * reaches `min`: for despeckle every sample weighs 1, and for hysteresis only the strong ones do.
 *
 * A tile's summary has a link for each channel and each sample of its faces. A sample in no region, or beyond
 * the tile, gets VP_NO_REGION. One sample of each region gets ~weight, and the others that one's place in the
 * faces; but in a region that is heavy enough already, any number may get a sufficient weight. In the answer,
 * a link that is not 0 says that its region is kept. */
#ifndef VP_REGIONS_H
#define VP_REGIONS_H

#include "op/graph.h"
#include "op/seam.h"
#include "steps/regions/gpu/faces.h"

enum { VP_NO_REGION = INT32_MIN };
enum { VP_WEAK_EDGE = 1, VP_STRONG_EDGE = 255 };

typedef struct {
    int64_t min;
} vp_region_params;
VP_OWN_PARAMS(vp_region_params, vp_regions_of);

static inline vp_face_layout vp_lay_out_faces(const vp_faces *faces) {
    vp_face_layout layout;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        layout.tile[axis] = (int)faces->tile[axis];
        layout.samples[axis] = (int)faces->samples[axis];
    }
    return layout;
}

extern const vp_step vp_step_hysteresis;
extern const vp_seam_solver vp_region_forest;
VP_DECLARE_KERNELS(regions);

#endif
