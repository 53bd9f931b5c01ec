/* A chunk is "served" once as many of its samples have been asked for as it has. After that only a halo needs
 * it again, so served chunks are kept only if slices have been seen to overlap. */
#include "io/chunks/cache.h"

#include "base/pool.h"
#include "base/system.h"
#include "io/spill.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { BATCH = 1024, ENTRY_BYTES = 160, BYTES_A_WORKER = 128 << 10, MOST_SPILLED = 1 << 17 };
enum { IN_MEMORY, SPILLED, SPILLED_AND_SERVED, QUEUES };

typedef struct kept_chunk {
    int64_t number;   /* of its chunk in the array */
    int64_t to_serve; /* below 0 after an overlap */
    uint8_t *memory;
    int64_t offset; /* in the file, if it has no memory */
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
    int descriptor; /* or -1 */
    int64_t file_bytes, most_file_bytes;

    /* The read that is going on. */
    const vp_slice *slice;
    int64_t most_in_memory;
    bool may_spill;
    struct {
        int64_t cell;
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
    each->queue = each->memory ? IN_MEMORY : each->to_serve > 0 ? SPILLED : SPILLED_AND_SERVED;
    if (is_spent(cache, each))
        TAILQ_INSERT_HEAD(&cache->queues[each->queue], each, link);
    else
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

/* The worker's buffer becomes the entry's memory, and that of the entry which has to leave becomes its
 * buffer. Whatever fails here only costs decoding a chunk again. */
static void keep(vp_chunk_cache *cache, int worker, kept_chunk decoded) {
    kept_chunk *added = is_spent(cache, &decoded) ? NULL : malloc(sizeof *added), *leaving = NULL;
    if (!added)
        return;
    *added = decoded;
    pthread_mutex_lock(&cache->lock);
    if (!tsearch(added, &cache->entries, by_number)) {
        pthread_mutex_unlock(&cache->lock);
        free(added);
        return;
    }
    added->memory = cache->buffers[worker];
    cache->buffers[worker] = NULL;
    enqueue(cache, added);
    if (cache->counts[IN_MEMORY] > cache->most_in_memory) {
        dequeue(cache, leaving = TAILQ_FIRST(&cache->queues[IN_MEMORY]));
        cache->buffers[worker] = leaving->memory;
        leaving->memory = NULL;
        leaving->offset = cache->may_spill && !is_spent(cache, leaving) ? find_room(cache) : -1;
    }
    pthread_mutex_unlock(&cache->lock);
    if (!leaving)
        return;
    const bool is_spilled = leaving->offset >= 0 && vp_write_at(cache->descriptor, cache->buffers[worker],
                                                                cache->chunk_bytes, leaving->offset);
    pthread_mutex_lock(&cache->lock);
    (is_spilled ? enqueue : forget)(cache, leaving);
    pthread_mutex_unlock(&cache->lock);
}

static int64_t samples_in(const vp_slice *bounds, const vp_slice *chunk) {
    const vp_slice part = vp_cut_slice(*chunk, bounds);
    return vp_slice_samples(&part);
}

static vastpix_status serve(void *context, int worker, int64_t item, vastpix_error *error) {
    vp_chunk_cache *cache = context;
    const kept_chunk *found = cache->first_item[item].found;
    uint8_t **memory = found && found->memory ? (uint8_t **)&found->memory : &cache->buffers[worker];
    if (!*memory && !(*memory = malloc(cache->chunk_bytes)))
        return vp_no_memory(error);
    const vp_slice chunk =
                       vp_packed_slice(vp_nth_cell(cache->slice, cache->sides, cache->first_item[item].cell),
                                       *memory, cache->array.order),
                   part = vp_cut_slice(chunk, cache->slice), to = vp_cut_slice(*cache->slice, &chunk);
    const void *fill = NULL;
    if (!found)
        VP_TRY(cache->array.decode(cache->array.context, worker, &chunk, &fill, error));
    else if (!found->memory && !vp_move_slice(&part, chunk.data, cache->descriptor, found->offset, false))
        return vp_spill_failed(error);
    if (fill)
        vp_fill_slice(&to, fill);
    else
        vp_copy_slice(&to, &part);
    if (!found && !fill)
        keep(cache, worker,
             (kept_chunk){.number = vp_cell_index(&cache->whole, cache->sides, &chunk),
                          .to_serve = samples_in(&cache->whole, &chunk) - vp_slice_samples(&part)});
    return VASTPIX_OK;
}

/* Puts the cells whose chunks are kept at the start of the items, and the others at their end. Returns how
 * many are kept. */
static int64_t sort_items(vp_chunk_cache *cache, int64_t first, int64_t count) {
    int64_t hits = 0, misses = 0;
    for (int64_t cell = first + count - 1; cell >= first; cell--) {
        const vp_slice chunk = vp_nth_cell(cache->slice, cache->sides, cell);
        kept_chunk **node = tfind(&(kept_chunk){.number = vp_cell_index(&cache->whole, cache->sides, &chunk)},
                                  &cache->entries, by_number),
                   *found = node ? *node : NULL;
        const int64_t place = found ? hits++ : count - ++misses;
        cache->items[place].cell = cell;
        cache->items[place].found = found;
        if (!found)
            continue;
        found->to_serve -= samples_in(cache->slice, &chunk);
        cache->has_overlaps |= found->to_serve < 0;
        dequeue(cache, found);
        enqueue(cache, found);
    }
    return hits;
}

vastpix_status vp_read_chunks(vp_chunk_cache *cache, const vp_slice *slice, const vp_codec_share *share,
                              bool may_spill, vastpix_error *error) {
    const int64_t room = vp_add(share->allowance, share->held_bytes),
                  cells = vp_cell_count(slice, cache->sides),
                  workers = vp_clamp(room / bytes_a_worker(cache), 1, cache->threads),
                  copiers = vp_min(workers, vp_slice_bytes(slice) / BYTES_A_WORKER);
    cache->slice = slice;
    cache->may_spill = may_spill;
    cache->most_in_memory =
        vp_max(room - workers * bytes_a_worker(cache), 0) / (cache->chunk_bytes + ENTRY_BYTES);
    /* What is kept goes first, so that no entry leaves while it is read. */
    for (int64_t first = 0; first < cells; first += BATCH) {
        const int64_t count = vp_min(cells - first, BATCH), hits = sort_items(cache, first, count);
        cache->first_item = cache->items;
        VP_TRY(vp_for_each((int)copiers, hits, serve, cache, error));
        cache->first_item += hits;
        VP_TRY(vp_for_each((int)workers, count - hits, serve, cache, error));
    }
    return VASTPIX_OK;
}
