/* The sizes of a pass's slabs and tiles. Both are one plane deep. */
#include "op/reduce.h"
#include "op/seam.h"
#include "plan/planner.h"

#include <math.h>

/* The slots of a tile that stays on the GPU: enough to hide a launch. */
static const int64_t gpu_tile_bytes = VP_GIB;
static const int64_t max_pinned_slot = 2 * VP_MIB, min_pinned_slot = 16 * VP_KIB;
/* Less work than the first is not worth waking a thread for; more than the second delays a cancel. */
static const double min_tile_nanoseconds = 50e3, max_tile_nanoseconds = 50e6;
enum { MIN_TILE_SIDE = 16, TILES_PER_WORKER = 4, ROW_ALIGNMENT = 16 };
/* A shorter row leaves too many of the CPU's vectors partly empty. */
enum { CPU_TILE_ROW_BYTES = 256 };
/* A tile that has to share what it finds with the other tiles is this much larger. */
enum { SHARING_TILE_FACTOR = 4 };

static int64_t row_stride(const vastpix_shape *shape, int64_t width) {
    int64_t bytes = vp_mul(width, vp_pixel_bytes(shape));
    /* Padding a very short row would waste more than alignment gains. */
    return bytes < 4 * (int64_t)ROW_ALIGNMENT ? bytes : vp_round_up(bytes, ROW_ALIGNMENT);
}

vp_view vp_scratch_view(uint8_t *memory, const vastpix_shape *shape, vp_rect rect, bool on_gpu) {
    vp_view view = vp_packed_view(memory + rect.x * vp_pixel_bytes(shape) % ROW_ALIGNMENT, shape, rect,
                                  row_stride(shape, rect.width));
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
        return backend->nanoseconds(op);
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
        const vp_box whole = vp_whole_box(item->shape);
        const int more_results = item->op ? item->op->more_output_count : 0;
        for (int k = 1; k <= more_results; k++)
            vp_widen_box(&boxes[i], &boxes[i + k]);
        if (item->is_whole)
            boxes[i] = whole;
        else if (!vp_box_is_empty(&boxes[i]))
            vp_clip_box(&boxes[i], &whole);
        for (int k = 1; k <= more_results; k++)
            boxes[i + k] = boxes[i];
        for (int k = 0; item->op && k < item->operands.count; k++) {
            vp_box needed = boxes[i];
            vp_operand_box(item->op, k, &needed);
            if (anywhere)
                move_to_origin(&needed);
            vp_widen_box(&boxes[item->operands.values[k]], &needed);
        }
    }
}

void vp_item_boxes(const vp_pass *pass, const vp_box *box, vp_box *boxes) {
    propagate(pass, box, false, boxes);
}

typedef struct {
    const vp_plan_request *request;
    vp_pass *pass;
    const vp_store_plan *stores;
    vp_box *boxes;
    int64_t *slot_ends;
    const vp_item *target;
    int64_t width, height; /* of the pass's area */
    int64_t halo_x, halo_y, min_width, min_height, op_scratch;
    double pixel_nanoseconds;
    bool has_seams, uses_host, uses_files, is_sequential, has_grouped_spill;
} sizer;

/* Finds the most that each item covers for a tile of this size, wherever it lies. */
static void measure(sizer *size, vp_extent tile) {
    propagate(size->pass, &(vp_box){.extent = tile}, true, size->boxes);
}

static double pixel_nanoseconds(const sizer *size, const vp_item *item) {
    return item->is_whole ? 0
                          : vp_sample_nanoseconds(size->request->backend, item->op, item->shape->type) *
                                item->shape->channels;
}

static void note_place(sizer *size, vp_place place, int value) {
    size->uses_host |= place != VP_NOWHERE && !vp_is_on_gpu(place);
    size->uses_files |= vp_is_file(place);
    size->is_sequential |= place == VP_FILE_SEQUENTIAL;
    size->has_grouped_spill |= vp_is_file(place) && size->stores[value].channel_group;
}

static void examine_items(sizer *size) {
    const vp_pass *pass = size->pass;
    measure(size, vp_flat_extent(1, 1));
    note_place(size, pass->destination, pass->phase.value);
    for (int i = 0; i < pass->item_count; i++) {
        const vp_item *item = &pass->items[i];
        note_place(size, item->place, item->value);
        if (item->is_whole)
            continue;
        size->halo_x = vp_max(size->halo_x, size->boxes[i].extent.length[VP_X] / 2);
        size->halo_y = vp_max(size->halo_y, size->boxes[i].extent.length[VP_Y] / 2);
        size->pixel_nanoseconds += pixel_nanoseconds(size, item);
        if (item->op && !item->op->step->copy)
            size->op_scratch = vp_max(size->op_scratch, size->request->backend->scratch_bytes(item->op));
    }
    /* A seam ties a row to the next one, as a halo does. */
    if (size->has_seams && size->height > 1)
        size->halo_y = vp_max(size->halo_y, 1);
    /* A tile smaller than its halo would mostly compute the halo. */
    size->min_width = vp_min(vp_max(MIN_TILE_SIDE, size->halo_x), size->width);
    size->min_height = vp_min(vp_max(size->halo_y ? MIN_TILE_SIDE : 1, size->halo_y), size->height);
}

/* Places the slots for a tile of this size; returns their bytes. */
static int64_t lay_out_slots(sizer *size, vp_extent tile) {
    vp_pass *pass = size->pass;
    int64_t *ends = size->slot_ends;
    if (!pass->slot_count)
        return 0;
    measure(size, tile);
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
static int64_t tile_state_bytes(const sizer *size) {
    const vp_op *op = size->target->op;
    const int64_t *tile = size->pass->tile.length;
    const vp_rect worst = {op->state.zone.width - 1, op->state.zone.height - 1, tile[VP_X], tile[VP_Y]};
    const vp_rect zones = vp_intersect(vp_zones_of(op, worst), vp_all_zones(op));
    return vp_mul(vp_mul(zones.width, zones.height), vp_zone_words(op) * (int64_t)sizeof(uint64_t));
}

static int64_t partial_bytes(const sizer *size) {
    const vp_pass *pass = size->pass;
    const vp_op *op = size->target->op;
    if (size->has_seams)
        return op->step->solver->summary_words(op, pass->faces) * (int64_t)sizeof(int32_t);
    switch (pass->scanning) {
    case VP_PARTIAL_FOR_EACH_TILE: return tile_state_bytes(size);
    case VP_PARTIAL_FOR_EACH_WORKER:
        return vp_pixel_count(&size->stores[pass->phase.value].box.extent) * (int64_t)sizeof(uint64_t);
    default: return 0;
    }
}

/* Places all that the workers have for the pass's tile; returns its bytes. */
static int64_t lay_out_workers(sizer *size) {
    vp_pass *pass = size->pass;
    int64_t scratch = size->op_scratch;
    if (size->has_seams) {
        const vp_share *share = size->request->share;
        pass->faces = share ? share->faces : vp_faces_of(&pass->tile, size->target->shape);
        scratch = vp_max(scratch, size->request->backend->seam_scratch_bytes(size->target->op, &pass->tile));
    }
    pass->scratch_offset = lay_out_slots(size, pass->tile);
    pass->worker_bytes = vp_add(pass->scratch_offset, vp_round_up(scratch, VP_SCRATCH_ALIGNMENT));
    pass->partial_bytes = vp_round_up(partial_bytes(size), VP_SCRATCH_ALIGNMENT);
    const int partials = pass->workers - (pass->scanning == VP_PARTIAL_FOR_EACH_WORKER);
    pass->partials_offset = vp_add(pass->workers_offset, vp_mul(pass->worker_bytes, pass->workers));
    pass->slabs_offset = vp_add(pass->partials_offset, vp_mul(pass->partial_bytes, partials));
    return pass->slabs_offset - pass->workers_offset;
}

static int64_t slab_bytes(const sizer *size, int item) {
    const int64_t bytes =
        vp_mul(vp_pixel_count(&size->boxes[item].extent), vp_pixel_bytes(size->pass->items[item].shape));
    return vp_round_up(bytes, VP_SCRATCH_ALIGNMENT);
}

/* Each file has two buffers, so that it is read or written while the workers use the other. */
static int64_t lay_out_slabs(sizer *size) {
    vp_pass *pass = size->pass;
    measure(size, pass->slab);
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

/* About `wanted`, but such that the pieces of `length` are alike and start on multiples of `unit`. */
static int64_t even_piece(int64_t length, int64_t wanted, int64_t unit) {
    int64_t piece = vp_ceil_div(length, vp_ceil_div(length, vp_max(wanted, 1)));
    return vp_min(piece > 4 * unit ? vp_round_up(piece, unit) : piece, length);
}

static bool halve(int64_t *length, int64_t least) {
    if (*length <= least)
        return false;
    *length = vp_max(*length > 256 ? *length / 128 * 64 : *length / 2, least);
    return true;
}

/* The pixels of a tile that would be fastest if memory were free. Also sets the workers. */
static double choose_tile_area(sizer *size) {
    vp_pass *pass = size->pass;
    const bool gpu = size->request->backend->is_gpu;
    const double pixels = (double)size->width * (double)size->height;
    const vp_extent sample =
        vp_flat_extent(vp_min(size->width, 64 * size->min_width), vp_min(size->height, 1024));
    double area = pixels, slot_bytes = (double)lay_out_slots(size, sample);
    int64_t wanted_bytes = !gpu ? VP_CPU_TILE_BYTES : size->uses_host ? VP_STAGED_TILE_BYTES : gpu_tile_bytes;
    if (!gpu && pass->phase.kind != VASTPIX_PHASE_FILTER && pass->scanning != VP_PARTIAL_FOR_EACH_WORKER)
        wanted_bytes *= SHARING_TILE_FACTOR;
    /* Even without slots, a CPU kernel comes back to a tile for its edges. */
    if (slot_bytes == 0 && !gpu)
        slot_bytes = (double)(vp_pixel_count(&sample) * vp_pixel_bytes(size->target->shape));
    if (slot_bytes > 0)
        area = (double)wanted_bytes / slot_bytes * (double)vp_pixel_count(&sample);

    if (gpu) {
        pass->workers = size->uses_host ? (int)vp_min(size->request->threads, VP_MAX_GPU_WORKERS) : 1;
    } else {
        pass->workers = size->request->threads;
        double share = pass->workers > 1 ? pixels / (pass->workers * TILES_PER_WORKER) : pixels;
        area = fmin(area, fmax(share, min_tile_nanoseconds / size->pixel_nanoseconds));
    }
    if (size->uses_host || !gpu)
        area = fmin(area, max_tile_nanoseconds / size->pixel_nanoseconds);
    return fmax(fmin(area, pixels), 1);
}

static double tile_nanoseconds(sizer *size, vp_extent tile) {
    measure(size, tile);
    double nanoseconds = 0;
    for (int i = 0; i < size->pass->item_count; i++)
        nanoseconds +=
            pixel_nanoseconds(size, &size->pass->items[i]) * (double)vp_pixel_count(&size->boxes[i].extent);
    return nanoseconds;
}

/* A cancel waits for the tiles in progress. A large halo makes those slow, so they shrink below it for as
 * long as that nearly halves their time. */
static void quicken_tile(sizer *size) {
    vp_extent *tile = &size->pass->tile;
    const vp_extent with_halo =
        vp_flat_extent(tile->length[VP_X] + 2 * size->halo_x, tile->length[VP_Y] + 2 * size->halo_y);
    if ((double)vp_pixel_count(&with_halo) * size->pixel_nanoseconds <= 2 * max_tile_nanoseconds)
        return;
    for (double now = tile_nanoseconds(size, *tile); now > 2 * max_tile_nanoseconds;) {
        vp_extent narrower = *tile, lower = *tile;
        halve(&narrower.length[VP_X], 4 * (int64_t)MIN_TILE_SIDE);
        halve(&lower.length[VP_Y], 1);
        const double if_narrower = tile_nanoseconds(size, narrower), if_lower = tile_nanoseconds(size, lower);
        if (fmin(if_narrower, if_lower) > 0.7 * now)
            return;
        /* Where both gain alike, the tile stays near to a square. */
        const bool narrows = if_narrower < if_lower * (tile->length[VP_X] > tile->length[VP_Y] ? 1.25 : 0.8);
        *tile = narrows ? narrower : lower;
        now = narrows ? if_narrower : if_lower;
    }
}

/* The tile and workers that would be fastest if memory were free. */
static void choose_tile(sizer *size) {
    vp_pass *pass = size->pass;
    const bool gpu = size->request->backend->is_gpu;
    if (gpu && !size->uses_host && !pass->slot_count) {
        pass->tile = vp_flat_extent(size->width, size->height);
        pass->workers = 1;
        return;
    }
    const double area = choose_tile_area(size);
    /* Long rows stream best, so a tile is only as tall as its halo calls for. */
    int64_t rows = vp_min(vp_max(MIN_TILE_SIDE, 16 * size->halo_y), (int64_t)sqrt(area));
    if (!gpu)
        rows = vp_min(rows, vp_max(MIN_TILE_SIDE,
                                   (int64_t)area * vp_pixel_bytes(size->target->shape) / CPU_TILE_ROW_BYTES));
    rows = size->has_seams ? (int64_t)sqrt(area) : rows; /* for short seams */
    rows = vp_clamp(vp_max(rows, 2 * size->halo_y), 1, size->height);
    const int64_t width =
        even_piece(size->width, vp_max((int64_t)(area / (double)rows), 2 * size->halo_x), 64);
    if (width == size->width)
        rows = vp_max(rows, (int64_t)(area / (double)width + 0.5));
    pass->tile = vp_flat_extent(width, even_piece(size->height, rows, 8));
    if (!gpu)
        quicken_tile(size);
}

/* Shrinks the slabs towards `wanted_bytes`, as far as they go. */
static void fit_slabs(sizer *size, int64_t wanted_bytes) {
    vp_pass *pass = size->pass;
    pass->slab = pass->area.extent;
    if (!size->uses_files)
        return;
    const int64_t *tile = pass->tile.length,
                  tiles = (int64_t)pass->workers * (size->request->backend->is_gpu ? 1 : TILES_PER_WORKER);
    int64_t height = tile[VP_Y] * vp_ceil_div(tiles, vp_ceil_div(size->width, tile[VP_X]));
    /* Then every round has as much to read or write. */
    if (pass->chunk.length[VP_Y])
        height = vp_round_up(height, pass->chunk.length[VP_Y]);
    /* A row of one group of channels is short, so such a spill moves whole rows. */
    const bool is_wide = (size->is_sequential || size->has_grouped_spill) && size->height > 1;
    pass->slab = vp_flat_extent(is_wide ? size->width : vp_min(tile[VP_X] * tiles, size->width),
                                vp_min(height, size->height));
    /* A sequential file can only be cut within a row if no other row is needed with it. */
    bool may_narrow = !size->is_sequential || size->halo_y == 0;
    while (lay_out_slabs(size) > wanted_bytes)
        if (!halve(&pass->slab.length[VP_Y], size->min_height) &&
            !(may_narrow && halve(&pass->slab.length[VP_X], size->min_width)))
            break;
}

static bool shrink_tile(sizer *size, int64_t factor) {
    int64_t *width = &size->pass->tile.length[VP_X], *height = &size->pass->tile.length[VP_Y];
    int64_t least_width = size->min_width * factor, least_height = size->min_height * factor;
    if (*height * 8 > *width && halve(height, least_height))
        return true;
    return halve(width, least_width) || halve(height, least_height);
}

static bool fit_workers(sizer *size, int64_t budget, int most_workers) {
    vp_pass *pass = size->pass;
    while (true) {
        /* Two more workers than tiles can read and write. */
        pass->workers = (int)vp_min(most_workers,
                                    vp_part_count(&pass->slab, &pass->tile) + 2 * (int64_t)size->uses_files);
        if (lay_out_workers(size) <= budget)
            return true;
        if (shrink_tile(size, 2))
            continue;
        if (pass->workers > 1)
            most_workers = pass->workers - 1;
        else if (!shrink_tile(size, 1))
            return false;
    }
}

static void limit_tile(sizer *size) {
    const vp_plan_request *request = size->request;
    int64_t *width = &size->pass->tile.length[VP_X], *height = &size->pass->tile.length[VP_Y];
    if (request->max_tile_width)
        *width = vp_min(*width, request->max_tile_width);
    if (request->max_tile_height)
        *height = vp_min(*height, request->max_tile_height);
    while (size->has_seams && vp_mul(vp_round_up(*width, 64), *height) > request->backend->most_seam_pixels)
        halve(*width > *height ? width : height, 1);
}

static bool fit_pass(sizer *size, int64_t host_bytes, int64_t gpu_bytes, bool least_slabs) {
    const vp_plan_request *request = size->request;
    vp_pass *pass = size->pass;
    choose_tile(size);
    limit_tile(size);
    /* Pinned memory stays from pass to pass, so every pass sets the same share aside for it. */
    int64_t pinned_bytes = request->backend->is_gpu ? host_bytes / 4 : 0;
    fit_slabs(size, least_slabs ? 0 : (host_bytes - pinned_bytes) / 4 * 3);
    if (pass->slab_bytes > host_bytes - pinned_bytes)
        return false;
    for (int axis = 0; axis < VP_AXES; axis++)
        pass->tile.length[axis] = vp_min(pass->tile.length[axis], pass->slab.length[axis]);
    if (!request->backend->is_gpu)
        return fit_workers(size, host_bytes - pass->slab_bytes, pass->workers);

    int64_t most_workers =
        vp_min(vp_min(request->threads, VP_MAX_GPU_WORKERS), pinned_bytes / (2 * min_pinned_slot));
    if (most_workers < 1 || !fit_workers(size, gpu_bytes, (int)vp_min(pass->workers, most_workers)))
        return false;
    /* Even what stays on the GPU is fetched if the job is explained. */
    if (size->uses_host || pass->phase.kind != VASTPIX_PHASE_FILTER) {
        int64_t useful = pass->partial_bytes + (size->uses_host ? pass->worker_bytes : 0);
        pass->pinned_slot =
            vp_clamp(vp_min(useful, pinned_bytes / (2 * most_workers)), min_pinned_slot, max_pinned_slot);
    }
    return true;
}

bool vp_size_pass(const vp_planner *p, vp_pass *pass, int64_t host_bytes, int64_t gpu_bytes, vp_box *boxes,
                  int64_t *slot_ends) {
    pass->workers = 1;
    pass->slabs_offset = pass->workers_offset;
    if (!pass->item_count)
        return true;
    sizer size = {.request = p->request,
                  .pass = pass,
                  .stores = p->plan->stores,
                  .boxes = boxes,
                  .slot_ends = slot_ends,
                  .target = &pass->items[pass->target],
                  .width = pass->area.extent.length[VP_X],
                  .height = pass->area.extent.length[VP_Y],
                  .has_seams =
                      pass->phase.kind == VASTPIX_PHASE_SUMMARISE || pass->phase.kind == VASTPIX_PHASE_APPLY};
    examine_items(&size);
    /* The caller of a split job has chosen a seam step's tiles, so they take whatever memory they need. */
    if (size.has_seams && p->request->share) {
        pass->slab = pass->tile = pass->area.extent;
        lay_out_workers(&size);
        return true;
    }
    /* The second try makes sure that a larger budget never fails where a smaller one works. */
    return fit_pass(&size, host_bytes, gpu_bytes, false) || fit_pass(&size, host_bytes, gpu_bytes, true);
}
