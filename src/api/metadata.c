/* Which of a file's metadata is still true of the result. */
#include "api/call.h"
#include "base/number.h"
#include "io/convention.h"
#include "io/format.h"

#include <math.h>
#include <string.h>

/* Bytes 16 to 19 of a profile name the colours that it describes. */
static bool profile_fits(const vp_blob *profile, int colours) {
    const char *space = colours == 1 ? "GRAY" : colours == 3 ? "RGB " : NULL;
    return space && profile->bytes >= 20 && !memcmp((const char *)profile->data + 16, space, 4);
}

static void warn_of_integer_no_data(vp_call *call, const vp_source *source) {
    char value[VP_NUMBER_LENGTH];
    vp_format_number(value, source->metadata.no_data, VASTPIX_F64);
    vp_warn(&call->listener, source->path,
            "its no-data value, %s, is filtered as a value like any other, because integers have no NaN; to "
            "have it left out, first convert the file with gdal_translate -ot Float32",
            value);
}

static void carry_no_data(vp_call *call, const vp_target *target, vp_metadata *kept) {
    bool has_nans = false;
    for (int i = 0; i < vp_input_count(call); i++) {
        const vp_source *source = call->inputs[i].source;
        if (!source || !source->metadata.has_no_data)
            continue;
        has_nans |= source->metadata.no_data_is_nan;
        if (!source->metadata.no_data_is_nan && call->pipeline->stage_count)
            warn_of_integer_no_data(call, source);
    }
    if (call->meaning.keeps_values || !(kept->has_no_data || has_nans))
        return;
    kept->has_no_data = vp_is_float(vp_result_shape(&call->graph)->type);
    kept->no_data = NAN;
    kept->no_data_is_nan = false;
    if (!kept->has_no_data)
        vp_warn(&call->listener, vp_target_name(target),
                "the no-data tag is dropped, because the steps change what the values mean, and integers "
                "have no NaN");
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
    bool is_known = call->inputs[0].source->format->holds & VP_HOLDS_TIFF_TAGS;
    return is_known ? "a last band that is not alpha (it becomes alpha)" : NULL;
}

void vp_warn_of_losses(vp_listener *listener, const vp_target *target, const vp_series *series,
                       const vp_metadata *kept, const char *of_alpha) {
    unsigned holds = target->format->holds;
    bool lacks_tags = !(holds & VP_HOLDS_TIFF_TAGS);

    const struct {
        bool lost;
        const char *name;
    } losses[] = {
        {kept->resolution[0] > 0 && !(holds & VP_HOLDS_RESOLUTION), "the resolution"},
        {kept->icc_profile.bytes && !(holds & VP_HOLDS_ICC), "the ICC profile"},
        {vp_has_place(kept) && lacks_tags, "the GeoTIFF tags (the georeferencing)"},
        {kept->has_no_data && lacks_tags,
         kept->no_data_is_nan ? "the no-data tag (those samples are NaN)" : "the no-data tag"},
        {kept->band_notes.bytes && strstr(kept->band_notes.data, "role=") && lacks_tags,
         "the bands' names, scales and units"},
        {series && vp_has_spacing(series) && lacks_tags, "the spacing"},
        {series && series->channel_names && lacks_tags && !(holds & VP_HOLDS_TABLE), "the channels' names"},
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
    for (int i = 0; series && series->convention == VP_OME && !lacks_tags && i < series->axes.rank; i++)
        if (series->axes.at[i].spacing > 0 && !vp_ome_keeps_spacing(&series->axes.at[i]))
            vp_warn(listener, vp_target_name(target),
                    "OME cannot hold the spacing along %c in the unit '%s'; write to a plain .tif to keep it",
                    series->axes.at[i].name, series->axes.at[i].unit);
}

static void warn_of_loud_floats(vp_call *call, const vp_target *target) {
    bool was_sound = call->inputs[0].source->metadata.sample_rate;
    if (target->format->holds & VP_HOLDS_RATE && vp_is_float(vp_result_shape(&call->graph)->type) &&
        !(was_sound && (vp_is_float(call->input_shapes[0].type) || call->meaning.keeps_brightness)))
        vp_warn(&call->listener, vp_target_name(target),
                "the values are written as they are, but players expect floats from -1 to 1; scale them, or "
                "cast to i16");
}

vp_metadata vp_carry_metadata(vp_call *call, const vp_target *target, const vp_series *series,
                              bool replaces_input) {
    const vp_source *source = call->inputs[0].source;
    const vastpix_shape *result = vp_result_shape(&call->graph);
    vp_metadata kept = source->metadata;
    /* EXIF and captions can say where a picture was taken, so they do not spread to other files. */
    if (!replaces_input) {
        kept.exif = kept.captions = (vp_blob){0};
        kept.tiff_exif = NULL;
    }
    if (vp_result(&call->graph)->kind == VP_TABLE) /* it is no picture of anything */
        return (vp_metadata){.tiff_exif = kept.tiff_exif, .columns = vp_columns_of(call->pipeline)};
    if (call->options.rate)
        kept.sample_rate = (int)call->options.rate;
    /* Other steps can give values that need the lowest byte. */
    kept.has_24_bits &= call->meaning.keeps_values;
    if (result->channels != source->shape.channels) {
        kept.speakers = 0;
        kept.is_ambisonic = false;
    }
    kept.has_alpha &= !call->meaning.drops_alpha;
    if (!call->meaning.keeps_brightness ||
        !profile_fits(&kept.icc_profile, result->channels - kept.has_alpha))
        kept.icc_profile = (vp_blob){0};
    if (!call->meaning.keeps_values)
        kept.band_notes = (vp_blob){0};
    if (kept.table && !vp_keeps_table(call)) {
        kept.table = NULL;
        if (target->format->holds & VP_HOLDS_TABLE)
            vp_warn(&call->listener, vp_target_name(target),
                    "the header and other columns are left out, because the steps merge the chosen ones");
    }
    carry_no_data(call, target, &kept);
    vp_warn_of_losses(&call->listener, target, series, &kept, alpha_loss(call, target, &kept));
    warn_of_loud_floats(call, target);
    return kept;
}
