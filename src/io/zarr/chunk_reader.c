#include "io/zarr/chunk_reader.h"

#include "base/system.h"
#include "io/path.h"
#include "io/zarr/codecs.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A file by its number, and a hash of what shows a change. That is 0 if it is absent. */
typedef struct {
    int64_t number;
    uint64_t stamp;
} sighting;

typedef struct {
    vp_zarr_coder coder;
    sighting indexed; /* the shard whose index it has; the stamp is 0 if none */
    vp_blob index;
} worker_state;

struct vp_zarr_reader {
    vp_zarr_array array;
    vp_slice whole;
    int64_t chunk_sides[VASTPIX_MAX_RANK], file_sides[VASTPIX_MAX_RANK];
    uint64_t fill;
    int folder;
    char *document;
    uint64_t document_stamp;

    pthread_mutex_t lock; /* for the sightings */
    vp_blob sightings;
    int64_t sighting_count;

    int threads;
    worker_state workers[];
};

static uint64_t stamp_of(const struct stat *info) {
    const uint64_t parts[] = {info->st_ino, info->st_size, info->st_mtim.tv_sec, info->st_mtim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < VP_COUNT(parts); i++)
        stamp = (stamp ^ parts[i]) * 0x9E3779B97F4A7C15U + (stamp >> 32);
    return stamp | 1;
}

static uint64_t stamp_at(int folder, const char *path) {
    struct stat info;
    return fstatat(folder, path, &info, 0) ? 0 : stamp_of(&info);
}

static sighting look_at(const vp_zarr_reader *reader, int64_t number) {
    char key[VP_KEY_BYTES];
    const vp_slice file = vp_nth_cell(&reader->whole, reader->file_sides, number);
    vp_zarr_key(&reader->array, &file, key);
    return (sighting){.number = number, .stamp = stamp_at(reader->folder, key)};
}

static int by_file(const void *a, const void *b) {
    return memcmp(a, b, sizeof(sighting));
}

static void drop_repeats(vp_zarr_reader *reader) {
    sighting *all = reader->sightings.data;
    int64_t kept = 1;
    qsort(all, reader->sighting_count, sizeof *all, by_file);
    for (int64_t i = 1; i < reader->sighting_count; i++)
        if (by_file(&all[i], &all[kept - 1]))
            all[kept++] = all[i];
    reader->sighting_count = kept;
}

static vastpix_status note(vp_zarr_reader *reader, sighting seen, vastpix_error *error) {
    const int64_t size = sizeof seen;
    bool has_room = true;
    pthread_mutex_lock(&reader->lock);
    if ((reader->sighting_count + 1) * size > reader->sightings.bytes) {
        if (reader->sighting_count)
            drop_repeats(reader);
        has_room = vp_grow_blob(&reader->sightings, (2 * reader->sighting_count + 64) * size);
    }
    if (has_room)
        ((sighting *)reader->sightings.data)[reader->sighting_count++] = seen;
    pthread_mutex_unlock(&reader->lock);
    return has_room ? VASTPIX_OK : vp_no_memory(error);
}

vastpix_status vp_note_all_zarr_files(vp_zarr_reader *reader, vastpix_error *error) {
    for (int64_t i = 0, count = vp_cell_count(&reader->whole, reader->file_sides); i < count; i++)
        VP_TRY(note(reader, look_at(reader, i), error));
    return VASTPIX_OK;
}

bool vp_zarr_has_changed(const vp_zarr_reader *reader) {
    const sighting *all = reader->sightings.data;
    for (int64_t i = 0; i < reader->sighting_count; i++)
        if (look_at(reader, all[i].number).stamp != all[i].stamp)
            return true;
    return stamp_at(AT_FDCWD, reader->document) != reader->document_stamp;
}

static int64_t index_bytes(const vp_zarr_array *array) {
    return vp_chunks_in_shard(array) * 2 * (int64_t)sizeof(uint64_t) +
           (array->index_has_checksum ? VP_CHECKSUM_BYTES : 0);
}

static vastpix_status read_index(const vp_zarr_array *array, int file, int64_t file_bytes, vp_blob *index,
                                 vastpix_error *error) {
    const int64_t bytes = index_bytes(array);
    if (bytes > file_bytes)
        return vp_corrupt(error, "%s", "it is shorter than its index");
    if (!vp_grow_blob(index, bytes))
        return vp_no_memory(error);
    if (!vp_read_at(file, index->data, bytes, array->index_comes_first ? 0 : file_bytes - bytes))
        return vp_read_failed(error);
    return !array->index_has_checksum || vp_has_right_checksum(index->data, bytes)
               ? VASTPIX_OK
               : vp_corrupt(error, "%s", "the checksum of its index is wrong");
}

/* Narrows the offset and the bytes from the shard's to the chunk's. The latter are -1 if that is absent. */
static vastpix_status find_in_shard(const vp_zarr_array *array, const vp_blob *index, const vp_slice *chunk,
                                    int64_t *offset, int64_t *bytes, vastpix_error *error) {
    const uint8_t *entry =
        (const uint8_t *)index->data + vp_place_in_shard(array, chunk) * 2 * sizeof(uint64_t);
    const uint64_t start = vp_get_bytes(entry, 8, array->index_is_big_endian),
                   length = vp_get_bytes(entry + 8, 8, array->index_is_big_endian), file_bytes = *bytes;
    *offset = (int64_t)start;
    *bytes = (int64_t)length;
    return (start == UINT64_MAX && length == UINT64_MAX) ||
                   (start <= file_bytes && length <= file_bytes - start)
               ? VASTPIX_OK
               : vp_corrupt(error, "%s", "its index points outside it");
}

static vastpix_status decode_bytes(const vp_zarr_array *array, vp_zarr_coder *coder, int file, int64_t offset,
                                   int64_t bytes, vp_decoding *decoding, vastpix_error *error) {
    const vp_slice *chunk = &decoding->chunk;
    const int64_t size = array->encoding.bits / 8, stored = vp_slice_samples(chunk) * size;
    const vp_blob start = {.data = chunk->data, .bytes = decoding->samples * size};
    const bool is_plain = !array->codec_count && bytes == stored;
    if (bytes > vp_most_encoded_bytes(stored))
        return vp_corrupt(error, "it has %" PRId64 " bytes, for %" PRId64 " of samples", bytes, stored);
    if (!is_plain && !vp_grow_blob(&coder->encoded, bytes + 1))
        return vp_no_memory(error);
    if (!vp_read_at(file, is_plain ? chunk->data : coder->encoded.data, is_plain ? start.bytes : bytes,
                    offset))
        return vp_read_failed(error);
    if (!is_plain && (start.bytes == stored || !vp_decode_zarr_start(coder, array, bytes, start))) {
        VP_TRY(vp_decode_zarr_chunk(coder, array, bytes, (vp_blob){.data = chunk->data, .bytes = stored},
                                    error));
        decoding->samples = stored / size;
    }
    return vp_is_native(array->encoding)
               ? VASTPIX_OK
               : vp_decode_samples(array->encoding, chunk->data, 0, decoding->samples, chunk->data,
                                   vp_type_size(array->type), error);
}

static vastpix_status read_file(vp_zarr_reader *reader, worker_state *own, int file, sighting seen,
                                vp_decoding *decoding, bool *is_absent, vastpix_error *error) {
    const vp_zarr_array *array = &reader->array;
    struct stat info;
    if (fstat(file, &info))
        return vp_read_failed(error);
    if (!S_ISREG(info.st_mode))
        return vp_corrupt(error, "%s", "it is no plain file");
    seen.stamp = stamp_of(&info);
    int64_t offset = 0, bytes = info.st_size;
    if (by_file(&seen, &own->indexed)) {
        own->indexed.stamp = 0;
        VP_TRY(note(reader, seen, error));
        VP_TRY(array->is_sharded ? read_index(array, file, bytes, &own->index, error) : VASTPIX_OK);
        own->indexed = seen;
    }
    if (array->is_sharded)
        VP_TRY(find_in_shard(array, &own->index, &decoding->chunk, &offset, &bytes, error));
    *is_absent = bytes < 0;
    return *is_absent ? VASTPIX_OK : decode_bytes(array, &own->coder, file, offset, bytes, decoding, error);
}

/* A link to a file that was never fetched is no chunk that was never written. */
static vastpix_status accept_absence(vp_zarr_reader *reader, const char *key, sighting seen,
                                     vastpix_error *error) {
    struct stat info;
    if (errno != ENOENT)
        return vp_read_failed(error);
    if (!fstatat(reader->folder, key, &info, AT_SYMLINK_NOFOLLOW))
        return vp_corrupt(error, "%s", "it is a link to nothing");
    return note(reader, seen, error);
}

static vastpix_status decode(void *context, int worker, vp_decoding *decoding, vastpix_error *error) {
    const vp_slice *chunk = &decoding->chunk;
    vp_zarr_reader *reader = context;
    const vp_zarr_array *array = &reader->array;
    const sighting seen = {.number = vp_cell_index(&reader->whole, reader->file_sides, chunk)};
    char key[VP_KEY_BYTES], name[VP_KEY_BYTES + 8];
    bool is_absent = true;
    vp_zarr_key(array, chunk, key);
    const int file = openat(reader->folder, key, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    vastpix_status status =
        file < 0 ? accept_absence(reader, key, seen, error)
                 : read_file(reader, &reader->workers[worker], file, seen, decoding, &is_absent, error);
    if (file >= 0)
        close(file);
    if (!status && is_absent && array->encoding.kind != 'f' && fabs(array->fill) > 0x1p53)
        status =
            vp_unsupported(error, "it is absent, and its fill value %.0f is too large for f64", array->fill);
    decoding->fill = is_absent ? &reader->fill : NULL;
    if (status == VASTPIX_ERROR_FILE) {
        snprintf(name, sizeof name, "%s %s", array->is_sharded ? "shard" : "chunk", key);
        vp_prefix_error(error, name);
    }
    return status;
}

/* Early writers of nested chunks did not say so. */
static void find_separator(vp_zarr_reader *reader) {
    struct stat info;
    if (reader->array.version == 2 && reader->array.axes.rank > 1 &&
        !fstatat(reader->folder, "0", &info, 0) && S_ISDIR(info.st_mode))
        reader->array.separator = '/';
}

vastpix_status vp_open_zarr_reader(const char *folder, const vp_zarr_array *array, int threads,
                                   vp_zarr_reader **made, vp_chunked_array *chunks, vastpix_error *error) {
    vp_zarr_reader *reader = *made = calloc(1, sizeof *reader + threads * sizeof *reader->workers);
    if (!reader)
        return vp_no_memory(error);
    reader->array = *array;
    reader->whole = vp_whole_slice(&array->axes, array->type);
    reader->threads = threads;
    pthread_mutex_init(&reader->lock, NULL);
    vp_zarr_sides(array, reader->chunk_sides, reader->file_sides);
    vp_store(array->type, &reader->fill, array->fill);
    if ((reader->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return vp_read_failed(error);
    char *absolute = realpath(folder, NULL);
    reader->document = absolute ? vp_path_in(absolute, array->version == 2 ? ".zarray" : "zarr.json") : NULL;
    free(absolute);
    if (!reader->document)
        return vp_no_memory(error);
    reader->document_stamp = stamp_at(AT_FDCWD, reader->document);
    find_separator(reader);
    const int64_t chunk_bytes = vp_mul(vp_chunk_samples(&array->axes), vp_type_size(array->type));
    *chunks = (vp_chunked_array){.axes = array->axes,
                                 .type = array->type,
                                 .order = reader->array.order,
                                 .worker_bytes = vp_add(vp_mul(chunk_bytes, vp_min(array->codec_count, 2)),
                                                        array->is_sharded ? index_bytes(array) : 0),
                                 .decodes_starts = true,
                                 .decode = decode,
                                 .context = reader};
    return VASTPIX_OK;
}

void vp_close_zarr_reader(vp_zarr_reader *reader) {
    if (!reader)
        return;
    for (int i = 0; i < reader->threads; i++) {
        vp_free_zarr_coder(&reader->workers[i].coder);
        free(reader->workers[i].index.data);
    }
    if (reader->folder >= 0)
        close(reader->folder);
    pthread_mutex_destroy(&reader->lock);
    free(reader->sightings.data);
    free(reader->document);
    free(reader);
}
