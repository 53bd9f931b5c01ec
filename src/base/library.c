#include "base/library.h"

#include "base/system.h"
#include "base/text.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PACKAGES "/lib/python3*/*-packages"

const char *vp_load_symbols(void *library, const vp_symbol *symbols, size_t count) {
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return symbols[i].name;
        memcpy(symbols[i].function_pointer, &address, sizeof address);
    }
    return NULL;
}

bool vp_search_folder(const char *folder, const char *pattern, vp_library_taker taker) {
    vp_string whole = {0};
    glob_t found = {0};
    bool is_taken = false;
    for (const char *letter = folder; letter && *letter; letter++)
        vp_append(&whole, "%s%c", strchr("\\*?[{", *letter) ? "\\" : "", *letter);
    if (folder)
        vp_append(&whole, "%s", pattern);
    if (whole.text && !glob(whole.text, GLOB_BRACE, NULL, &found))
        for (size_t i = found.gl_pathc; i > 0 && !is_taken; i--)
            is_taken = taker.take(taker.context, found.gl_pathv[i - 1]);
    globfree(&found);
    free(whole.text);
    return is_taken;
}

static bool search_below(const char *folder, const char *middle, const char *pattern,
                         vp_library_taker taker) {
    char longer[256];
    snprintf(longer, sizeof longer, "%s%s", middle, pattern);
    return vp_search_folder(folder, longer, taker);
}

/* pip puts other packages beside our extension's folder, and in the environment above our command. */
bool vp_search_own_packages(const char *pattern, vp_library_taker taker) {
    static const char landmark = 0;
    char own[PATH_MAX];
    Dl_info info;
    struct link_map *file;
    if (!dladdr1(&landmark, &info, (void **)&file, RTLD_DL_LINKMAP) ||
        !realpath(*file->l_name ? file->l_name : "/proc/self/exe", own))
        return false;
    *strrchr(own, '/') = '\0';
    return search_below(own, "/..{," PACKAGES "}", pattern, taker);
}

bool vp_search_other_packages(const char *pattern, vp_library_taker taker) {
    return search_below(vp_environment("VIRTUAL_ENV"), PACKAGES, pattern, taker) ||
           search_below(vp_environment("CONDA_PREFIX"), PACKAGES, pattern, taker) ||
           search_below(vp_environment("HOME"), "/.local" PACKAGES, pattern, taker) ||
           search_below("/usr/local", PACKAGES, pattern, taker);
}

const char *vp_library_path(void *library) {
    struct link_map *file;
    return dlinfo(library, RTLD_DI_LINKMAP, &file) ? "" : file->l_name;
}
