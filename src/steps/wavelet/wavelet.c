#include "steps/wavelet/wavelet.h"

#include "steps/missing/missing.h"
#include "steps/pointwise/pointwise.h"

#include <math.h>
#include <stdlib.h>

#define LEVELS_PARAM VP_COUNT_PARAM(vp_wavelet_params, levels, 16, "2", "how many scales")

static double prediction(const vp_op *op, const vp_view *parents, vp_point at, int64_t span) {
    const int64_t xs[2] = {at.x - (at.x & span), vp_far_parent(at.x, span, op->input.width)};
    const int64_t ys[2] = {at.y - (at.y & span), vp_far_parent(at.y, span, op->input.height)};
    bool single = parents->type == VASTPIX_F32;
    double sum =
        vp_get(parents, (vp_point){.x = xs[0], .y = ys[0], .channel = at.channel, .plane = at.plane});
    for (int i = 1; i < 4; i++)
        sum = vp_rounded(single, sum + vp_get(parents, (vp_point){.x = xs[i % 2],
                                                                  .y = ys[i / 2],
                                                                  .channel = at.channel,
                                                                  .plane = at.plane}));
    return vp_is_float(parents->type) ? vp_rounded(single, sum / 4) : floor(sum / 4);
}

static bool is_kept(const vp_op *op, vp_point at) {
    return vp_wavelet_span(at.x | at.y, vp_wavelet_of(op)->levels) >> vp_wavelet_of(op)->levels;
}

static double wrapped(vastpix_type type, double value) {
    return type == VASTPIX_I32 ? (int32_t)(uint32_t)(int64_t)value : value;
}

static double magnitude_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    if (is_kept(op, at))
        return NAN;
    double predicted =
        prediction(op, &task->in[0], at, vp_wavelet_span(at.x | at.y, vp_wavelet_of(op)->levels));
    return fabs(vp_rounded(op->input.type == VASTPIX_F32, vp_get(&task->in[0], at) - predicted));
}

double vp_wavelet_at(const vp_task *task, const vp_view *parents, vp_point at) {
    const vp_op *op = task->op;
    if (is_kept(op, at) && task->in[1].data)
        return vp_get(&task->in[1],
                      (vp_point){.x = at.x / VP_LATTICE, .y = at.y / VP_LATTICE, .channel = at.channel});
    if (op->step == &vp_step_wavelet_detail)
        return magnitude_at(task, at);
    double sample = vp_get(&task->in[0], at);
    if (is_kept(op, at))
        return sample;
    double predicted = prediction(op, parents, at, vp_wavelet_span(at.x | at.y, vp_wavelet_of(op)->levels));
    return wrapped(op->input.type, op->step == &vp_step_ifsdwt ? sample + predicted : sample - predicted);
}

static double forward_at(const vp_task *task, vp_point at) {
    return vp_wavelet_at(task, &task->in[0], at);
}

static bool forward_reference(const vp_task *task) {
    return vp_apply(task, forward_at);
}

vp_rect vp_wavelet_hull(const vp_op *op, vp_rect rect) {
    int64_t cell = (int64_t)1 << vp_wavelet_of(op)->levels, x = rect.x / cell * cell,
            y = rect.y / cell * cell;
    vp_rect hull = {x, y, vp_round_up(vp_right(rect) - 1, cell) + 1 - x,
                    vp_round_up(vp_bottom(rect) - 1, cell) + 1 - y};
    return vp_intersect(hull, vp_whole(&op->input));
}

static bool inverse_reference(const vp_task *task) {
    const vp_op *op = task->op;
    vp_rect hull = vp_wavelet_hull(op, task->out->rect);
    void *memory = calloc(vp_max(hull.width * hull.height, 1), vp_pixel_bytes(&op->output));
    if (!memory)
        return false;
    vp_view done = vp_packed_view(memory, &op->output, hull, 0);
    for (int64_t span = (int64_t)1 << vp_wavelet_of(op)->levels; span; span /= 2) {
        VP_FOR_EACH_POINT(at, hull, done.channels) {
            if (vp_wavelet_span(at.x | at.y, vp_wavelet_of(op)->levels) == span)
                vp_put(&done, at, vp_wavelet_at(task, &done, at));
        }
    }
    done = vp_subview(&done, task->out->rect);
    vp_copy_view(task->out, &done);
    free(memory);
    return true;
}

static bool edges_reference(const vp_task *task) {
    return vp_threshold_reference(task, &(vp_threshold_params){.level = vp_wavelet_of(task->op)->level},
                                  magnitude_at);
}

static vastpix_status bind_wavelet(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    static const vastpix_type magnitudes[VP_TYPE_COUNT] = {VASTPIX_U8,  VASTPIX_U16, VASTPIX_U16,
                                                           VASTPIX_F64, VASTPIX_F32, VASTPIX_F64};
    int64_t cell = (int64_t)1 << vp_wavelet_of(op)->levels;
    op->halo_x = op->step == &vp_step_ifsdwt ? cell - 1 : cell / 2;
    op->halo_y = op->input.is_signal ? 0 : op->halo_x;
    if (op->step == &vp_step_fsdwt)
        op->output.type = vp_signed_type(op->input.type);
    if (op->step == &vp_step_wavelet_detail)
        op->output.type = magnitudes[op->input.type];
    return VASTPIX_OK;
}

static vastpix_status bind_edges(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->output.type = VASTPIX_U8;
    return VASTPIX_OK;
}

static void lattice_needs(const vp_op *op, int operand, bool anywhere, vp_box *box) {
    (void)op, (void)operand, (void)anywhere;
    const vp_rect rect = vp_plane_of(box);
    vp_set_plane(box, (vp_rect){rect.x * VP_LATTICE, rect.y * VP_LATTICE, (rect.width - 1) * VP_LATTICE + 1,
                                (rect.height - 1) * VP_LATTICE + 1});
}

static bool copy_lattice(const vp_task *task, int index, vp_view *to, vp_view *from) {
    *to = *task->out;
    const vp_view first =
        vp_subview(task->in, (vp_rect){to->rect.x * VP_LATTICE, to->rect.y * VP_LATTICE, 1, 1});
    *from = vp_lattice_view(first, to->rect);
    return index == 0;
}

/* Every VP_LATTICE-th sample of each axis. */
static const vp_step lattice_step = {
    .info = {.name = "lattice"}, .needs = lattice_needs, .copy = copy_lattice};

/* A box needs its halo of the samples, and the anchors at the corners of every square of the lattice that it
 * touches. */
static void wavelet_needs(const vp_op *op, int operand, bool anywhere, vp_box *box) {
    (void)anywhere;
    const vp_rect rect = vp_plane_of(box);
    const vp_rect anchors = {rect.x / VP_LATTICE, rect.y / VP_LATTICE,
                             vp_ceil_div(rect.width, VP_LATTICE) + 2,
                             vp_ceil_div(rect.height, VP_LATTICE) + 2};
    vp_set_plane(box, operand ? anchors : vp_grow(rect, op->halo_x, op->halo_y));
}

static int add_levels(vp_graph *graph, const vp_step *step, int levels, int source) {
    vp_op op = vp_new_op(step, vp_shape_of(graph, source)), lattice = vp_new_op(&lattice_step, &op.input);
    vp_wavelet_of(&op)->levels = (int)vp_min(levels, VP_WAVELET_LEVELS);
    bind_wavelet(&op, NULL, NULL);
    lattice.output.width = vp_ceil_div(op.input.width, VP_LATTICE);
    lattice.output.height = vp_ceil_div(op.input.height, VP_LATTICE);
    if (levels <= VP_WAVELET_LEVELS || (lattice.output.width <= 1 && lattice.output.height <= 1))
        return vp_add_node(graph, &op, VP_OPERANDS(source));
    const int anchors = add_levels(graph, step, levels - VP_WAVELET_LEVELS,
                                   vp_stored(graph, vp_add_node(graph, &lattice, VP_OPERANDS(source))));
    return vp_add_node(graph, &op, VP_OPERANDS(source, anchors));
}

static int lower_transform(vp_graph *graph, const vp_op *op, vp_operands operands) {
    return add_levels(graph, op->step, vp_wavelet_of(op)->levels, operands.values[0]);
}

/* From i32, a kept sample's magnitude is NaN instead of 0. */
static int add_details(vp_graph *graph, const vp_op *op, int source, bool keeps_nan) {
    if (keeps_nan && !vp_is_float(op->input.type))
        source = vp_as_type(graph, source, VASTPIX_I32);
    return add_levels(graph, &vp_step_wavelet_detail, vp_wavelet_of(op)->levels, source);
}

static int add_threshold(vp_graph *graph, const vp_op *op, int detail) {
    const vp_wavelet_params *params = vp_wavelet_of(op);
    vp_op threshold = vp_new_op(&vp_step_threshold, vp_shape_of(graph, detail));
    const int64_t spacing = (int64_t)1 << params->levels,
                  kept = vp_ceil_div(op->input.width, spacing) * vp_ceil_div(op->input.height, spacing) *
                         vp_max(op->input.depth, 1) * vp_pooled_items(op);
    threshold.params.over = op->params.over;
    *vp_threshold_of(&threshold) =
        (vp_threshold_params){.level = params->level,
                              .whole_numbers = !vp_is_float(op->input.type),
                              .ignored_zeros = vp_is_float(threshold.input.type) ? 0 : kept};
    return vp_add_step(graph, &threshold, VP_OPERANDS(detail));
}

/* Under a negative level a kept sample's 0 would count as an edge. */
static int lower_edges(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const vp_level level = vp_wavelet_of(op)->level;
    return add_threshold(graph, op,
                         add_details(graph, op, operands.values[0], !level.method && level.value < 0));
}

static vp_holed edges_holed(vp_graph *graph, const vp_holed_op *holed) {
    const int reached = add_levels(graph, &vp_step_fsdwt, vp_wavelet_of(holed->op)->levels,
                                   vp_add_probe(graph, holed->in[0]));
    const vp_holed detail = vp_under_nans(add_details(graph, holed->op, holed->in->samples, true), reached);
    return vp_with_samples(detail, add_threshold(graph, holed->op, vp_add_nans(graph, detail)));
}

static const vp_param transform_params[] = {LEVELS_PARAM, VP_END_OF_PARAMS};

const vp_step vp_step_fsdwt = {
    .info = {.name = "fsdwt",
             .help = "Faber-Schauder wavelet transform; each coefficient takes its pixel's place.",
             .example = "fsdwt levels=3"},
    .params = transform_params,
    .bind = bind_wavelet,
    .lower_holed = vp_probed,
    .lower = lower_transform,
    .needs = wavelet_needs,
    .reference = forward_reference,
    VP_KERNELS(fsdwt),
};

const vp_step vp_step_ifsdwt = {
    .info = {.name = "ifsdwt",
             .help = "The inverse of fsdwt with the same levels; exact for integers.",
             .example = "fsdwt levels=3 ifsdwt levels=3"},
    .params = transform_params,
    .bind = bind_wavelet,
    .lower_holed = vp_probed,
    .lower = lower_transform,
    .needs = wavelet_needs,
    .reference = inverse_reference,
    VP_KERNELS(ifsdwt),
};

const vp_step vp_step_wavelet_edges = {
    .info = {.name = "wavelet_edges",
             .help = "A u8 mask: 255 where a detail coefficient of fsdwt is larger than the level.",
             .example = "wavelet_edges levels=2 level=otsu"},
    .params = (const vp_param[]){LEVELS_PARAM,
                                 VP_LEVEL_PARAM(vp_wavelet_params, "otsu|NUMBER",
                                                "a number, or Otsu's choice for each channel"),
                                 VP_OVER_PARAM, VP_END_OF_PARAMS},
    .spans_planes = true,
    .bind = bind_edges,
    .lower_holed = edges_holed,
    .lower = lower_edges,
    .reference = edges_reference,
};

const vp_step vp_step_wavelet_detail = {
    .info = {.name = "wavelet_detail"},
    .needs = wavelet_needs,
    .reference = forward_reference,
    VP_KERNELS(wavelet_detail),
};
