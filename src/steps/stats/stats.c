#include "steps/stats/stats.h"

#include "op/reference.h"
#include "steps/missing/missing.h"

#include <stdlib.h>
#include <string.h>

static void write_row(const vp_task *task, int64_t row, const vp_word *moments) {
    long long room[3 * VP_MOST_SUM_LIMBS];
    const vp_stats stats =
        vp_stats_of(moments, vp_moments_for(task->op->input.type), vp_channel_samples(task->op), room);
    memcpy(task->out->data + row * task->out->row_stride, &stats, sizeof stats);
}

bool vp_finish_stats(const vp_task *task) {
    for (int64_t row = 0; row < task->out->rect.height; row++)
        write_row(task, row, (const vp_word *)(task->in[0].data + row * task->in[0].row_stride));
    return true;
}

static const vp_step moments_step = {.info = {.name = "moments"},
                                     .gives = VP_VECTOR,
                                     .work = VP_REDUCE,
                                     .by_channel = true,
                                     VP_KERNELS(moments)};

static const vp_step table_step = {
    .info = {.name = "stats"}, .gives = VP_TABLE, .reference = vp_finish_stats, VP_KERNELS(stats)};

static vastpix_status bind_stats(vp_op *op, vp_arena *arena, vastpix_error *error) {
    (void)arena, (void)error;
    op->output = (vastpix_shape){.width = sizeof(vp_stats) / sizeof(double),
                                 .height = op->input.channels,
                                 .channels = 1,
                                 .type = VASTPIX_F64,
                                 .batch = vp_reduced_batch(op)};
    return VASTPIX_OK;
}

int vp_add_moment_state(vp_graph *graph, const vp_op *user, int source) {
    const vp_moment_layout layout = vp_moments_for(user->input.type);
    vp_op moments = vp_new_op(&moments_step, &user->input);
    moments.params.over = user->params.over;
    vp_bind_state(&moments,
                  (vp_state_layout){.zone_rows = user->input.channels, .added_words = layout.range_word},
                  layout.words);
    return vp_add_reduction(graph, &moments, VP_OPERANDS(source));
}

static int lower_stats(vp_graph *graph, const vp_op *op, vp_operands operands) {
    vp_op table = *op;
    table.step = &table_step;
    return vp_add_node(graph, &table, VP_OPERANDS(vp_add_moment_state(graph, op, operands.values[0])));
}

void vp_add_to_moments(vp_row row, vp_moment_layout layout, double sample) {
    if (isnan(sample))
        row[VP_MISSING_WORD]++;
    else
        vp_extend_range(row, layout, sample, sample);
    if (isfinite(sample))
        vp_add_sample(row, layout, sample);
}

/* The task covers the whole array. */
static bool stats_reference(const vp_task *task) {
    const vp_view *samples = &task->in[0];
    const vp_moment_layout layout = vp_moments_for(samples->type);
    vp_word *state = calloc((size_t)samples->channels * layout.words, sizeof *state);
    if (!state)
        return false;
    VP_FOR_EACH_SAMPLE(at, samples, samples->channels) {
        vp_add_to_moments(state + (int64_t)at.channel * layout.words, layout, vp_get(samples, at));
    }
    for (int64_t channel = 0; channel < samples->channels; channel++)
        write_row(task, channel, state + channel * layout.words);
    free(state);
    return true;
}

const vp_step vp_step_stats = {
    .info = {.name = "stats",
             .help = "A table with a row for each channel: count, missing, min, max, mean, std and sum. It "
                     "must come last.",
             .example = "stats"},
    .params = (const vp_param[]){VP_OVER_PARAM, VP_END_OF_PARAMS},
    .spans_planes = true,
    .other_names = (const char *const[]){"statistics", "describe", "minmax", "std", "sum", NULL},
    .columns = (const vastpix_column[]){{.name = "count", .type = VASTPIX_I64},
                                        {.name = "missing", .type = VASTPIX_I64},
                                        {.name = "min", .type = VASTPIX_F64},
                                        {.name = "max", .type = VASTPIX_F64},
                                        {.name = "mean", .type = VASTPIX_F64},
                                        {.name = "std", .type = VASTPIX_F64},
                                        {.name = "sum", .type = VASTPIX_F64},
                                        {.name = NULL}},
    .gives = VP_TABLE,
    .bind = bind_stats,
    .lower_holed = vp_counted_without_holes,
    .lower = lower_stats,
    .reference = stats_reference,
};
