#include "io/place.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* GeoTIFF's keys, and values of them. */
enum {
    MODEL_KEY = 1024,
    RASTER_KEY = 1025,
    GEOGRAPHIC_KEY = 2048,
    PROJECTED_KEY = 3072,
    CITATION_KEY = 3073,
    FIRST_PROJECTION_KEY = 3074
};
enum {
    PROJECTED = 1,
    GEOGRAPHIC = 2,
    PIXEL_IS_AREA = 1,
    PIXEL_IS_POINT = 2,
    USER_DEFINED = 32767,
    DOUBLES_TAG = 34736,
    TEXTS_TAG = 34737
};

/* In the RPC tag. */
enum { LINE_OFFSET = 2, LINE_SCALE = 7, RPC_TERMS = 92 };

static int key_value(const vp_metadata *metadata, int key) {
    const vp_blob *keys = &metadata->geo_tags[VP_GEO_KEYS];
    const uint16_t *entries = keys->data;
    for (int64_t i = 4; (i + 4) * (int64_t)sizeof *entries <= keys->bytes; i += 4)
        if (entries[i] == key && !entries[i + 1])
            return entries[i + 3];
    return 0;
}

static int64_t count_of(const vp_metadata *metadata, int tag) {
    return metadata->geo_tags[tag].bytes / (int64_t)sizeof(double);
}

/* Where the tags' own (0, 0) lies within the first pixel. */
static double anchor_of(const vp_metadata *metadata) {
    return key_value(metadata, RASTER_KEY) == PIXEL_IS_POINT ? 0.5 : 0;
}

static bool is_projected(const vp_metadata *metadata) {
    return key_value(metadata, MODEL_KEY) == PROJECTED || key_value(metadata, PROJECTED_KEY);
}

int vp_epsg_code(const vp_metadata *metadata) {
    const int code = key_value(metadata, is_projected(metadata) ? PROJECTED_KEY : GEOGRAPHIC_KEY);
    return code < USER_DEFINED ? code : 0;
}

void vp_move_transform(double transform[VP_TRANSFORM_TERMS], const double start[2], const double step[2]) {
    for (double *row = transform; row < transform + VP_TRANSFORM_TERMS; row += 3) {
        row[0] += start[0] * row[1] + start[1] * row[2];
        row[1] *= step[0];
        row[2] *= step[1];
    }
}

static void find_projection(const vp_metadata *metadata, double projection[VP_PROJECTION_KEYS]) {
    const vp_blob *keys = &metadata->geo_tags[VP_GEO_KEYS];
    const uint16_t *entries = keys->data;
    for (int i = 0; i < VP_PROJECTION_KEYS; i++)
        projection[i] = NAN;
    for (int64_t i = 4; (i + 4) * (int64_t)sizeof *entries <= keys->bytes; i += 4) {
        const int key = entries[i] - FIRST_PROJECTION_KEY, value = entries[i + 3];
        if (key < 0 || key >= VP_PROJECTION_KEYS)
            continue;
        if (!entries[i + 1] && value != USER_DEFINED)
            projection[key] = value;
        else if (entries[i + 1] == DOUBLES_TAG && value < count_of(metadata, VP_GEO_DOUBLES))
            projection[key] = ((const double *)metadata->geo_tags[VP_GEO_DOUBLES].data)[value];
    }
}

bool vp_find_grid(const vp_metadata *metadata, vp_map_grid *grid) {
    const double *scale = metadata->geo_tags[VP_PIXEL_SCALE].data,
                 *tie = metadata->geo_tags[VP_TIEPOINTS].data,
                 *matrix = metadata->geo_tags[VP_TRANSFORMATION].data, anchor = anchor_of(metadata);
    if (count_of(metadata, VP_PIXEL_SCALE) >= 2 && count_of(metadata, VP_TIEPOINTS) >= 6 && scale[0] != 0 &&
        scale[1] != 0)
        *grid = (vp_map_grid){.transform = {tie[3] - tie[0] * scale[0], scale[0], 0,
                                            tie[4] + tie[1] * fabs(scale[1]), 0, -fabs(scale[1])}};
    else if (count_of(metadata, VP_TRANSFORMATION) == 16)
        *grid =
            (vp_map_grid){.transform = {matrix[3], matrix[0], matrix[1], matrix[7], matrix[4], matrix[5]}};
    else
        return false;
    vp_move_transform(grid->transform, (double[]){-anchor, -anchor}, (double[]){1, 1});
    grid->epsg = vp_epsg_code(metadata);
    grid->is_projected = is_projected(metadata);
    find_projection(metadata, grid->projection);
    return true;
}

bool vp_fit_grid(const vp_metadata *metadata, vp_map_grid *grid) {
    enum { COLUMN, ROW, EAST = 3, TERMS = 6 };
    const int64_t count = count_of(metadata, VP_TIEPOINTS) / TERMS;
    const double *ties = metadata->geo_tags[VP_TIEPOINTS].data, anchor = anchor_of(metadata);
    double means[TERMS] = {0}, products[2][TERMS] = {{0}};
    for (int64_t i = 0; i < count * TERMS; i++)
        means[i % TERMS] += ties[i] / (double)count;
    for (int64_t i = 0; i < count * TERMS; i++)
        for (int axis = COLUMN; axis <= ROW; axis++)
            products[axis][i % TERMS] +=
                (ties[i - i % TERMS + axis] - means[axis]) * (ties[i] - means[i % TERMS]);
    const double *by_column = products[COLUMN], *by_row = products[ROW];
    const double determinant = by_column[COLUMN] * by_row[ROW] - by_column[ROW] * by_row[COLUMN];
    if (!(determinant > 1e-9 * by_column[COLUMN] * by_row[ROW]))
        return false;
    *grid = (vp_map_grid){.epsg = vp_epsg_code(metadata), .is_fitted = true};
    double *terms = grid->transform;
    for (int along = EAST; along < EAST + 2; along++, terms += 3) {
        terms[1] = (by_column[along] * by_row[ROW] - by_row[along] * by_column[ROW]) / determinant;
        terms[2] = (by_row[along] * by_column[COLUMN] - by_column[along] * by_row[COLUMN]) / determinant;
        terms[0] = means[along] - terms[1] * (means[COLUMN] + anchor) - terms[2] * (means[ROW] + anchor);
    }
    find_projection(metadata, grid->projection);
    return true;
}

/* `corner` is from 0 to 3. */
static double corner_of(const vp_map_grid *grid, int corner, int axis) {
    const double *row = grid->transform + (axis ? 3 : 0);
    return row[0] + (corner & 1 ? (double)grid->width : 0) * row[1] +
           (corner & 2 ? (double)grid->height : 0) * row[2];
}

bool vp_is_same_grid(const vp_map_grid *a, const vp_map_grid *b) {
    const double *t = a->transform, pixel = fmin(hypot(t[1], t[4]), hypot(t[2], t[5]));
    for (int corner = 0; corner < 4; corner++)
        if (hypot(corner_of(a, corner, 0) - corner_of(b, corner, 0),
                  corner_of(a, corner, 1) - corner_of(b, corner, 1)) > pixel / 100)
            return false;
    for (int i = 0; i < VP_PROJECTION_KEYS; i++)
        if (fabs(a->projection[i] - b->projection[i]) > 1e-6)
            return false;
    return !a->epsg || !b->epsg || a->epsg == b->epsg;
}

vp_phrase vp_describe_grid(const vp_map_grid *grid) {
    vp_phrase phrase;
    const int used =
        snprintf(phrase.text, sizeof phrase.text,
                 "%" PRId64 "x%" PRId64 " from (%.12g, %.12g) to (%.12g, %.12g)", grid->width, grid->height,
                 corner_of(grid, 0, 0), corner_of(grid, 0, 1), corner_of(grid, 3, 0), corner_of(grid, 3, 1));
    if (grid->epsg)
        snprintf(phrase.text + used, sizeof phrase.text - used, " in EPSG:%d", grid->epsg);
    else if (!isnan(grid->projection[1]))
        snprintf(phrase.text + used, sizeof phrase.text - used, " in its own projection");
    return phrase;
}

bool vp_set_transform(vp_metadata *metadata, const double transform[VP_TRANSFORM_TERMS]) {
    vp_blob *tags = metadata->geo_tags;
    double t[VP_TRANSFORM_TERMS];
    vp_move_transform(memcpy(t, transform, sizeof t), (double[]){anchor_of(metadata), anchor_of(metadata)},
                      (double[]){1, 1});
    /* The third terms scale heights. */
    const bool has_heights = count_of(metadata, VP_PIXEL_SCALE) >= 3 && count_of(metadata, VP_TIEPOINTS) >= 6;
    const double *old_scale = tags[VP_PIXEL_SCALE].data, *old_tie = tags[VP_TIEPOINTS].data;
    const double scale[] = {t[1], -t[5], has_heights ? old_scale[2] : 0},
                 tie[] = {0, 0, has_heights ? old_tie[2] : 0, t[0], t[3], has_heights ? old_tie[5] : 0};
    const double matrix[16] = {t[1], t[2], 0, t[0], t[4], t[5], 0, t[3], [15] = 1};
    tags[VP_PIXEL_SCALE].bytes = tags[VP_TIEPOINTS].bytes = tags[VP_TRANSFORMATION].bytes = 0;
    if (t[2] != 0 || t[4] != 0 || t[5] >= 0)
        return vp_set_blob(&tags[VP_TRANSFORMATION], matrix, sizeof matrix);
    return vp_set_blob(&tags[VP_PIXEL_SCALE], scale, sizeof scale) &&
           vp_set_blob(&tags[VP_TIEPOINTS], tie, sizeof tie);
}

bool vp_move_place(vp_metadata *metadata, const double start[2], const double step[2]) {
    double *rpc = metadata->geo_tags[VP_RPC].data, *ties = metadata->geo_tags[VP_TIEPOINTS].data;
    /* The model counts from the centre of the first pixel, and has lines before samples. */
    for (int axis = 0; axis < 2 && count_of(metadata, VP_RPC) >= RPC_TERMS; axis++) {
        rpc[LINE_OFFSET + 1 - axis] = (rpc[LINE_OFFSET + 1 - axis] + 0.5 - start[axis]) / step[axis] - 0.5;
        rpc[LINE_SCALE + 1 - axis] /= step[axis];
    }
    vp_map_grid grid;
    if (vp_find_grid(metadata, &grid)) {
        vp_move_transform(grid.transform, start, step);
        return vp_set_transform(metadata, grid.transform);
    }
    const double anchor = anchor_of(metadata);
    for (int64_t i = 0; i + 6 <= count_of(metadata, VP_TIEPOINTS); i += 6)
        for (int axis = 0; axis < 2; axis++)
            ties[i + axis] = (ties[i + axis] + anchor - start[axis]) / step[axis] - anchor;
    return true;
}

/* The code of the whole system is that of the last authority, if no more than the system's own bracket closes
 * it. */
static long code_in_wkt(const char *wkt) {
    const char *last = NULL;
    for (const char *found = wkt; (found = strstr(found, "[\"EPSG\",")); found++)
        last = found;
    if (!last)
        return 0;
    char *end;
    last += strlen("[\"EPSG\",");
    const long code = strtol(last + (*last == '"'), &end, 10);
    end += *end == '"';
    return code > 0 && code < USER_DEFINED && !strncmp(end, "]]", 2) && !strchr(end + 2, ']') ? code : 0;
}

/* A system without a code goes into a citation, as ESRI writes it and GDAL reads it. */
bool vp_set_coordinate_system(vp_metadata *metadata, const char *wkt) {
    const bool is_projected = !strncmp(wkt, "PROJ", 4);
    const long code = is_projected || !strncmp(wkt, "GEO", 3) ? code_in_wkt(wkt) : 0;
    vp_string citation = {0};
    vp_append(&citation, "ESRI PE String = %.60000s|", wkt);
    const uint16_t keys[] = {1,
                             1,
                             0,
                             3,
                             MODEL_KEY,
                             0,
                             1,
                             !code          ? USER_DEFINED
                             : is_projected ? PROJECTED
                                            : GEOGRAPHIC,
                             RASTER_KEY,
                             0,
                             1,
                             anchor_of(metadata) != 0 ? PIXEL_IS_POINT : PIXEL_IS_AREA,
                             !code          ? CITATION_KEY
                             : is_projected ? PROJECTED_KEY
                                            : GEOGRAPHIC_KEY,
                             code ? 0 : TEXTS_TAG,
                             code ? 1 : (uint16_t)citation.length,
                             (uint16_t)code};
    vp_blob *tags = metadata->geo_tags;
    tags[VP_GEO_DOUBLES].bytes = tags[VP_GEO_TEXTS].bytes = 0;
    const bool is_set =
        !citation.failed && vp_set_blob(&tags[VP_GEO_KEYS], keys, sizeof keys) &&
        (code || vp_set_blob(&tags[VP_GEO_TEXTS], citation.text, (int64_t)citation.length + 1));
    free(citation.text);
    return is_set;
}
