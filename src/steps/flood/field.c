#include "steps/flood/field.h"

/* The entries of a slot in the queue: its best offer as a positive number, or 0; its place in the heap; and
 * the slot that stands at its own number's place there. */
enum { OFFER, PLACE, HEAP, ENTRIES = 4 };
enum { VISITS_BETWEEN_LOOKS = 512 };

static int64_t first_block(const vp_field *field, int axis) {
    return field->area.start[axis] / field->sides[axis];
}

int64_t vp_blocks_along(const vp_field *field, int axis) {
    return vp_ceil_div(vp_box_end(&field->area, axis), field->sides[axis]) - first_block(field, axis);
}

int64_t vp_block_number(const vp_field *field, const vp_place_in_field *block) {
    int64_t number = block->layer;
    for (int axis = VP_Z; axis >= VP_X; axis--) {
        const int64_t index = block->at[axis] - first_block(field, axis),
                      count = vp_blocks_along(field, axis);
        if (index < 0 || index >= count)
            return -1;
        number = number * count + index;
    }
    return number;
}

vp_place_in_field vp_numbered_block(const vp_field *field, int64_t number) {
    vp_place_in_field block;
    for (int axis = 0; axis < VP_SPACE_AXES; number /= vp_blocks_along(field, axis++))
        block.at[axis] = first_block(field, axis) + number % vp_blocks_along(field, axis);
    block.layer = number;
    return block;
}

vp_box vp_block_box(const vp_field *field, const vp_place_in_field *block) {
    vp_box box = field->area;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        vp_set_range(&box, axis, block->at[axis] * field->sides[axis], field->sides[axis]);
    vp_clip_box(&box, &field->area);
    return box;
}

vastpix_status vp_open_field(vp_field *field, const vp_op *op, const vp_box *area, int64_t layers,
                             int64_t allowance, vastpix_error *error) {
    static const int64_t sides[][VP_SPACE_AXES] = {{512, 1, 1}, {64, 32, 1}, {32, 16, 8}};
    field->op = op;
    field->area = *area;
    field->waiting = -1;
    field->slot_count = layers;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        field->sides[axis] = sides[vp_flooded_axes(op) - 1][axis];
        field->slot_count = vp_mul(field->slot_count, vp_blocks_along(field, axis));
    }
    return vp_open_pages(&field->queue, vp_mul(field->slot_count, ENTRIES), allowance, NULL, error);
}

void vp_close_field(vp_field *field) {
    vp_close_pages(&field->queue);
}

static int64_t *entry(vp_field *field, int64_t slot, int which) {
    return vp_entry(&field->queue, slot * ENTRIES + which);
}

static int64_t offer_at(vp_field *field, int64_t place) {
    return *entry(field, *entry(field, place, HEAP), OFFER);
}

static void stand(vp_field *field, int64_t slot, int64_t place) {
    *entry(field, place, HEAP) = slot;
    *entry(field, slot, PLACE) = place;
}

/* Among equals the newest goes first, since its pages are likely to be at hand. */
static void rise(vp_field *field, int64_t slot, int64_t place) {
    const int64_t offer = *entry(field, slot, OFFER);
    for (; place && offer_at(field, (place - 1) / 2) <= offer; place = (place - 1) / 2)
        stand(field, *entry(field, (place - 1) / 2, HEAP), place);
    stand(field, slot, place);
}

static int64_t take_best(vp_field *field) {
    const int64_t best = *entry(field, 0, HEAP), last = *entry(field, --field->waiting, HEAP),
                  offer = *entry(field, last, OFFER);
    int64_t place = 0;
    for (int64_t child; (child = 2 * place + 1) < field->waiting; place = child) {
        child += child + 1 < field->waiting && offer_at(field, child + 1) > offer_at(field, child);
        if (offer_at(field, child) <= offer)
            break;
        stand(field, *entry(field, child, HEAP), place);
    }
    stand(field, last, place);
    return best;
}

void vp_wake_block(vp_field *field, int64_t slot, double offer) {
    const int64_t key = (int64_t)(vp_order_key(offer) >> 1 | 1);
    int64_t *own = entry(field, slot, OFFER), before = __atomic_load_n(own, __ATOMIC_RELAXED);
    while (key > before &&
           !__atomic_compare_exchange_n(own, &before, key, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    if (key > before && field->waiting >= 0)
        rise(field, slot, before ? *entry(field, slot, PLACE) : field->waiting++);
}

bool vp_lull_block(vp_field *field, int64_t slot) {
    return __atomic_exchange_n(entry(field, slot, OFFER), 0, __ATOMIC_RELAXED);
}

vastpix_status vp_bring_to_rest(vp_field *field, const vp_visitor *visitor, void *memory,
                                vp_listener *listener, vastpix_error *error) {
    field->waiting = 0;
    for (int64_t slot = field->slot_count - 1; slot >= 0; slot--)
        if (*entry(field, slot, OFFER))
            rise(field, slot, field->waiting++);
    for (int64_t visits = 1; field->waiting; visits++) {
        const int64_t slot = take_best(field);
        VP_TRY(vp_check_pages(&field->queue, error));
        vp_lull_block(field, slot);
        visitor->visit(field, slot, false, memory);
        if (visits % VISITS_BETWEEN_LOOKS == 0)
            VP_TRY(vp_heed_cancel(listener, error));
    }
    field->waiting = -1;
    return vp_check_pages(&field->queue, error);
}
