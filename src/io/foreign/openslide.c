/* Slides, as RGB on their own background. */
#include "base/number.h"
#include "io/chunks/source.h"
#include "io/foreign/foreign.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#define FUNCTIONS(F) \
    F(const char *, get_version, (void)) \
    F(void *, open, (const char *)) \
    F(void, close, (void *)) \
    F(const char *, get_error, (void *)) \
    F(int32_t, get_level_count, (void *)) \
    F(void, get_level_dimensions, (void *, int32_t, int64_t *, int64_t *)) \
    F(double, get_level_downsample, (void *, int32_t)) \
    F(const char *, get_property_value, (void *, const char *)) \
    F(void, read_region, (void *, uint32_t *, int64_t, int64_t, int32_t, int64_t, int64_t))

#define MEMBER(result, name, parameters) result(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
#define SYMBOL(result, name, parameters) {"openslide_" #name, &openslide.name},

static struct {
    FUNCTIONS(MEMBER)
    void *handle;
} openslide;

static const vp_symbol symbols[] = {FUNCTIONS(SYMBOL)};
static const vp_foreign_library library = {
    .name = "OpenSlide",
    .variable = "VASTPIX_OPENSLIDE",
    .packages = "pip's openslide-bin, or Debian's libopenslide0 or libopenslide1",
    .in_pip = "/openslide_bin/libopenslide.so.1",
    .stem = "libopenslide.so.",
    .newest = 1,
    .prefers_pip = true,
    .symbols = symbols,
    .symbol_count = VP_COUNT(symbols)};

enum { LEAST_SIDE = 400, MOST_SIDE = 2048, USUAL_SIDE = 512 };

static void load(void) {
    openslide.handle = vp_load_foreign(&library);
}

static bool is_loaded(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return openslide.handle;
}

void vp_describe_openslide(vastpix_device_info *info) {
    const char *version = is_loaded() ? openslide.get_version() : NULL;
    vp_describe_foreign(&library, openslide.handle, version, info);
}

typedef struct {
    void *handle;
    int level;
    double step;
    int64_t width, height;
    uint32_t background;
} slide;

static void release(void *state) {
    if (((slide *)state)->handle)
        openslide.close(((slide *)state)->handle);
    free(state);
}

static vastpix_status check(const slide *own, vastpix_error *error) {
    const char *fault = openslide.get_error(own->handle);
    if (fault && (strcasestr(fault, "unsupported") || strcasestr(fault, "not supported")))
        return vp_unsupported(error, "OpenSlide: %.400s", fault);
    return fault ? vp_corrupt(error, "OpenSlide: %.400s", fault) : VASTPIX_OK;
}

/* OpenSlide gives colours that are multiplied by their alpha, which is 0 where nothing was scanned. */
static vastpix_status decode(void *context, int worker, vp_decoding *decoding, vastpix_error *error) {
    (void)worker;
    const vp_slice *chunk = &decoding->chunk;
    const slide *own = context;
    const int64_t y = chunk->start[0], x = chunk->start[1],
                  height = vp_min(chunk->length[0], own->height - y),
                  width = vp_min(chunk->length[1], own->width - x);
    uint32_t *pixels = malloc(width * height * sizeof *pixels);
    if (!pixels)
        return vp_no_memory(error);
    openslide.read_region(own->handle, pixels, llround((double)x * own->step), llround((double)y * own->step),
                          own->level, width, height);
    for (int64_t row = 0; row < height; row++) {
        uint8_t *to = chunk->data + row * chunk->stride[0];
        for (const uint32_t *pixel = pixels + row * width; pixel < pixels + (row + 1) * width; pixel++)
            for (int shift = 16; shift >= 0; shift -= 8)
                *to++ = (uint8_t)((*pixel >> shift & 255) +
                                  (own->background >> shift & 255) * (255 - (*pixel >> 24)) / 255);
    }
    free(pixels);
    return check(own, error);
}

/* 0 if it has none. */
static double number_property(const slide *own, const char *name) {
    const char *text = openslide.get_property_value(own->handle, name);
    double value;
    return text && vp_parse_number(text, &value) && isfinite(value) ? value : 0;
}

/* Whole tiles of the slide, where it has any. */
static int32_t chunk_side(const slide *own, const char *side) {
    char name[64];
    snprintf(name, sizeof name, "openslide.level[%d].tile-%s", own->level, side);
    const double tile = number_property(own, name);
    return (int32_t)(tile >= 1 && tile <= MOST_SIDE ? vp_round_up(LEAST_SIDE, (int64_t)tile) : USUAL_SIDE);
}

static vastpix_status describe(vp_source *source, slide *own, vastpix_error *error) {
    const char *background = openslide.get_property_value(own->handle, "openslide.background-color");
    own->background = background ? (uint32_t)strtoul(background, NULL, 16) : 0xFFFFFF;
    own->step = openslide.get_level_downsample(own->handle, own->level);
    openslide.get_level_dimensions(own->handle, own->level, &own->width, &own->height);
    VP_TRY(check(own, error));
    vp_chunked_array array = {
        .axes = {3,
                 {{.name = 'y', .length = own->height, .chunk = chunk_side(own, "height")},
                  {.name = 'x', .length = own->width, .chunk = chunk_side(own, "width")},
                  {.name = 'c', .length = 3, .chunk = 3}}},
        .decode = decode,
        .context = own};
    array.worker_bytes = vp_chunk_samples(&array.axes) / 3 * (int64_t)sizeof(uint32_t);
    vp_series series = {.axes = array.axes, .is_tiled = true};
    const double microns[] = {number_property(own, "openslide.mpp-y") * own->step,
                              number_property(own, "openslide.mpp-x") * own->step};
    for (int i = 0; i < series.axes.rank; i++) {
        series.axes.at[i].chunk = 0;
        if (i < 2 && source->request.metadata != VP_NO_METADATA)
            vp_set_spacing(&series.axes.at[i], microns[i], "\u00B5m");
    }
    series.convention = vp_has_spacing(&series) ? VP_SLIDE : VP_NO_CONVENTION;
    vp_set_resolution(&source->metadata, 1e4 / microns[1], 1e4 / microns[0], VP_CENTIMETRE);
    source->extras = "what its scanner has noted, and its further pictures";
    return vp_open_chunked(source, &array, &series, error);
}

static vastpix_status open_slide(vp_source *source, vastpix_error *error) {
    if (!is_loaded())
        return vp_lacks_foreign(&library, error);
    slide *own = source->state = calloc(1, sizeof *own);
    if (!own)
        return vp_no_memory(error);
    source->release = release;
    char *path;
    const vastpix_status status = vp_local_path(source, &path, error);
    own->handle = status ? NULL : openslide.open(path);
    free(path);
    VP_TRY(status);
    if (!own->handle)
        return vp_unsupported(error, "OpenSlide %s knows no such slide, or finds none of its data beside it",
                              openslide.get_version());
    VP_TRY(check(own, error));
    source->levels = (int)vp_min(openslide.get_level_count(own->handle), VP_MAX_LEVELS);
    own->level = source->request.level;
    VP_TRY(vp_check_level(source, error));
    return describe(source, own, error);
}

const vp_format vp_format_openslide = {.name = "OpenSlide", .open = open_slide};
