/* Rasters that GDAL reads. Each worker has a dataset of its own, because those are not for sharing. */
#include "base/number.h"
#include "base/system.h"
#include "base/text.h"
#include "io/bands.h"
#include "io/chunks/source.h"
#include "io/encoding.h"
#include "io/foreign/foreign.h"
#include "io/foreign/gdal_library.h"

#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* None of these follows a name or an address that a file holds, as VRT, WMS, HFA or ISIS would. */
static const char *const drivers[] = {"JP2OpenJPEG", "ENVI",    "EHdr",    "netCDF", "FITS",
                                      "NITF",        "GRIB",    "AAIGrid", "GSBG",   "GS7BG",
                                      "SAGA",        "SRTMHGT", "DTED",    "WEBP",   NULL};

/* Values of GDAL's. */
enum { OPEN_RASTER = 2, VERBOSE = 0x40, INTERNAL = 0x80, FAILURE = 3, RED = 3, ALPHA = 6 };
enum {
    BYTE = 1,
    UINT16,
    INT16,
    UINT32,
    INT32,
    FLOAT32,
    FLOAT64,
    UINT64 = 12,
    INT64,
    INT8,
    FLOAT16,
    TYPE_CODES
};
enum { MOST_SIBLINGS = 32, CHUNK_BYTES = 1 << 20 };

typedef struct {
    const vp_gdal *gdal;
    vp_arena arena;
    char *path;
    const char *name; /* that GDAL opens */
    const char *siblings[MOST_SIBLINGS + 1], *options[2];
    char level_option[32];
    int width, height, bands, type_code;
    vp_encoding encoding;
    /* Positions among the axes. The first is -1 for one band, and 0 if the bands run through all axes before
     * y. */
    int band_axis, y;
    int64_t outer_lengths[VASTPIX_MAX_RANK];
    int threads;
    void *datasets[];
} raster;

static void release(void *state) {
    raster *own = state;
    vp_enter_gdal();
    for (int i = 0; i < own->threads; i++)
        if (own->datasets[i])
            own->gdal->GDALClose(own->datasets[i]);
    vp_leave_gdal();
    vp_arena_clear(&own->arena);
    free(own->path);
    free(own);
}

static vastpix_status gdal_failed(const raster *own, vastpix_error *error) {
    const char *text = own->gdal->CPLGetLastErrorMsg();
    if (!*text || strstr(text, "not recognized as") || strcasestr(text, "unsupported") ||
        strstr(text, "not supported"))
        return vp_unsupported(error, "no driver of GDAL %s that vastpix uses takes it%s%.400s",
                              own->gdal->GDALVersionInfo("RELEASE_NAME"), *text ? ": " : "", text);
    return vp_corrupt(error, "GDAL: %.400s", text);
}

/* GDAL would open overviews and masks beside the file with any driver, so it is told only of headers. */
static vastpix_status list_siblings(raster *own, vastpix_error *error) {
    const char *name = basename(own->path), *dot = strrchr(name, '.');
    const size_t stem = dot ? (size_t)(dot - name) : strlen(name);
    char *above = vp_beside(own->path, ".");
    DIR *folder = above ? opendir(above) : NULL;
    int count = 0;
    bool is_kept = above;
    own->siblings[count++] = name;
    for (const struct dirent *entry;
         folder && is_kept && count < MOST_SIBLINGS && (entry = readdir(folder));) {
        const char *extension = strrchr(entry->d_name, '.');
        if (extension && strlen(extension) >= 4 && !strncmp(entry->d_name, name, stem) &&
            entry->d_name[stem] == '.' &&
            strcasestr(".hdr .prj .sgrd .clr .stx .j2w .jp2w .wld .blw .bqw .bpw", extension))
            is_kept = (own->siblings[count++] = vp_keep_text(&own->arena, entry->d_name));
    }
    if (folder)
        closedir(folder);
    free(above);
    return is_kept ? VASTPIX_OK : vp_no_memory(error);
}

static vastpix_status open_dataset(raster *own, int worker, vastpix_error *error) {
    if (own->datasets[worker])
        own->gdal->GDALClose(own->datasets[worker]);
    own->datasets[worker] = own->gdal->GDALOpenEx(own->name, OPEN_RASTER | VERBOSE | INTERNAL, drivers,
                                                  own->options, own->siblings);
    return own->datasets[worker] ? VASTPIX_OK : gdal_failed(own, error);
}

static vastpix_status read_chunk(raster *own, int worker, const vp_slice *chunk, vastpix_error *error) {
    const int y = own->y, c = own->band_axis, left = (int)chunk->start[y + 1], top = (int)chunk->start[y],
              width = (int)vp_min(chunk->length[y + 1], own->width - left),
              height = (int)vp_min(chunk->length[y], own->height - top),
              count = c < 0 ? 1 : (int)chunk->length[c];
    int band = 0;
    for (int axis = 0; axis < y; axis++)
        band = (int)(band * own->outer_lengths[axis] + chunk->start[axis]);
    band++;
    const bool needs_decoding = !vp_is_native(own->encoding);
    const int64_t shrinking = vp_type_size(chunk->type) / (own->encoding.bits / 8);
    VP_TRY(own->datasets[worker] ? VASTPIX_OK : open_dataset(own, worker, error));
    if (needs_decoding)
        memset(chunk->data, 0, vp_slice_bytes(chunk));
    own->gdal->CPLErrorReset();
    if (own->gdal->GDALDatasetRasterIO(own->datasets[worker], 0, left, top, width, height, chunk->data, width,
                                       height, own->type_code, count, count > 1 ? NULL : &band,
                                       (int)(chunk->stride[y + 1] / shrinking),
                                       (int)(chunk->stride[y] / shrinking), own->encoding.bits / 8) ||
        own->gdal->CPLGetLastErrorType() >= FAILURE)
        return gdal_failed(own, error);
    own->gdal->GDALFlushCache(own->datasets[worker]);
    return needs_decoding ? vp_decode_samples(own->encoding, chunk->data, 0, vp_slice_samples(chunk),
                                              chunk->data, vp_type_size(chunk->type), error)
                          : VASTPIX_OK;
}

static vastpix_status decode(void *context, int worker, vp_decoding *decoding, vastpix_error *error) {
    vp_enter_gdal();
    const vastpix_status status = read_chunk(context, worker, &decoding->chunk, error);
    vp_leave_gdal();
    return status;
}

static const char *item_of(const raster *own, void *object, const char *name, const char *domain) {
    const char *text = own->gdal->GDALGetMetadataItem(object, name, domain);
    return text ? text : "";
}

/* netCDF has an array for each variable. NULL after the last. */
static const char *variable_at(const raster *own, int index) {
    char key[40];
    snprintf(key, sizeof key, "SUBDATASET_%d_NAME", index + 1);
    const char *whole = own->gdal->CSLFetchNameValue(
                   own->gdal->GDALGetMetadata(own->datasets[0], "SUBDATASETS"), key),
               *name = whole ? strrchr(whole, ':') : NULL;
    return name ? name + 1 : NULL;
}

static vastpix_status refuse_variables(const raster *own, vastpix_error *error) {
    vp_speller names = {.word = ""};
    for (int i = 0; variable_at(own, i); i++)
        vp_speller_offer(&names, variable_at(own, i));
    return *names.all
               ? vp_usage(error, "it holds several arrays; add one to the path, after a slash: %s", names.all)
               : vp_unsupported(error, "%s", "GDAL finds no raster in it");
}

static vastpix_status choose_variable(const vp_source *source, raster *own, vastpix_error *error) {
    const char *driver = own->gdal->GDALGetDescription(own->gdal->GDALGetDatasetDriver(own->datasets[0])),
               *wanted = source->member        ? source->member
                         : variable_at(own, 1) ? NULL
                                               : variable_at(own, 0);
    if (!source->member && own->gdal->GDALGetRasterCount(own->datasets[0]))
        return VASTPIX_OK;
    if (!wanted)
        return refuse_variables(own, error);
    if (strpbrk(own->path, "\"") || strpbrk(wanted, "\":"))
        return vp_unsupported(error, "%s", "GDAL cannot name an array whose path has a quote or a colon");
    vp_string name = {0};
    vp_append(&name, "%s:\"%s\":%s", strcmp(driver, "netCDF") ? driver : "NETCDF", own->path, wanted);
    own->name = name.failed ? NULL : vp_keep_text(&own->arena, name.text);
    free(name.text);
    if (!own->name)
        return vp_no_memory(error);
    const vastpix_status status = open_dataset(own, 0, error);
    return status && strstr(own->gdal->CPLGetLastErrorMsg(), "No such file")
               ? vp_usage(error, "it has no variable '%.100s'; `vastpix info` on the file lists them", wanted)
               : status;
}

static vastpix_status take_type(raster *own, vastpix_type *type, vastpix_error *error) {
    static const vp_encoding encodings[TYPE_CODES] = {
        [BYTE] = {.kind = 'u', .bits = 8},     [UINT16] = {.kind = 'u', .bits = 16},
        [INT16] = {.kind = 'i', .bits = 16},   [UINT32] = {.kind = 'u', .bits = 32},
        [INT32] = {.kind = 'i', .bits = 32},   [FLOAT32] = {.kind = 'f', .bits = 32},
        [FLOAT64] = {.kind = 'f', .bits = 64}, [UINT64] = {.kind = 'u', .bits = 64},
        [INT64] = {.kind = 'i', .bits = 64},   [INT8] = {.kind = 'i', .bits = 8},
        [FLOAT16] = {.kind = 'f', .bits = 16}};
    void *first = own->gdal->GDALGetRasterBand(own->datasets[0], 1);
    own->type_code = own->gdal->GDALGetRasterDataType(first);
    for (int band = 2; band <= own->bands; band++)
        if (own->gdal->GDALGetRasterDataType(own->gdal->GDALGetRasterBand(own->datasets[0], band)) !=
            own->type_code)
            return vp_unsupported(error, "%s", "its bands differ in type");
    own->encoding = encodings[own->type_code > 0 && own->type_code < TYPE_CODES ? own->type_code : 0];
    /* Before 3.7, GDAL had no type for those. */
    if (own->type_code == BYTE && !strcmp(item_of(own, first, "PIXELTYPE", "IMAGE_STRUCTURE"), "SIGNEDBYTE"))
        own->encoding.kind = 'i';
    return vp_encoding_type(own->encoding, type)
               ? VASTPIX_OK
               : vp_unsupported(error, "%s", "its samples are not plain integers or reals");
}

/* For these two formats, GDAL gives zeros past the end of the file. */
static vastpix_status check_length(const vp_source *source, const raster *own, vastpix_error *error) {
    void *dataset = own->datasets[0];
    char start[4] = "";
    const bool is_envi = *item_of(own, dataset, "samples", "ENVI"),
               is_bare = is_envi ? *item_of(own, dataset, "file_compression", "ENVI") != '1'
                                 : vp_read_at(fileno(source->file), start, 3, 0) && !strcmp(start, "CDF");
    const int64_t offset =
                      vp_clamp(strtoll(item_of(own, dataset, "header_offset", "ENVI"), NULL, 10), 0, VP_HUGE),
                  bytes =
                      vp_mul(vp_mul(own->width, own->height), (int64_t)own->bands * own->encoding.bits / 8);
    return is_bare && vp_add(offset, bytes) > source->file_bytes ? vp_too_many_pixels(error) : VASTPIX_OK;
}

static vastpix_status take_colour_table(const raster *own, void *band, vastpix_type type,
                                        vp_metadata *metadata, vastpix_error *error) {
    void *colours = type <= VASTPIX_U16 && own->bands == 1 ? own->gdal->GDALGetRasterColorTable(band) : NULL;
    if (!colours)
        return VASTPIX_OK;
    const int64_t room = (int64_t)vp_type_max(type) + 1,
                  count = vp_min(own->gdal->GDALGetColorEntryCount(colours), room);
    uint16_t *table = metadata->colour_table.data = calloc(3 * room, sizeof *table);
    metadata->colour_table.bytes = table ? 3 * room * (int64_t)sizeof *table : 0;
    for (int64_t i = 0; table && i < 3 * count; i++)
        table[i / count * room + i % count] =
            (uint16_t)(own->gdal->GDALGetColorEntry(colours, (int)(i % count))[i / count] * 257);
    return table ? VASTPIX_OK : vp_no_memory(error);
}

static void note_band(const raster *own, void *band, int index, vp_string *items) {
    const vp_gdal *gdal = own->gdal;
    const double scale = gdal->GDALGetRasterScale(band, NULL), offset = gdal->GDALGetRasterOffset(band, NULL);
    char number[VP_NUMBER_LENGTH];
    if (*gdal->GDALGetDescription(band) && own->band_axis)
        vp_append_band_note(items, "DESCRIPTION", index, "description", gdal->GDALGetDescription(band));
    if (*gdal->GDALGetRasterUnitType(band))
        vp_append_band_note(items, "UNITTYPE", index, "unittype", gdal->GDALGetRasterUnitType(band));
    for (int i = 0; i < 2 && (scale != 1 || offset != 0); i++) {
        vp_format_number(number, i ? offset : scale, VASTPIX_F64);
        vp_append_band_note(items, i ? "OFFSET" : "SCALE", index, i ? "offset" : "scale", number);
    }
}

static vastpix_status take_bands(vp_source *source, const raster *own, vastpix_type type,
                                 vastpix_error *error) {
    const vp_gdal *gdal = own->gdal;
    vp_metadata *metadata = &source->metadata;
    void *first = gdal->GDALGetRasterBand(own->datasets[0], 1), *band = first;
    vp_string items = {0};
    bool agree = true;
    for (int i = 0; i < own->bands; i++) {
        int has_no_data = 0;
        const double no_data = gdal->GDALGetRasterNoDataValue(
            band = gdal->GDALGetRasterBand(own->datasets[0], i + 1), &has_no_data);
        metadata->has_no_data = i ? metadata->has_no_data : has_no_data;
        metadata->no_data = i ? metadata->no_data : no_data;
        agree &= !has_no_data == !metadata->has_no_data && (!has_no_data || no_data == metadata->no_data ||
                                                            (isnan(no_data) && isnan(metadata->no_data)));
        if (!i || own->band_axis)
            note_band(own, band, i, &items);
    }
    if (!vp_set_band_notes(&metadata->band_notes, &items, true))
        return vp_no_memory(error);
    if (!agree && source->request.missing == VP_DECLARED_NO_DATA)
        return vp_fail(error, VASTPIX_ERROR_FILE, "its bands have different no-data values; give --nodata");
    metadata->has_alpha = own->band_axis > 0 && gdal->GDALGetRasterColorInterpretation(band) == ALPHA;
    metadata->not_colour = own->bands >= 3 && gdal->GDALGetRasterColorInterpretation(first) != RED;
    return take_colour_table(own, first, type, metadata, error);
}

static vastpix_status take_place(vp_source *source, const raster *own, vastpix_error *error) {
    double transform[VP_TRANSFORM_TERMS];
    const char *wkt = own->gdal->GDALGetProjectionRef(own->datasets[0]);
    const bool has_transform =
        !own->gdal->GDALGetGeoTransform(own->datasets[0], transform) &&
        (transform[0] != 0 || transform[1] != 1 || transform[3] != 0 || transform[5] != 1);
    if (!has_transform && own->gdal->GDALGetGCPCount(own->datasets[0]))
        source->unread = "its control points";
    return !has_transform || ((!wkt || !*wkt || vp_set_coordinate_system(&source->metadata, wkt)) &&
                              vp_set_transform(&source->metadata, transform))
               ? VASTPIX_OK
               : vp_no_memory(error);
}

/* The bands of a netCDF variable are the steps along its further dimensions, as in "{time,z}". */
static void take_outer_axes(raster *own, vp_axes *axes) {
    const char *spare = "nmlk";
    for (const char *name = item_of(own, own->datasets[0], "NETCDF_DIM_EXTRA", NULL);
         *name && *name++ != '}' && axes->rank < VASTPIX_MAX_RANK - 2; name += strcspn(name, ",}")) {
        char key[300];
        const int length = (int)strcspn(name, ",}");
        snprintf(key, sizeof key, "NETCDF_DIM_%.*s_DEF", length, name);
        const char *definition = item_of(own, own->datasets[0], key, NULL),
                   *letter = length == 4 && !strncmp(name, "time", 4) ? "t"
                             : length == 1 && *name == 'z'            ? "z"
                                                                      : NULL;
        vp_add_axis(axes, (vp_axis){.name = *(letter && vp_find_axis(axes, *letter) < 0 ? letter : spare++),
                                    .length = *definition ? strtoll(definition + 1, NULL, 10) : 0,
                                    .chunk = 1});
    }
    int64_t bands = 1;
    for (int i = 0; i < axes->rank; i++)
        bands = vp_mul(bands, own->outer_lengths[i] = vp_max(axes->at[i].length, 0));
    if (bands != own->bands)
        *axes = (vp_axes){.rank = 1, .at = {{.name = 'n', .length = own->bands, .chunk = 1}}};
}

static void take_axes(raster *own, vp_chunked_array *array, vp_series *series) {
    int width, height;
    own->gdal->GDALGetBlockSize(own->gdal->GDALGetRasterBand(own->datasets[0], 1), &width, &height);
    width = (int)vp_clamp(width, 1, own->width);
    height = (int)vp_clamp(height, 1, own->height);
    const int64_t block_bytes =
        vp_mul((int64_t)width * height, vp_type_size(array->type) * (own->band_axis > 0 ? own->bands : 1));
    series->is_tiled = width < own->width;
    height =
        (int)vp_min(height * vp_max(CHUNK_BYTES / block_bytes / (series->is_tiled ? 4 : 1), 1), own->height);
    if (!own->band_axis)
        take_outer_axes(own, &array->axes);
    own->y = array->axes.rank;
    vp_add_axis(&array->axes, (vp_axis){.name = 'y', .length = own->height, .chunk = height});
    vp_add_axis(&array->axes, (vp_axis){.name = 'x', .length = own->width, .chunk = width});
    if (own->band_axis > 0)
        vp_add_axis(&array->axes, (vp_axis){.name = 'c', .length = own->bands, .chunk = own->bands});
    series->axes = array->axes;
    for (int i = 0; i < series->axes.rank; i++)
        series->axes.at[i].chunk = 0;
    /* GDAL keeps the blocks, and JPEG 2000 is decoded in 32 bits. */
    array->worker_bytes = vp_mul(vp_chunk_samples(&array->axes), vp_type_size(array->type) + 4);
}

/* Asked for overviews, GDAL would open such a file with any driver, whatever it has been told of siblings. */
static bool has_overviews_elsewhere(const raster *own) {
    static const char *const suffixes[] = {".ovr", ".OVR", ".aux", ".AUX"};
    const char *dot = strrchr(basename(own->path), '.');
    bool found = *item_of(own, own->datasets[0], "OVERVIEW_FILE", "OVERVIEWS");
    for (size_t i = 0; i < 2 * VP_COUNT(suffixes); i++) {
        char path[PATH_MAX + 8];
        snprintf(path, sizeof path, "%.*s%s", i % 2 && dot ? (int)(dot - own->path) : PATH_MAX, own->path,
                 suffixes[i / 2]);
        found |= !access(path, F_OK);
    }
    return found;
}

static vastpix_status choose_level(vp_source *source, raster *own, vastpix_error *error) {
    void *dataset = own->datasets[0];
    const char *driver = own->gdal->GDALGetDescription(own->gdal->GDALGetDatasetDriver(dataset));
    if (!strcmp(driver, "JP2OpenJPEG") && !has_overviews_elsewhere(own))
        source->levels = (int)vp_min(
            1 + own->gdal->GDALGetOverviewCount(own->gdal->GDALGetRasterBand(dataset, 1)), VP_MAX_LEVELS);
    VP_TRY(vp_check_level(source, error));
    if (!source->request.level)
        return VASTPIX_OK;
    snprintf(own->level_option, sizeof own->level_option, "OVERVIEW_LEVEL=%d", source->request.level - 1);
    own->options[0] = own->level_option;
    const int width = own->gdal->GDALGetRasterXSize(dataset), height = own->gdal->GDALGetRasterYSize(dataset);
    VP_TRY(open_dataset(own, 0, error));
    source->level_steps[0] = (double)width / own->gdal->GDALGetRasterXSize(own->datasets[0]);
    source->level_steps[1] = (double)height / own->gdal->GDALGetRasterYSize(own->datasets[0]);
    return VASTPIX_OK;
}

static vastpix_status describe(vp_source *source, raster *own, vastpix_error *error) {
    vp_chunked_array array = {.decode = decode, .context = own};
    vp_series series = {0};
    VP_TRY(open_dataset(own, 0, error));
    VP_TRY(choose_variable(source, own, error));
    if (!(own->bands = own->gdal->GDALGetRasterCount(own->datasets[0])))
        return refuse_variables(own, error);
    VP_TRY(take_place(source, own, error));
    VP_TRY(take_type(own, &array.type, error));
    own->band_axis =
        own->bands == 1                                                                             ? -1
        : *item_of(own, own->datasets[0], "NETCDF_DIM_EXTRA", NULL) || own->bands > VP_MAX_CHANNELS ? 0
                                                                                                    : 2;
    VP_TRY(take_bands(source, own, array.type, error));
    VP_TRY(choose_level(source, own, error));
    own->width = own->gdal->GDALGetRasterXSize(own->datasets[0]);
    own->height = own->gdal->GDALGetRasterYSize(own->datasets[0]);
    VP_TRY(check_length(source, own, error));
    take_axes(own, &array, &series);
    if (vp_mul(array.axes.at[own->y + 1].chunk, own->bands * (int64_t)sizeof(double)) > INT32_MAX &&
        own->band_axis)
        return vp_unsupported(error, "%s", "its rows are over 2 GiB long");
    source->extras = "what its own format says beyond its samples";
    return vp_open_chunked(source, &array, &series, error);
}

static vastpix_status open_raster(vp_source *source, vastpix_error *error) {
    const vp_gdal *gdal;
    VP_TRY(vp_load_gdal(&gdal, error));
    raster *own = source->state = calloc(1, sizeof *own + source->share.threads * sizeof *own->datasets);
    if (!own)
        return vp_no_memory(error);
    source->release = release;
    own->gdal = gdal;
    own->threads = source->share.threads;
    vp_arena_init(&own->arena);
    VP_TRY(vp_local_path(source, &own->path, error));
    own->name = own->path;
    VP_TRY(list_siblings(own, error));
    vp_enter_gdal();
    const vastpix_status status = describe(source, own, error);
    vp_leave_gdal();
    return status;
}

const vp_format vp_format_gdal = {.name = "GDAL", .open = open_raster};
