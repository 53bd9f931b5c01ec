/* The rows of a tally, as op/tally.h describes them. Of the samples, only keys leave the backend's memory. */
#include "base/system.h"
#include "engine/passes.h"
#include "op/task.h"

#include <string.h>

enum { WORD_BYTES = sizeof(uint64_t), LEAST_UNSORTED_KEYS = 1 << 18 };

typedef struct {
    vp_blob keys;
    int64_t count, sorted; /* the latter is what the count was when the keys were last sorted */
    int64_t first_row;
} item_rows;

typedef struct vp_tallying {
    vp_job *job;
    const vp_pass *pass;
    const vp_op *op;
    item_rows *items;
    int64_t item_count, row_count, row_words;
    int64_t *keys; /* these three are in the backend's memory. The first is NULL if keys count from 1 */
    uint64_t *rows;
    uint8_t *staged;
    pthread_mutex_t locks[VP_ROW_LOCKS];
} tallying;

static item_rows *item_of(const tallying *t, const vp_box *tile) {
    return &t->items[tile->start[VP_BATCH] - t->pass->area.start[VP_BATCH]];
}

vp_tally vp_rows_of_tile(const vp_job *job, const vp_box *tile) {
    tallying *t = job->tallying;
    const item_rows *item = item_of(t, tile);
    return (vp_tally){.stage = VP_ADD_TO_ROWS,
                      .item = job->data.output.first_item + tile->start[VP_BATCH],
                      .count = item->count,
                      .keys = t->keys ? t->keys + item->first_row : NULL,
                      .rows = t->rows + item->first_row * t->row_words,
                      .locks = t->locks};
}

static vastpix_status sort_keys(item_rows *item, vastpix_error *error) {
    item->count = item->sorted = vp_sort_keys(item->keys.data, item->count);
    return item->count < 0 ? vp_no_memory(error) : VASTPIX_OK;
}

static vastpix_status keep_keys(const tallying *t, item_rows *item, const uint8_t *samples, int64_t count,
                                vastpix_error *error) {
    const vastpix_type type = t->op->input.type;
    if (item->count < 0 || !vp_grow_blob(&item->keys, (item->count + count) * WORD_BYTES))
        return vp_no_memory(error);
    for (int64_t i = 0; i < count; i++) {
        const double sample = vp_load(type, samples + i * vp_type_size(type));
        VP_TRY(t->op->step->tallier->check_key(sample, error));
        ((int64_t *)item->keys.data)[item->count++] = (int64_t)sample;
    }
    return item->count > 2 * item->sorted + LEAST_UNSORTED_KEYS ? sort_keys(item, error) : VASTPIX_OK;
}

static vastpix_status list_keys(void *context, int worker, vp_task *given, vastpix_error *error) {
    tallying *t = context;
    const vp_box tile = vp_tile_of(given);
    const int64_t size = vp_type_size(t->op->input.type);
    vp_task task = *given;
    task.tally = &(vp_tally){.stage = VP_LIST_KEYS};
    int64_t count;
    VP_TRY(t->job->backend->run(t->job->backend, worker, &task, 1, error));
    VP_TRY(vp_download(t->job, worker, &count, task.scratch, sizeof count, error));
    if (!count)
        return VASTPIX_OK;
    uint8_t *samples = malloc(vp_min(count, LEAST_UNSORTED_KEYS) * size);
    vastpix_status status = samples ? VASTPIX_OK : vp_no_memory(error);
    for (int64_t done = 0, some; done < count && !status; done += some) {
        some = vp_min(count - done, LEAST_UNSORTED_KEYS);
        if ((status = vp_download(t->job, worker, samples, task.scratch + WORD_BYTES + done * size,
                                  some * size, error)))
            break;
        pthread_mutex_lock(t->locks);
        status = keep_keys(t, item_of(t, &tile), samples, some, error);
        pthread_mutex_unlock(t->locks);
    }
    free(samples);
    return status;
}

static vp_box box_of_item(const tallying *t, int64_t index) {
    vp_box box = t->pass->area;
    vp_set_range(&box, VP_BATCH, box.start[VP_BATCH] + index, 1);
    return box;
}

static vastpix_status count_rows(tallying *t, vastpix_error *error) {
    const vp_seam_solver *solver = t->op->step->solver;
    if (!solver) {
        t->job->progress_of_sweep /= 2;
        VP_TRY(vp_sweep(t->job, t->pass, &(vp_sweeping){.visit = list_keys, .context = t}, error));
        t->job->progress += t->job->progress_of_sweep;
    }
    for (int64_t i = 0; i < t->item_count; i++) {
        const vp_box item = box_of_item(t, i);
        if (solver)
            t->items[i].count = solver->row_count(&t->job->seams, &item);
        else
            VP_TRY(sort_keys(&t->items[i], error));
        t->items[i].first_row = t->row_count;
        t->row_count += t->items[i].count;
    }
    return solver ? vp_check_pages(&t->job->seams.entries, error) : VASTPIX_OK;
}

static vastpix_status reserve_rows(tallying *t, int64_t staged_bytes, vastpix_error *error) {
    vp_backend *backend = t->job->backend;
    const int64_t row_bytes = vp_mul(t->row_count, t->row_words * WORD_BYTES),
                  key_bytes = t->op->step->solver ? 0 : t->row_count * WORD_BYTES;
    uint8_t *memory;
    VP_TRY(
        backend->reserve_rows(backend, vp_add(vp_add(row_bytes, key_bytes), staged_bytes), &memory, error));
    t->rows = (uint64_t *)memory;
    t->keys = key_bytes ? (int64_t *)(memory + row_bytes) : NULL;
    t->staged = memory + row_bytes + key_bytes;
    for (const item_rows *item = t->items; key_bytes && item < t->items + t->item_count; item++)
        if (item->count)
            VP_TRY(backend->upload(backend, 0, t->keys + item->first_row, item->keys.data,
                                   item->count * WORD_BYTES, error));
    const vp_view zeros = vp_bytes_view(memory, row_bytes);
    return backend->clear(backend, 0, &zeros, error);
}

static vastpix_status add_to_rows(void *context, int worker, vp_task *given, vastpix_error *error) {
    vp_job *job = context;
    const vp_box tile = vp_tile_of(given);
    const vp_tally tally = vp_rows_of_tile(job, &tile);
    vp_task task = *given;
    task.tally = &tally;
    return job->backend->run(job->backend, worker, &task, 1, error);
}

static vastpix_status add_all(tallying *t, int64_t staged_bytes, vastpix_error *error) {
    VP_TRY(reserve_rows(t, staged_bytes, error));
    t->job->tallying = t;
    return t->op->step->solver
               ? vp_apply_answers(t->job, t->pass, error)
               : vp_sweep(t->job, t->pass, &(vp_sweeping){.visit = add_to_rows, .context = t->job}, error);
}

/* A share runs on the CPU. */
static vastpix_status make_message(tallying *t, vastpix_error *error) {
    const int64_t width = VP_WORDS_BEFORE_ROW + t->row_words;
    VP_TRY(vp_new_message(t->job->data.summary, &t->pass->area, t->row_count * width, error));
    VP_TRY(t->row_count ? add_all(t, 0, error) : VASTPIX_OK);
    int64_t *entry = vp_content(t->job->data.summary)->words;
    for (int64_t i = 0, row = 0; i < t->item_count; i++) {
        for (int64_t k = 0; k < t->items[i].count; k++, row++, entry += width) {
            entry[0] = t->pass->area.start[VP_BATCH] + i;
            entry[1] = t->keys[row];
            memcpy(entry + VP_WORDS_BEFORE_ROW, t->rows + row * t->row_words, t->row_words * WORD_BYTES);
        }
    }
    return VASTPIX_OK;
}

/* On the host, the rows give up their memory as the table takes its own. */
static vastpix_status finish_item(const tallying *t, int64_t index, const vp_view *table,
                                  vastpix_error *error) {
    vp_job *job = t->job;
    const vp_box item = box_of_item(t, index);
    vp_tally tally = vp_rows_of_tile(job, &item);
    const int64_t most = table->on_gpu ? tally.count : vp_ceil_div(4 * VP_MIB, t->row_words * WORD_BYTES);
    for (tally.stage = VP_FINISH_ROWS; tally.first < tally.count; tally.first += most) {
        const int64_t count = vp_min(most, tally.count - tally.first);
        const vp_view own = vp_subview(
            table, (vp_rect){0, t->items[index].first_row + tally.first, table->rect.width, count});
        const vp_task task = {.op = t->op,
                              .in = (vp_view[]){own, own},
                              .out = &own,
                              .constants = vp_constants_of(job, t->pass->phase.value),
                              .tally = &tally};
        VP_TRY(job->backend->run(job->backend, 0, &task, 1, error));
        if (!table->on_gpu)
            vp_forget_pages(tally.rows + tally.first * t->row_words, count * t->row_words * WORD_BYTES);
        VP_TRY(vp_report_progress(job->data.listener, job->progress + job->progress_of_sweep, error));
    }
    return VASTPIX_OK;
}

static vastpix_status make_table(tallying *t, vastpix_error *error) {
    vp_job *job = t->job;
    vp_row_taker *taker = job->data.output.rows;
    vp_view table;
    VP_TRY(taker->place(taker, t->op->columns, t->row_count, &table, error));
    if (!t->row_count)
        return VASTPIX_OK;
    const bool is_staged = job->backend->model.is_gpu && !table.on_gpu;
    VP_TRY(add_all(t, is_staged ? vp_mul(t->row_count, vp_row_bytes(&t->op->output)) : 0, error));
    vp_view finished = is_staged ? vp_packed_view(t->staged, &t->op->output, table.rect, 0) : table;
    finished.on_gpu = job->backend->model.is_gpu;
    for (int64_t i = 0; i < t->item_count; i++)
        VP_TRY(finish_item(t, i, &finished, error));
    if (!is_staged)
        return VASTPIX_OK;
    VP_TRY(job->backend->copy(job->backend, 0, &table, &finished, error));
    return job->backend->wait(job->backend, 0, error);
}

vastpix_status vp_make_rows(vp_job *job, const vp_pass *pass, vastpix_error *error) {
    const vp_op *op = job->graph->values[pass->phase.value].op;
    const int64_t items = pass->area.extent.length[VP_BATCH];
    tallying t = {.job = job,
                  .pass = pass,
                  .op = op,
                  .items = calloc(items, sizeof *t.items),
                  .item_count = items,
                  .row_words = op->step->tallier->row_words(op)};
    if (!t.items)
        return vp_no_memory(error);
    for (int i = 0; i < VP_ROW_LOCKS; i++)
        pthread_mutex_init(&t.locks[i], NULL);
    vastpix_status status = count_rows(&t, error);
    if (!status)
        status = job->data.summary ? make_message(&t, error) : make_table(&t, error);
    job->tallying = NULL;
    for (int i = 0; i < VP_ROW_LOCKS; i++)
        pthread_mutex_destroy(&t.locks[i]);
    for (int64_t i = 0; i < items; i++)
        free(t.items[i].keys.data);
    free(t.items);
    return status;
}
