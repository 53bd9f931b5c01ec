#include "cpu/cpu.h"

#include "base/system.h"
#include "base/text.h"
#include "steps/median/cpu_median.h"
#include "steps/morphology/morphology.h"
#include "steps/wavelet/cpu_wavelet.h"
#include "steps/weighted/weighted.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef VP_HAVE_X86
static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt") &&
           __builtin_cpu_supports("bmi2");
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

typedef struct {
    const char *name;
    const vp_cpu_kernels *kernels;
    bool (*available)(void); /* NULL if always */
    bool uses_references;
} instruction_set;

static const instruction_set instruction_sets[] = {
#ifdef VP_HAVE_X86
    {"avx512", &vp_kernels_avx512, has_avx512, false}, {"avx2", &vp_kernels_avx2, has_avx2, false},
    {"sse2", &vp_kernels_sse2, NULL, false},
#endif
    {"portable", &vp_kernels_portable, NULL, false},   {"scalar", &vp_kernels_portable, NULL, true},
};

static const instruction_set *available_set(size_t index) {
    for (const instruction_set *set = instruction_sets; set < instruction_sets + VP_COUNT(instruction_sets);
         set++)
        if ((!set->available || set->available()) && index-- == 0)
            return set;
    return NULL;
}

const char *vp_cpu_isa(size_t index) {
    const instruction_set *set = available_set(index);
    return set ? set->name : NULL;
}

static bool run_blocks(const vp_cpu_kernels *kernels, const vp_task *task) {
    vp_apply_blocks(task, kernels->blocks[task->op->step->id]);
    return true;
}

static bool run_fill(const vp_cpu_kernels *kernels, const vp_task *task) {
    (void)kernels;
    vp_fill_view(&task->out, task->op->params.value);
    return true;
}

/* Levels that differ by channel become a second operand: one row of them, used for every row. */
static bool run_threshold(const vp_cpu_kernels *kernels, const vp_task *task) {
    const vp_op *op = task->op;
    if (!task->levels && task->level < vp_type_min(op->input.type)) {
        vp_fill_view(&task->out, op->params.invert ? 0 : 255);
        return true;
    }
    if (!task->levels)
        return run_blocks(kernels, task);
    int64_t width = vp_min(VP_BLOCK_BUFFER / vp_pixel_bytes(&op->input), task->out.rect.width);
    int64_t size = vp_type_size(op->input.type), pixel = vp_pixel_bytes(&op->input);
    uint8_t *row = task->scratch + vp_block_scratch_bytes(op);
    for (int c = 0; c < op->input.channels; c++)
        vp_store(op->input.type, row + c * size, task->levels[c]);
    vp_repeat(row, pixel, width * pixel);
    vp_rect rect = task->out.rect;
    for (int64_t i = 0; i < vp_piece_count(rect, width, rect.height); i++) {
        vp_task strip = *task;
        strip.out = vp_subview(&task->out, vp_piece(rect, width, rect.height, i));
        strip.b = vp_packed_view(row, &op->input, strip.out.rect, 0);
        strip.b.row_stride = 0;
        run_blocks(kernels, &strip);
    }
    return true;
}

static int64_t threshold_scratch_bytes(const vp_op *op) {
    return vp_block_scratch_bytes(op) + VP_BLOCK_BUFFER;
}

static int64_t count_scratch_bytes(const vp_op *op) {
    return vp_min(op->output.width * op->input.channels, VP_MAX_LOCAL_COUNTS) * (int64_t)sizeof(int64_t);
}

#define IN_BLOCKS(nanoseconds) \
    { run_blocks, vp_block_scratch_bytes, nanoseconds }
static const struct {
    bool (*run)(const vp_cpu_kernels *kernels, const vp_task *task); /* false if memory ran out */
    int64_t (*scratch_bytes)(const vp_op *op);
    double nanoseconds_per_byte; /* of output, on an AVX2 core */
} steps[VP_STEP_COUNT] = {
    [VP_STEP_fill] = {run_fill, NULL, 0.05},
    [VP_STEP_cast] = IN_BLOCKS(0.3),
    [VP_STEP_gray] = IN_BLOCKS(0.4),
    [VP_STEP_subtract] = IN_BLOCKS(0.12),
    [VP_STEP_roberts] = IN_BLOCKS(0.2),
    [VP_STEP_lbp] = IN_BLOCKS(0.15),
    [VP_STEP_normalize] = IN_BLOCKS(0.6),
    [VP_STEP_sobel] = IN_BLOCKS(0.25),
    [VP_STEP_scharr] = IN_BLOCKS(0.25),
    [VP_STEP_prewitt] = IN_BLOCKS(0.25),
    [VP_STEP_laplacian] = IN_BLOCKS(0.12),
    [VP_STEP_canny_gradient] = IN_BLOCKS(0.2),
    [VP_STEP_canny_ridges] = IN_BLOCKS(0.4),
    [VP_STEP_gaussian] = IN_BLOCKS(0.1),
    [VP_STEP_box] = IN_BLOCKS(0.3),
    [VP_STEP_convolve] = IN_BLOCKS(0.1),
    [VP_STEP_bilateral] = IN_BLOCKS(0.3),
    [VP_STEP_erode] = IN_BLOCKS(0.15),
    [VP_STEP_dilate] = IN_BLOCKS(0.15),
    [VP_STEP_lbp_circle] = IN_BLOCKS(0.5),
    [VP_STEP_expr] = IN_BLOCKS(0.1),
    [VP_STEP_despeckle] = {NULL, NULL, 1},
    [VP_STEP_hysteresis] = {NULL, NULL, 1},
    [VP_STEP_histogram] = {NULL, count_scratch_bytes, 0.08},
    [VP_STEP_median] = {vp_cpu_median, vp_median_scratch_bytes, 0},
    [VP_STEP_percentile] = {vp_cpu_median, vp_median_scratch_bytes, 0},
    [VP_STEP_threshold] = {run_threshold, threshold_scratch_bytes, 0.12},
    [VP_STEP_fsdwt] = {vp_cpu_forward_wavelet, vp_wavelet_scratch_bytes, 0.12},
    [VP_STEP_ifsdwt] = {vp_cpu_inverse_wavelet, vp_wavelet_scratch_bytes, 0.3},
    [VP_STEP_wavelet_detail] = {vp_cpu_forward_wavelet, vp_wavelet_scratch_bytes, 0.2},
};

static int64_t scratch_bytes(const vp_op *op) {
    return steps[op->step->id].scratch_bytes ? steps[op->step->id].scratch_bytes(op) : 0;
}

/* The part of a sample's time that grows with its window or its formula. */
static double window_nanoseconds(const vp_op *op) {
    double area = (double)vp_window_area(op), lane = (double)vp_type_size(op->sums.type);
    switch (op->step->id) {
    case VP_STEP_gaussian:
    case VP_STEP_convolve: return 0.01 * area * lane;
    case VP_STEP_box: return vp_has_running_sum(op) ? 0 : 0.01 * area * lane;
    case VP_STEP_bilateral: return 0.07 * area * lane;
    case VP_STEP_expr:
        return 0.015 * op->formula->count *
               (double)vp_type_size(op->formula->terms[op->formula->count - 1].lane_type);
    case VP_STEP_lbp_circle: return 0.03 * op->params.points * lane;
    case VP_STEP_erode:
    case VP_STEP_dilate:
        return (op->params.shape == VP_RECT ? 0.01 * log2(area) : 0.04 * (double)op->halo_x) *
               (double)vp_type_size(op->input.type);
    default: return 0;
    }
}

static double nanoseconds(const vp_op *op) {
    if (vp_is_rank_filter(op))
        return vp_median_nanoseconds(op, false);
    return steps[op->step->id].nanoseconds_per_byte * (double)vp_type_size(op->output.type) +
           window_nanoseconds(op);
}

/* The kernels read the op's own table. */
static int64_t constant_bytes(const vp_op *op) {
    (void)op;
    return 0;
}

static bool joins_lines(const vp_op *whole) {
    return vp_is_extreme(whole) && whole->params.size.height <= VP_MAX_DIRECT_COLUMN;
}

static int64_t label_bytes(int64_t width, int64_t height) {
    return vp_add(vp_mul(vp_mul(vp_ceil_div(width, 64) + 2, height + 2), VP_LABEL_WORD_BYTES), VP_MAX_VECTOR);
}

const vp_backend_model vp_cpu_model = {false,       scratch_bytes, nanoseconds, constant_bytes,
                                       joins_lines, label_bytes,   VP_GIB,      NULL};

typedef struct {
    vp_backend backend;
    const instruction_set *set;
    uint8_t *memory;
} cpu_backend;

static vastpix_status reserve(vp_backend *self, const vp_plan *plan, uint8_t **memory, vastpix_error *error) {
    cpu_backend *cpu = (cpu_backend *)self;
    *memory = cpu->memory = vp_alloc(plan->backend_bytes);
    return *memory ? VASTPIX_OK : vp_no_memory(error);
}

/* A CPU worker has no state, and its work is done when the call returns. */
static vastpix_status nothing_to_do(vp_backend *self, int worker, vastpix_error *error) {
    (void)self, (void)worker, (void)error;
    return VASTPIX_OK;
}

static void leave(vp_backend *self) {
    (void)self;
}

/* Its tiles stay in the cache between steps, so it never fuses them. */
static vastpix_status run(vp_backend *self, int worker, const vp_task *task, int count,
                          vastpix_error *error) {
    (void)worker, (void)count;
    const instruction_set *set = ((cpu_backend *)self)->set;
    bool done = set->uses_references ? task->op->step->reference(task)
                                     : steps[task->op->step->id].run(set->kernels, task);
    return done ? VASTPIX_OK : vp_no_memory(error);
}

static vastpix_status tally(vp_backend *self, int worker, const vp_tally *request, vastpix_error *error) {
    (void)worker, (void)error;
    ((cpu_backend *)self)->set->kernels->tally(request);
    return VASTPIX_OK;
}

static vastpix_status count(vp_backend *self, int worker, const vp_counting *counting, vastpix_error *error) {
    (void)worker, (void)error;
    ((cpu_backend *)self)->set->kernels->count(counting);
    return VASTPIX_OK;
}

static vastpix_status label(vp_backend *self, int worker, const vp_labelling *labelling,
                            vastpix_error *error) {
    (void)worker, (void)error;
    ((cpu_backend *)self)->set->kernels->label(labelling);
    return VASTPIX_OK;
}

static vastpix_status upload(vp_backend *self, int worker, void *to, const void *from, int64_t bytes,
                             vastpix_error *error) {
    (void)self, (void)worker, (void)error;
    memcpy(to, from, bytes);
    return VASTPIX_OK;
}

static vastpix_status copy(vp_backend *self, int worker, const vp_view *to, const vp_view *from,
                           vastpix_error *error) {
    (void)self, (void)worker, (void)error;
    vp_copy_view(to, from);
    return VASTPIX_OK;
}

static vastpix_status clear(vp_backend *self, int worker, void *memory, int64_t bytes, vastpix_error *error) {
    (void)self, (void)worker, (void)error;
    memset(memory, 0, bytes);
    return VASTPIX_OK;
}

static vp_phrase describe(const vp_backend *self, const vp_op *op) {
    const instruction_set *set = ((const cpu_backend *)self)->set;
    bool has_methods = vp_is_rank_filter(op) && !set->uses_references;
    vp_phrase name;
    snprintf(name.text, sizeof name.text, "%s%s%s", set->name, has_methods ? ", " : "",
             has_methods ? vp_median_method_names[vp_choose_median(op, false)] : "");
    return name;
}

static vastpix_status close_cpu(vp_backend *self, vastpix_status status, vastpix_error *error) {
    (void)error;
    free(((cpu_backend *)self)->memory);
    return status;
}

vastpix_status vp_open_cpu(const char *isa, vp_arena *arena, vp_backend **backend, vastpix_error *error) {
    const instruction_set *set = available_set(0);
    for (size_t i = 1; isa && set && strcmp(set->name, isa) != 0; i++)
        set = available_set(i);
    if (!set) {
        vp_speller speller = {.word = isa};
        for (size_t i = 0; vp_cpu_isa(i); i++)
            vp_speller_offer(&speller, vp_cpu_isa(i));
        return vp_usage(error,
                        "the instruction set '%.40s' is unknown, or this processor lacks it; choose from %s",
                        isa, speller.all);
    }
    cpu_backend *cpu = vp_arena_alloc(arena, 1, sizeof *cpu);
    if (!cpu)
        return vp_no_memory(error);
    cpu->set = set;
    cpu->backend =
        (vp_backend){vp_cpu_model, reserve, nothing_to_do, leave, run,           tally,    count,
                     label,        upload,  copy,          clear, nothing_to_do, describe, close_cpu};
    *backend = &cpu->backend;
    return VASTPIX_OK;
}
