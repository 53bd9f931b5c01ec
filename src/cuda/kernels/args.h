/* The one argument of every kernel. Both C and NVRTC compile this file, and NVRTC has no <stdint.h>. */
#ifndef VP_KERNEL_ARGS_H
#define VP_KERNEL_ARGS_H

/* The part of an array that is in memory: x0 <= x < x1, y0 <= y < y1. Strides are in bytes. */
typedef struct {
    unsigned long long address; /* of (x0, y0) */
    long long row_stride, x_stride, channel_stride;
    long long x0, y0, x1, y1;
} vp_plane;

/* How cell.cuh divides the output; all counts are in cells. */
typedef struct {
    long long origin_x, origin_y; /* the position of cell (0, 0) */
    unsigned columns;
    /* The inner cells, which need no checks. */
    unsigned inner_x, inner_y, inner_columns, inner_count;
    /* The cells that those fill completely; all others are the rim. */
    unsigned filled_x, filled_y, filled_columns, filled_rows;
    unsigned rim_count, rim_blocks;
    unsigned rim_spacing; /* the rim's blocks are those numbered k << rim_spacing */
} vp_cell_grid;

/* regions.cu's view of one channel of a tile, whose rows are words of 32 samples. */
typedef struct {
    unsigned long long marks, nodes, links; /* addresses */
    unsigned words_across, words;
    unsigned patch_shift, patches_across; /* a block's patch is 1 << patch_shift words wide */
    unsigned rim_across, rim_down, enough;
} vp_region_args;

/* How count.cu divides its samples: into groups of cells in one row, and those into pieces. */
typedef struct {
    long long cell_width, cell_height, first_column, first_row, columns_in_table;
    unsigned group_cells, groups_across, piece_width, piece_height, pieces_across, pieces_down, span_shift;
} vp_count_args;

enum { VP_WEIGHT_WORDS = 49 };

typedef struct {
    vp_plane a, b, out;
    vp_cell_grid grid;
    long long width, height; /* of the whole array, in pixels */
    int channels;
    int border, row_border;                              /* left and right; above and below */
    int blank_x, blank_y;                                /* the frame that is set to 0, in pixels */
    int window_x, window_y, window_width, window_height; /* as offsets from its output */
    int rank, omits_nan;                                 /* of a median or percentile */
    int run;        /* how the kernel's skeleton divides a row or a line */
    unsigned count; /* of work items, for kernels without cells */
    int first_channel, bin_count, term_count;
    /* Always 1, but the compiler cannot know. Multiplying by it moves an addition from the busy
     * integer unit to the idle multiplier. */
    unsigned one;
    double border_value, b_border_value;
    double numbers[6];            /* the step's own */
    unsigned long long constants; /* the op's, a threshold's levels, or Otsu's bins */
    union {
        int i32[2 * VP_WEIGHT_WORDS]; /* a small table */
        float f32[2 * VP_WEIGHT_WORDS];
        double f64[VP_WEIGHT_WORDS];
        vp_region_args regions;
        vp_count_args counts;
    } own;
} vp_kernel_args;

#endif
