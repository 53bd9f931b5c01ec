/* The planner: a pure function from a graph, the places of its data and a budget to passes over tiles.
 *
 * A pass computes one target node, from leaves: inputs, or nodes that an earlier pass stored. Data in files
 * moves in blocks; workers (threads, or GPU streams) share out the tiles of a block. */
#ifndef VP_PLAN_H
#define VP_PLAN_H

#include "plan/graph.h"

typedef enum {
    VP_NOWHERE, /* computed tile by tile */
    VP_HOST_PACKED,
    VP_HOST_STRIDED,
    VP_GPU_PACKED,
    VP_GPU_STRIDED,
    VP_FILE_RANDOM,
    VP_FILE_SEQUENTIAL
} vp_place;

static inline bool vp_is_file(vp_place place) {
    return place >= VP_FILE_RANDOM;
}

static inline bool vp_is_on_gpu(vp_place place) {
    return place == VP_GPU_PACKED || place == VP_GPU_STRIDED;
}

/* The most steps that one kernel does. */
enum { VP_MAX_CHAIN = 4 };
typedef enum { VP_FUSE_IF_QUICKER, VP_NEVER_FUSE, VP_ALWAYS_FUSE } vp_fusion;

/* What the planner knows of a backend. */
typedef struct {
    bool is_gpu;
    int64_t (*scratch_bytes)(const vp_op *op);  /* beyond its operands, for a tile of any size */
    double (*nanoseconds)(const vp_op *op);     /* rough time for one output sample on one worker */
    int64_t (*constant_bytes)(const vp_op *op); /* how much of the op's table it needs in its own memory */
    bool (*joins_lines)(const vp_op *whole);    /* it has one kernel for this separable step */
    int64_t (*label_bytes)(int64_t width, int64_t height); /* its scratch for finding a tile's regions */
    int64_t most_label_pixels; /* at most 2^30; a row counts as whole words of 64 */
    /* Whether one kernel should do these steps, each on the one before; it does all but the last. Or NULL. */
    bool (*fuses)(const vp_op *const *ops, int count, vp_fusion policy);
} vp_backend_model;

typedef struct {
    const vp_graph *graph;
    const vp_backend_model *backend;
    const vp_place *inputs;
    const bool
        *overwritten; /* for each input: writing the output destroys samples that are still needed; or NULL */
    vp_place output;
    int64_t host_budget, gpu_budget;
    int64_t held_bytes;      /* what the files' codecs need of the host's, for what they cannot stream */
    int64_t codec_bytes;     /* what they want besides; they get at most half of the rest */
    int64_t most_held_bytes; /* a budget that is not fixed grows no further for that and the files' blocks; or
                                0 */
    int64_t band_rows;       /* the output file is written in bands of this height; 0 if not */
    bool budget_is_fixed;    /* otherwise the budgets grow to the least that works */
    int threads;
    int64_t max_tile_width, max_tile_height; /* 0 for no limit */
    vp_fusion fusion;
} vp_plan_request;

enum { VP_NO_SLOT = -1, VP_SCRATCH_ALIGNMENT = 256, VP_MAX_GPU_WORKERS = 16 };

/* A node's part in a pass. Items are in the order of computing; the last is the target. */
typedef struct {
    int node;
    int operands[2];      /* items, or VP_NO_NODE */
    vp_place place;       /* where a leaf is read from; VP_NOWHERE otherwise */
    int slot;             /* items that are not alive together share one; VP_NO_SLOT if used in place */
    int64_t offset;       /* of its slot in a worker's memory */
    int64_t block_offset; /* of its two block buffers, if it is a leaf in a file */
    int64_t block_bytes;
    bool is_fused; /* the kernel of its one consumer computes it, so it is never in memory */
} vp_item;

typedef enum {
    VP_PASS_STORE, /* keep the target for later passes */
    VP_PASS_OUTPUT,
    /* These show the target to the node `consumer`, and write it nowhere. */
    VP_PASS_OTSU,  /* for a threshold's levels */
    VP_PASS_RANGE, /* for the finite range */
    VP_PASS_COUNT  /* for a histogram, which it leaves in `counts` */
} vp_pass_kind;

typedef struct {
    vp_pass_kind kind;
    int consumer;
    vp_place counts;
    bool uses_output; /* the store, or the histogram, lies in the output array */
    bool labels; /* the target weighs regions, so tiles are swept once for their rims and once for the result
                  */
    vp_item *items;
    int item_count, slot_count;
    vp_place destination;
    vp_rect area; /* of the target */
    int64_t block_width, block_height, tile_width, tile_height;
    int64_t destination_block_offset, destination_block_bytes;
    int workers;
    int64_t worker_bytes, scratch_offset, tally_offset, tally_bytes;
    int64_t block_bytes; /* host memory for all block buffers */
    int64_t pinned_slot; /* a GPU worker moves host data through two slots of this size */
} vp_pass;

static inline int vp_target_node(const vp_pass *pass) {
    return pass->items[pass->item_count - 1].node;
}

/* The backend's memory holds the stores and tables, then the workers, and on the CPU then the block buffers.
 */
typedef struct {
    vp_pass *passes;
    int pass_count;
    int64_t *store_offsets; /* for each node that is stored in memory */
    int64_t *table_offsets; /* for each step: its table; for Otsu a vp_bins, and later a level, a channel */
    int64_t workers_offset, backend_bytes;
    int64_t block_bytes, pinned_slot; /* host memory beside a GPU's */
    int64_t seam_bytes;               /* host memory for uniting regions across tiles */
    int workers;
} vp_plan;

vastpix_status vp_make_plan(const vp_plan_request *request, vp_arena *arena, vp_plan *plan,
                            vastpix_error *error);

/* The samples on the sides of a tile that can face another: a row at the top and one at the bottom, then a
 * column at the left and one at the right. A smaller tile leaves the ends of these unused. */
typedef struct {
    int64_t across, down; /* the lengths of a row and of a column; 0 if no tile lies that way */
} vp_rim;

static inline vp_rim vp_rim_of(int64_t tile_width, int64_t tile_height, const vastpix_shape *shape) {
    return (vp_rim){tile_height < shape->height ? tile_width : 0,
                    tile_width < shape->width ? tile_height : 0};
}

static inline int64_t vp_rim_length(vp_rim rim) {
    return 2 * (rim.across + rim.down);
}

/* Fills `chain` with the items that the kernel of item `last` computes, in their order; returns how many. */
int vp_chain_of(const vp_pass *pass, int last, int chain[VP_MAX_CHAIN]);

/* Fills `rects` with what each item must cover for `rect` of the target. */
void vp_item_rects(const vp_graph *graph, const vp_pass *pass, vp_rect rect, vp_rect *rects);

/* A view of `rect` in a slot or a store. Rows are placed so that every 16th pixel of the whole array is on a
 * 16-byte boundary, whichever tile holds it. */
vp_view vp_scratch_view(uint8_t *memory, const vastpix_shape *shape, vp_rect rect, bool on_gpu);
int64_t vp_scratch_bytes(const vastpix_shape *shape, int64_t width, int64_t height);

#endif
