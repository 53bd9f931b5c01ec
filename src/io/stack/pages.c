#include "io/stack/pages.h"

#include "io/path.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const vp_page_run *run_of(const vp_series *series, int64_t page) {
    int64_t low = 0;
    for (int64_t high = series->run_count; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(series->runs[middle].first <= page ? &low : &high) = middle;
    }
    return &series->runs[low];
}

static vastpix_status open_other(vp_page_finder *finder, const char *name, vp_source **found,
                                 vastpix_error *error) {
    for (int i = 0; i < VP_OPEN_FILES; i++)
        if ((*found = finder->others[i].source) && !strcmp(finder->others[i].name, name))
            return VASTPIX_OK;
    const int slot = finder->next_other;
    vp_source **source = &finder->others[slot].source;
    if (*source)
        VP_TRY(vp_check_unchanged(*source, error));
    finder->current = finder->current == *source ? NULL : finder->current;
    vp_close_source(*source);
    *source = NULL;
    finder->next_other = (slot + 1) % VP_OPEN_FILES;
    finder->others[slot].name = name;
    vp_read_request request = finder->file->request;
    request.listener = finder->listener;
    char *path = vp_beside(finder->file->path, name);
    const vastpix_status status = path ? vp_open_source(path, &request, source, error) : vp_no_memory(error);
    free(path);
    if (status) {
        vp_prefix_error(error, "a file of its set is needed (--page N reads a page of this one alone)");
        vp_prefix_error(error, finder->file->path);
    }
    *found = *source;
    return status;
}

vastpix_status vp_find_page(vp_page_finder *finder, const vp_series *series, int64_t page, int64_t position,
                            vastpix_error *error) {
    vp_source *source = finder->file;
    int64_t number = series->first_page + page;
    if (series->run_count) {
        const vp_page_run *run = run_of(series, page);
        if (run->file)
            VP_TRY(open_other(finder, run->file, &source, error));
        const int64_t directory = run->directory + page - run->first;
        if (!source->page_at || (number = source->page_at(source, directory)) < 0)
            return vp_fail(error, VASTPIX_ERROR_FILE,
                           "%.400s: the OME description refers to its directory %" PRId64
                           ", which it lacks; get a complete copy",
                           source->path, directory);
    }
    /* A page that is started again gives back its decoder's memory. */
    vp_source *left = finder->current;
    if (left && left != source && !left->random_access) {
        left->request.listener = finder->listener;
        VP_TRY(vp_select_page(left, left->page, error));
    }
    finder->current = source;
    source->request.listener = finder->listener;
    source->request.allowance = finder->allowance;
    if (source->page != number || (!source->random_access && source->position > position))
        VP_TRY(vp_select_page(source, number, error));
    if (!source->used)
        source->share.allowance = finder->allowance;
    return VASTPIX_OK;
}

vastpix_status vp_check_page(const vp_page_finder *finder, const vp_series *series, const vp_metadata *first,
                             vastpix_error *error) {
    const vp_source *source = finder->current;
    const vp_metadata *own = &source->metadata;
    const bool has_same_no_data =
        own->has_no_data == first->has_no_data && (!own->has_no_data || own->no_data == first->no_data ||
                                                   (isnan(own->no_data) && isnan(first->no_data)));
    if (vp_same_extent(&source->shape, &series->page) && source->shape.type == series->type &&
        has_same_no_data)
        return VASTPIX_OK;
    return vp_fail(error, VASTPIX_ERROR_FILE,
                   "%.400s: page %" PRId64
                   " differs from the first of its series in %s; choose one with --page N",
                   source->path, source->page + 1, has_same_no_data ? "shape or type" : "its no-data value");
}

vastpix_status vp_read_page(vp_page_finder *finder, const vp_series *series, const vp_metadata *first,
                            int64_t page, const vp_view *view, vastpix_error *error) {
    const int64_t position = view->rect.y * series->page.width + view->rect.x;
    VP_TRY(vp_find_page(finder, series, page, position, error));
    VP_TRY(vp_check_page(finder, series, first, error));
    finder->current->metadata.no_data_is_nan = false;

    return vp_read_plane(finder->current, view, error);
}

vastpix_status vp_check_files_unchanged(vp_page_finder *finder, vastpix_error *error) {
    for (int i = 0; i < VP_OPEN_FILES; i++)
        if (finder->others[i].source)
            VP_TRY(vp_check_unchanged(finder->others[i].source, error));
    return vp_check_unchanged(finder->file, error);
}

void vp_close_page_finder(vp_page_finder *finder) {
    for (int i = 0; i < VP_OPEN_FILES; i++)
        vp_close_source(finder->others[i].source);
    vp_close_source(finder->file);
}
