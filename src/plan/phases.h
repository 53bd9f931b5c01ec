/* The phases of a job: what has to be complete before the next thing can start. One machine and many follow
 * the same list; they differ only in which further values they choose to keep. */
#ifndef VP_PHASES_H
#define VP_PHASES_H

#include "op/graph.h"

typedef struct {
    vastpix_phase_kind kind;
    int value; /* that it makes, or works towards */
} vp_phase;

enum { VP_MOST_PHASES_OF_A_VALUE = 3 };

/* True if a phase that reads the value can compute it on the way, tile by tile. Any other must be kept. */
static inline bool vp_is_tiled(const vp_value *value) {
    return value->kind == VP_ARRAY && vp_work_of(value) == VP_WINDOW && !value->is_stored;
}

/* Appends the phases that make one value, and returns how many. */
int vp_phases_of(const vp_graph *graph, int value, vp_phase *phases);

/* Sets a box for each value: what `part` of the result needs of it, which is empty if it is not needed at
 * all. If the result is no window, `part` is the part of its operand that it sees. */
void vp_find_needed_boxes(const vp_graph *graph, const vp_box *part, vp_box *boxes);

/* What `part` is for a whole job. */
vp_box vp_whole_job(const vp_graph *graph);

#endif
