/* What a pass covers of each item, and where that lies in memory. */
#include "op/reduce.h"
#include "op/seam.h"
#include "plan/sizer.h"

enum { ROW_ALIGNMENT = 16 };

static int64_t row_stride(const vastpix_shape *shape, int64_t width) {
    int64_t bytes = vp_mul(width, vp_pixel_bytes(shape));
    /* Padding a very short row would waste more than alignment gains. */
    return bytes < 4 * (int64_t)ROW_ALIGNMENT ? bytes : vp_round_up(bytes, ROW_ALIGNMENT);
}

vp_view vp_scratch_view(uint8_t *memory, const vastpix_shape *shape, const vp_box *box, bool on_gpu) {
    vp_view view = vp_packed_box(memory + box->start[VP_X] * vp_pixel_bytes(shape) % ROW_ALIGNMENT, shape,
                                 box, row_stride(shape, box->extent.length[VP_X]));
    view.on_gpu = on_gpu;
    return view;
}

int64_t vp_scratch_bytes(const vastpix_shape *shape, const vp_extent *extent) {
    const int64_t rows = vp_mul(extent->length[VP_Y], vp_plane_count(extent));
    return vp_round_up(vp_add(vp_mul(row_stride(shape, extent->length[VP_X]), rows), ROW_ALIGNMENT),
                       VP_SCRATCH_ALIGNMENT);
}

double vp_sample_nanoseconds(const vp_backend_model *backend, const vp_op *op, vastpix_type type) {
    if (op && !op->step->copy)
        return backend->nanoseconds(vp_kernel_op(op));
    return backend->is_gpu ? 0 : 0.05 * (double)vp_type_size(type);
}

static void move_to_origin(vp_box *box) {
    for (int axis = 0; axis < VP_AXES; axis++)
        box->start[axis] = 0;
}

/* With `anywhere`, only the extents count: they are the most that a box of this extent can need. */
static inline void propagate(const vp_pass *pass, const vp_box *box, bool anywhere, vp_box *boxes) {
    for (int i = 0; i < pass->item_count; i++)
        boxes[i].extent.length[VP_X] = 0;
    boxes[pass->target] = *box;
    for (int i = pass->item_count - 1; i >= 0; i--) {
        const vp_item *item = &pass->items[i];
        const int more_results = item->op ? item->op->more_output_count : 0;
        for (int k = 1; k <= more_results; k++)
            vp_widen_box(&boxes[i], &boxes[i + k]);
        if (item->is_whole)
            boxes[i] = vp_whole_items(item->shape, box);
        else if (!vp_box_is_empty(&boxes[i]))
            vp_clip_to_shape(&boxes[i], item->shape);
        for (int k = 1; k <= more_results; k++)
            boxes[i + k] = boxes[i];
        for (int k = 0; item->op && k < item->operands.count; k++) {
            vp_box needed = boxes[i];
            vp_operand_box(item->op, k, anywhere, &needed);
            if (anywhere)
                move_to_origin(&needed);
            vp_widen_box(&boxes[item->operands.values[k]], &needed);
        }
    }
}

void vp_item_boxes(const vp_pass *pass, const vp_box *box, vp_box *boxes) {
    propagate(pass, box, false, boxes);
}

void vp_measure_items(vp_sizer *size, vp_extent tile) {
    propagate(size->pass, &(vp_box){.extent = tile}, true, size->boxes);
}

double vp_pixel_nanoseconds(const vp_sizer *size, const vp_item *item) {
    return item->is_whole ? 0
                          : vp_sample_nanoseconds(size->request->backend, item->op, item->shape->type) *
                                item->shape->channels;
}

int64_t vp_lay_out_slots(vp_sizer *size, vp_extent tile) {
    vp_pass *pass = size->pass;
    int64_t *ends = size->slot_ends;
    if (!pass->slot_count)
        return 0;
    vp_measure_items(size, tile);
    for (int slot = 0; slot < pass->slot_count; slot++)
        ends[slot] = 0;
    for (int i = 0; i < pass->item_count; i++) {
        int slot = pass->items[i].slot;
        if (slot != VP_NO_SLOT)
            ends[slot] = vp_max(ends[slot], vp_scratch_bytes(pass->items[i].shape, &size->boxes[i].extent));
    }
    for (int slot = 1; slot < pass->slot_count; slot++)
        ends[slot] = vp_add(ends[slot], ends[slot - 1]);
    for (int i = 0; i < pass->item_count; i++)
        pass->items[i].offset = pass->items[i].slot > 0 ? ends[pass->items[i].slot - 1] : 0;
    return ends[pass->slot_count - 1];
}

/* The state of the most zones that a tile can touch. */
static int64_t tile_state_bytes(const vp_sizer *size) {
    const vp_op *op = size->target->op;
    const int64_t *tile = size->pass->tile.length;
    const vp_rect worst = {op->state.zone.width - 1, op->state.zone.height - 1, tile[VP_X], tile[VP_Y]};
    const vp_rect zones = vp_intersect(vp_zones_of(op, worst), vp_all_zones(op));
    return vp_mul(vp_mul(zones.width, zones.height), vp_zone_words(op) * (int64_t)sizeof(uint64_t));
}

static int64_t partial_bytes(const vp_sizer *size) {
    const vp_pass *pass = size->pass;
    const vp_op *op = size->target->op;
    if (size->has_seams)
        return op->step->solver->summary_words(op, &pass->faces) * (int64_t)sizeof(int32_t);
    switch (pass->scanning) {
    case VP_PARTIAL_FOR_EACH_TILE: return tile_state_bytes(size);
    case VP_PARTIAL_FOR_EACH_WORKER:
        return vp_pixel_count(&size->stores[pass->phase.value].box.extent) * (int64_t)sizeof(uint64_t);
    default: return 0;
    }
}

int64_t vp_lay_out_workers(vp_sizer *size) {
    vp_pass *pass = size->pass;
    int64_t scratch = size->op_scratch;
    if (size->has_seams) {
        vp_fit_seam_tile(size->target->op, &pass->tile);
        pass->faces = vp_faces_of(size->target->op, &pass->tile);
    }
    pass->scratch_offset = vp_lay_out_slots(size, pass->tile);
    if (!pass->slot_count)
        vp_measure_items(size, pass->tile);
    for (int i = 0; i < pass->item_count; i++)
        if (pass->items[i].op && !pass->items[i].op->step->copy)
            scratch = vp_max(scratch, size->request->backend->tile_scratch_bytes(pass->items[i].op,
                                                                                 &size->boxes[i].extent));
    pass->worker_bytes = vp_add(pass->scratch_offset, vp_round_up(scratch, VP_SCRATCH_ALIGNMENT));
    pass->partial_bytes = vp_round_up(partial_bytes(size), VP_SCRATCH_ALIGNMENT);
    const int partials = pass->workers - (pass->scanning == VP_PARTIAL_FOR_EACH_WORKER);
    pass->partials_offset = vp_add(pass->workers_offset, vp_mul(pass->worker_bytes, pass->workers));
    pass->slabs_offset = vp_add(pass->partials_offset, vp_mul(pass->partial_bytes, partials));
    return pass->slabs_offset - pass->workers_offset;
}

static int64_t slab_bytes(const vp_sizer *size, int item) {
    const int64_t bytes =
        vp_mul(vp_pixel_count(&size->boxes[item].extent), vp_pixel_bytes(size->pass->items[item].shape));
    return vp_round_up(bytes, VP_SCRATCH_ALIGNMENT);
}

int64_t vp_lay_out_slabs(vp_sizer *size) {
    vp_pass *pass = size->pass;
    vp_measure_items(size, pass->slab);
    int64_t used = 0;
    for (int i = 0; i < pass->item_count; i++) {
        vp_item *item = &pass->items[i];
        item->slab_offset = used;
        item->slab_bytes = vp_is_file(item->place) ? slab_bytes(size, i) : 0;
        used = vp_add(used, vp_mul(item->slab_bytes, 2));
    }
    pass->destination_slab_offset = used;
    pass->destination_slab_bytes = vp_is_file(pass->destination) ? slab_bytes(size, pass->target) : 0;
    pass->slab_bytes = vp_add(used, vp_mul(pass->destination_slab_bytes, 2));
    return pass->slab_bytes;
}
