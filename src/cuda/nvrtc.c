#include "cuda/nvrtc.h"

#include "base/library.h"
#include "base/system.h"
#include "base/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ARCHITECTURES = 128, OLDEST_MAJOR = 12 };

typedef struct {
    int architecture, driver_version;
    vp_compiler *compiler;
    char objection[400]; /* to the last copy that was found */
} compiler_search;

static bool load_symbols(void *library, vp_compiler *compiler) {
#define SYMBOL_ENTRY(function, parameters) {#function, &compiler->function},
    const vp_symbol symbols[] = {VP_NVRTC_FUNCTIONS(SYMBOL_ENTRY)};
    return !vp_load_symbols(library, symbols, VP_COUNT(symbols));
}

/* NULL if the library suits; otherwise why not. */
static const char *object_to(void *library, const compiler_search *search) {
    vp_compiler *compiler = search->compiler;
    int count = 0, known[MAX_ARCHITECTURES];
    if (!load_symbols(library, compiler) || compiler->nvrtcVersion(&compiler->major, &compiler->minor) ||
        compiler->major < OLDEST_MAJOR || compiler->nvrtcGetNumSupportedArchs(&count) ||
        count > MAX_ARCHITECTURES || compiler->nvrtcGetSupportedArchs(known))
        return "is older than NVRTC 12";
    compiler->architecture = 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= search->architecture && known[i] > compiler->architecture)
            compiler->architecture = known[i];
    if (!compiler->architecture)
        return "no longer supports this GPU";
    /* A cubin runs on any driver of the compiler's major version; PTX needs one at least as new as it is. */
    compiler->makes_ptx = compiler->architecture != search->architecture;
    if (1000 * compiler->major + (compiler->makes_ptx ? 10 * compiler->minor : 0) > search->driver_version)
        return "is newer than the driver";
    return NULL;
}

/* NVRTC opens its library of built-ins by name, so outside the loader's path that has to be loaded for it.
 * The loader tells the folder: a bare name also finds a copy that another library has loaded by its path. */
static bool load_builtins(void *library, const vp_compiler *compiler) {
    const char *path = vp_library_path(library), *slash = strrchr(path, '/');
    vp_string name = {0};
    if (slash)
        vp_append(&name, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - path), path, compiler->major,
                  compiler->minor);
    bool loaded = name.text && dlopen(name.text, RTLD_NOW | RTLD_LOCAL);
    free(name.text);
    return loaded;
}

static bool try_library(void *context, const char *path) {
    compiler_search *search = context;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    const char *objection = object_to(library, search);
    if (objection) {
        snprintf(search->objection, sizeof search->objection, "%.300s %s", path, objection);
        dlclose(library);
        return false;
    }
    search->compiler->is_whole = load_builtins(library, search->compiler);
    return true;
}

static bool search_everywhere(compiler_search *search) {
#define NVRTC "/libnvrtc.so.1[0-9]"
    static const char in_pip[] = "/nvidia/{cuda_nvrtc,cu13}/lib" NVRTC;
    const vp_library_taker taker = {try_library, search};
    return try_library(search, "libnvrtc.so.13") || try_library(search, "libnvrtc.so.12") ||
           vp_search_own_packages(in_pip, taker) ||
           vp_search_folder(vp_environment("CUDA_HOME"), "/lib{64,}" NVRTC, taker) ||
           vp_search_folder(vp_environment("CUDA_PATH"), "/lib{64,}" NVRTC, taker) ||
           vp_search_other_packages(in_pip, taker) ||
           vp_search_folder(vp_environment("CONDA_PREFIX"), "/lib" NVRTC, taker) ||
           vp_search_folder("/usr/local", "/cuda*/lib64" NVRTC, taker) ||
           vp_search_folder("/opt", "/cuda*/lib64" NVRTC, taker);
}

vastpix_status vp_open_compiler(int architecture, int driver_version, vp_compiler **compiler,
                                vastpix_error *error) {
    compiler_search search = {architecture, driver_version, calloc(1, sizeof **compiler), ""};
    if (!search.compiler)
        return vp_no_memory(error);
    const char *chosen = vp_environment("VASTPIX_NVRTC");
    if (chosen)
        snprintf(search.objection, sizeof search.objection, "VASTPIX_NVRTC=%.300s cannot be loaded", chosen);
    if (chosen ? try_library(&search, chosen) : search_everywhere(&search)) {
        *compiler = search.compiler;
        return VASTPIX_OK;
    }
    free(search.compiler);
    return vp_fail(
        error, VASTPIX_ERROR_DEVICE,
        "no usable NVRTC, NVIDIA's run-time compiler, was found (%s); install it with 'pip install "
        "nvidia-cuda-nvrtc-cu12' or the CUDA toolkit, or set VASTPIX_NVRTC to the path of libnvrtc.so.12",
        *search.objection ? search.objection : "libnvrtc.so.12 or .13");
}

int vp_compiler_version(const vp_compiler *compiler) {
    return 100 * compiler->major + compiler->minor;
}
