/* Which values are stored for later passes, and where.
 *
 * Some must be. Others are stored because computing them again would cost more: for each pass that reads
 * them, or in the halos of later steps. A store that is no longer read gives up its room, so time and memory
 * stay linear in the number of steps. */
#include "op/seam.h"
#include "plan/planner.h"

#include <math.h>

/* To write a byte and read it again. A spill's bytes move on one thread, while the others may have to wait.
 */
static const double host_store_nanoseconds = 0.6, gpu_store_nanoseconds = 0.001, spill_nanoseconds = 1;
/* A larger state is scanned for a few channels at a time. */
static const int64_t most_host_state_bytes = 4 * VP_MIB, most_gpu_state_bytes = 64 * VP_MIB;
/* Rather than spill a value, passes compute it again: for this many steps in a row that each read their
 * operand twice, or for this many groups of channels. */
enum { MOST_REPEATS = 2, MOST_REPEATED_GROUPS = 4 };

typedef struct {
    /* How it is used. */
    int sweeps;        /* of the nodes that sweep over it in passes of their own */
    bool feeds_tiles;  /* a node reads it that is computed tile by tile */
    bool is_repeated;  /* a node applies it to several planes or batch items */
    int channel_group; /* of a reduction that reads it for many groups of channels; else 0 */
    int64_t next_halo[VP_SPACE_AXES];

    /* What computing it takes, back to the last stores. */
    bool reads_sequential_file;
    int repeats;
    int64_t halo[VP_SPACE_AXES];
    double work, waste; /* nanoseconds a pixel: for the pixel itself, and for the halos of the steps so far */
} usage;

typedef struct {
    vp_planner *p;
    const vp_value *values;
    vp_store_plan *stores;
    usage *usages;
    int *live, live_count; /* the values that have room in memory */
    vp_strategy how;
    int64_t budget, start, allowance; /* the stores may take `allowance` bytes after `start` */
} chooser;

static bool is_needed(const chooser *c, int value) {
    return !vp_box_is_empty(&c->p->needed[value]);
}

static bool is_finished_next(const chooser *c, int value) {
    return vp_work_of(&c->values[value]) == VP_REDUCE && c->values[value].op->step->by_channel &&
           value + 1 < c->p->graph->count && c->values[value + 1].kind != VP_ARRAY &&
           vp_work_of(&c->values[value + 1]) == VP_WINDOW && c->values[value + 1].operands.values[0] == value;
}

/* How many channels a reduction takes at a time; 0 for all. */
static int channel_group(const chooser *c, int value) {
    if (!is_finished_next(c, value))
        return 0;
    const vp_plan_request *request = c->p->request;
    const vastpix_shape *state = &c->values[value].shape;
    const int64_t room = request->backend->is_gpu
                             ? vp_min(c->budget / 4, most_gpu_state_bytes)
                             : vp_min(c->budget / 4 / request->threads, most_host_state_bytes);
    const int64_t group = vp_max(room / vp_mul(vp_row_bytes(state), vp_shape_planes(state)), 1);
    return group < state->height ? (int)group : 0;
}

static void note_uses(chooser *c, int index) {
    const vp_value *value = &c->values[index];
    const int group = c->stores[index].channel_group = channel_group(c, index);
    if (vp_is_further_result(c->p->graph, index)) {
        c->usages[index].sweeps += 1 + (index == c->p->graph->result);
        c->stores[index].last_use = index;
    }
    for (int k = 0; k < value->operands.count; k++) {
        usage *operand = &c->usages[value->operands.values[k]];
        /* Scanning and finishing take turns if there are groups. */
        c->stores[value->operands.values[k]].last_use = index + (group > 0);
        operand->sweeps += vp_is_tiled(value) ? 0 : vp_work_of(value) >= VP_SEAM || group ? 2 : 1;
        operand->feeds_tiles |= vp_is_tiled(value);
        if (k == 0 && group && value->shape.height > (int64_t)MOST_REPEATED_GROUPS * group)
            operand->channel_group = group;
        for (int axis = 0; axis < VP_SPACE_AXES; axis++)
            operand->next_halo[axis] = vp_max(operand->next_halo[axis], vp_halo_along(value->op, axis));
        operand->is_repeated |=
            vp_shape_planes(&value->op->input) > vp_shape_planes(&c->values[value->operands.values[k]].shape);
    }
}

/* Whatever a value is computed from has to last as long as the value is wanted. */
static void keep_operands_until(chooser *c, int value, int last_use) {
    const vp_operands operands = c->values[value].operands;
    for (int k = 0; k < operands.count; k++) {
        vp_store_plan *operand = &c->stores[operands.values[k]];
        if (operand->last_use >= last_use)
            continue;
        operand->last_use = last_use;
        if (operand->place == VP_NOWHERE)
            keep_operands_until(c, operands.values[k], last_use);
    }
}

static int64_t store_bytes(const chooser *c, int value) {
    return vp_scratch_bytes(&c->values[value].shape, &c->stores[value].box.extent);
}

static int64_t store_end(const chooser *c, int value) {
    return vp_add(c->stores[value].offset, store_bytes(c, value));
}

static void release_dead_stores(chooser *c, int now) {
    for (int i = 0; i < c->live_count;) {
        if (c->stores[c->live[i]].last_use < now)
            c->live[i] = c->live[--c->live_count];
        else
            i++;
    }
}

static int64_t first_free_offset(const chooser *c, int64_t bytes) {
    int64_t offset = c->start;
    for (int i = 0; i < c->live_count; i++) {
        if (offset < store_end(c, c->live[i]) && c->stores[c->live[i]].offset < vp_add(offset, bytes)) {
            offset = store_end(c, c->live[i]);
            i = -1;
        }
    }
    return offset;
}

static int64_t end_of_live_stores(const chooser *c) {
    int64_t end = c->start;
    for (int i = 0; i < c->live_count; i++)
        end = vp_max(end, store_end(c, c->live[i]));
    return end;
}

typedef enum { NOT_AT_ALL, IF_IT_FITS, SOMEWHERE, IN_MEMORY } keeping;

static void keep(chooser *c, int value, keeping how) {
    if (how == NOT_AT_ALL)
        return;
    vp_store_plan *store = &c->stores[value];
    const int64_t bytes = store_bytes(c, value), offset = first_free_offset(c, bytes);
    if (how == IN_MEMORY || vp_add(offset - c->start, bytes) <= c->allowance) {
        store->place = c->p->request->backend->is_gpu ? VP_GPU_PACKED : VP_HOST_PACKED;
        store->offset = offset;
        c->live[c->live_count++] = value;
    } else if (how == SOMEWHERE) {
        store->place = VP_FILE_RANDOM;
        store->channel_group = c->usages[value].channel_group;
    }
}

/* The length along `axis` of a usual tile of the value. */
static double usual_tile_length(const chooser *c, int value, int axis) {
    const int64_t tile_bytes = c->p->request->backend->is_gpu ? VP_STAGED_TILE_BYTES : VP_CPU_TILE_BYTES;
    const double pixels = (double)tile_bytes / 2 / (double)vp_pixel_bytes(&c->values[value].shape);
    /* In three dimensions a tile is let grow beyond the cache. */
    if (c->usages[value].halo[VP_Z])
        return cbrt(4 * pixels);
    return pixels / fmin(sqrt(pixels), (double)c->p->needed[value].extent.length[axis == VP_X ? VP_Y : VP_X]);
}

/* The time that the halos of the next steps would add to each pixel. Halos along different axes do not add
 * up, so a separable step is never cut in two for its own sake. */
static double further_waste(const chooser *c, int value) {
    const usage *use = &c->usages[value];
    double waste = 0;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        if (!use->halo[axis] || !use->next_halo[axis])
            continue;
        const double tile = usual_tile_length(c, value, axis),
                     whole = (double)c->p->needed[value].extent.length[axis];
        waste += use->work * fmin(2 * (double)use->next_halo[axis], fmax(whole - tile, 0)) / tile;
    }
    return waste;
}

static keeping keeping_for_halos(chooser *c, int value) {
    const vp_plan_request *request = c->p->request;
    usage *use = &c->usages[value];
    bool adds_up = false;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        adds_up |= use->halo[axis] && use->next_halo[axis];
    if (!adds_up)
        return NOT_AT_ALL;
    use->waste += further_waste(c, value);
    const double for_a_byte = use->waste / (double)vp_pixel_bytes(&c->values[value].shape);
    if (c->how >= VP_CUT_AT_EVERY_HALO || for_a_byte > spill_nanoseconds * request->threads)
        return SOMEWHERE;
    return for_a_byte > (request->backend->is_gpu ? gpu_store_nanoseconds : host_store_nanoseconds)
               ? IF_IT_FITS
               : NOT_AT_ALL;
}

static keeping keeping_for_passes(chooser *c, int value, vp_place place) {
    usage *use = &c->usages[value];
    if (use->sweeps + use->feeds_tiles + use->is_repeated < 2)
        return NOT_AT_ALL;
    const bool is_at_hand = vp_is_usable_in_place(c->p, place);
    use->repeats += place == VP_NOWHERE;
    if (use->reads_sequential_file || use->repeats > MOST_REPEATS ||
        (use->channel_group && (!is_at_hand || vp_is_file(place))))
        return SOMEWHERE;
    return is_at_hand ? NOT_AT_ALL : IF_IT_FITS;
}

static void add_up_operands(chooser *c, int index) {
    const vp_value *value = &c->values[index];
    usage *use = &c->usages[index];
    for (int k = 0; k < value->operands.count; k++) {
        const usage *operand = &c->usages[value->operands.values[k]];
        if (c->stores[value->operands.values[k]].place != VP_NOWHERE)
            continue;
        use->reads_sequential_file |= operand->reads_sequential_file;
        use->repeats = (int)vp_max(use->repeats, operand->repeats);
        use->work = fmax(use->work, operand->work);
        use->waste = fmax(use->waste, operand->waste);
        for (int axis = 0; axis < VP_SPACE_AXES; axis++)
            use->halo[axis] = vp_max(use->halo[axis], operand->halo[axis]);
    }
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        use->halo[axis] += vp_halo_along(value->op, axis);
    if (index != c->p->graph->result)
        use->work += vp_sample_nanoseconds(c->p->request->backend, value->op, value->shape.type) *
                     value->shape.channels;
}

static keeping keeping_for_input(chooser *c, int input) {
    const vp_location *location = &c->p->request->inputs[input];
    const bool is_sequential = c->usages[input].reads_sequential_file = location->place == VP_FILE_SEQUENTIAL;
    if (location->is_overwritten || c->p->is_read_twice[input] ||
        (is_sequential && c->how >= VP_SPILL_SEQUENTIAL_FILES))
        return SOMEWHERE;
    return keeping_for_passes(c, input, location->place);
}

static keeping keeping_for_node(chooser *c, int index) {
    const vp_value *value = &c->values[index];
    if (value->kind != VP_ARRAY)
        return value->kind == VP_TABLE && vp_work_of(value) == VP_REDUCE ? SOMEWHERE : IN_MEMORY;
    if (!vp_is_tiled(value) ||
        (c->how >= VP_SPILL_SEQUENTIAL_FILES && vp_is_further_result(c->p->graph, index)))
        return SOMEWHERE;
    add_up_operands(c, index);
    return (keeping)vp_max(keeping_for_passes(c, index, VP_NOWHERE), keeping_for_halos(c, index));
}

/* Tiles can go to any output. A state or a table needs one that kernels can use as it is. */
static bool goes_straight_to_output(const chooser *c, const vp_value *result) {
    const vp_place output = c->p->request->output.place;
    if (result->kind == VP_ROWS)
        return true;
    if (vp_is_further_result(c->p->graph, c->p->graph->result))
        return false;
    if (result->kind != VP_ARRAY)
        return !vp_is_file(output) && vp_is_usable_in_place(c->p, output);
    return output != VP_FILE_SEQUENTIAL || c->how < VP_SPILL_SEQUENTIAL_FILES;
}

/* A last step that works in place can have its operand in the output, and so does not compute it twice. */
static bool can_borrow_output(const chooser *c, int value) {
    const vp_plan_request *request = c->p->request;
    const vp_value *result = vp_result(c->p->graph);
    return vp_work_of(result) == VP_SEAM && !request->share && result->operands.values[0] == value &&
           c->values[value].op && vp_is_tiled(&c->values[value]) && request->output.place == VP_HOST_PACKED &&
           request->backend->works_in_place(result->op);
}

/* Such a step has no seams only if its result lies in the backend's memory. */
static bool prefers_store(const chooser *c, const vp_value *result) {
    const vp_plan_request *request = c->p->request;
    return vp_work_of(result) == VP_SEAM && result->op->step->solver->tiles == VP_WHOLE_ARRAY &&
           !request->share &&
           request->output.place != (request->backend->is_gpu ? VP_GPU_PACKED : VP_HOST_PACKED);
}

static void choose_store(chooser *c, int index) {
    const vp_value *value = &c->values[index];
    vp_store_plan *store = &c->stores[index];
    const bool is_result = index == c->p->graph->result;
    store->box = c->p->needed[index];
    if (store->channel_group)
        store->box.extent.length[VP_Y] = store->channel_group;
    release_dead_stores(c, index);
    keeping how = value->op ? keeping_for_node(c, index) : keeping_for_input(c, index);
    if (is_result && prefers_store(c, value))
        keep(c, index, IF_IT_FITS);
    store->is_output = store->place == VP_NOWHERE &&
                       (is_result ? goes_straight_to_output(c, value) && (value->op || how == NOT_AT_ALL)
                                  : can_borrow_output(c, index));
    if (store->is_output)
        store->place = c->p->request->output.place;
    else if (store->place == VP_NOWHERE)
        keep(c, index, is_result && how < SOMEWHERE ? SOMEWHERE : how);
    if (store->place == VP_NOWHERE)
        keep_operands_until(c, index, store->last_use);
    c->p->free_from[index] = end_of_live_stores(c);
}

static void place_constants(chooser *c) {
    const vp_backend_model *backend = c->p->request->backend;
    for (int i = 0; i < c->p->graph->count; i++) {
        const vp_op *op = c->values[i].op;
        const int64_t bytes =
            op && op->constant_bytes && !c->values[i].result ? backend->constant_bytes(vp_kernel_op(op)) : 0;
        c->p->plan->constant_offsets[i] = bytes ? c->start : -1;
        c->start += vp_round_up(bytes, VP_SCRATCH_ALIGNMENT);
    }
}

void vp_choose_stores(vp_planner *p, vp_strategy how, int64_t budget) {
    const int count = p->graph->count;
    chooser c = {.p = p,
                 .values = p->graph->values,
                 .stores = p->plan->stores = vp_planner_alloc(p, count, sizeof *c.stores),
                 .usages = vp_planner_alloc(p, count, sizeof *c.usages),
                 .live = vp_planner_alloc(p, count, sizeof *c.live),
                 .how = how,
                 .budget = budget,
                 .allowance = how == VP_STORE_IN_MEMORY ? budget / 2 : 0};
    p->plan->constant_offsets = vp_planner_alloc(p, count, sizeof *p->plan->constant_offsets);
    if (p->out_of_memory)
        return;
    place_constants(&c);
    for (int i = 0; i < count; i++)
        if (is_needed(&c, i))
            note_uses(&c, i);
    c.stores[p->graph->result].last_use = count;
    for (int i = 0; i < count; i++)
        if (is_needed(&c, i))
            choose_store(&c, i);
}
