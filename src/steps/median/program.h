/* Turns selection networks into programs for the CPU's interpreter. */
#ifndef VP_CPU_PROGRAM_H
#define VP_CPU_PROGRAM_H

#include "cpu/kernels.h"
#include "steps/median/network.h"

/* The network that the CPU uses for a window: its tile is a column about as long as the window is high.
 * A line's is shorter, which costs a tenth more gates but halves the code. A wide window's would have too
 * many gates. */
static inline vp_network_spec vp_column_network(int width, int height, int rank, bool both_middles,
                                                bool with_largest) {
    int tile = 2;
    while (tile < (width > 4 ? VP_MAX_TILE / 2 : VP_MAX_TILE) &&
           (width == 1 ? 5 : 3) * tile <= 2 * height + 2)
        tile *= 2;
    return (vp_network_spec){width, height, 1, tile, rank, both_middles, with_largest};
}

/* The most slots that a program for `spec` uses. Its tile has width 1. */
int64_t vp_program_slots(const vp_network_spec *spec);

/* Made on first use and kept for the life of the process. NULL if memory ran out. */
const vp_program *vp_find_program(const vp_network_spec *spec);

#endif
