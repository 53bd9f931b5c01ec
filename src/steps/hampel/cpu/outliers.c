/* As ../hampel.h describes it. A piece is copied with its halo, so that no vector meets an edge. */
#include "cpu/blocks.h"
#include "steps/hampel/hampel.h"
#include "steps/median/cpu/middle.h"

enum { PIECE_SAMPLES = 1024, PIECE_ROWS = 8 };

static vp_window piece_size(const vp_op *op) {
    return (vp_window){
        .width = vp_clamp(op->input.width, 1, vp_max(PIECE_SAMPLES / op->input.channels, op->halo_x)),
        .height = vp_clamp(op->input.height, 1, PIECE_ROWS)};
}

/* With room for a last vector. The scratch has a row of medians, and then the piece. */
static int64_t buffer_bytes(const vp_op *op, int64_t rows) {
    return (piece_size(op).width + 2 * op->halo_x) * rows * vp_pixel_bytes(&op->input) + VP_MAX_VECTOR;
}

static int64_t scratch_bytes(const vp_op *op) {
    return buffer_bytes(op, 1) + buffer_bytes(op, piece_size(op).height + 2 * op->halo_y);
}

typedef struct {
    const uint8_t *corner; /* of the first window */
    int64_t pixel, row, width, height;
    vec factor;
} windows;

#define FOR_EACH_DEVIATION(deviation, type, in, at, median) \
    for (int64_t y = 0; y < (in).height; y++) \
        for (int64_t x = 0; \
             x < (in).width && ((deviation) = deviation_at(type, &(in), at, x, y, median), true); x++)

INLINE vec deviation_at(lane_type type, const windows *in, int64_t at, int64_t x, int64_t y, vec median) {
    return absolute(type, subtract(type, load(in->corner + at + y * in->row + x * in->pixel), median));
}

INLINE vec mean_of_middles(lane_type type, windows in, int64_t at, vec median, vec distance) {
    vec low = {0}, high = splat(type, __builtin_inf()), deviation;
    FOR_EACH_DEVIATION(deviation, type, in, at, median) {
        const vec is_low = greater(type, distance, multiply(type, in.factor, deviation));
        low = maximum(type, deviation & is_low, low);
        high = minimum(type, deviation | is_low, high); /* all ones are NaN */
    }
    return mean(type, low, high);
}

/* The medians become the results. */
INLINE void clean_run(lane_type type, windows in, const uint8_t *tested, uint8_t *medians, int64_t bytes) {
    const lane_type whole = key_kind(type);
    const vec area = splat(whole, (double)(in.width * in.height));
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        const vec median = load(medians + at), sample = load(tested + at),
                  distance = absolute(type, subtract(type, sample, median));
        vec lows = {0}, count = area, deviation;
        FOR_EACH_DEVIATION(deviation, type, in, at, median) {
            lows = subtract(whole, lows, greater(type, distance, multiply(type, in.factor, deviation)));
            count = add(whole, count, is_nan(type, deviation));
        }
        const vec is_tied = equal(whole, add(whole, lows, lows), count);
        vec is_replaced =
            greater(whole, add(whole, lows, lows), count) | is_nan(type, sample) | is_nan(type, median);
        if (byte_mask(is_tied))
            is_replaced |=
                is_tied & greater(type, distance,
                                  multiply(type, in.factor, mean_of_middles(type, in, at, median, distance)));
        store(medians + at, canonical(type, pick(is_replaced, median, sample)));
    }
}

static void clean_piece(const vp_task *task, vp_rect piece) {
    const vp_op *op = task->op;
    const vp_view padded = vp_packed_view(task->scratch + buffer_bytes(op, 1), &op->input,
                                          vp_grow(piece, op->halo_x, op->halo_y), 0);
    vp_pad(op, task->in, &padded);
    windows in = {padded.data,
                  padded.pixel_stride,
                  padded.row_stride,
                  op->params.size.width,
                  op->params.size.height,
                  splat((lane_type)op->input.type, vp_hampel_of(op)->factor)};
    const int64_t bytes = piece.width * in.pixel;
    for (int64_t y = piece.y; y < vp_bottom(piece); y++, in.corner += in.row) {
        const uint8_t *tested = vp_at(&padded, piece.x + vp_hampel_of(op)->tested_x, y);
        uint8_t *row = memcpy(task->scratch, vp_at(&task->in[1], piece.x, y), bytes);
        if (op->input.type == VASTPIX_F32)
            clean_run(F32, in, tested, row, bytes);
        else
            clean_run(F64, in, tested, row, bytes);
        memcpy(vp_at(task->out, piece.x, y), row, bytes);
    }
}

static bool run_outliers(const vp_task *task) {
    const vp_rect rect = vp_blank_frame(task);
    const vp_window most = piece_size(task->op);
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++)
        clean_piece(task, vp_piece(rect, most.width, most.height, i));
    return true;
}

static double nanoseconds(const vp_op *op) {
    return 0.015 * (double)(vp_window_area(op) * vp_type_size(op->input.type));
}

CPU_KERNEL(outliers) = {.run = run_outliers,
                        .scratch_bytes = scratch_bytes,
                        .nanoseconds_per_byte = 0.1,
                        .nanoseconds = nanoseconds};
