/* An output's format and compression, and whether its pages fit them. */
#include "base/text.h"
#include "io/format.h"
#include "io/layout.h"
#include "io/zarr/groups.h"

#include <string.h>
#include <strings.h>

static vastpix_status find_format(const char *given, vp_target *target, vastpix_error *error) {
    if (!given && vp_is_standard_stream(target->path))
        return vp_usage(
            error, "it has no extension to tell the format; add one such as --format png or --format csv");
    const char *name = given ? given : target->path, *end = name + vp_path_length(name),
               *dot = memrchr(name, '.', end - name);
    target->is_ome = dot && dot - name >= 3 && !strncasecmp(dot - 3, "ome", 3) &&
                     (dot - name == 3 ? given != NULL : dot[-4] == '.');
    const char *extension = given && !target->is_ome ? given + (*given == '.') : dot ? dot + 1 : end;
    snprintf(target->extension, sizeof target->extension, ".%.*s", (int)vp_min(end - extension, 12),
             extension);
    for (char *letter = target->extension; *letter; letter++)
        *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
    const vastpix_status status =
        vp_format_of_extension(target->extension, given != NULL, &target->format, error);
    const bool is_array =
        status == VASTPIX_ERROR_USAGE && !given && (vp_is_store(name) || vp_lies_in_store(name));
    return is_array ? vp_format_of_extension(".zarr", false, &target->format, error) : status;
}

static vastpix_status find_compression(const char *given, vp_target *target, vastpix_error *error) {
    static const char *const names[] = {"none", "deflate", "zstd", "lzw", "jpeg", "blosc"};
    int chosen = VP_USUAL_COMPRESSION;
    if (given && !strcmp(given, "gzip") && target->format == &vp_format_zarr)
        given = names[VP_DEFLATE];
    VP_TRY(vp_parse_choice("--compress", given, names, VP_COUNT(names), &chosen, error));
    target->compression = chosen;
    if (given && !(target->format->compressions >> chosen & 1))
        return vp_usage(error, "%s cannot be written with --compress %s; leave that out, or write to %s",
                        target->format->name, given, chosen == VP_BLOSC ? ".zarr" : ".tif");
    return VASTPIX_OK;
}

vastpix_status vp_choose_target(const char *path, const char *format, const char *compress, vp_target *target,
                                vastpix_error *error) {
    *target = (vp_target){.path = path};
    VP_TRY(vp_blame(vp_target_name(target), find_format(format, target, error), error));
    return vp_blame(vp_target_name(target), find_compression(compress, target, error), error);
}

typedef struct {
    char text[160];
} advice;

/* The options and steps that would make the shape fit, or "". */
static advice way_out(const vp_target *target, const vastpix_shape *shape, bool has_alpha) {
    static const vastpix_type types[] = {VASTPIX_U8, VASTPIX_I32, VASTPIX_F32};
    advice way = {""};
    if (shape->type == VASTPIX_I64)
        return (advice){", or to .csv"};
    const int channels[] = {shape->channels, shape->channels - has_alpha,
                            shape->channels <= 4 ? 1 : shape->channels};
    for (size_t c = 0; c < VP_COUNT(channels); c++) {
        for (size_t t = 0; t <= VP_COUNT(types); t++) {
            vastpix_shape changed = *shape;
            changed.channels = channels[c];
            changed.type = t ? types[t - 1] : shape->type;
            if (target->format->refuses(&changed, target->extension))
                continue;
            if (c == 1 && !t)
                return (advice){", or add --alpha drop"};
            const char *drop = c == 1 ? "add --alpha drop and " : "", *gray = c == 2 ? "gray " : "";
            if (!t)
                snprintf(way.text, sizeof way.text, ", or finish with 'gray'");
            else if (changed.type == VASTPIX_U8)
                snprintf(way.text, sizeof way.text,
                         ", or %sfinish with '%snormalize', which stretches the values, or "
                         "'%scast type=u8', which clips them",
                         drop, gray, gray);
            else
                snprintf(way.text, sizeof way.text, ", or %sfinish with '%scast type=%s'", drop, gray,
                         vp_type_name(changed.type));
            return way;
        }
    }
    return way;
}

vastpix_status vp_announce_page(vp_target *target, const vastpix_shape *shape, bool has_alpha,
                                vastpix_error *error) {
    const vp_format *format = target->format;
    if (target->page_count && !(format->holds & VP_HOLDS_PAGES))
        return vp_usage(
            error,
            "%.400s: the input has several pages, but %s holds one; write to .tif, or choose one with "
            "--page N",
            vp_target_name(target), format->name);
    if (target->compression == VP_JPEG &&
        (shape->type != VASTPIX_U8 || has_alpha || (shape->channels | 2) != 3))
        return vp_usage(error,
                        "%.400s: the result is %s, but --compress jpeg takes u8 with 1 or 3 channels and no "
                        "alpha; choose deflate",
                        vp_target_name(target), vp_describe_shape(shape).text);
    const char *holds = format->refuses ? format->refuses(shape, target->extension) : NULL;
    if (holds)
        return vp_usage(error,
                        "%.400s: the result is %s, but %s holds %s; write to %s.npy, which hold%s any type%s",
                        vp_target_name(target), vp_describe_shape(shape).text, format->name, holds,
                        format == &vp_format_tiff ? "" : ".tif or ", format == &vp_format_tiff ? "s" : "",
                        way_out(target, shape, has_alpha).text);
    target->page_count++;
    target->bytes = vp_add(target->bytes, vp_shape_bytes(shape));
    return VASTPIX_OK;
}

static vastpix_status announce_pages(vp_target *target, vp_series *series, bool has_alpha,
                                     vastpix_error *error) {
    VP_TRY(vp_lay_out_pages(target, series, error));
    const vastpix_shape page = vp_page_shape(&series->axes, series->type);
    const int64_t more = vp_page_count(&series->axes) - 1;
    VP_TRY(vp_announce_page(target, &page, has_alpha, error));
    target->page_count += more;
    target->bytes = vp_add(target->bytes, vp_mul(more, vp_shape_bytes(&page)));
    return VASTPIX_OK;
}

static vastpix_status announce_plane(vp_target *target, vp_series *series, bool has_alpha,
                                     vastpix_error *error) {
    const vp_axes batch = vp_batch_axes(&series->axes, true);
    vastpix_shape shape = vp_shape_of_axes(&series->axes, &batch, series->type);
    if (shape.batch > 1)
        return vp_usage(error,
                        "%.400s: the result has the axes %s %s, but %s holds one plane; write to .tif or "
                        ".npy, or choose one of several pages with --page N",
                        vp_target_name(target), vp_names_of(&series->axes).text,
                        vp_describe_lengths(&series->axes).text, target->format->name);
    shape.batch = 0;
    series->axes = vp_axes_of_shape(&shape);
    return vp_announce_page(target, &shape, has_alpha, error);
}

vastpix_status vp_announce_series(vp_target *target, vp_series *series, bool has_alpha, vp_series_list *list,
                                  vastpix_error *error) {
    const unsigned holds = target->format->holds;
    if (list->count && !(holds & VP_HOLDS_PAGES))
        return vp_usage(error,
                        "%.400s: the input has several series, or several pages that differ, but %s holds "
                        "one; write to .tif, or choose one with --series N or --page N",
                        vp_target_name(target), target->format->name);
    VP_TRY(target->format == &vp_format_zarr ? vp_lay_out_store(target, series, error) : VASTPIX_OK);
    const vastpix_shape flat = vp_flat_shape(&series->axes, series->type);
    VP_TRY(holds & VP_HOLDS_ANY_RANK ? vp_announce_page(target, &flat, false, error)
           : holds & VP_HOLDS_PAGES  ? announce_pages(target, series, has_alpha, error)
                                     : announce_plane(target, series, has_alpha, error));
    target->series = list;
    return vp_add_series(list, series) ? VASTPIX_OK : vp_no_memory(error);
}

vastpix_status vp_announce_table(vp_target *target, const vastpix_shape *shape, vastpix_error *error) {
    if (!(target->format->holds & VP_HOLDS_COLUMNS))
        return vp_usage(error,
                        "%.400s: the result is a table, which %s cannot hold; write to .csv, .tsv or .npy, "
                        "or add --format csv",
                        vp_target_name(target), target->format->name);
    if (target->page_count)
        return vp_usage(error,
                        "%.400s: the input has several series, or several pages that differ, but the table "
                        "describes one; choose it with --series N or --page N",
                        vp_target_name(target));
    target->page_count = 1;
    target->bytes = vp_shape_bytes(shape);
    return VASTPIX_OK;
}

vastpix_status vp_check_rate(const vp_target *target, int64_t rate, vastpix_error *error) {
    if (rate || !(target->format->holds & VP_HOLDS_RATE))
        return VASTPIX_OK;
    return vp_usage(error,
                    "%.400s: a WAV file needs a sample rate, and the data has none; give it with --rate, as "
                    "in --rate 44100",
                    vp_target_name(target));
}
