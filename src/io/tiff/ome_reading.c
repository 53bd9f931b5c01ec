/* OME's XML has an Image for each series. Its Pixels give the sizes, and its TiffData say which directories
 * of which files hold its planes. */
#include "base/number.h"
#include "base/system.h"
#include "io/path.h"
#include "io/tiff/conventions.h"

#include <expat.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DEPTH = 64, NAME_BYTES = 256 };
/* How deep the elements are. Those of the last level are within a TiffData. */
enum { OME_LEVEL = 1, IMAGE_LEVEL, PIXELS_LEVEL, PLANES_LEVEL, FILE_LEVEL };

typedef struct {
    const char *name;
    uint32_t colour; /* red, green, blue and alpha, from the top */
    bool has_colour;
} channel;

typedef struct {
    vp_declaration *declaration;
    XML_Parser parser;
    vastpix_error *error;             /* its status is set once parsing has been stopped */
    const char *path[FILE_LEVEL + 1]; /* the names of the known elements that are open; else "" */
    int depth;
    char own_uuid[NAME_BYTES],
        elsewhere[NAME_BYTES]; /* the latter names the file that has the whole description */
    bool is_borrowed;          /* that is what is being parsed */
    const char *left_out;
    int64_t next_directory; /* for an image that does not say */

    /* Of the image that is open. */
    vp_series series;
    char order[4]; /* of Z, C and T, fastest first */
    int64_t sizes[3], samples;
    vp_axis plane[2], z, t;
    vp_blob channels, runs;
    char file[NAME_BYTES], uuid[NAME_BYTES]; /* of the last TiffData */
} ome_reader;

static void stop(ome_reader *reader, const char *why) {
    if (reader->error->status)
        return;
    if (why)
        vp_description_misfits("OME", why, reader->error);
    else
        reader->error->status = vp_no_memory(reader->error);
    XML_StopParser(reader->parser, XML_FALSE);
}

static const char *text_of(const char **attributes, const char *key, const char *otherwise) {
    for (; *attributes; attributes += 2)
        if (!strcmp(*attributes, key))
            return attributes[1];
    return otherwise;
}

static double number_of(const char **attributes, const char *key, double otherwise) {
    double number;
    return vp_parse_number(text_of(attributes, key, ""), &number) ? number : otherwise;
}

static int64_t count_of(const char **attributes, const char *key, int64_t otherwise) {
    return (int64_t)fmin(fmax(number_of(attributes, key, (double)otherwise), 0), UINT32_MAX);
}

static const char *keep(ome_reader *reader, const char *text) {
    const char *kept = text ? vp_keep_text(&reader->declaration->list->arena, text) : NULL;
    if (text && !kept)
        stop(reader, NULL);
    return kept;
}

static vp_axis axis_of(const char **attributes, char name, const char *size, const char *spacing) {
    char unit[32];
    snprintf(unit, sizeof unit, "%sUnit", spacing);
    vp_axis axis = {.name = name, .length = count_of(attributes, size, 1)};
    const char *symbol = text_of(attributes, unit, name == 't' ? "s" : "\u00B5m");
    vp_set_spacing(&axis, number_of(attributes, spacing, 0),
                   strcmp(symbol, "reference frame") != 0 ? symbol : "");
    return axis;
}

static int64_t *size_along(ome_reader *reader, char letter) {
    return &reader->sizes[strchr(reader->order, letter) - reader->order];
}

static void start_pixels(ome_reader *reader, const char **attributes) {
    const char *order = text_of(attributes, "DimensionOrder", "");
    if (strlen(order) != 5 || !strchr(order + 2, 'Z') || !strchr(order + 2, 'C') || !strchr(order + 2, 'T')) {
        stop(reader, "it has no valid DimensionOrder");
        return;
    }
    memcpy(reader->order, order + 2, sizeof reader->order);
    reader->plane[0] = axis_of(attributes, 'y', "SizeY", "PhysicalSizeY");
    reader->plane[1] = axis_of(attributes, 'x', "SizeX", "PhysicalSizeX");
    reader->z = axis_of(attributes, 'z', "SizeZ", "PhysicalSizeZ");
    reader->t = axis_of(attributes, 't', "SizeT", "TimeIncrement");
    *size_along(reader, 'Z') = reader->z.length;
    *size_along(reader, 'T') = reader->t.length;
    *size_along(reader, 'C') = count_of(attributes, "SizeC", 1);
    reader->samples = reader->channels.bytes = reader->runs.bytes = 0;
}

/* SizeC counts the samples of a pixel too. Without a word on those, the first page tells. */
static void settle_samples(ome_reader *reader, int64_t declared) {
    if (reader->samples)
        return;
    const int64_t samples =
        declared ? declared : vp_short_tag(reader->declaration->file.tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    reader->samples = samples && *size_along(reader, 'C') % samples == 0 ? samples : 1;
    *size_along(reader, 'C') /= reader->samples;
}

static void take_channel(ome_reader *reader, const char **attributes) {
    static const char *const settings[] = {"ExcitationWavelength", "EmissionWavelength", "Fluor",
                                           "PinholeSize"};
    const double colour = number_of(attributes, "Color", NAN);
    const bool has_colour = fabs(colour) <= UINT32_MAX;
    const channel found = {keep(reader, text_of(attributes, "Name", NULL)),
                           has_colour ? (uint32_t)(int64_t)colour : UINT32_MAX, has_colour};
    settle_samples(reader, count_of(attributes, "SamplesPerPixel", 0));
    if (!vp_append_blob(&reader->channels, &found, sizeof found))
        stop(reader, NULL);
    for (size_t i = 0; i < VP_COUNT(settings); i++)
        if (text_of(attributes, settings[i], NULL))
            reader->left_out = "OME's notes on the acquisition";
}

static int64_t plane_count(const ome_reader *reader) {
    return vp_mul(vp_mul(reader->sizes[0], reader->sizes[1]), reader->sizes[2]);
}

/* Without a count, a run has one plane if it names a directory; else it goes on until the next. */
static void take_run(ome_reader *reader, const char **attributes) {
    settle_samples(reader, 0);
    vp_page_run run = {.directory = count_of(attributes, "IFD", 0),
                       .count = count_of(attributes, "PlaneCount",
                                         count_of(attributes, "NumPlanes",
                                                  text_of(attributes, "IFD", NULL) ? 1 : UINT32_MAX))};
    for (int i = 2; i >= 0; i--) {
        const int64_t index = count_of(attributes, (char[]){'F', 'i', 'r', 's', 't', reader->order[i], 0}, 0);
        run.first = vp_add(vp_mul(run.first, reader->sizes[i]), index);
        if (index >= reader->sizes[i])
            stop(reader, "a plane lies outside its image");
    }
    *reader->file = *reader->uuid = '\0';
    if (!vp_append_blob(&reader->runs, &run, sizeof run))
        stop(reader, NULL);
}

/* A description may name files in its own folder and below, but nowhere else. */
static bool stays_in_folder(const char *name) {
    return *name && *name != '/' && strncmp(name, "../", 3) != 0 && !strstr(name, "/../");
}

static void end_run(ome_reader *reader) {
    vp_page_run *run = (vp_page_run *)((char *)reader->runs.data + reader->runs.bytes) - 1;
    const char *path = reader->declaration->reader->source->path,
               *own_name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *before = run != reader->runs.data ? run[-1].file : NULL;
    const bool is_own = *reader->own_uuid && strstr(reader->uuid, reader->own_uuid);
    if (!is_own && *reader->file && strcmp(reader->file, own_name) != 0)
        run->file = before && !strcmp(before, reader->file) ? before : keep(reader, reader->file);
}

static int compare_runs(const void *a, const void *b) {
    const int64_t one = ((const vp_page_run *)a)->first, other = ((const vp_page_run *)b)->first;
    return (one > other) - (one < other);
}

/* Puts the runs in order, and joins those that go on where the one before ends. */
static void take_runs(ome_reader *reader) {
    vp_page_run *runs = reader->runs.data;
    const int64_t given = reader->runs.bytes / (int64_t)sizeof *runs, planes = plane_count(reader);
    int64_t count = 0, covered = 0;
    qsort(runs, given, sizeof *runs, compare_runs);
    for (int64_t i = 0; i < given; i++) {
        vp_page_run run = runs[i], *last = runs + vp_max(count - 1, 0);
        if (!(run.count = vp_min(run.count, (i + 1 < given ? runs[i + 1].first : planes) - run.first)))
            continue;
        if (count && last->file == run.file && last->directory + last->count == run.directory)
            last->count += run.count;
        else
            runs[count++] = run;
        covered += run.count;
    }
    vp_page_run *kept = vp_arena_alloc(&reader->declaration->list->arena, count + 1, sizeof *kept);
    if (!kept || !planes || covered != planes)
        stop(reader, kept ? "some planes of an image are in no file" : NULL);
    else
        reader->series.runs = memcpy(kept, runs, count * sizeof *kept);
    reader->series.run_count = count;
}

static void take_channels(ome_reader *reader) {
    vp_series *series = &reader->series;
    vp_arena *arena = &reader->declaration->list->arena;
    const channel *channels = reader->channels.data;
    const int64_t count = reader->channels.bytes / (int64_t)sizeof *channels;
    bool has_names = false, has_colours = false;
    for (int64_t c = 0; c < count && count == vp_series_channels(series) && reader->samples == 1; c++) {
        has_names |= channels[c].name != NULL;
        has_colours |= channels[c].has_colour;
    }
    if ((has_names && !(series->channel_names = vp_arena_alloc(arena, count, sizeof(char *)))) ||
        (has_colours && !(series->display_tables = vp_arena_alloc(arena, count, sizeof(vp_display_table))))) {
        stop(reader, NULL);
        return;
    }
    series->is_composite = has_colours && count > 1;
    for (int64_t c = 0; c < count; c++) {
        if (has_names)
            series->channel_names[c] = channels[c].name ? channels[c].name : "";
        if (has_colours)
            vp_set_display_colour(series->display_tables[c], channels[c].colour >> 8);
    }
}

static void end_pixels(ome_reader *reader) {
    vp_axes *axes = &reader->series.axes;
    settle_samples(reader, 0);
    if (!reader->runs.bytes &&
        !vp_append_blob(&reader->runs,
                        &(vp_page_run){.count = plane_count(reader), .directory = reader->next_directory},
                        sizeof(vp_page_run))) {
        stop(reader, NULL);
        return;
    }
    reader->next_directory = vp_add(reader->next_directory, plane_count(reader));
    *axes = (vp_axes){0};
    for (int i = 2; i >= 0; i--) {
        const vp_axis channels = {.name = reader->samples > 1 ? VP_OUTER_CHANNELS : 'c',
                                  .length = reader->sizes[i]};
        if (reader->sizes[i] > 1)
            vp_add_axis(axes, reader->order[i] == 'Z'   ? reader->z
                              : reader->order[i] == 'T' ? reader->t
                                                        : channels);
    }
    vp_add_axis(axes, reader->plane[0]);
    vp_add_axis(axes, reader->plane[1]);
    vp_add_outer_axis(axes, 'c', reader->samples, 0, NULL);
    take_runs(reader);
    take_channels(reader);
    if (!reader->error->status && !vp_add_series(reader->declaration->list, &reader->series))
        stop(reader, NULL);
}

/* The name, if it is one that is read at this place; else "". */
static const char *known_element(const ome_reader *reader, const char *name) {
    static const char *const known[][2] = {
        {"", "OME"},           {"OME", "Image"},       {"OME", "BinaryOnly"}, {"Image", "Pixels"},
        {"Pixels", "Channel"}, {"Pixels", "TiffData"}, {"TiffData", "UUID"},  {"Channel", "LightPath"}};
    name = strchr(name, ':') ? strchr(name, ':') + 1 : name;
    for (size_t i = reader->depth > OME_LEVEL; i < VP_COUNT(known) && reader->depth <= FILE_LEVEL; i++)
        if (!strcmp(known[i][1], name) && !strcmp(known[i][0], reader->path[reader->depth - 1]))
            return known[i][1];
    return "";
}

static bool is_in(const ome_reader *reader, const char *element) {
    return !reader->error->status && reader->depth <= FILE_LEVEL &&
           !strcmp(reader->path[reader->depth], element);
}

static void on_start(void *state, const char *name, const char **attributes) {
    ome_reader *reader = state;
    if (++reader->depth > MOST_DEPTH)
        stop(reader, "its elements are nested over 64 deep");
    if (reader->depth <= FILE_LEVEL)
        reader->path[reader->depth] = known_element(reader, name);
    if (is_in(reader, "OME") && !reader->is_borrowed)
        snprintf(reader->own_uuid, NAME_BYTES, "%s", text_of(attributes, "UUID", ""));
    if (is_in(reader, "BinaryOnly"))
        snprintf(reader->elsewhere, NAME_BYTES, "%s", text_of(attributes, "MetadataFile", ""));
    if (is_in(reader, "UUID"))
        snprintf(reader->file, NAME_BYTES, "%s", text_of(attributes, "FileName", ""));
    if (is_in(reader, "Image"))
        reader->series =
            (vp_series){.convention = VP_OME, .name = keep(reader, text_of(attributes, "Name", NULL))};
    if (is_in(reader, "Pixels"))
        start_pixels(reader, attributes);
    if (is_in(reader, "Channel"))
        take_channel(reader, attributes);
    if (is_in(reader, "TiffData"))
        take_run(reader, attributes);
    if (is_in(reader, ""))
        reader->left_out = "OME's notes on the acquisition";
}

static void on_end(void *state, const char *name) {
    (void)name;
    ome_reader *reader = state;
    if (is_in(reader, "TiffData"))
        end_run(reader);
    if (is_in(reader, "Pixels"))
        end_pixels(reader);
    reader->depth--;
}

static void on_text(void *state, const char *text, int length) {
    ome_reader *reader = state;
    if (is_in(reader, "UUID"))
        strncat(reader->uuid, text, vp_min(length, NAME_BYTES - 1 - (int64_t)strlen(reader->uuid)));
}

/* Entities could make a small text huge. */
static void on_doctype(void *state, const char *name, const char *system_id, const char *public_id,
                       int has_subset) {
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    stop(state, "it has a DOCTYPE");
}

static vastpix_status parse(ome_reader *reader, const char *text) {
    text += strspn(text, " \t\r\n");
    if (!(reader->parser = XML_ParserCreate(NULL)))
        return vp_no_memory(reader->error);
    XML_SetUserData(reader->parser, reader);
    XML_SetElementHandler(reader->parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader->parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader->parser, on_doctype);
    if (XML_Parse(reader->parser, text, (int)vp_min((int64_t)strlen(text), VP_MAX_METADATA_BYTES),
                  XML_TRUE) != XML_STATUS_OK) {
        const enum XML_Error code = XML_GetErrorCode(reader->parser);
        stop(reader, code == XML_ERROR_NO_MEMORY ? NULL : XML_ErrorString(code));
    }
    XML_ParserFree(reader->parser);
    return reader->error->status;
}

/* That is a TIFF, or bare XML. */
static vastpix_status parse_file(ome_reader *reader, vp_tiff *file) {
    if (vp_open_tiff(file, "rmcD"))
        return parse(reader, vp_text_tag(file->tiff, TIFFTAG_IMAGEDESCRIPTION));
    VP_TRY(vp_check_metadata_bytes(file->length, reader->error));
    char *text = calloc(file->length + 1, 1);
    const vastpix_status status = !text ? vp_no_memory(reader->error)
                                  : vp_read_at(file->descriptor, text, file->length, 0)
                                      ? parse(reader, text)
                                      : vp_read_failed(reader->error);
    free(text);
    return status;
}

static vastpix_status parse_elsewhere(ome_reader *reader) {
    char *path = vp_beside(reader->declaration->reader->source->path, reader->elsewhere), why[2 * NAME_BYTES];
    if (!path)
        return vp_no_memory(reader->error);
    vp_tiff file = {.descriptor = stays_in_folder(reader->elsewhere)
                                      ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                                      : -1};
    free(path);
    snprintf(why, sizeof why, "it is kept in %s, which is not in this folder", reader->elsewhere);
    if (file.descriptor < 0)
        return vp_description_misfits("OME", why, reader->error);
    file.length = vp_max(lseek(file.descriptor, 0, SEEK_END), 0);
    reader->is_borrowed = true;
    const vastpix_status status = parse_file(reader, &file);
    vp_close_tiff(&file);
    close(file.descriptor);
    return status;
}

/* A description that names one file only is about its own, which has been renamed. */
static bool names_one_file(const vp_series_list *list) {
    const char *first = vp_series_at(list, 0)->runs->file;
    for (const vp_series *series = vp_series_at(list, 0); series < vp_series_at(list, list->count); series++)
        for (const vp_page_run *run = series->runs; run < series->runs + series->run_count; run++)
            if (!first || !run->file || strcmp(run->file, first) != 0)
                return false;
    return true;
}

/* Leaves out images that are overviews. */
static vastpix_status check_series(const ome_reader *reader) {
    vp_series_list *list = reader->declaration->list;
    const vp_tiff_reader *tiff = reader->declaration->reader;
    const bool is_renamed = !reader->is_borrowed && names_one_file(list);
    int64_t kept = 0, own_pages = 0;
    for (int64_t i = 0; i < list->count; i++) {
        vp_series *series = vp_series_at(list, i);
        bool is_overview = false;
        for (vp_page_run *run = (vp_page_run *)series->runs; run < series->runs + series->run_count; run++) {
            run->file = is_renamed ? NULL : run->file;
            if (run->file && !stays_in_folder(run->file))
                return vp_description_misfits("OME", "it names a file outside its folder", reader->error);
            if (run->file)
                continue;
            if (run->directory + run->count > tiff->chain_length)
                return vp_description_misfits("OME", "it has more planes than the file has pages",
                                              reader->error);
            is_overview = vp_tiff_page_at(tiff->source, run->directory) < 0;
            own_pages += is_overview ? 0 : run->count;
        }
        series->left_out = reader->left_out;
        if (!is_overview)
            *vp_series_at(list, kept++) = *series;
    }
    list->count = kept;
    const vp_source *source = tiff->source;
    TIFF *page = reader->declaration->file.tiff;
    const vp_axes *axes = &vp_series_at(list, 0)->axes;
    if (source->page_count == 1 && kept == 1 &&
        (vp_axis_length(axes, 'x') != vp_long_tag(page, TIFFTAG_IMAGEWIDTH, 0) ||
         vp_axis_length(axes, 'y') != vp_long_tag(page, TIFFTAG_IMAGELENGTH, 0)))
        return vp_description_misfits("OME", "it gives another size than the page has", reader->error);
    if (own_pages < source->page_count && !source->pages_differ)
        return vp_description_misfits("OME", "it has fewer planes than the file has pages", reader->error);
    if (own_pages < source->page_count)
        tiff->source->unread = "the pages that its OME description leaves out";
    return VASTPIX_OK;
}

vastpix_status vp_read_ome(vp_declaration *declaration, vastpix_error *error) {
    vp_source *source = declaration->reader->source;
    vp_series_list *list = declaration->list;
    vastpix_error failure = {0};
    ome_reader reader = {.declaration = declaration, .error = &failure, .path = {""}};
    if (!parse(&reader, declaration->description) && *reader.elsewhere && !list->count)
        parse_elsewhere(&reader);
    if (!failure.status && list->count)
        check_series(&reader);
    free(reader.channels.data);
    free(reader.runs.data);
    /* Programs that save one plane of a stack may copy its description. A single page leaves no doubt. */
    if (failure.status == VASTPIX_ERROR_FILE && source->page_count == 1 && !*reader.elsewhere) {
        list->count = 0;
        source->extras = "its OME description";
        vp_warn(source->request.listener, source->path,
                "its OME description does not fit its one page, and is ignored");
        return VASTPIX_OK;
    }
    if (failure.status)
        *error = failure;
    return failure.status;
}
