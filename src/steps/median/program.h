/* Turns selection networks into programs for the CPU's interpreter. */
#ifndef VP_CPU_PROGRAM_H
#define VP_CPU_PROGRAM_H

#include "base/sizes.h"
#include "steps/median/network.h"

/* A selection network as the CPU runs it, on slots of VP_SLOT_BYTES. Each lane has a tile of `tile` windows,
 * one below the other. Operands are byte offsets of slots; the first slots are the inputs, row by row. */
enum { VP_SQUARE_TILE_ROWS = 4, VP_SLOT_BYTES = 128, VP_MAX_TILE = 64 };

typedef struct {
    uint32_t a, b, low, high;
} vp_exchange;

typedef struct {
    uint32_t lower, upper, largest;
} vp_program_output;

typedef struct {
    int window_width, window_height, tile, rank;
    bool averages;
    int exchange_count;
    vp_exchange *exchanges;
    vp_program_output *outputs;
} vp_program;

/* The network that the CPU uses for a window: its tile is a column about as long as the window is high.
 * A line's is shorter, which costs a tenth more gates but halves the code. A wide window's would have too
 * many gates. */
static inline vp_network_spec vp_column_network(int width, int height, int rank, bool both_middles,
                                                bool with_largest) {
    int tile = 2;
    while (tile < (width > 4 ? VP_MAX_TILE / 2 : VP_MAX_TILE) &&
           (width == 1 ? 5 : 3) * tile <= 2 * height + 2)
        tile *= 2;
    return (vp_network_spec){.window_width = width,
                             .window_height = height,
                             .tile_width = 1,
                             .tile_height = tile,
                             .rank = rank,
                             .both_middles = both_middles,
                             .with_largest = with_largest};
}

/* The most slots that a program for `spec` uses. Its tile has width 1. */
int64_t vp_program_slots(const vp_network_spec *spec);

/* Made on first use and kept for the life of the process. NULL if memory ran out. */
const vp_program *vp_find_program(const vp_network_spec *spec);

#endif
