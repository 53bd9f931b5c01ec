/* Compiled kernels on disk. The cache is disposable: whatever goes wrong with it is a miss, never an error.
 */
#ifndef VP_CUDA_CACHE_H
#define VP_CUDA_CACHE_H

#include "cuda/compiler.h"

/* 128 bits that guard against accidents, not attackers; those are kept out by the folder's permissions. */
typedef struct {
    uint64_t halves[2];
} vp_digest;

void vp_digest_text(vp_digest *digest, const char *text);

bool vp_cache_load(const vp_digest *key, vp_binary *binary);
void vp_cache_save(const vp_digest *key, const vp_binary *binary);

#endif
