/* The public descriptions of types, arrays, steps, formats and devices. */
#include "api/call.h"
#include "base/letters.h"
#include "base/pool.h"
#include "cpu/cpu.h"
#include "cuda/cuda.h"
#include "io/format.h"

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
    return (vastpix_array){(void *)data, shape, row, pixel, size, false};
}

vastpix_array vastpix_image(const void *data, vastpix_type type, int64_t width, int64_t height,
                            int32_t channels) {
    return vastpix_packed(data, (vastpix_shape){width, height, channels, type, false});
}

vastpix_array vastpix_signal(const void *data, vastpix_type type, int64_t length, int32_t channels) {
    return vastpix_packed(data, (vastpix_shape){length, 1, channels, type, true});
}

const vastpix_step_info *vastpix_step(size_t step) {
    const vp_step *found = vp_public_step(step);
    return found ? &found->info : NULL;
}

const vastpix_param_info *vastpix_step_param(size_t step, size_t param) {
    const vp_step *found = vp_public_step(step);
    for (const vp_param *next = found ? found->params : NULL; next && next->info.name; next++)
        if (param-- == 0)
            return &next->info;
    return NULL;
}

vastpix_status vastpix_step_find(const char *name, size_t *step, vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    const vp_step *found;
    VP_TRY(name && step ? vp_find_step(name, &found, error) : vp_missing_argument(error));
    *step = found->id;
    return VASTPIX_OK;
}

const char *vastpix_format(size_t index) {
    const vp_format *format = vp_built_in_format(index);
    return format ? format->name : NULL;
}

const char *vastpix_isa(size_t index) {
    return vp_cpu_isa(index);
}

int vastpix_cores(void) {
    return vp_usable_cores();
}

bool vastpix_device(size_t index, vastpix_device_info *info) {
    if (!info || index > INT32_MAX)
        return false;
    if (index > 0)
        return vp_describe_gpu((int)index - 1, info);
    *info = (vastpix_device_info){.name = "cpu", .usable = true};
    int cores = vp_usable_cores();
    snprintf(info->description, sizeof info->description, "%d %s, %s", cores, cores == 1 ? "core" : "cores",
             vp_cpu_isa(0));
    return true;
}
