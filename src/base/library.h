/* Finding the libraries that are loaded at run time. */
#ifndef VP_LIBRARY_H
#define VP_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;
    void *function_pointer; /* where its address goes */
} vp_symbol;

/* Looks symbols up in a dlopen handle. Returns the name of the first that is missing, or NULL. */
const char *vp_load_symbols(void *library, const vp_symbol *symbols, size_t count);

/* Gets the path of each file that a search finds, until it returns true; so does the search then. */
typedef struct {
    bool (*take)(void *context, const char *path);
    void *context;
} vp_library_taker;

/* `pattern` is a glob with braces that follows the folder, which may be NULL. The last match comes first. */
bool vp_search_folder(const char *folder, const char *pattern, vp_library_taker taker);

/* `pattern` follows the folder of a Python environment's packages. The first searches the environment that
 * vastpix is installed in, and the second those that are active and the user's. */
bool vp_search_own_packages(const char *pattern, vp_library_taker taker);
bool vp_search_other_packages(const char *pattern, vp_library_taker taker);

/* The file that a dlopen handle came from; "" if that is unknown. */
const char *vp_library_path(void *library);

#endif
