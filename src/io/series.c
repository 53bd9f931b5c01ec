#include "io/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

vp_series_list *vp_new_series_list(void) {
    vp_series_list *list = malloc(sizeof *list);
    if (list) {
        list->all = (vp_blob){0};
        list->count = 0;
        vp_arena_init(&list->arena);
    }
    return list;
}

bool vp_add_series(vp_series_list *list, const vp_series *series) {
    if (!vp_grow_blob(&list->all, (list->count + 1) * (int64_t)sizeof *series))
        return false;
    *vp_series_at(list, list->count++) = *series;
    return true;
}

char *vp_keep_text(vp_arena *arena, const char *text) {
    char *copy = vp_arena_alloc(arena, strlen(text) + 1, 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

void vp_free_series_list(vp_series_list *list) {
    if (!list)
        return;
    vp_arena_clear(&list->arena);
    free(list->all.data);
    free(list);
}

void vp_set_spacing(vp_axis *axis, double spacing, const char *unit) {
    if (!(spacing > 0 && isfinite(spacing)))
        return;
    axis->spacing = spacing;
    unit = unit && strlen(unit) < sizeof axis->unit ? unit : "";
    memcpy(axis->unit, unit, strlen(unit) + 1);
}

bool vp_has_spacing(const vp_series *series) {
    for (int i = 0; i < series->axes.rank; i++)
        if (series->axes.at[i].spacing > 0)
            return true;
    return false;
}

bool vp_spans_files(const vp_series *series) {
    for (int64_t i = 0; i < series->run_count; i++)
        if (series->runs[i].file)
            return true;
    return false;
}

bool vp_says_more_than_pages(const vp_series *series) {
    const vp_axis_names names = vp_names_of(&series->axes);
    const char *page = names.text + (names.text[0] == 'n');
    const bool is_image = !strcmp(page, "yx") || !strcmp(page, "yxc"),
               is_signal = !strcmp(names.text, "x") || !strcmp(names.text, "xc");
    return !(is_image || is_signal) || series->convention == VP_OME || vp_has_spacing(series) ||
           series->channel_names || series->calibration || series->has_display;
}

void vp_forget_channels(vp_series *series) {
    series->channel_names = NULL;
    series->display_tables = NULL;
    series->is_composite = false;
}

static bool is_listed(const char *list, const char *word) {
    const size_t length = strlen(word);
    for (; *list; list += strcspn(list, "|") + 1)
        if (!strncmp(list, word, length) && list[length] == '|')
            return true;
    return false;
}

const char *vp_unit_symbol(const vp_axis *axis) {
    static const struct {
        const char *symbol, *spellings;
    } lengths[] = {{"\u00B5m", "um|\u03BCm|micron|microns|micrometer|micrometre|micrometers|"},
                   {"nm", "nanometer|nanometre|"},
                   {"mm", "millimeter|millimetre|"},
                   {"cm", "centimeter|centimetre|"},
                   {"m", "meter|metre|meters|metres|"},
                   {"km", "kilometer|kilometre|"},
                   {"\u00C5", "\u212B|angstrom|Angstrom|"},
                   {"in", "inch|inches|"},
                   {"ft", "foot|feet|"},
                   {"pixel", "pixels|px|"},
                   {"pm", ""},
                   {"dm", ""},
                   {"reference frame", "|"}},
      times[] = {{"s", "sec|second|seconds|"},
                 {"ms", "msec|millisecond|milliseconds|"},
                 {"\u00B5s", "us|\u03BCs|usec|"},
                 {"ns", ""},
                 {"ps", ""},
                 {"min", "minute|minutes|"},
                 {"h", "hr|hour|hours|"},
                 {"d", "day|days|"}};
    const bool is_time = axis->name == 't';
    for (size_t i = 0; i < (is_time ? VP_COUNT(times) : VP_COUNT(lengths)); i++) {
        const char *symbol = (is_time ? times : lengths)[i].symbol;
        if (!strcmp(symbol, axis->unit) || is_listed((is_time ? times : lengths)[i].spellings, axis->unit))
            return symbol;
    }
    return NULL;
}
