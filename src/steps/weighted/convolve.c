#include "op/reference.h"
#include "steps/missing/missing.h"
#include "steps/weighted/weighted.h"

#include <math.h>

/* Planes of rows of numbers, such as "1,2/3,4|5,6/7,8". `values` may be NULL. Returns NULL, or else what was
 * wanted. */
static const char *parse_matrix(const char *text, vp_window *size, double *values) {
    *size = (vp_window){0};
    for (int64_t count = 1, rows = 0;; count++, text++) {
        double value;
        if (!vp_take_number(&text, ",/|", &value))
            return "finite numbers, with ',' between them, '/' between rows and '|' between planes";
        if (values)
            values[count - 1] = value;
        if (*text == ',')
            continue;
        size->width = rows++ ? size->width : count;
        if (count != size->width * rows)
            return "rows of one length ('/' ends a row; scale= takes a common factor)";
        if (*text == '/')
            continue;
        size->height = size->depth++ ? size->height : rows;
        if (rows != size->height * size->depth)
            return "planes with as many rows each ('|' ends a plane)";
        if (!*text)
            return NULL;
    }
}

static vastpix_status parse_kernel(const vp_param *param, const char *text, vp_params *params,
                                   vastpix_error *error) {
    *(const char **)vp_param_field(param, params) = text;
    const char *wanted = parse_matrix(text, &params->size, NULL);
    params->sides = 1 + (params->size.depth > 1 ? 2 : params->size.height > 1);
    return wanted ? vp_refuse_param(param, text, wanted, error) : VASTPIX_OK;
}

/* The power of two that makes every weight whole, and keeps every sum within i32; 0 if there is none. Such
 * sums are exact in f64 as well, so they have the same bits. */
static double whole_weight_factor(const vp_op *op, const double *weights, int64_t count) {
    double factor = 1, total = 0;
    for (int64_t i = 0; i < count; i++) {
        while (factor < 0x1p31 && weights[i] * factor != rint(weights[i] * factor))
            factor *= 2;
        total += fabs(weights[i]);
    }
    bool fits = factor < 0x1p31 && total * factor * vp_largest_magnitude(op->input.type) <= INT32_MAX;
    return fits && vp_weighted_of(op)->scale / factor * factor == vp_weighted_of(op)->scale ? factor : 0;
}

static vastpix_status bind_convolve(vp_op *op, vp_arena *arena, vastpix_error *error) {
    if (op->input.is_signal && op->params.size.height > 1)
        return vp_usage(error, "a signal's kernel has one row; give one such as kernel=1,2,1");
    VP_TRY(vp_bind_window(op, error));
    op->is_mirrored = true;
    op->output.type = vp_output_type(op, op->input.type);
    vp_weighted_of(op)->offset += 0; /* adding +0 makes every zero positive, however the sum came by it */
    int64_t count = vp_window_samples(op);
    double *weights = vp_arena_alloc(arena, count, sizeof *weights);
    if (!weights)
        return vp_no_memory(error);
    parse_matrix(vp_weighted_of(op)->kernel, &op->params.size, weights);
    double factor = whole_weight_factor(op, weights, count);
    *vp_sums_of(op) = (vp_summing){.type = factor != 0 ? VASTPIX_I32 : VASTPIX_F64, .is_exact = factor != 0};
    factor = fmax(factor, 1);
    vp_weighted_of(op)->scale /= factor;
    for (int64_t i = 0, last = count - 1; i <= last; i++, last--) {
        double first = weights[i];
        weights[i] = weights[last] * factor;
        weights[last] = first * factor;
    }
    vp_set_weights(op, weights, count);
    return VASTPIX_OK;
}

int vp_short_sum_places(const vp_op *op) {
    enum { MOST_PLACES = 7, MOST_SUM = INT16_MAX - (1 << MOST_PLACES) };
    if (op->step != &vp_step_convolve || op->halo_z || !vp_sums_of(op)->is_exact ||
        op->input.type != VASTPIX_U8 || (op->output.type != VASTPIX_U8 && op->output.type != VASTPIX_I16))
        return -1;
    int places = op->output.type == VASTPIX_U8 ? MOST_PLACES : 0;
    while (places >= 0 && vp_weighted_of(op)->scale * (1 << places) != 1)
        places--;
    double start = vp_weighted_of(op)->offset / vp_weighted_of(op)->scale, most = fabs(start);
    for (int64_t i = 0; places >= 0 && i < vp_window_area(op); i++)
        most += fabs(vp_weight(op, i)) * UINT8_MAX;
    return most <= MOST_SUM && start == rint(start) ? places : -1;
}

static double convolved_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    vp_rect window = vp_window_rect(op);
    double sum = 0;
    for (int64_t i = 0; i < vp_window_samples(op); i++)
        if (vp_weight(op, i) != 0)
            sum += vp_weight(op, i) * vp_neighbour_in_volume(task, at, window.x + i % window.width,
                                                             window.y + i / window.width % window.height,
                                                             vp_window_front(op) + i / vp_window_area(op));
    return sum * vp_weighted_of(op)->scale + vp_weighted_of(op)->offset;
}

static bool convolve_reference(const vp_task *task) {
    return vp_apply(task, convolved_at);
}

const vp_step vp_step_convolve = {
    .info = {.name = "convolve",
             .help = "True convolution with your own kernel.",
             .example = "convolve kernel=0,-1,0/-1,5,-1/0,-1,0"},
    .params =
        (const vp_param[]){
            {.info =
                 VP_REQUIRED("kernel", "ROWS",
                             "the weights, with ',' between them, '/' between rows and '|' between planes"),
             .kind = VP_PARAM_TEXT,
             .offset = VP_OWN_OFFSET(vp_weighted_params, kernel),
             .parse = parse_kernel},
            VP_PARAM(vp_weighted_params, scale, VP_PARAM_FINITE, "NUMBER", "1",
                     "the factor of each sum; one over the weights' total keeps the brightness"),
            VP_PARAM(vp_weighted_params, offset, VP_PARAM_FINITE, "NUMBER", "0", "added after scaling"),
            VP_OUTPUT_TYPE_PARAM,
            VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"),
            VP_END_OF_PARAMS},
    .spans_planes = true,
    .bind = bind_convolve,
    .lower_holed = vp_probed,
    .reference = convolve_reference,
    VP_KERNELS(weighted),
};
