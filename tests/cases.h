/* Random steps, shapes and layouts. Steps come from their descriptors, so a new one is covered unasked,
 * unless it moves samples. */
#ifndef TEST_CASES_H
#define TEST_CASES_H

#include "base/text.h"
#include "steps/list.h"
#include "support.h"

#include <string.h>

/* Fails if there is none. */
const vp_step *step_named(const char *name);

static inline bool is_named(const vp_step *step, const char *name) {
    return !strcmp(step->info.name, name);
}

/* False for the steps that have tests of their own, because they move samples or need labels. */
static inline bool takes_random_cases(const vp_step *step) {
    return !step->moves_samples && !is_named(step, "watershed") && step->gives != VP_ROWS;
}

/* How many values a step's choice parameter has; 1 if it has no such parameter. */
int choice_count(const vp_step *step, const char *name);

/* Appends the step with random parameters. Its border is the numbered one, or random for -1. `window` is for
 * size= or kernel=, where it suits the step, and `other` for other=. */
void append_random_step(vp_string *text, const vp_step *step, int border, const char *window, bool is_signal,
                        const char *other, uint64_t *state);

typedef struct {
    int reach;
    bool only_integers, has_other, uses_position;
} formula_rules;

/* In formulas.c. */
void append_random_formula(vp_string *text, const formula_rules *rules, int depth, uint64_t *state);

/* Between them, these use every GPU kernel on u8. NULL after the last. */
const char *pipeline_for_kernels(size_t index);
/* Of the array that it needs. */
int64_t depth_for_kernels(size_t index);

/* Sides at and around the sizes of vectors, cells and blocks. */
vastpix_shape random_shape(vastpix_type type, bool is_signal, int most_channels, uint64_t *state);

/* Mostly those that kernels take in place. */
layout random_layout(uint64_t *state);

/* Returns its length. The turns are `gap` apart. */
int64_t draw_spiral(uint8_t *pixels, int64_t side, int64_t gap);

/* GPU cases are fewer, because nearly each compiles a kernel of its own. */
int rounds(int on_cpu, int on_gpu);

/* The step with random parameters, data and layouts, on every backend, against the oracle. */
void run_case(const vp_step *step, vastpix_shape shape, int border, const char *window, uint64_t *state);

#endif
