#include "cpu/blocks.h"

#include "op/border.h"
#include "op/window.h"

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
    /* Short rows are copied from the first, which takes no call for each. */
    const int64_t filled = bytes <= 32 ? vp_min(rows, 1) : rows;
    for (int64_t y = 0; y < filled; y++) {
        uint8_t *row = view->data + y * view->row_stride;
        if (one_byte)
            memset(row, sample[0], bytes);
        else
            vp_repeat(memcpy(row, sample, size), size, bytes);
    }
    if (filled < rows) {
        vp_view rest =
                    vp_subview(view, (vp_rect){view->rect.x, view->rect.y + 1, view->rect.width, rows - 1}),
                first = rest;
        first.data = view->data;
        first.row_stride = 0;
        vp_copy_view(&rest, &first);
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

void vp_pad_planes(const vp_op *op, const vp_view *input, const vp_view *padded) {
    for (int64_t dz = -op->halo_z; dz <= op->halo_z; dz++) {
        const int64_t distance = vp_border_plane(op, input->z.start, dz);
        vp_view from = *input, to = *padded;
        to.data += (dz + op->halo_z) * padded->z.stride;
        if (distance == VP_NO_PLANE) {
            vp_fill_view(&to, op->params.value);
        } else {
            from.data += distance * input->z.stride;
            vp_pad(op, &from, &to);
        }
    }
}

vp_rect vp_blank_frame(const vp_task *task) {
    if (task->op->params.border != VP_BLANK)
        return task->out->rect;
    vp_rect interior = vp_intersect(task->out->rect, vp_unblanked(task->op)), frame[4];
    for (int i = 0, count = vp_frame(task->out->rect, interior, frame); i < count; i++) {
        vp_view blank = vp_subview(task->out, frame[i]);
        vp_fill_view(&blank, 0);
    }
    return interior;
}

/* The scratch: padded copies of the operands, the output for those, and the kernel's spare bytes. Each has
 * room for a last vector. */
typedef struct {
    int64_t least_height; /* of a piece, if it is as tall */
    int64_t in_pixels, out_pixels;
    int64_t a_plane_bytes, b_plane_bytes; /* each has a plane for each of the halo's */
    int64_t b_offset, out_offset, spare_offset;
} layout;

/* A block's `a_planes` and `b_planes`, from the first plane of the halo. */
typedef struct {
    int64_t a[VP_MAX_VOLUME_WINDOW], b[VP_MAX_VOLUME_WINDOW];
} plane_table;

static int64_t buffer_bytes(int64_t pixels, int64_t pixel_bytes, int channels) {
    return vp_round_up((pixels + vp_ceil_div(VP_MAX_VECTOR, channels)) * pixel_bytes, VP_MAX_VECTOR);
}

static layout lay_out(const vp_op *op) {
    int64_t in = vp_pixel_bytes(&op->input), out = vp_pixel_bytes(&op->output);
    int64_t other = op->input.channels * vp_type_size(op->other_type);
    /* A line costs little more than its copy, so its pieces are as long as its halo. */
    int64_t most = op->halo_x && op->halo_y ? 16 : VP_HUGE,
            vector = vp_ceil_div(VP_MAX_VECTOR, op->input.channels);
    int64_t width = vp_min(vp_max(vp_min(op->halo_x, most), vector), op->input.width) + 2 * op->halo_x;
    int64_t height = vp_clamp(vp_min(2 * op->halo_y, most), 1, op->input.height);
    const int64_t planes = 2 * op->halo_z + 1;
    int64_t usual = VP_BLOCK_BUFFER / vp_max(vp_max(in, out), other) / vp_min(planes, 4);
    layout at = {.least_height = height,
                 .in_pixels = vp_max(usual, width * (height + 2 * op->halo_y)),
                 .out_pixels = vp_max(usual, width * height)};
    int channels = op->output.channels;
    at.a_plane_bytes = buffer_bytes(at.in_pixels, in, channels);
    at.b_plane_bytes = op->has_other ? buffer_bytes(at.in_pixels, vp_max(in, other), channels) : 0;
    at.b_offset = planes * at.a_plane_bytes;
    at.out_offset = at.b_offset + planes * at.b_plane_bytes;
    at.spare_offset = at.out_offset + buffer_bytes(at.out_pixels, out, channels);
    return at;
}

int64_t vp_block_scratch_bytes(const vp_op *op) {
    return lay_out(op).spare_offset;
}

static vp_block make_block(const vp_task *task, const layout *at, const plane_table *planes, const vp_view *a,
                           const vp_view *b, const vp_view *out, vp_rect rect) {
    bool is_signal = task->op->input.is_signal; /* above and below a signal lies itself */
    return (vp_block){.task = task,
                      .a = vp_at(a, rect.x, rect.y),
                      .b = task->op->has_other ? vp_at(b, rect.x, rect.y) : NULL,
                      .out = vp_at(out, rect.x, rect.y),
                      .a_stride = is_signal ? 0 : a->row_stride,
                      .b_stride = is_signal ? 0 : b->row_stride,
                      .out_stride = out->row_stride,
                      .a_planes = planes->a + task->op->halo_z,
                      .b_planes = planes->b + task->op->halo_z,
                      .count = rect.width * out->channels,
                      .rows = rect.height,
                      .x = rect.x,
                      .y = rect.y,
                      .spare = task->scratch + at->spare_offset};
}

/* All buffers have the padded width, so the kernel can take a narrow piece as one long row, halo columns
 * included. That keeps the vectors full. */
static void apply_padded(const vp_task *task, const layout *at, vp_block_kernel kernel, vp_rect piece) {
    const vp_op *op = task->op;
    vp_rect grown = vp_grow(piece, op->halo_x, op->halo_y);
    vp_view a = vp_packed_view(task->scratch, &op->input, grown, 0), b = {0};
    vp_view out = vp_packed_view(task->scratch + at->out_offset, &op->output, piece,
                                 grown.width * vp_pixel_bytes(&op->output));
    a.z.stride = at->a_plane_bytes;
    vp_pad_planes(op, &task->in[0], &a);
    if (op->has_other) {
        vastpix_shape other = {.channels = task->in[1].channels, .type = task->in[1].type};
        b = vp_packed_view(task->scratch + at->b_offset, &other, grown, 0);
        b.z.stride = at->b_plane_bytes;
        vp_pad_planes(op, &task->in[1], &b);
    }
    plane_table planes;
    for (int64_t k = 0; k <= 2 * op->halo_z; k++) {
        planes.a[k] = k * at->a_plane_bytes;
        planes.b[k] = k * at->b_plane_bytes;
    }
    vp_block block = make_block(task, at, &planes, &a, &b, &out, piece);
    block.is_flat = grown.width * out.channels < VP_MAX_VECTOR;
    if (block.is_flat) {
        block.count += (piece.height - 1) * grown.width * out.channels;
        block.rows = 1;
    }
    block.count = vp_max(block.count, VP_MAX_VECTOR);
    kernel(&block);
    vp_view to = vp_subview(task->out, piece);
    vp_copy_view(&to, &out);
}

static bool rows_adjoin(const vp_view *view, vp_rect rect) {
    return view->row_stride == rect.width * view->pixel_stride;
}

/* False if a plane of the halo is a constant, and so is nowhere in memory. */
static bool find_planes(const vp_task *task, plane_table *planes) {
    const vp_op *op = task->op;
    for (int64_t dz = -op->halo_z; dz <= op->halo_z; dz++) {
        const int64_t distance = vp_border_plane(op, task->out->z.start, dz);
        if (distance == VP_NO_PLANE)
            return false;
        planes->a[dz + op->halo_z] = distance * task->in[0].z.stride;
        planes->b[dz + op->halo_z] = distance * task->in[1].z.stride;
    }
    return true;
}

void vp_apply_blocks(const vp_task *task, vp_block_kernel kernel) {
    const vp_op *op = task->op;
    vp_rect rect = vp_blank_frame(task), direct = vp_intersect(rect, vp_interior(op)), rest[4];
    layout at = lay_out(op);
    plane_table planes;
    if (!find_planes(task, &planes))
        direct = (vp_rect){0};
    if (!vp_is_empty(direct)) {
        vp_block block = make_block(task, &at, &planes, &task->in[0], &task->in[1], task->out, direct);
        bool is_pointwise = !op->halo_x && !op->halo_y && !op->uses_position;
        if (is_pointwise && rows_adjoin(&task->in[0], rect) &&
            (!op->has_other || rows_adjoin(&task->in[1], rect)) && rows_adjoin(task->out, rect)) {
            block.count *= block.rows;
            block.rows = 1;
        }
        if (block.count >= VP_MAX_VECTOR)
            kernel(&block);
        else
            direct = (vp_rect){0};
    }
    for (int i = 0, count = vp_frame(rect, direct, rest); i < count; i++) {
        int64_t height = vp_min(at.least_height, rest[i].height);
        int64_t padded = vp_min(at.in_pixels / (height + 2 * op->halo_y), at.out_pixels / height);
        padded = vp_min(padded, rest[i].width + 2 * op->halo_x);
        height = vp_min(at.in_pixels / padded - 2 * op->halo_y, at.out_pixels / padded);
        int64_t width = padded - 2 * op->halo_x;
        for (int64_t k = 0; k < vp_piece_count(rest[i], width, height); k++)
            apply_padded(task, &at, kernel, vp_piece(rest[i], width, height, k));
    }
}
