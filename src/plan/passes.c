/* From phases to passes: the items that each computes, which of them share a kernel, and which share a slot.
 */
#include "plan/planner.h"

enum { UNUSED = -1 };

/* A value's state while the passes are made. */
typedef struct {
    vp_place place; /* where it can be read from by now */
    bool was_read;
    /* In the current pass: */
    int last_use, uses, item;
    bool is_computed, is_fused;
    bool feeds_kernel; /* and not only copies */
} standing;

typedef struct {
    vp_planner *p;
    const vp_value *values;
    standing *standings;
    int *slot_busy_until; /* the last value that reads what each slot holds */
    int first, last;      /* the current pass has no value outside these */
    bool reads_again;
} builder;

static int result_count(const vp_value *value) {
    return value->op ? 1 + value->op->more_output_count : 1;
}

static void use(builder *b, int value, int user) {
    standing *used = &b->standings[value];
    used->uses++;
    used->last_use = (int)vp_max(used->last_use, user);
    b->first = (int)vp_min(b->first, value - b->values[value].result);
}

/* Marks what the target is made from, and returns how many values that is. A node computes all of its results
 * if one of them is wanted that is not stored. */
static int mark_values(builder *b, int target) {
    b->first = b->last = target - b->values[target].result + result_count(&b->values[target]) - 1;
    use(b, target, b->last);
    int count = 0;
    for (int last = b->last; last >= b->first; last -= b->values[last].result + 1) {
        const int first = last - b->values[last].result;
        bool is_computed = false;
        for (int i = first; i <= last; i++)
            is_computed |= b->standings[i].uses && b->standings[i].place == VP_NOWHERE;
        for (int i = first; i <= last; i++) {
            if ((b->standings[i].is_computed = is_computed))
                b->standings[i].last_use = (int)vp_max(b->standings[i].last_use, last);
            count += b->standings[i].last_use != UNUSED;
        }
        for (int k = 0; is_computed && k < b->values[last].operands.count; k++) {
            use(b, b->values[last].operands.values[k], last);
            b->standings[b->values[last].operands.values[k]].feeds_kernel |= !b->values[last].op->step->copy;
        }
    }
    return count;
}

/* A fused kernel keeps tiles of the first operand in registers. Only `other` can be a further array beside
 * them. */
static bool can_be_fused(const builder *b, int index) {
    const vp_value *value = &b->values[index];
    if (!b->standings[index].is_computed || !vp_is_tiled(value) || value->op->step->copy ||
        value->op->step->amends || result_count(value) > 1 || !value->operands.count || value->op->halo_z ||
        value->op->extra_blank_z)
        return false;
    for (int k = 1 + value->op->has_other; k < value->operands.count; k++)
        if (b->values[value->operands.values[k]].kind == VP_ARRAY)
            return false;
    return true;
}

static int first_operand(const builder *b, int value) {
    return b->values[value].operands.values[0];
}

/* Adds the value to the chain that ends with its operand, if the backend wants that. */
static void try_to_fuse(builder *b, int value) {
    if (!can_be_fused(b, value))
        return;
    const int operand = first_operand(b, value);
    if (!can_be_fused(b, operand) || b->standings[operand].uses > 1)
        return;
    int members[VP_MAX_CHAIN], first = VP_MAX_CHAIN;
    const vp_op *ops[VP_MAX_CHAIN];
    for (int at = value; at == value || at == operand || b->standings[at].is_fused;
         at = first_operand(b, at)) {
        if (!first--)
            return;
        members[first] = at;
        ops[first] = b->values[at].op;
    }
    if (!b->p->request->backend->fuses(ops + first, VP_MAX_CHAIN - first, b->p->request->fusion))
        return;
    b->standings[operand].is_fused = true;
    /* Whatever the chain reads has to last until its end. */
    for (int i = first; i < VP_MAX_CHAIN; i++) {
        const vp_operands read = b->values[members[i]].operands;
        for (int k = 0; k < read.count; k++)
            b->standings[read.values[k]].last_use = (int)vp_max(b->standings[read.values[k]].last_use, value);
    }
}

int vp_chain_of(const vp_pass *pass, int last, int chain[VP_MAX_CHAIN]) {
    const vp_operands operands = pass->items[last].operands;
    const bool has_earlier = operands.count && pass->items[operands.values[0]].is_fused;
    const int count = has_earlier ? vp_chain_of(pass, operands.values[0], chain) : 0;
    chain[count] = last;
    return count + 1;
}

/* The node that amends the value in place; or the value itself, if there is none. */
static int amender_of(const builder *b, int value) {
    const standing *own = &b->standings[value];
    const vp_value *user = &b->values[own->last_use];
    const bool is_amended = own->is_computed && own->uses == 1 && own->last_use != value &&
                            user->op->step->amends && user->operands.values[0] == value &&
                            result_count(&b->values[value]) == 1;
    return is_amended ? own->last_use : value;
}

/* Kernels need packed pixels, but a copy takes any strides in the backend's own memory. */
static bool needs_slot(const builder *b, const vp_pass *pass, int value) {
    const standing *own = &b->standings[value];
    const bool is_target = value == pass->phase.value;
    const vp_place place = !own->is_computed ? own->place : is_target ? pass->destination : VP_NOWHERE;
    const bool is_only_copied =
        own->is_computed ? b->values[value].op->step->copy != NULL : !own->feeds_kernel;
    return !vp_is_usable_in_place(b->p, place) &&
           !(is_only_copied && place == (b->p->request->backend->is_gpu ? VP_GPU_STRIDED : VP_HOST_STRIDED));
}

/* `until` is the last value that reads what the slot holds. */
static int take_slot(builder *b, vp_pass *pass, int value, int until) {
    int slot = 0;
    while (slot < pass->slot_count && b->slot_busy_until[slot] >= value)
        slot++;
    pass->slot_count += slot == pass->slot_count;
    b->slot_busy_until[slot] = until;
    return slot;
}

static vp_operands operand_items(builder *b, const vp_value *value) {
    int *items = vp_planner_alloc(b->p, value->operands.count, sizeof *items);
    for (int k = 0; items && k < value->operands.count; k++)
        items[k] = b->standings[value->operands.values[k]].item;
    return (vp_operands){.values = items, .count = items ? value->operands.count : 0};
}

/* A reduction that takes its channels in groups reads only one group of an array that was spilled in those.
 */
static const vastpix_shape *leaf_shape(builder *b, const vp_pass *pass, int leaf) {
    const vp_store_plan *stores = b->p->plan->stores;
    const int group = stores[pass->phase.value].channel_group;
    const bool reads_a_group = pass->phase.kind == VASTPIX_PHASE_SCAN && group &&
                               stores[leaf].channel_group == group &&
                               first_operand(b, pass->phase.value) == leaf;
    vastpix_shape *shape = reads_a_group ? vp_planner_alloc(b->p, 1, sizeof *shape) : NULL;
    if (!shape)
        return &b->values[leaf].shape;
    *shape = b->values[leaf].shape;
    shape->channels = group;
    return shape;
}

static void note_leaf(builder *b, vp_pass *pass, int value) {
    standing *leaf = &b->standings[value];
    const bool is_read_again =
        pass->phase.kind == VASTPIX_PHASE_SUMMARISE || pass->phase.kind == VASTPIX_PHASE_TALLY;
    if (leaf->place == VP_FILE_SEQUENTIAL && (leaf->was_read || is_read_again))
        b->reads_again = b->p->is_read_twice[value] = true;
    leaf->was_read = true;
    /* A sequential source keeps whole chunks itself, and the output's chunks matter most. */
    if (leaf->place == VP_FILE_RANDOM && value < b->p->graph->input_count && !pass->chunk.length[VP_Y]) {
        pass->chunk = b->p->request->inputs[value].chunk;
        pass->moves_boxes = b->p->request->inputs[value].takes_boxes;
    }
}

static void add_item(builder *b, vp_pass *pass, int index) {
    const vp_value *value = &b->values[index];
    standing *own = &b->standings[index];
    const bool is_target = index == pass->phase.value,
               is_scan = is_target && own->is_computed && vp_scans(value->op);
    vp_item item = {.value = index,
                    .shape = &value->shape,
                    .is_whole = value->kind != VP_ARRAY && !is_target,
                    .is_fused = own->is_fused,
                    .slot = VP_NO_SLOT};
    if (!own->is_computed) {
        item.place = own->place;
        item.shape = leaf_shape(b, pass, index);
        note_leaf(b, pass, index);
    } else if (!value->result) {
        item.op = value->op;
        item.operands = operand_items(b, value);
    }
    if (is_scan)
        item.shape = pass->items[b->standings[first_operand(b, index)].item].shape;
    const int holder = amender_of(b, index);
    item.is_amended = holder != index;
    if (item.operands.count && pass->items[item.operands.values[0]].is_amended)
        item.slot = pass->items[item.operands.values[0]].slot;
    else if (!item.is_fused && !is_scan && needs_slot(b, pass, holder))
        item.slot = take_slot(b, pass, index, b->standings[holder].last_use);
    pass->target = is_target ? pass->item_count : pass->target;
    own->item = pass->item_count;
    pass->items[pass->item_count++] = item;
}

static void add_items(builder *b, vp_pass *pass) {
    const vp_plan_request *request = b->p->request;
    pass->items = vp_planner_alloc(b->p, mark_values(b, pass->phase.value), sizeof *pass->items);
    for (int i = b->first; i <= b->last && request->backend->fuses && request->fusion != VP_NEVER_FUSE; i++)
        try_to_fuse(b, i);
    for (int i = b->first; pass->items && i <= b->last; i++)
        if (b->standings[i].last_use != UNUSED)
            add_item(b, pass, i);
    for (standing *each = b->standings + b->first; each <= b->standings + b->last; each++)
        *each = (standing){.place = each->place, .was_read = each->was_read, .last_use = UNUSED};
    b->p->plan->most_items = (int)vp_max(b->p->plan->most_items, pass->item_count);
}

static vp_scanning choose_scanning(const builder *b, int value) {
    if (vp_is_file(b->p->plan->stores[value].place))
        return VP_PARTIAL_FOR_EACH_TILE;
    return b->p->request->backend->shares_state(b->values[value].op) ? VP_SHARED_STATE
                                                                     : VP_PARTIAL_FOR_EACH_WORKER;
}

static vp_location output_location(const vp_planner *p, int output) {
    return output ? p->request->further_outputs[output - 1] : p->request->output;
}

static void add_pass(builder *b, vp_pass begun) {
    const vp_planner *p = b->p;
    const vp_phase phase = begun.phase;
    const vp_value *value = &b->values[phase.value];
    const vp_store_plan *store = &p->plan->stores[phase.value];
    const bool is_scan = !begun.is_last_copy && vp_scans(value->op),
               writes_output = begun.is_last_copy || store->is_output;
    vp_pass *pass = &p->plan->passes[p->plan->pass_count++];
    *pass = begun;
    pass->destination = is_scan         ? VP_NOWHERE
                        : writes_output ? output_location(p, pass->output).place
                                        : store->place;
    pass->chunk = writes_output ? output_location(p, pass->output).chunk : (vp_extent){{0}};
    pass->moves_boxes = writes_output && output_location(p, pass->output).takes_boxes;
    pass->area = !is_scan                          ? store->box
                 : phase.value == p->graph->result ? p->part
                                                   : vp_whole_box(&value->op->input);
    /* Scanning and finishing take turns if there are groups, so the workers must spare what the latter
     * writes. */
    pass->workers_offset = p->free_from[phase.value + (is_scan && store->channel_group)];
    if (phase.kind == VASTPIX_PHASE_SCAN)
        pass->scanning = value->operands.count ? choose_scanning(b, phase.value) : VP_SHARED_STATE;
    if (phase.kind != VASTPIX_PHASE_FINISH && phase.kind != VASTPIX_PHASE_SOLVE &&
        !(is_scan && !value->operands.count))
        add_items(b, pass);
}

static void add_last_copy(builder *b, int value, int output) {
    add_pass(b, (vp_pass){.phase = {.kind = VASTPIX_PHASE_FILTER, .value = value},
                          .is_last_copy = true,
                          .output = output});
}

static void add_passes_of(builder *b, int value) {
    const vp_share *share = value == b->p->graph->result ? b->p->request->share : NULL;
    vp_phase phases[VP_MOST_PHASES_OF_A_VALUE];
    for (int i = 0, count = vp_phases_of(b->p->graph, value, phases); i < count; i++)
        if (!share || share->kind != VASTPIX_PHASE_SUMMARISE || phases[i].kind != VASTPIX_PHASE_APPLY)
            add_pass(b, (vp_pass){.phase = phases[i]});
    b->standings[value].place = b->p->plan->stores[value].place;
}

bool vp_make_passes(vp_planner *p) {
    const vp_graph *graph = p->graph;
    int most_passes = 1 + graph->further_result_count;
    for (int i = 0; i < graph->count; i++)
        if (p->plan->stores[i].place != VP_NOWHERE)
            most_passes += vp_work_of(&graph->values[i]) == VP_SEAM ? VP_MOST_PHASES_OF_A_VALUE : 1;
    builder b = {.p = p,
                 .values = graph->values,
                 .standings = vp_planner_alloc(p, graph->count, sizeof *b.standings),
                 .slot_busy_until = vp_planner_alloc(p, graph->count, sizeof *b.slot_busy_until)};
    p->plan->passes = vp_planner_alloc(p, most_passes, sizeof *p->plan->passes);
    if (p->out_of_memory)
        return true;
    for (int i = 0; i < graph->count; i++)
        b.standings[i] = (standing){
            .place = i < graph->input_count ? p->request->inputs[i].place : VP_NOWHERE, .last_use = UNUSED};
    for (int i = 0; i < graph->count; i++) {
        if (p->plan->stores[i].place != VP_NOWHERE)
            add_passes_of(&b, i);
        for (int k = 0; k < graph->further_result_count; k++)
            if (graph->further_results[k] == i)
                add_last_copy(&b, i, 1 + k);
        if (i == graph->result && !p->plan->stores[i].is_output)
            add_last_copy(&b, i, 0);
    }
    return !b.reads_again;
}
