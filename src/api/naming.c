#include "api/naming.h"

#include "api/options.h"
#include "plan/lowering.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PLAIN_CHANNELS = 4, MOST_SIGNAL_CHANNELS = 16 };

/* Two axes that could be a signal with a few channels. */
static bool is_thin(const vp_axes *axes) {
    const int64_t shorter = vp_min(axes->at[0].length, axes->at[1].length),
                  longer = vp_max(axes->at[0].length, axes->at[1].length);
    return shorter >= 2 && shorter <= MOST_SIGNAL_CHANNELS && longer > MOST_SIGNAL_CHANNELS * shorter;
}

static bool is_ambiguous(const vp_axes *axes) {
    return axes->rank == 2   ? is_thin(axes)
           : axes->rank == 3 ? axes->at[2].length > MOST_PLAIN_CHANNELS
                             : axes->rank > 3;
}

static bool has_side_for_each_axis(const vastpix_pipeline *pipeline, int rank) {
    for (int i = 0; i < pipeline->stage_count; i++)
        if (pipeline->stages[i].params.sides == rank)
            return true;
    return false;
}

static bool is_pointwise(const vp_op *op) {
    return op->step->work == VP_WINDOW && !op->halo_x && !op->halo_y && !op->halo_z && !op->uses_position &&
           !op->step->needs && vp_same_extent(&op->input, &op->output);
}

/* The steps are tried on a small volume, in each type, since some take only a few types. */
static vastpix_status find_pointwise(const vastpix_pipeline *pipeline, bool *pointwise,
                                     vastpix_error *error) {
    struct {
        vp_arena arena;
        vastpix_shape shapes[1 + VP_MAX_FURTHER_INPUTS];
    } *trial = malloc(sizeof *trial);
    if (!trial)
        return vp_no_memory(error);
    vp_arena_init(&trial->arena);
    *pointwise = false;
    for (vastpix_type type = VASTPIX_U8; type <= VASTPIX_F64 && !*pointwise; type++) {
        for (int i = 0; i <= pipeline->further_input_count; i++)
            trial->shapes[i] =
                (vastpix_shape){.width = 8, .height = 8, .channels = 3, .type = type, .depth = 8};
        vp_graph graph;
        vp_meaning meaning;
        vastpix_error ignored;
        *pointwise =
            !vp_build_graph(pipeline, trial->shapes, NULL, &trial->arena, &graph, &meaning, &ignored) &&
            !meaning.placing->channels;
        for (int i = 0; *pointwise && i < graph.count; i++)
            *pointwise = !graph.values[i].op || is_pointwise(graph.values[i].op);
        vp_arena_clear(&trial->arena);
    }
    free(trial);
    return VASTPIX_OK;
}

static const char *likely_readings(const vp_axes *axes) {
    if (axes->rank == 2)
        return axes->at[0].length > axes->at[1].length ? "xc for a signal with channels, or yx for an image"
                                                       : "cx for a signal with channels, or yx for an image";
    if (axes->rank == 3)
        return "zyx for a volume, nyx for separate images, or cyx or yxc for channels";
    const bool has_few_last = axes->at[axes->rank - 1].length <= MOST_PLAIN_CHANNELS;
    if (axes->rank == 4)
        return has_few_last ? "zyxc for a volume with channels, or nyxc for separate images"
                            : "czyx or zcyx for a volume with channels, tzyx for several volumes, or ncyx "
                              "for separate images";
    return axes->rank == 6 ? "ntzcyx or ntzyxc" : has_few_last ? "tzyxc" : "tzcyx or tczyx";
}

vastpix_status vp_guess_axes(const vastpix_pipeline *pipeline, bool records_axes, vp_axes *axes,
                             vastpix_error *error) {
    static const char *const plain[] = {"", "x", "yx", "yxc"}, separate[] = "klmnyx";
    if (!is_ambiguous(axes))
        return vp_rename_axes(axes, plain[axes->rank], error);
    if (pipeline && has_side_for_each_axis(pipeline, axes->rank))
        return vp_rename_axes(axes, axes->rank == 2 ? "yx" : "zyx", error);
    bool pointwise = false;
    if (pipeline && !records_axes)
        VP_TRY(find_pointwise(pipeline, &pointwise, error));
    if (pointwise)
        return vp_rename_axes(axes, separate + strlen(separate) - axes->rank, error);
    return vp_usage(error,
                    "the shape %s is ambiguous; name its axes with --axes (in Python, axes=), such as %s",
                    vp_describe_lengths(axes).text, likely_readings(axes));
}

vastpix_status vastpix_name_axes(const vastpix_pipeline *pipeline, const int64_t *lengths, size_t rank,
                                 const char *given, char names[VASTPIX_MAX_RANK + 1], vastpix_error *error) {
    VP_ERROR_OR_SPARE(error);
    if (rank < 1 || rank > VASTPIX_MAX_RANK)
        return vp_usage(error, "the array has %zu axes, which is outside the limit of 1 to %d", rank,
                        VASTPIX_MAX_RANK);
    if (!lengths || !names)
        return vp_missing_argument(error);
    vp_axes axes = {0};
    for (size_t i = 0; i < rank; i++)
        vp_add_axis(&axes, (vp_axis){.length = lengths[i]});
    vastpix_status status;
    VP_IN_DEFAULT_FLOAT_MODE(status, given ? vp_rename_axes(&axes, given, error)
                                           : vp_guess_axes(pipeline, false, &axes, error));
    memcpy(names, vp_names_of(&axes).text, sizeof(vp_axis_names));
    return status;
}
