/* A parsed pipeline: steps and their wiring, before any shape is known. Immutable once made. */
#ifndef VP_PIPELINE_H
#define VP_PIPELINE_H

#include "op/step.h"

enum { VP_MAX_STAGES = 256 };

typedef struct {
    enum { VP_NO_OPERAND, VP_FROM_INPUT, VP_FROM_STAGE, VP_FROM_NUMBER } kind;
    int index; /* input 0 is the main one; the further inputs follow */
    double number;
} vp_operand;

typedef struct {
    const vp_step *step;
    vp_params params;
    vp_operand source, other;
    char *name, *text; /* or NULL; the latter is what params.text was given as */
} vp_stage;

struct vastpix_pipeline {
    vp_stage *stages;
    int stage_count;
    char **further_inputs;
    int further_input_count;
};

vastpix_status vp_parse_text(const char *text, vastpix_pipeline **pipeline, vastpix_error *error);
vastpix_status vp_parse_words(const char *const *words, size_t count, vastpix_pipeline **pipeline,
                              vastpix_error *error);
void vp_free_pipeline(vastpix_pipeline *pipeline);

#endif
