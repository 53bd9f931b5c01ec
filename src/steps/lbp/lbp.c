/* Local binary patterns: lbp on the eight neighbours, and lbp_circle on a circle. */
#include "steps/lbp/lbp.h"

#include "base/elementary.h"
#include "op/reference.h"
#include "op/window.h"

#include <inttypes.h>
#include <math.h>

static double count_byte_codes(const vp_params *params) {
    (void)params;
    return 256;
}

static vastpix_status bind_lbp(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    vp_set_halo_of_one(op);
    op->output.type = VASTPIX_U8;
    return VASTPIX_OK;
}

static double lbp_at(const vp_task *task, vp_point at) {
    static const int clockwise[8][2] = {{-1, -1}, {0, -1}, {1, -1}, {1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}};
    double centre = vp_get(&task->in[0], at);
    int code = 0;
    for (int i = 0; i < 8; i++) {
        double neighbour = vp_neighbour(task, at, clockwise[i][0], clockwise[i][1]);
        code = 2 * code + (vp_lbp_of(task->op)->compare == VP_GE ? neighbour >= centre : neighbour > centre);
    }
    return code;
}

static bool lbp_reference(const vp_task *task) {
    return vp_apply(task, lbp_at);
}

const vp_step vp_step_lbp = {
    .info = {.name = "lbp",
             .help = "Local binary pattern: a bit for each of 8 neighbours, clockwise from top-left (bit 7).",
             .example = "lbp compare=ge"},
    .params = (const vp_param[]){VP_PARAM(vp_lbp_params, compare, VP_PARAM_CHOICE, "gt|ge", "gt",
                                          "a bit is set where neighbour > centre, or >="),
                                 VP_BORDER_PARAMS(VP_BORDER_NAMES, "blank"), VP_END_OF_PARAMS},
    .bind = bind_lbp,
    .code_count = count_byte_codes,
    .reference = lbp_reference,
    VP_KERNELS(lbp),
};

/* Positions have five decimals. */
enum { PARTS_OF_A_PIXEL = 100000 };

static double count_circle_codes(const vp_params *params) {
    const vp_lbp_params *own = (const vp_lbp_params *)params->own;
    const int points = own->points;
    switch (own->method) {
    case VP_LBP_VAR: return 0;
    case VP_LBP_UNIFORM: return points + 2;
    case VP_LBP_NRI_UNIFORM: return points * (points - 1) + 3;
    default: return ldexp(1, points);
    }
}

static int64_t common_factor(int64_t a, int64_t b) {
    return b ? common_factor(b, a % b) : a;
}

/* Returns the pixel at or before `position`, and sets the weights of that one and the next. */
static int32_t place_on_axis(double position, int64_t weights[2], int64_t *reach) {
    int64_t parts = (int64_t)rint(position * PARTS_OF_A_PIXEL), pixel = vp_floor_div(parts, PARTS_OF_A_PIXEL);
    int64_t beyond = parts - pixel * PARTS_OF_A_PIXEL, factor = common_factor(PARTS_OF_A_PIXEL, beyond);
    weights[0] = (PARTS_OF_A_PIXEL - beyond) / factor;
    weights[1] = beyond / factor;
    *reach = vp_max(*reach, vp_ceil_div(imaxabs(parts), PARTS_OF_A_PIXEL));
    return (int32_t)pixel;
}

static vastpix_status bind_circle(vp_op *op, vp_arena *arena, vastpix_error *error) {
    const int count = vp_lbp_of(op)->points, most = VP_MAX_IMAGE_WINDOW / 2;
    if (vp_lbp_of(op)->radius > most)
        return vp_usage(error, "the radius is over the limit of %d; choose a smaller one", most);
    vp_circle_point *points = vp_arena_alloc(arena, count, sizeof *points);
    if (!points)
        return vp_no_memory(error);
    for (int i = 0; i < count; i++) {
        int64_t across[2], down[2];
        vp_circle_point *point = &points[i];
        point->dx = place_on_axis(vp_lbp_of(op)->radius * vp_cosine_of_turn(i, count), across, &op->halo_x);
        point->dy = place_on_axis(vp_lbp_of(op)->radius * vp_cosine_of_turn(4 * i + count, 4 * count), down,
                                  &op->halo_y);
        /* A corner that is the centre adds nothing to the sum, which often leaves the others a factor. */
        int64_t weights[4], factor = 0;
        for (int k = 0; k < 4; k++) {
            bool is_centre = point->dx + k % 2 == 0 && point->dy + k / 2 == 0;
            weights[k] = is_centre ? 0 : across[k % 2] * down[k / 2];
            factor = common_factor(weights[k], factor);
        }
        factor = vp_max(factor, 1);
        for (int k = 0; k < 4; k++)
            point->weights[k] = (double)weights[k] / (double)factor;
        point->total = (double)((across[0] + across[1]) * (down[0] + down[1])) / (double)factor;
    }
    op->halo_y = op->input.is_signal ? 0 : op->halo_y;
    op->constants = points;
    op->constant_bytes = count * (int64_t)sizeof *points;

    double last_code = count_circle_codes(&op->params) - 1, heaviest = 0;
    op->output.type = last_code < 0 || last_code > INT32_MAX ? VASTPIX_F64
                      : last_code > UINT16_MAX               ? VASTPIX_I32
                      : last_code > UINT8_MAX                ? VASTPIX_U16
                                                             : VASTPIX_U8;
    for (const vp_circle_point *point = points; point < points + count; point++)
        heaviest =
            fmax(heaviest, point->weights[0] + point->weights[1] + point->weights[2] + point->weights[3]);
    double widest_difference = vp_type_max(op->input.type) - vp_type_min(op->input.type);
    bool fits = vp_lbp_of(op)->method != VP_LBP_VAR && op->input.type < VASTPIX_I32 &&
                heaviest * widest_difference <= INT32_MAX;
    vp_lbp_of(op)->sum_type = fits ? VASTPIX_I32 : VASTPIX_F64;
    return VASTPIX_OK;
}

static double point_sum(const vp_task *task, vp_point at, const vp_circle_point *point) {
    double sum = 0, centre = vp_get(&task->in[0], at);
    for (int k = 0; k < 4; k++)
        if (point->weights[k] != 0)
            sum +=
                point->weights[k] * (vp_neighbour(task, at, point->dx + k % 2, point->dy + k / 2) - centre);
    return sum;
}

static double variance_at(const vp_task *task, vp_point at) {
    const vp_circle_point *points = task->op->constants;
    double sum = 0, squares = 0, count = vp_lbp_of(task->op)->points;
    for (int i = 0; i < vp_lbp_of(task->op)->points; i++) {
        double difference = point_sum(task, at, &points[i]) * (1 / points[i].total);
        sum += difference;
        squares += difference * difference;
    }
    double variance = (squares - sum * sum / count) / count;
    return variance < 0 ? 0 : variance;
}

static double code_at(const vp_task *task, vp_point at) {
    const vp_circle_point *points = task->op->constants;
    const int count = vp_lbp_of(task->op)->points;
    bool bits[VP_MAX_POINTS];
    for (int i = 0; i < count; i++)
        bits[i] = point_sum(task, at, &points[i]) >= 0;
    int ones = 0, runs = 0, start = 0;
    double codes[VP_MAX_POINTS] = {0}, least = INFINITY;
    for (int i = 0; i < count; i++) {
        ones += bits[i];
        if (bits[i] && !bits[(i + count - 1) % count]) {
            runs++;
            start = i;
        }
        for (int k = count - 1; k >= 0; k--)
            codes[i] = 2 * codes[i] + bits[(i + k) % count];
        least = fmin(least, codes[i]);
    }
    switch (vp_lbp_of(task->op)->method) {
    case VP_LBP_ROR: return least;
    case VP_LBP_UNIFORM: return runs > 1 ? count + 1 : ones;
    case VP_LBP_NRI_UNIFORM:
        return runs > 1        ? count * (count - 1) + 2
               : ones == 0     ? 0
               : ones == count ? count * (count - 1) + 1
                               : 1 + (ones - 1) * count + (count - start) % count;
    default: return codes[0];
    }
}

static bool circle_reference(const vp_task *task) {
    return vp_apply(task, vp_lbp_of(task->op)->method == VP_LBP_VAR ? variance_at : code_at);
}

const vp_step vp_step_lbp_circle = {
    .info = {.name = "lbp_circle",
             .help = "Local binary pattern on a circle, with scikit-image's positions and codes.",
             .example = "lbp_circle points=8 radius=1 method=uniform"},
    .params =
        (const vp_param[]){
            VP_COUNT_PARAM(vp_lbp_params, points, VP_MAX_POINTS, "8",
                           "samples on the circle, anticlockwise from the right"),
            VP_PARAM(vp_lbp_params, radius, VP_PARAM_POSITIVE, "NUMBER", "1", "of the circle, in pixels"),
            VP_PARAM(vp_lbp_params, method, VP_PARAM_CHOICE, "default|ror|uniform|nri_uniform|var", "default",
                     "the bits; their least rotation; the ones in a single run; that run's "
                     "length and place; or the samples' variance"),
            VP_BORDER_PARAMS(VP_BORDER_NAMES, "constant"), VP_END_OF_PARAMS},
    .bind = bind_circle,
    .code_count = count_circle_codes,
    .reference = circle_reference,
    VP_KERNELS(lbp_circle),
};
