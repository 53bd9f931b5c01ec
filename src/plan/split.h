/* A job for many machines: its phases, each with a graph of its own whose inputs are earlier phases. */
#ifndef VP_SPLIT_H
#define VP_SPLIT_H

#include "plan/plan.h"

typedef struct {
    vastpix_phase info;
    vp_graph graph; /* its inputs are the phase's operands */
} vp_split_phase;

struct vastpix_split {
    vp_arena arena;
    const vastpix_pipeline *pipeline;
    vp_extent largest_part;
    vp_split_phase *phases;
    size_t count;
};

/* Makes the phases of `graph`, in the split's arena. */
vastpix_status vp_split_graph(vastpix_split *split, const vp_graph *graph, vastpix_error *error);

/* What a machine has to do for `part` of a phase. */
vp_share vp_share_of(const vp_split_phase *phase, const vp_box *part);

/* As vastpix_split_boxes. False if memory ran out. */
bool vp_phase_boxes(const vastpix_split *split, const vp_split_phase *phase, const vp_box *part,
                    vp_box *boxes);

#endif
