#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void vp_set_error(vastpix_error *error, vastpix_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void vp_prefix_error(vastpix_error *error, const char *prefix) {
    vastpix_error inner = *error;
    vp_set_error(error, inner.status, "%.400s: %s", prefix, inner.message);
}
