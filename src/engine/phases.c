#include "engine/phases.h"

#include "base/system.h"
#include "steps/threshold/threshold.h"
#include "steps/wavelet/wavelet.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    vp_backend *backend;
    const vp_op *op;
    vp_view samples;
    const void *second; /* operand; or NULL */
    void *result;
    int64_t depth;
    vp_arena *arena;
} phase_run;

static vastpix_status find_ranges(const phase_run *r, vastpix_error *error) {
    uint64_t *keys = vp_arena_alloc(r->arena, r->depth, sizeof *keys);
    vp_tally tally = {r->depth == 2 ? vp_as_one_channel(r->samples) : r->samples,
                      .channel_count = (int)(r->depth / 2), .table = keys};
    VP_TRY(keys ? r->backend->tally(r->backend, 0, &tally, error) : vp_no_memory(error));
    double *ranges = r->result;
    for (int64_t i = 0; i < r->depth; i += 2) {
        vp_range range = vp_range_from_keys(&keys[i]);
        ranges[i] = -range.low;
        ranges[i + 1] = range.high;
    }
    return VASTPIX_OK;
}

static vp_range known_range(const phase_run *r, int64_t channel) {
    const double *ranges = r->second;
    return ranges ? (vp_range){-ranges[2 * channel], ranges[2 * channel + 1]} : (vp_range){0, 0};
}

static vastpix_status count_for_otsu(const phase_run *r, vastpix_error *error) {
    const int channels = r->op->input.channels;
    vp_bins *bins = vp_arena_alloc(r->arena, channels, sizeof *bins);
    if (!bins)
        return vp_no_memory(error);
    for (int c = 0; c < channels; c++)
        bins[c] = vp_otsu_bins_for(r->op, known_range(r, c));
    vp_tally tally = {r->samples,          0,    channels,
                      r->depth / channels, bins, memset(r->result, 0, r->depth * sizeof(uint64_t))};
    return r->backend->tally(r->backend, 0, &tally, error);
}

static vastpix_status choose_levels(const phase_run *r, const uint64_t *counts, vastpix_error *error) {
    const int64_t count = vp_most_otsu_bins(r->op);
    uint64_t *own = vp_arena_alloc(r->arena, count, sizeof *own);
    for (int64_t c = 0; own && c < r->depth; c++) {
        vp_bins bins = vp_otsu_bins_for(r->op, known_range(r, c));
        ((double *)r->result)[c] =
            vp_otsu_level_for(r->op, &bins, memcpy(own, counts + c * count, count * sizeof *own));
    }
    return own ? VASTPIX_OK : vp_no_memory(error);
}

static vastpix_status count_cells(const phase_run *r, vp_rect cells, vastpix_error *error) {
    const vp_range range = known_range(r, 0);
    vp_counting counting = {r->op,
                            vp_make_binning(r->op, &range),
                            r->samples,
                            cells,
                            memset(r->result, 0, cells.width * cells.height * r->depth * sizeof(int64_t)),
                            r->op->output.width * (int64_t)sizeof(int64_t),
                            vp_alloc(r->backend->model.scratch_bytes(r->op))};
    vastpix_status status =
        counting.scratch ? r->backend->count(r->backend, 0, &counting, error) : vp_no_memory(error);
    free(counting.scratch);
    return status;
}

static vastpix_status label(const phase_run *r, vp_rim rim, bool surveys, vastpix_error *error) {
    const vp_rect rect = r->samples.rect;
    vp_labelling labelling = {
        {.op = r->op, .a = r->samples}, rim, surveys ? r->result : (void *)r->second, surveys};
    if (!surveys)
        labelling.task.out = vp_packed_view(r->result, &r->op->output, rect, 0);
    labelling.task.scratch = vp_alloc(r->backend->model.label_bytes(rect.width, rect.height));
    vastpix_status status =
        labelling.task.scratch ? r->backend->label(r->backend, 0, &labelling, error) : vp_no_memory(error);
    free(labelling.task.scratch);
    return status;
}

vastpix_status vp_run_phase(vp_backend *backend, const vastpix_split *split, const vp_phase *phase,
                            const vp_rect *rects, void *const *arrays, vp_arena *arena,
                            vastpix_error *error) {
    const vp_node *node = phase->node;
    const size_t last = phase->info.operand_count;
    const phase_run r = {backend,
                         &node->op,
                         vp_packed_view(arrays[0], &split->graph.nodes[node->operands[0]].shape, rects[0], 0),
                         last > 1 ? arrays[1] : NULL,
                         arrays[last],
                         phase->info.depth,
                         arena};
    switch (phase->work) {
    case VP_RANGES: return find_ranges(&r, error);
    case VP_OTSU_COUNTS: return count_for_otsu(&r, error);
    case VP_LEVELS: return choose_levels(&r, arrays[0], error);
    case VP_CELL_COUNTS: return count_cells(&r, rects[last], error);
    case VP_SUBSAMPLES: {
        const vp_view to = vp_packed_view(r.result, &node->shape, rects[last], 0),
                      from = vp_lattice_view(r.samples, to.rect);
        return backend->copy(backend, 0, &to, &from, error);
    }
    default: return label(&r, vp_rim_of_parts(split, node), phase->work == VP_RIMS, error);
    }
}
