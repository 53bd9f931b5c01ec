/* Missing samples, or holes. Few kernels know of them. Most run on whatever values lie there, and further
 * nodes keep those values out of its result, or mark the results that they have reached. */
#ifndef VP_HOLES_H
#define VP_HOLES_H

#include "op/graph.h"

enum { VP_NO_VALUE = -1 };

/* An array that may have holes. They lie where its marker, an array of the same shape, is within `interval`.
 *
 * Between stages, floats and arrays that have a no-data value are their own markers. Other integers have no
 * value to spare, so their marker is an earlier array or a mask, and their holes hold anything until the end.
 */
struct vp_holed {
    int samples, marker; /* values; the latter is VP_NO_VALUE if no sample is declared missing */
    vp_interval interval;
    bool has_no_data; /* its holes are to show as this value, which may be NaN */
    double no_data;
    bool holds_zeros; /* in its holes */
};

static inline vp_holed vp_without_holes(int samples) {
    return (vp_holed){.samples = samples, .marker = VP_NO_VALUE};
}

static inline bool vp_has_holes(const vp_holed *array) {
    return array->marker != VP_NO_VALUE;
}

/* What a step's `lower_holed` gets. At least one operand has holes. */
struct vp_holed_op {
    const vp_op *op; /* its `nan` is set */
    const vp_holed *in;
    int count;
    /* How the result is to show its holes. That is seen to afterwards, unless it comes as its own marker. */
    bool has_no_data;
    double no_data;
};

/* The nodes that lowering adds before, around and after the steps. */
typedef struct vp_frame_steps {
    /* Takes the channels from `first` on. */
    int (*channels)(vp_graph *graph, int array, int first, int count);
    /* Repeats an array's one channel. */
    vp_holed (*spread)(vp_graph *graph, vp_holed array, int channels);
    /* u8 of one channel: 1 where each channel has its value of `pixel`. */
    int (*matches)(vp_graph *graph, int array, const double *pixel);
    /* Adds the holes of a marker, which may have one channel. */
    vp_holed (*punch)(vp_graph *graph, vp_holed array, int marker, vp_interval interval);
    /* As vp_lower. With `keeps_values`, the first operand's no-data value serves the result if its type holds
     * it. */
    vp_holed (*lower)(vp_graph *graph, const vp_op *op, const vp_holed *operands, int count,
                      bool keeps_values);
    /* The samples, with their no-data value or else 0 in the holes. */
    int (*show)(vp_graph *graph, vp_holed array);
    /* u8: 1 in the holes, else 0. If it is shared, it has one channel, which marks a hole in any. */
    int (*mask)(vp_graph *graph, vp_holed array, bool is_shared);
    /* Appends alpha, on the scale of the colours' type. Unless `holes` is NULL, it becomes 0 where that has
     * any; and with `fills`, opaque where it was 0 and that has none. */
    int (*with_alpha)(vp_graph *graph, int colours, int alpha, const vp_holed *holes, bool fills);
} vp_frame_steps;

#endif
