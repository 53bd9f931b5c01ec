/* The sizes of a pass's slabs and tiles. */
#include "plan/sizer.h"

#include <math.h>

/* The slots of a tile that stays on the GPU: enough to hide a launch. */
static const int64_t gpu_tile_bytes = VP_GIB;
/* Those of a tile whose seams cost more than it does to leave the cache. */
static const int64_t large_tile_bytes = 8 * VP_MIB;
static const int64_t max_pinned_slot = 2 * VP_MIB, min_pinned_slot = 16 * VP_KIB;
/* Less work than the first is not worth waking a thread for; more than the second delays a cancel. */
static const double min_tile_nanoseconds = 50e3, max_tile_nanoseconds = 50e6;
enum { MIN_TILE_SIDE = 16, TILES_PER_WORKER = 4, HALOS_IN_LARGE_TILE = 16 };
/* A shorter row leaves too many of the CPU's vectors partly empty. */
enum { CPU_TILE_ROW_BYTES = 256 };
/* A tile that has to share what it finds with the other tiles is this much larger. */
enum { SHARING_TILE_FACTOR = 4 };
/* A kernel that wants the whole array counts it in blocks, and so takes this much more than others. */
enum { WHOLE_ARRAY_FACTOR = 16 };

static void note_place(vp_sizer *size, vp_place place, int value) {
    size->uses_host |= place != VP_NOWHERE && !vp_is_on_gpu(place);
    size->uses_files |= vp_is_file(place);
    size->is_sequential |= place == VP_FILE_SEQUENTIAL;
    size->has_grouped_spill |= vp_is_file(place) && size->stores[value].channel_group;
}

/* Where steps move samples, an output may stand for many of an item's. What it needs beyond those is the
 * halo, which is counted in outputs. Returns how many it stands for. */
static double measure_moved_halo(vp_sizer *size, int axis, int64_t *halo) {
    const int64_t span = vp_min(MIN_TILE_SIDE, size->pass->area.extent.length[axis]);
    int64_t longest[2] = {1, 1};
    for (int k = 0; k < 2; k++) {
        vp_extent tile = vp_flat_extent(1, 1);
        tile.length[axis] = k ? span : 1;
        vp_measure_items(size, tile);
        for (int i = 0; i < size->pass->item_count; i++)
            if (!size->pass->items[i].is_whole)
                longest[k] = vp_max(longest[k], size->boxes[i].extent.length[axis]);
    }
    const double growth = fmax((double)(longest[1] - longest[0]) / (double)vp_max(span - 1, 1), 1);
    const double share = longest[1] == longest[0] ? (double)longest[0] : growth;
    *halo = (int64_t)ceil(fmax((double)longest[0] - share - 2, 0) / 2 / share);
    return growth;
}

static void examine_items(vp_sizer *size) {
    const vp_pass *pass = size->pass;
    vp_measure_items(size, vp_flat_extent(1, 1));
    note_place(size, pass->destination, pass->phase.value);
    for (int i = 0; i < pass->item_count; i++) {
        const vp_item *item = &pass->items[i];
        note_place(size, item->place, item->value);
        if (item->is_whole)
            continue;
        size->halo_x = vp_max(size->halo_x, size->boxes[i].extent.length[VP_X] / 2);
        size->halo_y = vp_max(size->halo_y, size->boxes[i].extent.length[VP_Y] / 2);
        size->halo_z = vp_max(size->halo_z, size->boxes[i].extent.length[VP_Z] / 2);
        size->pixel_nanoseconds += vp_pixel_nanoseconds(size, item);
        size->resamples |= item->op && item->op->step->resamples;
        if (item->op && !item->op->step->copy)
            size->op_scratch =
                vp_max(size->op_scratch, size->request->backend->scratch_bytes(vp_kernel_op(item->op)));
    }
    int64_t least_width = MIN_TILE_SIDE, least_height = MIN_TILE_SIDE;
    if (size->resamples) {
        least_width = (int64_t)ceil(MIN_TILE_SIDE / measure_moved_halo(size, VP_X, &size->halo_x));
        least_height = (int64_t)ceil(MIN_TILE_SIDE / measure_moved_halo(size, VP_Y, &size->halo_y));
        measure_moved_halo(size, VP_Z, &size->halo_z);
    }
    /* A seam ties a row to the next one, as a halo does. */
    if (size->has_seams && size->height > 1)
        size->halo_y = vp_max(size->halo_y, 1);
    if (size->has_seams && vp_joins_planes(size->target->op))
        size->halo_z = vp_max(size->halo_z, 1);
    /* A tile smaller than its halo would mostly compute the halo. */
    size->min_width = vp_min(vp_max(least_width, size->halo_x), size->width);
    size->min_height = vp_min(vp_max(size->halo_y ? least_height : 1, size->halo_y), size->height);
}

double vp_wanted_tile_bytes(const vp_sizer *size) {
    const vp_pass *pass = size->pass;
    if (size->request->backend->is_gpu)
        return (double)(size->uses_host ? VP_STAGED_TILE_BYTES : gpu_tile_bytes);
    if (size->wish != VP_CACHED_TILES)
        return (double)(pass->slot_count ? large_tile_bytes : VP_GIB);
    const bool shares =
        pass->phase.kind != VASTPIX_PHASE_FILTER && pass->scanning != VP_PARTIAL_FOR_EACH_WORKER;
    return (double)(VP_CPU_TILE_BYTES * (shares ? SHARING_TILE_FACTOR : 1));
}

double vp_tile_bytes(vp_sizer *size, vp_extent tile) {
    const int64_t bytes = vp_lay_out_slots(size, tile);
    return (double)(bytes || size->request->backend->is_gpu
                        ? bytes
                        : vp_mul(vp_pixel_count(&tile), vp_pixel_bytes(size->target->shape)));
}

static int most_workers_for(const vp_sizer *size) {
    const int threads = size->request->threads;
    return !size->request->backend->is_gpu ? threads
           : size->uses_host               ? (int)vp_min(threads, VP_MAX_GPU_WORKERS)
                                           : 1;
}

double vp_most_tile_pixels(const vp_sizer *size) {
    const bool gpu = size->request->backend->is_gpu;
    const int workers = size->pass->workers;
    double pixels = (double)vp_pixel_count(&size->pass->area.extent);
    if (!gpu && workers > 1)
        pixels = fmin(pixels, fmax(pixels / (workers * TILES_PER_WORKER),
                                   min_tile_nanoseconds / size->pixel_nanoseconds));
    if (size->uses_host || !gpu)
        pixels = fmin(pixels, max_tile_nanoseconds / size->pixel_nanoseconds);
    return fmax(pixels, 1);
}

void vp_add_planes(const vp_sizer *size, vp_extent *extent, double pixels) {
    const int64_t *whole = size->pass->area.extent.length;
    for (int axis = VP_Z; axis < VP_AXES && extent->length[VP_X] == whole[VP_X] &&
                          extent->length[VP_Y] == whole[VP_Y] && extent->length[axis - 1] == whole[axis - 1];
         axis++)
        if (whole[axis] > extent->length[axis])
            extent->length[axis] = vp_even_piece(
                whole[axis],
                (int64_t)fmin(pixels / (double)vp_pixel_count(extent) * (double)extent->length[axis],
                              VP_MAX_SIDE),
                1);
}

/* The pixels of a tile that would be fastest if memory were free. */
static double choose_tile_area(vp_sizer *size) {
    const vp_extent sample =
        vp_flat_extent(vp_min(size->width, 64 * size->min_width), vp_min(size->height, 1024));
    const double bytes = vp_tile_bytes(size, sample), most = vp_most_tile_pixels(size);
    if (bytes <= 0)
        return most;
    /* Without slots there is nothing to keep in the cache, so a tile may as well dwarf its halo. */
    const double least =
        size->pass->slot_count || size->uses_files || size->request->backend->is_gpu
            ? 1
            : (double)(HALOS_IN_LARGE_TILE * size->halo_x) * (double)(HALOS_IN_LARGE_TILE * size->halo_y);
    return fmax(fmin(fmax(vp_wanted_tile_bytes(size) / bytes * (double)vp_pixel_count(&sample), least), most),
                1);
}

static double tile_nanoseconds(vp_sizer *size, vp_extent tile) {
    vp_measure_items(size, tile);
    double nanoseconds = 0;
    for (int i = 0; i < size->pass->item_count; i++)
        nanoseconds += vp_pixel_nanoseconds(size, &size->pass->items[i]) *
                       (double)vp_pixel_count(&size->boxes[i].extent);
    return nanoseconds;
}

/* A cancel waits for the tiles in progress. A large halo makes those slow, so they shrink below it for as
 * long as that nearly halves their time. */
static void quicken_tile(vp_sizer *size) {
    vp_extent *tile = &size->pass->tile;
    const vp_extent with_halo =
        vp_flat_extent(tile->length[VP_X] + 2 * size->halo_x, tile->length[VP_Y] + 2 * size->halo_y);
    if ((double)vp_pixel_count(&with_halo) * size->pixel_nanoseconds <= 2 * max_tile_nanoseconds)
        return;
    for (double now = tile_nanoseconds(size, *tile); now > 2 * max_tile_nanoseconds;) {
        vp_extent narrower = *tile, lower = *tile;
        vp_halve(&narrower.length[VP_X], 4 * (int64_t)MIN_TILE_SIDE);
        vp_halve(&lower.length[VP_Y], 1);
        const double if_narrower = tile_nanoseconds(size, narrower), if_lower = tile_nanoseconds(size, lower);
        if (fmin(if_narrower, if_lower) > 0.7 * now)
            return;
        /* Where both gain alike, the tile stays near to a square. */
        const bool narrows = if_narrower < if_lower * (tile->length[VP_X] > tile->length[VP_Y] ? 1.25 : 0.8);
        *tile = narrows ? narrower : lower;
        now = narrows ? if_narrower : if_lower;
    }
}

/* Where even a worker's whole share of a plane is small beside its halo, each gets one tile, near to a
 * square.
 */
static bool share_out_plane(vp_sizer *size) {
    enum { LEAST_HALO = 16, HALOS_ACROSS = 8 };
    const int64_t workers = size->pass->workers, halo = vp_min(size->halo_x, size->halo_y),
                  pixels = vp_pixel_count(&size->pass->area.extent), side = HALOS_ACROSS * halo;
    if (size->request->backend->is_gpu || size->uses_files || halo < LEAST_HALO ||
        pixels != size->width * size->height || pixels / workers > side * side ||
        (double)pixels * size->pixel_nanoseconds > max_tile_nanoseconds ||
        vp_most_tile_pixels(size) * (double)workers >= (double)pixels)
        return false;
    const int64_t rows =
        vp_clamp(llround(sqrt((double)(workers * size->height) / (double)size->width)), 1, workers);
    size->pass->tile =
        vp_flat_extent(vp_ceil_div(size->width, workers / rows), vp_ceil_div(size->height, rows));
    return true;
}

/* The tile that would be fastest if memory were free. */
static void choose_tile(vp_sizer *size) {
    vp_pass *pass = size->pass;
    const bool gpu = size->request->backend->is_gpu;
    if (!pass->slot_count && (gpu ? !size->uses_host : size->wish == VP_WHOLE_ARRAY && !size->uses_files)) {
        pass->tile = pass->area.extent;
        return;
    }
    if (size->halo_z) {
        vp_grow_volume_tile(size);
        return;
    }
    if (share_out_plane(size))
        return;
    const double area = choose_tile_area(size);
    /* Long rows stream best, so a tile is only as tall as its halo calls for. */
    int64_t rows = vp_min(vp_max(MIN_TILE_SIDE, 16 * size->halo_y), (int64_t)sqrt(area));
    if (!gpu)
        rows = vp_min(rows, vp_max(MIN_TILE_SIDE,
                                   (int64_t)area * vp_pixel_bytes(size->target->shape) / CPU_TILE_ROW_BYTES));
    rows = size->has_seams ? (int64_t)sqrt(area) : rows; /* for short seams */
    rows = vp_clamp(vp_max(rows, 2 * size->halo_y), 1, size->height);
    const int64_t width =
        vp_even_piece(size->width, vp_max((int64_t)(area / (double)rows), 2 * size->halo_x), 64);
    if (width == size->width)
        rows = vp_max(rows, (int64_t)(area / (double)width + 0.5));
    pass->tile = vp_flat_extent(width, vp_even_piece(size->height, rows, 8));
    if (!gpu && !size->has_seams)
        quicken_tile(size);
    vp_add_planes(size, &pass->tile, area);
}

/* Shrinks the slabs towards `wanted_bytes`, as far as they go. */
static void fit_slabs(vp_sizer *size, int64_t wanted_bytes) {
    vp_pass *pass = size->pass;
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
    vp_add_planes(size, &pass->slab, (double)tiles * (double)vp_pixel_count(&pass->tile));
    /* A sequential file can only be cut within a row if no other row is needed with it. */
    bool may_narrow = !size->is_sequential ||
                      (size->halo_y == 0 && (!size->resamples || size->pass->items->shape->height == 1));
    while (vp_lay_out_slabs(size) > wanted_bytes)
        if (!vp_halve(&pass->slab.length[VP_BATCH], 1) && !vp_halve(&pass->slab.length[VP_Z], 1) &&
            !vp_halve(&pass->slab.length[VP_Y], size->min_height) &&
            !(may_narrow && vp_halve(&pass->slab.length[VP_X], size->min_width)))
            break;
}

static bool shrink_tile(vp_sizer *size, int64_t factor) {
    int64_t *width = &size->pass->tile.length[VP_X], *height = &size->pass->tile.length[VP_Y];
    int64_t least_width = size->min_width * factor, least_height = size->min_height * factor;
    int64_t *depth = &size->pass->tile.length[VP_Z];
    const int64_t least_depth = vp_max(2 * (factor - 1) * size->halo_z, 1);
    if (vp_halve(&size->pass->tile.length[VP_BATCH], 1) ||
        ((!size->halo_z || *depth * 2 > *height) && vp_halve(depth, least_depth)))
        return true;
    if (*height * 8 > *width && vp_halve(height, least_height))
        return true;
    return vp_halve(width, least_width) || vp_halve(height, least_height) || vp_halve(depth, least_depth);
}

/* On a GPU, summaries need `host_bytes` too. */
static bool fit_workers(vp_sizer *size, int64_t budget, int64_t host_bytes, int most_workers) {
    vp_pass *pass = size->pass;
    while (true) {
        /* Two more workers than tiles can read and write. */
        pass->workers = (int)vp_min(most_workers,
                                    vp_part_count(&pass->slab, &pass->tile) + 2 * (int64_t)size->uses_files);
        if (vp_lay_out_workers(size) <= budget &&
            (!size->has_seams || pass->partial_bytes * pass->workers <= host_bytes))
            return true;
        if (shrink_tile(size, 2))
            continue;
        if (pass->workers > 1)
            most_workers = pass->workers - 1;
        else if (!shrink_tile(size, 1))
            return false;
    }
}

/* Of the operand's part, with each row in whole words. */
static int64_t padded_pixels(vp_sizer *size) {
    vp_measure_items(size, size->pass->tile);
    vp_extent read = size->boxes[size->target->operands.values[0]].extent;
    read.length[VP_X] = vp_round_up(read.length[VP_X], 64);
    return vp_pixel_count(&read);
}

static void limit_tile(vp_sizer *size) {
    const vp_plan_request *request = size->request;
    int64_t *tile = size->pass->tile.length;
    for (int axis = 0; axis < VP_AXES; axis++)
        tile[axis] = vp_min(tile[axis], request->max_tile[axis] ? request->max_tile[axis] : VP_HUGE);
    if (size->pass->scanning == VP_PARTIAL_FOR_EACH_TILE || size->tallies)
        tile[VP_BATCH] = 1;
    if (!size->has_seams && !size->tallies)
        return;
    tile[VP_Z] = vp_min(tile[VP_Z], VP_MAX_LAUNCH_PLANES);
    const int64_t most =
        request->backend->most_seam_pixels * (size->wish == VP_WHOLE_ARRAY ? WHOLE_ARRAY_FACTOR : 1);
    while (padded_pixels(size) > most) {
        const bool is_flattest =
            !vp_joins_planes(size->target->op) || tile[VP_Z] > vp_max(tile[VP_X], tile[VP_Y]);
        if (!vp_halve(&tile[VP_BATCH], 1) && !(is_flattest && vp_halve(&tile[VP_Z], 1)))
            vp_halve(&tile[tile[VP_X] > tile[VP_Y] ? VP_X : VP_Y], 1);
    }
}

static bool fit_pass(vp_sizer *size, int64_t host_bytes, int64_t gpu_bytes, bool least_slabs) {
    const vp_plan_request *request = size->request;
    vp_pass *pass = size->pass;
    /* Pinned memory stays from pass to pass, so every pass sets the same share aside for it. */
    const int64_t pinned_bytes = request->backend->is_gpu ? host_bytes / 4 : 0;
    const int64_t for_slabs = least_slabs ? 0 : (host_bytes - pinned_bytes) / 4 * 3;
    pass->workers = most_workers_for(size);
    pass->slab = pass->area.extent;
    const bool needs_slabs = size->uses_files && !vp_fit_chunked_slabs(size, for_slabs);
    if (needs_slabs && size->halo_z)
        vp_fit_volume_slabs(size, for_slabs);
    choose_tile(size);
    limit_tile(size);
    if (needs_slabs && !size->halo_z)
        fit_slabs(size, for_slabs);
    if (pass->slab_bytes > host_bytes - pinned_bytes)
        return false;
    for (int axis = 0; axis < VP_AXES; axis++)
        pass->tile.length[axis] = vp_min(pass->tile.length[axis], pass->slab.length[axis]);
    if (!request->backend->is_gpu)
        return fit_workers(size, host_bytes - pass->slab_bytes, VP_HUGE, pass->workers);

    int64_t most_workers =
        vp_min(vp_min(request->threads, VP_MAX_GPU_WORKERS), pinned_bytes / (2 * min_pinned_slot));
    if (most_workers < 1 || !fit_workers(size, gpu_bytes, host_bytes - pinned_bytes - pass->slab_bytes,
                                         (int)vp_min(pass->workers, most_workers)))
        return false;
    /* Even what stays on the GPU is fetched if the job is explained. */
    if (size->uses_host || pass->phase.kind != VASTPIX_PHASE_FILTER) {
        int64_t useful = pass->partial_bytes + (size->tallies ? max_pinned_slot : 0) +
                         (size->uses_host ? pass->worker_bytes : 0);
        pass->pinned_slot =
            vp_clamp(vp_min(useful, pinned_bytes / (2 * most_workers)), min_pinned_slot, max_pinned_slot);
    }
    return true;
}

/* A node that finishes a reduction has no tiles, but may want scratch for the rows that it takes at once. */
static int64_t size_finish(const vp_planner *p, vp_pass *pass) {
    const vp_value *value = &p->graph->values[pass->phase.value];
    const int64_t group = p->plan->stores[value->operands.values[0]].channel_group;
    vp_extent rows = pass->area.extent;
    rows.length[VP_Y] = group ? group : rows.length[VP_Y];
    pass->worker_bytes =
        vp_round_up(p->request->backend->tile_scratch_bytes(value->op, &rows), VP_SCRATCH_ALIGNMENT);
    pass->slabs_offset += pass->worker_bytes;
    return pass->worker_bytes;
}

bool vp_size_pass(const vp_planner *p, vp_pass *pass, int64_t host_bytes, int64_t gpu_bytes, vp_box *boxes,
                  int64_t *slot_ends) {
    pass->workers = 1;
    pass->slabs_offset = pass->workers_offset;
    if (!pass->item_count)
        return pass->phase.kind != VASTPIX_PHASE_FINISH ||
               size_finish(p, pass) <= (p->request->backend->is_gpu ? gpu_bytes : host_bytes);
    vp_sizer size = {.request = p->request,
                     .pass = pass,
                     .stores = p->plan->stores,
                     .boxes = boxes,
                     .slot_ends = slot_ends,
                     .target = &pass->items[pass->target],
                     .width = pass->area.extent.length[VP_X],
                     .height = pass->area.extent.length[VP_Y],
                     .has_seams = pass->phase.kind == VASTPIX_PHASE_SUMMARISE ||
                                  pass->phase.kind == VASTPIX_PHASE_APPLY};
    size.tallies = size.target->op && size.target->op->step->gives == VP_ROWS;
    size.wish = size.has_seams && size.target->op ? size.target->op->step->solver->tiles : VP_CACHED_TILES;
    examine_items(&size);
    /* The second try makes sure that a larger budget never fails where a smaller one works. */
    return fit_pass(&size, host_bytes, gpu_bytes, false) || fit_pass(&size, host_bytes, gpu_bytes, true);
}
