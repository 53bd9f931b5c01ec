#include "plan/tiling.h"

#include "steps/range/range.h"
#include "steps/threshold/threshold.h"

#include <math.h>

/* The slots of a tile together: within a core's L2 cache; enough to hide a transfer's latency; enough to hide
 * a launch. */
static const int64_t cpu_tile_bytes = 384 * VP_KIB, staged_tile_bytes = 8 * VP_MIB, gpu_tile_bytes = VP_GIB;
static const int64_t max_pinned_slot = 2 * VP_MIB, min_pinned_slot = 16 * VP_KIB;
static const int64_t max_tally_bytes = VP_OTSU_MAX_VALUES * sizeof(uint64_t);
/* Less work than the first is not worth waking a thread for; more than the second delays a cancel. */
static const double min_tile_nanoseconds = 50e3, max_tile_nanoseconds = 50e6;
enum { MIN_TILE_SIDE = 16, TILES_PER_WORKER = 4, ROW_ALIGNMENT = 16 };
/* A shorter row leaves too many of the CPU's vectors partly empty. */
enum { CPU_TILE_ROW_BYTES = 256 };
/* A tile whose regions or counts must be merged with the others' is this much larger. */
enum { MERGED_TILE_FACTOR = 4 };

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

int64_t vp_scratch_bytes(const vastpix_shape *shape, int64_t width, int64_t height) {
    return vp_round_up(vp_add(vp_mul(row_stride(shape, width), height), ROW_ALIGNMENT), VP_SCRATCH_ALIGNMENT);
}

static void propagate(const vp_graph *graph, const vp_pass *pass, vp_rect rect, bool anywhere,
                      vp_rect *rects) {
    for (int i = 0; i < pass->item_count; i++)
        rects[i] = (vp_rect){0};
    rects[pass->item_count - 1] = rect;
    for (int i = pass->item_count - 1; i >= 0; i--) {
        const vp_item *item = &pass->items[i];
        const vp_node *node = &graph->nodes[item->node];
        if (anywhere)
            rects[i].x = rects[i].y = 0;
        rects[i] = vp_intersect(rects[i], vp_whole(&node->shape));
        for (int k = 0; k < 2; k++) {
            if (item->operands[k] == VP_NO_NODE)
                continue;
            vp_rect needed = vp_operand_rect(node, k, rects[i]);
            if (anywhere)
                needed.x = needed.y = 0;
            rects[item->operands[k]] = vp_hull(rects[item->operands[k]], needed);
        }
    }
}

void vp_item_rects(const vp_graph *graph, const vp_pass *pass, vp_rect rect, vp_rect *rects) {
    propagate(graph, pass, rect, false, rects);
}

typedef struct {
    const vp_plan_request *request;
    vp_pass *pass;
    vp_rect *sizes;
    int64_t *slot_ends;
    const vastpix_shape *target;
    int64_t halo_x, halo_y, min_width, min_height, op_scratch;
    double pixel_nanoseconds;
    bool uses_host, uses_files, sequential;
} sizer;

static const vastpix_shape *item_shape(const sizer *size, int item) {
    return &size->request->graph->nodes[size->pass->items[item].node].shape;
}

static const vp_op *consumer(const sizer *size) {
    return &size->request->graph->nodes[size->pass->consumer].op;
}

/* The most that each item covers for a tile of this size, wherever it lies. */
static void measure(sizer *size, int64_t width, int64_t height) {
    propagate(size->request->graph, size->pass, (vp_rect){0, 0, width, height}, true, size->sizes);
}

static void note_place(sizer *size, vp_place place) {
    size->uses_host |= place != VP_NOWHERE && !vp_is_on_gpu(place);
    size->uses_files |= vp_is_file(place);
    size->sequential |= place == VP_FILE_SEQUENTIAL;
}

static void survey(sizer *size) {
    const vp_pass *pass = size->pass;
    const vp_backend_model *backend = size->request->backend;
    measure(size, 1, 1);
    note_place(size, pass->destination);
    for (int i = 0; i < pass->item_count; i++) {
        const vp_node *node = &size->request->graph->nodes[pass->items[i].node];
        note_place(size, pass->items[i].place);
        size->halo_x = vp_max(size->halo_x, size->sizes[i].width / 2);
        size->halo_y = vp_max(size->halo_y, size->sizes[i].height / 2);
        double nanoseconds = backend->is_gpu ? 0 : 0.05 * (double)vp_type_size(node->shape.type);
        if (node->kind == VP_NODE_STEP && pass->items[i].place == VP_NOWHERE) {
            size->op_scratch = vp_max(size->op_scratch, backend->scratch_bytes(&node->op));
            nanoseconds = backend->nanoseconds(&node->op);
        }
        size->pixel_nanoseconds += nanoseconds * node->shape.channels;
    }
    if (pass->kind == VP_PASS_COUNT)
        size->op_scratch = vp_max(size->op_scratch, backend->scratch_bytes(consumer(size)));
    /* A region reaches into the next row as a halo does. */
    if (pass->labels && size->target->height > 1)
        size->halo_y = vp_max(size->halo_y, 1);
    /* A tile smaller than its halo would mostly compute the halo. */
    size->min_width = vp_min(vp_max(MIN_TILE_SIDE, size->halo_x), size->target->width);
    size->min_height = vp_min(vp_max(size->halo_y ? MIN_TILE_SIDE : 1, size->halo_y), size->target->height);
}

/* Places the slots for a tile of this size; returns their bytes. */
static int64_t lay_out_slots(sizer *size, int64_t width, int64_t height) {
    vp_pass *pass = size->pass;
    int64_t *ends = size->slot_ends;
    if (!pass->slot_count)
        return 0;
    measure(size, width, height);
    for (int slot = 0; slot < pass->slot_count; slot++)
        ends[slot] = 0;
    for (int i = 0; i < pass->item_count; i++) {
        int slot = pass->items[i].slot;
        if (slot != VP_NO_SLOT)
            ends[slot] = vp_max(ends[slot], vp_scratch_bytes(item_shape(size, i), size->sizes[i].width,
                                                             size->sizes[i].height));
    }
    for (int slot = 1; slot < pass->slot_count; slot++)
        ends[slot] = vp_add(ends[slot], ends[slot - 1]);
    for (int i = 0; i < pass->item_count; i++)
        pass->items[i].offset = pass->items[i].slot > 0 ? ends[pass->items[i].slot - 1] : 0;
    return ends[pass->slot_count - 1];
}

static int64_t otsu_bytes(const vp_op *threshold) {
    return vp_min(vp_most_otsu_bins(threshold) * threshold->input.channels * (int64_t)sizeof(uint64_t),
                  max_tally_bytes);
}

/* The counts of the most cells that a tile can touch. */
static int64_t tile_count_bytes(const sizer *size) {
    const vp_op *op = consumer(size);
    vp_window cell = op->params.cell;
    vp_rect worst = {cell.width - 1, cell.height - 1, size->pass->tile_width, size->pass->tile_height};
    vp_rect cells = vp_intersect(vp_cells_of(op, worst), vp_cells_of(op, vp_whole(&op->input)));
    return vp_mul(vp_mul(cells.width, cells.height), op->output.width * op->input.channels * 8);
}

/* What a worker gathers from its tiles, beside the target. */
static int64_t tally_bytes(const sizer *size) {
    const vp_pass *pass = size->pass;
    switch (pass->kind) {
    case VP_PASS_OTSU: return otsu_bytes(consumer(size));
    case VP_PASS_RANGE: return 2 * sizeof(uint64_t);
    case VP_PASS_COUNT: return vp_is_file(pass->counts) ? tile_count_bytes(size) : 0;
    default:
        return pass->labels ? vp_rim_length(vp_rim_of(pass->tile_width, pass->tile_height, size->target)) *
                                  size->target->channels * 4
                            : 0;
    }
}

static int64_t lay_out_worker(sizer *size) {
    vp_pass *pass = size->pass;
    int64_t scratch = size->op_scratch;
    if (pass->labels)
        scratch = vp_max(scratch, size->request->backend->label_bytes(pass->tile_width, pass->tile_height));
    pass->scratch_offset = lay_out_slots(size, pass->tile_width, pass->tile_height);
    pass->tally_offset = vp_add(pass->scratch_offset, vp_round_up(scratch, VP_SCRATCH_ALIGNMENT));
    pass->tally_bytes = tally_bytes(size);
    pass->worker_bytes = vp_add(pass->tally_offset, vp_round_up(pass->tally_bytes, VP_SCRATCH_ALIGNMENT));
    return pass->worker_bytes;
}

static int64_t block_bytes(const vastpix_shape *shape, vp_rect rect) {
    return vp_round_up(vp_mul(vp_mul(rect.width, rect.height), vp_pixel_bytes(shape)), VP_SCRATCH_ALIGNMENT);
}

/* Each file has two buffers, so that it is read or written while the workers work on the other. */
static int64_t lay_out_blocks(sizer *size) {
    vp_pass *pass = size->pass;
    measure(size, pass->block_width, pass->block_height);
    int64_t used = 0;
    for (int i = 0; i < pass->item_count; i++) {
        vp_item *item = &pass->items[i];
        item->block_offset = used;
        item->block_bytes = vp_is_file(item->place) ? block_bytes(item_shape(size, i), size->sizes[i]) : 0;
        used = vp_add(used, vp_mul(item->block_bytes, 2));
    }
    pass->destination_block_offset = used;
    pass->destination_block_bytes =
        vp_is_file(pass->destination) ? block_bytes(size->target, size->sizes[pass->item_count - 1]) : 0;
    pass->block_bytes = vp_add(used, vp_mul(pass->destination_block_bytes, 2));
    return pass->block_bytes;
}

/* About `wanted`, but such that the pieces of `length` are alike and start on multiples of `unit`. */
static int64_t even_piece(int64_t length, int64_t wanted, int64_t unit) {
    int64_t piece = vp_ceil_div(length, vp_ceil_div(length, vp_max(wanted, 1)));
    return vp_min(piece > 4 * unit ? vp_round_up(piece, unit) : piece, length);
}

/* The tile and workers that would be fastest if memory were free. */
static void choose_tile(sizer *size) {
    vp_pass *pass = size->pass;
    bool gpu = size->request->backend->is_gpu;
    int64_t width = size->target->width, height = size->target->height;
    double pixels = (double)width * (double)height, area = pixels;

    if (gpu && !size->uses_host && !pass->slot_count) {
        pass->tile_width = width;
        pass->tile_height = height;
        pass->workers = 1;
        return;
    }
    int64_t sample_width = vp_min(width, 64 * size->min_width), sample_height = vp_min(height, 1024);
    double slot_bytes = (double)lay_out_slots(size, sample_width, sample_height);
    int64_t wanted_bytes = !gpu ? cpu_tile_bytes : size->uses_host ? staged_tile_bytes : gpu_tile_bytes;
    if ((pass->labels || pass->kind == VP_PASS_COUNT) && !gpu)
        wanted_bytes *= MERGED_TILE_FACTOR;
    /* Even without slots, a CPU kernel comes back to a tile for its edges. */
    if (slot_bytes == 0 && !gpu)
        slot_bytes = (double)(sample_width * sample_height * vp_pixel_bytes(size->target));
    if (slot_bytes > 0)
        area = (double)wanted_bytes / slot_bytes * (double)(sample_width * sample_height);

    if (gpu) {
        pass->workers = size->uses_host ? (int)vp_min(size->request->threads, VP_MAX_GPU_WORKERS) : 1;
    } else {
        pass->workers = size->request->threads;
        double share = pass->workers > 1 ? pixels / (pass->workers * TILES_PER_WORKER) : pixels;
        area = fmin(area, fmax(share, min_tile_nanoseconds / size->pixel_nanoseconds));
    }
    if (size->uses_host || !gpu)
        area = fmin(area, max_tile_nanoseconds / size->pixel_nanoseconds);
    area = fmax(fmin(area, pixels), 1);

    /* Long rows stream best, so a tile is only as tall as its halo calls for. */
    int64_t rows = vp_min(vp_max(MIN_TILE_SIDE, 16 * size->halo_y), (int64_t)sqrt(area));
    if (!gpu)
        rows = vp_min(
            rows, vp_max(MIN_TILE_SIDE, (int64_t)area * vp_pixel_bytes(size->target) / CPU_TILE_ROW_BYTES));
    rows = pass->labels ? (int64_t)sqrt(area) : rows; /* for short seams */
    rows = vp_clamp(vp_max(rows, 2 * size->halo_y), 1, height);
    pass->tile_width = even_piece(width, vp_max((int64_t)(area / (double)rows), 2 * size->halo_x), 64);
    if (pass->tile_width == width)
        rows = vp_max(rows, (int64_t)(area / (double)width + 0.5));
    pass->tile_height = even_piece(height, rows, 8);
}

static bool halve(int64_t *length, int64_t least) {
    if (*length <= least)
        return false;
    *length = vp_max(*length > 256 ? *length / 128 * 64 : *length / 2, least);
    return true;
}

/* Shrinks the blocks towards `wanted_bytes`, as far as they go. */
static void fit_blocks(sizer *size, int64_t wanted_bytes) {
    vp_pass *pass = size->pass;
    int64_t width = size->target->width, height = size->target->height;
    pass->block_width = width;
    pass->block_height = height;
    if (!size->uses_files)
        return;
    int64_t tiles = (int64_t)pass->workers * (size->request->backend->is_gpu ? 1 : TILES_PER_WORKER);
    pass->block_height =
        vp_min(pass->tile_height * vp_ceil_div(tiles, vp_ceil_div(width, pass->tile_width)), height);
    /* Then every round has as much to write. */
    if (pass->kind == VP_PASS_OUTPUT && size->request->band_rows)
        pass->block_height = vp_min(vp_round_up(pass->block_height, size->request->band_rows), height);
    if (!size->sequential || height == 1)
        pass->block_width = vp_min(pass->tile_width * tiles, width);
    /* A sequential file can only be cut within a row if no other row is needed with it. */
    bool may_narrow = !size->sequential || size->halo_y == 0;
    while (lay_out_blocks(size) > wanted_bytes)
        if (!halve(&pass->block_height, size->min_height) &&
            !(may_narrow && halve(&pass->block_width, size->min_width)))
            break;
}

static bool shrink_tile(sizer *size, int64_t factor) {
    vp_pass *pass = size->pass;
    int64_t least_width = size->min_width * factor, least_height = size->min_height * factor;
    if (pass->tile_height * 8 > pass->tile_width && halve(&pass->tile_height, least_height))
        return true;
    return halve(&pass->tile_width, least_width) || halve(&pass->tile_height, least_height);
}

static bool fit_workers(sizer *size, int64_t worker_budget, int most_workers) {
    vp_pass *pass = size->pass;
    vp_rect block = {0, 0, pass->block_width, pass->block_height};
    while (true) {
        /* Two more workers than tiles can read and write. */
        int64_t useful =
            vp_piece_count(block, pass->tile_width, pass->tile_height) + 2 * (int64_t)size->uses_files;
        pass->workers = (int)vp_min(most_workers, useful);
        if (vp_mul(lay_out_worker(size), pass->workers) <= worker_budget)
            return true;
        if (shrink_tile(size, 2))
            continue;
        if (pass->workers > 1)
            most_workers = pass->workers - 1;
        else if (!shrink_tile(size, 1))
            return false;
    }
}

static bool fit_pass(sizer *size, int64_t host_bytes, int64_t gpu_bytes, bool least_blocks) {
    const vp_plan_request *request = size->request;
    vp_pass *pass = size->pass;
    choose_tile(size);
    if (request->max_tile_width)
        pass->tile_width = vp_min(pass->tile_width, request->max_tile_width);
    if (request->max_tile_height)
        pass->tile_height = vp_min(pass->tile_height, request->max_tile_height);
    while (pass->labels &&
           vp_mul(vp_round_up(pass->tile_width, 64), pass->tile_height) > request->backend->most_label_pixels)
        halve(pass->tile_width > pass->tile_height ? &pass->tile_width : &pass->tile_height, 1);
    /* Pinned memory stays from pass to pass, so every pass sets the same share aside for it. */
    int64_t pinned_bytes = request->backend->is_gpu ? host_bytes / 4 : 0;
    fit_blocks(size, least_blocks ? 0 : (host_bytes - pinned_bytes) / 4 * 3);
    if (pass->block_bytes > host_bytes - pinned_bytes)
        return false;
    pass->tile_width = vp_min(pass->tile_width, pass->block_width);
    pass->tile_height = vp_min(pass->tile_height, pass->block_height);
    if (!request->backend->is_gpu)
        return fit_workers(size, host_bytes - pass->block_bytes, pass->workers);

    int64_t most_workers =
        vp_min(vp_min(request->threads, VP_MAX_GPU_WORKERS), pinned_bytes / (2 * min_pinned_slot));
    if (most_workers < 1 || !fit_workers(size, gpu_bytes, (int)vp_min(pass->workers, most_workers)))
        return false;
    if (size->uses_host || pass->tally_bytes) {
        int64_t useful = size->uses_host ? pass->worker_bytes : pass->tally_bytes;
        pass->pinned_slot =
            vp_clamp(vp_min(useful, pinned_bytes / (2 * most_workers)), min_pinned_slot, max_pinned_slot);
    }
    return true;
}

bool vp_size_pass(const vp_plan_request *request, vp_pass *pass, int64_t host_bytes, int64_t gpu_bytes,
                  vp_rect *sizes, int64_t *slot_ends) {
    sizer size = {.request = request, .pass = pass, .sizes = sizes, .slot_ends = slot_ends};
    vastpix_shape target = *item_shape(&size, pass->item_count - 1);
    target.width = pass->area.width;
    target.height = pass->area.height;
    size.target = &target;
    survey(&size);
    /* The second try makes sure that a larger budget never fails where a smaller one works. */
    return fit_pass(&size, host_bytes, gpu_bytes, false) || fit_pass(&size, host_bytes, gpu_bytes, true);
}
