#include "api/series_job.h"

#include "api/naming.h"
#include "io/format.h"

#include <string.h>

vastpix_status vp_name_series(vp_series *series, const char *names, vastpix_error *error) {
    vp_axes *axes = &series->axes;
    if (axes->at[0].name == 'y' && strlen(names) == axes->rank + 1U &&
        !strcmp(names + 1, vp_names_of(axes).text)) {
        memmove(axes->at + 1, axes->at, axes->rank++ * sizeof *axes->at);
        axes->at[0] = (vp_axis){.length = 1};
    }
    if (series->is_planar && axes->at[axes->rank - 1].name == 'c' && strlen(names) == (size_t)axes->rank &&
        !strcmp(names + axes->rank - 2, "yx")) {
        *axes = vp_with_planes_last(vp_with_planes_last(*axes));
        series->has_planes_as_axis = true;
    }
    const int channels = vp_find_axis(axes, 'c');
    VP_TRY(vp_rename_axes(axes, names, error));
    if (vp_find_axis(axes, 'c') != channels)
        vp_forget_channels(series);
    return VASTPIX_OK;
}

static vastpix_status name_main_series(const vp_call *call, const vp_target *target, vp_series *series,
                                       vastpix_error *error) {
    const char *names = call->options.axes, *path = call->inputs[0].source->path;
    const bool records_axes = !(target->format->holds & VP_HOLDS_ANY_RANK) || target->is_ome;
    series->lacks_names = !names && !series->axes.at[0].name && !records_axes;
    if (names)
        VP_TRY(vp_blame(path, vp_name_series(series, names, error), error));
    else if (!series->axes.at[0].name)
        VP_TRY(vp_blame(path, vp_guess_axes(call->pipeline, records_axes, &series->axes, error), error));
    series->lacks_names &= vp_find_axis(&series->axes, 'z') < 0;
    const vp_step *finder = vp_object_step(call->pipeline);
    if (finder && !names && !call->options.planes && series->axes.at[0].name == 'n' &&
        series->axes.at[0].length > 1 && (!series->convention || series->convention == VP_IMAGEJ))
        return vp_usage(error,
                        "%.300s does not say whether its pages are a volume, which %s needs to know; add "
                        "--axes z%s if they are, or --planes if each stands alone",
                        path, finder->info.name, vp_names_of(&series->axes).text + 1);
    return VASTPIX_OK;
}

static bool may_name_batch_axis(const vp_stage *stage) {
    bool names_one = stage->step->moves_samples && !stage->step->carry && !stage->step->reads_any_channels;
    for (int i = 0; stage->step->moves_samples && i < stage->extra_count; i++)
        names_one |= !strchr("xy", *stage->extras[i].name);
    return names_one;
}

static bool pools_items(const vastpix_pipeline *pipeline) {
    for (int i = 0; i < pipeline->stage_count; i++)
        if (pipeline->stages[i].params.over == VP_OVER_ALL || may_name_batch_axis(&pipeline->stages[i]))
            return true;
    return false;
}

/* True if the file's pages, as it gives them, are all that its series say. */
static bool is_bare_pages(const vp_source *file, const vp_series_list *list) {
    const vp_series *series = vp_series_at(list, 0);
    const vp_axes *axes = &series->axes;
    vp_axes page = vp_axes_of_shape(&file->shape);
    if (file->array.rank == 3 && file->shape.channels == 1)
        vp_add_axis(&page, (vp_axis){.name = 'c', .length = 1});
    const bool is_unnamed = !axes->at[0].name,
               is_as_stored =
                   !strcmp(vp_names_of(axes).text + (axes->at[0].name == 'n'), vp_names_of(&page).text);
    return !series->convention && !series->is_chunked && !file->is_flat &&
           (is_unnamed || is_as_stored || (file->pages_differ && !file->request.axes));
}

static vastpix_status list_inputs(vp_call *call, const vp_target *target, vp_series_list **lists,
                                  bool *by_pages, vastpix_error *error) {
    const vp_source *main = call->inputs[0].source;
    const bool keeps_pages = target->format->holds & VP_HOLDS_PAGES && !pools_items(call->pipeline) &&
                             !vp_columns_of(call->pipeline) && vp_kind_of_result(call->pipeline) != VP_ROWS &&
                             !call->collector;
    *by_pages &= call->options.series <= 1 && (main->page_count == 1 || call->options.page ||
                                               (keeps_pages && !call->options.series && !call->options.axes));
    for (int i = 0; i < vp_input_count(call); i++) {
        vp_source *file = call->inputs[i].source;
        if (!file) {
            *by_pages &= !call->input_shapes[i].depth && !call->input_shapes[i].batch;
            continue;
        }
        VP_TRY(vp_list_series(file, call->options.page && (!i || file->page_count > 1), &lists[i], error));
        for (int64_t k = 0; !i && k < lists[0]->count; k++)
            if (!call->options.series || k + 1 == call->options.series)
                VP_TRY(name_main_series(call, target, vp_series_at(lists[0], k), error));
        *by_pages &= is_bare_pages(file, lists[i]) &&
                     (file->array.rank < 3 || main->page_count == 1 || call->options.page);
    }
    return VASTPIX_OK;
}

vastpix_status vp_stack_inputs(vp_call *call, const vp_target *target, bool needs_series,
                               vastpix_error *error) {
    vp_series_list *lists[VP_MAX_INPUTS] = {NULL};
    bool by_pages = !needs_series;
    vastpix_status status = list_inputs(call, target, lists, &by_pages, error);
    for (int i = 0; i < vp_input_count(call); i++) {
        if (status || by_pages || !lists[i])
            vp_free_series_list(lists[i]);
        else
            status = vp_stack_source(call->inputs[i].source, lists[i], &call->inputs[i].source, error);
    }
    return status;
}

/* The last axes of the input, as in NumPy, or one plane of it. False if the operand is neither. */
static bool name_as_part(const vp_axes *main, vp_axes *axes) {
    vp_axes part = {0}, plane = {0};
    for (int i = 0; i < main->rank; i++) {
        if (i >= main->rank - axes->rank)
            vp_add_axis(&part, main->at[i]);
        if (strchr(axes->rank == 2 ? "yx" : "yxc", main->at[i].name))
            vp_add_axis(&plane, main->at[i]);
    }
    const vp_axes *match = vp_same_lengths(&part, axes) && vp_find_axis(&part, 'x') >= 0 ? &part
                           : vp_same_lengths(&plane, axes)                               ? &plane
                                                                                         : NULL;
    if (match)
        *axes = *match;
    return match;
}

/* An operand that does not declare its axes has those of the input. */
static vastpix_status name_operand(const vp_call *call, const vp_series *main, vp_series *operand,
                                   vastpix_error *error) {
    vp_axes *axes = &operand->axes;
    const bool is_same = vp_same_lengths(axes, &main->axes),
               has_same_pages = axes->at[0].name == 'n' && vp_same_extent(&operand->page, &main->page) &&
                                vp_samples_from(axes, 0) == vp_samples_from(&main->axes, 0);
    if (has_same_pages || (is_same && (!operand->convention || !main->convention || call->options.axes)))
        *axes = main->axes;
    if (axes->at[0].name || name_as_part(&main->axes, axes))
        return VASTPIX_OK;
    return axes->rank == main->axes.rank ? vp_rename_axes(axes, vp_names_of(&main->axes).text, error)
                                         : vp_guess_axes(NULL, true, axes, error);
}

static vastpix_status enter_operand(const vp_call *call, vp_source *stack, int64_t index,
                                    const vp_axes *batch, vastpix_error *error) {
    const vp_source *main = call->inputs[0].source;
    const vp_series *main_series = vp_selected_series(main);
    const int64_t count = vp_series_in(stack)->count, main_count = vp_series_in(main)->count;
    if (count > 1 && count != main_count)
        return vp_usage(
            error, "%.300s has %" PRId64 " series, but %.300s has %" PRId64 "; give other= as many, or one",
            stack->path, count, main->path, main_count);
    vp_series *series;
    VP_TRY(vp_select_series(stack, count > 1 ? index : 0, &series, error));
    VP_TRY(vp_blame(stack->path, name_operand(call, main_series, series, error), error));
    const vp_axes own = vp_batch_axes(&series->axes, call->options.planes), *axes = &main_series->axes;
    for (int i = 0; i < own.rank; i++)
        if (vp_axis_length(batch, own.at[i].name) != own.at[i].length)
            return vp_usage(error,
                            "%.300s has the axes %s %s, but %.300s has %s %s; give other= as many pages "
                            "along each, or one",
                            stack->path, vp_names_of(&series->axes).text,
                            vp_describe_lengths(&series->axes).text, main->path, vp_names_of(axes).text,
                            vp_describe_lengths(axes).text);
    return vp_arrange_planes(stack, batch, error);
}

vastpix_status vp_enter_series(vp_call *call, int64_t index, vp_axes *batch, vastpix_error *error) {
    vp_source *main = call->inputs[0].source;
    vp_series *series;
    VP_TRY(vp_select_series(main, index, &series, error));
    *batch = vp_batch_axes(&series->axes, call->options.planes);
    VP_TRY(vp_arrange_planes(main, batch, error));
    call->input_shapes[0] = main->shape;
    for (int i = 1; i < vp_input_count(call); i++) {
        vp_source *stack = call->inputs[i].source;
        if (!stack)
            continue;
        VP_TRY(enter_operand(call, stack, index, batch, error));
        call->input_shapes[i] = stack->shape;
    }
    return VASTPIX_OK;
}

static vastpix_status set_channels(vp_series *series, int channels, vastpix_error *error) {
    vp_axes *axes = &series->axes;
    const int place = vp_find_axis(axes, 'c'), outer = vp_find_axis(axes, VP_OUTER_CHANNELS);
    if (channels == vp_series_channels(series))
        return VASTPIX_OK;
    if (channels == 1) {
        vp_remove_axis(axes, 'c');
        if (outer >= 0 && outer < place && series->convention)
            axes->at[outer].name = 'c';
    } else if (place >= 0) {
        axes->at[place].length = channels;
        axes->at[place].chunk = (int32_t)vp_min(axes->at[place].chunk, channels);
    } else if (axes->rank < VASTPIX_MAX_RANK) {
        /* A microscope's channels are planes. */
        const int rows = vp_find_axis(axes, 'y');
        const int at = series->convention && series->convention != VP_TIFFFILE &&
                               series->convention != VP_SLIDE && rows >= 0
                           ? rows
                           : axes->rank;
        memmove(axes->at + at + 1, axes->at + at, (axes->rank++ - at) * sizeof *axes->at);
        axes->at[at] = (vp_axis){.name = 'c', .length = channels};
    } else {
        return vp_usage(error, "with its channels the result would have over %d axes", VASTPIX_MAX_RANK);
    }
    return VASTPIX_OK;
}

/* The axes that are left, in their order, with the lengths and spacing that the steps gave them. */
static vp_axes follow_axes(const vp_axes *before, const vp_placing *placing, vastpix_shape shape) {
    vp_axes axes = {0};
    for (int i = 0; i < before->rank; i++) {
        vp_axis axis = before->at[i];
        const int in_batch = vp_find_axis(&placing->batch, axis.name);
        int along = 0;
        while (along < VP_SPACE_AXES && placing->space[along].name != axis.name)
            along++;
        if (in_batch >= 0) {
            vp_resample_axis(&axis, placing->batch.at[in_batch].length,
                             (double)placing->batch_starts[in_batch], 1);
        } else if (along < VP_SPACE_AXES) {
            axis.name = (char)('x' + along);
            /* The map grid ends with the plane, but its pixel size still holds. */
            if (placing->has_spacing_of_grid && !vp_keeps_plane_axes(placing))
                vp_set_spacing(&axis, placing->space[along].spacing, placing->unit);
            vp_resample_axis(&axis,
                             vp_samples_from(before, 0) ? *vp_length_along(&shape, along) : axis.length,
                             placing->space[along].start, placing->space[along].step);
        } else if (axis.name != 'c') {
            continue;
        }
        vp_add_axis(&axes, axis);
    }
    if (vp_find_axis(&axes, 'x') < 0 && axes.rank < VASTPIX_MAX_RANK)
        vp_add_axis(&axes, (vp_axis){.name = 'x', .length = shape.width});
    return axes;
}

/* Names and display tables go with their channels. The names of GDAL's bands are in its notes instead. */
static bool follow_channels(const vp_call *call, vp_arena *arena, vp_series *series) {
    const vp_placing *placing = call->meaning.placing;
    const vp_series before = *series;
    const int count = call->meaning.shape.channels, named = count - call->meaning.appends_alpha;
    if (!placing->channels && count == vp_series_channels(series))
        return true;
    vp_forget_channels(series);
    if (!placing->channels)
        return true;
    const char **names = vp_arena_alloc(arena, count, sizeof *names);
    vp_display_table *tables = vp_arena_alloc(arena, count, sizeof *tables);
    vp_interval *ranges = vp_arena_alloc(arena, count, sizeof *ranges);
    bool has_names = false, has_tables = named == count, has_ranges = has_tables && ranges;
    for (int i = 0; names && tables && i < count; i++) {
        if (!(names[i] = vp_keep_text(arena, i < named ? vp_channel_name(placing, i) : "")))
            return false;
        has_names |= *names[i] && (before.channel_names || before.convention);
        const int input = placing->channels[i < named ? i : 0] / VP_MAX_CHANNELS;
        const vp_source *source = call->inputs[input].source;
        const vp_series *origin = input == placing->input      ? &before
                                  : source && source->is_stack ? vp_selected_series(source)
                                                               : NULL;
        /* One calibration serves all channels. */
        if (series->calibration && i < named &&
            (placing->channels[i] < 0 || !origin || !origin->calibration ||
             strcmp(origin->calibration, series->calibration) != 0))
            series->calibration = NULL;
        has_ranges = has_ranges && placing->channels[i] >= 0 && origin && origin->display_ranges;
        if (has_ranges)
            ranges[i] = origin->display_ranges[placing->channels[i] % VP_MAX_CHANNELS];
        has_tables = has_tables && placing->channels[i] >= 0 && origin && origin->display_tables;
        if (has_tables)
            memcpy(tables[i], origin->display_tables[placing->channels[i] % VP_MAX_CHANNELS], sizeof *tables);
    }
    series->channel_names = has_names ? names : NULL;
    series->display_tables = has_tables ? tables : NULL;
    series->display_ranges = has_ranges ? ranges : NULL;
    series->is_composite = before.is_composite && count > 1;
    return names && tables && ranges;
}

vastpix_status vp_result_series(const vp_call *call, const vp_series *main, vp_arena *arena,
                                vp_series *result, vastpix_error *error) {
    const vastpix_shape *shape = vp_result_shape(&call->graph);
    const vp_placing *placing = call->meaning.placing;
    if (vp_result(&call->graph)->kind != VP_ARRAY) {
        *result = (vp_series){.axes = shape->batch ? placing->batch : (vp_axes){0}, .type = shape->type};
        if (result->axes.rank + 2 > VASTPIX_MAX_RANK)
            return vp_usage(error, "the counts would have over %d axes; write them to .csv",
                            VASTPIX_MAX_RANK);
        vp_add_axis(&result->axes, (vp_axis){.name = 'y', .length = shape->height});
        vp_add_axis(&result->axes, (vp_axis){.name = 'x', .length = shape->width});
        return VASTPIX_OK;
    }
    const vp_source *origin = vp_origin_of_result(call);
    *result = !placing->input              ? *main
              : origin && origin->is_stack ? *vp_selected_series(origin)
                                           : (vp_series){.axes = main->axes};
    result->type = shape->type;
    result->axes = follow_axes(&result->axes, placing, *shape);
    result->calibration = call->meaning.keeps_values ? result->calibration : NULL;
    if (!follow_channels(call, arena, result))
        return vp_no_memory(error);
    result->display_ranges = call->meaning.keeps_values ? result->display_ranges : NULL;
    return set_channels(result, shape->channels, error);
}
