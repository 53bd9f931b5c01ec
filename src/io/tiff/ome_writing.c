/* OME's XML for all series of a file. */
#include "base/number.h"
#include "io/convention.h"
#include "io/tiff/conventions.h"
#include "io/xml.h"

#include <string.h>

static void write_name(vp_string *xml, const char *name) {
    if (!name || !*name)
        return;
    vp_append(xml, " Name=\"");
    vp_append_xml(xml, name);
    vp_append(xml, "\"");
}

static void write_spacing(vp_string *xml, const vp_axis *axis) {
    static const char names[] = "xyzt", *const keys[] = {"PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ",
                                                         "TimeIncrement"};
    if (!vp_ome_keeps_spacing(axis))
        return;
    const char *key = keys[strchr(names, axis->name) - names];
    char number[VP_NUMBER_LENGTH];
    vp_format_number(number, axis->spacing, VASTPIX_F64);
    vp_append(xml, " %s=\"%s\" %sUnit=\"%s\"", key, number, key, vp_unit_symbol(axis));
}

static void write_order(vp_string *xml, const vp_axes *axes, int first, int outer) {
    char order[4] = "";
    for (int i = outer - 1; i >= first; i--)
        order[strlen(order)] = (char)(axes->at[i].name == 'z' ? 'Z' : axes->at[i].name == 't' ? 'T' : 'C');
    for (const char *name = "CZT"; *name; name++)
        if (!strchr(order, *name))
            order[strlen(order)] = *name;
    vp_append(xml, " DimensionOrder=\"XY%s\"", order);
}

static void write_channels(vp_string *xml, const vp_series *series, int64_t image, int64_t count,
                           int samples) {
    for (int64_t c = 0; c < count; c++) {
        vp_append(xml, "<Channel ID=\"Channel:%" PRId64 ":%" PRId64 "\" SamplesPerPixel=\"%d\"", image, c,
                  samples);
        if (series->channel_names && samples == 1)
            write_name(xml, series->channel_names[c]);
        if (series->display_tables && samples == 1)
            vp_append(xml, " Color=\"%" PRId32 "\"",
                      (int32_t)(vp_display_colour(series->display_tables[c]) << 8 | UINT8_MAX));
        vp_append(xml, "/>");
    }
}

/* Moves `directory` past the image's pages. */
static void write_image(vp_string *xml, const vp_series *series, int64_t image, int64_t *directory) {
    static const char *const types[] = {"uint8", "uint16", "int16", "int32", "float", "double"};
    const vp_axes *axes = &series->axes;
    const vastpix_shape page = vp_page_shape(axes, series->type);
    const int first = vp_axes_beyond_ome(axes), outer = vp_outer_rank(axes);
    const int64_t depth = vp_max(vp_axis_length(axes, 'z'), 1), times = vp_max(vp_axis_length(axes, 't'), 1),
                  planes = vp_samples_from(axes, first) / vp_samples_from(axes, outer),
                  channels = planes / depth / times;
    vp_append(xml, "<Image ID=\"Image:%" PRId64 "\"", image);
    write_name(xml, series->name);
    vp_append(xml, "><Pixels ID=\"Pixels:%" PRId64 "\" Type=\"%s\" BigEndian=\"false\"%s", image,
              types[series->type], page.channels > 1 ? " Interleaved=\"true\"" : "");
    write_order(xml, axes, first, outer);
    vp_append(xml,
              " SizeX=\"%" PRId64 "\" SizeY=\"%" PRId64 "\" SizeZ=\"%" PRId64 "\" SizeC=\"%" PRId64
              "\" SizeT=\"%" PRId64 "\"",
              page.width, page.height, depth, channels * page.channels, times);
    for (int i = first; i < axes->rank; i++)
        write_spacing(xml, &axes->at[i]);
    vp_append(xml, ">");
    write_channels(xml, series, image, channels, page.channels);
    vp_append(xml, "<TiffData IFD=\"%" PRId64 "\" PlaneCount=\"%" PRId64 "\"/></Pixels></Image>", *directory,
              planes);
    *directory += planes;
}

void vp_write_ome(const vp_series_list *list, vp_string *description) {
    static const char schema[] = "http://www.openmicroscopy.org/Schemas/OME/2016-06";
    vp_append(description,
              "<?xml version=\"1.0\" encoding=\"UTF-8\"?><OME xmlns=\"%s\" "
              "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" xsi:schemaLocation=\"%s %s/ome.xsd\" "
              "Creator=\"vastpix\">",
              schema, schema, schema);
    for (int64_t i = 0, image = 0, directory = 0; i < list->count; i++)
        for (const int64_t end = directory + vp_page_count(&vp_series_at(list, i)->axes); directory < end;)
            write_image(description, vp_series_at(list, i), image++, &directory);
    vp_append(description, "</OME>");
}
