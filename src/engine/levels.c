/* What steps need to know of a whole array. Otsu's levels take one sweep for each channel's range, then as
 * many for the histograms as it takes to fit them into the workers' tables. */
#include "engine/run.h"
#include "steps/threshold/threshold.h"

typedef struct {
    vp_run *run;
    const vp_pass *pass;
    const vp_op *op;
    uint8_t *backend_table;
    vp_bins *bins;
    double *levels;
    uint64_t *total, *of_worker;
} level_search;

typedef struct {
    vp_run *run;
    const vp_pass *pass;
    vp_tally tally;
} gathering;

static vastpix_status tally_tile(void *context, int worker, const vp_task *task, vastpix_error *error) {
    const gathering *all = context;
    vp_backend *backend = all->run->job->backend;
    vp_tally tally = all->tally;
    tally.samples = task->a;
    tally.table = (uint64_t *)vp_worker_tally(all->run, all->pass, worker);
    if (all->pass->kind == VP_PASS_RANGE)
        tally.samples = vp_as_one_channel(tally.samples);
    return backend->tally(backend, worker, &tally, error);
}

/* Leaves the sum of the workers' tables in `total`. `of_worker` is as large, and needed only for several
 * workers.
 */
static vastpix_status gather(gathering all, uint64_t *total, uint64_t *of_worker, vastpix_error *error) {
    vp_backend *backend = all.run->job->backend;
    int64_t entries = all.tally.channel_count * (all.tally.bin_count ? all.tally.bin_count : 2);
    int64_t bytes = entries * (int64_t)sizeof(uint64_t);
    for (int worker = 0; worker < all.pass->workers; worker++)
        VP_TRY(backend->clear(backend, 0, vp_worker_tally(all.run, all.pass, worker), bytes, error));
    VP_TRY(vp_sweep(all.run, all.pass, NULL, &(vp_visitor){tally_tile, &all}, error));
    for (int worker = 0; worker < all.pass->workers; worker++) {
        VP_TRY(vp_download(all.run, 0, worker ? of_worker : total, vp_worker_tally(all.run, all.pass, worker),
                           bytes, error));
        for (int64_t i = 0; worker && i < entries; i++) {
            if (all.tally.bin_count)
                total[i] += of_worker[i];
            else if (of_worker[i] > total[i])
                total[i] = of_worker[i];
        }
    }
    return VASTPIX_OK;
}

vastpix_status vp_find_range(vp_run *run, const vp_pass *pass, vastpix_error *error) {
    uint64_t keys[2] = {0}, of_worker[2];
    VP_TRY(gather((gathering){run, pass, {.channel_count = 1}}, keys, of_worker, error));
    vp_range range = run->nodes[pass->consumer].range = vp_range_from_keys(keys);
    vp_explain(run->job->listener->options, "range: %.17g to %.17g", range.low, range.high);
    return VASTPIX_OK;
}

static vastpix_status gather_for_otsu(const level_search *search, vp_tally tally, vastpix_error *error) {
    return gather((gathering){search->run, search->pass, tally}, search->total, search->of_worker, error);
}

static vastpix_status choose_bins(const level_search *search, vastpix_error *error) {
    int channels = search->op->input.channels;
    vp_backend *backend = search->run->job->backend;
    bool has_fixed_bins = search->op->input.type == VASTPIX_U8;
    if (!has_fixed_bins)
        VP_TRY(gather_for_otsu(search, (vp_tally){.channel_count = channels}, error));
    for (int64_t c = 0; c < channels; c++)
        search->bins[c] = vp_otsu_bins_for(search->op, vp_range_from_keys(&search->total[2 * c]));
    return has_fixed_bins ? VASTPIX_OK
                          : backend->upload(backend, 0, search->backend_table, search->bins,
                                            channels * (int64_t)sizeof(vp_bins), error);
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
        VP_TRY(gather_for_otsu(search, tally, error));
        for (int i = 0; i < tally.channel_count; i++)
            search->levels[tally.first_channel + i] = vp_otsu_level_for(
                op, &search->bins[tally.first_channel + i], search->total + i * tally.bin_count);
    }
    return VASTPIX_OK;
}

vastpix_status vp_set_levels(vp_run *run, int node, const double *levels, vastpix_error *error) {
    const vp_job *job = run->job;
    int channels = job->graph->nodes[node].shape.channels;
    for (int c = 0; c < vp_min(channels, 4); c++)
        vp_explain(job->listener->options, "otsu: channel %d has level %.17g", c + 1, levels[c]);
    run->nodes[node].level = levels[0];
    if (channels == 1)
        return VASTPIX_OK;
    double *table = (double *)(run->job->memory + job->plan->table_offsets[node]);
    run->nodes[node].levels = table;
    return job->backend->upload(job->backend, 0, table, levels, channels * (int64_t)sizeof *levels, error);
}

vastpix_status vp_find_levels(vp_run *run, const vp_pass *pass, vastpix_error *error) {
    const vp_job *job = run->job;
    const vp_op *op = &job->graph->nodes[pass->consumer].op;
    vp_arena arena;
    vp_arena_init(&arena);
    level_search search = {run,
                           pass,
                           op,
                           run->job->memory + job->plan->table_offsets[pass->consumer],
                           vp_arena_alloc(&arena, op->input.channels, sizeof(vp_bins)),
                           vp_arena_alloc(&arena, op->input.channels, sizeof(double)),
                           vp_arena_alloc(&arena, pass->tally_bytes, 1),
                           vp_arena_alloc(&arena, pass->workers > 1 ? pass->tally_bytes : 0, 1)};
    vastpix_status status = search.bins && search.levels && search.total && search.of_worker
                                ? choose_bins(&search, error)
                                : vp_no_memory(error);
    if (!status)
        status = choose_levels(&search, error);
    if (!status)
        status = vp_set_levels(run, pass->consumer, search.levels, error);
    vp_arena_clear(&arena);
    return status;
}
