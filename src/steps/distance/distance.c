#include "steps/distance/distance.h"

#include "op/reference.h"
#include "op/window.h"
#include "steps/missing/missing.h"
#include "steps/regions/regions.h"

enum { MOST_SHARED_HALO = 32 };

void vp_store_row_distance(const vp_op *op, void *sample, int64_t distance) {
    const vp_distance_pass *pass = &vp_axis_of(op)->pass;
    const bool is_far = distance > op->halo_x;
    vp_store(op->output.type, sample,
             pass->unit != 0 ? vp_last_distance(pass, is_far ? INFINITY : (double)distance)
             : is_far        ? VP_FAR_WHOLE
                             : (double)distance);
}

void vp_store_square(const vp_op *op, void *sample, int64_t square) {
    const vp_axis_params *params = vp_axis_of(op);
    const bool is_far = square >= (params->has_short_squares ? VP_FAR_WHOLE : VP_FAR);
    vp_store(op->output.type, sample,
             params->pass.unit != 0
                 ? vp_last_distance(&params->pass, is_far ? INFINITY : sqrt((double)square))
             : !is_far                   ? (double)square
             : params->has_short_squares ? (double)VP_FAR_WHOLE
                                         : INFINITY);
}

static bool rows_reference(const vp_task *task) {
    const vp_view searched = vp_searched_view(task);
    VP_FOR_EACH_SAMPLE(at, task->out, task->out->channels) {
        int64_t nearest = VP_FAR;
        for (int64_t apart = 0; apart < searched.rect.width && nearest == VP_FAR; apart++)
            for (vp_point other = {at.x - apart, at.y, at.channel, at.plane}; other.x <= at.x + apart;
                 other.x += vp_max(2 * apart, 1))
                if (other.x >= searched.rect.x && other.x < vp_right(searched.rect) &&
                    vp_get(&searched, other) == 0)
                    nearest = apart;
        vp_store_row_distance(task->op, vp_sample_at(task->out, at), nearest);
    }
    return true;
}

static bool columns_reference(const vp_task *task) {
    const vp_view searched = vp_searched_view(task);
    VP_FOR_EACH_SAMPLE(at, task->out, task->out->channels) {
        int64_t least = VP_FAR;
        for (vp_point other = {at.x, searched.rect.y, at.channel, at.plane};
             other.y < vp_bottom(searched.rect); other.y++)
            least =
                vp_min(least, vp_square_of(task->op, vp_get(&searched, other)) +
                                  vp_axis_of(task->op)->pass.weight * (other.y - at.y) * (other.y - at.y));
        vp_store_square(task->op, vp_sample_at(task->out, at), least);
    }
    return true;
}

vp_extent vp_searched_extent(const vp_op *op, const vp_extent *tile) {
    vp_extent most = vp_whole_box(&op->input).extent;
    for (int axis = 0; axis < VP_AXES; axis++)
        most.length[axis] = vp_min(most.length[axis], tile->length[axis] + 2 * vp_halo_along(op, axis));
    return most;
}

static const vp_step rows_step = {
    .info = {.name = "distance_rows"}, .reference = rows_reference, VP_KERNELS(distance_rows)};
static const vp_step columns_step = {.info = {.name = "distance_columns"},
                                     .spilled_nanoseconds = 3,
                                     .reference = columns_reference,
                                     VP_KERNELS(distance_columns)};

vastpix_status vp_parse_spacing(const vp_param *param, const char *text, vp_params *params,
                                vastpix_error *error) {
    double *spacing = vp_param_field(param, params);
    return vp_parse_by_axis(text, spacing, params) && spacing[VP_X] != 0 && spacing[VP_Y] != 0 &&
                   spacing[VP_Z] != 0
               ? VASTPIX_OK
               : vp_refuse_param(param, text,
                                 "a finite number above 0, or one for each axis, as in 0.3x0.3x2", error);
}

static vastpix_status take_spacing_of_data(vp_op *op, vastpix_error *error) {
    double *spacing = vp_distance_of(op)->spacing;
    const int axes = vp_space_axes(&op->input);
    int known = 0;
    for (int axis = 0; axis < axes; axis++)
        known += (spacing[axis] = vp_spacing_along(op->placing, axis)) != 0;
    for (int axis = 0; axis < axes; axis++) {
        if (known && !(spacing[axis] > 0))
            return vp_usage(
                error, "the data's spacing along %c is %s; give that of each axis, as in spacing=%s",
                'x' + axis, isnan(spacing[axis]) ? "in a unit that does not go with the others" : "missing",
                axes == 3 ? "0.3x0.3x2, or spacing=1" : "0.3x0.3, or spacing=1");
        spacing[axis] = known ? spacing[axis] : 1;
    }
    return VASTPIX_OK;
}

/* The whole weights of the axes, and the distance that a square of 1 stands for. */
typedef struct {
    int64_t weights[VP_SPACE_AXES];
    double unit;
} weighing;

/* The finest spacing gets the greatest power of 4 that keeps every square exact in f64. False if there is
 * none. */
static bool weigh_axes(const vp_op *op, weighing *found) {
    enum { MOST_ROOT_BITS = 16 };
    const double *spacing = vp_distance_of(op)->spacing;
    const vp_box whole = vp_whole_box(&op->input);
    const int axes = vp_space_axes(&op->input);
    double finest = INFINITY, greatest_square = 0, ratios[VP_SPACE_AXES] = {0};
    for (int axis = 0; axis < axes; axis++)
        finest = fmin(finest, spacing[axis]);
    for (int axis = 0; axis < axes; axis++) {
        const double length = (double)whole.extent.length[axis];
        ratios[axis] = spacing[axis] / finest * (spacing[axis] / finest);
        greatest_square += ratios[axis] * length * length;
    }
    int bits = MOST_ROOT_BITS;
    while (bits >= 0 && ldexp(greatest_square, 2 * bits) > 0x1p52)
        bits--;
    int64_t any = 0;
    for (int axis = 0; axis < axes && bits >= 0; axis++)
        any |= found->weights[axis] = (int64_t)rint(ldexp(ratios[axis], 2 * bits));
    const int spare = any ? __builtin_ctzll(any) / 2 : 0;
    for (int axis = 0; axis < axes && bits >= 0; axis++)
        found->weights[axis] >>= 2 * spare;
    found->unit = ldexp(finest, spare - bits);
    return bits >= 0;
}

static bool is_one_row(const vastpix_shape *shape) {
    return shape->height <= 1 && shape->depth <= 1;
}

vastpix_status vp_bind_spacing(vp_op *op, vastpix_error *error) {
    double *spacing = vp_distance_of(op)->spacing;
    const int axes = vp_space_axes(&op->input),
              given = spacing[VP_X] == 0 ? 0 : 1 + !isnan(spacing[VP_Y]) + !isnan(spacing[VP_Z]);
    if (given > 1 && given != axes)
        return given > axes && axes == 2 ? vp_refuse_depth("the third spacing", error)
                                         : vp_usage(error,
                                                    "spacing= has %d numbers, but the input has %d %s; give "
                                                    "one for each, or one for all",
                                                    given, axes, axes == 1 ? "axis" : "axes");
    if (given == 1)
        spacing[VP_Y] = spacing[VP_Z] = spacing[VP_X];
    VP_TRY(given ? VASTPIX_OK : take_spacing_of_data(op, error));
    return is_one_row(&op->input) || weigh_axes(op, &(weighing){0})
               ? VASTPIX_OK
               : vp_usage(error,
                          "the array's diagonal is over the limit of 2^26 times its finest spacing; crop it");
}

/* One more than max= calls for, since the weights are rounded. */
static int64_t halo_along(const vp_op *op, int axis) {
    const vp_distance_params *params = vp_distance_of(op);
    const int64_t longest = vp_max(vp_whole_box(&op->input).extent.length[axis] - 1, 0);
    return params->max == 0 ? longest
                            : (int64_t)fmin(ceil(params->max / params->spacing[axis]) + 1, (double)longest);
}

int vp_add_distance(vp_graph *graph, const vp_op *op, vp_holed mask) {
    const vp_distance_params *params = vp_distance_of(op);
    const int last = op->input.depth > 1 ? VP_Z : is_one_row(&op->input) ? VP_X : VP_Y;
    weighing axes = {.unit = params->spacing[VP_X]};
    int64_t greatest_square = 0;
    if (last != VP_X)
        weigh_axes(op, &axes);
    for (int axis = 0; axis <= last; axis++)
        greatest_square += vp_mul(axes.weights[axis], vp_mul(halo_along(op, axis), halo_along(op, axis)));
    const bool has_short_squares = greatest_square < VP_FAR_WHOLE;
    int value = vp_add_filled(graph, mask, 1);
    for (int axis = 0; axis <= last; axis++) {
        vp_op node = vp_new_op(axis ? &columns_step : &rows_step, vp_shape_of(graph, value));
        *(axis == VP_X ? &node.halo_x : axis == VP_Y ? &node.halo_y : &node.halo_z) = halo_along(op, axis);
        node.output.type = axis == last                 ? VASTPIX_F32
                           : axis == VP_Y               ? (has_short_squares ? VASTPIX_I32 : VASTPIX_F64)
                           : node.halo_x < VP_FAR_SHORT ? VASTPIX_U16
                                                        : VASTPIX_I32;
        *vp_axis_of(&node) = (vp_axis_params){.pass = {.weight = axes.weights[axis],
                                                       .first_weight = axis == VP_Y ? axes.weights[VP_X] : 0,
                                                       .unit = axis == last ? axes.unit : 0,
                                                       .most = params->max == 0 ? INFINITY : params->max},
                                              .has_short_squares = has_short_squares};
        /* A tile that spans one axis is thin along the next, so each node has its own pass. */
        if (axis && halo_along(op, axis - 1) > MOST_SHARED_HALO)
            vp_stored(graph, value);
        value =
            axis == VP_Z ? vp_add_turned(graph, &node, value) : vp_add_node(graph, &node, VP_OPERANDS(value));
    }
    return halo_along(op, last) > MOST_SHARED_HALO ? vp_stored(graph, value) : value;
}

static vastpix_status bind_distance(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena;
    op->output.type = VASTPIX_F32;
    return vp_bind_spacing(op, error);
}

static vp_holed distance_holed(vp_graph *graph, const vp_holed_op *holed) {
    return vp_with_samples(holed->in[0], vp_add_distance(graph, holed->op, holed->in[0]));
}

const vp_step vp_step_distance = {
    .info = {.name = "distance",
             .help = "The exact Euclidean distance from each non-zero sample to the nearest zero, in f32.",
             .example = "threshold distance"},
    .params = (const vp_param[]){VP_SPACING_PARAM,
                                 VP_PARAM(vp_distance_params, max, VP_PARAM_POSITIVE, "NUMBER", NULL,
                                          "greater distances become this, which takes less time and memory"),
                                 VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"edt", "bwdist", "distance_transform_edt", "distance_transform",
                                         "distanceTransform", "distance_map", "proximity", NULL},
    .finds_objects = true,
    .spans_planes = true,
    .bind = bind_distance,
    .lower = vp_lower_without_holes,
    .lower_holed = distance_holed,
};
