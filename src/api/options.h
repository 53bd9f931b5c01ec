/* What every public function does with its arguments: errors that are NULL, options, and the floating-point
 * mode. */
#ifndef VP_API_OPTIONS_H
#define VP_API_OPTIONS_H

#include "io/source.h"
#include "plan/lowering.h"

#include <fenv.h>

enum { VP_MAX_FURTHER_OUTPUTS = 16 };

/* Public functions take NULL for the error. */
#define VP_ERROR_OR_SPARE(error) \
    vastpix_error spare_error; \
    (error) = (error) ? (error) : &spare_error

#define vp_missing_argument(error) vp_usage(error, "a required argument is NULL")

/* The caller may round differently or flush denormals, which would change results. Returns whether the mode
 * has to be put back. */
bool vp_enter_float_mode(fenv_t *callers_mode);

#define VP_IN_DEFAULT_FLOAT_MODE(status, call) \
    do { \
        fenv_t callers_mode; \
        bool changed = vp_enter_float_mode(&callers_mode); \
        (status) = (call); \
        if (changed) \
            fesetenv(&callers_mode); \
    } while (0)

vastpix_status vp_read_options(const vastpix_options *given, vastpix_options *options, vastpix_error *error);
/* The entry of `inputs` that has this name, or NULL. */
const vastpix_input *vp_find_input(const vastpix_options *options, const char *name);
/* Counting the cores takes a system call, so it is done only where the host has work. */
void vp_settle_threads(vastpix_options *options);
/* These two need the threads settled. */
int64_t vp_host_budget(const vastpix_options *options);
vastpix_status vp_request_for(vp_listener *listener, vp_read_request *request, vastpix_error *error);
/* The limit on the rows and chunks of files that cannot be streamed. */
int64_t vp_most_held_bytes(const vastpix_options *options);
/* Fails if a reader's or a writer's codec holds more. */
vastpix_status vp_check_held(const vp_codec_share *share, const vastpix_options *options, const char *path,
                             vastpix_error *error);

vastpix_status vp_parse_alpha(const vastpix_options *options, vp_alpha *alpha, vastpix_error *error);

#endif
