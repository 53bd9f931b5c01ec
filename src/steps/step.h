/* Step descriptors. One drives a step's parsing, validation, help, planning and tests. */
#ifndef VP_STEP_H
#define VP_STEP_H

#include "base/view.h"

/* The steps that users can name, then the ones that only the graph builder inserts. */
#define VP_PUBLIC_STEPS(X) \
    X(fill) \
    X(cast) \
    X(gray) \
    X(subtract) X(roberts) X(lbp) X(median) X(percentile) X(threshold) X(fsdwt) X(ifsdwt) X(wavelet_edges)
#define VP_ALL_STEPS(X) VP_PUBLIC_STEPS(X) X(wavelet_detail)

#define VP_STEP_ID(name) VP_STEP_##name,
typedef enum { VP_ALL_STEPS(VP_STEP_ID) VP_STEP_COUNT } vp_step_id;

/* A choice is stored as its position in the parameter's list of values. */
enum { VP_NEAREST, VP_REFLECT, VP_MIRROR, VP_CONSTANT, VP_BLANK, VP_SHRINK };
enum { VP_SIGNED, VP_ABS, VP_SATURATE };
enum { VP_L2, VP_L1, VP_SUM };
enum { VP_GT, VP_GE };
enum { VP_EVEN_MEAN, VP_EVEN_UPPER };
enum { VP_NAN_PROPAGATE, VP_NAN_OMIT };
enum { VP_TYPE_UNSET = -1 };

typedef struct {
    int64_t width, height; /* height 0: a single number was given */
} vp_window;

typedef struct {
    double value;
    bool otsu;
} vp_level;

/* The parameters of all steps; each step uses those that its descriptor lists. */
typedef struct {
    int type, border, mode, norm, compare, even, nan, invert, levels;
    double value, scale, offset, q;
    vp_window size;
    vp_level level;
} vp_params;

typedef enum {
    VP_PARAM_CHOICE,  /* int */
    VP_PARAM_COUNT,   /* int, from 1 to `limit` */
    VP_PARAM_NUMBER,  /* double */
    VP_PARAM_FINITE,  /* double */
    VP_PARAM_PERCENT, /* double, from 0 to 100 */
    VP_PARAM_WINDOW,  /* vp_window */
    VP_PARAM_LEVEL,   /* vp_level */
    VP_PARAM_OPERAND, /* resolved by the pipeline parser */
} vp_param_kind;

typedef struct {
    vastpix_param_info info;
    vp_param_kind kind;
    size_t offset; /* in vp_params */
    int limit;
} vp_param;

/* clang-format off */
#define VP_PARAM(field, param_kind, values, default_value, help) \
    {{#field, help, values, default_value, false}, param_kind, offsetof(vp_params, field), 0}
/* clang-format on */
#define VP_TYPE_NAMES "u8|u16|i16|i32|f32|f64"
#define VP_BORDER_NAMES "nearest|reflect|mirror|constant|blank"
#define VP_OUTPUT_TYPE_PARAM VP_PARAM(type, VP_PARAM_CHOICE, VP_TYPE_NAMES, NULL, "the output's type")
#define VP_BORDER_PARAMS(names, default_border) \
    VP_PARAM(border, VP_PARAM_CHOICE, names, default_border, "what lies beyond the edge"), \
        VP_PARAM(value, VP_PARAM_NUMBER, "NUMBER", "0", "the sample beyond the edge, for border=constant")

typedef struct vp_step vp_step;

/* A step bound to the shapes of its operands. */
typedef struct {
    const vp_step *step;
    vp_params params;
    vastpix_shape input, output;
    vastpix_type other_type;
    bool other_is_number;
    double other_number;
    /* An output depends on inputs at most this far away, on either side, borders included. */
    int64_t reach_x, reach_y;
    /* For Otsu on wavelet details: float samples are whole numbers; this many zeros a channel are not data.
     */
    bool whole_numbers;
    int64_t ignored_zeros;
    int method; /* the vp_median_method that $VASTPIX_MEDIAN asks for */
} vp_op;

/* One kernel call: compute all of `out`. The operands cover what it needs of them, and do not overlap it.
 * All views are packed. `b.data` is NULL without a second array. */
typedef struct {
    const vp_op *op;
    vp_view a, b, out;
    const double *levels; /* a threshold's level for each channel, in the backend's memory; or NULL */
    double level; /* the level of all channels when `levels` is NULL; NaN has the reference run Otsu */
    uint8_t *scratch;
} vp_task;

struct vp_step {
    vastpix_step_info info;
    vp_step_id id;
    const vp_param *params; /* ends with a NULL name */
    bool ignores_samples;   /* only the input's shape matters */
    bool keeps_meaning;     /* it smooths, so that a no-data value or a colour profile still applies */
    /* Checks the input, and sets the output and the reach. The output starts as a copy of the input. */
    vastpix_status (*bind)(vp_op *op, vastpix_error *error);
    /* The plain scalar definition that every kernel must equal. False if memory ran out. */
    bool (*reference)(const vp_task *task);
};

#define VP_DECLARE_STEP(name) extern const vp_step vp_step_##name;
VP_ALL_STEPS(VP_DECLARE_STEP)

/* NULL after the last public step. */
const vp_step *vp_public_step(size_t index);
vastpix_status vp_find_step(const char *name, const vp_step **step, vastpix_error *error);

void vp_default_params(const vp_step *step, vp_params *params);
vastpix_status vp_parse_param(const vp_param *param, const char *text, vp_params *params,
                              vastpix_error *error);

/* The type that `type=` asks for, or else `usual`. */
static inline vastpix_type vp_output_type(const vp_op *op, vastpix_type usual) {
    return op->params.type == VP_TYPE_UNSET ? usual : (vastpix_type)op->params.type;
}

#endif
