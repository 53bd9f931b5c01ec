#include "steps/missing/mend.h"
#include "steps/weighted/separable.h"

static vastpix_status bind_box(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    VP_TRY(vp_bind_window(op, error));
    op->output.type = vp_output_type(op, op->input.type);
    op->params.value = op->params.border == VP_SHRINK ? 0 : op->params.value;
    vp_sums_of(op)->divisor = (double)vp_window_samples(op);
    vp_sums_of(op)->is_exact = !vp_is_float(op->input.type) &&
                               vp_largest_magnitude(op->input.type) * vp_sums_of(op)->divisor <= 0x1p53;
    vp_sums_of(op)->type = !vp_sums_of(op)->is_exact ? vp_real_sum_type(op)
                           : vp_largest_magnitude(op->input.type) * vp_sums_of(op)->divisor <= INT32_MAX
                               ? VASTPIX_I32
                               : VASTPIX_F64;
    vp_sums_of(op)->is_by_stretches =
        !vp_sums_of(op)->is_exact && vp_longest_side(op) > VP_LONGEST_DIRECT_BOX;
    return VASTPIX_OK;
}

static int lower_box(vp_graph *graph, const vp_op *op, vp_operands operands) {
    return op->params.border == VP_SHRINK ? vp_lower_shrinking_box(graph, op, operands.values[0])
                                          : vp_lower_separable(graph, op, operands);
}

static vp_holed box_holed(vp_graph *graph, const vp_holed_op *holed) {
    return holed->op->params.border == VP_SHRINK && holed->op->params.nan != VP_NAN_PROPAGATE
               ? vp_shrinking_box_holed(graph, holed)
               : vp_mended_mean(graph, holed, NULL);
}

/* A window of the reference, and the line of it that is being summed. */
typedef struct {
    const vp_task *task;
    vp_point at;
    int64_t offsets[VP_SPACE_AXES];
    bool is_outside; /* the whole line lies beyond a constant border */
} window_line;

static double line_sum(window_line line, int axis);

/* Adds `count` terms of a line in their order, which is backwards if `step` is -1. A term along x is the sum
 * of a column, and one along y that of a line along z. */
static double run_sum(window_line line, int axis, int64_t first, int64_t count, int64_t step) {
    const vp_op *op = line.task->op;
    const bool was_outside = line.is_outside;
    double sum = -0.0;
    for (int64_t i = 0; i < count; i++) {
        line.offsets[axis] = first + i * step;
        const int64_t place =
            axis == VP_X ? vp_border_index(op->params.border, line.at.x + line.offsets[VP_X], op->input.width)
                         : vp_border_row(op, line.at.y + line.offsets[VP_Y]);
        line.is_outside = was_outside || place < 0;
        sum = vp_add_product(op, sum, 1,
                             axis < VP_Z ? line_sum(line, axis + 1)
                                         : vp_neighbour_in_volume(line.task, line.at, line.offsets[VP_X],
                                                                  line.offsets[VP_Y], line.offsets[VP_Z]));
    }
    return sum;
}

static double line_sum(window_line line, int axis) {
    const vp_op *op = line.task->op;
    const vp_rect window = vp_window_rect(op);
    const int64_t sides[] = {window.width, window.height, op->params.size.depth},
                  firsts[] = {window.x, window.y, vp_window_front(op)},
                  /* A trailing window is computed on a signal that starts with its first sample. */
        places[] = {line.at.x - (vp_trails(op) ? window.x : 0), line.at.y,
                    line.task->out->z.start + line.at.plane};
    const int64_t side = sides[axis], first = firsts[axis];
    const int64_t before = line.is_outside ? 0 : side - vp_place_in_stretch(places[axis] + first, side);
    return vp_add_product(op, run_sum(line, axis, first + before - 1, before, -1), 1,
                          run_sum(line, axis, first + before, side - before, 1));
}

static double stretched_mean_at(const vp_task *task, vp_point at) {
    return vp_finished_sum(task, at, line_sum((window_line){.task = task, .at = at}, VP_X));
}

static bool box_reference(const vp_task *task) {
    return vp_sums_of(task->op)->is_by_stretches ? vp_apply(task, stretched_mean_at)
                                                 : vp_separable_reference(task);
}

const vp_step vp_step_box = {
    .info = {.name = "box", .help = "The mean of each window.", .example = "box size=9"},
    .params = (const vp_param[]){VP_SIZE_PARAM, VP_NAN_PARAM, VP_OUTPUT_TYPE_PARAM,
                                 VP_BORDER_PARAMS(VP_BORDER_NAMES "|shrink", "nearest"), VP_ALIGN_PARAM,
                                 VP_END_OF_PARAMS},
    .keeps_meaning = true,
    .other_names = (const char *const[]){"mean", "uniform", NULL},
    .spans_planes = true,
    .bind = bind_box,
    .lower_holed = box_holed,
    .lower = lower_box,
    .reference = box_reference,
    VP_KERNELS(box),
};
