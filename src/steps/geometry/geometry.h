/* Steps that move samples: pick and merge between channels, crop and resize along axes, and project out of
 * one. */
#ifndef VP_GEOMETRY_H
#define VP_GEOMETRY_H

#include "op/holes.h"

/* ---- channels.c ---- */

int vp_add_channels(vp_graph *graph, int array, int first, int count);
/* Repeats an array's one channel. */
int vp_add_spread(vp_graph *graph, int array, int channels);
/* The channels of two arrays of one type. */
int vp_add_merge(vp_graph *graph, int first, int second);

/* ---- crop.c and extend.c, for signals ---- */

int vp_add_stretch(vp_graph *graph, int signal, int64_t start, int64_t length);
/* So many samples before its start. Where the border shrinks they repeat the first one. */
int vp_add_extension(vp_graph *graph, int signal, int64_t count, int border, double value);
/* Its first samples become the value. */
int vp_add_fill_before(vp_graph *graph, int signal, int64_t count, double value);

/* ---- fold.c ---- */

/* One channel with the greatest sample of each pixel. */
int vp_add_greatest_channel(vp_graph *graph, int array);

/* An empty array has no place in which a sample could lie. */
static inline vastpix_status vp_refuse_empty(const vp_op *op, vastpix_error *error) {
    return vp_is_empty(vp_whole(&op->input))
               ? vp_usage(error, "the input is empty, so there is nothing to %s", op->step->info.name)
               : VASTPIX_OK;
}

/* The same op for another array of the same extent. */
static inline vp_op vp_op_for(const vp_graph *graph, const vp_op *op, int array) {
    vp_op moved = *op;
    moved.input = *vp_shape_of(graph, array);
    moved.output.channels = moved.input.channels;
    moved.output.type = moved.input.type;
    return moved;
}

/* A `lower_holed` for steps that only copy samples, of one operand. */
vp_holed vp_copy_holed(vp_graph *graph, const vp_holed_op *holed);

#endif
