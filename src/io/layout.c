#include "io/layout.h"

#include "base/text.h"
#include "io/convention.h"
#include "io/format.h"
#include "io/zarr/groups.h"

#include <stdlib.h>
#include <string.h>

enum { TILE_UNIT = 16, USUAL_TILE = 256, MOST_TILE = 16384, MOST_INHERITED_TILE = 1024 };
static const int64_t least_tiled_pixels = 16 * VP_MIB, most_tile_bytes = VP_MIB,
                     least_chunk_bytes = 128 * VP_KIB, most_chunk_bytes = 8 * VP_MIB,
                     most_inherited_bytes = 64 * VP_MIB, most_shard_bytes = VP_GIB;

static int32_t parse_side(const char **text) {
    char *end;
    const long side = vp_is_digit(**text) ? strtol(*text, &end, 10) : 0;
    *text = side ? end : *text;
    return side <= INT32_MAX ? (int32_t)side : 0;
}

/* "256x256x32" from x on, or "t=10,x=256". One side alone is that of all three. */
static bool parse_chunks(const char *text, int32_t *sides) {
    const bool has_letters = *text && text[1] == '=';
    for (int count = 0; has_letters ? *text >= 'a' && *text <= 'z' && text[1] == '=' : count < 3; count++) {
        const int name = has_letters ? *text : 'x' + count;
        text += has_letters ? 2 : 0;
        if (!(sides[name - 'a'] = parse_side(&text)))
            return false;
        if (!*text && !count && !has_letters)
            sides['y' - 'a'] = sides['z' - 'a'] = sides['x' - 'a'];
        if (!*text || *text++ != (has_letters ? ',' : 'x'))
            return !*text && vp_is_digit(text[-1]);
    }
    return false;
}

static vastpix_status parse_layout(const vastpix_options *options, vp_target *target, vastpix_error *error) {
    const char *tile = options->tile;
    if (options->pyramid && options->no_pyramid)
        return vp_usage(error, "give --pyramid or --no-pyramid, not both");
    target->pyramid = options->pyramid      ? VP_WITH_LEVELS
                      : options->no_pyramid ? VP_WITHOUT_LEVELS
                                            : VP_LEVELS_AS_INPUT;
    if (tile && !strcmp(tile, "none"))
        target->tile = VP_NO_TILES;
    else if (tile && (!(target->tile = parse_side(&tile)) || *tile || target->tile % TILE_UNIT ||
                      target->tile > MOST_TILE))
        return vp_usage(error, "--tile takes none, or a multiple of %d up to %d, not '%.40s'", TILE_UNIT,
                        MOST_TILE, options->tile);
    if (options->pyramid && target->tile == VP_NO_TILES)
        return vp_usage(error, "a pyramid needs tiles; leave out --tile none");
    if (options->chunks && !parse_chunks(options->chunks, target->chunks))
        return vp_usage(error, "--chunks takes WxH, WxHxD, or sides by letter as in t=10,x=256, not '%.40s'",
                        options->chunks);
    if (options->zarr && options->zarr != 2 && options->zarr != 3)
        return vp_usage(error, "--zarr takes 2 or 3");
    target->zarr_version = (int)options->zarr;
    return VASTPIX_OK;
}

static vastpix_status check_layout(const vastpix_options *options, bool is_only_output, vp_target *target,
                                   vastpix_error *error) {
    const bool is_store = target->format == &vp_format_zarr,
               has_levels = target->format->holds & VP_HOLDS_LEVELS;
    const char *for_stores = is_store          ? NULL
                             : options->chunks ? "--chunks"
                             : options->zarr   ? "--zarr"
                                               : NULL,
               *for_levels = has_levels         ? NULL
                             : options->pyramid ? "--pyramid"
                             : target->tile > 0 ? "--tile"
                                                : NULL;
    if (is_only_output && (for_stores || for_levels))
        return vp_usage(error, "%s cannot be written with %s; leave that out, or write to %s",
                        target->format->name, for_stores ? for_stores : for_levels,
                        for_stores ? ".zarr" : ".tif or .ome.zarr");
    if (!is_store)
        return VASTPIX_OK;
    if (vp_is_standard_stream(target->path))
        return vp_usage(error, "a Zarr store is a folder, so it cannot go through a pipe; name it");
    VP_TRY(vp_examine_zarr_target(target, error));
    target->zarr_version = target->zarr_version ? target->zarr_version : 3;
    return VASTPIX_OK;
}

vastpix_status vp_choose_layout(const vastpix_options *options, bool is_only_output, vp_target *target,
                                vastpix_error *error) {
    VP_TRY(parse_layout(options, target, error));
    return vp_blame(vp_target_name(target), check_layout(options, is_only_output, target, error), error);
}

bool vp_wants_levels(const vp_target *target, int input_levels) {
    return target->format->holds & VP_HOLDS_LEVELS &&
           (target->pyramid ? target->pyramid == VP_WITH_LEVELS
                            : vp_max(input_levels, target->image_levels) > 1 && target->tile != VP_NO_TILES);
}

static int64_t usual_tile_side(const vastpix_shape *page) {
    int64_t side = USUAL_TILE;
    while (side > TILE_UNIT && side * side * vp_pixel_bytes(page) > most_tile_bytes)
        side /= 2;
    return side;
}

/* More programs read strips, and ImageJ nothing else. */
int64_t vp_tile_side(const vp_target *target, const vastpix_shape *page, bool follows_tiles) {
    const int64_t side = usual_tile_side(page);
    if (target->tile)
        return vp_max(target->tile, 0);
    return follows_tiles && page->width * page->height >= least_tiled_pixels && page->width > side &&
                   page->height >= side
               ? side
               : 0;
}

/* Until one chunk holds a level. A result that replaces its input, or that labels an image, has no fewer
 * levels than that. */
static int count_levels(const vp_target *target, const vp_series *series) {
    const vp_axis *x = &series->axes.at[vp_find_axis(&series->axes, 'x')],
                  *y = &series->axes.at[vp_find_axis(&series->axes, 'y')];
    const int least = target->replaces_input ? series->levels : 1;
    int levels = 1;
    if (target->is_label && (target->image_levels > 1 || !target->pyramid))
        return (int)vp_max(target->image_levels, 1);
    for (int64_t width = x->length, height = y->length; width * height > 0 && levels < VP_MAX_LEVELS;
         levels++) {
        if (width <= x->chunk && height <= y->chunk && (levels >= least || width * height == 1))
            break;
        width = (width + 1) / 2;
        height = (height + 1) / 2;
    }
    return levels;
}

static vastpix_status refuse_levels(const vp_target *target, const vp_series *series, vastpix_error *error) {
    return vp_usage(error,
                    "%.400s: a pyramid needs the axes y and x, but the result has %s; leave out --pyramid",
                    vp_target_name(target), vp_names_of(&series->axes).text);
}

static void move_channels_last(vp_axes *axes) {
    const int place = vp_find_axis(axes, 'c');
    if (place < 0)
        return;
    const vp_axis channels = axes->at[place];
    vp_remove_axis(axes, 'c');
    vp_add_axis(axes, channels);
}

/* Slides and maps are one page, which needs no description but its own tags. */
static bool make_one_page(const vp_target *target, vp_series *series) {
    vp_axes axes = series->axes;
    for (int i = axes.rank - 1; i >= 0; i--)
        if (axes.at[i].length == 1 && !strchr("xy", axes.at[i].name))
            vp_remove_axis(&axes, axes.at[i].name);
    if (target->is_map || (vp_series_channels(series) == 3 && series->type == VASTPIX_U8))
        move_channels_last(&axes);
    if (target->is_ome || vp_outer_rank(&axes) != 0)
        return false;
    series->axes = axes;
    series->convention = !target->is_map && vp_fits_slide(series) ? VP_SLIDE : VP_NO_CONVENTION;
    if (!target->is_map && !series->convention && vp_has_spacing(series))
        series->left_out = "a spacing that is no length; write to .ome.tif to keep it";
    if (!target->is_map && series->channel_names)
        series->left_out = "the channels' names; write to .ome.tif to keep them";
    vp_forget_channels(series);
    return true;
}

static bool is_fit_for_tiles(const vp_axis *axis) {
    return axis->chunk >= TILE_UNIT && axis->chunk <= MOST_INHERITED_TILE;
}

static void choose_tiles(const vp_target *target, vp_series *series) {
    const vastpix_shape page = vp_page_shape(&series->axes, series->type);
    const vp_axis *x = &series->axes.at[vp_find_axis(&series->axes, 'x')];
    /* Some versions of libtiff cannot show an uncompressed tile unless it is whole KiB. */
    const bool inherits = series->levels > 1 && is_fit_for_tiles(x) && x->chunk % (2 * TILE_UNIT) == 0;
    const int64_t side = target->tile > 0 ? target->tile : inherits ? x->chunk : usual_tile_side(&page);
    for (int i = 0; i < series->axes.rank; i++) {
        vp_axis *axis = &series->axes.at[i];
        axis->chunk = (int32_t)(i < vp_outer_rank(&series->axes) ? 1
                                : axis->name == 'c'              ? axis->length
                                                                 : side);
    }
}

vastpix_status vp_lay_out_pages(const vp_target *target, vp_series *series, vastpix_error *error) {
    if (series->is_interleaved && vp_find_axis(&series->axes, VP_OUTER_CHANNELS) < 0)
        move_channels_last(&series->axes);
    series->axes = vp_in_page_order(&series->axes);
    const bool is_image = vp_find_axis(&series->axes, 'y') >= 0;
    if (target->pyramid == VP_WITH_LEVELS && !is_image)
        return refuse_levels(target, series, error);
    vp_series tiled = *series;
    choose_tiles(target, &tiled);
    const bool has_levels = is_image && vp_wants_levels(target, series->levels) &&
                            (target->pyramid || count_levels(target, &tiled) > 1);
    const vastpix_shape page = vp_page_shape(&series->axes, series->type);
    series->is_tiled =
        has_levels || vp_tile_side(target, &page, series->is_tiled && series->convention != VP_IMAGEJ);
    if (!((has_levels || (target->is_map && series->is_chunked)) && make_one_page(target, series)))
        vp_choose_convention(series, target->is_ome, has_levels || (series->is_tiled && !target->tile));
    choose_tiles(target, series);
    series->levels = has_levels ? count_levels(target, series) : 0;
    return VASTPIX_OK;
}

/* OME-Zarr has time, then channels or one other axis, then space. False if the axes do not fit that. */
static bool order_for_ome(vp_series *series) {
    vp_axes rest = series->axes, ordered = {0};
    for (const char *name = "tzyx"; *name; name++)
        vp_remove_axis(&rest, *name);
    for (const char *name = (char[]){'t', (char)(rest.rank ? rest.at[0].name : 'c'), 'z', 'y', 'x', 0}; *name;
         name++)
        if (vp_find_axis(&series->axes, *name) >= 0)
            vp_add_axis(&ordered, series->axes.at[vp_find_axis(&series->axes, *name)]);
    if (rest.rank > 1 || vp_find_axis(&ordered, 'y') < 0)
        return false;
    series->lacks_names = false;
    series->is_interleaved |= series->axes.at[series->axes.rank - 1].name == 'c';
    series->axes = ordered;
    return true;
}

static int64_t chunk_bytes(const vp_series *series) {
    return vp_mul(vp_chunk_samples(&series->axes), vp_type_size(series->type));
}

static int32_t usual_chunk_side(const vp_axes *axes, int index) {
    const vp_axis *axis = &axes->at[index];
    const bool is_volume = vp_axis_length(axes, 'z') > 1;
    const int64_t side = axis->name == 'z'                                  ? 32
                         : axis->name == 'x' && vp_find_axis(axes, 'y') < 0 ? 256 * VP_KIB
                         : axis->name >= 'x'                                ? is_volume ? 256 : 512
                         : axis->name == 'c' && index == axes->rank - 1     ? VP_MAX_CHANNELS
                                                                            : 1;
    return (int32_t)vp_clamp(axis->length, 1, side);
}

/* Small planes share a file, and pixels of many channels get smaller ones. */
static void choose_usual_chunks(vp_series *series) {
    vp_axes *axes = &series->axes;
    for (int i = 0; i < axes->rank; i++) {
        axes->at[i].chunk = usual_chunk_side(axes, i);
        axes->at[i].shard = 0;
    }
    while (chunk_bytes(series) > most_chunk_bytes)
        for (vp_axis *axis = axes->at; axis < axes->at + axes->rank; axis++)
            axis->chunk = axis->name >= 'x' ? (axis->chunk + 1) / 2 : axis->chunk;
    for (vp_axis *axis = axes->at + axes->rank - 1; axis >= axes->at && series->convention != VP_OME; axis--)
        if (axis->name < 'x' && axis->name != 'c')
            axis->chunk =
                (int32_t)vp_clamp(least_chunk_bytes / chunk_bytes(series), 1, vp_max(axis->length, 1));
}

/* The input's, unless they are huge, or unlike the tiles that viewers of a pyramid want. */
static void inherit_chunks(vp_series *series, const vp_axes *input, bool has_levels) {
    const vp_axes usual = series->axes;
    bool fits = true;
    for (int i = 0; i < input->rank; i++) {
        const vp_axis *given = &input->at[i];
        vp_axis *axis = &series->axes.at[i];
        axis->chunk = given->chunk ? given->chunk : axis->chunk;
        axis->shard = given->shard;
        fits &= !has_levels || !strchr("xy", axis->name) || is_fit_for_tiles(axis) || series->levels > 1;
    }
    if (!fits || chunk_bytes(series) > most_inherited_bytes)
        series->axes = usual;
}

/* A shard is whole chunks, and is at most what one machine of a cluster should hold. */
static void settle_shards(const vp_target *target, vp_series *series) {
    vp_axes *axes = &series->axes;
    bool has_shards = false;
    for (int i = 0; i < axes->rank; i++)
        has_shards |= axes->at[i].shard && target->zarr_version == 3;
    int64_t most = vp_min(most_shard_bytes / chunk_bytes(series), 1 << 16);
    for (vp_axis *axis = axes->at + axes->rank - 1; axis >= axes->at; axis--) {
        const int64_t count = vp_clamp(axis->shard / axis->chunk, 1, vp_max(most, 1));
        axis->shard = has_shards ? (int32_t)(count * axis->chunk) : 0;
        most /= count;
    }
}

vastpix_status vp_lay_out_store(const vp_target *target, vp_series *series, vastpix_error *error) {
    const bool needs_ome = target->is_ome || target->pyramid == VP_WITH_LEVELS;
    const bool is_ome = (needs_ome || series->convention == VP_OME) && order_for_ome(series);
    if (needs_ome && !is_ome)
        return vp_usage(
            error,
            "%.400s: OME-Zarr holds y and x, with z, t and one further axis at most, but the result has "
            "%s; name them with --axes, or write to a plain .zarr without --pyramid",
            vp_target_name(target), vp_names_of(&series->axes).text);
    if (target->is_label && vp_is_float(series->type))
        return vp_usage(error,
                        "%.400s: labels are integers, but the result is %s; finish with 'cast type=i32'",
                        vp_target_name(target), vp_type_name(series->type));
    series->convention = is_ome ? VP_OME : VP_NO_CONVENTION;
    const bool has_levels = is_ome && vp_wants_levels(target, series->levels);
    const vp_axes input = series->axes;
    choose_usual_chunks(series);
    inherit_chunks(series, &input, has_levels);
    for (vp_axis *axis = series->axes.at; axis < series->axes.at + series->axes.rank; axis++) {
        if (target->chunks[axis->name - 'a'])
            axis->chunk = target->chunks[axis->name - 'a'];
        else if (target->tile && strchr("xy", axis->name))
            axis->chunk = (int32_t)(target->tile > 0 ? target->tile : vp_clamp(axis->length, 1, INT32_MAX));
    }
    settle_shards(target, series);
    series->levels = has_levels ? count_levels(target, series) : 0;
    return VASTPIX_OK;
}
