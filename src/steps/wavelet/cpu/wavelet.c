/* Which rows are whose parents, and the edges. */
#include "cpu/blocks.h"
#include "steps/wavelet/cpu/rows.h"

enum { FORWARD_STRIP_SAMPLES = 16384, INVERSE_STRIP_BYTES = 8192, INVERSE_ROWS = 16 };

static int64_t strip_width(const vp_op *op) {
    int64_t width = op->step == &vp_step_ifsdwt ? INVERSE_STRIP_BYTES / vp_pixel_bytes(&op->input)
                                                : FORWARD_STRIP_SAMPLES / op->input.channels;
    return vp_max(width / VP_LATTICE, 1) * VP_LATTICE;
}

/* A row of the inverse's buffer: a strip, the next cell's first pixel, and room for parents beyond both ends.
 */
static int64_t buffer_stride(const vp_op *op) {
    return vp_round_up((strip_width(op) + 2 * (int64_t)VP_LATTICE) * vp_pixel_bytes(&op->input),
                       VP_MAX_VECTOR) +
           2 * (int64_t)VP_MAX_VECTOR;
}

static int64_t spans_bytes(const vp_op *op) {
    return vp_round_up((strip_width(op) + VP_LATTICE) * op->input.channels + VP_MAX_VECTOR, VP_MAX_VECTOR);
}

/* A copy of a row's end, or of a row too short for a vector, with its parents and in any type. */
static int64_t end_stride(const vp_op *op) {
    return vp_round_up((4 * op->halo_x * op->input.channels + 2 * (int64_t)VP_MAX_VECTOR) *
                           (int64_t)sizeof(double),
                       VP_MAX_VECTOR);
}

static int64_t scratch_bytes(const vp_op *op) {
    bool is_inverse = op->step == &vp_step_ifsdwt;
    return spans_bytes(op) + (is_inverse
                                  ? (vp_min(INVERSE_ROWS + 1, op->input.height) + 1) * buffer_stride(op)
                                  : 4 * end_stride(op));
}

static void list_spans(const vp_task *task, vp_rect strip) {
    const vp_op *op = task->op;
    int64_t channels = op->input.channels;
    for (int64_t i = 0; i < VP_LATTICE; i++)
        memset(task->scratch + i * channels, (int)vp_wavelet_span(strip.x + i, vp_wavelet_of(op)->levels),
               channels);
    vp_repeat(task->scratch, VP_LATTICE * channels, strip.width * channels + VP_MAX_VECTOR);
}

/* Row `y` of `strip`, with its parents in `parents`. */
static vp_wavelet_row describe_row(const vp_task *task, const vp_view *parents, vp_rect strip, int64_t y) {
    const vp_op *op = task->op;
    vp_wavelet_row row = {.op = op,
                          .row = vp_at(parents, strip.x, y),
                          .spans = task->scratch,
                          .count = strip.width * op->input.channels,
                          .row_span = vp_wavelet_span(y, vp_wavelet_of(op)->levels)};
    if (row.row_span >> vp_wavelet_of(op)->levels == 0) {
        row.above = vp_at(parents, strip.x, y - row.row_span);
        row.below = vp_at(parents, strip.x, vp_far_parent(y, row.row_span, op->input.height));
    }
    return row;
}

static void place_anchors(const vp_task *task, const vp_view *view) {
    vp_rect anchors = {vp_ceil_div(view->rect.x, VP_LATTICE), vp_ceil_div(view->rect.y, VP_LATTICE), 0, 0};
    anchors.width = vp_ceil_div(vp_right(view->rect), VP_LATTICE) - anchors.x;
    anchors.height = vp_ceil_div(vp_bottom(view->rect), VP_LATTICE) - anchors.y;
    if (!task->in[1].data || vp_is_empty(anchors))
        return;
    vp_view from = vp_subview(&task->in[1], anchors);
    vp_view to = vp_lattice_view(
        vp_subview(view, (vp_rect){anchors.x * VP_LATTICE, anchors.y * VP_LATTICE, 1, 1}), anchors);
    vp_copy_view(&to, &from);
}

/* The column of `rect` whose far parent at `span` lies beyond the array; -1 if there is none. */
static int64_t orphan_in(const vp_op *op, vp_rect rect, int64_t span) {
    int64_t last = (op->input.width - 1) & -span;
    return (last & span) && last >= rect.x && last < vp_right(rect) ? last : -1;
}

/* Writes the near parent of a pixel in the place of its far one, so that the kernel finds it. */
static void stand_in_for_far_parent(uint8_t *pixel, int64_t span, int64_t pixel_bytes) {
    memcpy(pixel + span * pixel_bytes, pixel - span * pixel_bytes, pixel_bytes);
}

/* For a narrow `rect`, whose rows are copied to where vectors may reach beyond them. */
static void forward_on_copies(const vp_task *task, vp_rect rect) {
    const vp_op *op = task->op;
    const vp_rect held = vp_intersect(vp_grow(rect, op->halo_x, 0), task->in[0].rect);
    const int64_t pixel = task->in[0].pixel_stride, stride = end_stride(op),
                  before = (rect.x - held.x) * pixel;
    uint8_t *const out = task->scratch + spans_bytes(op);
    list_spans(task, rect);
    for (int64_t y = rect.y; y < vp_bottom(rect); y++) {
        vp_wavelet_row row = describe_row(task, &task->in[0], rect, y);
        const uint8_t **sources[3] = {&row.row, &row.above, &row.below};
        for (int i = 0; i < 3 && *sources[i]; i++) {
            uint8_t *copy = out + (i + 1) * stride + op->halo_x * pixel;
            memcpy(copy - before, *sources[i] - before, held.width * pixel);
            const int64_t span = i ? row.row_span : 1, orphan = orphan_in(op, rect, span);
            if (orphan >= 0)
                stand_in_for_far_parent(copy + (orphan - rect.x) * pixel, span, pixel);
            *sources[i] = copy;
        }
        row.out = out;
        row.count = vp_max(row.count, VP_MAX_VECTOR);
        KERNEL(forward_wavelet)(&row);
        memcpy(vp_at(task->out, rect.x, y), out, rect.width * task->out->pixel_stride);
        /* Orphans of several spans in one row may want different stand-ins in one place. */
        for (int64_t span = 2; span < row.row_span; span *= 2)
            for (vp_point at = {.x = orphan_in(op, rect, span), .y = y, .channel = 0};
                 at.x >= 0 && at.channel < op->input.channels; at.channel++)
                vp_put(task->out, at, vp_wavelet_at(task, &task->in[0], at));
    }
}

static bool run_forward(const vp_task *task) {
    const vp_op *op = task->op;
    vp_rect rect = task->out->rect, inner = vp_intersect(rect, vp_grow(vp_whole(&op->input), -op->halo_x, 0)),
            ends[4];
    if (inner.width * op->input.channels < VP_MAX_VECTOR)
        inner = (vp_rect){0};
    int64_t width = vp_min(strip_width(op), inner.width);
    for (int64_t x = inner.x; x < vp_right(inner); x += width) {
        /* A last strip too short for a vector starts earlier. */
        int64_t start = vp_min(x, vp_right(inner) - vp_ceil_div(VP_MAX_VECTOR, op->input.channels));
        vp_rect strip = vp_intersect(inner, (vp_rect){start, rect.y, width, rect.height});
        list_spans(task, strip);
        for (int64_t y = rect.y; y < vp_bottom(rect); y++) {
            vp_wavelet_row row = describe_row(task, &task->in[0], strip, y);
            row.out = vp_at(task->out, strip.x, y);
            row.row_ahead = (op->halo_y + 1) * task->in[0].row_stride;
            row.out_ahead = task->out->row_stride;
            KERNEL(forward_wavelet)(&row);
        }
    }
    for (int i = 0, count = vp_frame(rect, inner, ends); i < count; i++)
        forward_on_copies(task, ends[i]);
    place_anchors(task, task->out);
    return true;
}

static void mend_right_edge(const vp_op *op, const vp_view *done, int64_t y, int64_t span) {
    int64_t orphan = orphan_in(op, done->rect, span);
    if (vp_right(done->rect) == op->input.width && orphan > done->rect.x)
        stand_in_for_far_parent(vp_at(done, orphan, y), span, done->pixel_stride);
}

static void invert_row(const vp_task *task, const vp_view *done, int64_t y, uint8_t *spare_row) {
    const vp_op *op = task->op;
    vp_wavelet_row row = describe_row(task, done, done->rect, y);
    uint8_t *samples = vp_at(done, done->rect.x, y);
    if (row.row_span >> vp_wavelet_of(op)->levels == 0) {
        mend_right_edge(op, done, y - row.row_span, row.row_span);
        mend_right_edge(op, done, vp_far_parent(y, row.row_span, op->input.height), row.row_span);
        row.out = samples;
        KERNEL(inverse_wavelet)(&row, row.row_span);
    }
    /* In place, each vector would wait for the store before it, which its parents overlap. */
    row.out = spare_row;
    for (int64_t span = row.row_span / 2; span; span /= 2) {
        mend_right_edge(op, done, y, span);
        KERNEL(inverse_wavelet)(&row, span);
        memcpy(samples, spare_row, done->rect.width * done->pixel_stride);
    }
}

static bool run_inverse(const vp_task *task) {
    const vp_op *op = task->op;
    vp_rect rect = task->out->rect, hull = vp_wavelet_hull(op, rect);
    vp_rect cells = {hull.x, hull.y, vp_right(rect) - hull.x, vp_bottom(rect) - hull.y};
    int64_t width = strip_width(op), stride = buffer_stride(op);
    uint8_t *spare_row = task->scratch + spans_bytes(op);
    uint8_t *buffer =
        spare_row + stride + vp_round_up(op->halo_x * vp_pixel_bytes(&op->input), VP_MAX_VECTOR);
    for (int64_t i = 0; i < vp_piece_count(cells, width, INVERSE_ROWS); i++) {
        vp_rect piece = vp_intersect(rect, vp_piece(cells, width, INVERSE_ROWS, i));
        vp_view done = vp_packed_view(buffer, &op->input, vp_wavelet_hull(op, piece), stride);
        vp_view from = vp_subview(&task->in[0], done.rect), to = vp_subview(task->out, piece);
        vp_copy_view(&done, &from);
        place_anchors(task, &done);
        list_spans(task, done.rect);
        for (int64_t span = (int64_t)1 << vp_wavelet_of(op)->levels; span; span /= 2)
            for (int64_t y = done.rect.y; y < vp_bottom(done.rect); y++)
                if (vp_wavelet_span(y, vp_wavelet_of(op)->levels) == span)
                    invert_row(task, &done, y, spare_row);
        from = vp_subview(&done, piece);
        vp_copy_view(&to, &from);
    }
    return true;
}

CPU_KERNEL(fsdwt) = {.run = run_forward, .scratch_bytes = scratch_bytes, .nanoseconds_per_byte = 0.12};
CPU_KERNEL(ifsdwt) = {.run = run_inverse, .scratch_bytes = scratch_bytes, .nanoseconds_per_byte = 0.3};
CPU_KERNEL(wavelet_detail) = {
    .run = run_forward, .scratch_bytes = scratch_bytes, .nanoseconds_per_byte = 0.2};
