#include "io/bands.h"

#include "base/number.h"
#include "io/metadata.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char layer_type[] = "LAYER_TYPE", thematic[] = "thematic";

static void start_item(vp_string *items, const char *name, int band, const char *role, const char *domain) {
    const char *const attributes[][2] = {{"role", role}, {"domain", domain}};
    vp_append(items, "  <Item name=\"");
    vp_append_xml(items, name);
    if (band >= 0)
        vp_append(items, "\" sample=\"%d", band);
    for (size_t i = 0; i < VP_COUNT(attributes); i++) {
        if (*attributes[i][1])
            vp_append(items, "\" %s=\"", attributes[i][0]);
        vp_append_xml(items, attributes[i][1]);
    }
    vp_append(items, "\">");
}

/* GDAL escapes an item's text twice. */
void vp_append_band_note(vp_string *items, const char *name, int band, const char *role, const char *text) {
    vp_string once = {0};
    vp_append_xml(&once, text);
    start_item(items, name, band, role, "");
    vp_append_xml(items, once.text ? once.text : "");
    vp_append(items, "</Item>\n");
    items->failed |= once.failed;
    free(once.text);
}

static int band_of(const json_t *item) {
    const char *sample = vp_xml_attribute(item, "sample");
    return *sample ? (int)vp_clamp(strtol(sample, NULL, 10), 0, VP_MAX_CHANNELS) : -1;
}

static bool is_name(const json_t *item) {
    return !strcmp(vp_xml_attribute(item, "role"), "description");
}

/* A result does not keep this note, because it has a mask instead. */
static bool is_no_data_pixel(const json_t *item) {
    return band_of(item) < 0 && !strcmp(vp_xml_attribute(item, "name"), "NODATA_VALUES");
}

static void append_item(vp_string *items, const json_t *item, int band) {
    start_item(items, vp_xml_attribute(item, "name"), band, vp_xml_attribute(item, "role"),
               vp_xml_attribute(item, "domain"));
    vp_append_xml(items, vp_xml_text(item));
    vp_append(items, "</Item>\n");
}

void vp_append_band_notes(vp_string *items, const json_t *notes, int band, int new_band, bool keeps_values) {
    const json_t *item;
    for (size_t i = 0; (item = vp_xml_child(notes, i)); i++)
        if (band_of(item) == band && (keeps_values || is_name(item)) && !is_no_data_pixel(item) &&
            strncmp(vp_xml_attribute(item, "name"), "STATISTICS_", 11) != 0 &&
            strcmp(vp_xml_attribute(item, "name"), layer_type) != 0 &&
            strcmp(vp_xml_attribute(item, "domain"), "IMAGE_STRUCTURE") != 0)
            append_item(items, item, new_band);
}

json_t *vp_parse_band_notes(const vp_blob *notes) {
    return notes->bytes ? vp_parse_xml(notes->data, (int64_t)strnlen(notes->data, notes->bytes)) : NULL;
}

static bool has_place_of(const char *items, const json_t *item) {
    vp_string start = {0};
    start_item(&start, vp_xml_attribute(item, "name"), band_of(item), vp_xml_attribute(item, "role"),
               vp_xml_attribute(item, "domain"));
    const bool found = !start.failed && strstr(items, start.text);
    free(start.text);
    return found;
}

bool vp_set_band_notes(vp_blob *notes, vp_string *items, bool adds) {
    bool is_set = !items->failed;
    if (items->length && is_set) {
        json_t *old = adds ? vp_parse_band_notes(notes) : NULL, *item;
        vp_string xml = {0};
        vp_append(&xml, "<GDALMetadata>\n");
        for (size_t i = 0; (item = vp_xml_child(old, i)); i++)
            if (!has_place_of(items->text, item))
                append_item(&xml, item, band_of(item));
        vp_append(&xml, "%s</GDALMetadata>\n", items->text);
        is_set = !xml.failed && vp_set_blob(notes, xml.text, (int64_t)xml.length + 1);
        free(xml.text);
        json_decref(old);
    } else if (!adds) {
        notes->bytes = 0;
    }
    free(items->text);
    return is_set;
}

const vp_value_key vp_value_keys[] = {{"scale_factor", "SCALE", "scale"},
                                      {"add_offset", "OFFSET", "offset"},
                                      {"units", "UNITTYPE", "unittype"}};

bool vp_note_values(const json_t *attributes, int64_t bands, vp_blob *notes) {
    vp_string items = {0};
    for (const vp_value_key *each = vp_value_keys; each < vp_value_keys + VP_COUNT(vp_value_keys); each++) {
        const json_t *given = json_object_get(attributes, each->key);
        char number[VP_NUMBER_LENGTH];
        if (json_is_number(given))
            vp_format_number(number, json_number_value(given), VASTPIX_F64);
        const char *text = json_is_number(given) ? number : json_string_value(given);
        for (int band = 0; text && band < vp_min(bands, VP_MAX_CHANNELS); band++)
            vp_append_band_note(&items, each->name, band, each->role, text);
    }
    return vp_set_band_notes(notes, &items, true);
}

/* Undoes the inner escaping, where that is sound. */
static const char *keep_item_text(const json_t *item, vp_arena *arena) {
    vp_string xml = {0};
    vp_append(&xml, "<a>%s</a>", vp_xml_text(item));
    json_t *inner = xml.failed ? NULL : vp_parse_xml(xml.text, (int64_t)xml.length);
    const char *text = vp_keep_text(arena, vp_xml_text(inner && !vp_xml_child(inner, 0) ? inner : item));
    json_decref(inner);
    free(xml.text);
    return text;
}

bool vp_band_names(const vp_blob *notes, int bands, vp_arena *arena, const char ***names) {
    json_t *tree = vp_parse_band_notes(notes), *item;
    bool is_kept = true;
    *names = NULL;
    for (size_t i = 0; is_kept && (item = vp_xml_child(tree, i)); i++) {
        if (!is_name(item) || band_of(item) < 0 || band_of(item) >= bands)
            continue;
        if (!*names && (*names = vp_arena_alloc(arena, bands, sizeof **names)))
            for (int band = 0; band < bands; band++)
                (*names)[band] = "";
        is_kept = *names && ((*names)[band_of(item)] = keep_item_text(item, arena));
    }
    json_decref(tree);
    return is_kept;
}

const char *vp_common_band_note(const json_t *notes, int bands, const char *role) {
    const char *text = NULL;
    const json_t *item;
    for (size_t i = 0; (item = vp_xml_child(notes, i)); i++) {
        if (strcmp(vp_xml_attribute(item, "role"), role) != 0)
            continue;
        text = text ? text : vp_xml_text(item);
        bands -= !strcmp(text, vp_xml_text(item));
    }
    return bands ? NULL : text;
}

const char *vp_first_band_note(const json_t *notes, const char *role) {
    const json_t *item;
    for (size_t i = 0; (item = vp_xml_child(notes, i)); i++)
        if (!strcmp(vp_xml_attribute(item, "role"), role))
            return vp_xml_text(item);
    return NULL;
}

json_t *vp_band_numbers(const json_t *notes, int bands, const char *role, double usual) {
    json_t *list = vp_first_band_note(notes, role) ? json_array() : NULL;
    const json_t *item;
    double number;
    for (int band = 0; list && band < bands; band++)
        json_array_append_new(list, json_real(usual));
    for (size_t i = 0; list && (item = vp_xml_child(notes, i)); i++)
        if (!strcmp(vp_xml_attribute(item, "role"), role) && vp_parse_number(vp_xml_text(item), &number))
            json_array_set_new(list, band_of(item), json_real(number));
    return list;
}

bool vp_is_noted_as_labels(const vp_blob *notes) {
    const char *item = notes->bytes ? strstr(notes->data, layer_type) : NULL,
               *text = item ? strchr(item, '>') : NULL;
    return text && !strncmp(text + 1, thematic, strlen(thematic));
}

bool vp_note_labels(vp_blob *notes) {
    vp_string items = {0};
    vp_append_band_note(&items, layer_type, 0, "", thematic);
    return vp_set_band_notes(notes, &items, true);
}

bool vp_is_noted_as_alpha(const vp_blob *notes, int band) {
    json_t *tree = vp_parse_band_notes(notes), *item;
    bool is_alpha = false;
    for (size_t i = 0; (item = vp_xml_child(tree, i)); i++)
        is_alpha |= band_of(item) == band && !strcmp(vp_xml_attribute(item, "role"), "colorinterp") &&
                    !strcasecmp(vp_xml_text(item), "Alpha");
    json_decref(tree);
    return is_alpha;
}

bool vp_no_data_pixel(const vp_blob *notes, const vastpix_shape *shape, vp_arena *arena,
                      const double **pixel) {
    json_t *tree = vp_parse_band_notes(notes), *item;
    for (size_t i = 0; (item = vp_xml_child(tree, i)) && !is_no_data_pixel(item);)
        i++;
    double *values = item ? vp_arena_alloc(arena, shape->channels, sizeof *values) : NULL;
    const char *text = vp_xml_text(item);
    int count = 0;
    for (; values && count < shape->channels; count++, text += strcspn(text, " ")) {
        text += strspn(text, " ");
        if (!vp_parse_gdal_number(text, strcspn(text, " "), &values[count]) ||
            !vp_holds_no_data(shape->type, values[count]))
            break;
    }
    *pixel = count == shape->channels ? values : NULL;
    json_decref(tree);
    return values || !item;
}
