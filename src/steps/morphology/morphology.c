#include "steps/morphology/morphology.h"

#include "op/reference.h"
#include "steps/missing/mend.h"

#include <math.h>

int64_t vp_half_chord(const vp_op *op, int64_t dy) {
    return dy && vp_morphology_of(op)->shape == VP_CROSS ? 0
                                                         : vp_max(vp_half_of_chord(op->halo_x, dy * dy), 0);
}

static bool holds(const vp_op *op, int64_t dx, int64_t dy, int64_t dz) {
    const int shape = vp_morphology_of(op)->shape;
    return shape == VP_RECT || (shape == VP_CROSS ? !dx + !dy + !dz >= 2
                                                  : dx * dx + dy * dy + dz * dz <= op->halo_x * op->halo_x);
}

static vastpix_status list_chords(vp_op *op, vp_arena *arena, vastpix_error *error) {
    const int32_t radius = (int32_t)op->halo_x;
    vp_chord *chords = vp_arena_alloc(arena, vp_window_area(op) + 1, sizeof *chords), *next = chords;
    if (!chords)
        return vp_no_memory(error);
    for (int32_t half = radius; half >= 0; half--)
        for (int32_t dz = -radius; dz <= radius; dz++)
            for (int32_t dy = -radius; dy <= radius; dy++)
                if (holds(op, half, dy, dz) && (half == radius || !holds(op, half + 1, dy, dz)))
                    *next++ = (vp_chord){.dy = dy, .dz = dz, .half = half};
    *next++ = (vp_chord){.half = -1};
    op->constants = chords;
    op->constant_bytes = (next - chords) * (int64_t)sizeof *chords;
    return VASTPIX_OK;
}

static vastpix_status bind_morphology(vp_op *op, vp_arena *arena, vastpix_error *error) {
    VP_TRY(vp_bind_window(op, error));
    if (vp_morphology_of(op)->shape != VP_RECT)
        VP_TRY(vp_check_round(op, "a disk or a cross", error));
    /* What that border repeats is in the window anyway. */
    op->params.border = op->params.border == VP_SHRINK ? VP_NEAREST : op->params.border;
    if (vp_is_line(op))
        vp_morphology_of(op)->shape = VP_RECT;
    if (vp_morphology_of(op)->shape != VP_RECT && op->halo_z)
        VP_TRY(list_chords(op, arena, error));
    op->is_mirrored = op->step == &vp_step_dilate;
    return VASTPIX_OK;
}

static double extreme_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    bool greatest = op->step == &vp_step_dilate;
    uint64_t best = greatest ? 0 : UINT64_MAX;
    vp_rect window = vp_window_rect(op);
    for (int64_t i = 0; i < vp_window_samples(op); i++) {
        const int64_t dx = window.x + i % window.width, dy = window.y + i / window.width % window.height,
                      dz = vp_window_front(op) + i / vp_window_area(op);
        if (!holds(op, dx, dy, dz))
            continue;
        double value = vp_neighbour_in_volume(task, at, dx, dy, dz);
        if (isnan(value))
            return NAN;
        if ((vp_order_key(value) > best) == greatest)
            best = vp_order_key(value);
    }
    return vp_from_order_key(best);
}

static bool extreme_reference(const vp_task *task) {
    return vp_apply(task, extreme_at);
}

/* open or close, as erode and dilate in their order. */
static void split_opening(const vp_op *whole, vp_op parts[2]) {
    for (int i = 0; i < 2; i++) {
        parts[i] = *whole;
        parts[i].is_mirrored = (whole->step == &vp_step_open) == (i == 1);
        parts[i].step = parts[i].is_mirrored ? &vp_step_dilate : &vp_step_erode;
    }
    /* The window and its mirror image together reach one less than a side, even or odd. */
    parts[1].extra_blank_x = whole->params.size.width - 1 - whole->halo_x;
    parts[1].extra_blank_y = whole->params.size.height - 1 - whole->halo_y;
    parts[1].extra_blank_z = whole->params.size.depth - 1 - whole->halo_z;
    if (whole->params.border == VP_BLANK)
        parts[0].params.border = VP_NEAREST;
}

/* A box is a line along z, then one along the rows, and then one down the columns. */
static int lower_extreme(vp_graph *graph, const vp_op *op, vp_operands operands) {
    if (op->halo_z && vp_morphology_of(op)->shape == VP_RECT) {
        vp_op along_z, in_plane;
        vp_split_off_depth(op, &along_z, &in_plane);
        const int line = vp_add_turned(graph, &along_z, operands.values[0]);
        return vp_window_area(op) > 1
                   ? vp_offer_whole(graph, op, lower_extreme(graph, &in_plane, VP_OPERANDS(line)))
                   : line;
    }
    if (vp_is_line(op) || vp_morphology_of(op)->shape != VP_RECT)
        return vp_add_node(graph, op, operands);
    vp_op lines[2] = {*op, *op};
    vp_keep_one_line(&lines[0], true);
    vp_keep_one_line(&lines[1], false);
    return vp_add_halves(graph, op, lines, operands.values[0]);
}

static int lower_opening(vp_graph *graph, const vp_op *op, vp_operands operands) {
    vp_op parts[2];
    split_opening(op, parts);
    const int first = lower_extreme(graph, &parts[0], operands);
    return lower_extreme(graph, &parts[1], VP_OPERANDS(first));
}

static bool can_be_mended(const vp_op *op) {
    const int64_t samples = vp_window_samples(op);
    return vp_morphology_of(op)->shape == VP_RECT && samples % 2 && samples <= VP_MOST_MENDED_RANKS &&
           op->params.border != VP_CONSTANT && op->params.border != VP_BLANK;
}

/* A small window is mended, as a percentile is. For others, a hole gets the value that never wins. */
static vp_holed extreme_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_op *op = holed->op;
    const vp_holed in = holed->in[0];
    if (op->params.nan == VP_NAN_PROPAGATE)
        return vp_propagated_by_window(graph, holed, op, vp_morphology_of(op)->shape);
    if (can_be_mended(op))
        return vp_mended_rank(graph, holed, op->step == &vp_step_dilate ? 100 : 0, false);
    const int samples = lower_extreme(
        graph, op, VP_OPERANDS(vp_add_filled(graph, in, op->step == &vp_step_dilate ? -INFINITY : INFINITY)));
    return op->params.nan == VP_NAN_KEEP
               ? vp_with_samples(in, samples)
               : vp_under_mask(samples, vp_add_reach(graph, op, vp_morphology_of(op)->shape, true,
                                                     vp_add_holes(graph, in)));
}

static vp_holed opening_holed(vp_graph *graph, const vp_holed_op *holed) {
    vp_op parts[2];
    split_opening(holed->op, parts);
    vp_holed_op part = *holed;
    part.op = &parts[0];
    const vp_holed first = extreme_holed(graph, &part);
    part.op = &parts[1];
    part.in = &first;
    return extreme_holed(graph, &part);
}

static bool opening_reference(const vp_task *task) {
    vp_op parts[2];
    split_opening(task->op, parts);
    return vp_chain_references(task, parts, 2);
}

static const vp_param opening_params[] = {VP_MORPHOLOGY_PARAMS, VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"),
                                          VP_END_OF_PARAMS};

static const vp_param extreme_params[] = {VP_MORPHOLOGY_PARAMS,
                                          VP_BORDER_PARAMS(VP_BORDER_NAMES "|shrink", "nearest"),
                                          VP_ALIGN_PARAM, VP_END_OF_PARAMS};

const vp_step vp_step_erode = {
    .info = {.name = "erode",
             .help = "The least sample of each window.",
             .example = "erode size=5 shape=disk"},
    .params = extreme_params,
    .other_names = (const char *const[]){"minimum", NULL},
    .keeps_meaning = true,
    .keeps_masks = true,
    .spans_planes = true,
    .bind = bind_morphology,
    .lower_holed = extreme_holed,
    .lower = lower_extreme,
    .reference = extreme_reference,
    VP_KERNELS(extreme),
};

const vp_step vp_step_dilate = {
    .info = {.name = "dilate", .help = "The greatest sample of each window.", .example = "dilate size=5"},
    .params = extreme_params,
    .other_names = (const char *const[]){"maximum", NULL},
    .keeps_meaning = true,
    .keeps_masks = true,
    .spans_planes = true,
    .bind = bind_morphology,
    .lower_holed = extreme_holed,
    .lower = lower_extreme,
    .reference = extreme_reference,
    VP_KERNELS(extreme),
};

const vp_step vp_step_open = {
    .info = {.name = "open",
             .help = "erode, then dilate: removes bright things that the window does not fit into.",
             .example = "open size=51x1"},
    .params = opening_params,
    .keeps_meaning = true,
    .keeps_masks = true,
    .spans_planes = true,
    .bind = bind_morphology,
    .lower_holed = opening_holed,
    .lower = lower_opening,
    .reference = opening_reference,
};

const vp_step vp_step_close = {
    .info = {.name = "close",
             .help = "dilate, then erode: fills dark gaps that the window does not fit into.",
             .example = "close size=15 shape=disk"},
    .params = opening_params,
    .keeps_meaning = true,
    .keeps_masks = true,
    .spans_planes = true,
    .bind = bind_morphology,
    .lower_holed = opening_holed,
    .lower = lower_opening,
    .reference = opening_reference,
};
