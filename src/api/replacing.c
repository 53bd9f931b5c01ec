#include "api/replacing.h"

#include "io/format.h"
#include "io/stack/stack.h"
#include "io/text/table.h"
#include "io/zarr/groups.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* False if the output does not exist yet. */
static bool look_at_output(const char *path, struct stat *info) {
    return !(vp_is_standard_stream(path) ? fstat(STDOUT_FILENO, info) : stat(path, info));
}

static const vp_source *input_at(const vp_call *call, const char *output_path) {
    struct stat info;
    if (!look_at_output(output_path, &info) || !(S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)))
        return NULL;
    for (int i = 0; i < vp_input_count(call); i++)
        if (call->inputs[i].source && vp_is_same_file(&call->inputs[i].source->opened, &info))
            return call->inputs[i].source;
    return NULL;
}

/* An input that lies in the store at this path, or NULL. */
static const vp_source *input_within(const vp_call *call, const char *output_path) {
    for (int i = 0; i < vp_input_count(call) && vp_is_store(output_path); i++)
        if (call->inputs[i].source && vp_lies_below(call->inputs[i].source->path, output_path))
            return call->inputs[i].source;
    return NULL;
}

static bool is_in_set_of_input(const vp_call *call, const char *output_path) {
    struct stat info;
    for (int i = 0; i < vp_input_count(call); i++)
        if (call->inputs[i].source && call->inputs[i].source->is_stack &&
            look_at_output(output_path, &info) && vp_is_other_file_of(call->inputs[i].source, &info))
            return true;
    return false;
}

vastpix_status vp_find_replaced_input(const vp_call *call, const vp_target *target,
                                      const vp_source **replaced, vastpix_error *error) {
    const vp_source *within = input_within(call, target->path);
    if (within)
        return vp_usage(error, "to replace %.300s would destroy the input %.300s; write to another name",
                        target->path, within->path);
    if (is_in_set_of_input(call, target->path))
        return vp_usage(error, "%.400s holds a part of the input's set of files; write to another name",
                        target->path);
    if (!(*replaced = input_at(call, target->path)))
        return VASTPIX_OK;
    char *destination = vp_destination(target->path);
    if (!destination)
        return vp_no_memory(error);
    const bool writes_through = vp_named_descriptor(destination) >= 0;
    free(destination);
    return writes_through ? vp_usage(error,
                                     "%.300s leads into %.300s, which would change while it is read; name "
                                     "the file as the output",
                                     vp_target_name(target), (*replaced)->path)
                          : VASTPIX_OK;
}

/* This and the next name what replacing the input would destroy, or give NULL. */
static const char *what_series_lose(const vp_call *call, const vp_source *stack, const vp_target *target) {
    const vp_series_list *list = vp_series_in(stack);
    const vp_series *series = vp_selected_series(stack);
    if (call->options.series && list->count > 1)
        return "its other series";
    for (int64_t i = 0; i < list->count; i++)
        if (vp_spans_files(vp_series_at(list, i)))
            return "the set of files that it belongs to";
    if (stack != call->inputs[0].source)
        return NULL;
    if (series->convention && !(target->format->holds & VP_HOLDS_MEANING))
        return "its description of axes and units";
    return series->left_out ? series->left_out : vp_file_of(stack)->page_count > 1 ? stack->page_notes : NULL;
}

static const char *what_is_lost(const vp_call *call, const vp_source *replaced, const vp_target *target) {
    const vp_metadata *metadata = &replaced->metadata;
    const unsigned holds = target->format->holds;
    const bool is_main = replaced == call->inputs[0].source;
    if (replaced->unread || replaced->extras)
        return replaced->unread ? replaced->unread : replaced->extras;
    const vp_source *file = vp_file_of(replaced);
    if (file->request.level)
        return "its finer levels";
    const bool keeps_tags = is_main && holds & VP_HOLDS_TIFF_TAGS && !target->omits_metadata;
    if (vp_has_masks(file) &&
        (!is_main || file->request.missing == VP_NOTHING_MISSING || target->omits_metadata))
        return "its mask of valid pixels";
    if (file->side_files.says_more || (file->side_files.says_anything && !keeps_tags))
        return "what its .aux.xml says";
    if (file->request.metadata == VP_NO_METADATA && vp_has_side_files(file->path))
        return "its .aux.xml or .msk";
    if ((file->side_files.has_world_file || file->side_files.has_sensor_model) && vp_moves_pixels(call))
        return "the truth of its world file or .rpb";
    if (call->options.page && file->page_count > 1)
        return "its other pages";
    if (metadata->table && metadata->table->width > metadata->table->channels &&
        !(is_main && holds & VP_HOLDS_TABLE && vp_keeps_table(call)))
        return "its other columns";
    if (is_main && ((metadata->exif.bytes && !(holds & VP_HOLDS_EXIF)) ||
                    (metadata->captions.bytes && target->format != replaced->format) ||
                    (metadata->tiff_exif && !(holds & VP_HOLDS_TIFF_TAGS))))
        return "its EXIF or captions";
    return replaced->is_stack ? what_series_lose(call, replaced, target) : NULL;
}

vastpix_status vp_check_replacing(const vp_call *call, const vp_source *replaced, const vp_target *target,
                                  vastpix_error *error) {
    struct stat now;
    if (!look_at_output(target->path, &now) || !vp_is_same_file(&now, &replaced->opened))
        return vp_blame(replaced->path, vp_input_changed(error), error);
    const char *lost = what_is_lost(call, replaced, target);
    return lost ? vp_usage(error, "%.400s: to replace it would destroy %s; write to another name",
                           replaced->path, lost)
                : VASTPIX_OK;
}

vastpix_status vp_check_further_path(const vp_call *call, const char *role, const char *path,
                                     const char *other_path, vastpix_error *error) {
    struct stat own, other;
    char *keys[2] = {vp_destination_key(path), vp_destination_key(other_path)};
    vastpix_status status = keys[0] && keys[1] ? VASTPIX_OK : vp_no_memory(error);
    if (!status && (vp_lies_below(path, other_path) || vp_lies_below(other_path, path)))
        status =
            vp_usage(error, "%.300s and %.300s lie within each other; write the inner one in a second job",
                     path, other_path);
    if (!status &&
        (!strcmp(keys[0], keys[1]) || input_at(call, path) || input_within(call, path) ||
         is_in_set_of_input(call, path) ||
         (look_at_output(path, &own) && look_at_output(other_path, &other) && vp_is_same_file(&own, &other))))
        status =
            vp_usage(error, "%s would replace %.400s, which the job uses; give it another name", role, path);
    free(keys[0]);
    free(keys[1]);
    return status;
}
