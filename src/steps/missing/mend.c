#include "steps/missing/mend.h"

#include "base/elementary.h"
#include "steps/median/median.h"
#include "steps/morphology/morphology.h"

#include <string.h>

/* The product of three must not vanish, or a hole that a window reaches would stay unfilled. */
static const double least_weight = 1e-100;

static double extreme_among(bool greatest, const double *samples, int count) {
    uint64_t best = vp_order_key(samples[0]);
    for (int i = 1; i < count; i++)
        best = (vp_order_key(samples[i]) > best) == greatest ? vp_order_key(samples[i]) : best;
    return vp_from_order_key(best);
}

double vp_rank_among(const vp_mending *mending, double *samples, int count) {
    if (!count)
        return NAN;
    if (mending->q == 0 || mending->q == 100)
        return extreme_among(mending->q == 100, samples, count);
    for (int i = 1; i < count; i++) {
        const double sample = samples[i];
        int place = i;
        for (; place && (samples[place - 1] > sample || (samples[place - 1] == sample && signbit(sample)));
             place--)
            samples[place] = samples[place - 1];
        samples[place] = sample;
    }
    const double upper = samples[vp_min(count - 1, (int64_t)(count * mending->q / 100))];
    return count % 2 || !mending->averages ? upper : vp_middle_mean(samples[count / 2 - 1], upper);
}

void vp_settle_output(const vp_mending *mending, vastpix_type type, bool is_hole, bool has_holes,
                      double mended, uint8_t *out) {
    if (mending->spreads ? has_holes : is_hole && (!mending->fills || isnan(mended))) {
        if (mending->marks)
            vp_store(type, out, mending->no_data);
        return;
    }
    if (has_holes)
        vp_store(type, out, mended);
    const double result = mending->marks ? vp_load(type, out) : NAN;
    if (result >= mending->no_data_low && result <= mending->no_data_high)
        vp_store(type, out, mending->beside_no_data);
}

/* False if the sample is a hole. Beyond a shrinking border it is NaN. */
static bool read_valid(const vp_task *task, vp_point at, int64_t dx, int64_t dy, int64_t dz, double *sample) {
    const vp_op *op = task->op;
    const int64_t planes = vp_border_plane(op, task->out->z.start + at.plane, dz);
    at.x = vp_border_index(op->params.border, at.x + dx, op->input.width);
    at.y = vp_border_row(op, at.y + dy);
    if (at.x < 0 || at.y < 0 || planes == VP_NO_PLANE) {
        *sample = op->params.border == VP_SHRINK ? NAN : vp_quantize(op->input.type, op->params.value);
        return true;
    }
    at.plane += planes;
    *sample = vp_get(&task->in[1], at);
    return !vp_is_hole(vp_mend_of(op)->mending, vp_get(&task->in[2], at));
}

static void mend_point(const vp_task *task, vp_point at) {
    const vp_op *op = task->op;
    const vp_mending *mending = vp_mend_of(op)->mending;
    const vp_rect window = vp_window_rect(op);
    double sum = 0, total = 0, ranked[VP_MOST_MENDED_RANKS], sample;
    int count = 0;
    bool has_holes = false;
    for (int64_t row = 0; row < window.height * op->params.size.depth; row++) {
        const int64_t dy = window.y + row % window.height, dz = vp_window_front(op) + row / window.height;
        double row_sum = 0, row_total = 0;
        for (int64_t dx = window.x; dx < vp_right(window); dx++) {
            if (!read_valid(task, at, dx, dy, dz, &sample)) {
                has_holes = true;
                continue;
            }
            if (mending->ranks && !isnan(sample))
                ranked[count++] = sample;
            row_sum += vp_mend_weight(op, VP_X, dx) * sample;
            row_total += vp_mend_weight(op, VP_X, dx);
        }
        const double weight = vp_mend_weight(op, VP_Z, dz) * vp_mend_weight(op, VP_Y, dy);
        sum += weight * row_sum;
        total += weight * row_total;
    }
    vp_settle_output(mending, op->output.type, !read_valid(task, at, 0, 0, 0, &sample), has_holes,
                     mending->ranks ? vp_rank_among(mending, ranked, count) : sum / total,
                     vp_sample_at(task->out, at));
}

/* The task has one plane. */
static bool mend_reference(const vp_task *task) {
    const vp_op *op = task->op;
    const int64_t z = task->out->z.start;
    const bool is_blank = z < vp_blank_planes(op) || z >= vp_max(op->input.depth, 1) - vp_blank_planes(op);
    const vp_rect rect = vp_intersect(task->out->rect, vp_unblanked(op));
    VP_FOR_EACH_POINT(at, rect, is_blank ? 0 : task->out->channels) {
        mend_point(task, at);
    }
    return true;
}

static const vp_step mend_step = {
    .info = {.name = "mend"}, .amends = true, .reference = mend_reference, VP_KERNELS(mend)};

/* The holes, and every sample that could pull a result onto the no-data value. A result lies between the
 * least and the greatest valid sample of its window, but for rounding. */
static vp_suspects suspects_for(const vp_op *op, const vp_mending *mending) {
    const bool lie_above = mending->low <= mending->high && mending->low > 0;
    const double margin = !mending->marks || mending->spreads || !isfinite(mending->no_data) ? 0
                          : vp_is_float(op->output.type) ? fabs(mending->no_data) * 1e-3 + 1e-30
                                                         : vp_is_float(op->input.type);
    return (vp_suspects){.limit = lie_above ? mending->low - margin : mending->high + margin,
                         .lie_above = lie_above};
}

static int add_mend_node(vp_graph *graph, vp_op *mend, vp_mending *mending, vp_holed in, int unmended) {
    const vastpix_type marker_type = vp_shape_of(graph, in.marker)->type;
    mending->low = vp_is_float(marker_type) ? in.interval.low : ceil(in.interval.low);
    mending->high = in.interval.high;
    mend->suspects = suspects_for(mend, mending);
    mend->step = &mend_step;
    *vp_mend_of(mend) = (vp_mend_params){.mending = mending, .marker_type = marker_type};
    return vp_add_node(graph, mend, VP_OPERANDS(unmended, in.samples, in.marker));
}

int vp_add_blanking(vp_graph *graph, const vp_op *op, vp_holed in, int result) {
    vp_op mend = *op;
    vp_mending *mending = vp_graph_alloc(graph, 1, sizeof *mending);
    if (!mending)
        return 0;
    *mending = (vp_mending){.no_data = vp_quantize(op->output.type, NAN),
                            .no_data_low = INFINITY,
                            .no_data_high = -INFINITY,
                            .marks = true,
                            .spreads = true};
    mend.constants = NULL;
    mend.constant_bytes = 0;
    return add_mend_node(graph, &mend, mending, in, result);
}

static vp_holed add_mend(vp_graph *graph, const vp_holed_op *holed, vp_op *mend, vp_mending *mending) {
    const vp_holed in = holed->in[0];
    const vastpix_type type = mend->output.type;
    const int border = mend->params.border;
    vp_op plain = *holed->op;
    plain.params.nan = VP_NAN_PROPAGATE;
    mending->fills = holed->op->params.nan == VP_NAN_OMIT;
    /* These borders bring values that no marker shows. */
    mending->marks = holed->has_no_data && (in.marker == in.samples || isnan(holed->no_data)) &&
                     border != VP_CONSTANT && border != VP_BLANK;
    const vp_interval no_data = vp_no_data_interval(type, holed->no_data);
    mending->no_data = vp_no_data_sample(type, holed->no_data);
    mending->no_data_low = no_data.low;
    mending->no_data_high = no_data.high;
    mending->beside_no_data = vp_beside_no_data(type, holed->no_data);
    const int samples =
        add_mend_node(graph, mend, mending, in, vp_lower(graph, &plain, VP_OPERANDS(in.samples)));
    if (mending->marks)
        return (vp_holed){.samples = samples, .marker = samples, .interval = no_data};
    return mending->fills ? vp_under_mask(samples, vp_add_reach(graph, holed->op, VP_RECT, true,
                                                                vp_add_holes(graph, in)))
                          : vp_with_samples(in, samples);
}

vp_holed vp_mended_mean(vp_graph *graph, const vp_holed_op *holed, const double *sigma) {
    if (holed->op->params.nan == VP_NAN_PROPAGATE)
        return vp_propagated_by_window(graph, holed, holed->op, VP_RECT);
    vp_op mend = *holed->op;
    const int64_t count = sigma ? mend.halo_x + mend.halo_y + mend.halo_z + VP_SPACE_AXES : 0;
    vp_mending *mending = vp_graph_alloc(graph, 1, sizeof *mending);
    double *weights = sigma ? vp_graph_alloc(graph, count, sizeof *weights) : NULL, *next = weights;
    if (graph->status)
        return holed->in[0];
    for (int axis = 0; sigma && axis < VP_SPACE_AXES; axis++) {
        for (int64_t i = 0; i <= vp_halo_along(&mend, axis); i++) {
            const double distance = i ? (double)i / sigma[axis] : 0;
            *next++ = fmax(vp_exp(-0.5 * distance * distance), least_weight);
        }
    }
    if ((mending->weighs = sigma != NULL))
        memcpy(mending->weights, weights, vp_min(count, VP_FEW_WEIGHTS) * sizeof *weights);
    mend.constants = weights;
    mend.constant_bytes = count * (int64_t)sizeof *weights;
    return add_mend(graph, holed, &mend, mending);
}

vp_holed vp_mended_rank(vp_graph *graph, const vp_holed_op *holed, double q, bool averages) {
    vp_op mend = *holed->op;
    vp_mending *mending = vp_graph_alloc(graph, 1, sizeof *mending);
    if (!mending)
        return holed->in[0];
    *mending = (vp_mending){.q = q, .ranks = true, .averages = averages};
    return add_mend(graph, holed, &mend, mending);
}
