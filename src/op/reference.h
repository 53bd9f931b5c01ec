/* Helpers for the scalar references, which work in doubles and favour plainness over speed. */
#ifndef VP_REFERENCE_H
#define VP_REFERENCE_H

#include "op/border.h"

typedef struct {
    int64_t x, y;
    int channel;
    int64_t plane; /* counted from the first of a task */
} vp_point;

#define VP_FOR_EACH_POINT(point, area, channel_count) \
    for (vp_point point = {.x = (area).x, .y = (area).y}; (point).y < vp_bottom(area); (point).y++) \
        for ((point).x = (area).x; (point).x < vp_right(area); (point).x++) \
            for ((point).channel = 0; (point).channel < (channel_count); (point).channel++)

/* The same, in every plane of a view. */
#define VP_FOR_EACH_SAMPLE(point, view, channel_count) \
    for (vp_point point = {0}; (point).plane < (view)->z.length; (point).plane++) \
        for ((point).y = (view)->rect.y; (point).y < vp_bottom((view)->rect); (point).y++) \
            for ((point).x = (view)->rect.x; (point).x < vp_right((view)->rect); (point).x++) \
                for ((point).channel = 0; (point).channel < (channel_count); (point).channel++)

/* Sets `near` to neighbour `index` of the 27 around a point, in the order of the samples. False if that is
 * the point itself, lies outside the view, or with `only_faces` shares no face with it. */
static inline bool vp_find_neighbour(const vp_view *view, vp_point at, int index, bool only_faces,
                                     vp_point *near) {
    const int dx = index % 3 - 1, dy = index / 3 % 3 - 1, dz = index / 9 - 1,
              steps = dx * dx + dy * dy + dz * dz;
    *near = (vp_point){.x = at.x + dx, .y = at.y + dy, .channel = at.channel, .plane = at.plane + dz};
    return steps && (steps == 1 || !only_faces) && near->x >= view->rect.x &&
           near->x < vp_right(view->rect) && near->y >= view->rect.y && near->y < vp_bottom(view->rect) &&
           near->plane >= 0 && near->plane < view->z.length;
}

#define VP_FOR_EACH_NEIGHBOUR(near, point, view, only_faces) \
    for (vp_point near = {0}, near##_count = {0}; near##_count.x < 27; near##_count.x++) \
        if (vp_find_neighbour(view, point, (int)near##_count.x, only_faces, &(near)))

static inline vp_point vp_in_channel(vp_point at, int channel) {
    at.channel = channel;
    return at;
}

static inline uint8_t *vp_sample_at(const vp_view *view, vp_point at) {
    return vp_at(view, at.x, at.y) + at.channel * view->channel_stride + at.plane * view->z.stride;
}

static inline double vp_get(const vp_view *view, vp_point at) {
    return vp_load(view->type, vp_sample_at(view, at));
}

static inline void vp_put(const vp_view *view, vp_point at, double value) {
    vp_store(view->type, vp_sample_at(view, at), value);
}

/* The input at an offset from `at`, by the step's border rule. */
double vp_neighbour_in_volume(const vp_task *task, vp_point at, int64_t dx, int64_t dy, int64_t dz);

static inline double vp_neighbour(const vp_task *task, vp_point at, int64_t dx, int64_t dy) {
    return vp_neighbour_in_volume(task, at, dx, dy, 0);
}

/* Stores formula(task, point) at every point of the output, or 0 where border=blank says so. */
bool vp_apply(const vp_task *task, double (*formula)(const vp_task *task, vp_point at));

/* The same without borders, for an output of any shape. */
bool vp_apply_to_all(const vp_task *task, double (*formula)(const vp_task *task, vp_point at));

/* Runs each op's reference on the result of the one before. The task covers the whole array. */
bool vp_chain_references(const vp_task *task, const vp_op *ops, int count);

/* Rounds an operation's result to f32 if `single`. For + - * / and sqrt that equals f32 arithmetic. */
static inline double vp_rounded(bool single, double value) {
    return single ? (float)value : value;
}

/* A sample of the first operand; NaN if the op skips it. */
static inline double vp_unskipped(const vp_task *task, vp_point at) {
    const double sample = vp_get(&task->in[0], at);
    return task->op->skips && vp_is_within(task->op->skipped, sample) ? NAN : sample;
}

#endif
