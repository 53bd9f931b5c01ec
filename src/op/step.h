/* Step descriptors. One drives a step's parsing, validation, help, planning and tests. */
#ifndef VP_STEP_H
#define VP_STEP_H

#include "expr/formula.h"

/* The steps that users can name, then the ones that only the graph builder inserts. */
/* clang-format off */
#define VP_PUBLIC_STEPS(X) \
    X(fill) X(cast) X(normalize) X(gray) X(subtract) X(threshold) \
    X(median) X(percentile) X(gaussian) X(box) X(bilateral) X(convolve) \
    X(roberts) X(sobel) X(scharr) X(prewitt) X(laplacian) X(canny) \
    X(fsdwt) X(ifsdwt) X(wavelet_edges) \
    X(erode) X(dilate) X(open) X(close) X(despeckle) \
    X(lbp) X(lbp_circle) X(histogram) X(expr)
#define VP_ALL_STEPS(X) VP_PUBLIC_STEPS(X) X(wavelet_detail) X(canny_gradient) X(canny_ridges) X(hysteresis)
/* clang-format on */

#define VP_STEP_ID(name) VP_STEP_##name,
typedef enum { VP_ALL_STEPS(VP_STEP_ID) VP_STEP_COUNT } vp_step_id;

/* A choice is stored as its position in the parameter's list of values. */
enum { VP_NEAREST, VP_REFLECT, VP_MIRROR, VP_CONSTANT, VP_BLANK, VP_SHRINK };
enum { VP_SIGNED, VP_ABS, VP_SATURATE };
enum { VP_L2, VP_L1, VP_SUM, VP_ALONG_X = VP_SUM, VP_ALONG_Y };
enum { VP_RECT, VP_DISK, VP_CROSS };
enum { VP_LBP_DEFAULT, VP_LBP_ROR, VP_LBP_UNIFORM, VP_LBP_NRI_UNIFORM, VP_LBP_VAR };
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

typedef struct {
    double low, high;
} vp_range;

/* The parameters of all steps; each step uses those that its descriptor lists. One that was not given and has
 * no default is zero. */
typedef struct {
    int type, border, mode, norm, compare, even, nan, invert, levels, shape, method, points, bins;
    int64_t min;
    double value, scale, offset, q, sigma, range, radius, low, high;
    vp_window size, cell;
    vp_level level;
    vp_range limits;
    const char *text;    /* belongs to the pipeline */
    double source_codes; /* how many codes the step before can give; 0 if it gives none */
} vp_params;

typedef enum {
    VP_PARAM_CHOICE,   /* int */
    VP_PARAM_COUNT,    /* int, from 1 to `limit` */
    VP_PARAM_NUMBER,   /* double */
    VP_PARAM_FINITE,   /* double */
    VP_PARAM_PERCENT,  /* double, from 0 to 100 */
    VP_PARAM_POSITIVE, /* double, finite */
    VP_PARAM_SAMPLES,  /* int64_t, from 0 */
    VP_PARAM_RANGE,    /* vp_range */
    VP_PARAM_MATRIX,   /* text that vp_parse_matrix takes */
    VP_PARAM_FORMULA,  /* text that vp_compile_formula takes */
    VP_PARAM_WINDOW,   /* vp_window */
    VP_PARAM_LEVEL,    /* vp_level */
    VP_PARAM_OPERAND,  /* resolved by the pipeline parser */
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
#define VP_REQUIRED_PARAM(field, param_kind, values, help) \
    {{#field, help, values, NULL, true}, param_kind, offsetof(vp_params, field), 0}
#define VP_SPELLED(number) #number
#define VP_COUNT_PARAM(field, limit, default_value, help) \
    {{#field, help, "1.." VP_SPELLED(limit), default_value, false}, VP_PARAM_COUNT, \
     offsetof(vp_params, field), limit}
/* clang-format on */
#define VP_SIZE_PARAM \
    VP_PARAM(size, VP_PARAM_WINDOW, "N|WxH", "3", "the window: NxN on an image, N on a signal")
#define VP_TYPE_NAMES "u8|u16|i16|i32|f32|f64"
#define VP_BORDER_NAMES "nearest|reflect|mirror|constant|blank"
#define VP_OUTPUT_TYPE_PARAM VP_PARAM(type, VP_PARAM_CHOICE, VP_TYPE_NAMES, NULL, "the output's type")
#define VP_BORDER_PARAMS(names, default_border) \
    VP_PARAM(border, VP_PARAM_CHOICE, names, default_border, "what lies beyond the edge"), \
        VP_PARAM(value, VP_PARAM_NUMBER, "NUMBER", "0", "the sample beyond the edge, for border=constant")

typedef struct vp_step vp_step;

/* How a step that weighs its window adds it up, and turns the sum into an output. */
typedef struct {
    vastpix_type type;  /* of the weights and the sums: i32, f32 or f64 */
    bool is_exact;      /* whole numbers throughout, so that the order does not matter */
    int shift;          /* the sum has this many binary places, and is rounded half up */
    int row_shift;      /* before that, the sum of each row is rounded likewise by this many places */
    bool has_fine_taps; /* a Gaussian of bytes whose weights have 15 bits, not 8 */
    double divisor;     /* 0 for none */
} vp_summing;

/* A step bound to the shapes of its operands. */
typedef struct {
    const vp_step *step;
    vp_params params;
    vastpix_shape input, output;
    vastpix_type other_type;
    bool has_other, other_is_number; /* the second operand is an array, or a number */
    double other_number;
    /* An output depends on inputs at most this far away, on either side, borders included. */
    int64_t halo_x, halo_y;
    /* How much wider than the reach border=blank's frame is, if this is the last part of a longer step. */
    int64_t extra_blank_x, extra_blank_y;
    bool is_mirrored; /* an even window reaches further after its output than before it */
    vp_summing sums;
    /* Weights or positions, as the step's header describes them. They live in the arena given to `bind`. */
    const void *constants;
    int64_t constant_bytes;
    const vp_formula *formula; /* of expr; in that arena too */
    /* For Otsu: the samples are whole numbers, even if their type is a float. For histogram: so are the bins'
     * edges, one apart. */
    bool whole_numbers;
    int64_t ignored_zeros; /* for Otsu on wavelet details: this many zeros a channel are not data */
    int method;            /* the vp_median_method that $VASTPIX_MEDIAN asks for */
} vp_op;

/* One kernel call: compute all of `out`. The operands cover what it needs of them, and do not overlap it.
 * All views are packed. `b.data` is NULL without a second array. */
typedef struct {
    const vp_op *op;
    vp_view a, b, out;
    const double *levels; /* a threshold's level for each channel, in the backend's memory; or NULL */
    double level; /* the level of all channels when `levels` is NULL; NaN has the reference run Otsu */
    const void *constants; /* the op's, in the backend's memory, if that asked for it */
    const vp_range *range; /* the whole array's finite range; NULL has the reference find it */
    uint8_t *scratch;
} vp_task;

struct vp_step {
    vastpix_step_info info;
    vp_step_id id;
    const vp_param *params; /* ends with a NULL name */
    bool ignores_samples;   /* only the input's shape matters */
    bool keeps_meaning;     /* it smooths, so that a no-data value or a colour profile still applies */
    /* Checks the input, and sets the output and the reach. The output starts as a copy of the input. */
    vastpix_status (*bind)(vp_op *op, vp_arena *arena, vastpix_error *error);
    /* How many codes it can give, counting from 0; 0 or NULL if its samples are no codes. */
    double (*code_count)(const vp_params *params);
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

/* Rows of numbers, such as "1,2/3,4". `values` may be NULL. Returns NULL, or else what was wanted. */
const char *vp_parse_matrix(const char *text, vp_window *size, double *values);

/* The type that `type=` asks for, or else `usual`. */
static inline vastpix_type vp_output_type(const vp_op *op, vastpix_type usual) {
    return op->params.type == VP_TYPE_UNSET ? usual : (vastpix_type)op->params.type;
}

#endif
