/* The scan and the finish of a reduction, as op/reduce.h describes them. */
#include "op/reduce.h"

#include "base/system.h"
#include "engine/passes.h"
#include "io/spill.h"

#include <pthread.h>
#include <unistd.h>

enum { WORDS_AT_ONCE = 4096, WORD_BYTES = sizeof(uint64_t) };

typedef struct {
    vp_job *job;
    const vp_pass *pass;
    const vp_op *op;
    const vp_port *state;
    vp_rect zones; /* those that the state has rows for */
    vp_channels channels;
    pthread_mutex_t file_lock;
} scanner;

/* The rows of a vector, state or table that belong to these channels. */
static vp_view rows_for(const vp_view *view, vp_channels channels) {
    return channels.count ? vp_subview(view, (vp_rect){0, channels.first, view->rect.width, channels.count})
                          : *view;
}

/* One run of bytes is the quickest to clear, but the gaps between rows may be the caller's. */
static vastpix_status clear(const vp_job *job, int worker, vp_view state, bool owns_gaps,
                            vastpix_error *error) {
    if (owns_gaps) {
        uintptr_t low, high;
        vp_view_bounds(&state, &low, &high);
        state = vp_packed_view(state.data, &(vastpix_shape){.channels = 1, .type = VASTPIX_U8},
                               (vp_rect){0, 0, (int64_t)(high - low), 1}, 0);
    }
    return vp_is_empty(state.rect) ? VASTPIX_OK : job->backend->clear(job->backend, worker, &state, error);
}

/* `first` counts the words of the spilled state. */
static vastpix_status merge_into_spill(scanner *s, int worker, int64_t first, const uint8_t *partial,
                                       int64_t count, vastpix_error *error) {
    uint64_t more[WORDS_AT_ONCE], merged[WORDS_AT_ONCE];
    for (int64_t done = 0; done < count; done += WORDS_AT_ONCE) {
        const int64_t words = vp_min(WORDS_AT_ONCE, count - done), offset = (first + done) * WORD_BYTES;
        VP_TRY(vp_download(s->job, worker, more, partial + done * WORD_BYTES, words * WORD_BYTES, error));
        pthread_mutex_lock(&s->file_lock);
        bool is_merged = vp_read_at(s->state->spill.descriptor, merged, words * WORD_BYTES, offset);
        if (is_merged) {
            vp_merge_words(s->op, first + done, merged, more, words);
            is_merged = vp_write_at(s->state->spill.descriptor, merged, words * WORD_BYTES, offset);
        }
        const vastpix_status status = is_merged ? VASTPIX_OK : vp_spill_failed(error);
        pthread_mutex_unlock(&s->file_lock);
        VP_TRY(status);
    }
    return VASTPIX_OK;
}

/* The tile has one batch item. */
static vastpix_status scan_into_spill(scanner *s, int worker, vp_task task, vastpix_error *error) {
    const vp_box tile = vp_view_box(&task.in[0]), touched = vp_state_box(s->op, &tile);
    const vp_rect zones = task.zones = vp_plane_of(&touched);
    vp_view partial = vp_state_view(s->op, vp_partial(s->job, s->pass, worker), &touched);
    VP_TRY(clear(s->job, worker, partial, true, error));
    vp_cut_to_planes(&partial, &tile);
    task.out = &partial;
    VP_TRY(s->job->backend->run(s->job->backend, worker, &task, 1, error));
    const int64_t zone_words = vp_zone_words(s->op), row_words = zones.width * zone_words;
    const int64_t first_row = touched.start[VP_BATCH] * s->zones.height + zones.y;
    for (int64_t y = 0; y < zones.height; y++)
        VP_TRY(merge_into_spill(s, worker, ((first_row + y) * s->zones.width + zones.x) * zone_words,
                                partial.data + y * row_words * WORD_BYTES, row_words, error));
    return VASTPIX_OK;
}

static vp_view partial_of(const scanner *s, int worker) {
    const vp_box box = vp_view_box(&s->state->view);
    return vp_packed_box(vp_partial(s->job, s->pass, worker - 1), &s->op->output, &box, 0);
}

static vastpix_status scan_tile(void *context, int worker, vp_task *given, vastpix_error *error) {
    scanner *s = context;
    if (s->pass->scanning == VP_PARTIAL_FOR_EACH_TILE)
        return scan_into_spill(s, worker, *given, error);
    vp_view state = s->state->view, in[VP_MAX_OPERANDS];
    vp_task task = *given;
    task.out = &state;
    task.zones = s->zones;
    if (worker && s->pass->scanning == VP_PARTIAL_FOR_EACH_WORKER) {
        state = partial_of(s, worker);
        if (!s->job->has_partial[worker])
            VP_TRY(clear(s->job, worker, state, true, error));
        s->job->has_partial[worker] = true;
    }
    const vp_box tile = vp_view_box(&given->in[0]);
    vp_cut_to_planes(&state, &tile);
    if (s->channels.count) {
        const bool has_all_channels = given->in[0].channels == s->op->input.channels;
        in[0] = vp_channel_view(&given->in[0], has_all_channels ? s->channels.first : 0, s->channels.count);
        in[1] = given->in[1];
        for (int k = 1; k < s->op->operand_count; k++)
            in[k] = rows_for(&given->in[k], s->channels);
        task.in = in;
    }
    return s->job->backend->run(s->job->backend, worker, &task, 1, error);
}

/* Only a backend whose memory is the host's has partials for each worker. */
static void merge_partials(const scanner *s) {
    for (int worker = 1; worker < s->pass->workers; worker++) {
        const vp_view partials = partial_of(s, worker);
        for (int64_t i = 0; s->job->has_partial[worker] && i < vp_view_planes(&partials); i++) {
            const vp_view state = vp_nth_plane(&s->state->view, i), partial = vp_nth_plane(&partials, i);
            for (int64_t y = 0; y < state.rect.height; y++)
                vp_merge_words(s->op, 0, (uint64_t *)(state.data + y * state.row_stride),
                               (const uint64_t *)(partial.data + y * partial.row_stride), state.rect.width);
        }
    }
}

static vastpix_status start_from_zero(const scanner *s, vastpix_error *error) {
    for (int worker = 0; worker < s->pass->workers; worker++)
        s->job->has_partial[worker] = false;
    if (s->state->spill.is_open)
        return ftruncate(s->state->spill.descriptor, vp_shape_bytes(&s->op->output)) ? vp_spill_failed(error)
                                                                                     : VASTPIX_OK;
    return clear(s->job, 0, s->state->view, !s->job->plan->stores[s->pass->phase.value].is_output, error);
}

vastpix_status vp_scan(vp_job *job, const vp_pass *pass, vp_channels channels, vastpix_error *error) {
    const vp_op *op = job->graph->values[pass->phase.value].op;
    scanner s = {.job = job,
                 .pass = pass,
                 .op = op,
                 .state = &job->ports[pass->phase.value],
                 .zones = vp_zones_of(op, vp_plane_of(&pass->area)),
                 .channels = channels,
                 .file_lock = PTHREAD_MUTEX_INITIALIZER};
    vastpix_status status = start_from_zero(&s, error);
    if (!status && pass->item_count)
        status = vp_sweep(job, pass, &(vp_sweeping){.visit = scan_tile, .context = &s, .channels = channels},
                          error);
    if (!status && pass->scanning == VP_PARTIAL_FOR_EACH_WORKER)
        merge_partials(&s);
    pthread_mutex_destroy(&s.file_lock);
    return status;
}

vastpix_status vp_finish(vp_job *job, const vp_pass *pass, vp_channels channels, vastpix_error *error) {
    const int index = pass->phase.value;
    const vp_value *value = &job->graph->values[index];
    vp_view in[VP_MAX_OPERANDS];
    in[0] = in[1] = (vp_view){0};
    const vp_view out = rows_for(&job->ports[index].view, channels);
    const vp_box box = vp_view_box(&out);
    for (int k = 0; k < value->operands.count; k++) {
        in[k] = rows_for(&job->ports[value->operands.values[k]].view, channels);
        vp_cut_to_planes(&in[k], &box);
    }
    const vp_task task = {.op = value->op,
                          .in = in,
                          .out = &out,
                          .constants = vp_constants_of(job, index),
                          .scratch = job->memory + pass->workers_offset};
    const double start = vp_start_clock(job);
    VP_TRY(job->backend->run(job->backend, 0, &task, 1, error));
    return vp_stop_clock(job, 0, index, start, error);
}
