#include "io/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void vp_set_display_colour(vp_display_table table, uint32_t colour) {
    for (int i = 0; i < 3; i++)
        for (uint32_t shade = 0; shade < VP_SHADES; shade++)
            table[i][shade] = (uint8_t)((colour >> (16 - 8 * i) & UINT8_MAX) * shade / UINT8_MAX);
}

uint32_t vp_display_colour(vp_display_table table) {
    return (uint32_t)table[0][VP_SHADES - 1] << 16 | table[1][VP_SHADES - 1] << 8 | table[2][VP_SHADES - 1];
}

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
    series->display_ranges = NULL;
    series->is_composite = false;
}

double vp_level_step(int64_t full_length, int64_t length) {
    const double ratio = (double)full_length / (double)length,
                 steps[] = {exp2(round(log2(ratio))), round(ratio)};
    for (size_t i = 0; i < VP_COUNT(steps); i++)
        if (fabs((double)full_length / steps[i] - (double)length) < 1)
            return steps[i];
    return ratio;
}

static bool is_listed(const char *list, const char *word) {
    const size_t length = strlen(word);
    for (; *list; list += strcspn(list, "|") + 1)
        if (!strncmp(list, word, length) && list[length] == '|')
            return true;
    return false;
}

typedef struct {
    const char *symbol, *name, *spellings;
    double metres;
} unit;

static const unit *unit_of(const vp_axis *axis) {
    static const unit lengths[] = {{"\u00B5m", "micrometer",
                                    "um|\u03BCm|micron|microns|micrometre|micrometers|", 1e-6},
                                   {"nm", "nanometer", "nanometre|", 1e-9},
                                   {"mm", "millimeter", "millimetre|", 1e-3},
                                   {"cm", "centimeter", "centimetre|", 0.01},
                                   {"m", "meter", "metre|meters|metres|", 1},
                                   {"km", "kilometer", "kilometre|", 1e3},
                                   {"\u00C5", "angstrom", "\u212B|Angstrom|", 1e-10},
                                   {"in", "inch", "inches|", 0.0254},
                                   {"ft", "foot", "feet|", 0.3048},
                                   {"pixel", NULL, "pixels|px|", NAN},
                                   {"pm", "picometer", "", 1e-12},
                                   {"dm", "decimeter", "", 0.1},
                                   {"reference frame", NULL, "|", NAN}},
                      times[] = {{"s", "second", "sec|seconds|", NAN},
                                 {"ms", "millisecond", "msec|milliseconds|", NAN},
                                 {"\u00B5s", "microsecond", "us|\u03BCs|usec|", NAN},
                                 {"ns", "nanosecond", "", NAN},
                                 {"ps", "picosecond", "", NAN},
                                 {"min", "minute", "minutes|", NAN},
                                 {"h", "hour", "hr|hours|", NAN},
                                 {"d", "day", "days|", NAN}};
    const bool is_time = axis->name == 't';
    const unit *first = is_time ? times : lengths;
    for (const unit *each = first; each < first + (is_time ? VP_COUNT(times) : VP_COUNT(lengths)); each++)
        if (!strcmp(each->symbol, axis->unit) || (each->name && !strcmp(each->name, axis->unit)) ||
            is_listed(each->spellings, axis->unit))
            return each;
    return NULL;
}

const char *vp_unit_symbol(const vp_axis *axis) {
    return unit_of(axis) ? unit_of(axis)->symbol : NULL;
}

const char *vp_unit_name(const vp_axis *axis) {
    return unit_of(axis) ? unit_of(axis)->name : NULL;
}

double vp_metres_in_unit(const vp_axis *axis) {
    return unit_of(axis) ? unit_of(axis)->metres : NAN;
}
