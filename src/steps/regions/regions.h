/* Regions, as seam steps. A region is a set of samples of one channel that touch. `label` numbers them. The
 * others sift them: a region is kept if its weight lies from `min` to below `limit`.
 *
 * despeckle with just `min`, and Canny's hysteresis, have the kernels `regions`, which do only that. All else
 * has the kernels `components`, whose tiles overlap.
 *
 * For each channel, a tile's summary has a link for each sample of its faces. A sample in no region, or
 * beyond the tile, gets VP_NO_REGION. One sample of each region gets ~weight, and the others that one's place
 * in the faces; but in a region whose fate is settled, any number may get a weight that says so. In the
 * answer, a link that is not 0 says that its region is kept.
 *
 * `label` ranks the regions whose first sample is the tile's own, and has that rank in the place of a weight.
 * After the links comes the count of such regions in each row. Its answer has the label of each region that
 * starts elsewhere, at the place of its rank, and for each row the number of labels that start before it.
 * Without faces, the summary is just the count of all. */
#ifndef VP_REGIONS_H
#define VP_REGIONS_H

#include "op/holes.h"
#include "op/seam.h"
#include "steps/regions/gpu/faces.h"

enum { VP_WEAK_EDGE = 1, VP_STRONG_EDGE = 255 };
enum { VP_FULL, VP_FACES };
enum { VP_KEEPS_EDGE, VP_DROPS_EDGE };

typedef struct {
    int64_t min, limit; /* until it is bound, the latter is 0 if there is no max= */
    int connectivity;
    int by; /* one of faces.h's ways to choose the samples */
    int edge;
} vp_region_params;
VP_OWN_PARAMS(vp_region_params, vp_regions_of);

/* clang-format off */
#define VP_CONNECTIVITY_PARAM(owner, default_value) \
    VP_PARAM(owner, connectivity, VP_PARAM_CHOICE, "full|faces", default_value, \
             "what touches: 8 or 4 neighbours on an image, and 26 or 6 in a volume")
#define VP_BY_PARAM \
    VP_PARAM(vp_region_params, by, VP_PARAM_CHOICE, "mask|value", "mask", \
             "a region is non-zero samples that touch; or only equal ones")
#define VP_MAX_PARAM(param_help) \
    {.info = VP_OPTIONAL("max", "N", NULL, param_help), .kind = VP_PARAM_OWN, \
     .offset = VP_OWN_OFFSET(vp_region_params, limit), .parse = vp_parse_most_samples}
/* clang-format on */
vastpix_status vp_parse_most_samples(const vp_param *param, const char *text, vp_params *params,
                                     vastpix_error *error);

static inline vp_face_layout vp_lay_out_faces(const vp_faces *faces) {
    vp_face_layout layout;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        layout.tile[axis] = (int)faces->tile[axis];
        layout.samples[axis] = (int)faces->samples[axis];
    }
    return layout;
}

/* The axes that have edges. */
static inline int vp_space_axes(const vastpix_shape *shape) {
    return shape->depth ? 3 : shape->is_signal ? 1 : 2;
}

extern const vp_step vp_step_hysteresis, vp_step_sift, vp_step_label;
extern const vp_seam_solver vp_region_forest, vp_sifting_forest, vp_numbering_forest;
VP_DECLARE_KERNELS(regions);
VP_DECLARE_KERNELS(components);

static inline bool vp_numbers_regions(const vp_op *op) {
    return op->step->solver == &vp_numbering_forest;
}

/* The words of one channel's summary. */
static inline int64_t vp_region_words(const vp_op *op, const vp_faces *faces) {
    const int64_t links = vp_face_samples(faces);
    return !vp_numbers_regions(op) ? links : links ? links + faces->tile[VP_Y] * faces->tile[VP_Z] : 1;
}

/* Of any of these steps. The task covers the whole array. */
bool vp_regions_reference(const vp_task *task);

/* u8: 255 in the regions of an array of classes that no sample spoils, and that weigh at least `min`. */
int vp_add_sifted_classes(vp_graph *graph, int classes, int connectivity, int64_t min);
int vp_add_labels(vp_graph *graph, int mask, int connectivity);

/* For the kernels of a step that labels its operand itself. Unless the task summarises, this writes the
 * labels of its one channel to a view, which may take in the overlap. */
struct vp_launcher;
vastpix_status vp_launch_labels(const struct vp_launcher *launcher, const vp_task *task,
                                const vp_view *labels, vastpix_error *error);
int64_t vp_gpu_component_bytes(const vp_op *op, const vp_extent *tile);

#endif
