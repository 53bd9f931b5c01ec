/* Relaxes a tile where it lies. Threads take rows of blocks that do not touch; what is left after a few such
 * rounds is little, or winds, and goes by the best offers. */
#include "base/pool.h"
#include "steps/flood/cpu/visit.h"

enum { COLOURS = 4, MOST_ROUNDS = 3 };

typedef struct {
    vp_field field;
    vp_view views[2]; /* one channel of the states, and of the bounds */
    vp_view first;    /* operand */
    vp_listener *listener;
    uint8_t *memory;
    int round, colour;
} tile_field;

static int64_t find_block(vp_field *field, const vp_place_in_field *block) {
    return vp_block_number(field, block);
}

static vp_place_in_field locate_block(vp_field *field, int64_t slot) {
    return vp_numbered_block(field, slot);
}

INLINE uint8_t *sample_in(const vp_view *view, int64_t x, int64_t y, int64_t z) {
    return vp_at(view, x, y) + (z - view->z.start) * view->z.stride;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): all samples of a row follow each other */
static uint8_t *samples_at(vp_field *field, bool bounds, const vp_place_in_field *sample, int64_t *count) {
    (void)count;
    return sample_in(&((tile_field *)field)->views[bounds], sample->at[VP_X], sample->at[VP_Y],
                     sample->at[VP_Z]);
}

static vastpix_status start_states(void *context, int worker, int64_t row, vastpix_error *error) {
    const tile_field *t = context;
    vp_box box = t->field.area;
    const vp_place_in_field block = vp_numbered_block(&t->field, row * vp_blocks_along(&t->field, VP_X));
    const vp_box first = vp_block_box(&t->field, &block);
    for (int axis = VP_Y; axis <= VP_Z; axis++)
        vp_set_range(&box, axis, first.start[axis], first.extent.length[axis]);
    const vp_view to = vp_box_view(t->views, &box), from = vp_box_view(&t->first, &box);
    if (vp_flood_of(t->field.op)->rule == VP_RAISE)
        vp_copy_view(&to, &from);
    for (int64_t i = 0; vp_flood_of(t->field.op)->rule == VP_SPREAD && i < to.rect.height * to.z.length;
         i++) {
        const int64_t y = to.rect.y + i % to.rect.height, z = to.z.start + i / to.rect.height;
        const int64_t count = to.rect.width * to.channels;
        int32_t *states = (int32_t *)sample_in(&to, to.rect.x, y, z);
        const int32_t *bounds = (const int32_t *)sample_in(&from, to.rect.x, y, z);
        for (int64_t x = 0; x < count; x++)
            states[x] = bounds[x] < 0 ? ~bounds[x] : 0;
    }
    return vp_heed_cancel(worker ? NULL : t->listener, error);
}

static vastpix_status visit_row(void *context, int worker, int64_t row, vastpix_error *error) {
    enum { BLOCKS_BETWEEN_LOOKS = 512 };
    tile_field *t = context;
    const int64_t across = vp_blocks_along(&t->field, VP_X), rows = vp_blocks_along(&t->field, VP_Y);
    if (t->colour >= 0 && row % rows % 2 + 2 * (row / rows % 2) != t->colour)
        return VASTPIX_OK;
    for (int64_t i = 0; i < across; i++) {
        const int64_t slot = row * across + (t->round % 2 ? across - 1 - i : i);
        if (vp_lull_block(&t->field, slot) || !t->round)
            KERNEL(visitor).visit(&t->field, slot, !t->round, t->memory + (int64_t)worker * VP_VISIT_BYTES);
        if (i % BLOCKS_BETWEEN_LOOKS == 0)
            VP_TRY(vp_heed_cancel(worker ? NULL : t->listener, error));
    }
    return VASTPIX_OK;
}

static vastpix_status relax_channel(tile_field *t, int threads, int64_t rows, vastpix_error *error) {
    for (t->round = 0; t->round < (threads > 1 ? MOST_ROUNDS : 1); t->round++)
        for (t->colour = threads > 1 ? 0 : -1; t->colour < (threads > 1 ? COLOURS : 0); t->colour++)
            VP_TRY(vp_for_each(threads, rows, visit_row, t, error));
    return vp_bring_to_rest(&t->field, &KERNEL(visitor), t->memory, t->listener, error);
}

static vastpix_status relax_tile(const vp_task *task, tile_field *t, const vp_view *states,
                                 vastpix_error *error) {
    enum { BLOCKS_FOR_A_THREAD = 32 };
    const vp_box tile = vp_tile_of(task);
    VP_TRY(vp_open_field(&t->field, task->op, &tile, 1, VP_HUGE, error));
    const int64_t rows = t->field.slot_count / vp_blocks_along(&t->field, VP_X);
    const int threads = (int)vp_clamp(vp_min(rows / 2, t->field.slot_count / BLOCKS_FOR_A_THREAD), 1,
                                      task->long_run->threads);
    if (!(t->memory = malloc((size_t)threads * VP_VISIT_BYTES)))
        return vp_no_memory(error);
    for (int worker = 0; worker < threads; worker++)
        KERNEL(visitor).prepare(&t->field, t->memory + (int64_t)worker * VP_VISIT_BYTES);
    t->views[0] = *states;
    t->field.strides[0] = states->pixel_stride;
    t->field.strides[1] = vp_bounds_of(task)->pixel_stride;
    VP_TRY(vp_for_each(threads, rows, start_states, t, error));
    for (int channel = 0; channel < states->channels; channel++) {
        t->views[0] = vp_channel_view(states, channel, 1);
        t->views[1] = vp_channel_view(vp_bounds_of(task), channel, 1);
        VP_TRY(relax_channel(t, threads, rows, error));
    }
    return VASTPIX_OK;
}

static bool run_relax(const vp_task *task) {
    const vp_box tile = vp_tile_of(task);
    const bool has_seams = vp_face_samples(task->faces);
    const vp_view states = has_seams ? vp_summarised(task->op, &tile, task->summary, false) : *task->out;
    if (has_seams && !task->summarises) {
        vp_copy_view(task->out, &states);
        return true;
    }
    tile_field t = {.field = {.find = find_block, .locate = locate_block, .samples = samples_at},
                    .first = task->in[0],
                    .listener = task->long_run->listener};
    vastpix_error error;
    if (relax_tile(task, &t, &states, &error))
        task->long_run->failure = error;
    vp_close_field(&t.field);
    free(t.memory);
    if (has_seams) {
        const vp_view to = vp_summarised(task->op, &tile, task->summary, true),
                      from = vp_box_view(vp_bounds_of(task), &tile);
        vp_copy_view(&to, &from);
    }
    return true;
}

static double nanoseconds(const vp_op *op) {
    return (vp_flood_of(op)->starts_dense ? 6 : 3) * vp_flooded_axes(op);
}

CPU_KERNEL(relax) = {.run = run_relax, .nanoseconds = nanoseconds};
