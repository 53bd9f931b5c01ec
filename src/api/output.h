/* One file that a file job writes. Each function takes a call whose graph has that file's array as its
 * result. */
#ifndef VP_OUTPUT_H
#define VP_OUTPUT_H

#include "api/call.h"
#include "io/mask.h"

/* Starts zeroed, but for its target and its stage. */
typedef struct {
    vp_target target;
    int stage;                 /* from 1, whose result it gets; 0 for the pipeline's */
    const vp_source *replaced; /* the input that the target is, or NULL */
    vp_series_list *announced; /* the results, if they are series */
    /* Of even and of odd parts, since a page is finished only when the next one starts. */
    vp_metadata kept[2];
    vp_mask masks[2];
    bool has_lost_mask;
    vp_sink *sink;
} vp_output;

/* Fails if the file cannot take this part too. */
vastpix_status vp_announce_part(vp_output *output, const vp_call *call, vastpix_error *error);
vastpix_status vp_check_replaced(const vp_output *output, const vp_call *call, vastpix_error *error);

/* These two are called in turn for each part, from 0. The first sets its entry of `kept`, and opens the file.
 * The second may run the job for the part's mask, and leaves the sink ready for its samples. */
vastpix_status vp_describe_part(vp_output *output, vp_call *call, int64_t part, vastpix_error *error);
vastpix_status vp_start_part(vp_output *output, vp_call *call, int64_t part, vastpix_error *error);

void vp_close_output(vp_output *output);

#endif
