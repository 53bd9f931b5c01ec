#include "steps/range/percentiles.h"

#include <stdlib.h>
#include <string.h>

static double sample_of(vastpix_type type, vp_word key) {
    const vp_word bits = vp_bits_of_key(key, vp_top_bit(type), vp_is_float(type), vp_type_min(type) < 0);
    return vp_load(type, &bits);
}

bool vp_select_digits(const vp_task *task) {
    const vp_selecting *how = vp_selecting_of(task->op);
    const vastpix_type type = task->op->input.type;
    for (int64_t row = 0; row < task->out->rect.height; row++) {
        vp_word *out = (vp_word *)(task->out->data + row * task->out->row_stride);
        vp_selected after = {0};
        for (int rank = 0; rank < how->ranks; rank++)
            vp_select_digit(how, (const vp_word *)(task->in->data + row * task->in->row_stride),
                            vp_selected_before(task, row), rank, &after);
        if (how->bits_below)
            memcpy(out, &after, sizeof after);
        for (int rank = 0; !how->bits_below && rank < how->ranks; rank += 2) {
            const double value = vp_percentile_between(sample_of(type, after.keys[rank]),
                                                       sample_of(type, after.keys[rank + 1]),
                                                       how->percents[rank / 2], after.count);
            if (how->ranks == 2)
                vp_store(VASTPIX_F64, out, vp_round_down(type, after.count ? value : INFINITY));
            else
                out[rank / 2] = !after.count ? 0 : rank ? vp_order_key(value) : ~vp_order_key(value);
        }
    }
    return true;
}

static void explain_result(const vp_op *op, const vp_view *rows, const vastpix_options *options) {
    const vp_selecting *how = vp_selecting_of(op);
    if (!how->bits_below)
        (how->ranks == 2 ? vp_explain_levels : vp_explain_range)(op, rows, options);
}

#define COUNTS_STEP \
    .info = {.name = "digit_counts"}, .gives = VP_VECTOR, .work = VP_REDUCE, VP_KERNELS(digit_counts)
static const vp_step counts_of_all = {COUNTS_STEP}, counts_by_channel = {COUNTS_STEP, .by_channel = true};
static const vp_step digit_step = {.info = {.name = "percentile"},
                                   .gives = VP_VECTOR,
                                   .explain = explain_result,
                                   .reference = vp_select_digits,
                                   VP_KERNELS(digit)};

static int add_passes(vp_graph *graph, const vp_op *user, int source, vp_selecting how) {
    const bool is_level = how.ranks == 2;
    const int bits = 8 * (int)vp_type_size(user->input.type), rows = is_level ? user->input.channels : 1;
    int operands[2] = {0};
    how.bits_below = bits;
    for (int count = 1; how.bits_below; count = 2) {
        how.digit_bits = (int)vp_min(how.bits_below, bits <= 16 ? 8 : VP_MOST_DIGIT_BITS);
        how.bits_below -= how.digit_bits;
        vp_op op = vp_new_op(is_level ? &counts_by_channel : &counts_of_all, &user->input);
        op.params.over = user->params.over;
        op.skips = user->skips;
        op.skipped = user->skipped;
        *vp_selecting_of(&op) = how;
        const int words = (count == 1 ? 1 : how.ranks) << how.digit_bits;
        vp_bind_state(&op, (vp_state_layout){.zone_rows = rows, .added_words = words}, words);
        operands[0] = source;
        operands[0] = vp_add_reduction(graph, &op, (vp_operands){operands, count});
        op.step = &digit_step;
        op.output = (vastpix_shape){.width = how.bits_below ? (int64_t)(sizeof(vp_selected) / sizeof(vp_word))
                                                            : how.ranks / 2,
                                    .height = rows,
                                    .channels = 1,
                                    .type = is_level && !how.bits_below ? VASTPIX_F64 : VASTPIX_I64,
                                    .batch = vp_reduced_batch(&op)};
        operands[1] = vp_add_node(graph, &op, (vp_operands){operands, count});
    }
    return operands[1];
}

int vp_add_percentile_levels(vp_graph *graph, const vp_op *user, int source, double percent) {
    return add_passes(graph, user, source, (vp_selecting){.percents = {percent}, .ranks = 2});
}

int vp_add_percentile_range(vp_graph *graph, const vp_op *user, int source, vp_range percents) {
    return add_passes(graph, user, source,
                      (vp_selecting){.percents = {percents.low, percents.high}, .ranks = 4});
}

static int finite_first(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return isfinite(a) && isfinite(b) ? (a > b) - (a < b) : !isfinite(a) - !isfinite(b);
}

double vp_plain_percentile(double *samples, int64_t count, double percent) {
    qsort(samples, count, sizeof *samples, finite_first);
    while (count && !isfinite(samples[count - 1]))
        count--;
    const int64_t rank = (int64_t)vp_place_of_percent(percent, count);
    return count ? vp_percentile_between(samples[rank], samples[vp_min(rank + 1, count - 1)], percent, count)
                 : INFINITY;
}
