/* Regions across tiles. The links of every tile's rim are planted in one forest, whose trees are then united
 * along the seams. The time is linear in the rims, however a region winds. One thread at a time. */
#ifndef VP_SEAMS_H
#define VP_SEAMS_H

#include "base/listener.h"
#include "io/pages.h"
#include "plan/backend.h"

/* How one axis is cut: into blocks and those into tiles; or, with `lengths`, into `length` tiles of those. */
typedef struct {
    int64_t length, block, tile;
    const int64_t *lengths;
} vp_cuts;

/* Links are numbered tile after tile, row after row. */
typedef struct {
    vp_cuts x, y;
    vp_rim rim;
    int64_t columns, tile_links, enough;
    vp_pages forest; /* an entry is 0 for no region, its parent's index plus 1, or for a root ~weight */
} vp_seams;

/* `op` weighs regions. Close it even if this fails. */
vastpix_status vp_open_seams(vp_seams *s, const vp_op *op, vp_cuts x, vp_cuts y, vp_rim rim,
                             int64_t allowance, vastpix_error *error);
void vp_close_seams(vp_seams *s);

/* Of the tile that holds this position, where the cuts have no `lengths`. */
int64_t vp_first_link(const vp_seams *s, int64_t x, int64_t y);

/* The three steps, in their order. Links are as in vp_labelling. */
vastpix_status vp_plant_links(vp_seams *s, int64_t first, const int32_t *links, int64_t count,
                              vastpix_error *error);
vastpix_status vp_unite_seams(vp_seams *s, vp_listener *listener, vastpix_error *error);
vastpix_status vp_judge_links(vp_seams *s, int64_t first, int32_t *links, int64_t count,
                              vastpix_error *error);

#endif
