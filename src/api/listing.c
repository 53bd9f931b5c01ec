#include "api/listing.h"

#include "base/system.h"
#include "base/text.h"
#include "io/side_files.h"
#include "io/zarr/groups.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *vp_result_path(const char *folder, const char *name, const char *format) {
    const char *dot = format ? strrchr(name, '.') : NULL;
    size_t length = dot ? (size_t)(dot - name) : strlen(name);
    /* NAME.ome.tif becomes NAME.ome.zarr, and not NAME.ome.ome.zarr. */
    if (format && strcasestr(format, "ome.") && length > 4 && !strncasecmp(name + length - 4, ".ome", 4))
        length -= 4;
    vp_string changed = {0};
    vp_append(&changed, "%.*s%s%s", (int)length, name, format ? "." : "",
              format ? format + (*format == '.') : "");
    char *path = changed.text ? vp_path_in(folder, changed.text) : NULL;
    free(changed.text);
    return path;
}

bool vastpix_is_folder(const char *path) {
    struct stat info;
    return path && !vp_is_standard_stream(path) && !stat(path, &info) && S_ISDIR(info.st_mode) &&
           !vp_is_store(path);
}

vastpix_status vp_make_folder(const char *path, vastpix_error *error) {
    char *partial = vp_path_in(path, "");
    if (!partial)
        return vp_no_memory(error);
    int failure = vp_make_folders(partial, 0777);
    free(partial);
    return vastpix_is_folder(path) ? VASTPIX_OK
                                   : vp_fail(error, VASTPIX_ERROR_FILE,
                                             "%.400s: cannot make this folder: %s; choose another place",
                                             path, strerror(failure ? failure : ENOTDIR));
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* The entries are sorted, so a side file's raster is among the neighbours that start with the same stem. */
static bool is_side_file(struct dirent *const *entries, int count, int index) {
    const char *name = entries[index]->d_name;
    const size_t stem = vp_side_file_stem(name);
    for (int step = -1; stem && step <= 1; step += 2)
        for (int i = index + step; i >= 0 && i < count && !strncmp(entries[i]->d_name, name, stem); i += step)
            if (vp_is_side_file_of(name, entries[i]->d_name))
                return true;
    return false;
}

static vastpix_status add_file(const char *input_folder, const char *output_folder, const char *name,
                               vp_listener *listener, vp_listing *listing, vastpix_error *error) {
    char *input = vp_path_in(input_folder, name);
    if (!input)
        return vp_no_memory(error);
    /* A file that cannot be looked at stays in the list, and fails with a message of its own. */
    struct stat info = {0};
    if (!stat(input, &info) && !S_ISREG(info.st_mode) && !vp_is_store(input)) {
        if (!listing->left_some_out)
            vp_warn(listener, input, "this is not a file; it and any others like it are left out");
        listing->left_some_out = true;
        free(input);
        return VASTPIX_OK;
    }
    char *output =
        output_folder ? vp_result_path(output_folder, name, listener->options->format) : strdup(input);
    listing->files[listing->count++] =
        (vp_listed_file){.input = input,
                         .output = output,
                         .name = input + strlen(input) - strlen(name),
                         .destination = output ? vp_destination_key(output) : NULL,
                         .bytes = info.st_size};
    return listing->files[listing->count - 1].destination ? VASTPIX_OK : vp_no_memory(error);
}

static int by_destination(const void *a, const void *b) {
    return strcmp(((const vp_listed_file *)a)->destination, ((const vp_listed_file *)b)->destination);
}

static int by_size(const void *a, const void *b) {
    int64_t first = ((const vp_listed_file *)a)->bytes, second = ((const vp_listed_file *)b)->bytes;
    return first == second ? by_destination(a, b) : first > second ? -1 : 1;
}

/* Fails if a result other than that of `reader` would replace the file at `path`; that is then read before or
 * after, by chance. */
static vastpix_status check_not_replaced(const vp_listing *listing, const char *path,
                                         const vp_listed_file *reader, vastpix_error *error) {
    const vp_listed_file wanted = {.destination = path ? vp_destination_key(path) : NULL};
    if (!wanted.destination)
        return vp_no_memory(error);
    const vp_listed_file *writer =
        bsearch(&wanted, listing->files, listing->count, sizeof wanted, by_destination);
    free(wanted.destination);
    if (!writer || writer == reader)
        return VASTPIX_OK;
    return vp_usage(error,
                    "the result %.300s would replace %.300s, which %.300s needs; write to another folder",
                    writer->output, path, reader ? reader->input : "every file");
}

static vastpix_status check_further_input(const vp_listing *listing, const char *path, vastpix_error *error) {
    if (!vastpix_is_folder(path))
        return check_not_replaced(listing, path, NULL, error);
    for (const vp_listed_file *file = listing->files; file < listing->files + listing->count; file++) {
        char *paired = vp_path_in(path, file->name);
        vastpix_status status = check_not_replaced(listing, paired, file, error);
        free(paired);
        VP_TRY(status);
    }
    return VASTPIX_OK;
}

/* The files are in the order of their destinations. */
static vastpix_status check_outputs(const vp_listing *listing, const vastpix_options *options,
                                    vastpix_error *error) {
    const vp_listed_file *const end = listing->files + listing->count;
    for (const vp_listed_file *file = listing->files + 1; file < end; file++)
        if (!by_destination(file - 1, file))
            return vp_usage(error,
                            "%.300s and %.300s would both become %.300s%s; rename one of them, or write to "
                            "another folder",
                            file[-1].input, file->input, file->output,
                            strcmp(file[-1].output, file->output) ? ", through a link" : "");
    for (const vp_listed_file *file = listing->files; file < end; file++)
        VP_TRY(check_not_replaced(listing, file->input, file, error));
    for (size_t i = 0; i < options->input_count; i++)
        if (options->inputs[i].path)
            VP_TRY(check_further_input(listing, options->inputs[i].path, error));
    return VASTPIX_OK;
}

vastpix_status vp_list_folder(const char *input_folder, const char *output_folder, vp_listener *listener,
                              vp_listing *listing, vastpix_error *error) {
    struct dirent **entries;
    int count = scandir(input_folder, &entries, is_visible, by_name);
    if (count < 0)
        return vp_fail(error, VASTPIX_ERROR_FILE, "%.400s: cannot list the folder: %s; check the path",
                       input_folder, strerror(errno));
    listing->files = calloc(count + 1, sizeof *listing->files);
    vastpix_status status = listing->files ? VASTPIX_OK : vp_no_memory(error);
    for (int i = 0; i < count; i++)
        if (!status && !is_side_file(entries, count, i))
            status = add_file(input_folder, output_folder, entries[i]->d_name, listener, listing, error);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    VP_TRY(status);
    if (!listing->count)
        return vp_fail(error, VASTPIX_ERROR_FILE, "%.400s: the folder has no files; check the path",
                       input_folder);
    qsort(listing->files, listing->count, sizeof *listing->files, by_destination);
    VP_TRY(output_folder ? check_outputs(listing, listener->options, error) : VASTPIX_OK);
    qsort(listing->files, listing->count, sizeof *listing->files, by_size);
    return VASTPIX_OK;
}

void vp_free_listing(vp_listing *listing) {
    for (int64_t i = 0; i < listing->count; i++) {
        free(listing->files[i].input);
        free(listing->files[i].output);
        free(listing->files[i].destination);
    }
    free(listing->files);
}
