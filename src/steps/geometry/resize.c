#include "steps/geometry/resize.h"

#include "op/reference.h"
#include "op/window.h"
#include "steps/missing/missing.h"

#include <math.h>

/* Longer sums in f32 could be wrong by a half in a 16-bit sample. */
enum { MOST_SINGLE_TAPS = 48 };

/* Beyond what their outputs cover, the taps of all methods together take at most this many samples. */
enum { MOST_OVERHANG = 6 };

static vastpix_status parse_scale(const vp_param *param, const char *text, vp_params *params,
                                  vastpix_error *error) {
    double *scale = vp_param_field(param, params);
    if (vp_parse_by_axis(text, scale, params) && scale[VP_X] != 0 && scale[VP_Y] != 0 && scale[VP_Z] != 0)
        return VASTPIX_OK;
    return vp_refuse_param(param, text, "a number above 0, or one for each axis, as in 0.5x0.5x1", error);
}

static vastpix_status parse_method(const vp_param *param, const char *text, vp_params *params,
                                   vastpix_error *error) {
    vp_param choice = *param;
    choice.kind = VP_PARAM_CHOICE;
    VP_TRY(vp_parse_param(&choice, text, params, error));
    ++*(int *)vp_param_field(param, params);
    return VASTPIX_OK;
}

static vastpix_status check_resize(const vp_op *op, vastpix_error *error) {
    return (vp_resize_of(op)->scale[VP_X] != 0) != (op->params.size.width != 0)
               ? VASTPIX_OK
               : vp_usage(error,
                          "give either scale= or size=, as in 'resize scale=0.5' or 'resize size=640x480'");
}

static vp_resized_axis resized_axis(int64_t from, int64_t to, int method) {
    return (vp_resized_axis){.from = from,
                             .to = to,
                             .method = method,
                             .factor = from == to                            ? 1
                                       : method == VP_AREA && from % to == 0 ? from / to
                                                                             : 0,
                             .shrink = (double)from / (double)to,
                             .grow = (double)to / (double)from};
}

/* Sets the output's length along an axis that the input has. */
static vastpix_status choose_length(vp_op *op, int axis, vastpix_error *error) {
    const double *scale = vp_resize_of(op)->scale;
    const vp_window size = op->params.size;
    const int given = op->params.sides == 1 ? VP_X : axis;
    int64_t *length = vp_length_along(&op->output, axis);
    if (given >= op->params.sides || !*length)
        return VASTPIX_OK;
    const double wanted = size.width ? (double)(int64_t[]){size.width, size.height, size.depth}[given]
                                     : rint((double)*length * scale[given]);
    if (wanted > (double)VP_MAX_SIDE)
        return vp_usage(error, "the result would be over the limit of 2^40 a side");
    *length = (int64_t)fmax(wanted, 1);
    return VASTPIX_OK;
}

static vastpix_status bind_resize(vp_op *op, vp_arena *arena, vastpix_error *error) {
    VP_TRY(vp_refuse_empty(op, error));
    vp_resize_params *params = vp_resize_of(op);
    const int axes = op->input.depth ? 3 : op->input.is_signal ? 1 : 2;
    if (op->params.sides > axes)
        return axes == 2 ? vp_refuse_depth("the third number", error)
                         : vp_usage(error, "a signal has one axis; give one number");
    vp_placing *placing = vp_copy_placing(op->placing, arena);
    vp_resizing *resizing = vp_arena_alloc(arena, 1, sizeof *resizing);
    if (!placing || !resizing)
        return vp_no_memory(error);
    for (int axis = 0; axis < axes; axis++)
        VP_TRY(choose_length(op, axis, error));
    const bool enlarges_plane = op->output.width > op->input.width || op->output.height > op->input.height;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        const int64_t from = vp_max(*vp_length_along(&op->input, axis), 1),
                      to = vp_max(*vp_length_along(&op->output, axis), 1);
        const int usual = placing->holds_labels || op->params.source_codes != 0 ? VP_NEAREST_SAMPLE
                          : to < from                                           ? VP_AREA
                                                                                : VP_LINEAR;
        const bool takes_two = params->method - 1 == VP_AREA && enlarges_plane && axis != VP_Z;
        resizing->axes[axis] = resized_axis(from, to,
                                            takes_two        ? VP_AREA_START
                                            : params->method ? params->method - 1
                                                             : usual);
        placing->space[axis].step *= resizing->axes[axis].shrink;
    }
    params->resizing = resizing;
    op->placing = placing;
    op->output.type = vp_output_type(op, op->input.type);
    params->sum_type = vp_max(vp_most_rows(op), vp_most_taps(vp_resized(op, VP_X))) > MOST_SINGLE_TAPS
                           ? VASTPIX_F64
                           : vp_common_type(vp_common_type(op->input.type, op->output.type), VASTPIX_F32);
    return vp_check_shape(&op->output, error);
}

static void resize_needs(const vp_op *op, int operand, bool anywhere, vp_box *box) {
    (void)operand;
    const vp_resized_holes *holes = vp_resize_of(op)->holes;
    for (int axis = 0; axis < VP_SPACE_AXES && !vp_box_is_empty(box); axis++) {
        const vp_resized_axis *along = vp_resized(op, axis);
        const vp_taps first = vp_taps_of(along, box->start[axis]),
                      last = vp_taps_of(along, vp_box_end(box, axis) - 1);
        /* An output that lies on a sample has one tap, so its neighbours may reach beyond it. */
        const int64_t slack = along->factor || along->method != VP_CUBIC ? 0 : 1;
        int64_t start = first.first - slack * (first.count == 1),
                end = last.first + last.count + slack * (last.count == 1);
        if (holes && holes->needs_cover) {
            const vp_taps covered = vp_taps_of(&holes->cover.axes[axis], vp_box_end(box, axis) - 1);
            start = vp_min(start, vp_taps_of(&holes->cover.axes[axis], box->start[axis]).first);
            end = vp_max(end, covered.first + covered.count);
        }
        vp_set_range(box, axis, start,
                     anywhere && !along->factor
                         ? (int64_t)((double)box->extent.length[axis] * along->shrink) + MOST_OVERHANG
                         : end - start);
    }
}

static int add_resized(vp_graph *graph, const vp_op *op, int array, vastpix_type type,
                       vastpix_type sum_type) {
    vp_op resize = vp_op_for(graph, op, array);
    resize.output.type = type;
    vp_resize_of(&resize)->sum_type = sum_type;
    return vp_add_node(graph, &resize, VP_OPERANDS(array));
}

static int carry_resized(vp_graph *graph, const vp_op *op, int array) {
    const vastpix_type type = vp_shape_of(graph, array)->type;
    return add_resized(graph, op, array, type, vp_common_type(type, vp_resize_of(op)->sum_type));
}

/* What each output lies on: its area where the axis shrinks, else the nearest sample. */
static vp_resizing cover_of(const vp_op *op) {
    vp_resizing cover;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        const vp_resized_axis *along = vp_resized(op, axis);
        cover.axes[axis] =
            resized_axis(along->from, along->to, along->to < along->from ? VP_AREA : VP_NEAREST_SAMPLE);
    }
    return cover;
}

static vp_resized_holes rule_for_holes(const vp_op *op, double no_data) {
    bool is_cubic = false, are_areas = true;
    for (int axis = 0; axis < VP_SPACE_AXES; axis++) {
        const vp_resized_axis *along = vp_resized(op, axis);
        is_cubic |= along->method == VP_CUBIC;
        are_areas &= along->factor || (along->method == VP_AREA && along->shrink > 1);
    }
    const vastpix_type type = op->output.type;
    const vp_interval taken =
        isnan(no_data) ? (vp_interval){.low = 1, .high = 0} : vp_no_data_interval(type, no_data);
    /* A cubic's weights have both signs, so a small share of them would magnify the samples' differences. */
    return (vp_resized_holes){.cover = cover_of(op),
                              .least_weight = is_cubic ? 0.1 : VP_LEAST_COVER,
                              .no_data = isnan(no_data) ? NAN : vp_no_data_sample(type, no_data),
                              .no_data_low = taken.low,
                              .no_data_high = taken.high,
                              .beside_no_data = isnan(no_data) ? 0 : vp_beside_no_data(type, no_data),
                              .needs_cover = op->params.nan == VP_NAN_KEEP && !are_areas};
}

static int add_without_holes(vp_graph *graph, vp_op op, vp_holed in, double no_data) {
    vp_resized_holes *holes = vp_graph_alloc(graph, 1, sizeof *holes);
    if (!holes)
        return 0;
    *holes = rule_for_holes(&op, no_data);
    vp_resize_of(&op)->holes = holes;
    const int source = vp_skip_holes(graph, &op, in);
    return vp_add_node(graph, &op, VP_OPERANDS(source));
}

static vp_holed resize_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_op *op = holed->op;
    const vp_holed in = holed->in[0];
    const bool takes_one = vp_most_rows(op) == 1 && vp_most_taps(vp_resized(op, VP_X)) == 1;
    if (takes_one && in.marker == in.samples && op->input.type == op->output.type)
        return vp_copy_holed(graph, holed);
    if (op->params.nan == VP_NAN_PROPAGATE) {
        const int samples = vp_add_node(graph, op, VP_OPERANDS(in.samples));
        return vp_under_nans(samples,
                             add_resized(graph, op, vp_add_probe(graph, in), VASTPIX_F32, VASTPIX_F32));
    }
    const int samples = add_without_holes(graph, *op, in, holed->has_no_data ? holed->no_data : NAN);
    if (holed->has_no_data)
        return (vp_holed){.samples = samples,
                          .marker = samples,
                          .interval = vp_no_data_interval(op->output.type, holed->no_data)};
    /* Integers without a no-data value cannot show their holes, so the same is done to floats. */
    vp_op of_probe = *op;
    const int probe = vp_add_probe(graph, in);
    of_probe.output.type = vp_resize_of(&of_probe)->sum_type = VASTPIX_F32;
    const int marker = add_without_holes(graph, of_probe, vp_under_nans(probe, probe), NAN);
    return vp_with_blanked_samples(graph, vp_under_nans(samples, marker), samples);
}

typedef struct {
    double sum, weight; /* of the valid samples */
    bool has_holes;
} valid_taps;

static valid_taps sum_valid_taps(const vp_task *task, const vp_resizing *resizing, vp_point at) {
    const vp_resized_axis *x = resizing->axes, *y = x + 1, *z = x + 2;
    const vp_taps along_x = vp_taps_of(x, at.x), along_y = vp_taps_of(y, at.y),
                  along_z = vp_taps_of(z, task->out->z.start + at.plane);
    valid_taps valid = {0};
    for (int64_t k = 0; k < along_z.count; k++) {
        for (int64_t j = 0; j < along_y.count; j++) {
            const double of_row = vp_tap_weight(z, &along_z, k) * vp_tap_weight(y, &along_y, j);
            for (int64_t i = 0; i < along_x.count; i++) {
                const double sample = vp_unskipped(
                                 task, (vp_point){.x = vp_tap_place(x, &along_x, i),
                                                  .y = vp_tap_place(y, &along_y, j),
                                                  .channel = at.channel,
                                                  .plane = vp_tap_place(z, &along_z, k) - task->in->z.start}),
                             weight = of_row * vp_tap_weight(x, &along_x, i);
                valid.has_holes |= isnan(sample);
                valid.sum += isnan(sample) ? 0 : weight * sample;
                valid.weight += isnan(sample) ? 0 : weight;
            }
        }
    }
    return valid;
}

void vp_mend_resized(const vp_task *task, vp_point at) {
    const vp_resize_params *params = vp_resize_of(task->op);
    const vp_resized_holes *holes = params->holes;
    const valid_taps valid = sum_valid_taps(task, params->resizing, at);
    if (valid.has_holes &&
        (valid.weight <= holes->least_weight ||
         (holes->needs_cover && sum_valid_taps(task, &holes->cover, at).weight <= VP_LEAST_COVER))) {
        vp_put(task->out, at, holes->no_data);
        return;
    }
    if (valid.has_holes)
        vp_put(task->out, at, valid.sum / valid.weight);
    const double result = vp_get(task->out, at);
    if (result >= holes->no_data_low && result <= holes->no_data_high)
        vp_put(task->out, at, holes->beside_no_data);
}

static double resized_at(const vp_task *task, vp_point at) {
    const vp_resized_axis *x = vp_resized(task->op, VP_X), *y = x + 1, *z = x + 2;
    const bool single = vp_resize_of(task->op)->sum_type == VASTPIX_F32;
    const vp_taps along_x = vp_taps_of(x, at.x), along_y = vp_taps_of(y, at.y),
                  along_z = vp_taps_of(z, task->out->z.start + at.plane);
    double sum = -0.0;
    for (int64_t i = 0; i < along_x.count; i++) {
        double column = -0.0;
        for (int64_t k = 0; k < along_z.count; k++) {
            for (int64_t j = 0; j < along_y.count; j++) {
                const vp_point from = {.x = vp_tap_place(x, &along_x, i),
                                       .y = vp_tap_place(y, &along_y, j),
                                       .channel = at.channel,
                                       .plane = vp_tap_place(z, &along_z, k) - task->in->z.start};
                const double weight =
                    vp_rounded(single, vp_tap_weight(z, &along_z, k) * vp_tap_weight(y, &along_y, j));
                column = vp_rounded(single, column + vp_rounded(single, weight * vp_get(task->in, from)));
            }
        }
        sum = vp_rounded(
            single, sum + vp_rounded(single, vp_rounded(single, vp_tap_weight(x, &along_x, i)) * column));
    }
    return sum;
}

static bool resize_reference(const vp_task *task) {
    const bool done = vp_apply_to_all(task, resized_at);
    VP_FOR_EACH_SAMPLE(at, task->out, vp_resize_of(task->op)->holes ? task->out->channels : 0) {
        vp_mend_resized(task, at);
    }
    return done;
}

const vp_step vp_step_resize = {
    .info = {.name = "resize",
             .help = "Shrink or enlarge, with pixel centres as in OpenCV.",
             .example = "resize scale=0.5"},
    .params =
        (const vp_param[]){
            VP_COMMON_PARAM(size, VP_PARAM_WINDOW, "N|WxH|WxHxD", NULL, "the result's sides"),
            {.info = VP_OPTIONAL("scale", "NUMBER|XxY|XxYxZ", NULL,
                                 "or the factor of each side, which is then rounded"),
             .kind = VP_PARAM_OWN,
             .offset = VP_OWN_OFFSET(vp_resize_params, scale),
             .parse = parse_scale},
            {.info = VP_OPTIONAL(
                 "method", "area|linear|cubic|nearest", NULL,
                 "by default area to shrink, linear to enlarge, and nearest for labels and colour tables"),
             .kind = VP_PARAM_OWN,
             .offset = VP_OWN_OFFSET(vp_resize_params, method),
             .parse = parse_method},
            VP_NAN_PARAM,
            VP_OUTPUT_TYPE_PARAM,
            VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"zoom", "rescale", "resample", "downsample", "shrink", "scale",
                                         "bin", "imresize", NULL},
    .check = check_resize,
    .moves_samples = true,
    .keeps_meaning = true,
    .spans_planes = true,
    .bind = bind_resize,
    .lower_holed = resize_holed,
    .carry = carry_resized,
    .needs = resize_needs,
    .resamples = true,
    .reference = resize_reference,
    VP_KERNELS(resize),
};
