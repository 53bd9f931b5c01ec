/* What the files that size a pass share. layout.c says what a size takes, and the others choose sizes. */
#ifndef VP_SIZER_H
#define VP_SIZER_H

#include "op/seam.h"
#include "plan/planner.h"

typedef struct {
    const vp_plan_request *request;
    vp_pass *pass;
    const vp_store_plan *stores;
    vp_box *boxes;
    int64_t *slot_ends;
    const vp_item *target;
    int64_t width, height; /* of the pass's area */
    int64_t halo_x, halo_y, halo_z, min_width, min_height, op_scratch;
    double pixel_nanoseconds;
    vp_tile_wish wish;
    bool has_seams, tallies, resamples, uses_host, uses_files, is_sequential, has_grouped_spill;
} vp_sizer;

/* ---- layout.c ---- */

/* Sets `boxes` to the most that each item covers for a tile of this size, wherever it lies. */
void vp_measure_items(vp_sizer *size, vp_extent tile);
double vp_pixel_nanoseconds(const vp_sizer *size, const vp_item *item);

/* Each places something and returns its bytes: the slots of a tile; all that the workers have for the pass's
 * tile; and two buffers for each file, so that it is read or written while the workers use the other. */
int64_t vp_lay_out_slots(vp_sizer *size, vp_extent tile);
int64_t vp_lay_out_workers(vp_sizer *size);
int64_t vp_lay_out_slabs(vp_sizer *size);

/* ---- tiling.c ---- */

/* What a tile would best keep in the cache or on the GPU, and what one of this size does. */
double vp_wanted_tile_bytes(const vp_sizer *size);
double vp_tile_bytes(vp_sizer *size, vp_extent tile);
/* A larger tile would leave workers idle, or delay a cancel. */
double vp_most_tile_pixels(const vp_sizer *size);
/* Adds planes to a tile or a slab that has all of one, until it has about so many pixels. */
void vp_add_planes(const vp_sizer *size, vp_extent *extent, double pixels);

/* ---- volume_tiling.c, for a pass with a halo along z ---- */

/* Of ever smaller parts of a plane, each as deep as fits, takes the quickest. */
void vp_fit_volume_slabs(vp_sizer *size, int64_t wanted_bytes);
/* Doubles the tile again and again, along the axis that gains most. It may outgrow the cache while that saves
 * much of its halos. */
void vp_grow_volume_tile(vp_sizer *size);

/* ---- chunk_tiling.c ---- */

/* False if the pass has no file that takes boxes, or if its chunks make no slab that fits. */
bool vp_fit_chunked_slabs(vp_sizer *size, int64_t wanted_bytes);

/* About `wanted`, but such that the pieces of `length` are alike and start on multiples of `unit`. */
static inline int64_t vp_even_piece(int64_t length, int64_t wanted, int64_t unit) {
    int64_t piece = vp_ceil_div(length, vp_ceil_div(length, vp_max(wanted, 1)));
    return vp_min(piece > 4 * unit ? vp_round_up(piece, unit) : piece, length);
}

static inline bool vp_halve(int64_t *length, int64_t least) {
    if (*length <= least)
        return false;
    *length = vp_max(*length > 256 ? *length / 128 * 64 : *length / 2, least);
    return true;
}

#endif
