/* A visit copies a block with a frame of its neighbours' samples, and relaxes it there. First each sample
 * takes what its neighbours offer, a vector at a time. Those that rise then pass that on through a queue. The
 * frame rises too, but is never queued, so it shows which neighbours to wake. */
#include "steps/flood/cpu/visit.h"

enum { MOST_SAMPLES = 34 * 18 * 10, QUEUE_ROOM = 8192, MOST_FRAME_SAMPLES = MOST_SAMPLES - 32 * 16 * 8 };

typedef struct {
    uint8_t states[MOST_SAMPLES * 8], bounds[MOST_SAMPLES * 8], frame_before[MOST_FRAME_SAMPLES * 8];
    uint8_t is_queued[MOST_SAMPLES];
    uint16_t queue[QUEUE_ROOM];
    uint32_t tail;

    /* These stay from one visit to the next. */
    int sides[VP_SPACE_AXES], margins[VP_SPACE_AXES], pitches[VP_SPACE_AXES], size;
    int neighbour_count, offsets[VP_CUBE], numbers[VP_CUBE];
    int frame_count, rim_count;
    uint16_t frame[MOST_FRAME_SAMPLES],
        rim[MOST_FRAME_SAMPLES];              /* the rim is the block's own outermost samples */
    uint8_t frame_blocks[MOST_FRAME_SAMPLES]; /* as numbers of neighbours */
} visit;
_Static_assert(sizeof(visit) <= VP_VISIT_BYTES, "a visit fits its memory");

static void prepare(const vp_field *field, void *memory) {
    visit *v = memory;
    const int axes = vp_flooded_axes(field->op);
    v->size = 1;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        v->sides[axis] = (int)field->sides[axis];
        v->margins[axis] = axis < axes;
        v->pitches[axis] = v->size;
        v->size *= v->sides[axis] + 2 * v->margins[axis];
    }
    v->neighbour_count = v->frame_count = v->rim_count = 0;
    for (int near = 0; near < VP_CUBE; near++) {
        v->numbers[v->neighbour_count] = near;
        v->offsets[v->neighbour_count] = vp_offset_along(near, VP_X) +
                                         vp_offset_along(near, VP_Y) * v->pitches[VP_Y] +
                                         vp_offset_along(near, VP_Z) * v->pitches[VP_Z];
        v->neighbour_count += vp_touches(near, axes, vp_flood_of(field->op)->connectivity == VP_FACES);
    }
    for (int index = 0; index < v->size; index++) {
        int block = VP_ITSELF;
        bool is_outermost = false;
        for (int axis = 0, weight = 1; axis < axes; axis++, weight *= 3) {
            const int at = index / v->pitches[axis] % (v->sides[axis] + 2) - 1;
            block += weight * ((at == v->sides[axis]) - (at < 0));
            is_outermost |= at == 0 || at == v->sides[axis] - 1;
        }
        if ((v->is_queued[index] = block != VP_ITSELF)) {
            v->frame_blocks[v->frame_count] = (uint8_t)block;
            v->frame[v->frame_count++] = (uint16_t)index;
        } else if (is_outermost) {
            v->rim[v->rim_count++] = (uint16_t)index;
        }
    }
}

INLINE int index_of(const visit *v, int x, int y, int z) {
    return x + 1 + (y + v->margins[VP_Y]) * v->pitches[VP_Y] + (z + v->margins[VP_Z]) * v->pitches[VP_Z];
}

INLINE void move_run(lane_type kind, uint8_t *own, uint8_t *other, int64_t stride, int64_t count,
                     bool loads) {
    const int64_t size = size_of(kind);
    if (stride == size && count >= lanes_of(kind)) {
        FOR_EACH_VECTOR(i, kind, count)
            store((loads ? own : other) + i * size, load((loads ? other : own) + i * size));
        return;
    }
    for (int64_t i = 0; i < count; i++, own += size, other += stride)
        memcpy(loads ? own : other, loads ? other : own, size);
}

/* Loads the states or the bounds with their frame, or stores the states without it. What is not there takes
 * no offer, and makes none. */
INLINE void move_block(vp_field *field, visit *v, lane_type kind, const vp_place_in_field *block, bool bounds,
                       bool loads) {
    const vec absent =
        splat(kind, vp_flood_of(field->op)->rule == VP_RAISE ? vp_lowest((vastpix_type)kind) : 0);
    int64_t origin[VP_SPACE_AXES], first[VP_SPACE_AXES], end[VP_SPACE_AXES], count = 1;
    uint8_t *const own = bounds ? v->bounds : v->states;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        origin[axis] = block->at[axis] * v->sides[axis];
        first[axis] = vp_max(origin[axis] - (int64_t)loads * v->margins[axis], field->area.start[axis]);
        end[axis] = vp_min(origin[axis] + v->sides[axis] + (int64_t)loads * v->margins[axis],
                           vp_box_end(&field->area, axis));
        count *= end[axis] - first[axis];
    }
    FOR_EACH_VECTOR(i, kind, loads && count < v->size ? v->size : 0)
        store(own + i * size_of(kind), absent);
    vp_place_in_field sample = {.layer = block->layer};
    for (sample.at[VP_Z] = first[VP_Z]; sample.at[VP_Z] < end[VP_Z]; sample.at[VP_Z]++) {
        for (sample.at[VP_Y] = first[VP_Y]; sample.at[VP_Y] < end[VP_Y]; sample.at[VP_Y]++) {
            for (sample.at[VP_X] = first[VP_X]; (count = end[VP_X] - sample.at[VP_X]) > 0;
                 sample.at[VP_X] += count) {
                uint8_t *other = field->samples(field, bounds, &sample, &count);
                const int index =
                    index_of(v, (int)(sample.at[VP_X] - origin[VP_X]), (int)(sample.at[VP_Y] - origin[VP_Y]),
                             (int)(sample.at[VP_Z] - origin[VP_Z]));
                if (other || loads)
                    move_run(kind, own + index * size_of(kind), other ? other : (uint8_t *)&absent,
                             other ? field->strides[bounds] : 0, count, loads);
                /* The next block along the row is likely to come next. */
                for (int64_t ahead = 0; other && loads && ahead < v->sides[VP_X] * size_of(kind); ahead += 64)
                    prefetch(other, count * size_of(kind) + ahead);
            }
        }
    }
}

INLINE void enqueue(visit *v, uint32_t *tail, int index, bool rises) {
    v->queue[*tail % QUEUE_ROOM] = (uint16_t)index;
    *tail += rises & !v->is_queued[index];
    v->is_queued[index] |= rises;
}

/* A row takes its neighbours' offers. Returns whether any of its states could still rise. */
INLINE bool pull_row(visit *v, lane_type kind, int rule, vec cost, int first, bool enqueues) {
    const int64_t size = size_of(kind);
    bool is_open = false;
    for (int index = first; index < first + v->sides[VP_X]; index += (int)lanes_of(kind)) {
        uint8_t *states = v->states + index * size;
        const vec own = load(states), bound = load(v->bounds + index * size),
                  open = greater(kind, bound, rule == VP_RAISE ? own : (vec){0});
        if (!byte_mask(open))
            continue;
        is_open = true;
        vec best = rule == VP_RAISE ? own : (vec){0};
        for (int k = 0; k < v->neighbour_count; k++) {
            const vec offer = load(states + v->offsets[k] * size);
            best = maximum(kind, best,
                           rule == VP_RAISE
                               ? offer
                               : offer & shift_right(I32, shift_left(I32, bound, 31 - v->numbers[k]), 31));
        }
        best = rule == VP_RAISE ? minimum(kind, best, bound) : subtract(I32, best, cost) & open;
        uint64_t risen =
            byte_mask(greater(kind, best, own)) & (size == 4 ? 0x1111111111111111U : 0x0101010101010101U);
        store(states, maximum(kind, best, own));
        for (; enqueues && risen; risen &= risen - 1)
            enqueue(v, &v->tail, index + __builtin_ctzll(risen) / (int)size, true);
    }
    return is_open;
}

#define DEFINE_FOR_TYPE(suffix, type) \
    typedef type sample_##suffix; \
    /* Along a row, in either direction. */ \
    INLINE void scan_##suffix(visit *v, int first, int step) { \
        sample_##suffix *states = (sample_##suffix *)v->states + first, carried = states[-step]; \
        const sample_##suffix *bounds = (sample_##suffix *)v->bounds + first; \
        for (int i = 0, count = v->sides[VP_X]; count--; i += step) { \
            carried = carried > states[i] ? carried : states[i]; \
            states[i] = carried = carried < bounds[i] ? carried : bounds[i]; \
        } \
    } \
    INLINE void raise_all_##suffix(visit *v) { \
        sample_##suffix *const states = (sample_##suffix *)v->states; \
        const sample_##suffix *const bounds = (sample_##suffix *)v->bounds; \
        const int count = v->neighbour_count; \
        for (uint32_t head = 0, tail = v->tail; head != tail; head++) { \
            const int index = v->queue[head % QUEUE_ROOM]; \
            const sample_##suffix state = states[index]; \
            v->is_queued[index] = false; \
            for (int k = 0; k < count; k++) { \
                const int near = index + v->offsets[k]; \
                const sample_##suffix offer = state < bounds[near] ? state : bounds[near], \
                                      before = states[near]; \
                states[near] = offer > before ? offer : before; \
                enqueue(v, &tail, near, offer > before); \
            } \
        } \
    }
DEFINE_FOR_TYPE(i32, int32_t)
DEFINE_FOR_TYPE(f32, float)
DEFINE_FOR_TYPE(f64, double)

static void spread_all(visit *v, int32_t cost) {
    int32_t *const states = (int32_t *)v->states;
    const int32_t *const bounds = (int32_t *)v->bounds;
    const int count = v->neighbour_count;
    for (uint32_t head = 0, tail = v->tail; head != tail; head++) {
        const int index = v->queue[head % QUEUE_ROOM];
        const int32_t state = states[index] - cost;
        v->is_queued[index] = false;
        for (int k = 0; k < count; k++) {
            const int near = index + v->offsets[k];
            const int32_t bound = bounds[near], before = states[near],
                          offer = state & -(bound >> (VP_CUBE - 1 - v->numbers[k]) & (bound > 0));
            states[near] = offer > before ? offer : before;
            enqueue(v, &tail, near, offer > before);
        }
    }
}

INLINE int row_start(const visit *v, int row) {
    return index_of(v, 0, row % v->sides[VP_Y], row / v->sides[VP_Y]);
}

/* Down the block and up again, which leaves little for the queue where most states rise. */
INLINE void sweep(visit *v, lane_type kind) {
    const int rows = v->sides[VP_Y] * v->sides[VP_Z];
    bool is_open = false;
    for (int turn = 0; turn < 2 * rows; turn++) {
        const int step = turn < rows ? 1 : -1, first = row_start(v, turn < rows ? turn : 2 * rows - 1 - turn),
                  start = step > 0 ? first : first + v->sides[VP_X] - 1;
        if (!pull_row(v, kind, VP_RAISE, (vec){0}, first, false))
            continue;
        is_open = true;
        kind == I32   ? scan_i32(v, start, step)
        : kind == F32 ? scan_f32(v, start, step)
                      : scan_f64(v, start, step);
    }
    for (int i = 0; i < v->rim_count && is_open; i++)
        enqueue(v, &v->tail, v->rim[i], true);
}

INLINE void wake_neighbours(vp_field *field, const visit *v, lane_type kind, const vp_place_in_field *block) {
    const int64_t size = size_of(kind);
    double offers[VP_CUBE];
    for (int near = 0; near < VP_CUBE; near++)
        offers[near] = -__builtin_inf();
    for (int i = 0; i < v->frame_count; i++) {
        const uint8_t *state = v->states + v->frame[i] * size;
        if (memcmp(state, v->frame_before + i * size, size) != 0)
            offers[v->frame_blocks[i]] = fmax(offers[v->frame_blocks[i]], vp_load((vastpix_type)kind, state));
    }
    for (int near = 0; near < VP_CUBE; near++) {
        vp_place_in_field other = *block;
        for (int axis = 0; axis < VP_SPACE_AXES; axis++)
            other.at[axis] += vp_offset_along(near, axis);
        const int64_t slot = offers[near] > -__builtin_inf() ? field->find(field, &other) : -1;
        if (slot >= 0)
            vp_wake_block(field, slot, offers[near]);
    }
}

INLINE void visit_as(vp_field *field, visit *v, lane_type kind, int rule, int64_t slot, bool is_first) {
    const vp_flood_params *params = vp_flood_of(field->op);
    const vp_place_in_field block = field->locate(field, slot);
    const int64_t size = size_of(kind);
    move_block(field, v, kind, &block, true, true);
    move_block(field, v, kind, &block, false, true);
    v->tail = 0;
    if (rule == VP_RAISE && is_first && params->starts_dense)
        sweep(v, kind);
    for (int z = 0; z < v->sides[VP_Z]; z++)
        for (int y = 0; y < v->sides[VP_Y]; y++)
            pull_row(v, kind, rule, splat(I32, params->cost), index_of(v, 0, y, z), true);
    if (!v->tail)
        return;
    for (int i = 0; i < v->frame_count; i++)
        memcpy(v->frame_before + i * size, v->states + v->frame[i] * size, size);
    if (rule == VP_SPREAD)
        spread_all(v, params->cost);
    else
        kind == I32 ? raise_all_i32(v) : kind == F32 ? raise_all_f32(v) : raise_all_f64(v);
    move_block(field, v, kind, &block, false, false);
    wake_neighbours(field, v, kind, &block);
}

static void visit_block(vp_field *field, int64_t slot, bool is_first, void *memory) {
    if (vp_flood_of(field->op)->rule == VP_SPREAD)
        visit_as(field, memory, I32, VP_SPREAD, slot, is_first);
    else if (field->op->output.type == VASTPIX_I32)
        visit_as(field, memory, I32, VP_RAISE, slot, is_first);
    else if (field->op->output.type == VASTPIX_F32)
        visit_as(field, memory, F32, VP_RAISE, slot, is_first);
    else
        visit_as(field, memory, F64, VP_RAISE, slot, is_first);
}

const vp_visitor KERNEL(visitor) = {.prepare = prepare, .visit = visit_block};
