/* Helpers for the scalar references, which work in doubles and favour plainness over speed. */
#ifndef VP_REFERENCE_H
#define VP_REFERENCE_H

#include "op/border.h"

typedef struct {
    int64_t x, y;
    int channel;
} vp_point;

#define VP_FOR_EACH_POINT(point, area, channel_count) \
    for (vp_point point = {.x = (area).x, .y = (area).y, .channel = 0}; (point).y < vp_bottom(area); \
         (point).y++) \
        for ((point).x = (area).x; (point).x < vp_right(area); (point).x++) \
            for ((point).channel = 0; (point).channel < (channel_count); (point).channel++)

static inline double vp_get(const vp_view *view, vp_point at) {
    return vp_load(view->type, vp_at(view, at.x, at.y) + at.channel * view->channel_stride);
}

static inline void vp_put(const vp_view *view, vp_point at, double value) {
    vp_store(view->type, vp_at(view, at.x, at.y) + at.channel * view->channel_stride, value);
}

/* The input at an offset from `at`, by the step's border rule. */
double vp_neighbour(const vp_task *task, vp_point at, int64_t dx, int64_t dy);

/* Stores formula(task, point) at every point of the output, or 0 where border=blank says so. */
bool vp_apply(const vp_task *task, double (*formula)(const vp_task *task, vp_point at));

/* Runs each op's reference on the result of the one before. The task covers the whole array. */
bool vp_chain_references(const vp_task *task, const vp_op *ops, int count);

/* Rounds an operation's result to f32 if `single`. For + - * / and sqrt that equals f32 arithmetic. */
static inline double vp_rounded(bool single, double value) {
    return single ? (float)value : value;
}

#endif
