#include "steps/regions/regions.h"

#include "op/reference.h"
#include "steps/missing/missing.h"

#include <stdlib.h>

static bool *mark_of(const vp_view *view, bool *seen, vp_point at) {
    return &seen[((at.plane * view->rect.height + at.y - view->rect.y) * view->rect.width + at.x -
                  view->rect.x) *
                     view->channels +
                 at.channel];
}

/* Lists the region of `start` in `found`, and returns its size. */
static int64_t flood(const vp_task *task, vp_point start, bool *seen, vp_point *found) {
    int64_t count = 0;
    found[count++] = start;
    *mark_of(task->out, seen, start) = true;
    for (int64_t next = 0; next < count; next++) {
        vp_rect around = vp_intersect(task->out->rect, (vp_rect){found[next].x - 1, found[next].y - 1, 3, 3});
        for (int64_t plane = vp_max(found[next].plane - 1, 0);
             plane < vp_min(found[next].plane + 2, task->out->z.length); plane++) {
            VP_FOR_EACH_POINT(near, around, 1) {
                vp_point at = {.x = near.x, .y = near.y, .channel = start.channel, .plane = plane};
                bool *was_seen = mark_of(task->out, seen, at);
                if (!*was_seen && vp_get(&task->in[0], at) != 0) {
                    *was_seen = true;
                    found[count++] = at;
                }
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
    const int64_t pixels = task->out->rect.width * task->out->rect.height * task->out->z.length;
    bool *seen = calloc(pixels, task->out->channels);
    vp_point *found = malloc(pixels * sizeof *found);
    bool done = seen && found;
    VP_FOR_EACH_SAMPLE(at, task->out, done ? task->out->channels : 0) {
        if (vp_get(&task->in[0], at) == 0)
            vp_put(task->out, at, 0);
        else if (!*mark_of(task->out, seen, at))
            judge(task, found, flood(task, at, seen, found));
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

static vp_holed despeckle_holed(vp_graph *graph, const vp_holed_op *holed) {
    return vp_with_samples(holed->in[0],
                           vp_add_node(graph, holed->op, VP_OPERANDS(vp_add_filled(graph, holed->in[0], 0))));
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
    .clears = true,
    .keeps_masks = true,
    .spans_planes = true,
    .bind = bind_despeckle,
    .lower_holed = despeckle_holed,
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
