/* The pages of a series, which may lie in several files. */
#ifndef VP_STACK_PAGES_H
#define VP_STACK_PAGES_H

#include "io/source.h"

enum { VP_OPEN_FILES = 16 };

/* Starts zeroed but for `file`. */
typedef struct {
    vp_source *file, *current;
    struct {
        const char *name;
        vp_source *source;
    } others[VP_OPEN_FILES];
    int next_other;
    vp_listener *listener;
    int64_t allowance;
} vp_page_finder;

/* Makes `current` the file that holds the page, and selects that, unless it is selected and has not been read
 * past `position`. */
vastpix_status vp_find_page(vp_page_finder *finder, const vp_series *series, int64_t page, int64_t position,
                            vastpix_error *error);
/* Fails unless the current page is like the series' first, which has this metadata. */
vastpix_status vp_check_page(const vp_page_finder *finder, const vp_series *series, const vp_metadata *first,
                             vastpix_error *error);
/* Fills a view of packed pixels, which in a compressed page must be a run. The samples are as they are
 * stored, without NaN for no-data. */
vastpix_status vp_read_page(vp_page_finder *finder, const vp_series *series, const vp_metadata *first,
                            int64_t page, const vp_view *view, vastpix_error *error);

vastpix_status vp_check_files_unchanged(vp_page_finder *finder, vastpix_error *error);
void vp_close_page_finder(vp_page_finder *finder);

#endif
