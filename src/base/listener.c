#include "base/listener.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { LINE_BYTES = 1200 };

vastpix_status vp_report_progress(vp_listener *listener, double of_part, vastpix_error *error) {
    const vastpix_options *options = listener->options;
    if (!options->progress)
        return VASTPIX_OK;
    double done = listener->done_before + of_part * listener->in_part;
    listener->fraction =
        fmin(fmax(listener->fraction, listener->samples > 0 ? done / listener->samples : of_part), 1);
    return options->progress(options->context, listener->fraction,
                             (int64_t)(listener->fraction * listener->samples))
               ? vp_fail(error, VASTPIX_CANCELLED, "interrupted")
               : VASTPIX_OK;
}

void vp_warn(vp_listener *listener, const char *path, const char *format, ...) {
    size_t place = 0;
    while (place + 1 < VP_COUNT(listener->warnings) && listener->warnings[place] &&
           listener->warnings[place] != format)
        place++;
    if (!listener->options->warn || listener->warnings[place] == format)
        return;
    listener->warnings[place] = format;
    char line[LINE_BYTES];
    int used = snprintf(line, sizeof line, "%.400s: ", path);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, sizeof line - used, format, arguments);
    va_end(arguments);
    listener->options->warn(listener->options->context, line);
}

void vp_explain(const vastpix_options *options, const char *format, ...) {
    if (!options->explain)
        return;
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    options->explain(options->context, line);
}
