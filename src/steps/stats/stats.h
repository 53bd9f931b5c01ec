/* stats, as two nodes: the reduction `moments`, and the table that finishes it. */
#ifndef VP_STATS_H
#define VP_STATS_H

#include "steps/range/range.h"

#include "steps/stats/gpu/moments.h"

typedef vp_word *vp_row;

static inline void vp_add_to_word(vp_row row, int index, int amount) {
    row[index] += (vp_word)amount;
}

#include "steps/stats/gpu/exact_sums.h"

VP_DECLARE_KERNELS(moments);
VP_DECLARE_KERNELS(stats);

static inline vp_moment_layout vp_moments_for(vastpix_type type) {
    return vp_lay_out_moments(vp_is_float(type) ? (int)vp_type_size(type) : 0);
}

/* Neither end is NaN. */
static inline void vp_extend_range(vp_row row, vp_moment_layout layout, double low, double high) {
    const vp_word keys[2] = {~vp_order_key(low), vp_order_key(high)};
    for (int end = 0; end < 2; end++)
        row[layout.range_word + end] =
            keys[end] > row[layout.range_word + end] ? keys[end] : row[layout.range_word + end];
}

static inline vp_word vp_channel_samples(const vp_op *op) {
    return (vp_word)(op->input.width * op->input.height * vp_max(op->input.depth, 1) * vp_pooled_items(op));
}

/* The plain way to add any sample. */
void vp_add_to_moments(vp_row row, vp_moment_layout layout, double sample);

/* Returns the state, with a row for each channel. It pools as `user` does. */
int vp_add_moment_state(vp_graph *graph, const vp_op *user, int source);

bool vp_finish_stats(const vp_task *task);

#endif
