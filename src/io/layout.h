/* How an output is cut into tiles or chunks, and how many levels it has. */
#ifndef VP_LAYOUT_H
#define VP_LAYOUT_H

#include "io/sink.h"

/* Reads the options about those into a target whose format is chosen. Unless `is_only_output`, one that the
 * format has no use for is no error. */
vastpix_status vp_choose_layout(const vastpix_options *options, bool is_only_output, vp_target *target,
                                vastpix_error *error);

/* Whether the result of an input with so many levels gets levels too, if it is large enough. */
bool vp_wants_levels(const vp_target *target, int input_levels);

/* The side of a TIFF page's tiles; 0 for strips. */
int64_t vp_tile_side(const vp_target *target, const vastpix_shape *page, bool follows_tiles);

/* These two change a series to how the file will hold it: the order of its axes, its convention, its chunks
 * and its levels. */
vastpix_status vp_lay_out_pages(const vp_target *target, vp_series *series, vastpix_error *error);
vastpix_status vp_lay_out_store(const vp_target *target, vp_series *series, vastpix_error *error);

#endif
