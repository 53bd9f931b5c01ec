#include "steps/weighted/weighted.h"

#include "base/elementary.h"
#include "op/reference.h"
#include "steps/missing/mend.h"

#include <float.h>
#include <math.h>

/* OpenCV's taps for bytes have 8 binary places. In a longer window most would round to 0 or 1, as a comb. */
enum { BYTE_TAP_PLACES = 8, MAX_BYTE_TAP_SIDE = 13 };
/* Fine taps fit i16. A row's sum keeps 6 places, so that two of them fit i16 too; and every sum fits i32. */
enum { KEPT_ROW_PLACES = 6, MAX_SUM_PLACES = 23 };
/* Longer sums in f32 could be wrong by more than a half in a 16-bit sample. */
enum { MAX_SINGLE_SIDE = 127 };

static double largest_magnitude(vastpix_type type) {
    return fmax(vp_type_max(type), -vp_type_min(type));
}

static vastpix_type real_sum_type(const vp_op *op) {
    bool fits = vp_common_type(op->input.type, VASTPIX_F32) == VASTPIX_F32 &&
                vp_common_type(op->output.type, VASTPIX_F32) == VASTPIX_F32;
    return fits && vp_max(vp_max(op->params.size.width, op->params.size.height), op->params.size.depth) <=
                       MAX_SINGLE_SIDE
               ? VASTPIX_F32
               : VASTPIX_F64;
}

/* `weights` is packed in place into the sums' type, and becomes the constants. */
static void set_constants(vp_op *op, double *weights, int64_t count) {
    int64_t size = vp_type_size(vp_sums_of(op)->type);
    for (int64_t i = 0; i < count; i++)
        vp_store(vp_sums_of(op)->type, (uint8_t *)weights + i * size, weights[i]);
    op->constants = weights;
    op->constant_bytes = count * size;
}

static double add_product(const vp_op *op, double sum, double weight, double sample) {
    bool single = vp_sums_of(op)->type == VASTPIX_F32;
    return vp_rounded(single, sum + vp_rounded(single, weight * sample));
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
        sum = add_product(op, sum, vp_weight(op, weights_in_plane(op) + z),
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

static double smoothed_at(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    vp_rect window = vp_window_rect(op);
    int64_t column_weights = window.width > 1 ? window.width : 0;
    double sum = -0.0;
    for (int64_t y = 0; y < window.height; y++) {
        double row = -0.0;
        for (int64_t x = 0; x < window.width; x++)
            row = add_product(op, row, window.width > 1 ? vp_weight(op, x) : 1,
                              sum_along_z(task, at, window.x + x, window.y + y));
        sum = add_product(op, sum, window.height > 1 ? vp_weight(op, column_weights + y) : 1,
                          shifted(row, vp_sums_of(op)->row_shift));
    }
    if (vp_sums_of(op)->shift)
        return shifted(sum, vp_sums_of(op)->shift);
    if (op->params.border == VP_SHRINK)
        return sum / existing_samples(op, at, task->out->z.start + at.plane);
    return vp_sums_of(op)->divisor != 0
               ? vp_rounded(vp_sums_of(op)->type == VASTPIX_F32, sum / vp_sums_of(op)->divisor)
               : sum;
}

static bool smoothing_reference(const vp_task *task) {
    return vp_apply(task, smoothed_at);
}

/* A smoothing whose window is no line, as one along the rows and then one down the columns. */
static void split_smoothing(const vp_op *whole, vp_op parts[2]) {
    vp_op *rows = &parts[0], *columns = &parts[1];
    *rows = *columns = *whole;
    vp_keep_one_line(rows, true);
    vp_keep_one_line(columns, false);
    double constant = vp_quantize(whole->input.type, whole->params.value), gain = 0;
    columns->params.value = -0.0;
    for (int64_t x = 0; x < whole->params.size.width; x++) {
        columns->params.value = add_product(whole, columns->params.value, vp_weight(whole, x), constant);
        gain += vp_weight(whole, x);
    }
    columns->params.value = shifted(columns->params.value, vp_sums_of(whole)->row_shift);
    gain = ldexp(gain, -vp_sums_of(whole)->row_shift);
    vastpix_type between = vp_sums_of(whole)->type;
    if (vp_sums_of(whole)->is_exact && whole->input.type < VASTPIX_I32) {
        between =
            whole->input.type == VASTPIX_U8 && gain * UINT8_MAX <= UINT16_MAX ? VASTPIX_U16 : VASTPIX_I32;
        vp_sums_of(rows)->type = VASTPIX_I32;
    }
    rows->output.type = columns->input.type = between;
    vp_sums_of(rows)->shift = vp_sums_of(whole)->row_shift;
    vp_sums_of(rows)->row_shift = vp_sums_of(columns)->row_shift = 0;
    vp_sums_of(rows)->divisor = 0;
    if (whole->constants) {
        rows->constant_bytes = whole->params.size.width * vp_type_size(vp_sums_of(whole)->type);
        columns->constants = (const uint8_t *)whole->constants + rows->constant_bytes;
        columns->constant_bytes -= rows->constant_bytes;
    }
}

/* The line along z comes first, because then no other node computes its halo. Returns its value. */
static int add_sums_along_z(vp_graph *graph, const vp_op *whole, int source, vp_op *in_plane) {
    vp_op along_z;
    vp_split_off_depth(whole, &along_z, in_plane);
    const double constant = vp_quantize(whole->input.type, whole->params.value);
    in_plane->params.value = -0.0;
    for (int64_t z = 0; z < whole->params.size.depth; z++)
        in_plane->params.value = add_product(whole, in_plane->params.value,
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

static int lower_smoothing(vp_graph *graph, const vp_op *op, vp_operands operands) {
    if (op->params.border == VP_SHRINK)
        return vp_lower_shrinking_box(graph, op, operands.values[0]);
    if (op->halo_z && vp_window_area(op) == 1)
        return vp_add_turned(graph, op, operands.values[0]);
    if (op->halo_z) {
        vp_op in_plane;
        const int sums = add_sums_along_z(graph, op, operands.values[0], &in_plane);
        return lower_smoothing(graph, &in_plane, VP_OPERANDS(sums));
    }
    if (vp_is_line(op))
        return vp_add_node(graph, op, operands);
    vp_op lines[2];
    split_smoothing(op, lines);
    return vp_add_halves(graph, op, lines, operands.values[0]);
}

/* They sum to 1. */
static void gaussian_weights(double sigma, int64_t count, vastpix_type type, double *weights) {
    const double least = type == VASTPIX_F32 ? FLT_TRUE_MIN : 0;
    int64_t half = count / 2;
    double sum = 0;
    for (int64_t i = 0; i < half; i++) {
        double distance = (double)(half - i) / sigma;
        sum += weights[i] = vp_exp(-0.5 * distance * distance);
    }
    sum = 2 * sum + 1;
    /* In f32 a tiny weight must not become 0, which would turn an infinity into NaN. */
    for (int64_t i = 0; i < half; i++)
        weights[count - 1 - i] = weights[i] = fmax(weights[i] / sum, weights[i] != 0 ? least : 0);
    weights[half] = 1 / sum;
}

/* Makes whole taps that sum to 2^places: they are rounded from the outside in with the error carried, and the
 * centre takes the rest. Returns the most that this can change a weighted mean of bytes. */
static double round_to_taps(double *weights, int64_t count, int places) {
    const double total = 1 << places;
    double carried = 0, rest = total, errors = 0;
    for (int64_t i = 0; i < count / 2; i++) {
        double exact = weights[i] * total, wanted = exact + carried;
        weights[count - 1 - i] = weights[i] = rint(wanted);
        carried = wanted - weights[i];
        rest -= 2 * weights[i];
        errors += 2 * fabs(weights[i] - exact);
    }
    weights[count / 2] = rest;
    /* The errors sum to 0, so at worst the samples are 255 under one half of them and 0 under the other. */
    return (errors + 2 * fabs(carried)) / 2 / total * UINT8_MAX;
}

/* As many as the sums allow, and as leave the centre, with what is carried into it, within i16. */
static int fine_tap_places(double centre, int most) {
    int places = most;
    while (centre * (1 << places) + 1 > INT16_MAX)
        places--;
    return places;
}

/* Fills in the weights for the op's sums, and the shifts of whole ones. Returns the most by which a result
 * can be off for that before its last rounding. */
static double set_gaussian_weights(vp_op *op, double *weights) {
    const int64_t sides[] = {op->params.size.width, op->params.size.height, op->params.size.depth};
    vp_summing *sums = vp_sums_of(op);
    int64_t count = 0;
    double error = 0;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        if (sides[axis] == 1)
            continue;
        double *line = weights + count;
        gaussian_weights(vp_weighted_of(op)->sigma[axis], sides[axis], sums->type, line);
        count += sides[axis];
        if (sums->has_fine_taps && sums->shift) {
            sums->row_shift = sums->shift - KEPT_ROW_PLACES;
            sums->shift = KEPT_ROW_PLACES;
            error += 0.5 / (1 << KEPT_ROW_PLACES);
        }
        if (sums->is_exact) {
            int places = sums->has_fine_taps
                             ? fine_tap_places(line[sides[axis] / 2], MAX_SUM_PLACES - sums->shift)
                             : BYTE_TAP_PLACES;
            error += round_to_taps(line, sides[axis], places);
            sums->shift += places;
        }
    }
    if (count)
        set_constants(op, weights, count);
    return error;
}

static vastpix_status parse_sigma(const vp_param *param, const char *text, vp_params *params,
                                  vastpix_error *error) {
    double *sigma = vp_param_field(param, params);
    if (vp_parse_by_axis(text, sigma, params))
        return VASTPIX_OK;
    return vp_refuse_param(param, text, "a finite number from 0, or one for each axis, as in 2x2x0.5", error);
}

static vastpix_status bind_sigma(vp_op *op, vastpix_error *error) {
    double *sigma = vp_weighted_of(op)->sigma, usual[VP_SPACE_AXES];
    if (isnan(sigma[VP_Y])) {
        sigma[VP_Y] = op->input.is_signal ? 0 : sigma[VP_X];
        sigma[VP_Z] = op->input.depth ? sigma[VP_X] : 0;
    }
    sigma[VP_Z] = isnan(sigma[VP_Z]) ? 0 : sigma[VP_Z];
    if (op->input.is_signal && sigma[VP_Y] != 0)
        return vp_usage(error, "a signal has one axis; write sigma=%g", sigma[VP_X]);
    if (!op->input.depth && sigma[VP_Z] != 0)
        return vp_refuse_depth("the third sigma", error);
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        usual[axis] = 2 * floor(rint(6 * sigma[axis] + 1) / 2) + 1;
    return vp_bind_odd_window(op, sigma, usual, error);
}

static vastpix_status bind_gaussian(vp_op *op, vp_arena *arena, vastpix_error *error) {
    VP_TRY(bind_sigma(op, error));
    op->output.type = vp_output_type(op, op->input.type);
    const vp_window size = op->params.size;
    double *weights = vp_arena_alloc(arena, size.width + size.height + size.depth, sizeof *weights);
    if (!weights)
        return vp_no_memory(error);
    if (op->input.type == VASTPIX_U8 && op->output.type == VASTPIX_U8 && size.depth == 1) {
        *vp_sums_of(op) = (vp_summing){.type = VASTPIX_I32,
                                       .is_exact = true,
                                       .has_fine_taps = vp_max(size.width, size.height) > MAX_BYTE_TAP_SIDE};
        /* Only the longest windows have so many fine taps that their errors could add up to a half. */
        if (set_gaussian_weights(op, weights) < 0.5 || !vp_sums_of(op)->has_fine_taps)
            return VASTPIX_OK;
    }
    *vp_sums_of(op) = (vp_summing){.type = real_sum_type(op)};
    set_gaussian_weights(op, weights);
    return VASTPIX_OK;
}

static vp_holed smoothing_holed(vp_graph *graph, const vp_holed_op *holed) {
    if (holed->op->params.border == VP_SHRINK && holed->op->params.nan != VP_NAN_PROPAGATE)
        return vp_shrinking_box_holed(graph, holed);
    return vp_mended_mean(graph, holed,
                          holed->op->step == &vp_step_gaussian ? vp_weighted_of(holed->op)->sigma : NULL);
}

const vp_step vp_step_gaussian = {
    .info = {.name = "gaussian", .help = "Gaussian blur.", .example = "gaussian sigma=2"},
    .params =
        (const vp_param[]){{.info = VP_REQUIRED("sigma", "NUMBER|XxY|XxYxZ",
                                                "the standard deviation, in samples; 0 leaves an axis alone"),
                            .kind = VP_PARAM_OWN,
                            .offset = VP_OWN_OFFSET(vp_weighted_params, sigma),
                            .parse = parse_sigma},
                           VP_COMMON_PARAM(size, VP_PARAM_WINDOW, "N|WxH|WxHxD", NULL,
                                           "the window, odd; by default about 6 sigma + 1"),
                           VP_NAN_PARAM,
                           VP_OUTPUT_TYPE_PARAM,
                           VP_BORDER_PARAMS(VP_BORDER_NAMES, "nearest"),
                           VP_END_OF_PARAMS},
    .keeps_meaning = true,
    .other_names = (const char *const[]){"blur", "smooth", NULL},
    .spans_planes = true,
    .bind = bind_gaussian,
    .lower_holed = smoothing_holed,
    .lower = lower_smoothing,
    .reference = smoothing_reference,
    VP_KERNELS(weighted),
};

static vastpix_status bind_box(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    VP_TRY(vp_bind_window(op, error));
    op->output.type = vp_output_type(op, op->input.type);
    op->params.value = op->params.border == VP_SHRINK ? 0 : op->params.value;
    vp_sums_of(op)->divisor = (double)vp_window_samples(op);
    vp_sums_of(op)->is_exact =
        !vp_is_float(op->input.type) && largest_magnitude(op->input.type) * vp_sums_of(op)->divisor <= 0x1p53;
    vp_sums_of(op)->type = !vp_sums_of(op)->is_exact ? real_sum_type(op)
                           : largest_magnitude(op->input.type) * vp_sums_of(op)->divisor <= INT32_MAX
                               ? VASTPIX_I32
                               : VASTPIX_F64;
    return VASTPIX_OK;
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
    .lower_holed = smoothing_holed,
    .lower = lower_smoothing,
    .reference = smoothing_reference,
    VP_KERNELS(weighted),
};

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
    bool fits = factor < 0x1p31 && total * factor * largest_magnitude(op->input.type) <= INT32_MAX;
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
    set_constants(op, weights, count);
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
