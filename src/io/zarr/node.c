#include "io/zarr/node.h"

#include "base/number.h"
#include "base/text.h"
#include "io/atomic_file.h"
#include "io/failure.h"
#include "io/metadata.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DEPTH = 64, MOST_DIGITS = 18, MARK = 1 };
static const char marked_start[] = "\"\\u0001";

static int64_t string_bytes(const char *text, int64_t left) {
    int64_t length = 1;
    while (length < left && text[length] != '"')
        length += 1 + (text[length] == '\\');
    return vp_min(length + 1, left);
}

static bool is_beyond_jansson(const char *word, int64_t length) {
    const char *bare = word + (*word == '-');
    return *bare == 'N' || *bare == 'I' ||
           (length > MOST_DIGITS && (int64_t)strspn(word, "-0123456789") == length);
}

/* A zero follows the text. */
static vastpix_status parse_json(const char *text, int64_t bytes, json_t **json, vastpix_error *error) {
    vp_string marked = {0};
    int64_t copied = strncmp(text, "\xEF\xBB\xBF", 3) ? 0 : 3, depth = 0;
    for (int64_t at = copied, length; at < bytes && depth <= MOST_DEPTH; at += length) {
        length = text[at] == '"' ? string_bytes(text + at, bytes - at)
                                 : vp_max((int64_t)strcspn(text + at, "\"[]{},: \t\r\n"), 1);
        depth += (text[at] == '[' || text[at] == '{') - (text[at] == ']' || text[at] == '}');
        if (!is_beyond_jansson(text + at, length))
            continue;
        vp_append(&marked, "%.*s%s%.*s\"", (int)(at - copied), text + copied, marked_start, (int)length,
                  text + at);
        copied = at + length;
    }
    vp_append(&marked, "%s", text + copied);
    json_error_t fault;
    *json = marked.failed || depth > MOST_DEPTH ? NULL : json_loads(marked.text, JSON_ALLOW_NUL, &fault);
    free(marked.text);
    if (*json)
        return VASTPIX_OK;
    if (depth > MOST_DEPTH)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "it is nested deeper than the limit of %d; save it with less", MOST_DEPTH);
    return marked.failed || !*fault.text || json_error_code(&fault) == json_error_out_of_memory
               ? vp_no_memory(error)
               : vp_corrupt(error, "it is no JSON: %s", fault.text);
}

vastpix_status vp_read_zarr_json(const char *folder, const char *name, json_t **json, vastpix_error *error) {
    char *path = vp_path_in(folder, name);
    vp_blob text = {0};
    *json = NULL;
    vastpix_status status = path ? VASTPIX_OK : vp_no_memory(error);
    if (path && (!access(path, F_OK) || (errno != ENOENT && errno != ENOTDIR)) &&
        !(status = vp_read_metadata_file(path, &text, error)))
        status = parse_json(text.data, text.bytes, json, error);
    free(text.data);
    free(path);
    return vp_blame(name, status, error);
}

static void write_unmarked(FILE *file, const char *text) {
    for (const char *mark; (mark = strstr(text, marked_start));) {
        const char *word = mark + strlen(marked_start);
        const size_t length = strspn(word, "-0123456789NaInfity");
        const bool is_word = length && word[length] == '"' && mark[-1] == ' ';
        fwrite(text, 1, (is_word ? mark : word) - text, file);
        fwrite(word, 1, is_word ? length : 0, file);
        text = is_word ? word + length + 1 : word;
    }
    fputs(text, file);
}

vastpix_status vp_write_zarr_json(const char *folder, const char *name, const json_t *json,
                                  vastpix_error *error) {
    char *path = vp_path_in(folder, name), *text = json_dumps(json, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    vp_atomic_file output = {0};
    vastpix_status status = path && text ? vp_atomic_open(&output, path, false, error) : vp_no_memory(error);
    if (!status) {
        write_unmarked(output.file, text);
        if (!(status = vp_atomic_complete(&output, error)))
            status = vp_atomic_publish(&output, false, error);
    }
    vp_atomic_close(&output);
    free(path);
    free(text);
    return status;
}

const char *vp_zarr_document_in(const char *folder) {
    static const char *const names[] = {"zarr.json", ".zarray", ".zgroup"};
    for (size_t i = 0; i < VP_COUNT(names); i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s", folder, names[i]) < PATH_MAX && !access(path, F_OK))
            return names[i];
    }
    return NULL;
}

vastpix_status vp_read_zarr_node(const char *folder, vp_zarr_node *node, vastpix_error *error) {
    const char *name = vp_zarr_document_in(folder);
    *node = (vp_zarr_node){0};
    if (!name)
        return VASTPIX_OK;
    VP_TRY(vp_read_zarr_json(folder, name, &node->document, error));
    const json_int_t version = json_integer_value(json_object_get(node->document, "zarr_format"));
    const char *kind = vp_json_text(node->document, "node_type");
    if (version > 3)
        return vp_unsupported(error, "it is Zarr %lld", version);
    if (version != (*name == '.' ? 2 : 3) ||
        (version == 3 && strcmp(kind, "array") != 0 && strcmp(kind, "group") != 0))
        return vp_corrupt(error, "its %s lacks the version or the kind of node", name);
    node->version = (int)version;
    node->is_array = version == 3 ? !strcmp(kind, "array") : !strcmp(name, ".zarray");
    if (version == 3)
        node->attributes = json_incref(json_object_get(node->document, "attributes"));
    else
        VP_TRY(vp_read_zarr_json(folder, ".zattrs", &node->attributes, error));
    if (json_is_object(node->attributes))
        return VASTPIX_OK;
    json_decref(node->attributes);
    return (node->attributes = json_object()) ? VASTPIX_OK : vp_no_memory(error);
}

void vp_free_zarr_node(vp_zarr_node *node) {
    json_decref(node->document);
    json_decref(node->attributes);
    *node = (vp_zarr_node){0};
}

vp_zarr_node vp_new_zarr_group(int version) {
    return (vp_zarr_node){
        .version = version,
        .document = json_pack("{si ss*}", "zarr_format", version, "node_type", version == 3 ? "group" : NULL),
        .attributes = json_object()};
}

vastpix_status vp_write_zarr_node(const char *folder, const vp_zarr_node *node, vastpix_error *error) {
    if (!node->document || !node->attributes ||
        (node->version == 3 && json_object_set(node->document, "attributes", node->attributes)))
        return vp_no_memory(error);
    if (node->version == 2)
        VP_TRY(vp_write_zarr_json(folder, ".zattrs", node->attributes, error));
    return vp_write_zarr_json(folder,
                              node->version == 3 ? "zarr.json"
                              : node->is_array   ? ".zarray"
                                                 : ".zgroup",
                              node->document, error);
}

bool vp_zarr_number(const json_t *json, double *value) {
    const char *text = json_string_value(json);
    *value = json_is_boolean(json) ? json_is_true(json) : json_number_value(json);
    if (!text)
        return json_is_number(json) || json_is_boolean(json);
    text += *text == MARK;
    if (!strcmp(text + (*text == '-'), "Infinity"))
        text = *text == '-' ? "-inf" : "inf";
    return vp_parse_number(strcmp(text, "NaN") ? text : "nan", value);
}

json_t *vp_zarr_json_of_number(double value, bool is_float) {
    if (!isfinite(value))
        return json_string(isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
    return is_float ? json_real(value) : json_integer((json_int_t)value);
}

typedef struct {
    vp_node_visitor visit;
    void *context;
    size_t root_length;
    bool has_stopped;
} walk;

static int may_be_node(const struct dirent *entry) {
    return entry->d_name[0] != '.' && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN);
}

static vastpix_status walk_below(walk *w, const char *folder, int depth, vastpix_error *error);

static vastpix_status visit_folder(walk *w, const char *folder, int depth, vastpix_error *error) {
    struct stat info;
    vp_zarr_node node;
    if (lstat(folder, &info) || !S_ISDIR(info.st_mode))
        return VASTPIX_OK;
    const vastpix_status status = vp_read_zarr_node(folder, &node, error);
    const char *path = folder + w->root_length + (folder[w->root_length] == '/');
    const vp_walk_on next = status || !node.version ? VP_GO_INTO : w->visit(w->context, path, &node);
    const bool goes_into = next == VP_GO_INTO && !node.is_array && depth < MOST_DEPTH;
    w->has_stopped = next == VP_STOP_WALK;
    vp_free_zarr_node(&node);
    VP_TRY(vp_blame(path, status, error));
    return goes_into ? walk_below(w, folder, depth + 1, error) : VASTPIX_OK;
}

static vastpix_status walk_below(walk *w, const char *folder, int depth, vastpix_error *error) {
    struct dirent **entries;
    const int count = scandir(folder, &entries, may_be_node, versionsort);
    if (count < 0)
        return vp_read_failed(error);
    vastpix_status status = VASTPIX_OK;
    for (int i = 0; i < count; i++) {
        char *path = status || w->has_stopped ? NULL : vp_path_in(folder, entries[i]->d_name);
        if (!status && !w->has_stopped)
            status = path ? visit_folder(w, path, depth, error) : vp_no_memory(error);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return status;
}

vastpix_status vp_walk_zarr(const char *folder, vp_node_visitor visit, void *context, vastpix_error *error) {
    return walk_below(&(walk){.visit = visit, .context = context, .root_length = strlen(folder)}, folder, 0,
                      error);
}

static bool climbs(const char *path) {
    for (; *path; path += strcspn(path, "/"), path += *path == '/')
        if (!strncmp(path, "..", 2) && (!path[2] || path[2] == '/'))
            return true;
    return false;
}

vastpix_status vp_follow_zarr_path(const char *folder, const char *path, char **found, vastpix_error *error) {
    if (!(*found = vp_path_in(folder, path)))
        return vp_no_memory(error);
    if (!*path || *path == '/' || climbs(path) || !vp_lies_below(*found, folder))
        return vp_fail(
            error, VASTPIX_ERROR_FILE,
            "its metadata has the path '%.200s', which leads outside its group; name an array itself", path);
    return VASTPIX_OK;
}
