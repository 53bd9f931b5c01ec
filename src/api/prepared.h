/* Prepared jobs. Preparing makes the call as usual, but each dispatch only adds a round to the job. */
#ifndef VP_PREPARED_H
#define VP_PREPARED_H

#include "api/call.h"

vastpix_status vp_add_round(vp_call *call, vastpix_error *error);

/* As vastpix_job_prepare, for a job that is expected to run so many times. */
vastpix_status vp_prepare_for_runs(const vastpix_pipeline *pipeline, const vastpix_array *input,
                                   const vastpix_array *output, const vastpix_options *options, int64_t runs,
                                   vastpix_job **job, vastpix_error *error);

/* vastpix_run on a stream that is capturing. */
vastpix_status vp_capture_call(const vastpix_pipeline *pipeline, const vastpix_array *input,
                               const vastpix_array *output, const vastpix_options *options,
                               vastpix_error *error);

#endif
