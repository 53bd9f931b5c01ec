#include "cuda/known_jobs.h"

#include "cuda/cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { SLOTS = 256 };

static atomic_ullong lately_run[SLOTS], lately_marked[SLOTS];
static vp_digest digest_of_kernels;

/* Of what decides most of a job's kernels. */
static uint64_t hash_of(const vp_graph *graph) {
    const uint64_t mixer = 0x9E3779B97F4A7C15U;
    uint64_t hash = 0;
    for (const vp_value *value = graph->values + graph->input_count; value < graph->values + graph->count;
         value++) {
        const vp_op *op = value->op;
        const uint64_t traits[] = {op->input.type, op->output.type, op->input.channels, op->input.width % 16,
                                   op->halo_x,     op->halo_y,      op->halo_z,         op->constant_bytes};
        for (const char *letter = op->step->info.name; *letter; letter++)
            hash = hash * 31 + (uint8_t)*letter;
        for (size_t i = 0; i < VP_COUNT(traits); i++)
            hash = (hash ^ traits[i]) * mixer;
    }
    return hash;
}

static atomic_ullong *slot_of(atomic_ullong *hashes, uint64_t hash) {
    return &hashes[(hash >> 48) % SLOTS];
}

static void digest_kernels(void) {
    for (const vp_embedded_file *file = vp_kernel_files; file->name; file++)
        vp_digest_text(&digest_of_kernels, file->text);
}

/* Another version of vastpix has other kernels, and so other marks. */
static vp_digest key_of_mark(uint64_t hash) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, digest_kernels);
    return (vp_digest){.halves = {digest_of_kernels.halves[0], digest_of_kernels.halves[1] ^ hash}};
}

static bool has_mark(uint64_t hash) {
    const vp_digest key = key_of_mark(hash);
    vp_binary mark = {0};
    const bool is_there = vp_cache_load(&key, &mark);
    free(mark.code);
    return is_there;
}

bool vp_note_job(const vp_graph *graph, bool lasts) {
    const uint64_t hash = hash_of(graph);
    if (lasts && atomic_exchange(slot_of(lately_marked, hash), hash) != hash && !has_mark(hash)) {
        const vp_digest key = key_of_mark(hash);
        vp_cache_save(&key, &(vp_binary){.code = (char[1]){0}, .bytes = 1});
    }
    return atomic_exchange(slot_of(lately_run, hash), hash) != hash;
}

bool vp_is_known_job(const vp_graph *graph) {
    const uint64_t hash = hash_of(graph);
    return *slot_of(lately_run, hash) == hash || has_mark(hash);
}
