/* measure, as a tally of labels; or, where `label` comes just before it, as a seam step that does both and
 * stores no labels. The second operand, if there is one, has the intensities.
 *
 * For an outline a tile needs the next column and row too. It counts the pairs of samples whose upper one
 * lies in its own rows, and whose left one in its own columns. */
#ifndef VP_MEASURE_H
#define VP_MEASURE_H

#include "op/tally.h"
#include "steps/regions/regions.h"
#include "steps/stats/stats.h"

#include "expr/functions.h"

static inline vp_word vp_multiply_high(vp_word a, vp_word b) {
    __extension__ typedef unsigned __int128 wide;
    return (vp_word)((wide)a * b >> 64);
}

static inline vp_word vp_add_to(vp_word *word, vp_word amount) {
    return (*word += amount) - amount;
}

static inline void vp_raise(vp_word *word, vp_word value) {
    *word = value > *word ? value : *word;
}

#include "steps/measure/gpu/objects.h"

typedef struct {
    vp_region_params regions; /* of the `label` that it takes in */
    const char *properties;
    const vp_measuring *measuring; /* in the arena given to `bind` */
} vp_measure_params;
VP_OWN_PARAMS(vp_measure_params, vp_measure_of);

VP_DECLARE_KERNELS(measure);

static inline const vp_measuring *vp_measuring_of(const vp_op *op) {
    return vp_measure_of(op)->measuring;
}

static inline vp_word *vp_row_of_label(const vp_task *task, int64_t label, pthread_mutex_t **lock) {
    const vp_measuring *of = vp_measuring_of(task->op);
    const int64_t index = vp_find_row((const long long *)task->tally->keys, task->tally->count, label);
    *lock = &task->tally->locks[index % VP_ROW_LOCKS];
    return task->tally->rows + index * vp_first_channel_word(of, of->channels);
}

/* Of a tile, with the samples that an outline needs beyond it. */
vp_extent vp_measured_extent(const vp_op *op, const vp_box *tile);

/* The scratch for VP_LIST_KEYS. */
int64_t vp_list_bytes(const vp_op *op, const vp_extent *tile);

void vp_finish_objects(const vp_task *task);

/* ---- columns.c ---- */

vastpix_status vp_parse_properties(const vp_param *param, const char *text, vp_params *params,
                                   vastpix_error *error);
/* Sets the op's columns and its output, and in `measuring` all that those call for. */
vastpix_status vp_choose_properties(vp_op *op, vp_measuring *measuring, vp_arena *arena,
                                    vastpix_error *error);

#endif
