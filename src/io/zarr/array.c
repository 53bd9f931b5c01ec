#include "io/zarr/array.h"

#include "io/description.h"
#include "io/zarr/codecs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const codec_names[] = {"gzip", "zlib", "zstd", "blosc", "crc32c"};
enum { MOST_CHUNKS_IN_SHARD = 1 << 22 };

#define malformed(error, what) vp_corrupt(error, "its %s is malformed", what)

/* Version 3 gives an extension as its name, or as an object; version 2 has an "id". */
static const char *name_of(const json_t *extension) {
    return json_is_string(extension)            ? json_string_value(extension)
           : json_object_get(extension, "name") ? vp_json_text(extension, "name")
                                                : vp_json_text(extension, "id");
}

static const json_t *settings_of(const json_t *extension) {
    const json_t *settings = json_object_get(extension, "configuration");
    return settings ? settings : extension;
}

static vastpix_status take_shape(const json_t *shape, vp_axes *axes, vastpix_error *error) {
    if (!json_is_array(shape))
        return malformed(error, "shape");
    if (json_array_size(shape) < 1 || json_array_size(shape) > VASTPIX_MAX_RANK)
        return vp_fail(error, VASTPIX_ERROR_FILE, "the array has %zu axes; save it with 1 to %d",
                       json_array_size(shape), VASTPIX_MAX_RANK);
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const json_t *length = json_array_get(shape, i);
        if (!json_is_integer(length) || json_integer_value(length) < 0)
            return malformed(error, "shape");
        vp_add_axis(axes, (vp_axis){.length = json_integer_value(length)});
    }
    return VASTPIX_OK;
}

/* The sides are in the array's present order. An empty axis may have chunks of no length. */
static vastpix_status take_chunks(const json_t *sides, vp_zarr_array *array, vastpix_error *error) {
    if (json_array_size(sides) != (size_t)array->axes.rank)
        return malformed(error, "shape of chunks");
    for (int i = 0; i < array->axes.rank; i++) {
        vp_axis *axis = &array->axes.at[array->order[i]];
        const json_int_t side = json_integer_value(json_array_get(sides, i));
        if (side > INT32_MAX)
            return vp_unsupported(error, "its chunks are %lld samples long", side);
        axis->shard = axis->chunk;
        axis->chunk = (int32_t)vp_max(side, !axis->length);
        if (axis->chunk < 1 || axis->shard % axis->chunk)
            return malformed(error, "shape of chunks");
    }
    return VASTPIX_OK;
}

/* "<u2" in version 2, and "uint16" in version 3. */
static vastpix_status take_type(const json_t *given, vp_zarr_array *array, vastpix_error *error) {
    const char *text = name_of(given), *digits = text + strcspn(text, "0123456789");
    const long number = vp_min(strtol(digits, NULL, 10), 128);
    char name[32] = "";
    if (array->version == 2 && digits == text + 2 && strchr("<>|=", *text)) {
        array->encoding = (vp_encoding){.kind = text[1], .bits = 8 * (int)number, .big_endian = *text == '>'};
        snprintf(name, sizeof name, "%.2s%ld", text, number);
    } else if (array->version == 3) {
        array->encoding = (vp_encoding){.kind = *text, .bits = *text == 'b' ? 8 : (int)number};
        snprintf(name, sizeof name, "%s%.0ld",
                 *text == 'b'   ? "bool"
                 : *text == 'u' ? "uint"
                 : *text == 'i' ? "int"
                                : "float",
                 *text == 'b' ? 0 : number);
    }
    const int bits = array->encoding.bits;
    if (strcmp(name, text) != 0 || bits < 8 || bits & (bits - 1) || array->encoding.kind == 'p' ||
        (array->encoding.kind == 'b' && bits > 8) || !vp_encoding_type(array->encoding, &array->type))
        return vp_fail(
            error, VASTPIX_ERROR_FILE,
            "its type, %.40s, is not a plain integer or real type; convert it with astype before saving",
            *text ? text : "a record");
    return VASTPIX_OK;
}

/* Version 3 may give the bits of a float. */
static vastpix_status take_fill(const json_t *given, vp_zarr_array *array, vastpix_error *error) {
    const char *text = json_is_string(given) ? json_string_value(given) : "";
    array->has_fill = given && !json_is_null(given);
    uint64_t bits = strncmp(text, "0x", 2) ? array->encoding.kind == 'b' && json_is_true(given)
                                           : strtoull(text, NULL, 16);
    if (bits) {
        const vp_encoding encoding = {.kind = array->encoding.kind, .bits = array->encoding.bits};
        VP_TRY(vp_decode_samples(encoding, (uint8_t *)&bits, 0, 1, (uint8_t *)&bits,
                                 vp_type_size(array->type), error));
        array->fill = vp_load(array->type, &bits);
    } else if (array->has_fill && strncmp(text, "0x", 2) != 0 && !vp_zarr_number(given, &array->fill)) {
        return malformed(error, "fill value");
    }
    return VASTPIX_OK;
}

static vastpix_status refuse_codec(const json_t *codec, vastpix_error *error) {
    return *name_of(codec)
               ? vp_fail(error, VASTPIX_ERROR_FILE,
                         "vastpix does not have its codec '%.100s'; save it with zstd, Blosc, gzip or zlib",
                         name_of(codec))
               : malformed(error, "list of codecs");
}

static vastpix_status add_codec(const json_t *codec, vp_zarr_array *array, vastpix_error *error) {
    const char *name = name_of(codec);
    name += strncmp(name, "numcodecs.", 10) ? 0 : 10;
    for (size_t i = 0; i < VP_COUNT(codec_names); i++) {
        if (strcmp(name, codec_names[i]) != 0)
            continue;
        if (array->codec_count == VP_MOST_CODECS)
            return vp_unsupported(error, "it has over %d codecs", VP_MOST_CODECS);
        if (!strcmp(vp_json_text(settings_of(codec), "location"), "start"))
            return vp_unsupported(error, "%s", "its crc32c comes before the data");
        array->codecs[array->codec_count++] = (vp_zarr_codec)i;
        return VASTPIX_OK;
    }
    return refuse_codec(codec, error);
}

static vastpix_status take_separator(const char *given, vp_zarr_array *array, vastpix_error *error) {
    array->separator = (char)(*given ? *given : array->has_key_prefix ? '/' : '.');
    return !*given || (strchr("./", *given) && !given[1]) ? VASTPIX_OK : malformed(error, "separator");
}

static vastpix_status parse_version_2(const json_t *document, vp_zarr_array *array, vastpix_error *error) {
    const json_t *filters = json_object_get(document, "filters"),
                 *compressor = json_object_get(document, "compressor");
    const char *order = vp_json_text(document, "order");
    VP_TRY(take_chunks(json_object_get(document, "chunks"), array, error));
    VP_TRY(take_type(json_object_get(document, "dtype"), array, error));
    if (strcmp(order, "C") != 0 && strcmp(order, "F") != 0)
        return malformed(error, "order");
    for (int i = 0; *order == 'F' && i < array->axes.rank; i++)
        array->order[i] = array->axes.rank - 1 - i;
    for (size_t i = 0; i < json_array_size(filters); i++)
        VP_TRY(add_codec(json_array_get(filters, i), array, error));
    if (compressor && !json_is_null(compressor))
        VP_TRY(add_codec(compressor, array, error));
    return take_separator(vp_json_text(document, "dimension_separator"), array, error);
}

static vastpix_status transpose(const json_t *order, vp_zarr_array *array, vastpix_error *error) {
    const int rank = array->axes.rank;
    int before[VASTPIX_MAX_RANK];
    unsigned seen = 0;
    memcpy(before, array->order, sizeof before);
    for (int i = 0; i < rank; i++) {
        const json_t *given = json_array_get(order, i);
        const json_int_t from = json_is_integer(given) ? json_integer_value(given) : -1;
        if (from < 0 || from >= rank || seen >> from & 1)
            return malformed(error, "transpose codec");
        seen |= 1U << from;
        array->order[i] = before[from];
    }
    return VASTPIX_OK;
}

static bool is_big_endian(const json_t *codec) {
    return !strcmp(vp_json_text(settings_of(codec), "endian"), "big");
}

static vastpix_status take_codecs(const json_t *codecs, vp_zarr_array *array, vastpix_error *error);

static vastpix_status take_shards(const json_t *settings, vp_zarr_array *array, vastpix_error *error) {
    const json_t *codecs = json_object_get(settings, "index_codecs");
    if (array->is_sharded)
        return vp_unsupported(error, "%s", "its shards hold shards");
    array->is_sharded = true;
    memcpy(array->index_order, array->order, sizeof array->order);
    VP_TRY(take_chunks(json_object_get(settings, "chunk_shape"), array, error));
    if (vp_chunks_in_shard(array) > MOST_CHUNKS_IN_SHARD)
        return vp_unsupported(error, "%s", "the index of a shard is over the limit of 64 MiB");
    for (size_t i = 0; i < json_array_size(codecs) || !i; i++)
        if (i > 1 || strcmp(name_of(json_array_get(codecs, i)), i ? "crc32c" : "bytes") != 0)
            return refuse_codec(json_array_get(codecs, i), error);
    array->index_is_big_endian = is_big_endian(json_array_get(codecs, 0));
    array->index_has_checksum = json_array_size(codecs) > 1;
    array->index_comes_first = !strcmp(vp_json_text(settings, "index_location"), "start");
    return take_codecs(json_object_get(settings, "codecs"), array, error);
}

static vastpix_status take_codecs(const json_t *codecs, vp_zarr_array *array, vastpix_error *error) {
    const size_t count = json_array_size(codecs);
    size_t at = 0;
    for (; !strcmp(name_of(json_array_get(codecs, at)), "transpose"); at++)
        VP_TRY(transpose(json_object_get(settings_of(json_array_get(codecs, at)), "order"), array, error));
    const json_t *to_bytes = json_array_get(codecs, at++);
    if (!strcmp(name_of(to_bytes), "sharding_indexed"))
        return at < count ? vp_unsupported(error, "its shards pass through '%.100s' as a whole",
                                           name_of(json_array_get(codecs, at)))
                          : take_shards(settings_of(to_bytes), array, error);
    if (strcmp(name_of(to_bytes), "bytes") != 0)
        return refuse_codec(to_bytes, error);
    array->encoding.big_endian = is_big_endian(to_bytes);
    for (; at < count; at++)
        VP_TRY(add_codec(json_array_get(codecs, at), array, error));
    return VASTPIX_OK;
}

/* A key that is not known may change what the chunks mean, unless it says otherwise. */
static vastpix_status check_extensions(json_t *document, vastpix_error *error) {
    static const char known[] =
        " zarr_format node_type shape data_type chunk_grid chunk_key_encoding fill_value "
        "codecs attributes dimension_names storage_transformers ";
    const char *key;
    json_t *value;
    json_object_foreach(document, key, value) {
        char word[32];
        snprintf(word, sizeof word, " %.28s ", key);
        if (!strstr(known, word) && !json_is_false(json_object_get(value, "must_understand")))
            return vp_unsupported(error, "it has the extension '%.100s'", key);
    }
    const json_t *transformer = json_array_get(json_object_get(document, "storage_transformers"), 0);
    return transformer
               ? vp_unsupported(error, "it has the storage transformer '%.100s'", name_of(transformer))
               : VASTPIX_OK;
}

static vastpix_status parse_version_3(json_t *document, vp_zarr_array *array, vastpix_error *error) {
    const json_t *grid = json_object_get(document, "chunk_grid"),
                 *keys = json_object_get(document, "chunk_key_encoding");
    VP_TRY(check_extensions(document, error));
    if (!*name_of(grid) || !*name_of(keys))
        return malformed(error, "grid of chunks");
    if (strcmp(name_of(grid), "regular") != 0)
        return vp_unsupported(error, "its grid of chunks is '%.100s'", name_of(grid));
    array->has_key_prefix = !strcmp(name_of(keys), "default");
    if (!array->has_key_prefix && strcmp(name_of(keys), "v2") != 0)
        return vp_unsupported(error, "its chunks are named by '%.100s'", name_of(keys));
    VP_TRY(take_separator(vp_json_text(settings_of(keys), "separator"), array, error));
    VP_TRY(take_chunks(json_object_get(settings_of(grid), "chunk_shape"), array, error));
    VP_TRY(take_type(json_object_get(document, "data_type"), array, error));
    return take_codecs(json_object_get(document, "codecs"), array, error);
}

vastpix_status vp_parse_zarr_array(const vp_zarr_node *node, vp_zarr_array *array, vastpix_error *error) {
    *array = (vp_zarr_array){.version = node->version, .order = {0, 1, 2, 3, 4, 5}};
    VP_TRY(take_shape(json_object_get(node->document, "shape"), &array->axes, error));
    VP_TRY(node->version == 2 ? parse_version_2(node->document, array, error)
                              : parse_version_3(node->document, array, error));
    return take_fill(json_object_get(node->document, "fill_value"), array, error);
}

static json_t *list_of(const int64_t *numbers, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        vp_append_json(&list, json_integer(numbers[i]));
    return list;
}

static json_t *settings_for(const vp_zarr_array *array) {
    if (array->codecs[0] == VP_GZIP_CODEC)
        return json_pack("{si}", "level", VP_GZIP_LEVEL);
    /* Older readers of version 2 refuse the key, and check a frame's sum without it. */
    if (array->codecs[0] == VP_ZSTD_CODEC)
        return json_pack("{si so*}", "level", VP_ZSTD_LEVEL, "checksum",
                         array->version == 3 ? json_true() : NULL);
    return array->version == 2
               ? json_pack("{ss si si si}", "cname", "zstd", "clevel", VP_BLOSC_LEVEL, "shuffle", 1,
                           "blocksize", 0)
               : json_pack("{ss si ss si si}", "cname", "zstd", "clevel", VP_BLOSC_LEVEL, "shuffle",
                           "shuffle", "typesize", (int)vp_type_size(array->type), "blocksize", 0);
}

static json_t *compressor_for(const vp_zarr_array *array) {
    json_t *compressor = array->codec_count ? settings_for(array) : json_null();
    if (!array->codec_count ||
        !json_object_set_new(compressor, "id", json_string(codec_names[array->codecs[0]])))
        return compressor;
    json_decref(compressor);
    return NULL;
}

static json_t *codecs_for(const vp_zarr_array *array, const int64_t *chunk) {
#define BYTES_CODEC "name", "bytes", "configuration", "endian", "little"
    json_t *codecs = array->codec_count
                         ? json_pack("[{ss s{ss}} {ss so}]", BYTES_CODEC, "name",
                                     codec_names[array->codecs[0]], "configuration", settings_for(array))
                         : json_pack("[{ss s{ss}}]", BYTES_CODEC);
    return array->is_sharded
               ? json_pack("[{ss s{so so s[{ss s{ss}} {ss}] ss}}]", "name", "sharding_indexed",
                           "configuration", "chunk_shape", list_of(chunk, array->axes.rank), "codecs", codecs,
                           "index_codecs", BYTES_CODEC, "name", "crc32c", "index_location", "end")
               : codecs;
}

vp_zarr_node vp_new_zarr_array(const vp_zarr_array *array, json_t *dimensions) {
    static const char *const types[][VP_RESULT_TYPE_COUNT] = {
        {"|u1", "<u2", "<i2", "<i4", "<f4", "<f8", "<i8"},
        {"uint8", "uint16", "int16", "int32", "float32", "float64", "int64"}};
    const vp_slice whole = vp_whole_slice(&array->axes, array->type);
    int64_t chunk[VASTPIX_MAX_RANK] = {0}, file[VASTPIX_MAX_RANK] = {0};
    vp_zarr_sides(array, chunk, file);
    json_t *shape = list_of(whole.length, whole.rank), *sides = list_of(file, whole.rank),
           *fill =
               array->has_fill ? vp_zarr_json_of_number(array->fill, vp_is_float(array->type)) : json_null();
    vp_zarr_node node = {.version = array->version, .is_array = true};
    if (array->version == 2) {
        node.document = json_pack("{si so so ss so ss sn so ss}", "zarr_format", 2, "shape", shape, "chunks",
                                  sides, "dtype", types[0][array->type], "fill_value", fill, "order", "C",
                                  "filters", "compressor", compressor_for(array), "dimension_separator", "/");
        node.attributes = json_pack("{so*}", "_ARRAY_DIMENSIONS", dimensions);
    } else {
        node.document =
            json_pack("{si ss so ss s{ss s{so}} s{ss s{ss}} so so so*}", "zarr_format", 3, "node_type",
                      "array", "shape", shape, "data_type", types[1][array->type], "chunk_grid", "name",
                      "regular", "configuration", "chunk_shape", sides, "chunk_key_encoding", "name",
                      "default", "configuration", "separator", "/", "fill_value", fill, "codecs",
                      codecs_for(array, chunk), "dimension_names", dimensions);
        node.attributes = json_object();
    }
    return node;
}

void vp_zarr_sides(const vp_zarr_array *array, int64_t *chunk, int64_t *file) {
    for (int i = 0; i < array->axes.rank; i++) {
        chunk[i] = array->axes.at[i].chunk;
        file[i] = vp_max(array->axes.at[i].shard, chunk[i]);
    }
}

void vp_zarr_key(const vp_zarr_array *array, const vp_slice *slice, char key[VP_KEY_BYTES]) {
    int used = snprintf(key, VP_KEY_BYTES, "%s", array->has_key_prefix ? "c" : "");
    for (int i = 0; i < slice->rank; i++)
        used += snprintf(key + used, VP_KEY_BYTES - used, "%.*s%" PRId64, used > 0, &array->separator,
                         slice->start[i] / vp_max(array->axes.at[i].shard, array->axes.at[i].chunk));
}

int64_t vp_chunks_in_shard(const vp_zarr_array *array) {
    int64_t count = 1;
    for (int i = 0; i < array->axes.rank; i++)
        count = vp_mul(count, array->axes.at[i].shard / array->axes.at[i].chunk);
    return count;
}

int64_t vp_place_in_shard(const vp_zarr_array *array, const vp_slice *chunk) {
    int64_t place = 0;
    for (int i = 0; i < array->axes.rank; i++) {
        const vp_axis *axis = &array->axes.at[array->index_order[i]];
        place = place * (axis->shard / axis->chunk) +
                chunk->start[array->index_order[i]] % axis->shard / axis->chunk;
    }
    return place;
}
