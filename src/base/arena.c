#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16 };

void vp_arena_init(vp_arena *arena) {
    arena->used = 0;
    arena->overflow = NULL;
}

void *vp_arena_alloc(vp_arena *arena, size_t count, size_t size) {
    size_t bytes = (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes <= sizeof arena->inline_bytes - arena->used) {
        char *memory = arena->inline_bytes + arena->used;
        arena->used += bytes;
        return memset(memory, 0, bytes);
    }
    void **block = calloc(1, ALIGNMENT + bytes);
    if (!block)
        return NULL;
    *block = arena->overflow;
    arena->overflow = block;
    return (char *)block + ALIGNMENT;
}

void vp_arena_clear(vp_arena *arena) {
    while (arena->overflow) {
        void *next = *(void **)arena->overflow;
        free(arena->overflow);
        arena->overflow = next;
    }
    arena->used = 0;
}
