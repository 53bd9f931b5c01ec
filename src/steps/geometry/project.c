/* project: folds along an axis, which is then taken out of the shape. */
#include "op/reference.h"
#include "steps/expr/expr.h"
#include "steps/geometry/fold.h"
#include "steps/missing/missing.h"
#include "steps/pointwise/pointwise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX, MIN, MEAN, SUM, STD, MEDIAN };

typedef struct {
    const char *along;
    int method;
    vp_folding folding; /* of the whole axis */
} project_params;
VP_OWN_PARAMS(project_params, project_of);

static vastpix_status parse_axis(const vp_param *param, const char *text, vp_params *params,
                                 vastpix_error *error) {
    *(const char **)vp_param_field(param, params) = text;
    return *text >= 'a' && *text <= 'z' && !text[1]
               ? VASTPIX_OK
               : vp_refuse_param(param, text, "an axis's letter, such as z or t", error);
}

static vastpix_type usual_type(const vp_op *op) {
    const project_params *params = project_of(op);
    const vastpix_type type = op->input.type;
    if (params->method == SUM)
        return (vp_type_max(type) + 1) * (double)params->folding.length <= INT32_MAX ? VASTPIX_I32
                                                                                     : VASTPIX_F64;
    return params->method == MEAN || params->method == STD ? vp_common_type(type, VASTPIX_F32) : type;
}

/* The later axes of space move down, so that a volume gives an image and an image a signal. */
static void remove_space_axis(vp_op *op, int axis, vp_placing *placing) {
    int64_t lengths[] = {op->input.width, op->input.height, op->input.depth, 0};
    for (int later = axis; later < VP_SPACE_AXES; later++) {
        lengths[later] = lengths[later + 1];
        placing->space[later] = later < VP_Z ? placing->space[later + 1] : (vp_placed_axis){0};
    }
    op->output.is_signal = !op->input.depth;
    op->output.width = lengths[VP_X];
    op->output.height = op->output.is_signal ? 1 : lengths[VP_Y];
    op->output.depth = 0;
}

static void remove_batch_axis(vp_op *op, vp_batch_axis axis, vp_placing *placing) {
    memmove(placing->batch_starts + axis.place, placing->batch_starts + axis.place + 1,
            (placing->batch.rank - 1 - axis.place) * sizeof *placing->batch_starts);
    vp_remove_axis(&placing->batch, placing->batch.at[axis.place].name);
    op->output.batch = placing->batch.rank ? op->input.batch / axis.length : 0;
    placing->mixes_items = true;
}

static vastpix_status remove_axis(vp_op *op, vp_placing *placing, vp_arena *arena, vastpix_error *error) {
    vp_folding *folding = &project_of(op)->folding;
    const vp_axis_names batch = vp_names_of(&placing->batch);
    const char *name = project_of(op)->along                          ? project_of(op)->along
                       : !op->input.depth && placing->batch.rank == 1 ? batch.text
                                                                      : "z";
    if (*name == 'c') {
        int *sources;
        const char **names;
        *folding = (vp_folding){.length = op->input.channels, .inner = 1, .axis = VP_CHANNEL_AXIS};
        op->output.channels = 1;
        return vp_place_channels(placing, 1, arena, &sources, &names) ? VASTPIX_OK : vp_no_memory(error);
    }
    vp_batch_axis in_batch = {.inner = 1};
    VP_TRY(vp_find_named_axis(placing, &op->input, name, &folding->axis, &in_batch, error));
    folding->length =
        folding->axis == VP_BATCH ? in_batch.length : *vp_length_along(&op->input, folding->axis);
    folding->inner = in_batch.inner;
    if (folding->axis == VP_BATCH)
        remove_batch_axis(op, in_batch, placing);
    else
        remove_space_axis(op, folding->axis, placing);
    return VASTPIX_OK;
}

static vastpix_status bind_project(vp_op *op, vp_arena *arena, vastpix_error *error) {
    VP_TRY(vp_refuse_empty(op, error));
    static const int folds[] = {VP_FOLD_MAX, VP_FOLD_MIN, VP_FOLD_SUM,
                                VP_FOLD_SUM, VP_FOLD_SUM, VP_FOLD_MEDIAN};
    vp_placing *placing = vp_copy_placing(op->placing, arena);
    VP_TRY(placing ? remove_axis(op, placing, arena, error) : vp_no_memory(error));
    op->placing = placing;
    project_of(op)->folding.method = folds[project_of(op)->method];
    op->output.type = vp_output_type(op, usual_type(op));
    return VASTPIX_OK;
}

static double project_factor(const vp_op *op) {
    return project_of(op)->method == SUM || project_of(op)->method == STD ? NAN : 1;
}

/* The box that holds the same samples before the axis is taken out. */
static void squeeze_needs(const vp_op *op, int operand, bool anywhere, vp_box *box) {
    (void)operand, (void)anywhere;
    const int axis = project_of(op)->folding.axis;
    for (int later = VP_Z; later > axis; later--)
        vp_set_range(box, later, box->start[later - 1], box->extent.length[later - 1]);
    vp_set_range(box, axis, 0, 1);
}

static bool copy_squeezed(const vp_task *task, int index, vp_view *to, vp_view *from) {
    vp_box box = vp_view_box(task->out);
    squeeze_needs(task->op, 0, false, &box);
    const vp_view before = vp_box_view(task->in, &box);
    *from = *to = *task->out;
    from->data = before.data;
    from->pixel_stride = project_of(task->op)->folding.axis == VP_X ? before.row_stride : before.pixel_stride;
    from->row_stride = before.z.stride;
    from->channel_stride = before.channel_stride;
    from->batch.stride = before.batch.stride;
    return index == 0;
}

static const vp_step squeeze_step = {
    .info = {.name = "squeeze"}, .needs = squeeze_needs, .copy = copy_squeezed};

/* Gives the last node of a projection the result's shape. An axis of length 1 is none for z and the batch. */
static int take_axis_out(vp_graph *graph, const vp_op *op, int folded) {
    vp_op squeeze = vp_op_for(graph, op, folded);
    squeeze.step = &squeeze_step;
    if (project_of(op)->folding.axis < VP_Z)
        return vp_add_node(graph, &squeeze, VP_OPERANDS(vp_stored(graph, folded)));
    if (!graph->status)
        graph->values[folded].shape = ((vp_op *)graph->values[folded].op)->output = squeeze.output;
    return folded;
}

static int add_folds(vp_graph *graph, const vp_op *op, int method, bool skips_nan, int array, int centre) {
    vp_folding folding = project_of(op)->folding;
    folding.method = method;
    folding.skips_nan = skips_nan;
    return vp_add_folds(graph, folding, array, centre);
}

/* `code` is of the sums a and the counts b, which are an array unless all are alike. */
static int add_of_sums(vp_graph *graph, const vp_op *op, const char *code, vastpix_type type, int sums,
                       int counts) {
    vastpix_shape shape = *vp_shape_of(graph, sums);
    shape.type = type;
    return vp_add_formula(
        graph, &shape, code,
        VP_FORMULA_OPERANDS(vp_array_called("a", sums),
                            counts == VP_NO_VALUE
                                ? vp_number_called("b", VASTPIX_F64, (double)project_of(op)->folding.length)
                                : vp_array_called("b", counts)));
}

/* With `counts`, it leaves out NaN. */
static int add_projection(vp_graph *graph, const vp_op *op, int array, int counts) {
    const project_params *params = project_of(op);
    const bool skips_nan = counts != VP_NO_VALUE && params->method > MIN;
    const int folded = add_folds(graph, op, params->folding.method, skips_nan, array, VP_NO_VALUE);
    if (params->method != MEAN && params->method != STD)
        return vp_as_type(graph, folded, op->output.type);
    const int mean = add_of_sums(graph, op, "a / b", params->method == MEAN ? op->output.type : VASTPIX_F64,
                                 folded, counts);
    if (params->method == MEAN)
        return mean;
    const int squares = add_folds(graph, op, VP_FOLD_SQUARES, skips_nan, array, vp_stored(graph, mean));
    return add_of_sums(graph, op, "sqrt(a / b)", op->output.type, squares, counts);
}

static int lower_project(vp_graph *graph, const vp_op *op, vp_operands operands) {
    return take_axis_out(graph, op, add_projection(graph, op, operands.values[0], VP_NO_VALUE));
}

static vp_holed project_holed(vp_graph *graph, const vp_holed_op *holed) {
    const vp_op *op = holed->op;
    const vp_holed in = holed->in[0];
    const int method = project_of(op)->method, holes = vp_add_holes(graph, in);
    const bool propagates = op->params.nan == VP_NAN_PROPAGATE;
    int samples;
    if (propagates || method <= MIN) {
        const int filled =
            propagates ? in.samples : vp_add_filled(graph, in, method == MAX ? -INFINITY : INFINITY);
        samples = add_projection(graph, op, filled, VP_NO_VALUE);
    } else {
        const int valid = vp_add_formula(graph, vp_shape_of(graph, holes), "1 - a",
                                         VP_FORMULA_OPERANDS(vp_array_called("a", holes)));
        const int counts = add_folds(graph, op, VP_FOLD_SUM, false, valid, VP_NO_VALUE);
        samples = add_projection(graph, op, vp_add_nans(graph, in), counts);
    }
    samples = take_axis_out(graph, op, samples);
    return vp_under_mask(samples, take_axis_out(graph, op,
                                                add_folds(graph, op, propagates ? VP_FOLD_MAX : VP_FOLD_MIN,
                                                          false, holes, VP_NO_VALUE)));
}

/* Folds a line in the groups that the nodes take. */
static double fold_line(int method, double *line, int64_t length, double centre) {
    for (vp_folding folding = {.method = method};; folding.method = (int)vp_min(method, VP_FOLD_SUM)) {
        const int64_t group = vp_fold_group(method, length), groups = vp_ceil_div(length, group);
        for (int64_t i = 0; i < groups; i++)
            line[i] = vp_fold_samples(&folding, line + i * group, vp_min(group, length - i * group), centre);
        if ((length = groups) == 1)
            return line[0];
    }
}

static double *gather_line(const vp_task *task, vp_point at) {
    const vp_folding *folding = &project_of(task->op)->folding;
    const vp_point first = folding->axis == VP_X ? (vp_point){.y = at.x, .plane = at.y, .channel = at.channel}
                           : folding->axis == VP_Y
                               ? (vp_point){.x = at.x, .plane = at.y, .channel = at.channel}
                               : at;
    double *line = (double *)task->scratch;
    for (int64_t i = 0; i < folding->length; i++)
        line[i] =
            vp_load(task->in->type, vp_sample_at(task->in, first) + i * vp_fold_stride(folding, task->in));
    return line;
}

static double projected_at(const vp_task *task, vp_point at) {
    const project_params *params = project_of(task->op);
    const int64_t length = params->folding.length;
    const double folded = fold_line(params->folding.method, gather_line(task, at), length, 0),
                 mean = folded / (double)length;
    if (params->method == STD)
        return sqrt(fold_line(VP_FOLD_SQUARES, gather_line(task, at), length, mean) / (double)length);
    return params->method == MEAN     ? mean
           : params->method == MEDIAN ? vp_quantize(task->in->type, folded)
                                      : folded;
}

/* The task covers the whole array, which has at most one batch axis. */
static bool project_reference(const vp_task *task) {
    vp_task with_line = *task;
    double *line = calloc(project_of(task->op)->folding.length, sizeof *line);
    with_line.scratch = (uint8_t *)line;
    const bool done = line && vp_apply_to_all(&with_line, projected_at);
    free(line);
    return done;
}

const vp_step vp_step_project = {
    .info = {.name = "project",
             .help = "One value for all samples along an axis, which is then gone.",
             .example = "project along=x method=mean"},
    .params =
        (const vp_param[]){
            {.info = VP_OPTIONAL("along", "AXIS", NULL,
                                 "its letter; by default z, or without that the only batch axis"),
             .kind = VP_PARAM_TEXT,
             .offset = VP_OWN_OFFSET(project_params, along),
             .parse = parse_axis},
            VP_PARAM(project_params, method, VP_PARAM_CHOICE, "max|min|mean|sum|std|median", "max",
                     "sum widens, and mean and std are floats"),
            VP_NAN_PARAM,
            VP_OUTPUT_TYPE_PARAM,
            VP_END_OF_PARAMS},
    .other_names = (const char *const[]){"mip", "zproject", "projection", "amax", "reduce", NULL},
    .moves_samples = true,
    .spans_planes = true,
    .factor = project_factor,
    .bind = bind_project,
    .lower = lower_project,
    .lower_holed = project_holed,
    .reference = project_reference,
};
