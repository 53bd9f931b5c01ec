#include "base/elementary.h"
#include "steps/missing/mend.h"
#include "steps/weighted/separable.h"

#include <float.h>
#include <math.h>

/* OpenCV's taps for bytes have 8 binary places. In a longer window most would round to 0 or 1, as a comb. */
enum { BYTE_TAP_PLACES = 8, MAX_BYTE_TAP_SIDE = 13 };
/* A shorter window on 16 bits is quicker with sums in f32. */
enum { MIN_WHOLE_SIDE = 27 };

/* What fine taps may take. */
typedef struct {
    int row_places; /* that a row's sum keeps */
    int sum_places; /* of the last sum */
    int largest_tap;
} tap_limits;

/* On bytes, taps and two rows' sums fit i16, and every sum fits i32. On 16 bits, taps and a row's sum fit
 * three bytes, and every sum and a half more is exact in f64. */
static const tap_limits on_bytes = {6, 23, INT16_MAX}, on_words = {8, 36, (1 << 24) - 1};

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
 * centre takes the rest. Returns the most that this can change a weighted mean, as a share of the samples'
 * range. */
static double round_to_taps(double *weights, int64_t count, int places) {
    const double total = ldexp(1, places);
    double carried = 0, rest = total, errors = 0;
    for (int64_t i = 0; i < count / 2; i++) {
        double exact = weights[i] * total, wanted = exact + carried;
        weights[count - 1 - i] = weights[i] = rint(wanted);
        carried = wanted - weights[i];
        rest -= 2 * weights[i];
        errors += 2 * fabs(weights[i] - exact);
    }
    weights[count / 2] = rest;
    /* The errors sum to 0, so at worst the samples are largest under one half of them and least under the
     * other. */
    return (errors + 2 * fabs(carried)) / 2 / total;
}

/* As many as the sums allow, and as leave the centre, with what is carried into it, within its limit. */
static int fine_tap_places(double centre, int most, int largest_tap) {
    int places = most;
    while (ldexp(centre, places) + 1 > largest_tap)
        places--;
    return places;
}

/* Fills in the weights for the op's sums, and the shifts of whole ones. Returns the most by which a result
 * can be off for that before its last rounding. */
static double set_gaussian_weights(vp_op *op, double *weights) {
    const int64_t sides[] = {op->params.size.width, op->params.size.height, op->params.size.depth};
    vp_summing *sums = vp_sums_of(op);
    const tap_limits limits = op->input.type == VASTPIX_U8 ? on_bytes : on_words;
    const double range = vp_type_max(op->input.type) - vp_type_min(op->input.type);
    int64_t count = 0;
    double error = 0;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        if (sides[axis] == 1)
            continue;
        double *line = weights + count;
        gaussian_weights(vp_weighted_of(op)->sigma[axis], sides[axis], sums->type, line);
        count += sides[axis];
        if (sums->has_fine_taps && sums->shift) {
            sums->row_shift = sums->shift - limits.row_places;
            sums->shift = limits.row_places;
            error += 0.5 / (1 << limits.row_places);
        }
        if (sums->is_exact) {
            int places = sums->has_fine_taps
                             ? fine_tap_places(line[sides[axis] / 2], limits.sum_places - sums->shift,
                                               limits.largest_tap)
                             : BYTE_TAP_PLACES;
            error += range * round_to_taps(line, sides[axis], places);
            sums->shift += places;
        }
    }
    if (count)
        vp_set_weights(op, weights, count);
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
    const bool is_of_bytes = op->input.type == VASTPIX_U8;
    if (op->input.type == op->output.type && size.depth == 1 &&
        (is_of_bytes || (vp_type_size(op->input.type) == 2 && vp_longest_side(op) >= MIN_WHOLE_SIDE))) {
        *vp_sums_of(op) = (vp_summing){.type = is_of_bytes ? VASTPIX_I32 : VASTPIX_F64,
                                       .is_exact = true,
                                       .has_fine_taps = vp_max(size.width, size.height) > MAX_BYTE_TAP_SIDE};
        /* Only the longest windows have so many fine taps that their errors could add up to a half. */
        if (set_gaussian_weights(op, weights) < 0.5 || !vp_sums_of(op)->has_fine_taps)
            return VASTPIX_OK;
    }
    *vp_sums_of(op) = (vp_summing){.type = vp_real_sum_type(op)};
    set_gaussian_weights(op, weights);
    return VASTPIX_OK;
}

static vp_holed gaussian_holed(vp_graph *graph, const vp_holed_op *holed) {
    return vp_mended_mean(graph, holed, vp_weighted_of(holed->op)->sigma);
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
    .lower_holed = gaussian_holed,
    .lower = vp_lower_separable,
    .reference = vp_separable_reference,
    VP_KERNELS(weighted),
};
