/* The protocol of seam steps: summarise, solve, apply.
 *
 * It serves steps whose result can depend on samples at any distance, but only by way of what crosses the
 * seams between tiles. The step's kernel first summarises the faces of each tile. Its solver, on the host,
 * turns all the summaries into answers. Then the kernel sees each tile again, with its answer, and writes the
 * result. An array that is one tile has no faces, and needs only the last of these. */
#ifndef VP_SEAM_H
#define VP_SEAM_H

#include "base/listener.h"
#include "io/pages.h"
#include "op/step.h"

/* The axes along which the step connects samples come first. A tile that has faces is one plane along the
 * others. */
static inline int vp_connected_axes(const vp_op *op) {
    return vp_joins_planes(op) ? VP_SPACE_AXES : VP_Z;
}

vp_faces vp_faces_of(const vp_op *op, const vp_extent *tile);

static inline int64_t vp_face_samples(const vp_faces *faces) {
    return 2 * (faces->samples[VP_X] + faces->samples[VP_Y] + faces->samples[VP_Z]);
}

/* Flattens a tile as far as its faces call for. */
void vp_fit_seam_tile(const vp_op *op, vp_extent *tile);

/* How one axis is cut: into slabs and those into tiles; or, with `lengths`, into `length` tiles of those. */
typedef struct {
    int64_t length, slab, tile;
    const int64_t *lengths;
} vp_cuts;

int64_t vp_tile_length(vp_cuts along, int64_t index);

/* The summaries of all tiles. Their words are numbered tile after tile, along x first. One thread at a time.
 */
typedef struct {
    const vp_op *op;
    vp_cuts cuts[VP_AXES];
    vp_faces faces;
    vp_extent grid; /* the number of tiles along each axis */
    int64_t tile_words;
    vp_pages entries; /* one for each word, for the solver to use as it likes */
} vp_seams;

/* A step's part on the host. The words of a tile may come and go in several runs. */
typedef struct vp_seam_solver {
    int64_t (*summary_words)(const vp_op *op, const vp_faces *faces);
    void (*accept)(vp_seams *seams, int64_t first, const int32_t *summary, int64_t count);
    vastpix_status (*solve)(vp_seams *seams, vp_listener *listener, vastpix_error *error);
    void (*answer)(vp_seams *seams, int64_t first, int32_t *answer, int64_t count);
} vp_seam_solver;

/* What `allowance` cannot hold is spilled. Close the seams even if this fails. */
vastpix_status vp_open_seams(vp_seams *seams, const vp_op *op, const vp_cuts cuts[VP_AXES],
                             const vp_faces *faces, int64_t allowance, vastpix_error *error);
void vp_close_seams(vp_seams *seams);

/* Of the tile that starts this box, where the cuts have no `lengths`. */
int64_t vp_first_word(const vp_seams *seams, const vp_box *tile);

/* The solver's three steps, in their order. */
vastpix_status vp_accept_summary(vp_seams *seams, int64_t first, const int32_t *summary, int64_t count,
                                 vastpix_error *error);
vastpix_status vp_solve_seams(vp_seams *seams, vp_listener *listener, vastpix_error *error);
vastpix_status vp_fetch_answer(vp_seams *seams, int64_t first, int32_t *answer, int64_t count,
                               vastpix_error *error);

#endif
