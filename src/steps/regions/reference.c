/* The scalar reference of all steps on regions: a flood from each first sample. */
#include "op/reference.h"
#include "steps/regions/regions.h"

static bool *mark_of(const vp_view *view, bool *seen, vp_point at) {
    return &seen[((at.plane * view->rect.height + at.y - view->rect.y) * view->rect.width + at.x -
                  view->rect.x) *
                     view->channels +
                 at.channel];
}

static bool is_member(const vp_task *task, vp_point at) {
    return (vp_get(task->in, at) == 0) == (vp_regions_of(task->op)->by == VP_BY_ZEROS);
}

/* Lists the region of `start` in `found`, and returns its size. */
static int64_t flood(const vp_task *task, vp_point start, bool *seen, vp_point *found) {
    const vp_region_params *params = vp_regions_of(task->op);
    int64_t count = 0;
    found[count++] = start;
    *mark_of(task->out, seen, start) = true;
    for (int64_t next = 0; next < count; next++) {
        VP_FOR_EACH_NEIGHBOUR(at, found[next], task->out, params->connectivity == VP_FACES) {
            bool *was_seen = mark_of(task->out, seen, at);
            if (!*was_seen && is_member(task, at) &&
                (params->by != VP_BY_VALUE || vp_get(task->in, at) == vp_get(task->in, start))) {
                *was_seen = true;
                found[count++] = at;
            }
        }
    }
    return count;
}

static int64_t weight_of(const vp_task *task, vp_point at) {
    const vp_region_params *params = vp_regions_of(task->op);
    const vastpix_shape *shape = &task->op->input;
    const double sample = vp_get(task->in, at);
    const bool is_on_edge = at.x == 0 || at.x == shape->width - 1 ||
                            (!shape->is_signal && (at.y == 0 || at.y == shape->height - 1)) ||
                            (shape->depth && (at.plane == 0 || at.plane == shape->depth - 1));
    if (task->op->step == &vp_step_hysteresis)
        return sample == VP_STRONG_EDGE;
    if (params->by == VP_BY_CLASS)
        return sample == VP_SPOILING_CLASS ? VP_HUGE : sample == VP_WEIGHTY_CLASS;
    return params->edge == VP_DROPS_EDGE && is_on_edge ? VP_HUGE : 1;
}

static void sift(const vp_task *task, const vp_point *region, int64_t count) {
    const vp_region_params *params = vp_regions_of(task->op);
    const bool gives_mask = task->op->step == &vp_step_hysteresis || params->by >= VP_BY_ZEROS;
    int64_t weight = 0;
    for (int64_t i = 0; i < count; i++)
        weight = vp_add(weight, weight_of(task, region[i]));
    const bool is_kept = weight >= params->min && weight < params->limit;
    for (int64_t i = 0; i < count; i++)
        vp_put(task->out, region[i], !is_kept ? 0 : gives_mask ? 255 : vp_get(task->in, region[i]));
}

bool vp_regions_reference(const vp_task *task) {
    const int64_t pixels = task->out->rect.width * task->out->rect.height * task->out->z.length;
    bool *seen = calloc(pixels, task->out->channels);
    vp_point *found = malloc(pixels * sizeof *found);
    int32_t labels[VP_MAX_CHANNELS] = {0};
    const bool done = seen && found;
    VP_FOR_EACH_SAMPLE(at, task->out, done ? task->out->channels : 0) {
        if (!is_member(task, at)) {
            vp_put(task->out, at, vp_regions_of(task->op)->by == VP_BY_ZEROS ? 255 : 0);
        } else if (*mark_of(task->out, seen, at)) {
            continue;
        } else if (vp_numbers_regions(task->op)) {
            labels[at.channel]++;
            for (int64_t i = flood(task, at, seen, found); i--;)
                vp_put(task->out, found[i], labels[at.channel]);
        } else {
            sift(task, found, flood(task, at, seen, found));
        }
    }
    free(seen);
    free(found);
    return done;
}
