/* The public descriptions of types, arrays, steps and formats. */
#include "api/options.h"
#include "base/letters.h"
#include "io/format.h"
#include "steps/list.h"

const char *vastpix_version(void) {
    return VASTPIX_VERSION;
}

void vastpix_escape(char *to, size_t size, const char *text) {
    if (to && size)
        vp_escape(to, size, text ? text : "");
}

const char *vastpix_type_name(vastpix_type type) {
    return (unsigned)type < VP_RESULT_TYPE_COUNT ? vp_type_name(type) : NULL;
}

size_t vastpix_type_size(vastpix_type type) {
    return (unsigned)type < VP_RESULT_TYPE_COUNT ? vp_type_size(type) : 0;
}

vastpix_array vastpix_packed(const void *data, vastpix_shape shape) {
    /* A shape that is out of range is refused later, by the call that can report it. */
    int64_t size = (int64_t)vastpix_type_size(shape.type), pixel = size * shape.channels;
    int64_t row = vp_mul(vp_clamp(shape.width, 0, VP_HUGE), vp_max(pixel, 0));
    int64_t plane = vp_mul(row, vp_clamp(shape.height, 0, VP_HUGE));
    return (vastpix_array){.data = (void *)data,
                           .shape = shape,
                           .row_stride = row,
                           .pixel_stride = pixel,
                           .channel_stride = size,
                           .plane_stride = plane,
                           .batch_stride = vp_mul(plane, vp_clamp(shape.depth, 1, VP_HUGE))};
}

vastpix_array vastpix_image(const void *data, vastpix_type type, int64_t width, int64_t height,
                            int32_t channels) {
    return vastpix_packed(
        data, (vastpix_shape){.width = width, .height = height, .channels = channels, .type = type});
}

vastpix_array vastpix_signal(const void *data, vastpix_type type, int64_t length, int32_t channels) {
    return vastpix_packed(
        data,
        (vastpix_shape){.width = length, .height = 1, .channels = channels, .type = type, .is_signal = true});
}

const vastpix_step_info *vastpix_step(size_t step) {
    return step < vp_steps.count ? &vp_steps.steps[step]->info : NULL;
}

const vastpix_param_info *vastpix_step_param(size_t step, size_t param) {
    for (const vp_param *next = step < vp_steps.count ? vp_steps.steps[step]->params : NULL;
         next && next->info.name; next++)
        if (param-- == 0)
            return &next->info;
    return NULL;
}

vastpix_status vastpix_step_find(const char *name, size_t *step, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    return name && step ? vp_find_step(&vp_steps, name, step, error) : vp_missing_argument(error);
}

const char *vastpix_format(size_t index) {
    const vp_format *format = vp_built_in_format(index);
    return format ? format->name : NULL;
}
