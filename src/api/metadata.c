#include "api/metadata.h"

#include "base/number.h"
#include "io/bands.h"
#include "io/convention.h"
#include "io/format.h"
#include "io/stack/stack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Bytes 16 to 19 of a profile name the colours that it describes. */
static bool profile_fits(const vp_blob *profile, int colours) {
    const char *space = colours == 1 ? "GRAY" : colours == 3 ? "RGB " : NULL;
    return space && profile->bytes >= 20 && !memcmp((const char *)profile->data + 16, space, 4);
}

/* What the format would misstate about the last channel, or NULL. Only a TIFF can say that it is not alpha.
 */
static const char *alpha_loss(const vp_call *call, const vp_target *target, const vp_metadata *kept) {
    if (!(target->format->holds & VP_IMPLIES_ALPHA))
        return NULL;
    if (vp_result_shape(&call->graph)->channels % 2)
        return kept->has_alpha ? "alpha as a third band (it becomes blue)" : NULL;
    if (kept->has_alpha)
        return kept->premultiplied ? "premultiplied alpha (it will be taken as straight)" : NULL;
    const bool is_known =
        call->meaning.placing->channels || call->inputs[0].source->format->holds & VP_HOLDS_MEANING;
    return is_known ? "a last band that is not alpha (it becomes alpha)" : NULL;
}

void vp_warn_of_losses(vp_listener *listener, const vp_target *target, const vastpix_shape *shape,
                       const vp_series *series, const vp_metadata *kept, const char *of_alpha) {
    unsigned holds = target->format->holds;
    const bool lacks_tags = !(holds & VP_HOLDS_MEANING), is_tiff = holds & VP_HOLDS_TIFF_TAGS;
    const bool has_table = vp_holds_colour_table(target->format, shape, kept);
    const struct {
        bool lost;
        const char *name;
    } losses[] = {
        {kept->resolution[0] > 0 && !(holds & VP_HOLDS_RESOLUTION), "the resolution"},
        {kept->icc_profile.bytes && !(holds & VP_HOLDS_ICC), "the ICC profile"},
        {vp_has_place(kept) && lacks_tags, "the GeoTIFF tags (the georeferencing)"},
        {(kept->colour_table.bytes || kept->is_min_white) && !has_table && lacks_tags,
         "the colour table (--palette expand applies it)"},
        {kept->has_no_data && lacks_tags && !has_table && !(isnan(kept->no_data) && holds & VP_HOLDS_TABLE),
         vp_is_float(shape->type) ? "the no-data tag (those samples are NaN)" : "the no-data tag"},
        {kept->band_notes.bytes && strstr(kept->band_notes.data, "role=") && lacks_tags,
         "the bands' names, scales and units"},
        {series && series->calibration && series->convention != VP_IMAGEJ && !kept->band_notes.bytes &&
             (is_tiff || lacks_tags),
         "ImageJ's calibration of values"},
        {series && vp_has_spacing(series) && lacks_tags, "the spacing"},
        {series && series->channel_names && lacks_tags && !(holds & VP_HOLDS_TABLE), "the channels' names"},
        {(kept->exif.bytes && !(holds & VP_HOLDS_EXIF)) || (kept->tiff_exif && !is_tiff), "the input's EXIF"},
        {kept->orientation && lacks_tags, "the orientation tag"},
        {of_alpha != NULL, of_alpha}};
    char list[320] = "";
    for (size_t i = 0, used = 0; i < VP_COUNT(losses); i++)
        if (losses[i].lost)
            used += snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "", losses[i].name);
    if (*list)
        vp_warn(listener, vp_target_name(target), "%s cannot hold %s; write to .tif to lose nothing",
                target->format->name, list);
    if (series && series->left_out && !lacks_tags)
        vp_warn(listener, vp_target_name(target), "it is written without %s", series->left_out);
    for (int i = 0; series && !lacks_tags && !target->is_in_store && i < series->axes.rank; i++)
        if (series->axes.at[i].has_unread_coordinates)
            vp_warn(
                listener, vp_target_name(target),
                "it is written without the coordinates of %.100s; write into the input's group to keep them",
                series->axes.at[i].dimension ? series->axes.at[i].dimension
                                             : (char[]){series->axes.at[i].name, 0});
    for (int i = 0; series && !lacks_tags && i < series->axes.rank; i++)
        if (series->axes.at[i].descends && (is_tiff || series->convention == VP_OME))
            vp_warn(listener, vp_target_name(target),
                    "the coordinates along %c fall, which %s cannot hold, so they rise from 0 there; write "
                    "to a plain .zarr to keep them",
                    series->axes.at[i].name, is_tiff ? "TIFF" : "OME");
    for (int i = 0; series && series->convention == VP_OME && !lacks_tags && i < series->axes.rank; i++)
        if (series->axes.at[i].spacing > 0 && !vp_ome_keeps_spacing(&series->axes.at[i]) &&
            (is_tiff || *series->axes.at[i].unit))
            vp_warn(listener, vp_target_name(target),
                    "OME cannot hold the spacing along %c in the unit '%s'; write to a plain .tif to keep it",
                    series->axes.at[i].name, series->axes.at[i].unit);
}

void vp_warn_of_lost_columns(vp_listener *listener, const vp_target *target) {
    if (target->format->holds & VP_HOLDS_TABLE)
        vp_warn(listener, vp_target_name(target),
                "the header and other columns are left out, because the steps merge or move the chosen ones");
}

/* `series` is the result's, or NULL if it is written as bare pages. */
static void warn_of_lost_measures(vp_call *call, const vp_target *target, const vp_series *series) {
    const vp_placing *placing = call->meaning.placing;
    const vp_source *origin = vp_origin_of_result(call);
    if (!origin || vp_result(&call->graph)->kind != VP_ARRAY)
        return;
    const bool needs_series = placing->has_spacing_of_grid ? !vp_keeps_plane_axes(placing)
                                                           : !(target->format->holds & VP_HOLDS_MEANING);
    if (needs_series && placing->space[VP_X].spacing > 0 && !(series && vp_has_spacing(series)))
        vp_warn(&call->listener, vp_target_name(target),
                "it is written without the spacing; write to .zarr to keep it");
    if (!origin->is_stack)
        return;
    const vp_axes *given = &vp_selected_series(origin)->axes;
    bool has_position = false;
    for (int i = 0; i < given->rank; i++)
        has_position |= given->at[i].origin != 0;
    if (has_position && series && target->format->holds & VP_HOLDS_TIFF_TAGS &&
        (series->convention == VP_OME || series->convention == VP_IMAGEJ))
        vp_warn(&call->listener, vp_target_name(target),
                "it is written without the positions of its axes; write to .zarr to keep them");
}

static void warn_of_loud_floats(vp_call *call, const vp_target *target) {
    bool was_sound = call->inputs[0].source->metadata.sample_rate;
    if (target->format->holds & VP_HOLDS_RATE && vp_is_float(vp_result_shape(&call->graph)->type) &&
        !(was_sound && (vp_is_float(call->input_shapes[0].type) || call->meaning.keeps_brightness)))
        vp_warn(&call->listener, vp_target_name(target),
                "the values are written as they are, but players expect floats from -1 to 1; scale them, or "
                "cast to i16");
}

/* An offset changes even a ratio of bands, such as a vegetation index. */
static void warn_of_stored_values(vp_call *call) {
    const vp_source *source = call->inputs[0].source;
    const vp_stage *stage = call->pipeline->stages, *end = stage + call->pipeline->stage_count;
    while (stage < end && (stage->step->keeps_meaning || stage->step->moves_samples))
        stage++;
    const bool has_formula = stage < end && stage->step->takes_extra_operands && !stage->step->gives_labels;
    json_t *notes = has_formula ? vp_parse_band_notes(&source->metadata.band_notes) : NULL;
    const char *scale = vp_first_band_note(notes, "scale"), *offset = vp_first_band_note(notes, "offset");
    double number;
    if (offset && vp_parse_number(offset, &number) && number != 0)
        vp_warn(&call->listener, source->path,
                "formulas read its stored values, without the scale %.30s and the offset %.30s that it "
                "declares; to apply those, start with cast type=f32 scale=%.30s offset=%.30s",
                scale ? scale : "1", offset, scale ? scale : "1", offset);
    json_decref(notes);
}

static void warn_of_side_files(vp_call *call, const vp_target *target, const vp_side_files *of_input) {
    if (of_input->says_more || of_input->has_sensor_model)
        vp_warn(&call->listener, vp_target_name(target), "it is written without %s",
                of_input->says_more
                    ? "some of what the input's .aux.xml says, such as a table of classes or a vertical datum"
                    : "the sensor model in the input's .rpb");
    if (!vp_is_standard_stream(target->path) && !access(target->path, F_OK) &&
        vp_has_world_file(target->path))
        vp_warn(&call->listener, target->path,
                "the world file beside it is that of the raster that it replaces; check it, or remove it");
}

/* NULL for an array without a description. */
static const vp_metadata *metadata_of(const vp_call *call, int input) {
    const vp_source *source = call->inputs[input].source;
    return source ? &source->metadata : call->described[input] ? &call->described[input]->metadata : NULL;
}

/* Each band's notes go with it, from whichever input it comes. */
static bool follow_bands(const vp_call *call, vp_metadata *kept) {
    const vp_meaning *meaning = &call->meaning;
    const vp_placing *placing = meaning->placing;
    const int count = meaning->shape.channels - meaning->appends_alpha;
    const bool are_merged =
        !placing->channels && count < call->input_shapes[placing->input].channels - kept->has_alpha;
    json_t *notes = vp_parse_band_notes(&kept->band_notes);
    vp_string items = {0};
    vp_append_band_notes(&items, notes, -1, -1, meaning->keeps_values);
    for (int band = 0, parsed = placing->input; band < count && !are_merged; band++) {
        const int channel = vp_channel_in_input(placing, band), input = channel / VP_MAX_CHANNELS;
        if (channel == VP_FOREIGN_CHANNEL)
            continue;
        if (input != parsed) {
            json_decref(notes);
            notes = metadata_of(call, parsed = input)
                        ? vp_parse_band_notes(&metadata_of(call, input)->band_notes)
                        : NULL;
        }
        vp_append_band_notes(&items, notes, channel % VP_MAX_CHANNELS, band, meaning->keeps_values);
    }
    json_decref(notes);
    return vp_set_band_notes(&kept->band_notes, &items, false);
}

static bool follow_pixels(const vp_call *call, vp_metadata *kept) {
    const vp_placing *placing = call->meaning.placing;
    const double start[] = {placing->space[VP_X].start, placing->space[VP_Y].start},
                 step[] = {placing->space[VP_X].step, placing->space[VP_Y].step};
    if (!vp_moves_pixels(call))
        return true;
    const double rate = rint(kept->sample_rate / step[VP_X]);
    kept->sample_rate = placing->space[VP_X].name && rate <= INT32_MAX ? (int)rate : 0;
    if (vp_keeps_plane_axes(placing))
        return vp_move_metadata(kept, start, step);
    kept->resolution[0] = kept->resolution[1] = 0;
    for (int i = 0; i < VP_GEO_TAGS; i++)
        kept->geo_tags[i].bytes = 0;
    return vp_move_metadata(kept, start, (double[]){1, 1});
}

static void drop(vp_blob *blob) {
    free(blob->data);
    *blob = (vp_blob){0};
}

vastpix_status vp_follow_steps(const vp_call *call, vp_metadata *kept, vastpix_error *error) {
    const vp_meaning *meaning = &call->meaning;
    const vp_metadata *before = metadata_of(call, meaning->placing->input);
    if (vp_result(&call->graph)->kind >= VP_TABLE) { /* a table has no pixels to describe */
        *kept = (vp_metadata){.tiff_exif = before ? before->tiff_exif : NULL,
                              .columns = vp_columns_of(call->pipeline)};
        return VASTPIX_OK;
    }
    if (!vp_copy_metadata(kept, before ? before : &(vp_metadata){0}) || !follow_bands(call, kept) ||
        !follow_pixels(call, kept))
        return vp_no_memory(error);
    const bool has_same_values = meaning->keeps_values && meaning->keeps_type;
    const bool has_same_channels =
        !meaning->placing->channels &&
        meaning->shape.channels == call->input_shapes[meaning->placing->input].channels;
    /* Other steps can give values that need the lowest byte. */
    kept->has_24_bits &= has_same_values;
    kept->speakers *= has_same_channels;
    kept->is_ambisonic &= has_same_channels;
    kept->has_alpha &= !meaning->drops_alpha;
    const int colours = meaning->shape.channels - kept->has_alpha;
    /* Three channels that are picked are meant as a picture. */
    if (meaning->placing->channels)
        kept->not_colour = colours != 3;
    if (!meaning->keeps_brightness || meaning->placing->channels ||
        !profile_fits(&kept->icc_profile, colours))
        drop(&kept->icc_profile);
    if (!has_same_values || (colours > 1 && !has_same_channels))
        drop(&kept->colour_table);
    kept->is_min_white &= meaning->keeps_values;
    kept->holds_labels =
        meaning->values == VP_LABEL_VALUES || (meaning->values == VP_INPUT_VALUES && kept->holds_labels);
    kept->is_mask = meaning->values == VP_MASK_VALUES;
    kept->has_no_data = meaning->shape.has_no_data || (kept->has_no_data && !call->pipeline->stage_count);
    kept->no_data = meaning->shape.has_no_data ? meaning->shape.no_data : kept->no_data;
    kept->no_data_is_nan = false;
    return VASTPIX_OK;
}

vastpix_status vp_carry_metadata(vp_call *call, const vp_target *target, const vp_series *series,
                                 bool replaces_input, vp_metadata *kept, vastpix_error *error) {
    VP_TRY(vp_follow_steps(call, kept, error));
    /* EXIF and captions can say where a picture was taken, so they do not spread to other files unasked. */
    const vp_source *origin = vp_origin_of_result(call);
    if (!replaces_input && !(origin && origin->request.metadata == VP_ALL_METADATA)) {
        drop(&kept->exif);
        drop(&kept->captions);
        kept->tiff_exif = NULL;
    }
    if (origin && origin->format != target->format)
        drop(&kept->captions);
    if (vp_result(&call->graph)->kind >= VP_TABLE)
        return VASTPIX_OK;
    kept->has_no_data &= !target->omits_metadata;
    if (call->options.rate)
        kept->sample_rate = (int)call->options.rate;
    if (kept->table && !vp_keeps_table(call)) {
        kept->table = NULL;
        vp_warn_of_lost_columns(&call->listener, target);
    }
    vp_warn_of_losses(&call->listener, target, &call->meaning.shape, series, kept,
                      alpha_loss(call, target, kept));
    warn_of_lost_measures(call, target, series);
    warn_of_loud_floats(call, target);
    warn_of_stored_values(call);
    if (origin && !replaces_input)
        warn_of_side_files(call, target, &vp_file_of(origin)->side_files);
    return VASTPIX_OK;
}
