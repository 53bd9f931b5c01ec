/* A step's parameters: how it lists them, and where their values go. */
#ifndef VP_PARAMS_H
#define VP_PARAMS_H

#include "base/view.h"

/* A choice is stored as its position in the parameter's list of values. */
enum { VP_NEAREST, VP_REFLECT, VP_MIRROR, VP_CONSTANT, VP_BLANK, VP_SHRINK };
enum { VP_OVER_EACH, VP_OVER_ALL };
enum { VP_CENTRE, VP_TRAILING };
enum { VP_NAN_KEEP, VP_NAN_OMIT, VP_NAN_PROPAGATE };
enum { VP_TYPE_UNSET = -1, VP_NAN_UNSET = -1 };

typedef struct {
    int64_t width, height, depth; /* as given, the last two are 0 after a single number */
} vp_window;

enum { VP_OWN_BYTES = 64 };

/* The parameters that mean the same in every step, and room for a struct of the step's own. A parameter that
 * was not given and has no default is zero. */
typedef struct {
    int type, border, over, nan, align;
    double value; /* of the samples beyond a constant border */
    vp_window size;
    int absent;          /* so many samples at a signal's start lie beyond a shrinking border */
    int sides;           /* the most that a window, a sigma or a kernel was written with */
    double source_codes; /* how many codes the step before can give; 0 if it gives none */
    _Alignas(8) unsigned char own[VP_OWN_BYTES];
} vp_params;

typedef enum {
    VP_PARAM_CHOICE,   /* int */
    VP_PARAM_COUNT,    /* int, from 1 to `limit` */
    VP_PARAM_NUMBER,   /* double */
    VP_PARAM_FINITE,   /* double */
    VP_PARAM_PERCENT,  /* double, from 0 to 100 */
    VP_PARAM_POSITIVE, /* double, finite */
    VP_PARAM_SAMPLES,  /* int64_t, from 0 */
    VP_PARAM_WINDOW,   /* vp_window */
    VP_PARAM_OPERAND,  /* the pipeline's parser resolves it */
    VP_PARAM_EXTRA,    /* it becomes one of the op's extras */
    VP_PARAM_OWN,      /* `parse` reads it */
    VP_PARAM_TEXT /* likewise, and may keep the text, which lasts as long as the pipeline. One to a step */
} vp_param_kind;

typedef struct vp_param vp_param;

struct vp_param {
    vastpix_param_info info;
    vp_param_kind kind;
    size_t offset; /* in vp_params */
    int limit;
    vastpix_status (*parse)(const vp_param *param, const char *text, vp_params *params, vastpix_error *error);
};

/* Entries for a step's list. `owner` is the step's own struct, and `field` has the parameter's name. */
/* clang-format off */
#define VP_OWN_OFFSET(owner, field) (offsetof(vp_params, own) + offsetof(owner, field))
#define VP_OPTIONAL(param_name, param_values, param_default, param_help) \
    {.name = (param_name), .help = (param_help), .values = (param_values), .default_value = (param_default)}
#define VP_REQUIRED(param_name, param_values, param_help) \
    {.name = (param_name), .help = (param_help), .values = (param_values), .required = true}
#define VP_PARAM(owner, field, param_kind, values, default_value, help) \
    {.info = VP_OPTIONAL(#field, values, default_value, help), .kind = (param_kind), \
     .offset = VP_OWN_OFFSET(owner, field)}
#define VP_REQUIRED_PARAM(owner, field, param_kind, values, help) \
    {.info = VP_REQUIRED(#field, values, help), .kind = (param_kind), .offset = VP_OWN_OFFSET(owner, field)}
#define VP_SPELLED(number) #number
#define VP_COUNT_PARAM(owner, field, most, default_value, help) \
    {.info = VP_OPTIONAL(#field, "1.." VP_SPELLED(most), default_value, help), .kind = VP_PARAM_COUNT, \
     .offset = VP_OWN_OFFSET(owner, field), .limit = (most)}
#define VP_COMMON_PARAM(field, param_kind, values, default_value, help) \
    {.info = VP_OPTIONAL(#field, values, default_value, help), .kind = (param_kind), \
     .offset = offsetof(vp_params, field)}
#define VP_END_OF_PARAMS {.info.name = NULL}
/* clang-format on */

#define VP_SIZE_PARAM \
    VP_COMMON_PARAM(size, VP_PARAM_WINDOW, "N|WxH|WxHxD", "3", \
                    "the window: N along each axis of a signal, an image or a volume")
#define VP_OVER_PARAM \
    VP_COMMON_PARAM(over, VP_PARAM_CHOICE, "each|all", "each", "each item of a batch alone, or all together")
#define VP_NAN_PARAM \
    VP_COMMON_PARAM( \
        nan, VP_PARAM_CHOICE, "keep|omit|propagate", NULL, \
        "missing samples stay, are filled, or spread; by default keep, but propagate for bare NaN")
#define VP_ALIGN_PARAM \
    VP_COMMON_PARAM(align, VP_PARAM_CHOICE, "centre|trailing", "centre", \
                    "on a signal, whether the window lies around its sample or ends at it")
#define VP_TYPE_NAMES "u8|u16|i16|i32|f32|f64"
#define VP_BORDER_NAMES "nearest|reflect|mirror|constant|blank"
#define VP_OUTPUT_TYPE_PARAM VP_COMMON_PARAM(type, VP_PARAM_CHOICE, VP_TYPE_NAMES, NULL, "the output's type")
#define VP_BORDER_PARAMS(names, default_border) \
    VP_COMMON_PARAM(border, VP_PARAM_CHOICE, names, default_border, "what lies beyond the edge"), \
        VP_COMMON_PARAM(value, VP_PARAM_NUMBER, "NUMBER", "0", \
                        "the sample beyond the edge, for border=constant")

static inline void *vp_param_field(const vp_param *param, vp_params *params) {
    return (char *)params + param->offset;
}

/* Notes how many sides a text such as "3x3x3" has. */
void vp_count_sides(const char *text, vp_params *params);

void vp_default_params(const vp_param *list, vp_params *params);
vastpix_status vp_parse_param(const vp_param *param, const char *text, vp_params *params,
                              vastpix_error *error);

/* For a `parse` of a step's own. The first makes its error. The second takes the finite number before the
 * next of `separators`, and moves `text` there; spaces may surround the number. */
/* Reads one finite number from 0, or one for each axis, as in "2x2x0.5". Those that are left out are NaN. */
bool vp_parse_by_axis(const char *text, double numbers[3], vp_params *params);
vastpix_status vp_refuse_param(const vp_param *param, const char *text, const char *wanted,
                               vastpix_error *error);
bool vp_take_number(const char **text, const char *separators, double *value);

#endif
