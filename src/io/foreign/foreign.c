#include "io/foreign/foreign.h"

#include "base/system.h"
#include "io/encoding.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

static bool has_extension(const char *path, const char *extensions) {
    const char *dot = strrchr(path, '.');
    char word[16];
    return dot && snprintf(word, sizeof word, "%s ", dot) < (int)sizeof word && strcasestr(extensions, word);
}

/* Its first directory has Aperio's JPEG 2000, or the tag that marks NDPI. */
static bool is_slide_beyond_libtiff(int file, const uint8_t *head) {
    enum {
        COMPRESSION_TAG = 259,
        NDPI_TAG = 65420,
        APERIO_YCBCR = 33003,
        APERIO_RGB = 33005,
        MOST_ENTRIES = 64
    };
    const bool big_endian = *head == 'M', is_big = head[2] == '+' || head[3] == '+';
    const int field = is_big ? 8 : 4, lead = is_big ? 8 : 2, entry_bytes = 4 + 2 * field;
    const int64_t start = (int64_t)(vp_get_bytes(head + field, field, big_endian) % VP_HUGE);
    uint8_t entry[20];
    const uint64_t count = vp_read_at(file, entry, lead, start) ? vp_get_bytes(entry, lead, big_endian) : 0;
    for (int64_t i = 0; (uint64_t)i < count && i < MOST_ENTRIES &&
                        vp_read_at(file, entry, entry_bytes, start + lead + i * entry_bytes);
         i++) {
        const uint64_t tag = vp_get_bytes(entry, 2, big_endian),
                       value = vp_get_bytes(entry + 4 + field, 2, big_endian);
        if (tag == NDPI_TAG || (tag == COMPRESSION_TAG && (value == APERIO_YCBCR || value == APERIO_RGB)))
            return true;
    }
    return false;
}

/* ENVI's and ESRI's samples are bare, with NAME.hdr or STEM.hdr beside them. */
static bool has_header_file(const char *path) {
    const char *dot = strrchr(basename(path), '.');
    for (int way = 0; way < 4 && !has_extension(path, ".hdr .csv .tsv .txt "); way++) {
        char header[PATH_MAX];
        const int stem = (int)(way % 2 && dot ? dot - path : (int64_t)strlen(path));
        if (snprintf(header, sizeof header, "%.*s%s", stem, path, way < 2 ? ".hdr" : ".HDR") < PATH_MAX &&
            !access(header, R_OK))
            return true;
    }
    return false;
}

static bool has_signature_for_gdal(const uint8_t *head) {
    static const struct {
        const char *bytes;
        size_t length;
    } signatures[] = {{"\0\0\0\fjP  ", 8}, {"\xFF\x4F\xFF\x51", 4},
                      {"CDF\1", 4},        {"CDF\2", 4},
                      {"CDF\5", 4},        {"\x89HDF", 4},
                      {"SIMPLE  =", 9},    {"NITF0", 5},
                      {"GRIB\0", 5},       {"DSBB", 4},
                      {"DSRB", 4},         {"UHL1", 4}};
    for (size_t i = 0; i < VP_COUNT(signatures); i++)
        if (!memcmp(head, signatures[i].bytes, signatures[i].length))
            return true;
    const char *after_ncols = (const char *)head + 5;
    return (!memcmp(head, "RIFF", 4) && !memcmp(head + 8, "WEBP", 4)) ||
           (!strncasecmp((const char *)head, "ncols", 5) && (*after_ncols == ' ' || *after_ncols == '\t') &&
            (memmem(head, VP_HEAD_BYTES, "\nnrows", 6) || memmem(head, VP_HEAD_BYTES, "\nNROWS", 6)));
}

vastpix_status vp_refuse_left_out(const uint8_t *head, vastpix_error *error) {
    const char *text = (const char *)head;
    if (!strncmp(text, "ENVI\n", 5) || !strncmp(text, "ENVI\r", 5))
        return vp_usage(error, "this is only a header; name the file with the samples beside it");
    return !strncmp(text, "<VRTDataset", 11) || !strncmp(text, "EHFA_HEADER", 11)
               ? vp_fail(error, VASTPIX_ERROR_FILE,
                         "it is %s, which can name other files and so is not read; convert it with "
                         "gdal_translate",
                         *text == '<' ? "VRT" : "ERDAS Imagine")
               : VASTPIX_OK;
}

/* A MIRAX file starts as a JPEG of its thumbnail, and Hamamatsu's as text, so those go by their names. */
const vp_format *vp_foreign_format(const vp_source *source, const uint8_t *head, int64_t length) {
    const vp_format *own = vp_format_of_signature(head, length);
    if ((source->request.raw && !source->request.is_further_input) || source->request.reads)
        return NULL;
    if (has_extension(source->path, ".mrxs .vms .vmu .svslide .ndpi ") ||
        (own == &vp_format_tiff && is_slide_beyond_libtiff(fileno(source->file), head)))
        return &vp_format_openslide;
    if (own)
        return NULL;
    if (has_extension(source->path, ".dcm .czi "))
        return &vp_format_openslide;
    return has_signature_for_gdal(head) ||
                   (!source->request.raw &&
                    (has_header_file(source->path) ||
                     has_extension(source->path, ".hgt .sdat .grib .grb .grb2 .grib2 ")))
               ? &vp_format_gdal
               : NULL;
}

typedef struct {
    const vp_foreign_library *library;
    void *handle;
} search;

typedef struct {
    int flags, count;
} wheel_loading;

static bool load_beside(void *context, const char *path) {
    wheel_loading *loading = context;
    loading->count += dlopen(path, loading->flags) != NULL;
    return false;
}

/* A wheel has its own libtiff and libjpeg, which must not be mixed with the program's. Binding it to its own
 * first would also pass over an allocator that stands in for the C library's; then this gives 0. */
static int flags_for_wheel(void) {
    void *program = dlopen(NULL, RTLD_NOW), *libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
    if (!program || !libc || (!dlsym(program, "TIFFOpen") && !dlsym(program, "jpeg_std_error")))
        return RTLD_NOW;
    return dlsym(program, "malloc") == dlsym(libc, "malloc") ? RTLD_NOW | RTLD_DEEPBIND : 0;
}

/* A library in NAME.libs finds the others there only once they are loaded, and they need each other too. */
static void *load_from_wheel(const char *path) {
    char *folder = vp_beside(path, "");
    wheel_loading loading = {.flags = flags_for_wheel()};
    void *handle = NULL;
    for (int before = -1;
         loading.flags && loading.count > before && !(handle = dlopen(path, loading.flags));) {
        before = loading.count;
        loading.count = 0;
        vp_search_folder(folder, "lib*.so*", (vp_library_taker){load_beside, &loading});
    }
    free(folder);
    return handle;
}

/* A copy that has been started is never unloaded. */
static bool try_library(void *context, const char *path) {
    search *found = context;
    void *handle = strstr(path, ".libs/lib") ? load_from_wheel(path) : dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (handle && !vp_load_symbols(handle, found->library->symbols, found->library->symbol_count))
        found->handle = handle;
    return found->handle;
}

static bool search_system(search *found) {
    const vp_foreign_library *library = found->library;
    char name[64];
    for (int number = library->newest; number >= library->oldest; number--) {
        snprintf(name, sizeof name, "%s%d", library->stem, number);
        if (try_library(found, name))
            return true;
    }
    snprintf(name, sizeof name, "/lib/%s*", library->stem);
    return vp_search_folder(vp_environment("CONDA_PREFIX"), name, (vp_library_taker){try_library, found});
}

void *vp_load_foreign(const vp_foreign_library *library) {
    search found = {.library = library};
    const vp_library_taker taker = {try_library, &found};
    const char *chosen = vp_environment(library->variable);
    if (chosen)
        try_library(&found, chosen);
    else if ((library->prefers_pip || !search_system(&found)) &&
             !vp_search_own_packages(library->in_pip, taker) &&
             !vp_search_other_packages(library->in_pip, taker) && library->prefers_pip)
        search_system(&found);
    return found.handle;
}

void vp_describe_foreign(const vp_foreign_library *library, void *handle, const char *version,
                         vastpix_device_info *info) {
    const char *chosen = vp_environment(library->variable);
    *info = (vastpix_device_info){.usable = handle};
    snprintf(info->name, sizeof info->name, "%s", library->name);
    if (handle)
        snprintf(info->description, sizeof info->description, "%s, %s", version, vp_library_path(handle));
    else
        snprintf(info->description, sizeof info->description, "%s%s; install %s, or set %s to its library",
                 chosen ? library->variable : "it was not found", chosen ? " cannot be loaded" : "",
                 library->packages, library->variable);
}

vastpix_status vp_lacks_foreign(const vp_foreign_library *library, vastpix_error *error) {
    vastpix_device_info info;
    vp_describe_foreign(library, NULL, NULL, &info);
    return vp_fail(error, VASTPIX_ERROR_FILE, "this kind of file is read through %s, but %.600s",
                   library->name, info.description);
}

vastpix_status vp_local_path(const vp_source *source, char **path, vastpix_error *error) {
    char *file =
             strndup(source->path, source->member ? (size_t)(source->member - 1 - source->path) : PATH_MAX),
         *above = file ? vp_beside(file, ".") : NULL, *folder = above ? realpath(above, NULL) : NULL;
    struct stat named;
    /* The file itself may be a link, whose side files lie beside that. */
    *path = folder ? vp_path_in(folder, basename(file)) : NULL;
    const bool is_named = *path && S_ISREG(source->opened.st_mode) && !stat(*path, &named) &&
                          vp_is_same_file(&named, &source->opened) && strncmp(*path, "/vsi", 4) != 0;
    free(file);
    free(above);
    free(folder);
    if (!*path)
        return vp_no_memory(error);
    return is_named ? VASTPIX_OK
                    : vp_fail(error, VASTPIX_ERROR_FILE, "%s reads only files with names; save it to one",
                              source->format->name);
}
