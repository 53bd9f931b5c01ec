#include "steps/weighted/separable.h"

#include <math.h>

/* Longer sums in f32 could be wrong by more than a half in a 16-bit sample. */
enum { MAX_SINGLE_SIDE = 127 };

vastpix_type vp_real_sum_type(const vp_op *op) {
    bool fits = vp_common_type(op->input.type, VASTPIX_F32) == VASTPIX_F32 &&
                vp_common_type(op->output.type, VASTPIX_F32) == VASTPIX_F32;
    return fits && vp_longest_side(op) <= MAX_SINGLE_SIDE ? VASTPIX_F32 : VASTPIX_F64;
}

static double shifted(double sum, int places) {
    return places ? floor(ldexp(sum, -places) + 0.5) : sum;
}

/* A Gaussian's weights for the rows and the columns. */
static int64_t weights_in_plane(const vp_op *op) {
    const vp_window size = op->params.size;
    return (size.width > 1 ? size.width : 0) + (size.height > 1 ? size.height : 0);
}

static double sum_along_z(const vp_task *task, vp_point at, int64_t dx, int64_t dy) {
    const vp_op *op = task->op;
    if (op->params.size.depth == 1)
        return vp_neighbour(task, at, dx, dy);
    double sum = -0.0;
    for (int64_t z = 0; z < op->params.size.depth; z++)
        sum = vp_add_product(op, sum, vp_weight(op, weights_in_plane(op) + z),
                             vp_neighbour_in_volume(task, at, dx, dy, vp_window_front(op) + z));
    return sum;
}

static double existing_samples(const vp_op *op, vp_point at, int64_t z) {
    vp_rect window = vp_window_rect(op);
    window.x += at.x;
    window.y += at.y;
    window = vp_intersect(window, vp_existing(op));
    const int64_t front = z + vp_window_front(op);
    return (double)(window.width * window.height *
                    (vp_min(front + op->params.size.depth, vp_max(op->input.depth, 1)) - vp_max(front, 0)));
}

double vp_finished_sum(const vp_task *task, vp_point at, double sum) {
    const vp_op *op = task->op;
    if (vp_sums_of(op)->shift)
        return shifted(sum, vp_sums_of(op)->shift);
    if (op->params.border == VP_SHRINK)
        return sum / existing_samples(op, at, task->out->z.start + at.plane);
    return vp_sums_of(op)->divisor != 0
               ? vp_rounded(vp_sums_of(op)->type == VASTPIX_F32, sum / vp_sums_of(op)->divisor)
               : sum;
}

static double smoothed_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    vp_rect window = vp_window_rect(op);
    int64_t column_weights = window.width > 1 ? window.width : 0;
    double sum = -0.0;
    for (int64_t y = 0; y < window.height; y++) {
        double row = -0.0;
        for (int64_t x = 0; x < window.width; x++)
            row = vp_add_product(op, row, window.width > 1 ? vp_weight(op, x) : 1,
                                 sum_along_z(task, at, window.x + x, window.y + y));
        sum = vp_add_product(op, sum, window.height > 1 ? vp_weight(op, column_weights + y) : 1,
                             shifted(row, vp_sums_of(op)->row_shift));
    }
    return vp_finished_sum(task, at, sum);
}

bool vp_separable_reference(const vp_task *task) {
    return vp_apply(task, smoothed_at);
}

/* A window that is no line, as one along the rows and then one down the columns. Sums by stretches take the
 * columns first. */
static void split_into_lines(const vp_op *whole, vp_op parts[2]) {
    const vp_summing *sums = vp_sums_of(whole);
    const bool rows_first = !sums->is_by_stretches;
    const int64_t side = rows_first ? whole->params.size.width : whole->params.size.height;
    vp_op *first = &parts[0], *second = &parts[1];
    *first = *second = *whole;
    vp_keep_one_line(first, rows_first);
    vp_keep_one_line(second, !rows_first);
    double constant = vp_quantize(whole->input.type, whole->params.value), gain = 0;
    second->params.value = -0.0;
    for (int64_t i = 0; i < side; i++) {
        second->params.value = vp_add_product(whole, second->params.value, vp_weight(whole, i), constant);
        gain += vp_weight(whole, i);
    }
    second->params.value = shifted(second->params.value, sums->row_shift);
    gain = ldexp(gain, -sums->row_shift);
    vastpix_type between = sums->type;
    if (sums->is_exact && whole->input.type < VASTPIX_I32) {
        between =
            whole->input.type == VASTPIX_U8 && gain * UINT8_MAX <= UINT16_MAX ? VASTPIX_U16 : VASTPIX_I32;
        vp_sums_of(first)->type = whole->constants ? sums->type : VASTPIX_I32;
    }
    first->output.type = second->input.type = between;
    vp_sums_of(first)->shift = sums->row_shift;
    vp_sums_of(first)->row_shift = vp_sums_of(second)->row_shift = 0;
    vp_sums_of(first)->divisor = 0;
    if (whole->constants) {
        first->constant_bytes = side * vp_type_size(sums->type);
        second->constants = (const uint8_t *)whole->constants + first->constant_bytes;
        second->constant_bytes -= first->constant_bytes;
    }
}

/* The line along z comes first, because then no other node computes its halo. Returns its value. */
static int add_sums_along_z(vp_graph *graph, const vp_op *whole, int source, vp_op *in_plane) {
    vp_op along_z;
    vp_split_off_depth(whole, &along_z, in_plane);
    const double constant = vp_quantize(whole->input.type, whole->params.value);
    in_plane->params.value = -0.0;
    for (int64_t z = 0; z < whole->params.size.depth; z++)
        in_plane->params.value = vp_add_product(whole, in_plane->params.value,
                                                vp_weight(whole, weights_in_plane(whole) + z), constant);
    vp_summing *sums = vp_sums_of(&along_z);
    sums->type = sums->is_exact && whole->input.type < VASTPIX_I32 ? VASTPIX_I32 : sums->type;
    sums->divisor = 0;
    along_z.output.type = in_plane->input.type =
        sums->is_exact && whole->input.type == VASTPIX_U8 ? VASTPIX_U16 : sums->type;
    if (whole->constants) {
        in_plane->constant_bytes = weights_in_plane(whole) * vp_type_size(sums->type);
        along_z.constants = (const uint8_t *)whole->constants + in_plane->constant_bytes;
        along_z.constant_bytes -= in_plane->constant_bytes;
    }
    return vp_add_turned(graph, &along_z, source);
}

int vp_lower_separable(vp_graph *graph, const vp_op *op, vp_operands operands) {
    if (op->halo_z && vp_window_area(op) == 1)
        return vp_add_turned(graph, op, operands.values[0]);
    if (op->halo_z) {
        vp_op in_plane;
        const int sums = add_sums_along_z(graph, op, operands.values[0], &in_plane);
        return vp_lower_separable(graph, &in_plane, VP_OPERANDS(sums));
    }
    if (vp_is_line(op))
        return vp_add_node(graph, op, operands);
    vp_op lines[2];
    split_into_lines(op, lines);
    return vp_add_halves(graph, op, lines, operands.values[0]);
}
