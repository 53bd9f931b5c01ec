#include "io/tiff/tags.h"

#include "base/number.h"
#include "base/system.h"
#include "io/encoding.h"
#include "io/tiff/exif.h"

#include <stdlib.h>
#include <string.h>

static const vp_private_tag geo_tags[VP_GEO_TAGS] = {
    {33550, TIFF_DOUBLE, "ModelPixelScale"},     {33922, TIFF_DOUBLE, "ModelTiepoint"},
    {34264, TIFF_DOUBLE, "ModelTransformation"}, {34735, TIFF_SHORT, "GeoKeyDirectory"},
    {34736, TIFF_DOUBLE, "GeoDoubleParams"},     {34737, TIFF_ASCII, "GeoAsciiParams"},
    {50844, TIFF_DOUBLE, "RPCCoefficient"}};
static const vp_private_tag band_notes_tag = {42112, TIFF_ASCII, "GDALMetadata"},
                            no_data_tag = {42113, TIFF_ASCII, "GDALNoDataValue"},
                            metamorph_tag = {33629, TIFF_RATIONAL, "UIC2"},
                            layers_tag = {37724, TIFF_UNDEFINED, "ImageSourceData"};
/* Those of EXIF that libtiff does not know; Windows writes most of them. */
static const vp_private_tag exif_tags[] = {
    {11, TIFF_ASCII, "ProcessingSoftware"}, {18246, TIFF_SHORT, "Rating"},
    {18249, TIFF_SHORT, "RatingPercent"},   {40091, TIFF_BYTE, "XPTitle"},
    {40092, TIFF_BYTE, "XPComment"},        {40093, TIFF_BYTE, "XPAuthor"},
    {40094, TIFF_BYTE, "XPKeywords"},       {40095, TIFF_BYTE, "XPSubject"}};

/* How libtiff passes such a tag depends on whether something in this process, such as GDAL, has declared it.
 */
int64_t vp_find_tag(TIFF *tiff, const vp_private_tag *tag, void **data) {
    const TIFFField *field = TIFFFindField(tiff, tag->number, TIFF_ANY);
    uint16_t short_count = 0;
    uint32_t count = 0;
    *data = NULL;
    if (!field || TIFFFieldDataType(field) != tag->type)
        return 0;
    if (TIFFFieldPassCount(field))
        TIFFGetField(tiff, tag->number,
                     TIFFFieldReadCount(field) == TIFF_VARIABLE2 ? (void *)&count : &short_count, data);
    else if (tag->type == TIFF_ASCII && TIFFGetField(tiff, tag->number, data))
        count = (uint32_t)strlen(*data) + 1;
    return (int64_t)count + short_count;
}

bool vp_find_entry(const vp_tiff *file, uint32_t tag, int skipped, vp_tiff_entry *found) {
    const vp_directory_layout layout = vp_layout_of_directories(file->tiff);
    const int field = layout.field_bytes;
    const bool big_endian = TIFFIsBigEndian(file->tiff);
    const int64_t start = (int64_t)TIFFCurrentDirOffset(file->tiff);
    uint8_t entry[20];
    const int count = vp_read_at(file->descriptor, entry, layout.lead_bytes, start)
                          ? (uint16_t)vp_get_bytes(entry, layout.lead_bytes, big_endian)
                          : 0;
    for (int64_t i = 0; i < count && vp_read_at(file->descriptor, entry, layout.entry_bytes,
                                                start + layout.lead_bytes + i * layout.entry_bytes);
         i++) {
        const uint64_t number = vp_get_bytes(entry, 2, big_endian);
        *found = (vp_tiff_entry){.count = (int64_t)(vp_get_bytes(entry + 4, field, big_endian) % VP_HUGE),
                                 .offset =
                                     (int64_t)(vp_get_bytes(entry + 4 + field, field, big_endian) % VP_HUGE)};
        if (number > tag || (number == tag && !skipped--))
            return number == tag;
    }
    return false;
}

static bool get_tag(TIFF *tiff, const vp_private_tag *tag, vp_blob *blob) {
    void *data;
    const int64_t count = vp_find_tag(tiff, tag, &data);
    return !data || vp_set_blob(blob, data, count * TIFFDataWidth(tag->type));
}

int64_t vp_metamorph_planes(TIFF *tiff) {
    void *data;
    return vp_find_tag(tiff, &metamorph_tag, &data);
}

bool vp_set_tag(TIFF *tiff, const vp_private_tag *tag, const vp_blob *blob) {
    if (!blob->bytes)
        return true;
    bool text = tag->type == TIFF_ASCII;
    short length = text ? TIFF_VARIABLE : TIFF_VARIABLE2;
    const TIFFFieldInfo info = {tag->number,  length, length, tag->type,
                                FIELD_CUSTOM, 1,      !text,  (char *)tag->name};
    if (!TIFFFindField(tiff, tag->number, TIFF_ANY) && TIFFMergeFieldInfo(tiff, &info, 1))
        return false;
    if (!TIFFFieldPassCount(TIFFFindField(tiff, tag->number, TIFF_ANY)))
        return TIFFSetField(tiff, tag->number, blob->data);
    return TIFFSetField(tiff, tag->number, (int)(blob->bytes / TIFFDataWidth(tag->type)), blob->data);
}

bool vp_has_photoshop_layers(TIFF *tiff) {
    void *data;
    return vp_find_tag(tiff, &layers_tag, &data);
}

bool vp_copy_private_exif_tags(TIFF *from, TIFF *to) {
    bool copied = true;
    for (size_t i = 0; i < VP_COUNT(exif_tags); i++) {
        vp_blob value = {0};
        copied = copied && get_tag(from, &exif_tags[i], &value) && vp_set_tag(to, &exif_tags[i], &value);
        free(value.data);
    }
    return copied;
}

static bool keep_text(vp_blob *blob, const char *text) {
    return !*text || vp_set_blob(blob, text, (int64_t)strlen(text) + 1);
}

/* An Aperio slide has its microns a pixel only in its description. */
static void read_slide_resolution(const char *description, vp_metadata *metadata) {
    const char *field = !vp_is_aperio(description) ? NULL : strstr(description, "|MPP = ");
    double microns;
    if (field && vp_parse_gdal_number(field + 7, strcspn(field + 7, "|"), &microns) && microns > 1e-9)
        vp_set_resolution(metadata, 1e4 / microns, 1e4 / microns, VP_CENTIMETRE);
}

bool vp_read_tiff_tags(TIFF *tiff, vp_metadata *metadata) {
    float across = 0, down = 0;
    uint16_t unit = RESUNIT_INCH, orientation = 0;
    TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &across);
    TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &down);
    TIFFGetField(tiff, TIFFTAG_RESOLUTIONUNIT, &unit);
    vp_set_resolution(metadata, across, down > 0 ? down : across,
                      unit == RESUNIT_INCH         ? VP_INCH
                      : unit == RESUNIT_CENTIMETER ? VP_CENTIMETRE
                                                   : VP_NO_UNIT);
    read_slide_resolution(vp_text_tag(tiff, TIFFTAG_IMAGEDESCRIPTION), metadata);
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation);
    metadata->orientation = orientation == VP_UPRIGHT ? 0 : orientation;

    uint32_t bytes;
    void *profile;
    bool copied = !TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &bytes, &profile) ||
                  vp_set_blob(&metadata->icc_profile, profile, bytes);
    for (int i = 0; i < VP_GEO_TAGS; i++)
        copied = copied && get_tag(tiff, &geo_tags[i], &metadata->geo_tags[i]);
    vp_blob no_data = {0};
    copied = copied && get_tag(tiff, &band_notes_tag, &metadata->band_notes) &&
             get_tag(tiff, &no_data_tag, &no_data);
    copied = copied && keep_text(&metadata->description, vp_tiff_caption(tiff)) &&
             keep_text(&metadata->date, vp_text_tag(tiff, TIFFTAG_DATETIME));
    metadata->has_no_data =
        no_data.data && vp_parse_gdal_number(no_data.data, no_data.bytes, &metadata->no_data);
    free(no_data.data);
    return copied;
}

bool vp_write_tiff_tags(TIFF *tiff, const vp_metadata *metadata) {
    static const int units[] = {RESUNIT_NONE, RESUNIT_INCH, RESUNIT_CENTIMETER};
    bool known = metadata->resolution[0] > 0;
    bool set = TIFFSetField(tiff, TIFFTAG_XRESOLUTION, known ? metadata->resolution[0] : 1) &&
               TIFFSetField(tiff, TIFFTAG_YRESOLUTION, known ? metadata->resolution[1] : 1) &&
               TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, units[metadata->unit]);
    if (metadata->orientation)
        set = set && TIFFSetField(tiff, TIFFTAG_ORIENTATION, metadata->orientation);
    if (metadata->icc_profile.bytes)
        set = set && TIFFSetField(tiff, TIFFTAG_ICCPROFILE, (uint32_t)metadata->icc_profile.bytes,
                                  metadata->icc_profile.data);
    for (int i = 0; i < VP_GEO_TAGS; i++)
        set = set && vp_set_tag(tiff, &geo_tags[i], &metadata->geo_tags[i]);
    set = set &&
          (!metadata->description.bytes ||
           TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, metadata->description.data)) &&
          (!metadata->date.bytes || TIFFSetField(tiff, TIFFTAG_DATETIME, metadata->date.data));
    char number[VP_NUMBER_LENGTH];
    vp_blob no_data = {
        .data = number,
        .bytes = metadata->has_no_data ? vp_format_number(number, metadata->no_data, VASTPIX_F64) + 1 : 0};
    return set && vp_set_tag(tiff, &band_notes_tag, &metadata->band_notes) &&
           vp_set_tag(tiff, &no_data_tag, &no_data);
}
