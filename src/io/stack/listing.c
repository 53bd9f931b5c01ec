/* Which series a file holds. */
#include "io/chunks/source.h"
#include "io/stack/stack.h"

#include <string.h>

static vastpix_status add(vp_series_list *list, const vp_series *series, vastpix_error *error) {
    return vp_add_series(list, series) ? VASTPIX_OK : vp_no_memory(error);
}

/* The page that is selected, and so many that follow it. */
static vp_series numbered_pages(const vp_source *file, int64_t count) {
    vastpix_shape shape = file->shape;
    shape.batch = count > 1 ? count : 0;
    return (vp_series){.axes = vp_axes_of_shape(&shape),
                       .type = shape.type,
                       .is_planar = file->is_planar,
                       .first_page = file->page};
}

static vastpix_status list_numbered_pages(vp_source *file, vp_series_list *list, vastpix_error *error) {
    const int64_t count = file->pages_differ ? 1 : file->page_count;
    for (int64_t page = 0; page < file->page_count; page += count) {
        VP_TRY(vp_select_page(file, page, error));
        const vp_series series = numbered_pages(file, count);
        VP_TRY(add(list, &series, error));
    }
    return VASTPIX_OK;
}

static int64_t stored_pages(const vp_series *series) {
    return vp_outer_rank(&series->axes) < 0 ? 1 : vp_page_count(&series->axes);
}

static bool holds_page(const vp_source *file, const vp_series *series, int64_t page) {
    for (int64_t i = 0; i < series->run_count; i++) {
        const vp_page_run *run = &series->runs[i];
        if (!run->file && file->page_at(file, run->directory) <= page &&
            page <= file->page_at(file, run->directory + run->count - 1))
            return true;
    }
    if (series->is_chunked)
        return true;
    return !series->run_count && page >= series->first_page &&
           page - series->first_page < stored_pages(series);
}

/* Pages that are taken out of a series keep its spacing within the plane. */
static void take_spacing(const vp_source *file, vp_series *pages, const vp_series *whole) {
    if (!vp_has_spacing(whole))
        return;
    pages->convention = whole->convention;
    pages->left_out = whole->left_out;
    for (const char *name = "yx"; *name; name++) {
        const int from = vp_find_axis(&whole->axes, *name), to = vp_find_axis(&pages->axes, *name);
        if (from < 0 || to < 0)
            continue;
        vp_set_spacing(&pages->axes.at[to], whole->axes.at[from].spacing, whole->axes.at[from].unit);
        /* The spacing goes with that length, which is level 0's until the series is selected. */
        pages->axes.at[to].length =
            file->request.level ? whole->axes.at[from].length : pages->axes.at[to].length;
    }
}

static vastpix_status keep_one_page(vp_source *file, int64_t page, vp_series_list *list,
                                    vastpix_error *error) {
    VP_TRY(vp_select_page(file, page, error));
    vp_series one = numbered_pages(file, 1);
    for (int64_t i = 0; i < list->count; i++)
        if (holds_page(file, vp_series_at(list, i), page))
            take_spacing(file, &one, vp_series_at(list, i));
    list->count = 0;
    return add(list, &one, error);
}

/* For a user who names fewer axes than are declared. */
static vastpix_status flatten_series(vp_source *file, vp_series_list *list, vastpix_error *error) {
    const vp_series declared = *vp_series_at(list, 0);
    list->count = 0;
    VP_TRY(list_numbered_pages(file, list, error));
    take_spacing(file, vp_series_at(list, 0), &declared);
    vp_series_at(list, 0)->left_out = "the axes that the input declares";
    return VASTPIX_OK;
}

/* A description that does not fit is no obstacle to a user who has said how the pages are to be read. */
static vastpix_status list_declared(vp_source *file, bool is_overruled, vp_series_list *list,
                                    vastpix_error *error) {
    const vastpix_status status =
        file->list_series && file->request.metadata != VP_NO_METADATA && !file->request.reads
            ? file->list_series(file, list, error)
            : VASTPIX_OK;
    if (status == VASTPIX_ERROR_FILE && is_overruled) {
        list->count = 0;
        file->extras = "its description";
        return VASTPIX_OK;
    }
    return vp_blame(file->path, status, error);
}

vastpix_status vp_list_series(vp_source *file, bool one_page, vp_series_list **list, vastpix_error *error) {
    if (!(*list = vp_new_series_list()))
        return vp_no_memory(error);
    if (file->array.rank)
        return add(*list, &(vp_series){.axes = file->array, .type = file->shape.type}, error);
    const int64_t page = file->page;
    if (file->chunked) {
        VP_TRY(add(*list, vp_chunked_series(file), error));
        return one_page && file->page_count > 1 ? keep_one_page(file, page, *list, error) : VASTPIX_OK;
    }
    const char *axes = file->request.is_further_input ? NULL : file->request.axes;
    const bool names_pages = axes && strlen(axes) == (size_t)numbered_pages(file, file->page_count).axes.rank;
    VP_TRY(list_declared(file, one_page || names_pages, *list, error));
    for (int64_t i = 0; i < (*list)->count; i++)
        vp_series_at(*list, i)->is_planar = file->is_planar;
    if (names_pages && (*list)->count && strlen(axes) != (size_t)vp_series_at(*list, 0)->axes.rank &&
        !one_page)
        return flatten_series(file, *list, error);
    if (one_page && (file->page_count > 1 || !(*list)->count || stored_pages(vp_series_at(*list, 0)) > 1))
        return keep_one_page(file, page, *list, error);
    return (*list)->count ? VASTPIX_OK : list_numbered_pages(file, *list, error);
}
