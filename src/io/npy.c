/* NumPy's .npy: a signature, a version, the length of a Python dictionary, the dictionary, the samples. */
#include "base/letters.h"
#include "base/system.h"
#include "base/text.h"
#include "io/format.h"
#include "io/raw.h"
#include "io/trailer.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char signature[] = "\x93NUMPY";
enum { SIGNATURE_BYTES = 6, MAX_HEADER_BYTES = 16384, HEADER_ALIGNMENT = 64 };

static bool recognises(const uint8_t *head, int64_t length) {
    return length >= SIGNATURE_BYTES && !memcmp(head, signature, SIGNATURE_BYTES);
}

/* The text after `'key':`, or "" if the dictionary has no such key. */
static const char *value_of(const char *dictionary, const char *key) {
    const char *found = strstr(dictionary, key);
    found = found ? strchr(found, ':') : NULL;
    return found ? found + 1 + strspn(found + 1, " ") : "";
}

static vastpix_status parse_type(const char *text, vp_raw_layout *layout, vastpix_type *type,
                                 vastpix_error *error) {
    if (text[0] == '[')
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "it holds a table with named columns; save one column, or write the table to .csv");
    char *end = NULL;
    if ((text[0] == '\'' || text[0] == '"') && text[1] && strchr("<>|=", text[1]) && text[2]) {
        layout->encoding = (vp_encoding){.kind = text[2],
                                         .bits = 8 * (int)vp_clamp(strtol(text + 3, &end, 10), 0, 64),
                                         .big_endian = text[1] == '>'};
    }
    if (end && *end == text[0] && text[2] != 'p' && vp_encoding_type(layout->encoding, type))
        return VASTPIX_OK;
    return vp_fail(
        error, VASTPIX_ERROR_FILE,
        "its dtype, %.*s, is not a plain integer or real type; convert it with astype before saving",
        (int)vp_min((int64_t)strcspn(text, ",\n"), 40), text);
}

static vastpix_status parse_shape(const char *text, vp_axes *axes, vastpix_error *error) {
    int rank = 0;
    if (*text++ != '(')
        return vp_corrupt(error, "%s", "its header has no shape");
    for (char *end; *(text += strspn(text, " ")) != ')'; text = end + strspn(end, "L ,"), rank++) {
        int64_t side = strtoll(text, &end, 10);
        if (end == text || side < 0)
            return vp_corrupt(error, "%s", "the shape in its header is not a list of sizes");
        if (rank < VASTPIX_MAX_RANK)
            axes->at[rank] = (vp_axis){.length = vp_min(side, VP_HUGE)};
    }
    if (rank < 1 || rank > VASTPIX_MAX_RANK)
        return vp_fail(error, VASTPIX_ERROR_FILE, "the array has %d axes; save it with 1 to %d", rank,
                       VASTPIX_MAX_RANK);
    axes->rank = rank;
    return VASTPIX_OK;
}

static vastpix_status open_npy(vp_source *source, vastpix_error *error) {
    uint8_t lead[12];
    if (!vp_read_at(fileno(source->file), lead, sizeof lead, 0))
        return vp_read_failed(error);
    int version = lead[SIGNATURE_BYTES], length_bytes = version == 1 ? 2 : 4;
    if (version < 1 || version > 3)
        return vp_fail(error, VASTPIX_ERROR_FILE, "NPY version %d is unknown; save it as version 1 to 3",
                       version);
    uint32_t length = 0;
    memcpy(&length, lead + 8, length_bytes);
    if (length > source->file_bytes)
        return vp_corrupt(error, "%s", "it ends within its header");
    if (length >= MAX_HEADER_BYTES)
        return vp_unsupported(error, "a header of %" PRIu32 " bytes is too long for a plain array", length);
    char dictionary[MAX_HEADER_BYTES] = {0};
    if (!vp_read_at(fileno(source->file), dictionary, length, 8 + length_bytes))
        return vp_read_failed(error);

    const char *order = value_of(dictionary, "fortran_order");
    vp_raw_layout layout = {.offset = 8 + length_bytes + (int64_t)length,
                            .order = strncmp(order, "True", 4) ? VP_TOP_DOWN : VP_COLUMN_MAJOR};
    if (layout.order == VP_TOP_DOWN && strncmp(order, "False", 5) != 0)
        return vp_corrupt(error, "%s", "its header has no fortran_order");
    VP_TRY(parse_type(value_of(dictionary, "descr"), &layout, &source->shape.type, error));
    VP_TRY(parse_shape(value_of(dictionary, "shape"), &source->array, error));
    VP_TRY(vp_open_raw_array(source, &layout, error));
    return vp_check_nothing_follows(source, layout.offset + vp_stored_bytes(&source->shape, layout.encoding),
                                    error);
}

static const char *const descriptions[VP_RESULT_TYPE_COUNT] = {"|u1", "<u2", "<i2", "<i4",
                                                               "<f4", "<f8", "<i8"};

typedef struct {
    int64_t length;
    wchar_t letters[];
} row_name;

static int64_t longest_row_name(const vp_sink *sink) {
    int64_t most = 1;
    for (int64_t row = 0; row < sink->shape.height; row++) {
        char escaped[4 * NAME_MAX + 1];
        if (row && sink->metadata.row_names[row] == sink->metadata.row_names[row - 1])
            continue;
        vp_escape(escaped, sizeof escaped, sink->metadata.row_names[row]);
        most = vp_max(most, (int64_t)strlen(escaped));
    }
    return most;
}

/* A table is a structured array: each of its numbers takes eight bytes, in its column's type.  */
static vastpix_status write_records(vp_sink *sink, int64_t first, int64_t count, const uint8_t *numbers,
                                    vastpix_error *error) {
    row_name *name = sink->state;
    for (int64_t i = 0; i < count; i++) {
        const int64_t column = (first + i) % sink->shape.width;
        if (name && !column) {
            vp_widen_text(name->letters, name->length,
                          sink->metadata.row_names[(first + i) / sink->shape.width]);
            fwrite_unlocked(name->letters, sizeof(wchar_t), name->length, sink->output.file);
        }
        uint64_t field;
        vp_store(sink->metadata.columns[column].type, &field,
                 vp_load(sink->shape.type, numbers + i * sizeof field));
        fwrite_unlocked(&field, sizeof field, 1, sink->output.file);
    }
    return ferror_unlocked(sink->output.file) ? vp_write_failed(error) : VASTPIX_OK;
}

static void describe_table(vp_string *header, vp_sink *sink) {
    const vastpix_column *columns = sink->metadata.columns;
    vp_append(header, "[");
    if (sink->metadata.row_names) {
        const int64_t letters = longest_row_name(sink);
        row_name *name = sink->state = malloc(sizeof *name + letters * sizeof(wchar_t));
        sink->release = free;
        header->failed |= !name;
        if (name)
            name->length = letters;
        vp_append(header, "('file', '<U%" PRId64 "'), ", letters);
    }
    for (const vastpix_column *column = columns; column->name; column++)
        vp_append(header, "%s('%s', '%s')", column == columns ? "" : ", ", column->name,
                  descriptions[column->type]);
    vp_append(header, "], 'fortran_order': False, 'shape': (%" PRId64 ",", sink->shape.height);
}

static void describe_array(vp_string *header, vastpix_type type, vp_axes axes) {
    vp_append(header, "'%s', 'fortran_order': False, 'shape': (", descriptions[type]);
    for (int i = 0; i < axes.rank; i++)
        vp_append(header, "%s%" PRId64 "%s", i ? ", " : "", axes.at[i].length, axes.rank == 1 ? "," : "");
}

static vastpix_status start_samples(vp_sink *sink, char *header, int64_t bytes, vastpix_error *error) {
    const int64_t length = bytes - SIGNATURE_BYTES - 4;
    if (length > UINT16_MAX)
        return vp_usage(error, "the table has too many columns for NPY; write to .csv");
    memcpy(header + SIGNATURE_BYTES, (uint8_t[]){1, 0, (uint8_t)length, (uint8_t)(length >> 8)}, 4);
    if (!sink->metadata.columns)
        return vp_create_raw(sink, header, &(vp_raw_layout){.offset = bytes}, error);
    sink->write = write_records;
    return vp_write_at(fileno(sink->output.file), header, bytes, -1) ? VASTPIX_OK : vp_write_failed(error);
}

static vastpix_status create_npy(vp_sink *sink, vastpix_error *error) {
    vp_string header = {0};
    vp_append(&header, "%s....{'descr': ", signature);
    if (sink->metadata.columns)
        describe_table(&header, sink);
    else
        describe_array(&header, sink->shape.type,
                       sink->metadata.series ? sink->metadata.series->axes : vp_axes_of_shape(&sink->shape));
    vp_append(&header, "), }");
    const int64_t used = (int64_t)header.length + 1;
    vp_append(&header, "%*s\n", (int)(vp_round_up(used, HEADER_ALIGNMENT) - used), "");
    const vastpix_status status =
        header.failed ? vp_no_memory(error) : start_samples(sink, header.text, (int64_t)header.length, error);
    free(header.text);
    return status;
}

const vp_format vp_format_npy = {.name = "NPY",
                                 .extensions = ".npy ",
                                 .recognises = recognises,
                                 .open = open_npy,
                                 .create = create_npy,
                                 .holds = VP_HOLDS_COLUMNS | VP_HOLDS_ANY_RANK,
                                 .compressions = 1 << VP_UNCOMPRESSED};
