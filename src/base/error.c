#include "base/error.h"

#include "base/letters.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void vp_set_error(vastpix_error *error, vastpix_status status, const char *format, ...) {
    char text[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    error->status = status;
    vp_escape(error->message, sizeof error->message, text);
}

static void append(vastpix_error *error, const char *separator, const char *text) {
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, "%s%s", separator, text);
}

void vp_prefix_error(vastpix_error *error, const char *prefix) {
    const vastpix_error inner = *error;
    vp_escape(error->message, VP_PREFIX_BYTES, prefix);
    append(error, ": ", inner.message);
}

void vp_add_error_line(vastpix_error *error, const char *line) {
    char escaped[sizeof error->message];
    vp_escape(escaped, sizeof escaped, line);
    append(error, "\n", escaped);
}
