#include "api/options.h"

#include "base/number.h"
#include "base/pool.h"
#include "base/system.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static const int64_t budget_per_thread = 32 * VP_MIB, least_default_budget = 64 * VP_MIB;

enum { MAX_RATE = INT32_MAX };
/* The struct only grows at its end, and a field that the caller lacks has its default. */
enum { FIRST_OPTIONS_BYTES = offsetof(vastpix_options, rate) };

/* Reading the floating-point mode is much quicker than setting it. */
static bool has_default_float_mode(void) {
#ifdef __x86_64__
    enum { CONTROL_BITS = 0xFFC0, DEFAULT_CONTROL = 0x1F80 };
    return (__builtin_ia32_stmxcsr() & CONTROL_BITS) == DEFAULT_CONTROL && fegetround() == FE_TONEAREST;
#else
    return false;
#endif
}

bool vp_enter_float_mode(fenv_t *callers_mode) {
    return !has_default_float_mode() && !fegetenv(callers_mode) && !fesetenv(FE_DFL_ENV);
}

vastpix_status vp_read_options(const vastpix_options *given, vastpix_options *options, vastpix_error *error) {
    *options = (vastpix_options)VASTPIX_OPTIONS_INIT;
    if (given && (given->size < FIRST_OPTIONS_BYTES || given->size > sizeof *options))
        return vp_usage(error,
                        "options.size is %zu, but this library knows %zu; start from VASTPIX_OPTIONS_INIT, "
                        "with a header that is not newer than the library",
                        given->size, sizeof *options);
    if (given)
        memcpy(options, given, given->size);
    options->size = sizeof *options;
    if (options->threads < 0 || options->threads > VP_MAX_THREADS)
        return vp_usage(error, "%" PRId64 " threads is outside the limit of 1 to %d", options->threads,
                        VP_MAX_THREADS);
    if (options->tile_width < 0 || options->tile_height < 0 || options->tile_depth < 0)
        return vp_usage(error, "a tile's size cannot be negative; use 0 to leave it to the planner");
    if (options->page < 0 || options->series < 0)
        return vp_usage(error, "pages and series are numbered from 1");
    if (options->level < 0)
        return vp_usage(error, "levels are numbered from 0");
    if (options->page && options->series)
        return vp_usage(error, "a page is counted through the whole file; give --page or --series, not both");
    if (options->rate < 0 || options->rate > MAX_RATE)
        return vp_usage(error, "a rate of %" PRId64 " is outside the limit of 1 to %d samples a second",
                        options->rate, MAX_RATE);
    if ((options->input_count && !options->inputs) || (options->also_count && !options->also))
        return vp_missing_argument(error);
    if (options->also_count > VP_MAX_FURTHER_OUTPUTS)
        return vp_usage(error, "--also is given more often than the limit of %d", VP_MAX_FURTHER_OUTPUTS);
    if (!options->device && !(options->device = vp_environment("VASTPIX_DEVICE")))
        options->device = "auto";
    if (!options->isa)
        options->isa = vp_environment("VASTPIX_ISA");
    return VASTPIX_OK;
}

const vastpix_input *vp_find_input(const vastpix_options *options, const char *name) {
    for (size_t i = 0; i < options->input_count; i++)
        if (options->inputs[i].name && !strcmp(options->inputs[i].name, name))
            return &options->inputs[i];
    return NULL;
}

int64_t vp_host_budget(const vastpix_options *options) {
    if (options->memory)
        return options->memory > VP_HUGE ? VP_HUGE : (int64_t)options->memory;
    return vp_max(options->threads * budget_per_thread, least_default_budget);
}

int64_t vp_most_held_bytes(const vastpix_options *options) {
    return options->memory ? vp_host_budget(options) : VP_GIB;
}

vastpix_status vp_check_held(const vp_codec_share *share, const vastpix_options *options, const char *path,
                             vastpix_error *error) {
    if (vp_counted_bytes(share) <= vp_most_held_bytes(options))
        return VASTPIX_OK;
    return vp_blame(path, vp_budget_too_small(vp_most_held_bytes(options), true, share->held_bytes, error),
                    error);
}

void vp_settle_threads(vastpix_options *options) {
    if (!options->threads)
        options->threads = vp_usable_cores();
}

vastpix_status vp_request_for(vp_listener *listener, vp_read_request *request, vastpix_error *error) {
    static const char *const palettes[] = {"keep", "expand"}, *const amounts[] = {"none", "all"};
    const vastpix_options *options = listener->options;
    int palette = -1, amount = -1;
    VP_TRY(vp_parse_choice("--palette", options->palette, palettes, VP_COUNT(palettes), &palette, error));
    VP_TRY(vp_parse_choice("--metadata", options->metadata, amounts, VP_COUNT(amounts), &amount, error));
    *request = (vp_read_request){.column = options->column,
                                 .decimal = options->decimal,
                                 .raw = options->raw,
                                 .axes = options->axes,
                                 .palette = 1 + palette,
                                 .metadata = 1 + amount,
                                 .missing = !options->nodata                  ? VP_DECLARED_NO_DATA
                                            : strcmp(options->nodata, "none") ? VP_GIVEN_NO_DATA
                                                                              : VP_NOTHING_MISSING,
                                 .level = (int)vp_min(options->level, INT32_MAX),
                                 .holds_labels = options->labels,
                                 .threads = (int)options->threads,
                                 .allowance = vp_host_budget(options) / 2,
                                 .listener = listener};
    if (request->missing == VP_GIVEN_NO_DATA && !vp_parse_number(options->nodata, &request->no_data))
        return vp_usage(error, "--nodata takes a number, nan or none, not '%.100s'", options->nodata);
    return VASTPIX_OK;
}

vastpix_status vp_parse_alpha(const vastpix_options *options, vp_alpha *alpha, vastpix_error *error) {
    static const char *const names[] = {"keep", "filter", "drop"};
    int chosen = VP_ALPHA_KEEP;
    VP_TRY(vp_parse_choice("--alpha", options->alpha, names, VP_COUNT(names), &chosen, error));
    *alpha = chosen;
    return VASTPIX_OK;
}
