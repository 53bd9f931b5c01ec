#include "steps/wavelet/wavelet.h"

#include "steps/threshold/threshold.h"

#include <math.h>
#include <stdlib.h>

#define LEVELS_PARAM VP_COUNT_PARAM(levels, 16, "2", "how many scales")

static double prediction(const vp_op *op, const vp_view *parents, vp_point at, int64_t span) {
    const int64_t xs[2] = {at.x - (at.x & span), vp_far_parent(at.x, span, op->input.width)};
    const int64_t ys[2] = {at.y - (at.y & span), vp_far_parent(at.y, span, op->input.height)};
    bool single = parents->type == VASTPIX_F32;
    double sum = vp_get(parents, (vp_point){xs[0], ys[0], at.channel});
    for (int i = 1; i < 4; i++)
        sum = vp_rounded(single, sum + vp_get(parents, (vp_point){xs[i % 2], ys[i / 2], at.channel}));
    return vp_is_float(parents->type) ? vp_rounded(single, sum / 4) : floor(sum / 4);
}

static bool is_kept(const vp_op *op, vp_point at) {
    return vp_wavelet_span(at.x | at.y, op->params.levels) >> op->params.levels;
}

static double wrapped(vastpix_type type, double value) {
    return type == VASTPIX_I32 ? (int32_t)(uint32_t)(int64_t)value : value;
}

static double magnitude_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    if (is_kept(op, at))
        return NAN;
    double predicted = prediction(op, &task->a, at, vp_wavelet_span(at.x | at.y, op->params.levels));
    return fabs(vp_rounded(op->input.type == VASTPIX_F32, vp_get(&task->a, at) - predicted));
}

double vp_wavelet_at(const vp_task *task, const vp_view *parents, vp_point at) {
    const vp_op *op = task->op;
    if (is_kept(op, at) && task->b.data)
        return vp_get(&task->b, (vp_point){at.x / VP_LATTICE, at.y / VP_LATTICE, at.channel});
    if (op->step->id == VP_STEP_wavelet_detail)
        return magnitude_at(task, at);
    double sample = vp_get(&task->a, at);
    if (is_kept(op, at))
        return sample;
    double predicted = prediction(op, parents, at, vp_wavelet_span(at.x | at.y, op->params.levels));
    return wrapped(op->input.type, op->step->id == VP_STEP_ifsdwt ? sample + predicted : sample - predicted);
}

static double forward_at(const vp_task *task, vp_point at) {
    return vp_wavelet_at(task, &task->a, at);
}

static bool forward_reference(const vp_task *task) {
    return vp_apply(task, forward_at);
}

vp_rect vp_wavelet_hull(const vp_op *op, vp_rect rect) {
    int64_t cell = (int64_t)1 << op->params.levels, x = rect.x / cell * cell, y = rect.y / cell * cell;
    vp_rect hull = {x, y, vp_round_up(vp_right(rect) - 1, cell) + 1 - x,
                    vp_round_up(vp_bottom(rect) - 1, cell) + 1 - y};
    return vp_intersect(hull, vp_whole(&op->input));
}

static bool inverse_reference(const vp_task *task) {
    const vp_op *op = task->op;
    vp_rect hull = vp_wavelet_hull(op, task->out.rect);
    void *memory = calloc(vp_max(hull.width * hull.height, 1), vp_pixel_bytes(&op->output));
    if (!memory)
        return false;
    vp_view done = vp_packed_view(memory, &op->output, hull, 0);
    for (int64_t span = (int64_t)1 << op->params.levels; span; span /= 2) {
        VP_FOR_EACH_POINT(at, hull, done.channels) {
            if (vp_wavelet_span(at.x | at.y, op->params.levels) == span)
                vp_put(&done, at, vp_wavelet_at(task, &done, at));
        }
    }
    done = vp_subview(&done, task->out.rect);
    vp_copy_view(&task->out, &done);
    free(memory);
    return true;
}

static bool edges_reference(const vp_task *task) {
    return vp_threshold_reference(task, magnitude_at);
}

static vastpix_status bind_wavelet(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    static const vastpix_type magnitudes[VP_TYPE_COUNT] = {VASTPIX_U8,  VASTPIX_U16, VASTPIX_U16,
                                                           VASTPIX_F64, VASTPIX_F32, VASTPIX_F64};
    int64_t cell = (int64_t)1 << op->params.levels;
    op->halo_x = op->step->id == VP_STEP_ifsdwt ? cell - 1 : cell / 2;
    op->halo_y = op->input.is_signal ? 0 : op->halo_x;
    switch (op->step->id) {
    case VP_STEP_fsdwt: op->output.type = vp_signed_type(op->input.type); break;
    case VP_STEP_wavelet_detail: op->output.type = magnitudes[op->input.type]; break;
    case VP_STEP_wavelet_edges: op->output.type = VASTPIX_U8; break;
    default: break;
    }
    return VASTPIX_OK;
}

static const vp_param transform_params[] = {LEVELS_PARAM, {.limit = 0}};

const vp_step vp_step_fsdwt = {
    .info = {"fsdwt", "Faber-Schauder wavelet transform; each coefficient takes its pixel's place.",
             "fsdwt levels=3"},
    .id = VP_STEP_fsdwt,
    .params = transform_params,
    .bind = bind_wavelet,
    .reference = forward_reference,
};

const vp_step vp_step_ifsdwt = {
    .info = {"ifsdwt", "The inverse of fsdwt with the same levels; exact for integers.",
             "fsdwt levels=3 ifsdwt levels=3"},
    .id = VP_STEP_ifsdwt,
    .params = transform_params,
    .bind = bind_wavelet,
    .reference = inverse_reference,
};

const vp_step vp_step_wavelet_edges = {
    .info = {"wavelet_edges", "A u8 mask: 255 where a detail coefficient of fsdwt is larger than the level.",
             "wavelet_edges levels=2 level=otsu"},
    .id = VP_STEP_wavelet_edges,
    .params = (const vp_param[]){LEVELS_PARAM, VP_LEVEL_PARAM, {.limit = 0}},
    .bind = bind_wavelet,
    .reference = edges_reference,
};

const vp_step vp_step_wavelet_detail = {
    .info = {.name = "wavelet_detail"},
    .id = VP_STEP_wavelet_detail,
    .params = transform_params,
    .bind = bind_wavelet,
    .reference = forward_reference,
};
