#include "base/axes.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int vp_find_axis(const vp_axes *axes, int name) {
    for (int i = 0; i < axes->rank; i++)
        if (axes->at[i].name == name)
            return i;
    return -1;
}

int64_t vp_axis_length(const vp_axes *axes, int name) {
    const int place = vp_find_axis(axes, name);
    return place < 0 ? 0 : axes->at[place].length;
}

void vp_add_axis(vp_axes *axes, vp_axis axis) {
    axes->at[axes->rank++] = axis;
}

void vp_remove_axis(vp_axes *axes, int name) {
    const int place = vp_find_axis(axes, name);
    if (place >= 0)
        memmove(axes->at + place, axes->at + place + 1, (--axes->rank - place) * sizeof *axes->at);
}

void vp_resample_axis(vp_axis *axis, int64_t length, double start, double step) {
    axis->length = length;
    axis->origin += (start + (step - 1) / 2) * (axis->descends ? -axis->spacing : axis->spacing);
    axis->spacing *= step;
}

vp_axis_names vp_names_of(const vp_axes *axes) {
    vp_axis_names names = {""};
    for (int i = 0; i < axes->rank; i++)
        names.text[i] = axes->at[i].name;
    return names;
}

bool vp_same_order(vp_axes a, vp_axes b) {
    for (int i = a.rank - 1; i >= 0; i--) {
        if (a.at[i].length == 1) {
            vp_remove_axis(&b, a.at[i].name);
            vp_remove_axis(&a, a.at[i].name);
        }
    }
    return !strcmp(vp_names_of(&a).text, vp_names_of(&b).text);
}

vp_phrase vp_describe_lengths(const vp_axes *axes) {
    vp_phrase phrase = {"()"};
    for (int i = 0, used = 1; i < axes->rank; i++)
        used += snprintf(phrase.text + used, sizeof phrase.text - used, "%" PRId64 "%s", axes->at[i].length,
                         i + 1 < axes->rank ? ", " : ")");
    return phrase;
}

bool vp_same_lengths(const vp_axes *a, const vp_axes *b) {
    bool same = a->rank == b->rank;
    for (int i = 0; same && i < a->rank; i++)
        same = a->at[i].length == b->at[i].length;
    return same;
}

int64_t vp_samples_from(const vp_axes *axes, int first) {
    int64_t samples = 1;
    for (int i = first; i < axes->rank; i++)
        samples = vp_mul(samples, axes->at[i].length);
    return samples;
}

int64_t vp_chunk_samples(const vp_axes *axes) {
    int64_t samples = 1;
    for (int i = 0; i < axes->rank; i++)
        samples = vp_mul(samples, axes->at[i].chunk);
    return samples;
}

vastpix_status vp_rename_axes(vp_axes *axes, const char *names, vastpix_error *error) {
    if (names[strspn(names, "abcdefghijklmnopqrstuvwxyz")])
        return vp_usage(error, "the axes '%.40s' are not valid; give a small letter for each, as in zyx",
                        names);
    if (strlen(names) != (size_t)axes->rank)
        return vp_usage(
            error, "'%.40s' names %zu axes, but the shape %s has %d; give a letter for each, slowest first",
            names, strlen(names), vp_describe_lengths(axes).text, axes->rank);
    for (int i = 0; names[i]; i++)
        if (strchr(names + i + 1, names[i]))
            return vp_usage(error, "the axes '%s' have %c twice; give each a letter of its own", names,
                            names[i]);
    if (!strchr(names, 'x'))
        return vp_usage(error, "the axes '%s' have no x; a signal lies along x, and an image along y and x",
                        names);
    for (int i = 0; names[i]; i++)
        if (axes->at[i].name != names[i])
            axes->at[i] = (vp_axis){.name = names[i],
                                    .length = axes->at[i].length,
                                    .dimension = axes->at[i].dimension,
                                    .chunk = axes->at[i].chunk,
                                    .shard = axes->at[i].shard};
    return VASTPIX_OK;
}

vp_axes vp_batch_axes(const vp_axes *axes, bool planes) {
    vp_axes batch = {0};
    for (int i = 0; i < axes->rank; i++)
        if (!strchr(planes ? "xyc" : "xyzc", axes->at[i].name))
            vp_add_axis(&batch, axes->at[i]);
    return batch;
}

vastpix_shape vp_shape_of_axes(const vp_axes *axes, const vp_axes *batch, vastpix_type type) {
    const bool has_y = vp_find_axis(axes, 'y') >= 0, has_c = vp_find_axis(axes, 'c') >= 0;
    vastpix_shape shape = {.width = vp_axis_length(axes, 'x'),
                           .height = has_y ? vp_axis_length(axes, 'y') : 1,
                           .channels = has_c ? (int32_t)vp_min(vp_axis_length(axes, 'c'), INT32_MAX) : 1,
                           .type = type,
                           .depth = vp_find_axis(batch, 'z') < 0 ? vp_axis_length(axes, 'z') : 0};
    shape.is_signal = !has_y && !shape.depth;
    for (int i = 0; i < batch->rank; i++)
        if (vp_find_axis(axes, batch->at[i].name) >= 0)
            shape.batch = vp_samples_from(batch, 0);
    /* A depth or a batch of 0 would read as none. */
    if (shape.height && !vp_samples_from(axes, 0))
        shape.width = 0;
    return shape;
}

vp_axes vp_axes_of_shape(const vastpix_shape *shape) {
    const vp_axis all[] = {{.name = 'n', .length = shape->batch},
                           {.name = 'z', .length = shape->depth},
                           {.name = 'y', .length = shape->height},
                           {.name = 'x', .length = shape->width},
                           {.name = 'c', .length = shape->channels}};
    const bool exists[] = {shape->batch, shape->depth, !shape->is_signal, true, shape->channels > 1};
    vp_axes axes = {0};
    for (size_t i = 0; i < VP_COUNT(all); i++)
        if (exists[i])
            vp_add_axis(&axes, all[i]);
    return axes;
}

int vp_outer_rank(const vp_axes *axes) {
    const int x = axes->rank - 1 - (axes->at[axes->rank - 1].name == 'c'), y = vp_find_axis(axes, 'y');
    return axes->at[x].name != 'x' ? -1 : y < 0 ? x : y == x - 1 ? y : -1;
}

vp_axes vp_in_page_order(const vp_axes *axes) {
    const int c = vp_find_axis(axes, 'c');
    const char *inner = c > vp_find_axis(axes, 'x') && c > vp_find_axis(axes, 'y') ? "yxc" : "yx";
    vp_axes ordered = {0};
    for (int i = 0; i < axes->rank; i++)
        if (!strchr(inner, axes->at[i].name))
            vp_add_axis(&ordered, axes->at[i]);
    for (; *inner; inner++)
        if (vp_find_axis(axes, *inner) >= 0)
            vp_add_axis(&ordered, axes->at[vp_find_axis(axes, *inner)]);
    return ordered;
}

vp_axes vp_with_planes_last(vp_axes axes) {
    vp_axis *last = axes.at + axes.rank - 1;
    const vp_axis planes = last[-2];
    last[-2] = last[-1];
    last[-1] = last[0];
    last[0] = planes;
    return axes;
}

vastpix_shape vp_page_shape(const vp_axes *axes, vastpix_type type) {
    vp_axes inner = {0};
    for (int i = vp_outer_rank(axes); i < axes->rank; i++)
        vp_add_axis(&inner, axes->at[i]);
    return vp_shape_of_axes(&inner, &(vp_axes){0}, type);
}

int64_t vp_page_count(const vp_axes *axes) {
    vp_axes outer = *axes;
    outer.rank = vp_outer_rank(axes);
    return vp_samples_from(&outer, 0);
}

/* Returns how many match, and sets `channel` to the last. */
static int match_names(const char *word, const char *const *names, int channels,
                       int (*compare)(const char *, const char *), int *channel) {
    int count = 0;
    for (int i = 0; names && i < channels; i++)
        if (!compare(names[i], word))
            *channel = i, count++;
    return count;
}

vastpix_status vp_find_channel(const char *text, size_t length, const char *const *names, int channels,
                               int *channel, vastpix_error *error) {
    char word[256];
    snprintf(word, sizeof word, "%.*s", (int)length, text);
    if (!word[strspn(word, "0123456789")]) {
        const long number = strtol(word, NULL, 10);
        *channel = (int)number - 1;
        return number >= 1 && number <= channels
                   ? VASTPIX_OK
                   : vp_usage(error,
                              "there is no channel '%.40s'; choose from 1 to "
                              "%d. A channel that is marked as alpha counts only with --alpha filter",
                              word, channels);
    }
    int count = match_names(word, names, channels, strcmp, channel);
    count = count ? count : match_names(word, names, channels, strcasecmp, channel);
    if (count)
        return count == 1
                   ? VASTPIX_OK
                   : vp_usage(error, "%d channels are called '%.100s'; give a number from 1", count, word);
    vp_speller speller = {.word = word};
    for (int i = 0; names && i < channels; i++)
        if (*names[i])
            vp_speller_offer(&speller, names[i]);
    return vp_usage(error, "no channel is called '%.100s'; %s", word,
                    *speller.all ? vp_speller_hint(&speller) : "they have no names, so give a number from 1");
}
