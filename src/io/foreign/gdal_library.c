#include "io/foreign/gdal_library.h"

#include "io/foreign/foreign.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static vp_gdal gdal;
static void *handle;

#define SYMBOL(result, name, parameters) {#name, &gdal.name},
static const vp_symbol symbols[] = {VP_GDAL_FUNCTIONS(SYMBOL)};

/* A system's build has more drivers than rasterio's. 26 is GDAL 3.0. */
static const vp_foreign_library library = {.name = "GDAL",
                                           .variable = "VASTPIX_GDAL",
                                           .packages = "pip's rasterio, or Debian's libgdal32 or gdal-bin",
                                           .in_pip = "/rasterio.libs/libgdal-*",
                                           .stem = "libgdal.so.",
                                           .oldest = 26,
                                           .newest = 48,
                                           .symbols = symbols,
                                           .symbol_count = VP_COUNT(symbols)};

static const char *const settings[][2] = {{"GDAL_NUM_THREADS", "1"},
                                          {"GDAL_PAM_ENABLED", "NO"},
                                          {"GDAL_ONE_BIG_READ", "NO"},
                                          {"GDAL_FORCE_CACHING", "NO"}};

void vp_enter_gdal(void) {
    gdal.CPLPushErrorHandler(gdal.CPLQuietErrorHandler);
    gdal.CPLErrorReset();
    for (size_t i = 0; i < VP_COUNT(settings); i++)
        gdal.CPLSetThreadLocalConfigOption(settings[i][0], settings[i][1]);
}

void vp_leave_gdal(void) {
    for (size_t i = 0; i < VP_COUNT(settings); i++)
        gdal.CPLSetThreadLocalConfigOption(settings[i][0], NULL);
    gdal.CPLPopErrorHandler();
}

/* Only importing rasterio tells its GDAL where the coordinate systems are. */
static void find_projections(void) {
    void (*set_paths)(const char *const *);
    char *folder = vp_beside(vp_library_path(handle), "../rasterio/proj_data");
    if (folder && !access(folder, F_OK) &&
        !vp_load_symbols(handle, &(vp_symbol){"OSRSetPROJSearchPaths", &set_paths}, 1))
        set_paths((const char *const[]){folder, NULL});
    free(folder);
}

static void load(void) {
    if (!(handle = vp_load_foreign(&library)))
        return;
    vp_enter_gdal();
    find_projections();
    gdal.GDALAllRegister();
    vp_leave_gdal();
}

vastpix_status vp_load_gdal(const vp_gdal **functions, vastpix_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *functions = &gdal;
    return handle ? VASTPIX_OK : vp_lacks_foreign(&library, error);
}

void vp_describe_gdal(vastpix_device_info *info) {
    const vp_gdal *functions;
    vastpix_error ignored;
    const char *version = vp_load_gdal(&functions, &ignored) ? NULL : gdal.GDALVersionInfo("RELEASE_NAME");
    vp_describe_foreign(&library, handle, version, info);
}
