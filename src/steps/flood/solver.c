/* The solver of `relax`. It keeps the states and bounds of all tiles as blocks, and goes on from their seams.
 *
 * The summary of a part has only the blocks that can still matter: those on its faces, and those that would
 * change if the faces got the best offers that they could. Each is its place, its states and its bounds. The
 * answer has the same blocks at rest. */
#include "steps/flood/field.h"

#include <string.h>

enum { PLACE_WORDS = sizeof(vp_place_in_field) / sizeof(int64_t) };

typedef struct {
    vp_field field;
    vp_pages directory; /* for each number of a block, its slot plus 1; and after those for each slot, that
                           number */
    vp_pages *data;
    int64_t most_slots, size, plane_words;
    int shifts[VP_SPACE_AXES];
    void *memory;
} block_store;

static int64_t find_block(vp_field *field, const vp_place_in_field *block) {
    const int64_t number = vp_block_number(field, block);
    return number < 0 ? -1 : *vp_entry(&((block_store *)field)->directory, number) - 1;
}

static vp_place_in_field locate_block(vp_field *field, int64_t slot) {
    block_store *store = (block_store *)field;
    return vp_numbered_block(field, *vp_entry(&store->directory, store->most_slots + slot));
}

/* Of a sample among the states of its block. */
static int64_t offset_in_block(const block_store *store, const int64_t at[VP_SPACE_AXES]) {
    int64_t index = 0;
    for (int axis = VP_Z; axis >= VP_X; axis--)
        index = index << store->shifts[axis] | (at[axis] & (store->field.sides[axis] - 1));
    return index * store->size;
}

/* No row of a block crosses a page. */
static uint8_t *bytes_in_slot(block_store *store, int64_t slot, bool bounds, int64_t offset) {
    return (uint8_t *)vp_entry(store->data, (2 * slot + bounds) * store->plane_words + offset / 8) +
           offset % 8;
}

static uint8_t *samples_at(vp_field *field, bool bounds, const vp_place_in_field *sample, int64_t *count) {
    block_store *store = (block_store *)field;
    vp_place_in_field block = {.layer = sample->layer};
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        block.at[axis] = sample->at[axis] >> store->shifts[axis];
    const int64_t slot = find_block(field, &block);
    *count = vp_min(*count, (block.at[VP_X] + 1) * field->sides[VP_X] - sample->at[VP_X]);
    return slot < 0 ? NULL : bytes_in_slot(store, slot, bounds, offset_in_block(store, sample->at));
}

static int64_t count_words(const vp_op *op, const vp_faces *faces) {
    const int64_t pixels = vp_mul(vp_mul(faces->tile[VP_X], faces->tile[VP_Y]), faces->tile[VP_Z]);
    return vp_face_samples(faces) ? vp_mul(pixels, 2 * vp_pixel_bytes(&op->output) / (int64_t)sizeof(int32_t))
                                  : 0;
}

static vastpix_status open_store(vp_seams *seams, vastpix_error *error) {
    block_store *store = seams->state = calloc(1, sizeof *store);
    if (!store || !(store->memory = malloc(VP_VISIT_BYTES)))
        return vp_no_memory(error);
    vp_field *field = &store->field;
    VP_TRY(vp_open_field(field, seams->op, &seams->area,
                         seams->area.extent.length[VP_BATCH] * seams->op->input.channels,
                         seams->allowance / 8, error));
    store->most_slots = field->slot_count;
    store->size = field->strides[0] = field->strides[1] = vp_type_size(seams->op->output.type);
    store->plane_words = field->sides[VP_X] * field->sides[VP_Y] * field->sides[VP_Z] * store->size / 8;
    store->data = &seams->entries;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        store->shifts[axis] = __builtin_ctzll(field->sides[axis]);
    field->slot_count = 0;
    field->find = find_block;
    field->locate = locate_block;
    field->samples = samples_at;
    vp_visitor_portable.prepare(field, store->memory);
    VP_TRY(vp_open_pages(&store->directory, 2 * store->most_slots, seams->allowance / 8, NULL, error));
    return vp_open_pages(store->data, vp_mul(store->most_slots, 2 * store->plane_words),
                         seams->allowance / 4 * 3, NULL, error);
}

static void close_store(vp_seams *seams) {
    block_store *store = seams->state;
    if (!store)
        return;
    vp_close_field(&store->field);
    vp_close_pages(&store->directory);
    free(store->memory);
    free(store);
}

static vastpix_status check_store(const block_store *store, vastpix_error *error) {
    VP_TRY(vp_check_pages(&store->field.queue, error));
    VP_TRY(vp_check_pages(&store->directory, error));
    return vp_check_pages(store->data, error);
}

/* The samples of a new block take no offer, and make none. */
static int64_t slot_for(block_store *store, const vp_place_in_field *block) {
    vp_field *field = &store->field;
    int64_t slot = find_block(field, block);
    if (slot >= 0 || store->directory.failure.status)
        return vp_max(slot, 0);
    slot = field->slot_count++;
    *vp_entry(&store->directory, vp_block_number(field, block)) = slot + 1;
    *vp_entry(&store->directory, store->most_slots + slot) = vp_block_number(field, block);
    int64_t word = 0;
    for (int64_t at = 0; at < 8 && vp_flood_of(field->op)->rule == VP_RAISE; at += store->size)
        vp_store(field->op->output.type, (uint8_t *)&word + at, vp_lowest(field->op->output.type));
    for (int64_t done = 0, count = vp_min(store->plane_words, VP_PAGE_ENTRIES);
         word && done < 2 * store->plane_words; done += count) {
        int64_t *words = vp_entry(store->data, 2 * slot * store->plane_words + done);
        for (int64_t i = 0; i < count; i++)
            words[i] = word;
    }
    return slot;
}

/* Moves what a block has of a view of one channel, which lies within the area. */
static void move_samples(block_store *store, int64_t slot, bool bounds, const vp_view *view,
                         bool into_block) {
    const vp_place_in_field block = locate_block(&store->field, slot);
    const vp_box given = vp_view_box(view);
    vp_box box = vp_block_box(&store->field, &block);
    vp_set_range(&box, VP_BATCH, given.start[VP_BATCH], 1);
    vp_clip_box(&box, &given);
    const int64_t width = box.extent.length[VP_X], size = store->size;
    for (int64_t z = box.start[VP_Z]; z < vp_box_end(&box, VP_Z) && width; z++) {
        for (int64_t y = box.start[VP_Y]; y < vp_box_end(&box, VP_Y); y++) {
            uint8_t *own = bytes_in_slot(store, slot, bounds,
                                         offset_in_block(store, (int64_t[]){box.start[VP_X], y, z})),
                    *other = vp_at(view, box.start[VP_X], y) + (z - view->z.start) * view->z.stride;
            const int64_t run = view->pixel_stride == size ? width : 1;
            for (int64_t x = 0; x < width; x += run, own += run * size, other += run * view->pixel_stride)
                memcpy(into_block ? own : other, into_block ? other : own, run * size);
        }
    }
}

/* A block's states or bounds in a message, of which only those within `part` count. */
static vp_view in_message(const block_store *store, const int64_t *entry, bool bounds, const vp_box *part) {
    const vp_field *field = &store->field;
    vp_box box = *part;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        vp_set_range(&box, axis, entry[axis] * field->sides[axis], field->sides[axis]);
    const vp_view whole =
        vp_packed_box((int64_t *)entry + PLACE_WORDS + bounds * store->plane_words,
                      &(vastpix_shape){.channels = 1, .type = field->op->output.type}, &box, 0);
    vp_clip_box(&box, part);
    return vp_box_view(&whole, &box);
}

/* Whether the box has a side in common with `whole`, beyond which lies more of the array. */
static bool lies_on_seam(const vp_op *op, const vp_box *box, const vp_box *whole) {
    const vp_box array = vp_whole_box(&op->input);
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        if ((whole->start[axis] && box->start[axis] <= whole->start[axis]) ||
            (vp_box_end(whole, axis) < array.extent.length[axis] &&
             vp_box_end(box, axis) >= vp_box_end(whole, axis)))
            return true;
    return false;
}

static vastpix_status exchange_tile(vp_seams *seams, const vp_box *tile, const int32_t *words, bool accepts,
                                    vastpix_error *error) {
    block_store *store = seams->state;
    const int channels = seams->op->input.channels;
    vp_field own = {.area = *tile};
    memcpy(own.sides, store->field.sides, sizeof own.sides);
    const int64_t count =
        vp_blocks_along(&own, VP_X) * vp_blocks_along(&own, VP_Y) * vp_blocks_along(&own, VP_Z) * channels;
    for (int64_t i = 0; i < count; i++) {
        vp_place_in_field block = vp_numbered_block(&own, i);
        const int channel = (int)block.layer;
        block.layer += (tile->start[VP_BATCH] - seams->area.start[VP_BATCH]) * channels;
        const int64_t slot = slot_for(store, &block);
        for (int bounds = 0; bounds <= accepts; bounds++) {
            const vp_view all = vp_summarised(seams->op, tile, words, bounds),
                          view = vp_channel_view(&all, channel, 1);
            move_samples(store, slot, bounds, &view, accepts);
        }
        const vp_box box = vp_block_box(&own, &block);
        if (accepts && lies_on_seam(seams->op, &box, tile))
            vp_wake_block(&store->field, slot, INFINITY);
    }
    return check_store(store, error);
}

static vastpix_status accept_tile(vp_seams *seams, const vp_box *tile, const int32_t *summary,
                                  vastpix_error *error) {
    return exchange_tile(seams, tile, summary, true, error);
}

static vastpix_status answer_tile(vp_seams *seams, const vp_box *tile, int32_t *answer,
                                  vastpix_error *error) {
    return exchange_tile(seams, tile, answer, false, error);
}

static int64_t entry_words(const block_store *store) {
    return PLACE_WORDS + 2 * store->plane_words;
}

/* Takes the states of each block, and with `bounds` those too. */
static vastpix_status take_blocks(vp_seams *seams, const vastpix_message *given, bool bounds,
                                  vastpix_error *error) {
    block_store *store = seams->state;
    const vp_message *message = vp_content(given);
    for (const int64_t *entry = message->words; entry < message->words + message->count;
         entry += entry_words(store)) {
        const vp_place_in_field *block = (const vp_place_in_field *)entry;
        if (message->count % entry_words(store) ||
            (uint64_t)vp_block_number(&store->field, block) >= (uint64_t)store->most_slots)
            return vp_usage(error, "the message is not one of this phase");
        const int64_t slot = slot_for(store, block);
        for (int plane = 0; plane <= bounds; plane++) {
            const vp_view view = in_message(store, entry, plane, &message->box);
            move_samples(store, slot, plane, &view, true);
        }
        vp_wake_block(&store->field, slot, INFINITY);
    }
    return check_store(store, error);
}

static vastpix_status accept_part(vp_seams *seams, const vastpix_message *summary, vastpix_error *error) {
    return take_blocks(seams, summary, true, error);
}

static vastpix_status solve(vp_seams *seams, const vastpix_message *answer, vp_listener *listener,
                            vastpix_error *error) {
    block_store *store = seams->state;
    VP_TRY(answer ? take_blocks(seams, answer, false, error) : VASTPIX_OK);
    VP_TRY(vp_bring_to_rest(&store->field, &vp_visitor_portable, store->memory, listener, error));
    return check_store(store, error);
}

static void write_block(block_store *store, int64_t slot, const vp_box *part, int64_t *entry) {
    *(vp_place_in_field *)entry = locate_block(&store->field, slot);
    for (int bounds = 0; bounds < 2; bounds++) {
        const vp_view view = in_message(store, entry, bounds, part);
        move_samples(store, slot, bounds, &view, false);
    }
}

static void offer_the_best(block_store *store, int64_t slot, const vp_box *box) {
    const vp_op *op = store->field.op;
    const vp_extent one = vp_flat_extent(1, 1);
    for (int64_t i = 0; i < vp_pixel_count(&box->extent); i++) {
        const vp_box sample = vp_part(box, &one, i);
        if (!lies_on_seam(op, &sample, &store->field.area))
            continue;
        const int64_t offset = offset_in_block(store, sample.start);
        const double bound = vp_load(op->output.type, bytes_in_slot(store, slot, true, offset));
        if (vp_flood_of(op)->rule == VP_RAISE || bound > 0)
            vp_store(op->output.type, bytes_in_slot(store, slot, false, offset),
                     vp_flood_of(op)->rule == VP_RAISE ? bound : VP_STARTING_STATE);
    }
}

static vastpix_status summarise(vp_seams *seams, vp_listener *listener, vastpix_message *summary,
                                vastpix_error *error) {
    block_store *store = seams->state;
    vp_field *field = &store->field;
    const int64_t width = entry_words(store);
    VP_TRY(solve(seams, NULL, listener, error));
    /* The last entry is room for a comparison. */
    VP_TRY(vp_new_message(summary, &seams->area, (field->slot_count + 1) * width, error));
    int64_t *const entries = vp_content(summary)->words, *const changed = entries + field->slot_count * width,
                   kept = 0;
    for (int64_t slot = 0; slot < field->slot_count; slot++)
        write_block(store, slot, &seams->area, entries + slot * width);
    for (int64_t slot = 0; slot < field->slot_count; slot++) {
        const vp_place_in_field block = locate_block(field, slot);
        const vp_box box = vp_block_box(field, &block);
        if (!lies_on_seam(seams->op, &box, &seams->area))
            continue;
        offer_the_best(store, slot, &box);
        for (int near = 0; near < VP_CUBE; near++) {
            const vp_place_in_field other = {{block.at[VP_X] + vp_offset_along(near, VP_X),
                                              block.at[VP_Y] + vp_offset_along(near, VP_Y),
                                              block.at[VP_Z] + vp_offset_along(near, VP_Z)},
                                             block.layer};
            if (find_block(field, &other) >= 0)
                vp_wake_block(field, find_block(field, &other), INFINITY);
        }
    }
    VP_TRY(solve(seams, NULL, listener, error));
    for (int64_t slot = 0; slot < field->slot_count; slot++) {
        write_block(store, slot, &seams->area, memset(changed, 0, width * sizeof *changed));
        const vp_box box = vp_block_box(field, (vp_place_in_field *)changed);
        if (lies_on_seam(seams->op, &box, &seams->area) ||
            memcmp(changed, entries + slot * width, width * sizeof *changed) != 0)
            memmove(entries + kept++ * width, entries + slot * width, width * sizeof *entries);
    }
    vp_shorten_message(summary, kept * width);
    return check_store(store, error);
}

static vastpix_status answer_part(vp_seams *seams, const vastpix_message *summary, vastpix_message *answer,
                                  vastpix_error *error) {
    block_store *store = seams->state;
    const vp_message *asked = vp_content(summary);
    VP_TRY(vp_new_message(answer, &asked->box, asked->count, error));
    for (int64_t at = 0; at < asked->count; at += entry_words(store))
        write_block(store, slot_for(store, (const vp_place_in_field *)(asked->words + at)), &asked->box,
                    vp_content(answer)->words + at);
    return check_store(store, error);
}

const vp_seam_solver vp_block_solver = {.tiles = VP_WHOLE_ARRAY,
                                        .summary_words = count_words,
                                        .open = open_store,
                                        .accept_tile = accept_tile,
                                        .accept_part = accept_part,
                                        .summarise = summarise,
                                        .solve = solve,
                                        .answer_tile = answer_tile,
                                        .answer_part = answer_part,
                                        .close = close_store};
