/* What is gathered is a "unit": a chunk, or the few that have to be halved together. */
#include "io/chunks/gather.h"

#include "base/pool.h"
#include "io/spill.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

enum { BYTES_A_WORKER = 64 << 10 };

typedef struct unfinished {
    int level;
    int64_t number, lacking; /* the latter in samples */
    uint8_t *memory;
    int64_t offset;          /* in the file, if it has no memory */
    struct unfinished *next; /* among the spare ones */
} unfinished;

typedef struct {
    vp_blob unit, halved, valid;
} worker_state;

struct vp_gatherer {
    vp_chunked_output output;
    vp_slice levels[VP_MAX_LEVELS];
    int64_t sides[VASTPIX_MAX_RANK], unit_bytes;
    int threads;

    pthread_mutex_t lock; /* for what follows */
    void *units;          /* as tsearch keeps them */
    unfinished *spare[2]; /* those that have room in the file, and those that have memory */
    int64_t in_memory, most_in_memory;
    int descriptor; /* or -1 */
    int64_t file_bytes;

    const vp_slice *slice; /* that is being taken */
    worker_state workers[];
};

vp_chunked_output vp_chunked_output_for(const vp_metadata *metadata) {
    const vp_series *series = metadata->series;
    return (vp_chunked_output){.axes = series->axes,
                               .type = series->type,
                               .levels = (int)vp_max(series->levels, 1),
                               .halving = vp_halving_for(&series->axes, metadata)};
}

int64_t vp_side_to_halve(const vp_chunked_output *output, int axis, int64_t side) {
    const vp_halving *halving = &output->halving;
    const int64_t length = output->axes.at[axis].length;
    if (output->levels == 1)
        return side;
    if (axis == halving->alpha)
        return vp_round_up(length, side);
    return (axis == halving->x || axis == halving->y) && side % 2 && side < length ? 2 * side : side;
}

vp_gatherer *vp_new_gatherer(const vp_chunked_output *output, int threads) {
    vp_gatherer *gatherer = calloc(1, sizeof *gatherer + threads * sizeof *gatherer->workers);
    if (!gatherer)
        return NULL;
    gatherer->output = *output;
    gatherer->levels[0] = vp_whole_slice(&output->axes, output->type);
    for (int i = 1; i < output->levels; i++)
        gatherer->levels[i] = vp_halved_slice(&output->halving, gatherer->levels[i - 1]);
    gatherer->unit_bytes = vp_type_size(output->type);
    for (int i = 0; i < output->axes.rank; i++) {
        gatherer->sides[i] = vp_side_to_halve(output, i, output->axes.at[i].chunk);
        gatherer->unit_bytes =
            vp_mul(gatherer->unit_bytes, vp_clamp(output->axes.at[i].length, 1, gatherer->sides[i]));
    }
    gatherer->threads = threads;
    gatherer->descriptor = -1;
    pthread_mutex_init(&gatherer->lock, NULL);
    return gatherer;
}

static void free_unit(void *unit) {
    free(((unfinished *)unit)->memory);
    free(unit);
}

void vp_free_gatherer(vp_gatherer *gatherer) {
    if (!gatherer)
        return;
    tdestroy(gatherer->units, free_unit);
    for (size_t i = 0; i < VP_COUNT(gatherer->spare); i++) {
        for (unfinished *unit = gatherer->spare[i], *next; unit; unit = next) {
            next = unit->next;
            free_unit(unit);
        }
    }
    for (worker_state *own = gatherer->workers; own < gatherer->workers + gatherer->threads; own++) {
        free(own->unit.data);
        free(own->halved.data);
        free(own->valid.data);
    }
    if (gatherer->descriptor >= 0)
        close(gatherer->descriptor);
    pthread_mutex_destroy(&gatherer->lock);
    free(gatherer);
}

static int64_t bytes_a_worker(const vp_gatherer *gatherer) {
    const int64_t halves = gatherer->output.levels > 1 ? gatherer->unit_bytes / 2 : 0;
    return vp_add(vp_add(gatherer->unit_bytes, halves), gatherer->output.worker_bytes);
}

void vp_state_gatherer_needs(const vp_gatherer *gatherer, vp_codec_share *share) {
    const int64_t count = vp_cell_count(gatherer->levels, gatherer->sides);
    const int64_t for_workers = vp_mul(bytes_a_worker(gatherer), vp_min(gatherer->threads, count));
    share->held_bytes = count ? bytes_a_worker(gatherer) : 0;
    share->wanted_bytes = vp_add(for_workers, vp_mul(gatherer->unit_bytes, count));
    share->enough_bytes =
        gatherer->output.levels > 1 ? 0 : for_workers - share->held_bytes + gatherer->unit_bytes;
}

static int by_place(const void *a, const void *b) {
    const unfinished *first = a, *second = b;
    return first->level != second->level
               ? first->level - second->level
               : (first->number > second->number) - (first->number < second->number);
}

static vastpix_status take_room(vp_gatherer *gatherer, unfinished **unit, vastpix_error *error) {
    const bool gets_memory = gatherer->spare[1] || gatherer->in_memory < gatherer->most_in_memory;
    if ((*unit = gatherer->spare[gets_memory])) {
        gatherer->spare[gets_memory] = (*unit)->next;
        return VASTPIX_OK;
    }
    if (!gets_memory && gatherer->descriptor < 0)
        VP_TRY(vp_temporary_file(&gatherer->descriptor, error));
    if (!(*unit = calloc(1, sizeof **unit)) ||
        (gets_memory && !((*unit)->memory = malloc(gatherer->unit_bytes)))) {
        free(*unit);
        return vp_no_memory(error);
    }
    gatherer->in_memory += gets_memory;
    (*unit)->offset = gatherer->file_bytes;
    gatherer->file_bytes += gets_memory ? 0 : gatherer->unit_bytes;
    return VASTPIX_OK;
}

static vastpix_status find_unit(vp_gatherer *gatherer, int level, const vp_slice *whole, unfinished **unit,
                                vastpix_error *error) {
    const unfinished key = {.level = level,
                            .number = vp_cell_index(&gatherer->levels[level], gatherer->sides, whole)};
    unfinished **node = tfind(&key, &gatherer->units, by_place);
    if (node) {
        *unit = *node;
        return VASTPIX_OK;
    }
    VP_TRY(take_room(gatherer, unit, error));
    (*unit)->level = level;
    (*unit)->number = key.number;
    (*unit)->lacking = vp_slice_samples(whole);
    if (tsearch(*unit, &gatherer->units, by_place))
        return VASTPIX_OK;
    free_unit(*unit);
    return vp_no_memory(error);
}

static void give_back(vp_gatherer *gatherer, unfinished *unit) {
    pthread_mutex_lock(&gatherer->lock);
    tdelete(unit, &gatherer->units, by_place);
    unit->next = gatherer->spare[unit->memory != NULL];
    gatherer->spare[unit->memory != NULL] = unit;
    pthread_mutex_unlock(&gatherer->lock);
}

/* Adds a part to its unit. If that is then complete, `whole` has its samples and `complete` is set. */
static vastpix_status add_part(vp_gatherer *gatherer, int worker, int level, const vp_slice *part,
                               vp_slice *whole, unfinished **complete, vastpix_error *error) {
    unfinished *unit;
    pthread_mutex_lock(&gatherer->lock);
    const vastpix_status status = find_unit(gatherer, level, whole, &unit, error);
    pthread_mutex_unlock(&gatherer->lock);
    VP_TRY(status);
    vp_blob *own = &gatherer->workers[worker].unit;
    if (!unit->memory && !vp_grow_blob(own, gatherer->unit_bytes))
        return vp_no_memory(error);
    *whole = vp_packed_slice(*whole, unit->memory ? unit->memory : own->data, NULL);
    const vp_slice placed = vp_cut_slice(*whole, part);
    vp_copy_slice(&placed, part);
    if (!unit->memory && !vp_move_slice(&placed, whole->data, gatherer->descriptor, unit->offset, true))
        return vp_spill_failed(error);
    pthread_mutex_lock(&gatherer->lock);
    *complete = (unit->lacking -= vp_slice_samples(part)) ? NULL : unit;
    pthread_mutex_unlock(&gatherer->lock);
    return !*complete || unit->memory ||
                   vp_move_slice(whole, whole->data, gatherer->descriptor, unit->offset, false)
               ? VASTPIX_OK
               : vp_spill_failed(error);
}

static vastpix_status halve_unit(vp_gatherer *gatherer, int worker, int level, const vp_slice *unit,
                                 vp_slice *halved, vastpix_error *error) {
    const vp_chunked_output *output = &gatherer->output;
    const int x = output->halving.x, y = output->halving.y;
    const vp_rect rect = {unit->start[x], unit->start[y], unit->length[x], unit->length[y]};
    worker_state *own = &gatherer->workers[worker];
    *halved = vp_halved_slice(&output->halving, *unit);
    /* A unit that is just one halved part lies where its own halves would go. */
    if (unit->data == own->halved.data) {
        const vp_blob swapped = own->unit;
        own->unit = own->halved;
        own->halved = swapped;
    }
    if (!vp_grow_blob(&own->halved, vp_slice_bytes(halved)) ||
        (output->find_valid && !vp_grow_blob(&own->valid, rect.width * rect.height)))
        return vp_no_memory(error);
    if (output->find_valid)
        VP_TRY(output->find_valid(output->context, level, rect, own->valid.data, error));
    *halved = vp_packed_slice(*halved, own->halved.data, NULL);
    vp_halve_samples(&output->halving, halved, unit, own->valid.data);
    return VASTPIX_OK;
}

/* A part that completes its unit becomes a part of one in the next level, and so on. */
static vastpix_status take_part(void *context, int worker, int64_t item, vastpix_error *error) {
    vp_gatherer *gatherer = context;
    const vp_chunked_output *output = &gatherer->output;
    const vp_slice cell = vp_nth_cell(gatherer->slice, gatherer->sides, item);
    vp_slice part = vp_cut_slice(*gatherer->slice, &cell);
    for (int level = 0; level < output->levels; level++) {
        vp_slice whole = vp_cut_slice(vp_nth_cell(&part, gatherer->sides, 0), &gatherer->levels[level]);
        unfinished *complete = NULL;
        if (vp_slice_samples(&part) == vp_slice_samples(&whole)) {
            whole = part;
        } else {
            VP_TRY(add_part(gatherer, worker, level, &part, &whole, &complete, error));
            if (!complete)
                break;
        }
        VP_TRY(output->store(output->context, worker, level, &whole, error));
        if (level + 1 < output->levels)
            VP_TRY(halve_unit(gatherer, worker, level, &whole, &part, error));
        if (complete)
            give_back(gatherer, complete);
    }
    return VASTPIX_OK;
}

vastpix_status vp_gather(vp_gatherer *gatherer, const vp_slice *slice, const vp_codec_share *share,
                         vastpix_error *error) {
    const int64_t room = vp_add(share->allowance, share->held_bytes),
                  cells = vp_cell_count(slice, gatherer->sides),
                  workers = vp_clamp(room / bytes_a_worker(gatherer), 1, gatherer->threads);
    gatherer->slice = slice;
    gatherer->most_in_memory = (room - workers * bytes_a_worker(gatherer)) / gatherer->unit_bytes;
    return vp_for_each((int)vp_min(workers, vp_mul(cells, gatherer->unit_bytes) / BYTES_A_WORKER), cells,
                       take_part, gatherer, error);
}
