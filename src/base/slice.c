#include "base/slice.h"

#include "base/system.h"

#include <string.h>

vp_slice vp_whole_slice(const vp_axes *axes, vastpix_type type) {
    vp_slice whole = {.rank = axes->rank, .type = type};
    for (int i = 0; i < axes->rank; i++)
        whole.length[i] = axes->at[i].length;
    return whole;
}

int64_t vp_slice_samples(const vp_slice *slice) {
    int64_t samples = 1;
    for (int i = 0; i < slice->rank; i++)
        samples = vp_mul(samples, slice->length[i]);
    return samples;
}

vp_slice vp_packed_slice(vp_slice slice, void *data, const int *order) {
    int64_t stride = vp_type_size(slice.type);
    slice.data = data;
    for (int i = slice.rank - 1; i >= 0; i--) {
        const int axis = order ? order[i] : i;
        slice.stride[axis] = stride;
        stride *= slice.length[axis];
    }
    return slice;
}

vp_slice vp_cut_slice(vp_slice slice, const vp_slice *bounds) {
    for (int i = 0; i < slice.rank; i++) {
        const int64_t start = vp_max(slice.start[i], bounds->start[i]),
                      end = vp_min(slice.start[i] + slice.length[i], bounds->start[i] + bounds->length[i]);
        if (slice.data)
            slice.data += (start - slice.start[i]) * slice.stride[i];
        slice.start[i] = start;
        slice.length[i] = end - start;
    }
    return slice;
}

vp_slice vp_slice_of_run(const vp_slice *whole, int64_t first, int64_t count) {
    vp_slice run = *whole;
    for (int i = whole->rank - 1; i >= 0; i--) {
        run.start[i] = first % whole->length[i];
        run.length[i] = vp_clamp(count, 1, whole->length[i] - run.start[i]);
        count = run.length[i] == whole->length[i] ? count / whole->length[i] : 1;
        first /= whole->length[i];
    }
    return run;
}

vp_slice vp_slice_of_view(const vp_axes *axes, const vp_axes *batch, const vp_view *view, int64_t first,
                          int64_t *count) {
    const int64_t item = view->batch.start + first;
    const int last = batch->rank - 1;
    const bool has_last = last >= 0 && vp_find_axis(axes, batch->at[last].name) >= 0;
    *count = has_last
                 ? vp_min(view->batch.length - first, batch->at[last].length - item % batch->at[last].length)
                 : 1;
    vp_slice slice = {
        .rank = axes->rank, .type = view->type, .data = view->data + first * view->batch.stride};
    for (int i = 0; i < axes->rank; i++) {
        const char name = axes->at[i].name;
        const int place = vp_find_axis(batch, name);
        const vp_span span = place >= 0    ? (vp_span){vp_index_along(batch, place, item),
                                                    place == last ? *count : 1, view->batch.stride}
                             : name == 'x' ? (vp_span){view->rect.x, view->rect.width, view->pixel_stride}
                             : name == 'y' ? (vp_span){view->rect.y, view->rect.height, view->row_stride}
                             : name == 'z' ? view->z
                             : name == 'c' ? (vp_span){0, view->channels, view->channel_stride}
                                           : (vp_span){0, 1, 0};
        slice.start[i] = span.start;
        slice.length[i] = span.length;
        slice.stride[i] = span.stride;
    }
    return slice;
}

static int64_t cells_along(const vp_slice *slice, const int64_t *sides, int axis) {
    return vp_ceil_div(slice->start[axis] + slice->length[axis], sides[axis]) -
           slice->start[axis] / sides[axis];
}

int64_t vp_cell_count(const vp_slice *slice, const int64_t *sides) {
    int64_t count = vp_slice_samples(slice) > 0;
    for (int i = 0; i < slice->rank; i++)
        count = vp_mul(count, cells_along(slice, sides, i));
    return count;
}

vp_slice vp_nth_cell(const vp_slice *slice, const int64_t *sides, int64_t index) {
    vp_slice cell = {.rank = slice->rank, .type = slice->type};
    for (int i = slice->rank - 1; i >= 0; i--) {
        const int64_t count = cells_along(slice, sides, i);
        cell.start[i] = (slice->start[i] / sides[i] + index % count) * sides[i];
        cell.length[i] = sides[i];
        index /= count;
    }
    return cell;
}

int64_t vp_cell_index(const vp_slice *slice, const int64_t *sides, const vp_slice *cell) {
    int64_t index = 0;
    for (int i = 0; i < slice->rank; i++)
        index = index * cells_along(slice, sides, i) + cell->start[i] / sides[i] - slice->start[i] / sides[i];
    return index;
}

/* The loops over two slices of one size, innermost first. Those that are left over run once. */
typedef struct {
    int64_t length, strides[2];
} loop;

/* The first slice is walked in the order of its memory, and loops that continue each other become one. */
static void plan_loops(const vp_slice *a, const vp_slice *b, loop loops[VASTPIX_MAX_RANK]) {
    loop sorted[VASTPIX_MAX_RANK];
    int count = 0, kept = 0;
    for (int i = 0; i < a->rank; i++) {
        if (a->length[i] == 1)
            continue;
        int at = count++;
        for (; at && sorted[at - 1].strides[0] > a->stride[i]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = (loop){a->length[i], {a->stride[i], b->stride[i]}};
    }
    for (int i = 0; i < VASTPIX_MAX_RANK; i++)
        loops[i] = (loop){1, {vp_type_size(a->type), vp_type_size(a->type)}};
    for (int i = 0; i < count; i++) {
        loop *inner = &loops[vp_max(kept - 1, 0)];
        if (kept && sorted[i].strides[0] == inner->length * inner->strides[0] &&
            sorted[i].strides[1] == inner->length * inner->strides[1])
            inner->length *= sorted[i].length;
        else
            loops[kept++] = sorted[i];
    }
}

static int64_t turns_from(const loop *loops, int first) {
    int64_t turns = 1;
    for (int i = first; i < VASTPIX_MAX_RANK; i++)
        turns *= loops[i].length;
    return turns;
}

static int64_t offset_at(const loop *loops, int first, int64_t turn, int side) {
    int64_t offset = 0;
    for (int i = first; turn; turn /= loops[i++].length)
        offset += turn % loops[i].length * loops[i].strides[side];
    return offset;
}

void vp_copy_slice(const vp_slice *to, const vp_slice *from) {
    enum { SHORT_ROW = 4 };
    const vp_slice sides[2] = {vp_cut_slice(*to, from), vp_cut_slice(*from, to)};
    loop loops[VASTPIX_MAX_RANK];
    plan_loops(&sides[0], &sides[1], loops);
    /* A few channels are no row. */
    const int x = loops[0].length <= SHORT_ROW;
    for (int64_t turn = 0, turns = turns_from(loops, x + 2); turn < turns; turn++) {
        vp_view views[2];
        for (int side = 0; side < 2; side++)
            views[side] = (vp_view){.data = sides[side].data + offset_at(loops, x + 2, turn, side),
                                    .rect = {0, 0, loops[x].length, loops[x + 1].length},
                                    .row_stride = loops[x + 1].strides[side],
                                    .pixel_stride = loops[x].strides[side],
                                    .channel_stride = x ? loops[0].strides[side] : vp_type_size(to->type),
                                    .channels = x ? (int)loops[0].length : 1,
                                    .type = to->type};
        vp_copy_view(&views[0], &views[1]);
    }
}

void vp_fill_slice(const vp_slice *slice, const void *sample) {
    const int64_t size = vp_type_size(slice->type);
    loop loops[VASTPIX_MAX_RANK];
    plan_loops(slice, slice, loops);
    const int64_t step = loops->strides[0], bytes = loops->length * step;
    for (int64_t turn = 0, turns = turns_from(loops, 1); turn < turns; turn++) {
        uint8_t *row = slice->data + offset_at(loops, 1, turn, 0);
        for (int64_t done = 0; done < (step == size ? size : bytes); done += step)
            memcpy(row + done, sample, size);
        for (int64_t done = size; step == size && done < bytes; done *= 2)
            memcpy(row + done, row, vp_min(done, bytes - done));
    }
}

bool vp_move_slice(const vp_slice *part, const uint8_t *base, int descriptor, int64_t offset, bool writes) {
    const int64_t most_gap = writes ? 0 : 4 * VP_KIB;
    loop loops[VASTPIX_MAX_RANK];
    plan_loops(part, part, loops);
    int64_t bytes = vp_type_size(part->type);
    int inner = 0;
    for (; inner < VASTPIX_MAX_RANK && loops[inner].strides[0] - bytes <= most_gap; inner++)
        bytes += (loops[inner].length - 1) * loops[inner].strides[0];
    for (int64_t turn = 0, turns = turns_from(loops, inner); turn < turns; turn++) {
        uint8_t *run = part->data + offset_at(loops, inner, turn, 0);
        if (!(writes ? vp_write_at(descriptor, run, bytes, offset + (run - base))
                     : vp_read_at(descriptor, run, bytes, offset + (run - base))))
            return false;
    }
    return true;
}
