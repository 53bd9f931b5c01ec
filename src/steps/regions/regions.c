#include "steps/regions/regions.h"

#include "op/reference.h"

#include <stdlib.h>

/* Lists the region of `start` in `found`, and returns its size. */
static int64_t flood(const vp_task *task, vp_point start, bool *seen, vp_point *found) {
    vp_rect rect = task->out->rect;
    int64_t count = 0;
    found[count++] = start;
    seen[(start.y - rect.y) * rect.width + start.x - rect.x] = true;
    for (int64_t next = 0; next < count; next++) {
        vp_rect around = vp_intersect(rect, (vp_rect){found[next].x - 1, found[next].y - 1, 3, 3});
        VP_FOR_EACH_POINT(near, around, 1) {
            vp_point at = {.x = near.x, .y = near.y, .channel = start.channel};
            bool *was_seen = &seen[(at.y - rect.y) * rect.width + at.x - rect.x];
            if (!*was_seen && vp_get(&task->in[0], at) != 0) {
                *was_seen = true;
                found[count++] = at;
            }
        }
    }
    return count;
}

static void judge(const vp_task *task, const vp_point *region, int64_t count) {
    bool is_edge = task->op->step == &vp_step_hysteresis;
    int64_t weight = 0;
    for (int64_t i = 0; i < count; i++)
        weight += !is_edge || vp_get(&task->in[0], region[i]) == VP_STRONG_EDGE;
    for (int64_t i = 0; i < count; i++)
        vp_put(task->out, region[i],
               weight < vp_regions_of(task->op)->min ? 0
               : is_edge                             ? VP_STRONG_EDGE
                                                     : vp_get(&task->in[0], region[i]));
}

/* The task covers the whole array. */
static bool regions_reference(const vp_task *task) {
    vp_rect rect = task->out->rect;
    int64_t area = rect.width * rect.height;
    bool *seen = calloc(area, task->out->channels);
    vp_point *found = malloc(area * sizeof *found);
    bool done = seen && found;
    VP_FOR_EACH_POINT(at, rect, done ? task->out->channels : 0) {
        bool *in_channel = seen + at.channel * area;
        if (vp_get(&task->in[0], at) == 0)
            vp_put(task->out, at, 0);
        else if (!in_channel[(at.y - rect.y) * rect.width + at.x - rect.x])
            judge(task, found, flood(task, at, in_channel, found));
    }
    free(seen);
    free(found);
    return done;
}

static vastpix_status bind_despeckle(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    vp_regions_of(op)->min = vp_max(vp_regions_of(op)->min, 1);
    return VASTPIX_OK;
}

const vp_step vp_step_despeckle = {
    .info = {.name = "despeckle",
             .help = "Set small regions of non-zero samples to 0.",
             .example = "threshold despeckle min=20"},
    .params =
        (const vp_param[]){VP_REQUIRED_PARAM(vp_region_params, min, VP_PARAM_SAMPLES, "N",
                                             "the fewest samples of a region that stays; corners connect"),
                           VP_END_OF_PARAMS},
    .keeps_meaning = true,
    .bind = bind_despeckle,
    .work = VP_SEAM,
    .solver = &vp_region_forest,
    .reference = regions_reference,
    VP_KERNELS(regions),
};

const vp_step vp_step_hysteresis = {
    .info = {.name = "hysteresis"},
    .work = VP_SEAM,
    .solver = &vp_region_forest,
    .reference = regions_reference,
    VP_KERNELS(regions),
};
