/* Otsu's levels for a threshold: one sweep for each channel's range, then as many for the histograms as it
 * takes to fit them into the lanes' tables. */
#include "engine/run.h"
#include "steps/threshold.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    vp_run *run;
    const vp_pass *pass;
    const vp_op *op;
    uint8_t *backend_table;
    vp_bins *bins;
    double *levels;
    uint64_t *total, *of_lane;
} level_search;

static vastpix_status transfer(const level_search *search, void *to, void *from, int64_t bytes,
                               bool to_backend, vastpix_error *error) {
    vp_backend *backend = search->run->job->backend;
    vastpix_shape shape = {bytes, 1, 1, VASTPIX_U8, true};
    vp_view to_view = vp_packed_view(to, &shape, vp_whole(&shape), 0);
    vp_view from_view = vp_packed_view(from, &shape, vp_whole(&shape), 0);
    (to_backend ? &to_view : &from_view)->on_gpu = backend->model.is_gpu;
    return backend->copy(backend, 0, &to_view, &from_view, error);
}

static vastpix_status gather(const level_search *search, const vp_tally *tally, vastpix_error *error) {
    const vp_pass *pass = search->pass;
    vp_backend *backend = search->run->job->backend;
    int64_t entries = tally->channel_count * (tally->bin_count ? tally->bin_count : 2);
    int64_t bytes = entries * (int64_t)sizeof(uint64_t);
    for (int lane = 0; lane < pass->lanes; lane++)
        VP_TRY(backend->clear(backend, 0, vp_lane_memory(search->run, pass, lane) + pass->tally_offset, bytes,
                              error));
    VP_TRY(vp_sweep(search->run, pass, NULL, tally, error));
    for (int lane = 0; lane < pass->lanes; lane++) {
        VP_TRY(transfer(search, lane ? search->of_lane : search->total,
                        vp_lane_memory(search->run, pass, lane) + pass->tally_offset, bytes, false, error));
        for (int64_t i = 0; lane && i < entries; i++) {
            if (tally->bin_count)
                search->total[i] += search->of_lane[i];
            else if (search->of_lane[i] > search->total[i])
                search->total[i] = search->of_lane[i];
        }
    }
    return VASTPIX_OK;
}

static vastpix_status choose_bins(const level_search *search, vastpix_error *error) {
    int channels = search->op->input.channels;
    if (search->op->input.type == VASTPIX_U8) {
        for (int c = 0; c < channels; c++)
            search->bins[c] = vp_otsu_bins(0, UINT8_MAX, true);
        return VASTPIX_OK;
    }
    VP_TRY(gather(search, &(vp_tally){.channel_count = channels}, error));
    for (int64_t c = 0; c < channels; c++) {
        const uint64_t *keys = &search->total[2 * c];
        search->bins[c] = keys[1] ? vp_otsu_bins(vp_from_order_key(~keys[0]), vp_from_order_key(keys[1]),
                                                 search->op->whole_numbers)
                                  : vp_otsu_bins(INFINITY, -INFINITY, false);
    }
    return transfer(search, search->backend_table, search->bins, channels * (int64_t)sizeof(vp_bins), true,
                    error);
}

static vastpix_status choose_levels(const level_search *search, vastpix_error *error) {
    const vp_op *op = search->op;
    int channels = op->input.channels;
    vp_tally tally = {.bins = (const vp_bins *)search->backend_table, .bin_count = 1};
    for (int c = 0; c < channels; c++)
        tally.bin_count = vp_max(tally.bin_count, vp_bin_count(&search->bins[c]));
    int64_t at_once = search->pass->tally_bytes / (int64_t)sizeof(uint64_t) / tally.bin_count;
    for (; tally.first_channel < channels; tally.first_channel += tally.channel_count) {
        tally.channel_count = (int)vp_min(at_once, channels - tally.first_channel);
        VP_TRY(gather(search, &tally, error));
        for (int i = 0; i < tally.channel_count; i++) {
            const vp_bins *bins = &search->bins[tally.first_channel + i];
            uint64_t *counts = search->total + i * tally.bin_count;
            counts[0] -= op->ignored_zeros;
            double level = vp_otsu_level(bins, vp_otsu_split(counts, vp_bin_count(bins)));
            search->levels[tally.first_channel + i] = vp_level_in_type(op->input.type, level);
        }
    }
    return VASTPIX_OK;
}

static vastpix_status hand_over(const level_search *search, vastpix_error *error) {
    vp_node_data *node = &search->run->nodes[search->pass->threshold_node];
    int channels = search->op->input.channels;
    for (int c = 0; c < vp_min(channels, 4); c++)
        vp_explain(search->run->job->listener->options, "otsu: channel %d has level %.17g", c + 1,
                   search->levels[c]);
    node->level = search->levels[0];
    if (channels == 1)
        return VASTPIX_OK;
    node->levels = (const double *)search->backend_table;
    return transfer(search, search->backend_table, search->levels, channels * (int64_t)sizeof(double), true,
                    error);
}

vastpix_status vp_find_levels(vp_run *run, const vp_pass *pass, vastpix_error *error) {
    const vp_job *job = run->job;
    const vp_op *op = &job->graph->nodes[pass->threshold_node].op;
    vp_arena arena;
    vp_arena_init(&arena);
    level_search search = {run,
                           pass,
                           op,
                           run->memory + job->plan->table_offsets[pass->threshold_node],
                           vp_arena_alloc(&arena, op->input.channels, sizeof(vp_bins)),
                           vp_arena_alloc(&arena, op->input.channels, sizeof(double)),
                           vp_arena_alloc(&arena, pass->tally_bytes, 1),
                           vp_arena_alloc(&arena, pass->lanes > 1 ? pass->tally_bytes : 0, 1)};
    vastpix_status status = search.bins && search.levels && search.total && search.of_lane
                                ? choose_bins(&search, error)
                                : vp_no_memory(error);
    if (!status)
        status = choose_levels(&search, error);
    if (!status)
        status = hand_over(&search, error);
    vp_arena_clear(&arena);
    return status;
}
