/* The planner's three steps, which plan.c takes for each budget that it tries. */
#ifndef VP_PLANNER_H
#define VP_PLANNER_H

#include "plan/plan.h"

/* Tried in this order, until one fits the budget. Each includes the savings of those before it. */
typedef enum {
    VP_STORE_IN_MEMORY,
    VP_STORE_IN_FILES,
    VP_SPILL_SEQUENTIAL_FILES,
    VP_CUT_AT_EVERY_HALO,
    VP_STRATEGY_COUNT
} vp_strategy;

typedef struct {
    const vp_plan_request *request;
    const vp_graph *graph;
    vp_arena *arena;
    vp_plan *plan;
    vp_box part;
    const vp_box *needed; /* of each value */
    bool *is_read_twice;  /* for each input: it is sequential, so it must be stored */
    int64_t *free_from;   /* for each stored value: where the memory that is free during its passes starts */
    bool out_of_memory;
} vp_planner;

static inline void *vp_planner_alloc(vp_planner *p, int64_t count, size_t size) {
    void *memory = vp_arena_alloc(p->arena, count, size);
    p->out_of_memory |= !memory;
    return memory;
}

/* True if kernels can work on data in this place, or on its slabs, without a copy. */
static inline bool vp_is_usable_in_place(const vp_planner *p, vp_place place) {
    return p->request->backend->is_gpu ? place == VP_GPU_PACKED
                                       : place == VP_HOST_PACKED || vp_is_file(place);
}

/* The slots of a tile together: within a core's L2 cache; enough to hide a transfer's latency. */
#define VP_CPU_TILE_BYTES (384 * VP_KIB)
#define VP_STAGED_TILE_BYTES (8 * VP_MIB)

/* The time for one sample of an op, or of a leaf if that is NULL. */
double vp_sample_nanoseconds(const vp_backend_model *backend, const vp_op *op, vastpix_type type);

/* Sets the plan's stores and constants. `budget` is what the backend has. */
void vp_choose_stores(vp_planner *p, vp_strategy how, int64_t budget);

/* Sets the plan's passes, with their items. False if a sequential input would be read twice; that is then
 * noted, and the stores have to be chosen again. */
bool vp_make_passes(vp_planner *p);

/* Sizes the slabs and tiles of a pass to fit the memory that is left on the host and on the GPU. `boxes` and
 * `slot_ends` are scratch for each item. False if even the smallest useful tile does not fit. */
bool vp_size_pass(const vp_planner *p, vp_pass *pass, int64_t host_bytes, int64_t gpu_bytes, vp_box *boxes,
                  int64_t *slot_ends);

#endif
