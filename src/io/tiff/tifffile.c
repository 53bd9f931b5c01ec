/* tifffile describes each series in its first page, as JSON with its shape and perhaps its axes. Our own keys
 * are under "vastpix". */
#include "base/system.h"
#include "io/description.h"
#include "io/tiff/conventions.h"
#include "io/tiff/tags.h"

#include <stdlib.h>
#include <string.h>

/* NULL unless the current directory has such a description. It comes after the user's, if there is one. */
static json_t *load_description(const vp_tiff *file) {
    char second[4096] = "";
    const char *text = vp_text_tag(file->tiff, TIFFTAG_IMAGEDESCRIPTION);
    vp_tiff_entry entry;
    if (*text && vp_find_entry(file, TIFFTAG_IMAGEDESCRIPTION, 1, &entry) &&
        vp_read_at(file->descriptor, second, vp_min(entry.count, sizeof second - 1), entry.offset) &&
        *second == '{')
        text = second;
    json_t *json = *text == '{' ? json_loads(text, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    if (json_array_size(json_object_get(json, "shape")))
        return json;
    json_decref(json);
    return NULL;
}

static int64_t length_in(const json_t *json, size_t axis) {
    return vp_clamp(json_integer_value(json_array_get(json_object_get(json, "shape"), axis)), 0, VP_HUGE);
}

static int64_t samples_in_page(TIFF *tiff) {
    vp_axes page = {0};
    vp_add_page_axes(&page, tiff);
    return vp_max(vp_samples_from(&page, 0), 1);
}

/* 0 unless the shape is a whole number of pages. */
static int64_t pages_in(const json_t *json, TIFF *tiff) {
    int64_t samples = json != NULL;
    for (size_t i = 0; i < json_array_size(json_object_get(json, "shape")); i++)
        samples = vp_mul(samples, length_in(json, i));
    return samples % samples_in_page(tiff) ? 0 : samples / samples_in_page(tiff);
}

int64_t vp_tifffile_planes(const vp_tiff *file) {
    json_t *json = load_description(file);
    const int64_t planes = json_is_true(json_object_get(json, "truncated")) ? pages_in(json, file->tiff) : 1;
    json_decref(json);
    return vp_clamp(planes, 1, INT32_MAX);
}

static char spare_name(const vp_axes *axes) {
    const char *name = "nmlkji";
    while (name[1] && vp_find_axis(axes, *name) >= 0)
        name++;
    return *name;
}

/* S is the samples of a pixel, and I and Q are axes that it knows nothing about. */
static bool take_named_axes(const json_t *json, vp_axes *axes) {
    const char *own = json_string_value(json_object_get(json_object_get(json, "vastpix"), "axes"));
    const char *given = json_string_value(json_object_get(json, "axes"));
    const size_t rank = json_array_size(json_object_get(json, "shape"));
    if (!given || strlen(given) != rank || rank > VASTPIX_MAX_RANK)
        return false;
    for (size_t i = 0; i < rank; i++) {
        const char letter = (char)(given[i] | ' '),
                   name = (char)(letter == 's'                           ? 'c'
                                 : letter == 'c' && strpbrk(given, "Ss") ? VP_OUTER_CHANNELS
                                                                         : letter);
        vp_add_axis(axes, (vp_axis){.name = (char)(strchr("iq", name) || vp_find_axis(axes, name) >= 0
                                                       ? spare_name(axes)
                                                       : name),
                                    .length = length_in(json, i)});
    }
    if (own && !strchr(own, 'y') && vp_axis_length(axes, 'y') == 1)
        vp_remove_axis(axes, 'y');
    vastpix_error ignored;
    return !vp_rename_axes(axes, own ? own : vp_names_of(axes).text, &ignored);
}

/* tifffile stores a third axis from the end as the planes of one page, if it has the length of RGB. Only
 * those that it calls S are the samples of a pixel, and come last. */
static void settle_planes(const json_t *json, vp_series *series, TIFF *tiff) {
    vp_axes *axes = &series->axes;
    const int samples = vp_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1), place = axes->rank - 3;
    series->has_planes_as_axis =
        samples > 1 &&
        vp_short_tag(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE &&
        place >= 0 && axes->at[place].length == samples;
    if (series->has_planes_as_axis && json_string_value(json_object_get(json, "axes"))[place] == 'S') {
        *axes = vp_with_planes_last(*axes);
        series->has_planes_as_axis = false;
    }
}

static void take_numbered_axes(const json_t *json, int64_t pages, TIFF *tiff, vp_axes *axes) {
    enum { MOST_OUTER = VASTPIX_MAX_RANK - 3 };
    *axes = (vp_axes){0};
    for (size_t i = 0; axes->rank < MOST_OUTER && vp_samples_from(axes, 0) < pages; i++)
        vp_add_outer_axis(axes, spare_name(axes), length_in(json, i), 0, NULL);
    if (vp_samples_from(axes, 0) != pages)
        *axes = (vp_axes){.rank = 1, .at = {{.name = 'n', .length = pages}}};
    vp_add_page_axes(axes, tiff);
}

/* A page without a description that fits is a series of its own. */
static vastpix_status take_series(const vp_declaration *declaration, const json_t *json, int64_t *page,
                                  vastpix_error *error) {
    TIFF *tiff = declaration->file.tiff;
    vp_series series = {.convention = VP_TIFFFILE, .first_page = *page};
    int64_t pages = pages_in(json, tiff);
    const bool is_named = pages && take_named_axes(json, &series.axes);
    if (pages > declaration->reader->source->page_count - *page) {
        if (is_named && declaration->reader->source->page_count > 1 && vp_says_more_than_pages(&series))
            return vp_description_misfits("tifffile", "its shape needs more pages than there are", error);
        pages = 0;
    }
    const json_t *own = json_object_get(json, "vastpix");
    if (pages && is_named) {
        settle_planes(json, &series, tiff);
        VP_TRY(vp_series_from_json(own, &declaration->list->arena, &series, error));
    } else {
        take_numbered_axes(json, pages = vp_max(pages, 1), tiff, &series.axes);
    }
    if (json_object_size(json) > 1U + is_named + (own != NULL) + (json_object_get(json, "truncated") != NULL))
        series.left_out = "the other keys of its description";
    *page += pages;
    return vp_add_series(declaration->list, &series) ? VASTPIX_OK : vp_no_memory(error);
}

vastpix_status vp_read_tifffile(vp_declaration *declaration, vastpix_error *error) {
    vp_series_list *list = declaration->list;
    bool says_more = false;
    for (int64_t page = 0; page < declaration->reader->source->page_count;) {
        if (page)
            VP_TRY(vp_enter_tiff_directory(&declaration->file,
                                           vp_directory_of_page(declaration->reader, page).offset, error));
        json_t *json = load_description(&declaration->file);
        if (!json && !page)
            break;
        const vastpix_status status = take_series(declaration, json, &page, error);
        json_decref(json);
        VP_TRY(status);
        says_more |= vp_says_more_than_pages(vp_series_at(list, list->count - 1));
    }
    list->count = says_more ? list->count : 0;
    return VASTPIX_OK;
}

void vp_write_tifffile(const vp_series *series, vp_string *description) {
    /* tifffile needs the page's one row among the axes. */
    vp_series stored = *series;
    vp_axes *axes = &stored.axes;
    if (vp_find_axis(axes, 'y') < 0 && axes->rank < VASTPIX_MAX_RANK) {
        vp_axis *x = &axes->at[vp_find_axis(axes, 'x')];
        memmove(x + 1, x, (axes->at + axes->rank++ - x) * sizeof *x);
        *x = (vp_axis){.name = 'y', .length = 1};
    }
    vp_axis_names names = vp_names_of(axes);
    for (char *name = names.text; *name; name++)
        *name = (char)(*name == 'c' && !name[1]     ? 'S'
                       : *name == VP_OUTER_CHANNELS ? 'C'
                       : strchr("tzcyx", *name)     ? *name - 'a' + 'A'
                                                    : 'Q');
    json_t *as_stored = vp_series_as_json(&stored);
    json_t *json = json_pack("{sO ss so}", "shape", json_object_get(as_stored, "shape"), "axes", names.text,
                             "vastpix", vp_series_as_json(series));
    json_decref(as_stored);
    char *text = json ? json_dumps(json, JSON_ENSURE_ASCII) : NULL;
    if (text)
        vp_append(description, "%s", text);
    description->failed |= !text;
    free(text);
    json_decref(json);
}
