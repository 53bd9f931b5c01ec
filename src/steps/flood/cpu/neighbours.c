/* A piece of a row meets one neighbour at a time, in loops that the compiler turns into vectors. */
#include "cpu/kernels/vector.h"
#include "steps/flood/flood.h"

enum { PIECE = 512, HIGHER = 1, LOWER = 2 };

/* `count` samples of the first two operands: a piece's own, and those of one neighbour each. */
typedef struct {
    const uint8_t *heights, *seconds;
} samples;

#define DEFINE_FOR_TYPE(suffix, type) \
    typedef type height_##suffix; \
    INLINE void meet_##suffix(int rule, int number, const height_##suffix *restrict own, samples others, \
                              int64_t count, int32_t *restrict found, \
                              height_##suffix *restrict best_heights, int32_t *restrict best_seconds) { \
        const height_##suffix *restrict heights = (const height_##suffix *)others.heights; \
        const int32_t *restrict seconds = (const int32_t *)others.seconds; \
        for (int64_t i = 0; i < count; i++) { \
            if (rule == VP_FIND_PEAKS) { \
                found[i] |= (heights[i] > own[i] ? HIGHER : 0) | (heights[i] < own[i] ? LOWER : 0); \
            } else if (rule == VP_SPOIL_PEAKS) { \
                found[i] |= (heights[i] == own[i]) & (others.seconds[i] == 0); \
            } else if (rule == VP_LINK_LEVELS) { \
                found[i] |= \
                    (heights[i] > own[i] ? INT32_MIN : 0) | (heights[i] == own[i] ? 1 << number : 0); \
            } else { \
                const height_##suffix height = heights[i], best = best_heights[i]; \
                const int32_t is_better = \
                    -((height > best) | ((height == best) & (seconds[i] > best_seconds[i]))); \
                best_heights[i] = height > best ? height : best; \
                best_seconds[i] = (seconds[i] & is_better) | (best_seconds[i] & ~is_better); \
                found[i] = (1 << number & is_better) | (found[i] & ~is_better); \
            } \
        } \
    } \
    INLINE void classify_##suffix(const height_##suffix *restrict own, height_##suffix lowest, \
                                  const int32_t *restrict found, int64_t count, uint8_t *restrict out) { \
        for (int64_t i = 0; i < count; i++) \
            out[i] = (uint8_t)(((own[i] > lowest) & ~found[i]) * \
                               (found[i] & LOWER ? VP_WEIGHTY_CLASS : VP_WEIGHTLESS_CLASS)); \
    }
DEFINE_FOR_TYPE(i32, int32_t)
DEFINE_FOR_TYPE(f32, float)
DEFINE_FOR_TYPE(f64, double)

/* Sample `first` of a row of the task, counted through its channels. */
INLINE uint8_t *sample_of(const vp_task *task, const vp_view *view, int64_t first, int64_t y) {
    return vp_at(view, task->out->rect.x, y) + first * view->channel_stride;
}

INLINE void finish_piece(const vp_task *task, lane_type kind, int rule, const int32_t *restrict found,
                         int64_t first, int64_t y, int64_t count) {
    const void *own = sample_of(task, task->in, first, y);
    uint8_t *restrict out = sample_of(task, task->out, first, y);
    const uint8_t *restrict classes = rule == VP_FIND_PEAKS ? NULL : sample_of(task, &task->in[1], first, y);
    const int32_t *restrict seconds = (const int32_t *)classes, *restrict seeds =
                                                                    rule == VP_LINK_UPWARDS
                                                                        ? (const int32_t *)sample_of(
                                                                              task, &task->in[2], first, y)
                                                                        : seconds;
    if (rule == VP_FIND_PEAKS)
        kind == I32   ? classify_i32(own, INT32_MIN, found, count, out)
        : kind == F32 ? classify_f32(own, -INFINITY, found, count, out)
                      : classify_f64(own, -INFINITY, found, count, out);
    for (int64_t i = 0; i < count && rule == VP_SPOIL_PEAKS; i++)
        out[i] = (uint8_t)(classes[i] | (found[i] & (classes[i] != 0)) * VP_SPOILING_CLASS);
    for (int64_t i = 0; i < count && rule == VP_LINK_LEVELS; i++)
        ((int32_t *)out)[i] =
            (((seeds[i] > 0) | (found[i] < 0)) ? ~VP_STARTING_STATE : found[i]) & -(seeds[i] >= 0);
    for (int64_t i = 0; i < count && rule == VP_LINK_UPWARDS; i++) {
        const int32_t link = found[i] & -(seconds[i] != 0);
        ((int32_t *)out)[i] = seeds[i] > 0 ? ~seeds[i] : link;
    }
}

INLINE void do_piece(const vp_task *task, lane_type kind, int rule, int64_t first, int64_t y, int64_t count) {
    const vp_op *op = task->op;
    const vp_view *a = task->in, *b = &task->in[1];
    const bool reads_seconds = rule == VP_SPOIL_PEAKS || rule == VP_LINK_UPWARDS;
    const int64_t channels = a->channels, start = task->out->rect.x * channels + first;
    const samples own = {sample_of(task, a, first, y), reads_seconds ? sample_of(task, b, first, y) : NULL};
    int32_t found[PIECE], best_seconds[PIECE];
    double best_heights[PIECE];
    memset(found, 0, count * sizeof *found);
    if (rule == VP_LINK_UPWARDS) {
        memcpy(best_heights, own.heights, count * size_of(kind));
        memcpy(best_seconds, own.seconds, count * sizeof *best_seconds);
    }
    for (int near = 0; near < VP_CUBE; near++) {
        const int dx = vp_offset_along(near, VP_X), dy = vp_offset_along(near, VP_Y),
                  dz = vp_offset_along(near, VP_Z);
        if (!vp_touches(near, VP_SPACE_AXES, vp_flood_of(op)->connectivity == VP_FACES) ||
            (uint64_t)(y + dy) >= (uint64_t)op->input.height ||
            (uint64_t)(task->out->z.start + dz) >= (uint64_t)vp_max(op->input.depth, 1))
            continue;
        const int64_t from = vp_clamp(-dx * channels - start, 0, count),
                      end = vp_min(count, (op->input.width - dx) * channels - start),
                      shift = from + dx * channels;
        const samples others = {own.heights + dy * a->row_stride + dz * a->z.stride + shift * size_of(kind),
                                reads_seconds ? own.seconds + dy * b->row_stride + dz * b->z.stride +
                                                    shift * b->channel_stride
                                              : NULL};
        const void *heights = own.heights + from * size_of(kind);
        void *best = (uint8_t *)best_heights + from * size_of(kind);
        kind == I32
            ? meet_i32(rule, near, heights, others, end - from, found + from, best, best_seconds + from)
        : kind == F32
            ? meet_f32(rule, near, heights, others, end - from, found + from, best, best_seconds + from)
            : meet_f64(rule, near, heights, others, end - from, found + from, best, best_seconds + from);
    }
    finish_piece(task, kind, rule, found, first, y, count);
}

INLINE void do_rows(const vp_task *task, lane_type kind) {
    const int rule = vp_flood_of(task->op)->rule;
    const vp_rect rect = task->out->rect;
    for (int64_t y = rect.y, width = rect.width * task->out->channels; y < vp_bottom(rect); y++) {
        for (int64_t first = 0; first < width; first += PIECE) {
            const int64_t count = vp_min(PIECE, width - first);
            switch (rule) {
            case VP_FIND_PEAKS: do_piece(task, kind, VP_FIND_PEAKS, first, y, count); break;
            case VP_SPOIL_PEAKS: do_piece(task, kind, VP_SPOIL_PEAKS, first, y, count); break;
            case VP_LINK_LEVELS: do_piece(task, kind, VP_LINK_LEVELS, first, y, count); break;
            default: do_piece(task, kind, VP_LINK_UPWARDS, first, y, count);
            }
        }
    }
}

static bool run_neighbours(const vp_task *task) {
    const vastpix_type type = task->in->type;
    type == VASTPIX_I32 ? do_rows(task, I32) : type == VASTPIX_F32 ? do_rows(task, F32) : do_rows(task, F64);
    return true;
}

static double nanoseconds(const vp_op *op) {
    return 0.3 * vp_flooded_axes(op) * (vp_flood_of(op)->connectivity == VP_FULL ? vp_flooded_axes(op) : 1);
}

CPU_KERNEL(neighbours) = {.run = run_neighbours, .nanoseconds = nanoseconds};
