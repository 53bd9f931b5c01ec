#include "io/zarr/chunk_writer.h"

#include "base/system.h"
#include "io/chunks/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* Its chunks wait in the spool, so that the file has them in order however they come. */
typedef struct {
    int64_t number, lacking;
    vp_spooled chunks[]; /* of no bytes where one is left out */
} open_shard;

struct vp_zarr_writer {
    vp_zarr_array array;
    vp_slice whole;
    int64_t chunk_sides[VASTPIX_MAX_RANK], file_sides[VASTPIX_MAX_RANK];
    uint64_t fill;
    int folder;
    const char *scratch;
    vp_spool spool;
    pthread_mutex_t lock; /* for the shards */
    void *shards;         /* as tsearch keeps them */
};

void vp_free_zarr_worker(vp_zarr_worker *worker) {
    vp_free_zarr_coder(&worker->coder);
    free(worker->chunk.data);
}

int64_t vp_zarr_worker_bytes(const vp_zarr_array *array) {
    return vp_add(
        vp_mul(vp_chunk_samples(&array->axes), vp_type_size(array->type) * (1 + array->codec_count)),
        array->codec_count ? VP_CODEC_BYTES : 0);
}

vastpix_status vp_open_zarr_writer(const char *folder, const char *scratch, const vp_zarr_array *array,
                                   vp_zarr_writer **made, vastpix_error *error) {
    vp_zarr_writer *writer = *made = malloc(sizeof *writer);
    if (!writer)
        return vp_no_memory(error);
    *writer = (vp_zarr_writer){.array = *array,
                               .whole = vp_whole_slice(&array->axes, array->type),
                               .folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC),
                               .scratch = scratch,
                               .lock = PTHREAD_MUTEX_INITIALIZER};
    if (writer->folder < 0)
        return vp_write_failed(error);
    vp_zarr_sides(array, writer->chunk_sides, writer->file_sides);
    vp_store(array->type, &writer->fill, array->fill);
    return array->is_sharded ? vp_open_spool(&writer->spool, folder, error) : VASTPIX_OK;
}

void vp_close_zarr_writer(vp_zarr_writer *writer) {
    if (!writer)
        return;
    tdestroy(writer->shards, free);
    vp_close_spool(&writer->spool);
    if (writer->folder >= 0)
        close(writer->folder);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

typedef struct {
    char key[VP_KEY_BYTES], temporary[PATH_MAX];
    int descriptor;
} chunk_file;

static void make_folders(int folder, char *key) {
    for (char *slash = key; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdirat(folder, key, 0777);
    }
}

static vastpix_status create_file(const vp_zarr_writer *writer, const vp_slice *slice, chunk_file *file,
                                  vastpix_error *error) {
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    vp_zarr_key(&writer->array, slice, file->key);
    uint64_t name[2] = {0};
    if (writer->scratch && getrandom(name, sizeof name, 0) > 0)
        snprintf(file->temporary, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64, writer->scratch, name[0],
                 name[1]);
    file->descriptor = openat(writer->folder, writer->scratch ? file->temporary : file->key, flags, 0666);
    if (writer->scratch ? file->descriptor >= 0 : file->descriptor < 0 && errno == ENOENT)
        make_folders(writer->folder, file->key);
    if (!writer->scratch && file->descriptor < 0)
        file->descriptor = openat(writer->folder, file->key, flags, 0666);
    return file->descriptor < 0 ? vp_write_failed(error) : VASTPIX_OK;
}

/* A network file system may report a full disk only here. */
static vastpix_status finish_file(const vp_zarr_writer *writer, const chunk_file *file, vastpix_status status,
                                  vastpix_error *error) {
    if (close(file->descriptor) && !status)
        return vp_write_failed(error);
    return !status && writer->scratch && renameat(AT_FDCWD, file->temporary, writer->folder, file->key)
               ? vp_write_failed(error)
               : status;
}

static vastpix_status append(const chunk_file *file, const void *data, int64_t bytes, vastpix_error *error) {
    return vp_write_at(file->descriptor, data, bytes, -1) ? VASTPIX_OK : vp_write_failed(error);
}

/* Turns the shard's chunks into its index. */
static vastpix_status fill_shard(const vp_zarr_writer *writer, vp_blob *buffer, open_shard *shard,
                                 const chunk_file *file, vastpix_error *error) {
    const int64_t count = vp_chunks_in_shard(&writer->array),
                  index_bytes = count * (int64_t)sizeof *shard->chunks;
    int64_t offset = 0;
    for (vp_spooled *chunk = shard->chunks; chunk < shard->chunks + count; chunk++) {
        if (!chunk->bytes) {
            *chunk = (vp_spooled){.offset = -1, .bytes = -1};
            continue;
        }
        if (!vp_grow_blob(buffer, chunk->bytes))
            return vp_no_memory(error);
        VP_TRY(vp_spool_get(&writer->spool, *chunk, buffer->data, error));
        vp_spool_drop(&writer->spool, *chunk);
        VP_TRY(append(file, buffer->data, chunk->bytes, error));
        chunk->offset = offset;
        offset += chunk->bytes;
    }
    const uint32_t checksum = vp_crc32c((const uint8_t *)shard->chunks, index_bytes);
    VP_TRY(append(file, shard->chunks, index_bytes, error));
    return append(file, &checksum, sizeof checksum, error);
}

static vastpix_status write_shard(const vp_zarr_writer *writer, vp_zarr_worker *worker, open_shard *shard,
                                  const vp_slice *chunk, vastpix_error *error) {
    bool is_empty = true;
    for (int64_t i = 0, count = vp_chunks_in_shard(&writer->array); i < count; i++)
        is_empty &= !shard->chunks[i].bytes;
    if (is_empty)
        return VASTPIX_OK;
    chunk_file file;
    VP_TRY(create_file(writer, chunk, &file, error));
    return finish_file(writer, &file, fill_shard(writer, &worker->coder.encoded, shard, &file, error), error);
}

static int by_number(const void *a, const void *b) {
    const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

/* NULL if memory ran out. */
static open_shard *find_shard(vp_zarr_writer *writer, const vp_slice *chunk) {
    const int64_t number = vp_cell_index(&writer->whole, writer->file_sides, chunk);
    open_shard **node = tfind(&number, &writer->shards, by_number);
    if (node)
        return *node;
    open_shard *shard = calloc(1, sizeof *shard + vp_chunks_in_shard(&writer->array) * sizeof *shard->chunks);
    if (!shard)
        return NULL;
    const vp_slice held = vp_cut_slice(vp_nth_cell(chunk, writer->file_sides, 0), &writer->whole);
    shard->number = number;
    shard->lacking = vp_cell_count(&held, writer->chunk_sides);
    if (tsearch(shard, &writer->shards, by_number))
        return shard;
    free(shard);
    return NULL;
}

static vastpix_status add_to_shard(vp_zarr_writer *writer, vp_zarr_worker *worker, const vp_slice *chunk,
                                   vp_blob encoded, vastpix_error *error) {
    vp_spooled spooled;
    VP_TRY(vp_spool_put(&writer->spool, encoded.data, encoded.bytes, &spooled, error));
    pthread_mutex_lock(&writer->lock);
    open_shard *shard = find_shard(writer, chunk);
    const bool is_complete = shard && !--shard->lacking;
    if (shard)
        shard->chunks[vp_place_in_shard(&writer->array, chunk)] = spooled;
    if (is_complete)
        tdelete(shard, &writer->shards, by_number);
    pthread_mutex_unlock(&writer->lock);
    if (!is_complete)
        return shard ? VASTPIX_OK : vp_no_memory(error);
    const vastpix_status status = write_shard(writer, worker, shard, chunk, error);
    free(shard);
    return status;
}

static bool holds_only(vp_blob chunk, const void *sample, int64_t size) {
    return !memcmp(chunk.data, sample, size) &&
           !memcmp(chunk.data, (uint8_t *)chunk.data + size, chunk.bytes - size);
}

/* The chunk as it is encoded: where it lies, if it is packed there, and else in the worker's memory. */
static vastpix_status pack_chunk(const vp_zarr_writer *writer, vp_zarr_worker *worker, const vp_slice *part,
                                 vp_slice cell, bool nan_is_fill, vp_blob *chunk, vastpix_error *error) {
    const bool is_whole = vp_slice_samples(part) == vp_slice_samples(&cell);
    cell = vp_packed_slice(cell, NULL, NULL);
    *chunk = (vp_blob){.data = part->data, .bytes = vp_slice_bytes(&cell)};
    if (is_whole && !nan_is_fill && !memcmp(part->stride, cell.stride, cell.rank * sizeof *cell.stride))
        return VASTPIX_OK;
    if (!vp_grow_blob(&worker->chunk, chunk->bytes))
        return vp_no_memory(error);
    chunk->data = cell.data = worker->chunk.data;
    if (!is_whole)
        vp_fill_slice(&cell, &writer->fill);
    vp_copy_slice(&cell, part);
    const vp_view row = vp_packed_view(cell.data, &(vastpix_shape){.channels = 1, .type = cell.type},
                                       (vp_rect){0, 0, vp_slice_samples(&cell), 1}, 0);
    if (nan_is_fill)
        vp_nan_to_no_data(&row, writer->array.fill);
    return VASTPIX_OK;
}

vastpix_status vp_write_zarr_chunks(vp_zarr_writer *writer, vp_zarr_worker *worker, const vp_slice *chunks,
                                    bool nan_is_fill, vastpix_error *error) {
    const vp_zarr_array *array = &writer->array;
    for (int64_t i = 0, count = vp_cell_count(chunks, writer->chunk_sides); i < count; i++) {
        const vp_slice cell = vp_nth_cell(chunks, writer->chunk_sides, i),
                       part = vp_cut_slice(*chunks, &cell);
        vp_blob chunk;
        VP_TRY(pack_chunk(writer, worker, &part, cell, nan_is_fill, &chunk, error));
        if (array->has_fill && holds_only(chunk, &writer->fill, vp_type_size(array->type)))
            chunk.bytes = 0;
        else
            VP_TRY(vp_encode_zarr_chunk(&worker->coder, array, &chunk, error));
        chunk_file file;
        if (array->is_sharded) {
            VP_TRY(add_to_shard(writer, worker, &part, chunk, error));
        } else if (chunk.bytes) {
            VP_TRY(create_file(writer, &part, &file, error));
            VP_TRY(finish_file(writer, &file, append(&file, chunk.data, chunk.bytes, error), error));
        }
    }
    return VASTPIX_OK;
}
