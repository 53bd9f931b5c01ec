/* The files of a folder job, and the names that their results get. */
#ifndef VP_LISTING_H
#define VP_LISTING_H

#include "base/listener.h"
#include "io/path.h"

typedef struct {
    char *input, *output; /* paths */
    const char *name;     /* the end of `input` */
    char *destination;    /* of `output`, as vp_destination_key gives it */
    int64_t bytes;
} vp_listed_file;

/* Starts zeroed. */
typedef struct {
    vp_listed_file *files; /* the largest first */
    int64_t count;
    bool left_some_out; /* entries that are not files */
} vp_listing;

/* Fails if two results would go to one file, or one would replace a file that another needs. Without an
 * output folder, each file stands for its own result. */
vastpix_status vp_list_folder(const char *input_folder, const char *output_folder, vp_listener *listener,
                              vp_listing *listing, vastpix_error *error);
void vp_free_listing(vp_listing *listing);

/* NULL if memory ran out. `format`, unless it is NULL, replaces the extension. */
char *vp_result_path(const char *folder, const char *name, const char *format);
/* With the folders above it. */
vastpix_status vp_make_folder(const char *path, vastpix_error *error);

#endif
