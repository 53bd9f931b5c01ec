/* The planner: a pure function from a graph, the places of its data and a budget to passes.
 *
 * A pass is a phase as one machine does it. Most sweep over tiles, and compute a target from leaves: inputs,
 * or values that an earlier pass stored. Data in files moves in slabs, and workers share out the tiles of a
 * slab. */
#ifndef VP_PLAN_H
#define VP_PLAN_H

#include "plan/phases.h"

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

/* What the planner knows of a backend. It asks only about ops that have kernels, as vp_kernel_op gives them.
 */
typedef struct {
    bool is_gpu;
    double (*nanoseconds)(const vp_op *op);    /* rough time for one sample on one worker */
    int64_t (*scratch_bytes)(const vp_op *op); /* beyond its operands, for a tile of any size */
    int64_t (*constant_bytes)(
        const vp_op *op);                    /* how much of the op's constants it needs in its own memory */
    bool (*joins)(const vp_op *whole);       /* as for vp_join_halves */
    bool (*shares_state)(const vp_op *op);   /* its workers can scan into one state at once */
    bool (*works_in_place)(const vp_op *op); /* a seam step's result may be its operand */
    /* What a step needs for a tile of this size, where that matters. */
    int64_t (*tile_scratch_bytes)(const vp_op *op, const vp_extent *tile);
    /* Of the tile of a seam step or a tally: at most 2^30, where a row counts as whole words of 64. */
    int64_t most_seam_pixels;
    /* Whether one kernel should do these steps, each on the one before; it does all but the last. Or NULL. */
    bool (*fuses)(const vp_op *const *ops, int count, vp_fusion policy);
} vp_backend_model;

/* Where an input or the output lies. */
typedef struct {
    vp_place place;
    vp_extent chunk;     /* of a file that is best read or written in whole chunks; else zeros */
    bool takes_boxes;    /* a narrow box of that file costs no more than its samples do */
    bool is_overwritten; /* writing the output destroys samples of this input that are still needed */
} vp_location;

/* One machine's share of a split job: the last phase of the graph, on a part. */
typedef struct {
    vastpix_phase_kind kind;
    vp_box part;
} vp_share;

typedef struct {
    const vp_graph *graph;
    const vp_backend_model *backend;
    const vp_location *inputs;
    vp_location output;
    const vp_location *further_outputs; /* for the graph's further results */
    const vp_share *share;              /* NULL for the whole job */
    int64_t host_budget, gpu_budget;
    int64_t held_bytes;  /* what the files' codecs need of the host's, for what they cannot stream */
    int64_t codec_bytes; /* what they want besides; they get at most half of the rest */
    /* A budget that is not fixed grows no further than this for held bytes and slabs; 0 for no limit. */
    int64_t most_held_bytes;
    bool budget_is_fixed; /* otherwise the budgets grow to the least that works */
    int threads;
    int64_t max_tile[VP_AXES]; /* 0 for no limit */
    vp_fusion fusion;
} vp_plan_request;

/* Where a value is kept for later passes. */
typedef struct {
    vp_place place; /* VP_NOWHERE if it is not; VP_FILE_RANDOM if it is spilled to a temporary file */
    bool is_output; /* it lies in the job's output */
    vp_box box;
    int64_t offset; /* in the backend's memory */
    int last_use;   /* the last value whose passes read it. After those its memory or file is given up */
    /* A spilled array lies in groups of this many channels, one after the other. A state holds the rows of
     * this many channels at a time. 0 for all channels. */
    int channel_group;
} vp_store_plan;

/* A launch takes no more planes along an axis. */
enum { VP_MAX_LAUNCH_PLANES = 65535 };
enum { VP_NO_SLOT = -1, VP_SCRATCH_ALIGNMENT = 256, VP_MAX_GPU_WORKERS = 16 };

/* A value's part in a pass. Items are in the order of computing, and a node's results follow each other. */
typedef struct {
    int value;
    const vp_op *op;            /* NULL for a leaf, and for a node's results after its first */
    vp_operands operands;       /* as items */
    const vastpix_shape *shape; /* of its pixels in this pass; for a reduction, those that it scans */
    bool is_whole;              /* a vector, of which every tile needs all */
    bool is_fused;              /* the kernel of its one consumer computes it, so it is never in memory */
    bool is_amended; /* its consumer changes it in place, so it is computed into that one's memory */
    vp_place place;  /* where a leaf is read from; VP_NOWHERE otherwise */
    int slot;        /* items that are not alive together share one; VP_NO_SLOT if used in place */
    int64_t offset;  /* of its slot in a worker's memory */
    int64_t slab_offset, slab_bytes; /* of its two slab buffers, if it is a leaf in a file */
} vp_item;

/* What the workers of a reduction scan into. */
typedef enum {
    VP_SHARED_STATE,
    VP_PARTIAL_FOR_EACH_WORKER, /* but the first, who has the state itself. They are merged at the end */
    VP_PARTIAL_FOR_EACH_TILE    /* which is merged into a spilled state at once */
} vp_scanning;

typedef struct {
    vp_phase phase;
    vp_item *items; /* none if there is nothing to sweep */
    int item_count, target, slot_count;
    vp_place destination; /* of its tiles; VP_NOWHERE for a scan */
    bool is_last_copy;    /* it takes a result to its output, from a store if it has one */
    int output;           /* which that is: 0, or a further one from 1 */
    vp_extent chunk;      /* slabs should be whole multiples of this; or zeros */
    bool moves_boxes;     /* the file of that chunk takes boxes */
    vp_scanning scanning;
    vp_faces faces;

    vp_box area;
    vp_extent slab, tile;
    int workers;
    /* From `workers_offset` the backend's memory holds each worker's slots and scratch, then the partials,
     * and on the CPU then the slab buffers. A partial is a partial state, or a tile's summary. */
    int64_t workers_offset, worker_bytes, scratch_offset;
    int64_t partials_offset, partial_bytes;
    int64_t slabs_offset, slab_bytes;
    int64_t destination_slab_offset, destination_slab_bytes;
    int64_t pinned_slot; /* a GPU's worker moves host data through two slots of this size */
} vp_pass;

/* The backend's memory starts with the constants and the stores. */
typedef struct {
    vp_pass *passes;
    int pass_count;
    vp_store_plan *stores;     /* for each value */
    int64_t *constant_offsets; /* for each value; -1 where the backend needs none */
    int64_t backend_bytes;
    int64_t slab_bytes, pinned_slot; /* host memory beside a GPU's */
    int64_t seam_bytes;              /* host memory for the summaries of tiles */
    int workers, most_items;
    int copiers; /* the threads that may fill or empty one pinned slot */
} vp_plan;

vastpix_status vp_make_plan(const vp_plan_request *request, vp_arena *arena, vp_plan *plan,
                            vastpix_error *error);

/* Fills `chain` with the items that the kernel of item `last` computes, in their order; returns how many. */
int vp_chain_of(const vp_pass *pass, int last, int chain[VP_MAX_CHAIN]);

/* Fills `boxes` with what each item must cover for `box` of the target. */
void vp_item_boxes(const vp_pass *pass, const vp_box *box, vp_box *boxes);

/* A view of `box` in a slot or a store. Rows are placed so that every 16th pixel of the whole array is on a
 * 16-byte boundary, whichever tile holds it. */
vp_view vp_scratch_view(uint8_t *memory, const vastpix_shape *shape, const vp_box *box, bool on_gpu);
int64_t vp_scratch_bytes(const vastpix_shape *shape, const vp_extent *extent);

#endif
