/* What a step is. Its descriptor is all that the parser, the planner, the engine and the backends know of it.
 */
#ifndef VP_STEP_H
#define VP_STEP_H

#include "base/arena.h"
#include "base/both.h"
#include "base/box.h"
#include "base/listener.h"
#include "op/params.h"
#include "op/placing.h"

/* Sixteen arrays, and room for vectors beside them. */
enum { VP_MAX_OPERANDS = 20, VP_MAX_RESULTS = 4 };

typedef struct vp_step vp_step;
typedef struct vp_graph vp_graph;
typedef struct vp_holed vp_holed;
typedef struct vp_holed_op vp_holed_op;

/* The kinds of work. Each has one protocol, which serves both devices and any number of machines. */
typedef enum {
    VP_WINDOW, /* any box of the result follows from a box of each operand */
    VP_REDUCE, /* tiles are scanned into one state; see op/reduce.h */
    VP_SEAM,   /* tiles are summarised, the summaries are solved together, and tiles apply that; see op/seam.h
                */
    VP_TALLY   /* tiles list their keys, and then add to a row for each; see op/tally.h */
} vp_work;

typedef enum {
    VP_ARRAY,
    VP_VECTOR, /* a few rows of numbers for later steps, which each get all of it */
    VP_TABLE,  /* rows of numbers for the user. The step that gives one ends its pipeline */
    VP_ROWS    /* a table whose rows depend on the samples. Its shape has one of them */
} vp_value_kind;

/* How a reduction's state is laid out; vp_bind_state sets it. */
typedef struct {
    vp_window zone;
    int64_t zone_rows; /* the rows that each zone has */
    int64_t
        added_words; /* the first words of a row are merged by adding, the others by keeping the greatest */
} vp_state_layout;

/* What a step with `further_keys` was given beside its parameters. `other` is the first, as "b", if there is
 * one. */
typedef struct {
    const char *name, *text;
    /* If it is an operand: an array, or else a number of `shape.type`. */
    bool is_array, has_changed_values; /* the latter: since it was an input */
    vastpix_shape shape;
    const vp_placing *placing;
    double real;
    int64_t whole;
} vp_extra;

/* NaN, and the samples at or beyond a limit. */
typedef struct {
    double limit;
    bool lie_above;
} vp_suspects;

/* A step bound to the shapes of its operands. */
typedef struct vp_op {
    const vp_step *step;
    vp_params params;
    vastpix_shape input, output;
    int operand_count;
    int more_output_count;             /* results after the first, which a window on arrays may have */
    const vastpix_shape *more_outputs; /* they have the first one's width and height */
    vastpix_type other_type;
    bool has_other, other_is_number; /* the second operand is an array like the first, or a number */
    bool is_mirrored;                /* an even window extends further after its output than before it */
    bool uses_position;              /* an output depends on where it lies, even far from any edge */
    bool uses_length;                /* it depends on how long the array is */
    double other_number;

    /* For the op of a stage. `placing` is its input's; a `bind` that moves samples replaces it by its
     * result's. */
    const vp_placing *placing;
    const vp_extra *extras;
    int extra_count;
    /* An output depends on inputs at most this far away, on either side, borders included. */
    int64_t halo_x, halo_y, halo_z;
    int64_t unread_halo; /* of the halo after an output along x, if no window's size says so */
    /* How much wider than the halo border=blank's frame is, if this is the last part of a longer step. */
    int64_t extra_blank_x, extra_blank_y, extra_blank_z;
    /* Weights or positions, as the step's header describes them. They live in the arena given to `bind`. */
    const void *constants;
    int64_t constant_bytes;
    vp_state_layout state;
    const vastpix_column *columns; /* of rows; ends with a NULL name */
    /* Samples within `skipped` count as NaN. Only a step whose `lower_holed` sets this has to heed it. */
    bool skips;
    vp_interval skipped;
    vp_suspects suspects; /* of an op that amends: it changes nothing unless its last operand has any */
    /* If set, the kernels run this op instead, on views in which y and z have changed places. */
    const struct vp_op *turned;
} vp_op;

static inline const vp_op *vp_kernel_op(const vp_op *op) {
    return op->turned ? op->turned : op;
}

/* Defines `accessor`, which gives an op's own parameters as the struct `owner`. `bind` may complete them. */
#define VP_OWN_PARAMS(owner, accessor) \
    static inline owner *accessor(const vp_op *op) { /* NOLINT(bugprone-macro-parentheses): a type */ \
        return (owner *)op->params.own; \
    } \
    _Static_assert(sizeof(owner) <= VP_OWN_BYTES, "a step's own parameters fit vp_params")

/* The samples on the sides of a tile that can touch another tile: two faces across x, two across y, then two
 * across z. A face is laid out for the largest tile, along its lower axis first. A smaller tile leaves some
 * places unused. */
typedef struct {
    int64_t tile[VP_SPACE_AXES];
    int64_t samples[VP_SPACE_AXES]; /* of one face across each axis; 0 if no tile lies that way */
} vp_faces;

/* A kernel that reads just what the next one would search for suspects may do that for it. It then sets
 * `is_kept`, and the first word of the scratch is 0 unless it has seen any. */
typedef struct {
    vp_suspects suspects;
    bool is_kept;
} vp_watch;

/* For a kernel whose tile is the whole array, so that it has to share out the work and heed a cancel itself.
 */
typedef struct {
    int threads;
    vp_listener *listener; /* NULL on any thread but the caller's */
    vastpix_error failure;
} vp_long_run;

/* One kernel call, which computes all of each result. The operands cover what it needs of them, and do not
 * overlap a result. Pixels are packed, unless a reduction gets only some of the channels. All views have the
 * same planes; those that an operand has within the halo along z lie beyond them, by its stride. */
typedef struct {
    const vp_op *op;
    const vp_view *in, *out; /* `in` has at least two entries; one that is no operand has no data */
    const void *constants;   /* the op's, in the backend's memory, if its kernel asked for that */
    uint8_t *scratch;
    vp_watch *watch; /* shared by a node and the one that amends it; or NULL */

    vp_rect zones; /* of a reduction: those that `out` has rows for */

    /* Of a seam step. With `summarises` the kernel writes `summary` and no result; otherwise it reads it. */
    const vp_faces *faces;
    int32_t *summary;
    bool summarises;
    bool resumes; /* the scratch is as the summary of this very tile has left it */
    vp_long_run *long_run;

    const struct vp_tally *tally; /* of a step that gives rows */
} vp_task;

/* The values of a graph that a node reads. */
typedef struct {
    const int *values;
    int count;
} vp_operands;

/* A step's record for each backend. cpu/kernel.h and cuda/kernel.h define them. */
typedef struct vp_cpu_kernel vp_cpu_kernel;
typedef struct vp_gpu_kernel vp_gpu_kernel;
enum { VP_PORTABLE_ISA, VP_SSE2, VP_AVX2, VP_AVX512, VP_ISA_COUNT };

/* A family declares its records with the first, and a descriptor takes them with the second. A record that is
 * missing is a link error. */
#define VP_DECLARE_KERNELS(name) \
    extern const vp_cpu_kernel vp_cpu_##name##_portable, vp_cpu_##name##_sse2, vp_cpu_##name##_avx2, \
        vp_cpu_##name##_avx512; \
    extern const vp_gpu_kernel vp_gpu_##name
#ifdef VP_HAVE_X86
#define VP_KERNELS(name) \
    .cpu = {&vp_cpu_##name##_portable, &vp_cpu_##name##_sse2, &vp_cpu_##name##_avx2, \
            &vp_cpu_##name##_avx512}, \
    .gpu = &vp_gpu_##name
#else
#define VP_KERNELS(name) .cpu = {&vp_cpu_##name##_portable}, .gpu = &vp_gpu_##name
#endif

/* Any function may be NULL where the step has no use for it. */
struct vp_step {
    /* ---- For users. A step that only lowering inserts has just a name. ---- */
    vastpix_step_info info;
    const vp_param *params;           /* ends with VP_END_OF_PARAMS */
    const char *const *other_names;   /* what other libraries call it; ends with NULL */
    const char *advice_on_stray_text; /* for a word after its text parameter that is no step */
    const vastpix_column *columns;    /* of its table, if those have names; ends with a NULL name */

    bool takes_extra_operands; /* its further keys name operands, and are not just text */
    /* Finds what is wrong with the parameters together, whatever the input. */
    vastpix_status (*check)(const vp_op *op, vastpix_error *error);

    /* ---- What its result means ---- */
    bool moves_samples;      /* it changes the placing */
    bool reads_any_channels; /* its operands need not have the channels of its input */
    bool clears;             /* it sets samples to 0, so that 0 can no longer mean no-data */
    vp_value_kind gives;
    bool keeps_meaning;   /* it smooths, so that a no-data value or a colour profile still applies */
    bool gives_mask;      /* its samples are 0 or 255 */
    bool keeps_masks;     /* samples that are 0 or 1 stay so */
    bool gives_labels;    /* its samples number objects */
    bool finds_objects;   /* so that it matters whether pages are a volume. It likes its arrays in memory */
    bool merges_channels; /* so that alpha has no place in its result */
    bool spans_planes;    /* it takes a volume as one, and so does its reference. Any other step goes plane by
                             plane */
    /* If the result is the input times a number, that number; else NaN. */
    double (*factor)(const vp_op *op);
    /* Whether its mask was asked for as truth values. */
    bool (*gives_truths)(const vp_op *op);
    /* How many codes it can give, counting from 0; 0 if its samples are no codes. */
    double (*code_count)(const vp_params *params);
    /* Tells the user about the first rows of its vector, which are on the host. */
    void (*explain)(const vp_op *op, const vp_view *rows, const vastpix_options *options);
    /* Fails the job if its vector, of which this is one item on the host, shows a fault in the samples. */
    vastpix_status (*verify)(const vp_op *op, const vp_view *rows, vastpix_error *error);

    /* ---- How it becomes nodes ---- */
    /* Checks the input, and sets the output and the halo. The output starts as a copy of the input. */
    vastpix_status (*bind)(vp_op *op, vp_arena *arena, vastpix_error *error);
    /* Adds the nodes that compute the op, and returns the value of its result. By default it is one node. */
    int (*lower)(vp_graph *graph, const vp_op *op, vp_operands operands);

    /* The same where samples are missing; see op/holes.h. By default a result is missing if one lies in its
     * halo. */
    vp_holed (*lower_holed)(vp_graph *graph, const vp_holed_op *holed);
    /* Of a step that moves samples: moves those of an array of one channel, such as alpha, along with them.
     */
    int (*carry)(vp_graph *graph, const vp_op *op, int array);

    /* ---- As a node ---- */
    vp_work work;
    /* Turns a box of the result into the box that it needs of an array operand; by default it grows by the
     * halo. With `anywhere`, only the extents count: the new one is the most that the old one can need. */
    void (*needs)(const vp_op *op, int operand, bool anywhere, vp_box *box);
    bool resamples; /* an output stands for more or fewer samples than one of its operand */
    bool amends;    /* its kernels find the first operand in the result, and change only some samples there */
    /* Of a reduction whose channels do not depend on each other: its state, its vectors, and the results of
     * the node that finishes it have a row for each channel. It can then be done for a few channels at a
     * time. */
    bool by_channel;
    /* If its arrays do not fit the host's budget: the time for a sample that only one thread can spend, on
     * temporary files and their seams. */
    double spilled_nanoseconds;
    const struct vp_seam_solver *solver;
    const struct vp_tallier *tallier;

    /* ---- What computes it ---- */
    /* The plain scalar definition that every kernel must equal. False if memory ran out. */
    bool (*reference)(const vp_task *task);
    /* A step that only moves samples has no kernels, but gives the copies to make, by index from 0; false
     * after the last. The task's views may have any strides. */
    bool (*copy)(const vp_task *task, int index, vp_view *to, vp_view *from);
    const vp_cpu_kernel *cpu[VP_ISA_COUNT];
    const vp_gpu_kernel *gpu;
};

/* The steps that a pipeline can name, and those that go around them. */
typedef struct {
    const vp_step *const *steps;
    size_t count;
    const struct vp_frame_steps *frame; /* see op/holes.h */
} vp_step_list;

/* The error suggests a spelling. */
vastpix_status vp_find_step(const vp_step_list *list, const char *name, size_t *index, vastpix_error *error);

/* An op of one operand that is not bound yet, with no parameter given. */
static inline vp_op vp_new_op(const vp_step *step, const vastpix_shape *input) {
    return (vp_op){.step = step,
                   .params.type = VP_TYPE_UNSET,
                   .params.nan = VP_NAN_UNSET,
                   .input = *input,
                   .output = *input,
                   .operand_count = 1};
}

/* The type that `type=` asks for, or else `usual`. */
static inline vastpix_type vp_output_type(const vp_op *op, vastpix_type usual) {
    return op->params.type == VP_TYPE_UNSET ? usual : (vastpix_type)op->params.type;
}

static inline void vp_operand_box(const vp_op *op, int operand, bool anywhere, vp_box *box) {
    if (op->step->needs) {
        op->step->needs(op, operand, anywhere, box);
        return;
    }
    if (op->step->amends && operand == 0)
        return;
    vp_set_plane(box, vp_grow(vp_plane_of(box), op->halo_x, op->halo_y));
    vp_set_range(box, VP_Z, box->start[VP_Z] - op->halo_z, box->extent.length[VP_Z] + 2 * op->halo_z);
}

static inline int64_t vp_halo_along(const vp_op *op, int axis) {
    return axis == VP_X ? op->halo_x : axis == VP_Y ? op->halo_y : axis == VP_Z ? op->halo_z : 0;
}

/* True if the kernel takes all planes of a volume's tile at once. */
static inline bool vp_takes_solid_tiles(const vp_op *op) {
    return op->step->work >= VP_SEAM && op->step->spans_planes && op->input.depth > 1;
}

/* True if a window looks beyond its own plane, or another step's result depends on other planes. */
static inline bool vp_joins_planes(const vp_op *op) {
    return op->step->work >= VP_SEAM ? vp_takes_solid_tiles(op) : op->halo_z > 0;
}

/* True if its tiles are those of its operand, since its result is no array. */
static inline bool vp_scans(const vp_op *op) {
    return op && (op->step->work == VP_REDUCE || op->step->gives == VP_ROWS);
}

static inline bool vp_gives_table(const vp_step *step) {
    return step->gives >= VP_TABLE;
}

/* The batch items that a reduction takes together. */
static inline int64_t vp_pooled_items(const vp_op *op) {
    return op->params.over == VP_OVER_ALL ? vp_max(op->input.batch, 1) : 1;
}

#endif
