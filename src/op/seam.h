/* The protocol of seam steps: summarise, solve, apply.
 *
 * It serves steps whose result can depend on samples at any distance, but only by way of what crosses the
 * seams between tiles. The step's kernel first summarises each tile. Its solver, on the host, turns all the
 * summaries into answers. Then the kernel sees each tile again, with its answer, and writes the result. An
 * array that is one tile has no faces, and needs only the last of these.
 *
 * On many machines the same happens in a tree. A solver whose tiles are only a part of the array gives a
 * summary of that part, and takes an answer to it; and its own tiles may be such parts. */
#ifndef VP_SEAM_H
#define VP_SEAM_H

#include "io/pages.h"
#include "op/message.h"

/* The axes along which the step connects samples come first. A tile that has faces is one plane along the
 * others. */
static inline int vp_connected_axes(const vp_op *op) {
    return vp_joins_planes(op) ? VP_SPACE_AXES : VP_Z;
}

vp_faces vp_faces_of(const vp_op *op, const vp_extent *tile);

static inline int64_t vp_face_samples(const vp_faces *faces) {
    return 2 * (faces->samples[VP_X] + faces->samples[VP_Y] + faces->samples[VP_Z]);
}

/* Flattens a tile as far as its faces, or its rows, call for. */
void vp_fit_seam_tile(const vp_op *op, vp_extent *tile);

/* The `needs` of a step whose tiles overlap: one more sample at the far end of each connected axis. */
void vp_overlap_next(const vp_op *op, int operand, bool anywhere, vp_box *box);
/* Such a tile's extent with what it shares with the next ones. */
vp_extent vp_overlapping_extent(const vp_op *op, const vp_box *tile);

/* How one axis is cut: into slabs, and those into tiles. */
typedef struct {
    int64_t slab, tile;
} vp_cuts;

/* The summaries of all tiles of an area, which are numbered along x first. One thread at a time. */
typedef struct {
    const vp_op *op;
    vp_box area;
    vp_cuts cuts[VP_AXES];
    const vastpix_message *parts; /* if the tiles are the parts that these come from; else NULL */
    vp_faces faces;               /* of the largest tile */
    vp_extent grid;               /* the number of tiles along each axis */
    int64_t allowance;            /* what does not fit this is spilled */
    vp_blob *lender;              /* for the entries; or NULL */
    vp_pages entries;             /* these three are the solver's */
    void *state;
    int64_t small_state[16];
} vp_seams;

typedef enum {
    VP_CACHED_TILES,
    VP_LARGE_TILES, /* the kernel streams, so that only the seams cost */
    VP_WHOLE_ARRAY  /* one tile if the arrays are in memory; see vp_long_run */
} vp_tile_wish;

/* A step's part on the host. */
typedef struct vp_seam_solver {
    bool overlaps;  /* its `needs` is vp_overlap_next, so that neighbours have a face in common */
    bool is_shared; /* while the entries are all in memory, threads may accept or answer tiles at once */
    vp_tile_wish tiles;
    int64_t (*summary_words)(const vp_op *op, const vp_faces *faces); /* of a tile, and of its answer */

    vastpix_status (*open)(vp_seams *seams, vastpix_error *error);
    vastpix_status (*accept_tile)(vp_seams *seams, const vp_box *tile, const int32_t *summary,
                                  vastpix_error *error);
    vastpix_status (*accept_part)(vp_seams *seams, const vastpix_message *summary, vastpix_error *error);

    /* Either this, and nothing more. */
    vastpix_status (*summarise)(vp_seams *seams, vp_listener *listener, vastpix_message *summary,
                                vastpix_error *error);
    /* Or these. `answer` is that to the area's summary, or NULL if nothing lies beyond the area. */
    vastpix_status (*solve)(vp_seams *seams, const vastpix_message *answer, vp_listener *listener,
                            vastpix_error *error);
    vastpix_status (*answer_tile)(vp_seams *seams, const vp_box *tile, int32_t *answer, vastpix_error *error);
    vastpix_status (*answer_part)(vp_seams *seams, const vastpix_message *summary, vastpix_message *answer,
                                  vastpix_error *error);
    /* For a step that gives rows: how many the tile's batch item has. */
    int64_t (*row_count)(vp_seams *seams, const vp_box *tile);

    void (*close)(vp_seams *seams); /* may be NULL */
} vp_seam_solver;

/* Close the seams even if these fail. The parts must form a grid, and outlive the seams. */
vastpix_status vp_open_seams(vp_seams *seams, const vp_op *op, const vp_box *area,
                             const vp_cuts cuts[VP_AXES], int64_t allowance, vp_blob *lender,
                             vastpix_error *error);
vastpix_status vp_open_seams_of_parts(vp_seams *seams, const vp_op *op, const vastpix_message *parts,
                                      int64_t count, int64_t allowance, vastpix_error *error);
void vp_close_seams(vp_seams *seams);

vp_box vp_tile_at(const vp_seams *seams, int64_t number);
int64_t vp_tile_number(const vp_seams *seams, const vp_box *tile);

#endif
