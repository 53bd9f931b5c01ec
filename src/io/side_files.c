#include "io/side_files.h"

#include "io/bands.h"
#include "io/failure.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const suffixes[] = {".aux.xml", ".msk", ".ovr"};

enum { WORLD_EXTENSIONS = 3, MOST_EXTENSION = 16 };

/* The dot before a name's extension, or its end. */
static const char *extension_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

/* For .tif: .tfw, .tifw and .wld. */
static void list_world_extensions(const char *raster, char extensions[WORLD_EXTENSIONS][MOST_EXTENSION]) {
    const char *own = extension_of(raster);
    const size_t length = strlen(own);
    snprintf(extensions[0], MOST_EXTENSION, ".%c%cw", length > 1 ? own[1] : '-',
             length > 1 ? own[length - 1] : '-');
    snprintf(extensions[1], MOST_EXTENSION, ".%.12sw", length > 1 ? own + 1 : "-");
    snprintf(extensions[2], MOST_EXTENSION, ".wld");
}

/* The path's first `length` bytes and the suffix, in lower case or else in upper case. False if neither is a
 * file. */
static bool find_file(const char *path, size_t length, const char *suffix, char found[PATH_MAX]) {
    struct stat info;
    for (int upper = 0;
         upper < 2 && snprintf(found, PATH_MAX, "%.*s%s", (int)length, path, suffix) < PATH_MAX; upper++) {
        for (char *letter = found + length; *letter; letter++)
            *letter = (char)(upper ? toupper : tolower)((unsigned char)*letter);
        if (!stat(found, &info) && S_ISREG(info.st_mode))
            return true;
    }
    return false;
}

static bool parse_six(const char *text, const char *separators, double numbers[VP_TRANSFORM_TERMS]) {
    for (int i = 0; i < VP_TRANSFORM_TERMS; i++) {
        text += strspn(text, separators);
        const size_t length = strcspn(text, separators);
        if (!vp_parse_gdal_number(text, length, &numbers[i]) || !isfinite(numbers[i]))
            return false;
        text += length;
    }
    return true;
}

/* It has the transform by columns, and counts from the centre of the first pixel. */
static bool parse_world_file(const vp_blob *text, vp_side_files *files) {
    double terms[VP_TRANSFORM_TERMS];
    if (!parse_six(text->data, " \t\r\n\xEF\xBB\xBF", terms))
        return false;
    memcpy(files->world, (double[]){terms[4], terms[0], terms[2], terms[5], terms[1], terms[3]},
           sizeof files->world);
    vp_move_transform(files->world, (double[]){-0.5, -0.5}, (double[]){1, 1});
    return files->has_world_file = true;
}

static bool parse_auxiliary(const vp_blob *text, vp_side_files *files) {
    return !text->bytes || (files->auxiliary = vp_parse_xml(text->data, text->bytes));
}

static vastpix_status read_side_file(const char *path, bool (*parse)(const vp_blob *, vp_side_files *),
                                     vp_side_files *files, vastpix_error *error) {
    vp_blob text = {0};
    vastpix_status status = vp_read_metadata_file(path, &text, error);
    if (!status && !parse(&text, files))
        status = vp_fail(error, VASTPIX_ERROR_FILE,
                         "this side file cannot be understood; remove it, or add --metadata none");
    free(text.data);
    return vp_blame(path, status, error);
}

static bool find_world_file(const char *path, char found[PATH_MAX]) {
    char extensions[WORLD_EXTENSIONS][MOST_EXTENSION];
    list_world_extensions(path, extensions);
    for (int i = 0; i < WORLD_EXTENSIONS; i++)
        if (find_file(path, extension_of(path) - path, extensions[i], found) && strcmp(found, path) != 0)
            return true;
    return false;
}

bool vp_has_world_file(const char *path) {
    char found[PATH_MAX];
    return find_world_file(path, found);
}

bool vp_has_side_files(const char *path) {
    char found[PATH_MAX];
    return find_file(path, strlen(path), ".aux.xml", found) || find_file(path, strlen(path), ".msk", found);
}

vastpix_status vp_read_side_files(const char *path, vp_side_files *files, vastpix_error *error) {
    char found[PATH_MAX];
    if (find_file(path, strlen(path), ".aux.xml", found))
        VP_TRY(read_side_file(found, parse_auxiliary, files, error));
    if (find_file(path, strlen(path), ".msk", found) && !(files->mask_path = strdup(found)))
        return vp_no_memory(error);
    files->has_sensor_model = find_file(path, extension_of(path) - path, ".rpb", found);
    return find_world_file(path, found) ? read_side_file(found, parse_world_file, files, error) : VASTPIX_OK;
}

void vp_free_side_files(vp_side_files *files) {
    json_decref(files->auxiliary);
    free(files->mask_path);
    *files = (vp_side_files){0};
}

static void take_items(vp_side_files *files, const json_t *element, int band, vp_string *items) {
    const char *domain = vp_xml_attribute(element, "domain");
    const json_t *item;
    files->says_more |= *domain && strcmp(domain, "IMAGE_STRUCTURE") != 0 && strcmp(domain, "ENVI") != 0;
    for (size_t i = 0; !*domain && (item = vp_xml_child(element, i)); i++) {
        const char *key = vp_xml_attribute(item, "key");
        if (strncmp(key, "STATISTICS_", 11) != 0 && strcmp(key, "AREA_OR_POINT") != 0)
            vp_append_band_note(items, key, band, "", vp_xml_text(item));
    }
}

static bool take_colour_table(const json_t *element, vp_metadata *metadata) {
    uint16_t table[3][VP_SHADES] = {{0}};
    const json_t *entry;
    for (size_t i = 0; i < VP_SHADES && (entry = vp_xml_child(element, i)); i++)
        for (int c = 0; c < 3; c++)
            table[c][i] =
                (uint16_t)(257 * (uint8_t)strtol(vp_xml_attribute(entry, (char[]){'c', (char)('1' + c), 0}),
                                                 NULL, 10));
    return vp_set_blob(&metadata->colour_table, table, sizeof table);
}

static bool take_band(vp_side_files *files, const json_t *element, int band, vp_metadata *metadata,
                      vp_string *items) {
    static const char *const notes[][3] = {{"Description", "DESCRIPTION", "description"},
                                           {"Scale", "SCALE", "scale"},
                                           {"Offset", "OFFSET", "offset"},
                                           {"UnitType", "UNITTYPE", "unittype"}};
    const json_t *child;
    for (size_t i = 0; (child = vp_xml_child(element, i)); i++) {
        const char *tag = vp_xml_tag(child);
        size_t note = 0;
        while (note < VP_COUNT(notes) && strcmp(tag, notes[note][0]) != 0)
            note++;
        if (note < VP_COUNT(notes))
            vp_append_band_note(items, notes[note][1], band, notes[note][2], vp_xml_text(child));
        else if (!strcmp(tag, "ColorInterp") && !strcasecmp(vp_xml_text(child), "Alpha"))
            vp_append_band_note(items, "COLORINTERP", band, "colorinterp", "Alpha");
        else if (!strcmp(tag, "Metadata"))
            take_items(files, child, band, items);
        else if (!strcmp(tag, "ColorTable") && !take_colour_table(child, metadata))
            return false;
        else
            files->says_more |= !strstr(" NoDataValue Histograms ColorInterp ColorTable ", tag);
    }
    return true;
}

/* Sets `count` to the bands that have a no-data value. */
static vastpix_status take_no_data(const json_t *band, vp_metadata *metadata, int *count,
                                   vastpix_error *error) {
    const char *text = vp_xml_text(vp_xml_find(band, "NoDataValue"));
    double value;
    if (!vp_parse_gdal_number(text, strlen(text), &value))
        return VASTPIX_OK;
    if ((*count)++ && value != metadata->no_data && !(isnan(value) && isnan(metadata->no_data)))
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "its .aux.xml gives the bands different no-data values; choose one with --nodata");
    metadata->has_no_data = true;
    metadata->no_data = value;
    return VASTPIX_OK;
}

static bool take_coordinate_system(vp_side_files *files, const char *wkt, vp_metadata *metadata) {
    files->says_anything |= *wkt != '\0';
    files->says_more |= !strncmp(wkt, "COMP", 4); /* a vertical datum */
    return !*wkt || vp_set_coordinate_system(metadata, wkt);
}

static bool take_control_points(vp_side_files *files, const json_t *list, vp_metadata *metadata) {
    static const char *const keys[] = {"Pixel", "Line", "", "X", "Y", "Z"};
    size_t count = 0;
    while (vp_xml_child(list, count))
        count++;
    double *ties = calloc(count * VP_COUNT(keys) + 1, sizeof *ties);
    for (size_t i = 0; ties && i < count * VP_COUNT(keys); i++) {
        const char *text = vp_xml_attribute(vp_xml_child(list, i / VP_COUNT(keys)), keys[i % VP_COUNT(keys)]);
        if (!vp_parse_gdal_number(text, strlen(text), &ties[i]))
            ties[i] = 0;
    }
    vp_map_grid grid;
    const bool has_transform = vp_find_grid(metadata, &grid);
    files->says_more |= has_transform;
    files->says_anything = true;
    const bool is_taken =
        ties && (has_transform || !count ||
                 (vp_set_blob(&metadata->geo_tags[VP_TIEPOINTS], ties,
                              (int64_t)(count * VP_COUNT(keys) * sizeof *ties)) &&
                  take_coordinate_system(files, vp_xml_attribute(list, "Projection"), metadata)));
    free(ties);
    return is_taken;
}

static bool take_from_root(vp_side_files *files, const json_t *child, int bands, vp_metadata *metadata,
                           vp_string *items) {
    const char *tag = vp_xml_tag(child);
    const long band = strtol(vp_xml_attribute(child, "band"), NULL, 10);
    double transform[VP_TRANSFORM_TERMS];
    if (!strcmp(tag, "PAMRasterBand"))
        return band < 1 || band > bands || take_band(files, child, (int)band - 1, metadata, items);
    if (!strcmp(tag, "GeoTransform") && parse_six(vp_xml_text(child), ", \t\r\n", transform))
        return (files->says_anything = true) && vp_set_transform(metadata, transform);
    if (!strcmp(tag, "SRS"))
        return take_coordinate_system(files, vp_xml_text(child), metadata);
    if (!strcmp(tag, "GCPList"))
        return take_control_points(files, child, metadata);
    if (!strcmp(tag, "Metadata"))
        take_items(files, child, -1, items);
    else
        files->says_more = true;
    return true;
}

vastpix_status vp_apply_side_files(vp_side_files *files, int bands, bool takes_no_data, vp_metadata *metadata,
                                   vastpix_error *error) {
    const json_t *child;
    int with_no_data = 0;
    for (size_t i = 0; takes_no_data && (child = vp_xml_child(files->auxiliary, i)); i++)
        VP_TRY(take_no_data(child, metadata, &with_no_data, error));
    vp_map_grid grid;
    vp_string items = {0};
    bool is_taken =
        !files->has_world_file || vp_find_grid(metadata, &grid) || vp_set_transform(metadata, files->world);
    for (size_t i = 0; is_taken && (child = vp_xml_child(files->auxiliary, i)); i++)
        is_taken = take_from_root(files, child, bands, metadata, &items);
    files->says_anything |= with_no_data || items.length;
    return vp_set_band_notes(&metadata->band_notes, &items, true) && is_taken ? VASTPIX_OK
                                                                              : vp_no_memory(error);
}

void vp_remove_stale_side_files(const char *path) {
    char found[PATH_MAX];
    for (size_t i = 0; i < VP_COUNT(suffixes); i++)
        if (find_file(path, strlen(path), suffixes[i], found))
            unlink(found);
    if (find_file(path, strlen(path), ".msk.ovr", found))
        unlink(found);
}

size_t vp_side_file_stem(const char *side) {
    const size_t length = strlen(side);
    for (size_t i = 0; i < VP_COUNT(suffixes); i++)
        if (length > strlen(suffixes[i]) && !strcasecmp(side + length - strlen(suffixes[i]), suffixes[i]))
            return length - strlen(suffixes[i]);
    const char *extension = extension_of(side);
    return *extension && (tolower((unsigned char)side[length - 1]) == 'w' || !strcasecmp(extension, ".wld") ||
                          !strcasecmp(extension, ".prj") || !strcasecmp(extension, ".rpb") ||
                          !strcasecmp(extension, ".hdr"))
               ? extension - side
               : 0;
}

bool vp_is_side_file_of(const char *side, const char *raster) {
    const size_t stem = vp_side_file_stem(side);
    if (!stem || strncmp(side, raster, stem) != 0 || !strcmp(side, raster))
        return false;
    for (size_t i = 0; i < VP_COUNT(suffixes); i++)
        if (!strcasecmp(side + stem, suffixes[i]))
            return !raster[stem];
    char extensions[WORLD_EXTENSIONS][MOST_EXTENSION];
    list_world_extensions(raster, extensions);
    if (!strcasecmp(side + stem, ".hdr") && !raster[stem])
        return true;
    bool matches = !strcasecmp(side + stem, ".hdr") || !strcasecmp(side + stem, ".prj") ||
                   !strcasecmp(side + stem, ".rpb");
    for (int i = 0; i < WORLD_EXTENSIONS; i++)
        matches |= !strcasecmp(side + stem, extensions[i]);
    return matches && extension_of(raster) == raster + stem;
}
