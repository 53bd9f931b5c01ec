/* threshold, which wavelet_edges ends with too. With Otsu's levels it has those as its second operand. */
#ifndef VP_THRESHOLD_H
#define VP_THRESHOLD_H

#include "op/graph.h"
#include "op/reference.h"

typedef struct {
    double value;
    bool is_otsu;
} vp_level;

typedef struct {
    vp_level level;
    int invert;
    /* For Otsu: the samples are whole numbers, even if their type is a float; and this many zeros of each
     * channel are no data. */
    bool whole_numbers;
    int64_t ignored_zeros;
    double sample_level; /* a fixed level, as vp_level_in_type gives it */
} vp_threshold_params;
VP_OWN_PARAMS(vp_threshold_params, vp_threshold_of);

extern const vp_step vp_step_threshold;
VP_DECLARE_KERNELS(threshold);

vastpix_status vp_parse_level(const vp_param *param, const char *text, vp_params *params,
                              vastpix_error *error);

/* clang-format off */
#define VP_LEVEL_PARAM(owner) \
    {.info = VP_OPTIONAL("level", "otsu|NUMBER", "otsu", "a number, or Otsu's choice for each channel"), \
     .kind = VP_PARAM_OWN, .offset = VP_OWN_OFFSET(owner, level), .parse = vp_parse_level}
/* clang-format on */

/* Writes 255 where measure(task, point) is above the level, else 0; NaN is never above or counted. If Otsu's
 * levels are not the second operand, the task must cover the whole array. False if memory ran out. */
bool vp_threshold_reference(const vp_task *task, const vp_threshold_params *params,
                            double (*measure)(const vp_task *task, vp_point at));

/* `level` as a sample of `type` that splits the type's values in the same way. An integer type has none for a
 * level below its least value; then the result is that least value minus 1. */
double vp_level_in_type(vastpix_type type, double level);

#endif
