/* A chunk is "served" once as many of its samples have been asked for as it has. After that only a halo needs
 * it again, so served chunks are kept only if slices have been seen to overlap.
 *
 * A halo reaches into the next layer of a volume's chunks long before their turn, and into the last layer
 * long after. To put whole layers aside would take the disk as long as the job, so of the first only the
 * start is decoded and kept, and of the second only the ends. */
#include "io/chunks/cache.h"

#include "base/pool.h"
#include "base/system.h"
#include "io/spill.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { BATCH = 1024, ENTRY_BYTES = 192, BYTES_A_WORKER = 128 << 10, MOST_SPILLED = 1 << 17 };
/* A margin is at most this part of a side. */
enum { MARGINS_IN_SIDE = 4 };
enum { IN_MEMORY, IN_MEMORY_AND_SERVED, SPILLED, SPILLED_AND_SERVED, QUEUES };

typedef struct kept_chunk {
    int64_t number;   /* of its chunk in the array */
    int64_t to_serve; /* below 0 after an overlap */
    uint8_t *memory;
    int64_t offset; /* in the file, if it has no memory */
    bool is_whole;  /* else the file has only the samples that are so near to its start, or to its ends */
    int64_t start_samples;
    int32_t ends[VASTPIX_MAX_RANK];
    int queue;
    TAILQ_ENTRY(kept_chunk) link;
} kept_chunk;

struct vp_chunk_cache {
    vp_chunked_array array;
    vp_slice whole;
    int64_t sides[VASTPIX_MAX_RANK], chunk_bytes;
    int threads;

    pthread_mutex_t lock;                    /* for what follows, while chunks are decoded */
    void *entries;                           /* by number, as tsearch keeps them */
    TAILQ_HEAD(, kept_chunk) queues[QUEUES]; /* the least recently used first */
    int64_t counts[QUEUES], most_unserved;
    bool has_overlaps;
    int32_t margins[VASTPIX_MAX_RANK]; /* how far slices have reached into the next chunk */
    vp_blob free_offsets;              /* in the file */
    int descriptor;                    /* or -1 */
    int64_t file_bytes, most_file_bytes;

    /* The read that is going on. */
    const vp_slice *slice;
    int64_t most_in_memory;
    vp_reading_plan plan;
    struct {
        int64_t number;
        kept_chunk *found;
    } items[BATCH], *first_item;
    uint8_t *buffers[]; /* a chunk for each worker, or NULL */
};

vp_chunk_cache *vp_new_chunk_cache(const vp_chunked_array *array, int threads) {
    vp_chunk_cache *cache = calloc(1, sizeof *cache + threads * sizeof *cache->buffers);
    if (!cache)
        return NULL;
    cache->array = *array;
    cache->whole = vp_whole_slice(&array->axes, array->type);
    cache->chunk_bytes = vp_mul(vp_chunk_samples(&array->axes), vp_type_size(array->type));
    for (int i = 0; i < array->axes.rank; i++)
        cache->sides[i] = array->axes.at[i].chunk;
    cache->threads = threads;
    cache->descriptor = -1;
    cache->most_file_bytes = VP_HUGE;
    pthread_mutex_init(&cache->lock, NULL);
    for (int i = 0; i < QUEUES; i++)
        TAILQ_INIT(&cache->queues[i]);
    return cache;
}

static void free_entry(void *dropped) {
    free(((kept_chunk *)dropped)->memory);
    free(dropped);
}

void vp_free_chunk_cache(vp_chunk_cache *cache) {
    if (!cache)
        return;
    tdestroy(cache->entries, free_entry);
    for (int i = 0; i < cache->threads; i++)
        free(cache->buffers[i]);
    free(cache->free_offsets.data);
    if (cache->descriptor >= 0)
        close(cache->descriptor);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static int64_t bytes_a_worker(const vp_chunk_cache *cache) {
    return vp_add(cache->chunk_bytes, cache->array.worker_bytes);
}

void vp_state_cache_needs(const vp_chunk_cache *cache, vp_codec_share *share) {
    const int64_t count = vp_cell_count(&cache->whole, cache->sides);
    share->held_bytes = count ? bytes_a_worker(cache) : 0;
    share->wanted_bytes = vp_add(vp_mul(bytes_a_worker(cache), vp_min(cache->threads, count)),
                                 vp_mul(cache->chunk_bytes + ENTRY_BYTES, count));
}

static int by_number(const void *a, const void *b) {
    const int64_t first = ((const kept_chunk *)a)->number, second = ((const kept_chunk *)b)->number;
    return (first > second) - (first < second);
}

static void dequeue(vp_chunk_cache *cache, kept_chunk *each) {
    TAILQ_REMOVE(&cache->queues[each->queue], each, link);
    cache->counts[each->queue]--;
}

static bool is_spent(const vp_chunk_cache *cache, const kept_chunk *each) {
    return each->to_serve <= 0 && !cache->has_overlaps;
}

static void enqueue(vp_chunk_cache *cache, kept_chunk *each) {
    each->queue = (each->memory ? IN_MEMORY : SPILLED) + (each->to_serve <= 0);
    TAILQ_INSERT_TAIL(&cache->queues[each->queue], each, link);
    cache->counts[each->queue]++;
    cache->most_unserved = vp_max(cache->most_unserved, cache->counts[SPILLED]);
}

static void forget(vp_chunk_cache *cache, kept_chunk *each) {
    tdelete(each, &cache->entries, by_number);
    free_entry(each);
}

/* The file takes at most half of the room that is left. */
static void open_file(vp_chunk_cache *cache) {
    vastpix_error ignored;
    struct statvfs system;
    cache->most_file_bytes =
        vp_temporary_file(&cache->descriptor, &ignored) || fstatvfs(cache->descriptor, &system)
            ? 0
            : vp_min(vp_mul((int64_t)system.f_bavail / 2, (int64_t)system.f_frsize),
                     vp_mul(cache->chunk_bytes, MOST_SPILLED));
}

/* Where a chunk may go in the file, or -1. A halo comes back to a served chunk within two layers of chunks,
 * and a layer is about the most that have waited to be served. */
static int64_t find_room(vp_chunk_cache *cache) {
    if (cache->most_file_bytes == VP_HUGE)
        open_file(cache);
    if (cache->free_offsets.bytes) {
        cache->free_offsets.bytes -= sizeof(int64_t);
        return ((int64_t *)cache->free_offsets.data)[cache->free_offsets.bytes / sizeof(int64_t)];
    }
    const int64_t kept = cache->has_overlaps ? 2 * cache->most_unserved : 0;
    if (cache->counts[SPILLED_AND_SERVED] <= kept &&
        cache->file_bytes + cache->chunk_bytes <= cache->most_file_bytes)
        return (cache->file_bytes += cache->chunk_bytes) - cache->chunk_bytes;
    kept_chunk *oldest =
        TAILQ_FIRST(&cache->queues[cache->counts[SPILLED_AND_SERVED] ? SPILLED_AND_SERVED : SPILLED]);
    if (!oldest)
        return -1;
    const int64_t offset = oldest->offset;
    dequeue(cache, oldest);
    forget(cache, oldest);
    return offset;
}

static vp_slice chunk_in(const vp_chunk_cache *cache, int64_t number, uint8_t *memory) {
    return vp_packed_slice(vp_nth_cell(&cache->whole, cache->sides, number), memory, cache->array.order);
}

static vp_slice end_of(vp_slice chunk, int axis, int64_t length) {
    vp_slice end = chunk;
    end.start[axis] += end.length[axis] - length;
    return vp_cut_slice(chunk, &end);
}

/* Of a served chunk, notes the ends that are enough. The next slice along its rows has come by now. */
static void trim(const vp_chunk_cache *cache, kept_chunk *served) {
    const vp_slice chunk = chunk_in(cache, served->number, NULL);
    int64_t bytes = 0;
    int32_t ends[VASTPIX_MAX_RANK] = {0};
    for (int i = 0; i < chunk.rank; i++) {
        ends[i] = chunk.stride[i] > vp_type_size(chunk.type) ? cache->margins[i] : 0;
        bytes += cache->chunk_bytes / chunk.length[i] * ends[i];
    }
    served->is_whole = !bytes || bytes > cache->chunk_bytes / 2;
    if (!served->is_whole)
        memcpy(served->ends, ends, sizeof ends);
}

/* The ends of a chunk lie packed in the file, one after the other. Moves `offset` past this one. */
static vp_slice end_in_file(const vp_chunk_cache *cache, const kept_chunk *each, int axis, uint8_t *memory,
                            int64_t *offset) {
    const vp_slice end = end_of(chunk_in(cache, each->number, NULL), axis, each->ends[axis]);
    *offset += vp_slice_bytes(&end);
    return vp_packed_slice(end, memory, cache->array.order);
}

static bool write_aside(const vp_chunk_cache *cache, const kept_chunk *each, uint8_t *memory) {
    const vp_slice chunk = chunk_in(cache, each->number, memory);
    if (each->is_whole || each->start_samples)
        return vp_write_at(cache->descriptor, memory,
                           each->is_whole ? cache->chunk_bytes
                                          : each->start_samples * vp_type_size(chunk.type),
                           each->offset);
    bool is_written = true;
    for (int64_t axis = 0, offset = each->offset; axis < chunk.rank && is_written; axis++) {
        const int64_t start = offset;
        vp_slice end = end_in_file(cache, each, (int)axis, NULL, &offset);
        if (offset > start && (end.data = malloc(offset - start)))
            vp_copy_slice(&end, &chunk);
        is_written =
            offset == start || (end.data && vp_write_at(cache->descriptor, end.data, offset - start, start));
        free(end.data);
    }
    return is_written;
}

static bool lies_in_end(const kept_chunk *each, const vp_slice *chunk, const vp_slice *part, int axis) {
    return part->start[axis] >= chunk->start[axis] + chunk->length[axis] - each->ends[axis];
}

/* Changes the part of the chunk to where it has been read to. */
static bool read_back(const vp_chunk_cache *cache, const kept_chunk *each, const vp_slice *chunk,
                      vp_slice *part) {
    int64_t start = each->offset;
    for (int64_t axis = 0, offset = start; axis < chunk->rank; axis++) {
        const int64_t end_start = offset;
        const vp_slice end = end_in_file(cache, each, (int)axis, chunk->data, &offset);
        if (!lies_in_end(each, chunk, part, (int)axis))
            continue;
        *part = vp_cut_slice(end, part);
        start = end_start;
        break;
    }
    return vp_move_slice(part, chunk->data, cache->descriptor, start, false);
}

/* The worker's buffer becomes a whole chunk's memory. Gives the chunk that has to leave for that, whose
 * samples are then in the buffer; or NULL. */
static kept_chunk *take_in(vp_chunk_cache *cache, int worker, kept_chunk *added) {
    added->memory = cache->buffers[worker];
    cache->buffers[worker] = NULL;
    enqueue(cache, added);
    if (cache->counts[IN_MEMORY] + cache->counts[IN_MEMORY_AND_SERVED] <= cache->most_in_memory)
        return NULL;
    kept_chunk *leaving =
        TAILQ_FIRST(&cache->queues[cache->counts[IN_MEMORY_AND_SERVED] ? IN_MEMORY_AND_SERVED : IN_MEMORY]);
    dequeue(cache, leaving);
    cache->buffers[worker] = leaving->memory;
    leaving->memory = NULL;
    if (leaving->to_serve <= 0)
        trim(cache, leaving);
    return leaving;
}

/* Whatever fails here only costs decoding a chunk again. */
static void keep(vp_chunk_cache *cache, int worker, kept_chunk decoded) {
    kept_chunk *added = is_spent(cache, &decoded) ? NULL : malloc(sizeof *added), *leaving = NULL;
    if (!added)
        return;
    *added = decoded;
    pthread_mutex_lock(&cache->lock);
    if (tsearch(added, &cache->entries, by_number))
        leaving = added->is_whole ? take_in(cache, worker, added) : added;
    else
        free(added);
    if (leaving)
        leaving->offset =
            cache->plan != VP_SINGLE_SLICES && !is_spent(cache, leaving) ? find_room(cache) : -1;
    pthread_mutex_unlock(&cache->lock);
    if (!leaving)
        return;
    const bool is_spilled = leaving->offset >= 0 && write_aside(cache, leaving, cache->buffers[worker]);
    pthread_mutex_lock(&cache->lock);
    (is_spilled ? enqueue : forget)(cache, leaving);
    pthread_mutex_unlock(&cache->lock);
}

static int64_t samples_in(const vp_slice *bounds, const vp_slice *chunk) {
    const vp_slice part = vp_cut_slice(*chunk, bounds);
    return vp_slice_samples(&part);
}

/* How far the slice reaches into the chunk along an axis, if that is a margin; else 0. */
static int32_t margin_in(const vp_chunk_cache *cache, const vp_slice *chunk, int axis) {
    const int64_t start = cache->slice->start[axis],
                  reach = start + cache->slice->length[axis] - chunk->start[axis];
    return (int32_t)(start < chunk->start[axis] && reach * MARGINS_IN_SIDE <= cache->sides[axis] ? reach : 0);
}

/* The slowest axis in a chunk's memory. */
static int outer_axis(const vp_slice *chunk) {
    int outer = 0;
    for (int i = 1; i < chunk->rank; i++)
        outer = chunk->length[i] > 1 && (chunk->length[outer] == 1 || chunk->stride[i] > chunk->stride[outer])
                    ? i
                    : outer;
    return outer;
}

static int64_t samples_to_decode(const vp_chunk_cache *cache, const vp_slice *chunk) {
    const int outer = outer_axis(chunk);
    const int64_t margin = margin_in(cache, chunk, outer),
                  layer = vp_cell_count(&cache->whole, cache->sides) /
                          vp_ceil_div(cache->whole.length[outer], cache->sides[outer]);
    const bool is_early = margin && layer > cache->most_in_memory && cache->plan == VP_ALL_OF_ARRAY &&
                          cache->array.decodes_starts;
    return vp_slice_samples(chunk) / chunk->length[outer] * (is_early ? margin : chunk->length[outer]);
}

static bool holds(const kept_chunk *kept, const vp_slice *chunk, const vp_slice *slice) {
    const vp_slice part = vp_cut_slice(*chunk, slice);
    const int outer = outer_axis(chunk);
    bool has_it = kept->is_whole ||
                  (part.start[outer] + part.length[outer] - chunk->start[outer]) * chunk->stride[outer] <=
                      kept->start_samples * vp_type_size(chunk->type);
    for (int i = 0; i < chunk->rank; i++)
        has_it |= lies_in_end(kept, chunk, &part, i);
    return has_it;
}

static vastpix_status serve(void *context, int worker, int64_t item, vastpix_error *error) {
    vp_chunk_cache *cache = context;
    const kept_chunk *found = cache->first_item[item].found;
    const int64_t number = cache->first_item[item].number;
    uint8_t **memory = found && found->memory ? (uint8_t **)&found->memory : &cache->buffers[worker];
    if (!*memory && !(*memory = malloc(cache->chunk_bytes)))
        return vp_no_memory(error);
    const vp_slice chunk = chunk_in(cache, number, *memory), to = vp_cut_slice(*cache->slice, &chunk);
    vp_slice part = vp_cut_slice(chunk, cache->slice);
    vp_decoding decoding = {.chunk = chunk, .samples = found ? 0 : samples_to_decode(cache, &chunk)};
    if (!found)
        VP_TRY(cache->array.decode(cache->array.context, worker, &decoding, error));
    else if (!found->memory && !read_back(cache, found, &chunk, &part))
        return vp_spill_failed(error);
    if (decoding.fill)
        vp_fill_slice(&to, decoding.fill);
    else
        vp_copy_slice(&to, &part);
    const bool is_whole = decoding.samples == vp_slice_samples(&chunk);
    if (!found && !decoding.fill)
        keep(cache, worker,
             (kept_chunk){.number = number,
                          .to_serve = samples_in(&cache->whole, &chunk) - vp_slice_samples(&part),
                          .is_whole = is_whole,
                          .start_samples = is_whole ? 0 : decoding.samples});
    return VASTPIX_OK;
}

/* NULL unless what the slice has of the chunk is kept. */
static kept_chunk *find(vp_chunk_cache *cache, int64_t number) {
    const vp_slice chunk = chunk_in(cache, number, NULL);
    for (int i = 0; i < chunk.rank; i++)
        cache->margins[i] = (int32_t)vp_max(cache->margins[i], margin_in(cache, &chunk, i));
    kept_chunk **node = tfind(&(kept_chunk){.number = number}, &cache->entries, by_number),
               *found = node ? *node : NULL;
    if (!found)
        return NULL;
    dequeue(cache, found);
    found->to_serve -= samples_in(cache->slice, &chunk);
    cache->has_overlaps |= found->to_serve < 0;
    if (holds(found, &chunk, cache->slice)) {
        enqueue(cache, found);
        return found;
    }
    vp_append_blob(&cache->free_offsets, &found->offset, sizeof found->offset);
    forget(cache, found);
    return NULL;
}

/* Puts the chunks that are kept at the start of the items, and the others at their end. Returns how many are
 * kept. */
static int64_t sort_items(vp_chunk_cache *cache, int64_t first, int64_t count) {
    int64_t hits = 0, misses = 0;
    for (int64_t cell = first + count - 1; cell >= first; cell--) {
        const vp_slice chunk = vp_nth_cell(cache->slice, cache->sides, cell);
        const int64_t number = vp_cell_index(&cache->whole, cache->sides, &chunk);
        kept_chunk *found = find(cache, number);
        const int64_t place = found ? hits++ : count - ++misses;
        cache->items[place].number = number;
        cache->items[place].found = found;
    }
    return hits;
}

vastpix_status vp_read_chunks(vp_chunk_cache *cache, const vp_slice *slice, const vp_codec_share *share,
                              vp_reading_plan plan, vastpix_error *error) {
    const int64_t room = vp_add(share->allowance, share->held_bytes),
                  cells = vp_cell_count(slice, cache->sides),
                  workers = vp_clamp(room / bytes_a_worker(cache), 1, cache->threads),
                  copiers = vp_min(workers, vp_slice_bytes(slice) / BYTES_A_WORKER);
    cache->slice = slice;
    cache->plan = plan;
    cache->most_in_memory =
        vp_max(room - workers * bytes_a_worker(cache), 0) / (cache->chunk_bytes + ENTRY_BYTES);
    /* What is kept goes first, so that none of it leaves while it is read. */
    for (int64_t first = 0; first < cells; first += BATCH) {
        const int64_t count = vp_min(cells - first, BATCH), hits = sort_items(cache, first, count);
        cache->first_item = cache->items;
        VP_TRY(vp_for_each((int)copiers, hits, serve, cache, error));
        cache->first_item += hits;
        VP_TRY(vp_for_each((int)workers, count - hits, serve, cache, error));
    }
    return VASTPIX_OK;
}
