/* Which columns measure's table has. */
#include "base/text.h"
#include "steps/measure/measure.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    bool is_whole;
} fields[VP_FIELDS] = {
    {"label", true},      {"size", true},  {"x", false},      {"y", false},     {"z", false},
    {"x_min", true},      {"x_max", true}, {"y_min", true},   {"y_max", true},  {"z_min", true},
    {"z_max", true},      {"edge", true},  {"major", false},  {"minor", false}, {"angle", false},
    {"perimeter", false}, {"area", false}, {"volume", false}, {"map_x", false}, {"map_y", false},
    {"mean", false},      {"std", false},  {"min", false},    {"max", false},   {"sum", false}};

/* scikit-image's names. */
static const char *const foreign[][2] = {{"centroid", "x"},
                                         {"bbox", "x_min"},
                                         {"num_pixels", "size"},
                                         {"axis_major_length", "major"},
                                         {"axis_minor_length", "minor"},
                                         {"orientation", "angle"},
                                         {"perimeter_crofton", "perimeter"},
                                         {"intensity_mean", "mean"},
                                         {"intensity_std", "std"},
                                         {"intensity_min", "min"},
                                         {"intensity_max", "max"}};

/* Takes the name before the next comma, and moves `text` past that, or to NULL. */
static vastpix_status take_field(const char **text, int *field, vastpix_error *error) {
    char name[64];
    const char *start = *text + strspn(*text, " "), *comma = strchr(start, ',');
    snprintf(name, sizeof name, "%.*s",
             (int)vp_min(comma ? comma - start : (int64_t)strlen(start), sizeof name), start);
    *text = comma ? comma + 1 : NULL;
    vp_speller speller = {.word = name};
    for (*field = 0; *field < VP_FIELDS; ++*field) {
        if (!strcmp(fields[*field].name, name))
            return VASTPIX_OK;
        vp_speller_offer(&speller, fields[*field].name);
    }
    for (size_t i = 0; i < VP_COUNT(foreign); i++)
        speller.best = strcmp(foreign[i][0], name) ? speller.best : foreign[i][1];
    return vp_usage(error, "there is no property '%s'; %s", name, vp_speller_hint(&speller));
}

vastpix_status vp_parse_properties(const vp_param *param, const char *text, vp_params *params,
                                   vastpix_error *error) {
    *(const char **)vp_param_field(param, params) = text;
    for (int field; text;)
        VP_TRY(take_field(&text, &field, error));
    return VASTPIX_OK;
}

/* NaN unless every axis has a spacing. A map's pixels may be sheared. */
static double sample_size(const vp_op *op, const vp_measuring *measuring) {
    const double *transform = measuring->transform;
    double size = 1;
    for (int axis = 0; axis < measuring->axes; axis++)
        size *= vp_spacing_along(op->placing, axis);
    const bool is_of_map =
        measuring->axes == 2 && op->placing->has_spacing_of_grid && vp_keeps_plane_axes(op->placing);
    return !(size > 0) ? NAN
           : is_of_map ? fabs(transform[1] * transform[5] - transform[2] * transform[4])
                       : size;
}

static bool lies_on_map(const vp_op *op) {
    return op->placing->grid && !op->placing->grid->is_fitted && vp_keeps_plane_axes(op->placing);
}

/* NULL if the input has all that the field needs. */
static const char *lack_of(const vp_op *op, const vp_measuring *measuring, int field) {
    const int axis = field < VP_BOUNDS ? field - VP_CENTROID : field < VP_EDGE ? (field - VP_BOUNDS) / 2 : 0;
    if (axis >= measuring->axes)
        return "that axis";
    if (field >= VP_MAJOR && field <= VP_AREA_FIELD && measuring->axes != 2)
        return "an image, and not a signal or a volume";
    if (field == VP_VOLUME && measuring->axes != 3)
        return "a volume";
    if ((field == VP_AREA_FIELD || field == VP_VOLUME) && isnan(measuring->sample_size))
        return "a spacing along each axis (size counts the samples)";
    if ((field == VP_MAP_X || field == VP_MAP_Y) && !lies_on_map(op))
        return "a georeferenced input";
    return field >= VP_MEAN && !op->has_other ? "intensities, which other= gives" : NULL;
}

typedef struct {
    vastpix_column *columns;
    int count, channels;
    vp_arena *arena;
} header;

static bool add_column(header *h, const char *name, int number, bool is_whole) {
    enum { MOST_LETTERS = 16 };
    char *own = vp_arena_alloc(h->arena, MOST_LETTERS, 1);
    if (own)
        snprintf(own, MOST_LETTERS, number ? "%s_%d" : "%s", name, number);
    h->columns[h->count++] = (vastpix_column){.name = own, .type = is_whole ? VASTPIX_I64 : VASTPIX_F64};
    return own;
}

static bool add_field(header *h, vp_measuring *measuring, int field) {
    if (measuring->columns[field] >= 0)
        return true;
    measuring->columns[field] = (short)h->count;
    measuring->has_outline |= field >= VP_MAJOR && field <= VP_PERIMETER;
    measuring->channels = field >= VP_MEAN ? h->channels : measuring->channels;
    const int count = field >= VP_MEAN ? h->channels : 1;
    bool is_added = true;
    for (int channel = 0; channel < count; channel++)
        is_added &= add_column(h, fields[field].name, count > 1 ? channel + 1 : 0, fields[field].is_whole);
    return is_added;
}

vastpix_status vp_choose_properties(vp_op *op, vp_measuring *measuring, vp_arena *arena,
                                    vastpix_error *error) {
    const vp_axes *batch = &op->placing->batch;
    header h = {.channels = op->has_other ? op->extras->shape.channels : 0, .arena = arena};
    if (!(h.columns =
              vp_arena_alloc(arena, VASTPIX_MAX_RANK + VP_FIELDS + (VP_FIELDS - VP_MEAN) * h.channels + 1,
                             sizeof *h.columns)))
        return vp_no_memory(error);
    if (lies_on_map(op))
        memcpy(measuring->transform, vp_placed_grid(op->placing, &op->input).transform,
               sizeof measuring->transform);
    measuring->sample_size = sample_size(op, measuring);
    memset(measuring->columns, -1, sizeof measuring->columns);
    bool is_complete = true;
    for (; op->input.batch && measuring->batch_rank < batch->rank; measuring->batch_rank++) {
        const vp_axis *axis = &batch->at[measuring->batch_rank];
        measuring->batch_lengths[measuring->batch_rank] = vp_max(axis->length, 1);
        is_complete &= add_column(&h, (char[]){axis->name, 0}, 0, true);
    }
    is_complete &= add_field(&h, measuring, VP_LABEL);
    const char *wanted = vp_measure_of(op)->properties;
    for (int field = 0; !wanted && field < VP_FIELDS; field++)
        is_complete &= lack_of(op, measuring, field) || add_field(&h, measuring, field);
    for (int field; wanted;) {
        VP_TRY(take_field(&wanted, &field, error));
        if (lack_of(op, measuring, field))
            return vp_usage(error, "the property %s needs %s; leave it out", fields[field].name,
                            lack_of(op, measuring, field));
        is_complete &= add_field(&h, measuring, field);
    }
    op->columns = h.columns;
    op->output = (vastpix_shape){
        .width = h.count, .height = 1, .channels = 1, .type = VASTPIX_F64, .batch = op->input.batch};
    return is_complete ? VASTPIX_OK : vp_no_memory(error);
}
