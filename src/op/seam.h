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

static inline vp_faces vp_faces_of(const vp_extent *tile, const vastpix_shape *shape) {
    const int64_t width = tile->length[VP_X], height = tile->length[VP_Y];
    return (vp_faces){.across = height < shape->height ? width : 0,
                      .down = width < shape->width ? height : 0};
}

static inline int64_t vp_face_samples(vp_faces faces) {
    return 2 * (faces.across + faces.down);
}

/* How one axis is cut: into slabs and those into tiles; or, with `lengths`, into `length` tiles of those. */
typedef struct {
    int64_t length, slab, tile;
    const int64_t *lengths;
} vp_cuts;

int64_t vp_tile_length(vp_cuts along, int64_t index);

/* The summaries of all tiles. Their words are numbered tile after tile, row after row. One thread at a time.
 */
typedef struct {
    const vp_op *op;
    vp_cuts x, y;
    vp_faces faces;
    int64_t columns, rows, tile_words;
    vp_pages entries; /* one for each word, for the solver to use as it likes */
} vp_seams;

/* A step's part on the host. The words of a tile may come and go in several runs. */
typedef struct vp_seam_solver {
    int64_t (*summary_words)(const vp_op *op, vp_faces faces);
    void (*accept)(vp_seams *seams, int64_t first, const int32_t *summary, int64_t count);
    vastpix_status (*solve)(vp_seams *seams, vp_listener *listener, vastpix_error *error);
    void (*answer)(vp_seams *seams, int64_t first, int32_t *answer, int64_t count);
} vp_seam_solver;

/* What `allowance` cannot hold is spilled. Close the seams even if this fails. */
vastpix_status vp_open_seams(vp_seams *seams, const vp_op *op, vp_cuts x, vp_cuts y, vp_faces faces,
                             int64_t allowance, vastpix_error *error);
void vp_close_seams(vp_seams *seams);

/* Of the tile that holds this position, where the cuts have no `lengths`. */
int64_t vp_first_word(const vp_seams *seams, int64_t x, int64_t y);

/* The solver's three steps, in their order. */
vastpix_status vp_accept_summary(vp_seams *seams, int64_t first, const int32_t *summary, int64_t count,
                                 vastpix_error *error);
vastpix_status vp_solve_seams(vp_seams *seams, vp_listener *listener, vastpix_error *error);
vastpix_status vp_fetch_answer(vp_seams *seams, int64_t first, int32_t *answer, int64_t count,
                               vastpix_error *error);

#endif
