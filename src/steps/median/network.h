/* Selection networks: branch-free min/max programs that find the medians of a tile of neighbouring windows.
 * The GPU compiles them. The CPU interprets them, but for the common ones that the build compiles. */
#ifndef VP_NETWORK_H
#define VP_NETWORK_H

#include "base/text.h"

typedef struct {
    int window_width, window_height, tile_width, tile_height;
    int window_depth; /* the samples at each place of the window; 0 for one */
    int rank;         /* of the wanted sample, from 0 */
    bool is_round; /* the window is the disc, or with more inputs in a row the ball, that fits its height */
    bool both_middles; /* the one below it is wanted too */
    bool with_largest; /* each window's maximum is wanted too: it shows whether there is a NaN */
} vp_network_spec;

static inline int vp_network_depth(const vp_network_spec *spec) {
    return spec->window_depth ? spec->window_depth : 1;
}

/* The inputs in one row of a window. */
static inline int vp_row_inputs(const vp_network_spec *spec) {
    return spec->window_width * vp_network_depth(spec);
}

static inline bool vp_same_network(const vp_network_spec *a, const vp_network_spec *b) {
    return a->window_width == b->window_width && a->window_height == b->window_height &&
           a->tile_width == b->tile_width && a->tile_height == b->tile_height && a->rank == b->rank &&
           a->window_depth == b->window_depth && a->is_round == b->is_round &&
           a->both_middles == b->both_middles && a->with_largest == b->with_largest;
}

typedef enum { VP_GATE_INPUT, VP_GATE_MIN, VP_GATE_MAX } vp_gate_kind;

/* Operands are earlier gates. An input's `a` and `b` are its x and y, from the first window's corner. With a
 * depth, x counts the samples of each place in turn. */
typedef struct {
    vp_gate_kind kind;
    int a, b;
} vp_gate;

/* Gates; one that the spec does not ask for equals `upper`. */
typedef struct {
    int lower, upper, largest;
} vp_network_output;

typedef struct {
    vp_gate *gates;
    int gate_count;
    vp_network_output *outputs; /* the tile, row by row */
} vp_network;

/* False if memory ran out. Call vp_free_network either way. */
bool vp_build_network(const vp_network_spec *spec, vp_network *network);
void vp_free_network(vp_network *network);

/* Appends the network as C statements: `Lane gN = ...;` in terms of INPUT(x, y), lower(a, b) and higher(a,
 * b), and after all those OUTPUT(x, y, lower, upper, largest) for each window. False if memory ran out. */
bool vp_write_network(const vp_network_spec *spec, vp_string *text);

#endif
