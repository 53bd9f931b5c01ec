#include "cpu/blocks.h"

#include "steps/border.h"

#include <string.h>

void vp_repeat(uint8_t *bytes, int64_t period, int64_t total) {
    /* The source stays small enough for the L1 cache. */
    for (int64_t done = period, part; done < total; done += part) {
        part = vp_min(period, total - done);
        memcpy(bytes + done, bytes, part);
        if (period < VP_BLOCK_BUFFER)
            period *= 2;
    }
}

void vp_fill_view(const vp_view *view, double value) {
    int64_t size = vp_type_size(view->type), rows = vp_is_contiguous(view) ? 1 : view->rect.height;
    int64_t bytes = view->rect.width * view->pixel_stride * (view->rect.height / rows);
    uint8_t sample[8] = {0};
    vp_store(view->type, sample, value);
    bool one_byte = !memcmp(sample, sample + 1, size - 1);
    for (int64_t y = 0; y < rows; y++) {
        uint8_t *row = view->data + y * view->row_stride;
        if (one_byte)
            memset(row, sample[0], bytes);
        else
            vp_repeat(memcpy(row, sample, size), size, bytes);
    }
}

static void copy_rect(const vp_view *view, vp_rect to, int64_t from_x, int64_t from_y) {
    vp_view target = vp_subview(view, to),
            source = vp_subview(view, (vp_rect){from_x, from_y, to.width, to.height});
    vp_copy_view(&target, &source);
}

void vp_pad(const vp_op *op, const vp_view *input, const vp_view *padded) {
    vp_rect rect = padded->rect, inside = vp_intersect(rect, vp_whole(&op->input)), outside[4];
    vp_view to = vp_subview(padded, inside), from = vp_subview(input, inside);
    vp_copy_view(&to, &from);
    if (op->params.border == VP_CONSTANT || op->params.border == VP_SHRINK) {
        for (int i = 0, count = vp_frame(rect, inside, outside); i < count; i++) {
            to = vp_subview(padded, outside[i]);
            vp_fill_view(&to, op->params.value);
        }
        return;
    }
    /* The halo is as wide on both sides, so whatever a border repeats has just been copied. */
    for (int64_t x = rect.x; x < vp_right(rect); x++) {
        if (x == inside.x)
            x = vp_right(inside) - 1;
        else
            copy_rect(padded, (vp_rect){x, inside.y, 1, inside.height},
                      vp_border_index(op->params.border, x, op->input.width), inside.y);
    }
    for (int64_t y = rect.y; y < vp_bottom(rect); y++) {
        if (y == inside.y)
            y = vp_bottom(inside) - 1;
        else
            copy_rect(padded, (vp_rect){rect.x, y, rect.width, 1}, rect.x, vp_border_row(op, y));
    }
}

vp_rect vp_blank_frame(const vp_task *task) {
    if (task->op->params.border != VP_BLANK)
        return task->out.rect;
    vp_rect interior = vp_intersect(task->out.rect, vp_interior(task->op)), frame[4];
    for (int i = 0, count = vp_frame(task->out.rect, interior, frame); i < count; i++) {
        vp_view blank = vp_subview(&task->out, frame[i]);
        vp_fill_view(&blank, 0);
    }
    return interior;
}

static int64_t widest_pixel(const vp_op *op) {
    int64_t size = vp_max(vp_max(vp_type_size(op->input.type), vp_type_size(op->output.type)),
                          vp_type_size(op->other_type));
    return size * op->input.channels;
}

/* The pixels that each of the three buffers holds, apart from room for a last vector. */
static int64_t buffer_pixels(const vp_op *op) {
    return vp_max(VP_BLOCK_BUFFER / widest_pixel(op), (2 * op->reach_x + 1) * (2 * op->reach_y + 1));
}

static int64_t buffer_bytes(const vp_op *op) {
    int64_t spare = vp_ceil_div(VP_MAX_VECTOR, op->output.channels);
    return vp_round_up((buffer_pixels(op) + spare) * widest_pixel(op), VP_MAX_VECTOR);
}

int64_t vp_block_scratch_bytes(const vp_op *op) {
    return 3 * buffer_bytes(op);
}

static vp_block make_block(const vp_task *task, const vp_view *a, const vp_view *b, const vp_view *out,
                           vp_rect rect) {
    return (vp_block){task,
                      vp_at(a, rect.x, rect.y),
                      b->data ? vp_at(b, rect.x, rect.y) : NULL,
                      vp_at(out, rect.x, rect.y),
                      task->op->input.is_signal ? 0
                                                : a->row_stride, /* above and below a signal lies itself */
                      b->row_stride,
                      out->row_stride,
                      rect.width * out->channels,
                      rect.height};
}

/* All buffers have the padded width, so the kernel can take the piece as one long row, halo columns included.
 * That keeps the vectors full however narrow the piece is. */
static void apply_padded(const vp_task *task, vp_block_kernel kernel, vp_rect piece) {
    const vp_op *op = task->op;
    int64_t bytes = buffer_bytes(op);
    vp_rect grown = vp_grow(piece, op->reach_x, op->reach_y);
    vp_view a = vp_packed_view(task->scratch, &op->input, grown, 0), b = {0};
    vp_view out = vp_packed_view(task->scratch + bytes, &op->output, grown, 0);
    vp_pad(op, &task->a, &a);
    if (task->b.data) {
        vastpix_shape other = {.channels = task->b.channels, .type = task->b.type};
        vp_view from = vp_subview(&task->b, piece);
        b = vp_packed_view(task->scratch + 2 * bytes, &other, piece, 0);
        vp_copy_view(&b, &from);
    }
    vp_block block = make_block(task, &a, &b, &out, piece);
    block.count = vp_max(((piece.height - 1) * grown.width + piece.width) * out.channels, VP_MAX_VECTOR);
    block.rows = 1;
    kernel(&block);
    vp_view to = vp_subview(&task->out, piece), from = vp_subview(&out, piece);
    vp_copy_view(&to, &from);
}

static bool rows_adjoin(const vp_view *view, vp_rect rect) {
    return !view->data || view->row_stride == rect.width * view->pixel_stride;
}

void vp_apply_blocks(const vp_task *task, vp_block_kernel kernel) {
    const vp_op *op = task->op;
    vp_rect rect = vp_blank_frame(task), direct = vp_intersect(rect, vp_interior(op)), rest[4];
    if (!vp_is_empty(direct)) {
        vp_block block = make_block(task, &task->a, &task->b, &task->out, direct);
        if (!op->reach_x && !op->reach_y && rows_adjoin(&task->a, rect) && rows_adjoin(&task->b, rect) &&
            rows_adjoin(&task->out, rect)) {
            block.count *= block.rows;
            block.rows = 1;
        }
        if (block.count >= VP_MAX_VECTOR)
            kernel(&block);
        else
            direct = (vp_rect){0};
    }
    int64_t pixels = buffer_pixels(op);
    for (int i = 0, count = vp_frame(rect, direct, rest); i < count; i++) {
        int64_t width = vp_min(rest[i].width, pixels / (2 * op->reach_y + 1) - 2 * op->reach_x);
        int64_t height = pixels / (width + 2 * op->reach_x) - 2 * op->reach_y;
        for (int64_t k = 0; k < vp_piece_count(rest[i], width, height); k++)
            apply_padded(task, kernel, vp_piece(rest[i], width, height, k));
    }
}
