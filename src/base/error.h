/* Reporting failures. Inside the library an error pointer is never NULL. */
#ifndef VP_ERROR_H
#define VP_ERROR_H

#include "vastpix.h"

#define VP_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define VP_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Messages hold text from files, so all that is written into one is escaped. */
void vp_set_error(vastpix_error *error, vastpix_status status, const char *format, ...) VP_PRINTF(3);

/* Fills `error` and evaluates to `status`; a macro, so that analysers see that it is not VASTPIX_OK. */
#define vp_fail(error, status, ...) (vp_set_error(error, status, __VA_ARGS__), status)
#define vp_usage(error, ...) vp_fail(error, VASTPIX_ERROR_USAGE, __VA_ARGS__)
#define vp_no_memory(error) \
    vp_fail(error, VASTPIX_ERROR_MEMORY, "out of host memory; free some, or lower the memory budget")

/* Puts "PREFIX: " before the message. */
enum { VP_PREFIX_BYTES = 400 };
void vp_prefix_error(vastpix_error *error, const char *prefix);

/* The only way to a message of several lines. */
void vp_add_error_line(vastpix_error *error, const char *line);

#define VP_TRY(call) \
    do { \
        vastpix_status vp_try_status = (call); \
        if (vp_try_status != VASTPIX_OK) \
            return vp_try_status; \
    } while (0)

#endif
