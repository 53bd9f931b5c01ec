/* threshold, which wavelet_edges ends with too. With levels that the samples decide, it has those as its
 * second operand. */
#ifndef VP_THRESHOLD_H
#define VP_THRESHOLD_H

#include "op/graph.h"
#include "op/reference.h"

#include "steps/threshold/gpu/methods.h"

typedef struct {
    double value; /* a fixed level, or a percent */
    int method;
} vp_level;

typedef struct {
    vp_level level;
    int invert, type; /* the latter is 1 for bool */
    /* For Otsu: the samples are whole numbers, even if their type is a float; and this many zeros of each
     * channel are no data. */
    bool whole_numbers;
    int64_t ignored_zeros;
    double sample_level; /* a fixed level, as vp_level_in_type gives it */
} vp_threshold_params;
VP_OWN_PARAMS(vp_threshold_params, vp_threshold_of);

extern const vp_step vp_step_threshold;
VP_DECLARE_KERNELS(threshold);

/* It takes the methods that the parameter lists. */
vastpix_status vp_parse_level(const vp_param *param, const char *text, vp_params *params,
                              vastpix_error *error);

/* clang-format off */
#define VP_LEVEL_PARAM(owner, values, help) \
    {.info = VP_OPTIONAL("level", values, "otsu", help), \
     .kind = VP_PARAM_OWN, .offset = VP_OWN_OFFSET(owner, level), .parse = vp_parse_level}
/* clang-format on */

/* Writes 255 where measure(task, point) is above the level, else 0; NaN is never above or counted. If
 * levels that the samples decide are not the second operand, the task must cover the whole array. False if
 * memory ran out. */
bool vp_threshold_reference(const vp_task *task, const vp_threshold_params *params,
                            double (*measure)(const vp_task *task, vp_point at));

/* `level` as a sample of `type` that splits the type's values in the same way. An integer type has none for a
 * level below its least value; then the result is that least value minus 1. */
double vp_level_in_type(vastpix_type type, double level);

#endif
