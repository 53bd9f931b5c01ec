/* A parsed pipeline: steps and their wiring, before any shape is known. Immutable once made. */
#ifndef VP_PIPELINE_H
#define VP_PIPELINE_H

#include "op/step.h"

enum { VP_MAX_STAGES = 256, VP_MAX_FURTHER_INPUTS = 256, VP_MAX_EXTRAS = 15 };

/* Where a stage gets an operand. */
typedef struct {
    enum { VP_NO_OPERAND, VP_FROM_INPUT, VP_FROM_STAGE, VP_FROM_NUMBER } kind;
    int index; /* input 0 is the main one; the further inputs follow */
    double number;
} vp_origin;

/* A KEY=VALUE that is none of its step's parameters. */
typedef struct {
    char *name, *text; /* one allocation */
    vp_origin origin;
} vp_given_extra;

typedef struct {
    const vp_step *step;
    vp_params params;
    vp_origin source, other;
    char *name, *text; /* or NULL; the latter is its text parameter */
    vp_given_extra *extras;
    int extra_count;
} vp_stage;

struct vastpix_pipeline {
    const vp_step_list *steps;
    vp_stage *stages;
    int stage_count;
    char **further_inputs;
    int further_input_count;
};

static inline vp_value_kind vp_kind_of_result(const vastpix_pipeline *pipeline) {
    return pipeline->stage_count ? pipeline->stages[pipeline->stage_count - 1].step->gives : VP_ARRAY;
}

/* The first of its steps that finds objects; or NULL. */
static inline const vp_step *vp_object_step(const vastpix_pipeline *pipeline) {
    for (int i = 0; i < pipeline->stage_count; i++)
        if (pipeline->stages[i].step->finds_objects)
            return pipeline->stages[i].step;
    return NULL;
}

/* The named columns of the result, if they are always the same; else NULL. */
static inline const vastpix_column *vp_columns_of(const vastpix_pipeline *pipeline) {
    return pipeline->stage_count ? pipeline->stages[pipeline->stage_count - 1].step->columns : NULL;
}

vastpix_status vp_parse_text(const vp_step_list *steps, const char *text, vastpix_pipeline **pipeline,
                             vastpix_error *error);
vastpix_status vp_parse_words(const vp_step_list *steps, const char *const *words, size_t count,
                              vastpix_pipeline **pipeline, vastpix_error *error);
void vp_free_pipeline(vastpix_pipeline *pipeline);

#endif
