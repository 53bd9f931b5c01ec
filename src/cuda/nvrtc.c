#include "cuda/nvrtc.h"

#include "base/system.h"
#include "base/text.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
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
    struct link_map *file;
    const char *path = dlinfo(library, RTLD_DI_LINKMAP, &file) ? "" : file->l_name,
               *slash = strrchr(path, '/');
    vp_string name = {0};
    if (slash)
        vp_append(&name, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - path), path, compiler->major,
                  compiler->minor);
    bool loaded = name.text && dlopen(name.text, RTLD_NOW | RTLD_LOCAL);
    free(name.text);
    return loaded;
}

static bool try_library(compiler_search *search, const char *path) {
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

static bool try_folders(compiler_search *search, const char *prefix, const char *folders) {
    vp_string pattern = {0};
    glob_t found = {0};
    bool loaded = false;
    for (const char *letter = prefix; letter && *letter; letter++)
        vp_append(&pattern, "%s%c", strchr("\\*?[{", *letter) ? "\\" : "", *letter);
    if (prefix)
        vp_append(&pattern, "%s/libnvrtc.so.1[0-9]", folders);
    if (pattern.text && !glob(pattern.text, GLOB_BRACE, NULL, &found))
        for (size_t i = found.gl_pathc; i > 0 && !loaded; i--)
            loaded = try_library(search, found.gl_pathv[i - 1]);
    globfree(&found);
    free(pattern.text);
    return loaded;
}

/* The folder of the file that this code is in; NULL if that is unknown. */
static const char *find_own_folder(char path[PATH_MAX]) {
    static const char landmark = 0;
    Dl_info info;
    struct link_map *file;
    if (!dladdr1(&landmark, &info, (void **)&file, RTLD_DL_LINKMAP) ||
        !realpath(*file->l_name ? file->l_name : "/proc/self/exe", path))
        return NULL;
    *strrchr(path, '/') = '\0';
    return path;
}

static bool search_everywhere(compiler_search *search) {
#define NVIDIA_FOLDERS "/nvidia/{cuda_nvrtc,cu13}/lib"
#define PIP_FOLDERS "/lib/python3*/*-packages" NVIDIA_FOLDERS
    /* pip puts NVIDIA's packages beside our extension's folder, and in the environment above our command. */
    char own[PATH_MAX];
    const char *const places[][2] = {
        {find_own_folder(own), "/..{" NVIDIA_FOLDERS "," PIP_FOLDERS "}"},
        {vp_environment("CUDA_HOME"), "/lib{64,}"},
        {vp_environment("CUDA_PATH"), "/lib{64,}"},
        {vp_environment("VIRTUAL_ENV"), PIP_FOLDERS},
        {vp_environment("CONDA_PREFIX"), "{/lib," PIP_FOLDERS "}"},
        {vp_environment("HOME"), "/.local" PIP_FOLDERS},
        {"/usr/local", "{/cuda*/lib64," PIP_FOLDERS "}"},
        {"/opt", "/cuda*/lib64"},
    };
    if (try_library(search, "libnvrtc.so.13") || try_library(search, "libnvrtc.so.12"))
        return true;
    for (size_t i = 0; i < VP_COUNT(places); i++)
        if (try_folders(search, places[i][0], places[i][1]))
            return true;
    return false;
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
