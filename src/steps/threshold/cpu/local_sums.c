/* The sums of columns follow the window down a strip, and those of a row's windows follow it along. The other
 * loops go into vectors. Doubles hold all sums exactly. */
#include "cpu/kernels/vector.h"
#include "op/border.h"
#include "steps/threshold/local.h"

enum { STRIP = 768, COLUMNS = STRIP + VP_MOST_SUMMED_SIDE };

typedef struct {
    const vp_op *op;
    vp_view in;          /* one channel */
    int64_t left, count; /* the columns that the strip's windows reach, which may lie beyond the array */
    int32_t entering[COLUMNS], leaving[COLUMNS];
    double sums[COLUMNS], squares[COLUMNS], window_sums[STRIP], window_squares[STRIP];
} strip;

INLINE void convert(lane_type type, const uint8_t *restrict from, int64_t stride, int64_t count,
                    int32_t *restrict to) {
    for (int64_t i = 0; i < count; i++) {
        uint16_t bits = 0;
        memcpy(&bits, from + i * stride, size_of(type));
        to[i] = type == U8 ? bits : (int16_t)(type == U16 ? bits ^ 0x8000 : bits);
    }
}

INLINE void load_centred(lane_type type, const strip *s, int64_t y, int32_t *to) {
    const int64_t row = vp_border_index(s->op->params.border, y, s->op->input.height),
                  stride = s->in.pixel_stride;
    const int64_t first = vp_max(s->left, 0), end = vp_min(s->left + s->count, s->op->input.width);
    if (stride == size_of(type))
        convert(type, vp_at(&s->in, first, row), size_of(type), end - first, to + first - s->left);
    else
        convert(type, vp_at(&s->in, first, row), stride, end - first, to + first - s->left);
    for (int64_t x = s->left == first ? end : s->left; x < s->left + s->count;
         x = x + 1 == first ? end : x + 1)
        convert(type, vp_at(&s->in, vp_border_index(s->op->params.border, x, s->op->input.width), row), 0, 1,
                to + x - s->left);
}

INLINE void move_down(strip *s) {
    for (int64_t i = 0; i < s->count; i++) {
        s->sums[i] += s->entering[i] - s->leaving[i];
        s->squares[i] += s->entering[i] * s->entering[i] - s->leaving[i] * s->leaving[i];
    }
}

INLINE void move_along(strip *s, int64_t side) {
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < side - 1; i++) {
        sum += s->sums[i];
        squares += s->squares[i];
    }
    for (int64_t i = 0; i + side <= s->count; i++) {
        s->window_sums[i] = sum + s->sums[i + side - 1];
        s->window_squares[i] = squares + s->squares[i + side - 1];
        sum += s->sums[i + side - 1] - s->sums[i];
        squares += s->squares[i + side - 1] - s->squares[i];
    }
}

/* `entering` has the row's own samples, and `leaving` gets the result. */
INLINE void compare(strip *s, bool is_sauvola, int64_t width) {
    const vp_local_params params = *vp_local_of(s->op);
    const double count = (double)vp_window_area(s->op);
    for (int64_t i = 0; i < width; i++)
        s->window_sums[i] =
            vp_local_level(&params, is_sauvola, count, s->window_sums[i], s->window_squares[i]);
    const int32_t *own = s->entering + s->op->halo_x;
    for (int64_t i = 0; i < width; i++)
        s->leaving[i] = (params.invert ? own[i] + params.centre <= s->window_sums[i]
                                       : own[i] + params.centre > s->window_sums[i])
                            ? 255
                            : 0;
}

INLINE void threshold_strip(lane_type type, strip *s, const vp_view *out) {
    const int64_t halo = s->op->halo_y, top = out->rect.y, width = out->rect.width,
                  stride = out->pixel_stride;
    memset(s->sums, 0, sizeof s->sums);
    memset(s->squares, 0, sizeof s->squares);
    memset(s->leaving, 0, sizeof s->leaving);
    for (int64_t y = top - 2 * halo; y < vp_bottom(out->rect); y++) {
        load_centred(type, s, y + halo, s->entering);
        if (y > top)
            load_centred(type, s, y - halo - 1, s->leaving);
        move_down(s);
        if (y < top)
            continue;
        move_along(s, s->op->params.size.width);
        load_centred(type, s, y, s->entering);
        if (vp_local_of(s->op)->method == VP_SAUVOLA)
            compare(s, true, width);
        else
            compare(s, false, width);
        uint8_t *restrict row = vp_at(out, out->rect.x, y);
        for (int64_t i = 0; i < width; i++)
            row[i * stride] = (uint8_t)s->leaving[i];
    }
}

static bool run_sums(const vp_task *task) {
    strip *s = (strip *)task->scratch;
    const vp_rect rect = task->out->rect;
    s->op = task->op;
    for (int64_t i = 0; i < vp_piece_count(rect, STRIP, rect.height) * task->in->channels; i++) {
        const int channel = (int)(i % task->in->channels);
        const vp_view piece =
                          vp_subview(task->out, vp_piece(rect, STRIP, rect.height, i / task->in->channels)),
                      out = vp_channel_view(&piece, channel, 1);
        s->in = vp_channel_view(task->in, channel, 1);
        s->left = out.rect.x - s->op->halo_x;
        s->count = out.rect.width + 2 * s->op->halo_x;
        WITH_CONSTANT_TYPE(s->in.type, if (TYPE < I32) threshold_strip(TYPE, s, &out))
    }
    return true;
}

static int64_t scratch_bytes(const vp_op *op) {
    (void)op;
    return sizeof(strip);
}

CPU_KERNEL(local_sums) = {.run = run_sums,
                          .scratch_bytes = scratch_bytes,
                          .nanoseconds_per_byte = 1.5,
                          .joins = vp_can_sum_locally};
