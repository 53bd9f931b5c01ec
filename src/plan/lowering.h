/* From a pipeline and the shapes of its inputs to a graph. */
#ifndef VP_LOWERING_H
#define VP_LOWERING_H

#include "op/holes.h"
#include "plan/pipeline.h"

/* An operand of a stage that is an array. */
typedef struct {
    const vastpix_shape *shape;
    const vp_placing *placing;
    bool has_changed_values;
} vp_stage_array;

/* `arrays` are the stage's source, then `other` and each extra, as far as those are arrays. */
vastpix_status vp_bind_stage(const vp_stage *stage, const vp_stage_array *arrays, vp_arena *arena, vp_op *op,
                             vastpix_error *error);

/* Unless it is VP_ALPHA_FILTER, the steps do not see an input's last channel, and samples are missing where
 * that is 0. With VP_ALPHA_KEEP it is put back after them, unless the result has no place for it. */
typedef enum { VP_ALPHA_KEEP, VP_ALPHA_FILTER, VP_ALPHA_DROP } vp_alpha;

/* What is known of an input beside its shape. */
typedef struct {
    bool has_alpha, holds_labels;
    const char *const *channel_names; /* these two as in vp_placing */
    const vp_map_grid *grid;
    double spacing[VP_SPACE_AXES]; /* as in vp_placed_axis */
    const char *unit;
    bool has_spacing_of_grid;
    const double *no_data_pixel; /* a pixel is missing if each channel has its value of these; or NULL */
} vp_input_notes;

/* What is known of a job beside its pipeline and its shapes. Zeros mean nothing special. */
typedef struct {
    const vp_input_notes *inputs; /* for each input; or NULL */
    const vp_axes *batch;         /* the axes that number the items; or NULL for just n */
    vp_alpha alpha;
    bool shows_nan;            /* the output cannot declare a no-data value, so floats get NaN */
    bool shares_mask;          /* its mask has one channel */
    bool gives_mask;           /* the graph's result is that mask */
    int last_stage;            /* from 1: the pipeline ends there */
    const int *further_stages; /* from 1: those whose results go to further outputs */
    int further_count;
} vp_job_notes;

/* Where the result has only values that a step chose from, what those are. */
typedef enum { VP_ANY_VALUES, VP_INPUT_VALUES, VP_MASK_VALUES, VP_LABEL_VALUES } vp_values;

/* What the result has to do with the input that it comes from. */
typedef struct {
    bool drops_alpha; /* the input's last channel has no part in it */
    /* It is the input, at most smoothed: on the same scale, or on that of its own type. */
    bool keeps_values, keeps_brightness;
    bool appends_alpha;               /* after the channels that the steps gave */
    bool holds_objects;               /* its samples are labels */
    bool keeps_type;                  /* at every step */
    bool mixes_items, mixes_channels; /* any stage does, even on a side branch */
    bool uses_length;                 /* a stage depends on how long its array is */
    vp_values values;
    const vp_placing *placing;
    vastpix_shape shape; /* with how it shows its missing samples */
} vp_meaning;

/* The graph's inputs are the pipeline's, then a mask for each of those that declares one. `notes` and
 * `meaning` may be NULL. */
vastpix_status vp_build_graph(const vastpix_pipeline *pipeline, const vastpix_shape *inputs,
                              const vp_job_notes *notes, vp_arena *arena, vp_graph *graph,
                              vp_meaning *meaning, vastpix_error *error);

#endif
