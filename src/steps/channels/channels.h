/* Taking channels apart and putting them together, which carries alpha past the other steps. */
#ifndef VP_CHANNELS_H
#define VP_CHANNELS_H

#include "op/graph.h"

/* As in vp_step_list. */
int vp_without_alpha(vp_graph *graph, int image);
int vp_with_alpha(vp_graph *graph, int colours, int image);

#endif
