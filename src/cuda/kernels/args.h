/* The one argument of every kernel. Both C and NVRTC compile this file, and NVRTC has no <stdint.h>. */
#ifndef VP_KERNEL_ARGS_H
#define VP_KERNEL_ARGS_H

/* The part of an array that is in memory: x0 <= x < x1, y0 <= y < y1. Strides are in bytes. */
typedef struct {
    unsigned long long address; /* of (x0, y0) in the first plane */
    long long row_stride, x_stride, channel_stride;
    long long x0, y0, x1, y1;
    long long z_stride, batch_stride; /* a grid's second and third axes go along these */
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

/* For a kernel that looks beyond its plane, or at its position along z. */
typedef struct {
    long long z, depth; /* the first plane of the launch, and the number of the volume's */
    int planes;         /* of the launch */
    int window_z, window_depth;
} vp_volume_args;

enum { VP_OWN_NUMBERS = 49 };

typedef struct {
    vp_plane a, b, out;
    union {
        vp_cell_grid grid;
        vp_volume_args volume;
    };
    long long width, height; /* of the whole array, in pixels */
    int channels;
    int border, row_border;                              /* left and right; above and below */
    int blank_x, blank_y;                                /* the frame that is set to 0, in pixels */
    int window_x, window_y, window_width, window_height; /* as offsets from its output */
    int run;        /* how the kernel's skeleton divides a row or a line */
    unsigned count; /* of work items, for kernels without cells */
    /* Always 1, but the compiler cannot know. Multiplying by it moves an addition from the busy
     * integer unit to the idle multiplier. */
    unsigned one;
    double border_value, b_border_value;
    double numbers[4];            /* the step's own */
    unsigned long long constants; /* the address of the op's */
    union {                       /* a few constants, or a struct of the step's own */
        int i32[2 * VP_OWN_NUMBERS];
        float f32[2 * VP_OWN_NUMBERS];
        double f64[VP_OWN_NUMBERS];
    } own;
} vp_kernel_args;

#endif
