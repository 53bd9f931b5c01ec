/* ImageJ's description is lines of KEY=VALUE. The pages go through the channels first, then z, then time.
 * Labels and display tables are blocks of a tag of its own, and a second tag has their sizes. */
#include "base/number.h"
#include "base/system.h"
#include "io/bands.h"
#include "io/tiff/conventions.h"
#include "io/tiff/tags.h"

#include <float.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const vp_private_tag sizes_tag = {50838, TIFF_LONG, "IJMetadataByteCounts"},
                            blocks_tag = {50839, TIFF_BYTE, "IJMetadata"};
/* The first block is the signature, and then a kind and a count for each run of the others. */
enum { SIGNATURE = 0x494A494A, LABELS = 0x6C61626C, TABLES = 0x6C757473, RANGES = 0x72616E67 };

typedef struct {
    char text[96];
} value;

/* "" if there is no such key. */
static value value_of(const char *description, const char *key) {
    char start[24];
    value found = {""};
    const int length = snprintf(start, sizeof start, "\n%s=", key);
    const char *line = strstr(description, start);
    if (line)
        snprintf(found.text, sizeof found.text, "%.*s",
                 (int)vp_min((int64_t)strcspn(line + length, "\r\n"), sizeof found.text), line + length);
    return found;
}

static double number_of(const char *description, const char *key) {
    double number;
    return vp_parse_number(value_of(description, key).text, &number) ? number : 0;
}

static int64_t count_of(const char *description, const char *key) {
    return (int64_t)fmin(fmax(number_of(description, key), 1), INT32_MAX);
}

/* Letters outside ASCII are escaped as in JSON, or else are Latin-1. A unit of "pixel" is none. */
static value unit_of(const vp_declaration *declaration, const char *key, value otherwise) {
    value unit = value_of(declaration->description, key);
    if (!*unit.text)
        return otherwise;
    char quoted[sizeof unit + 2];
    snprintf(quoted, sizeof quoted, "\"%s\"", unit.text);
    json_t *json = json_loads(quoted, JSON_DECODE_ANY, NULL);
    const char *text = json ? json_string_value(json)
                            : vp_recode(&declaration->list->arena, "ISO-8859-1", "UTF-8", unit.text,
                                        &(int64_t){(int64_t)strlen(unit.text)});
    snprintf(unit.text, sizeof unit.text, "%s", text && strncmp(text, "pixel", 5) != 0 ? text : "");
    json_decref(json);
    return unit;
}

/* The tag has the pixels in a unit, as a float. This is the shortest decimal that would give it. */
static double spacing_of_tag(TIFF *tiff, uint32_t tag) {
    float resolution = 1;
    TIFFGetField(tiff, tag, &resolution);
    for (int digits = 0; digits < 8 && resolution > 0 && isfinite(resolution); digits++) {
        const double scale = pow(10, fmax(digits + ceil(log10((double)resolution)), 0)),
                     spacing = round(scale / resolution) / scale;
        if (fabs(spacing * resolution - 1) <= FLT_EPSILON)
            return spacing;
    }
    return 1.0 / resolution;
}

static void set_spacing(vp_axes *axes, char name, double spacing, value unit) {
    if (vp_find_axis(axes, name) >= 0 && (*unit.text || spacing != 1))
        vp_set_spacing(&axes->at[vp_find_axis(axes, name)], spacing, unit.text);
}

static void read_spacing(const vp_declaration *declaration, vp_axes *axes) {
    TIFF *tiff = declaration->file.tiff;
    const value unit = unit_of(declaration, "unit", (value){""});
    if (*unit.text || vp_short_tag(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH) == RESUNIT_NONE) {
        set_spacing(axes, 'x', spacing_of_tag(tiff, TIFFTAG_XRESOLUTION), unit);
        set_spacing(axes, 'y', spacing_of_tag(tiff, TIFFTAG_YRESOLUTION),
                    unit_of(declaration, "yunit", unit));
    }
    set_spacing(axes, 'z', fabs(number_of(declaration->description, "spacing")),
                unit_of(declaration, "zunit", unit));
    set_spacing(axes, 't', number_of(declaration->description, "finterval"),
                unit_of(declaration, "tunit", (value){"sec"}));
}

typedef struct {
    const uint8_t *data;
    const uint32_t *sizes;
    int64_t count;
} block_run;

/* Labels are the channels' names if they repeat with the channels. False if they are something else. */
static bool read_labels(const vp_declaration *declaration, block_run run, vp_series *series) {
    const int64_t channels = vp_series_channels(series);
    if (run.count < channels || series->axes.at[series->axes.rank - 1].name == 'c')
        return false;
    int64_t period = 0;
    for (int64_t i = 0, at = 0; i < run.count; at += run.sizes[i++]) {
        period = i <= channels ? at : period;
        if (i >= channels && (run.sizes[i] != run.sizes[i - channels] ||
                              memcmp(run.data + at, run.data + at - period, run.sizes[i]) != 0))
            return false;
    }
    vp_arena *arena = &declaration->list->arena;
    const char **names = vp_arena_alloc(arena, channels, sizeof *names);
    for (int64_t i = 0; names && i < channels; run.data += run.sizes[i++])
        if (!(names[i] = vp_recode(arena, TIFFIsBigEndian(declaration->file.tiff) ? "UTF-16BE" : "UTF-16LE",
                                   "UTF-8", run.data, &(int64_t){run.sizes[i]})))
            return false;
    return (series->channel_names = names);
}

static bool read_tables(const vp_declaration *declaration, block_run run, vp_series *series) {
    for (int64_t i = 0; i < run.count; i++)
        if (run.sizes[i] != sizeof(vp_display_table))
            return false;
    if (run.count != vp_series_channels(series) ||
        !(series->display_tables =
              vp_arena_alloc(&declaration->list->arena, run.count, sizeof(vp_display_table))))
        return false;
    memcpy(series->display_tables, run.data, run.count * sizeof(vp_display_table));
    return true;
}

static void read_blocks(const vp_declaration *declaration, vp_series *series) {
    TIFF *tiff = declaration->file.tiff;
    const bool big_endian = TIFFIsBigEndian(tiff);
    void *sizes, *blocks;
    int64_t left = vp_find_tag(tiff, &sizes_tag, &sizes), bytes = vp_find_tag(tiff, &blocks_tag, &blocks);
    block_run run = {.data = blocks, .sizes = sizes};
    for (int64_t i = 0; i < left; i++)
        bytes -= run.sizes[i];
    if (!left-- || bytes < 0 || *run.sizes < 4 || vp_get_bytes(blocks, 4, big_endian) != SIGNATURE)
        return;
    const uint8_t *const end = run.data += *run.sizes++;
    for (const uint8_t *head = (uint8_t *)blocks + 4; head + 8 <= end; head += 8) {
        const uint64_t kind = vp_get_bytes(head, 4, big_endian);
        run.count = vp_min((int64_t)vp_get_bytes(head + 4, 4, big_endian), left);
        if (!(kind == LABELS   ? read_labels(declaration, run, series)
              : kind == TABLES ? read_tables(declaration, run, series)
                               : kind == RANGES))
            series->left_out = "ImageJ's notes, slice labels or overlays";
        for (left -= run.count; run.count--;)
            run.data += *run.sizes++;
    }
}

bool vp_read_imagej_scale(const char *description, int bands, vp_metadata *metadata) {
    if (strncmp(description, "ImageJ=", 7) != 0 || strcmp(value_of(description, "cf").text, "0") != 0)
        return true;
    vp_string items = {0};
    for (int band = 0; band < bands; band++) {
        vp_append_band_note(&items, "OFFSET", band, "offset", value_of(description, "c0").text);
        vp_append_band_note(&items, "SCALE", band, "scale", value_of(description, "c1").text);
    }
    return vp_set_band_notes(&metadata->band_notes, &items, true);
}

/* The lines about the function from stored values to true ones. False if memory ran out. */
static bool read_calibration(const vp_declaration *declaration, vp_series *series) {
    vp_string lines = {0};
    for (const char *line = declaration->description; (line = strchr(line, '\n')) && *++line;)
        if ((line[0] == 'c' && (line[1] == 'f' || vp_is_digit(line[1])) && line[2] == '=') ||
            !strncmp(line, "vunit=", 6) || !strncmp(line, "zeroclip=", 9))
            vp_append(&lines, "%.*s\n", (int)strcspn(line, "\r\n"), line);
    const bool is_kept =
        !lines.failed &&
        (!lines.text || (series->calibration = vp_keep_text(&declaration->list->arena, lines.text)));
    free(lines.text);
    return is_kept;
}

/* ImageJ gives deeper samples a colour map of 256 entries, which libtiff drops. */
static void read_short_colour_map(const vp_declaration *declaration, vp_series *series) {
    const vp_tiff *file = &declaration->file;
    uint8_t shades[sizeof(vp_display_table)][2];
    vp_tiff_entry entry;
    if (vp_series_channels(series) > 1 || series->display_tables ||
        vp_short_tag(file->tiff, TIFFTAG_BITSPERSAMPLE, 1) <= 8 ||
        !vp_find_entry(file, TIFFTAG_COLORMAP, 0, &entry) || entry.count != sizeof(vp_display_table) ||
        !vp_read_at(file->descriptor, shades, sizeof shades, entry.offset))
        return;
    series->display_tables = vp_arena_alloc(&declaration->list->arena, 1, sizeof(vp_display_table));
    for (size_t i = 0; series->display_tables && i < VP_COUNT(shades); i++)
        ((uint8_t *)series->display_tables)[i] = shades[i][!TIFFIsBigEndian(file->tiff)];
}

vastpix_status vp_read_imagej(vp_declaration *declaration, vastpix_error *error) {
    const char *description = declaration->description;
    vp_source *source = declaration->reader->source;
    TIFF *tiff = declaration->file.tiff;
    const int64_t channels = count_of(description, "channels"), frames = count_of(description, "frames"),
                  pages = source->page_count;
    const bool is_numbered = channels * frames == 1 && !number_of(description, "spacing");
    const int64_t slices = channels * frames == 1 && (is_numbered || count_of(description, "images") == pages)
                               ? pages
                               : count_of(description, "slices");
    if (source->pages_differ && is_numbered)
        return VASTPIX_OK;
    if (pages > 1 && vp_mul(channels * frames, slices) != pages)
        return vp_description_misfits("ImageJ", "its channels, slices and frames do not add up to the pages",
                                      error);
    vp_series series = {.convention = VP_IMAGEJ,
                        .is_composite = !strcmp(value_of(description, "mode").text, "composite")};
    if (pages > 1) {
        vp_add_outer_axis(&series.axes, 't', frames, 0, NULL);
        vp_add_outer_axis(&series.axes, is_numbered ? 'n' : 'z', slices, 0, NULL);
        vp_add_outer_axis(&series.axes,
                          vp_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) > 1 ? VP_OUTER_CHANNELS : 'c',
                          channels, 0, NULL);
    }
    vp_add_page_axes(&series.axes, tiff);
    read_spacing(declaration, &series.axes);
    if (strstr(description, "origin="))
        series.left_out = "ImageJ's origin";
    read_blocks(declaration, &series);
    read_short_colour_map(declaration, &series);
    if (!read_calibration(declaration, &series))
        return vp_no_memory(error);
    series.has_display =
        series.display_tables || source->metadata.colour_table.bytes || source->metadata.is_min_white;
    if (vp_says_more_than_pages(&series))
        return vp_add_series(declaration->list, &series) ? VASTPIX_OK : vp_no_memory(error);
    if (series.left_out)
        source->extras = series.left_out;
    return VASTPIX_OK;
}

static const vp_axis *axis_of(const vp_series *series, int name) {
    static const vp_axis none = {.length = 1};
    const int place = vp_find_axis(&series->axes, name);
    return place < 0 ? &none : &series->axes.at[place];
}

static void write_unit(vp_string *description, const char *key, const vp_axis *axis) {
    const bool is_micron = !strcmp(axis->unit, "\u00B5m") || !strcmp(axis->unit, "\u03BCm");
    json_t *json = json_string(is_micron ? "um" : *axis->unit ? axis->unit : "pixel");
    char *quoted = json_dumps(json, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    if (quoted)
        vp_append(description, "%s=%.*s\n", key, (int)strlen(quoted) - 2, quoted + 1);
    description->failed |= !quoted;
    free(quoted);
    json_decref(json);
}

static void write_number(vp_string *description, const char *key, double number) {
    char text[VP_NUMBER_LENGTH];
    vp_format_number(text, number, VASTPIX_F64);
    vp_append(description, "%s=%s\n", key, text);
}

static bool write_spacing(const vp_series *series, TIFF *tiff, vp_string *description) {
    const vp_axis *x = axis_of(series, 'x'), *y = axis_of(series, 'y'), *z = axis_of(series, 'z'),
                  *t = axis_of(series, 't');
    /* Slices alone would not be a volume without a spacing. */
    const bool has_z = z->spacing > 0 || (z->length > 1 && z->length == vp_page_count(&series->axes));
    if (*x->unit)
        write_unit(description, "unit", x);
    if (strcmp(y->unit, x->unit) != 0)
        write_unit(description, "yunit", y);
    if (has_z && strcmp(z->unit, x->unit) != 0)
        write_unit(description, "zunit", z);
    if (has_z)
        write_number(description, "spacing", z->spacing > 0 ? z->spacing : 1);
    if (t->spacing > 0)
        write_number(description, "finterval", t->spacing);
    if (t->spacing > 0 && strcmp(t->unit, "sec") != 0)
        write_unit(description, "tunit", t);
    return !(x->spacing > 0 || y->spacing > 0) ||
           (TIFFSetField(tiff, TIFFTAG_XRESOLUTION, x->spacing > 0 ? 1 / x->spacing : 1) &&
            TIFFSetField(tiff, TIFFTAG_YRESOLUTION, y->spacing > 0 ? 1 / y->spacing : 1) &&
            TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE));
}

static bool add_block(vp_blob *sizes, vp_blob *blocks, const void *data, int64_t bytes) {
    return data && vp_append_blob(sizes, &(uint32_t){(uint32_t)bytes}, sizeof(uint32_t)) &&
           vp_append_blob(blocks, data, bytes);
}

static bool write_blocks(const vp_series *series, TIFF *tiff) {
    const int64_t channels = vp_series_channels(series),
                  labels = series->channel_names ? vp_page_count(&series->axes) : 0,
                  tables = series->display_tables ? channels : 0;
    const uint32_t head[] = {SIGNATURE, labels ? LABELS : TABLES, (uint32_t)(labels ? labels : tables),
                             TABLES, (uint32_t)tables};
    vp_blob sizes = {0}, blocks = {0};
    vp_arena arena;
    vp_arena_init(&arena);
    bool set = add_block(&sizes, &blocks, head, labels && tables ? 20 : 12);
    for (int64_t i = 0; set && i < labels; i++) {
        int64_t bytes = (int64_t)strlen(series->channel_names[i % channels]);
        const char *label =
            vp_recode(&arena, "UTF-8", "UTF-16LE", series->channel_names[i % channels], &bytes);
        set = add_block(&sizes, &blocks, label, bytes);
        vp_arena_clear(&arena);
    }
    for (int64_t i = 0; set && i < tables; i++)
        set = add_block(&sizes, &blocks, series->display_tables[i], sizeof(vp_display_table));
    set = set && vp_set_tag(tiff, &sizes_tag, &sizes) && vp_set_tag(tiff, &blocks_tag, &blocks);
    free(sizes.data);
    free(blocks.data);
    return set;
}

bool vp_write_imagej(const vp_series *series, TIFF *tiff, vp_string *description) {
    static const char names[] = "cwznt", *const keys[] = {"channels", "channels", "slices", "slices",
                                                          "frames"};
    const int outer = vp_outer_rank(&series->axes);
    int counted = 0;
    bool has_channels = false;
    vp_append(description, "ImageJ=1.11a\nimages=%" PRId64 "\n", vp_page_count(&series->axes));
    for (int i = outer - 1; i >= 0; i--) {
        const vp_axis *axis = &series->axes.at[i];
        const char *key = keys[strchr(names, axis->name) - names];
        if (axis->length > 1)
            vp_append(description, "%s=%" PRId64 "\n", key, axis->length);
        counted += axis->length > 1;
        has_channels |= axis->length > 1 && key[0] == 'c';
    }
    if (counted > 1 || has_channels)
        vp_append(description, "hyperstack=true\n");
    if (has_channels)
        vp_append(description, "mode=%s\n",
                  series->is_composite     ? "composite"
                  : series->display_tables ? "color"
                                           : "grayscale");
    if (series->calibration)
        vp_append(description, "%s", series->calibration);
    return write_spacing(series, tiff, description) &&
           (!(series->channel_names || series->display_tables) || write_blocks(series, tiff));
}
