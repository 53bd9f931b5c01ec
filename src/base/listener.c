#include "base/listener.h"

#include "base/letters.h"
#include "base/text.h"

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

/* FNV-1a of the path and the message, less the message's digits. Never 0. */
static uint64_t key_of(const char *path, const char *message) {
    const uint64_t prime = 0x100000001B3;
    uint64_t key = 0xCBF29CE484222325;
    for (; *path; path++)
        key = (key ^ (uint8_t)*path) * prime;
    for (; *message; message++)
        key = vp_is_digit(*message) ? key : (key ^ (uint8_t)*message) * prime;
    return key ? key : 1;
}

/* When the list is full its last entry is forgotten, so a warning may be repeated but is not lost. */
static bool is_news(vp_listener *listener, uint64_t key) {
    size_t place = 0;
    while (place + 1 < VP_COUNT(listener->warnings) && listener->warnings[place] &&
           listener->warnings[place] != key)
        place++;
    bool is_new = listener->warnings[place] != key;
    listener->warnings[place] = key;
    return is_new;
}

void vp_warn(vp_listener *listener, const char *path, const char *format, ...) {
    if (!listener->options->warn)
        return;
    vastpix_error warning = {0};
    char text[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    vp_escape(warning.message, sizeof warning.message, text);
    vp_prefix_error(&warning, path);
    if (is_news(listener, key_of(path, text)))
        listener->options->warn(listener->options->context, warning.message);
}

void vp_explain(const vastpix_options *options, const char *format, ...) {
    if (!options->explain)
        return;
    char text[LINE_BYTES], line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    vp_escape(line, sizeof line, text);
    options->explain(options->context, line);
}

vastpix_status vp_heed_cancel(vp_listener *listener, vastpix_error *error) {
    return listener ? vp_report_progress(listener, 0, error) : VASTPIX_OK;
}
